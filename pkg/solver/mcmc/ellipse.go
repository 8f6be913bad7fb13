package mcmc

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

// freedom is the degrees of freedom of an ellipse's Student distribution.
const freedom = 6

// An Ellipse is a running mean and covariance, and proposals shaped like them.
type Ellipse struct {
	Mean []float64
	// Covariance is in the lower triangle. Root is its Cholesky factor as of the last [Ellipse.Factor].
	Covariance, Root []float64

	work, spare []float64
}

// NewEllipse returns the unit ball.
func NewEllipse(dim int) Ellipse {
	e := Ellipse{Mean: make([]float64, dim), work: make([]float64, dim)}
	e.Covariance, e.Root, e.spare = make([]float64, dim*dim), make([]float64, dim*dim), make([]float64, dim*dim)
	for i := range dim {
		e.Covariance[i*dim+i], e.Root[i*dim+i] = 1, 1
	}
	return e
}

// Add gives z a share of the mean and the covariance.
func (e *Ellipse) Add(z []float64, share float64) {
	n, offset := len(z), floats.SubTo(e.work, z, e.Mean)
	for i, o := range offset {
		e.Mean[i] += share * o
		row := e.Covariance[i*n:][:i+1]
		for j := range row {
			row[j] = (1 - share) * (row[j] + share*o*offset[j])
		}
	}
}

// Factor brings Root up to date, unless the covariance is singular.
func (e *Ellipse) Factor() {
	n := len(e.Mean)
	copy(e.spare, e.Covariance)
	for i := range n {
		e.spare[i*n+i] *= 1 + 1e-14
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: e.spare}); ok {
		copy(e.Root, e.spare)
	}
}

// Walk sets dst to a normal draw about from, whose covariance is scale² times the ellipse's.
func (e *Ellipse) Walk(dst, from []float64, scale float64, rng *rand.Rand) {
	n := len(dst)
	Normals(e.work, rng)
	for i := range dst {
		dst[i] = from[i] + scale*dot(e.Root[i*n:][:i+1], e.work[:i+1])
	}
}

// Leap proposes a move that is reversible for the ellipse's Student distribution.
// A size of 1 forgets from, and a small one stays near it. It returns the log of
// the reverse move's density over the forward one's.
func (e *Ellipse) Leap(dst, from []float64, size float64, rng *rand.Rand) float64 {
	n, before := len(dst), e.distance(from)
	// A Student draw is normal given its scale, which is drawn given from.
	chiSquare := 0.0
	for range (freedom + n) / 2 {
		chiSquare += 2 * rng.ExpFloat64()
	}
	if (freedom+n)%2 == 1 {
		normal := rng.NormFloat64()
		chiSquare += normal * normal
	}
	memory := math.Sqrt(1 - size*size)
	for i, mean := range e.Mean {
		dst[i] = mean + memory*(from[i]-mean)
	}
	e.Walk(dst, dst, size*math.Sqrt((freedom+before)/chiSquare), rng)
	return float64(freedom+n) / 2 * math.Log((freedom+e.distance(dst))/(freedom+before))
}

// distance returns the squared Mahalanobis distance of z.
func (e *Ellipse) distance(z []float64) float64 {
	n := len(z)
	for i := range z {
		e.work[i] = (z[i] - e.Mean[i] - dot(e.Root[i*n:][:i], e.work[:i])) / e.Root[i*n+i]
	}
	return dot(e.work, e.work)
}

// dot suits the rows of a triangle, of which many are too short to pay for a call.
func dot(a, b []float64) float64 {
	if len(a) < 16 {
		return numeric.Dot(a, b)
	}
	return kernels.Dot(a, b)
}
