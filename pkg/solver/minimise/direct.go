package minimise

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

// MostDirect is the greatest number of unknowns for which [Direct] is worth trying.
const MostDirect = 20

// Direct searches by values alone, for an objective with kinks or jumps that its terms do
// not describe. It rejects points that break an inequality, and cannot keep equalities.
// It has converged once several fresh simplices of Nelder and Mead in a row gain nothing.
func Direct(trail *resume.Trail, p *Problem, start []float64) (Result, error) {
	const patience, mostRestarts = 6, 100
	n := len(start)
	inside := func(x []float64) []float64 {
		x = slices.Clone(x)
		leastsq.Clamp(x, p.Low, p.High)
		return x
	}
	value := func(x []float64) float64 {
		if x = inside(x); !p.Holds(x) {
			return math.Inf(1)
		}
		return p.Value(x)
	}
	var s struct {
		Result
		Fruitless int
	}
	if s.X, s.Value = start, value(start); !numeric.Finite(s.Value) {
		return Result{}, ErrUndefined
	}
	err := resume.Loop(trail, &s, func() (bool, error) {
		rng := rand.New(rand.NewPCG(uint64(s.Steps), 0))
		simplex := &optimize.NelderMead{InitialVertices: [][]float64{slices.Clone(s.X)}, InitialValues: []float64{s.Value}}
		for range n {
			vertex := slices.Clone(s.X)
			for i, x := range vertex {
				vertex[i] += rng.NormFloat64() * max(math.Abs(x), 1e-3) * math.Pow(10, -1-float64(s.Steps%3))
			}
			simplex.InitialVertices, simplex.InitialValues = append(simplex.InitialVertices, vertex), append(simplex.InitialValues, value(vertex))
		}
		settings := &optimize.Settings{FuncEvaluations: 1000 * n, Converger: &optimize.FunctionConverge{Relative: eps, Iterations: 30 * n}}
		// Its only errors are about infinite values, which here are rejections.
		found, _ := optimize.Minimize(optimize.Problem{Func: value}, s.X, settings, simplex)
		s.Steps, s.Fruitless = s.Steps+1, s.Fruitless+1
		if found != nil && found.F < s.Value {
			if s.Value-found.F > 1e-13*math.Abs(s.Value) {
				s.Fruitless = 0
			}
			s.X, s.Value = inside(found.X), found.F
		}
		if s.Fruitless >= patience {
			s.Status = Converged
		} else if s.Steps >= mostRestarts {
			s.Status = Stopped
		}
		return s.Status != "", nil
	})
	s.X = slices.Clone(s.X)
	return s.Result, err
}
