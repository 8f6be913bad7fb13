package field

import (
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/operator"
)

// Sparse is a family whose density is proportional to exp(-‖D u‖₁).
type Sparse interface {
	Prior
	// Sparsifier returns D, or an error that names the parameter that is out of range.
	Sparsifier(params []float64) (operator.Linear, error)
}

// ErrNoDraw is the error of drawing an image from lmrf.
var ErrNoDraw = errors.New("there is no exact way to draw an image from lmrf; use besov or gmrf, or a method that does not draw from the prior")

// LMRF returns the family lmrf(scale), the total variation prior: Laplace steps between neighbours,
// with zeros beyond the edge. For an image, the constant of its density is not known.
func LMRF(g Grid) Sparse {
	f := lmrf{edges: edges{g}}
	if n := float64(g.Size); g.Columns == 0 {
		// The n+1 steps sum to zero, and the density of their sum there is a binomial coefficient.
		f.logMass = combin.LogGeneralizedBinomial(2*n, n) - n*math.Ln2
	}
	return f
}

type lmrf struct {
	edges   edges
	logMass float64 // at scale 1
}

func (f lmrf) Normalised() bool { return f.edges.Columns == 0 }

func (f lmrf) Sparsifier(params []float64) (operator.Linear, error) {
	if err := checkPositive("lmrf", params, "scale"); err != nil {
		return nil, err
	}
	return scaledEdges{f.edges, params[0]}, nil
}

func (f lmrf) LogDensity(u, params, du, dparams []float64) (float64, error) {
	scale, n := params[0], float64(len(u))
	if !(scale > 0) {
		return math.Inf(-1), nil
	}
	steps := borrow(f.edges.count())
	defer scratch.Put(steps)
	f.edges.Apply(*steps, u)
	norm := blas64.Asum(blas64.Vector{N: len(*steps), Inc: 1, Data: *steps}) / scale
	if du != nil {
		slope := 1 / scale
		for i, v := range *steps {
			if v != 0 {
				(*steps)[i] = math.Copysign(slope, -v)
			}
		}
		f.edges.Adjoint(du, *steps)
	}
	if len(dparams) > 0 {
		dparams[0] = (norm - n) / scale
	}
	return -norm - n*math.Log(scale) - f.logMass, nil
}

// Draw takes each step as a rise less a fall, both exponential. Given that their totals are equal,
// that total has a gamma distribution, and each is spread evenly over the simplex.
func (f lmrf) Draw(u, params []float64, rng *rand.Rand) error {
	if err := checkPositive("lmrf", params, "scale"); err != nil {
		return err
	}
	if f.edges.Columns > 0 {
		return ErrNoDraw
	}
	total := distuv.Gamma{Alpha: float64(2*len(u) + 1), Beta: 2 / params[0], Src: rng}.Rand()
	clear(u)
	path := make([]float64, len(u)+1)
	for _, direction := range []float64{total, -total} {
		for i := range path {
			path[i] = rng.ExpFloat64()
		}
		floats.CumSum(path, path)
		floats.AddScaled(u, direction/path[len(u)], path[:len(u)])
	}
	return nil
}

type scaledEdges struct {
	edges
	scale float64
}

func (s scaledEdges) Apply(dst, u []float64) {
	s.edges.Apply(dst, u)
	floats.Scale(1/s.scale, dst)
}

func (s scaledEdges) Adjoint(dst, y []float64) {
	s.edges.Adjoint(dst, y)
	floats.Scale(1/s.scale, dst)
}

func sign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return math.Copysign(1, x)
}
