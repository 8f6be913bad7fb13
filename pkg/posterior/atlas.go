package posterior

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
)

// atlas is what the search for modes has found.
type atlas struct {
	// Hills holds the modes that may have mass, by falling mass.
	Hills []hill `cbor:"1,keyasint,omitempty"`
	// Rugged is set if others that matter may well have been missed.
	Rugged   bool     `cbor:"2,keyasint,omitempty"`
	Warnings []string `cbor:"3,keyasint,omitempty"`
	// Method is the sampler in whose space the hills lie.
	Method sample.Method `cbor:"4,keyasint,omitempty"`
	// Rough is set if the hills are only candidates, between which a chain may well move freely.
	Rough bool `cbor:"5,keyasint,omitempty"`
}

// sampler returns one that the tasks on a worker share.
func (w *Workspace) sampler(method sample.Method) (*sample.Sampler, error) {
	return share(w, method, func() (*sample.Sampler, error) { return sample.New(w.Joint, method) })
}

// space returns the coordinates in which the modes are sought for a method.
func (w *Workspace) space(method sample.Method) (*sample.Space, error) {
	sampler, err := w.sampler(method)
	if err != nil {
		return nil, err
	}
	return sampler.Space()
}

func (w *Workspace) atlas() (*atlas, error) {
	a := new(atlas)
	return a, decoder.Unmarshal(w.Inputs[0], a)
}

// hill is a Gaussian that stands for one mode, in the coordinates of a [sample.Space].
type hill struct {
	Centre summary.Numbers `cbor:"1,keyasint"`
	// Root holds the upper triangle U of the covariance UᵀU of the Axes, and LogVolume is the log of its determinant.
	Root      summary.Numbers `cbor:"2,keyasint"`
	LogVolume float64         `cbor:"3,keyasint"`
	// LogMass estimates the log of the mode's probability, up to a constant.
	LogMass float64 `cbor:"4,keyasint"`
	// Hits counts the climbs that ended on it.
	Hits int `cbor:"5,keyasint,omitempty"`
	// Level is set if its top has no curvature in some direction.
	Level bool `cbor:"6,keyasint,omitempty"`
	// Slope is set if it is no top, but where a climb gave up on a ridge that still rises.
	Slope bool `cbor:"7,keyasint,omitempty"`
	// Axes lists the coordinates that the Gaussian covers, in rising order. The others lie alike in every hill.
	Axes []int `cbor:"8,keyasint,omitempty"`
}

// newHill reports false if the covariance is not positive definite.
func newHill(centre []float64, axes []int, covariance mat.Symmetric) (hill, bool) {
	var factor mat.Cholesky
	if !factor.Factorize(covariance) {
		return hill{}, false
	}
	var root mat.TriDense
	factor.UTo(&root)
	return hill{Centre: centre, Axes: axes, Root: root.RawTriangular().Data, LogVolume: factor.LogDet() / 2}, true
}

func (h *hill) height() float64 { return h.LogMass - h.LogVolume }

// transform applies Trsv or Trmv with Uᵀ to the axes of w, and returns their squared length.
func (h *hill) transform(apply func(blas.Transpose, blas64.Triangular, blas64.Vector), w []float64) float64 {
	n, along := len(h.Axes), w
	if n < len(w) {
		along = make([]float64, n)
		for k, i := range h.Axes {
			along[k] = w[i]
		}
	}
	apply(blas.Trans, blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: max(n, 1), Data: h.Root}, blas64.Vector{N: n, Inc: 1, Data: along})
	for k, i := range h.Axes {
		w[i] = along[k]
	}
	return floats.Dot(along, along)
}

// whiten sets dst to the standard coordinates of z, and returns the squared length of its axes.
func (h *hill) whiten(dst, z []float64) float64 {
	return h.transform(blas64.Trsv, floats.SubTo(dst, z, h.Centre))
}

// colour undoes whiten, in place.
func (h *hill) colour(w []float64) {
	h.transform(blas64.Trmv, w)
	floats.Add(w, h.Centre)
}

// draw sets z to a draw of the Gaussian.
func (h *hill) draw(rng *rand.Rand, z []float64) {
	for i := range z {
		z[i] = rng.NormFloat64()
	}
	h.colour(z)
}

// claims sets dst to the log of the share that each hill has of the point z. Each
// claims by a Student density, since a Gaussian would leave a narrow mode's tails to a broad one.
func (a *atlas) claims(dst, z, scratch []float64) {
	const freedom = 7
	for i := range a.Hills {
		h := &a.Hills[i]
		dst[i] = h.height() - float64(freedom+len(h.Axes))/2*math.Log1p(h.whiten(scratch, z)/freedom)
	}
	floats.AddConst(-floats.LogSumExp(dst), dst)
}

// shares returns the probability that the search expects of each hill.
func (a *atlas) shares() []float64 {
	shares := make([]float64, len(a.Hills))
	for i, h := range a.Hills {
		shares[i] = math.Exp(h.LogMass - a.Hills[0].LogMass)
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}
