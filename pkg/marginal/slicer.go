package marginal

import (
	"math"
	"math/rand/v2"

	"github.com/bip/bip/pkg/formula"
)

// A slicer draws a graph's variables from a density by slice sampling, one variable at a time. Each
// slice is sought from the whole range inward, on a scale of asinh, so there is no step to tune, an
// integer needs no other rule, and a distant mode can be reached.
type slicer struct {
	density *formula.Evaluator
	domain  []formula.Variable
	random  *rand.Rand
	// at is the state on that scale, and x the point that it stands for.
	at, x []float64
	log   float64
}

// newSlicer returns a chain that has run in. It fails if it finds no point with any density.
func newSlicer(g *formula.Graph, logDensity formula.Node, support []formula.Node, random *rand.Rand) (_ *slicer, ok bool) {
	const starts, runIn = 10_000, 10
	density := g.Tape(g.Where(g.All(support), logDensity, g.Const(math.Inf(-1)))).Evaluator()
	s := &slicer{density, g.Domain(), random, make([]float64, len(g.Domain())), make([]float64, len(g.Domain())), math.Inf(-1)}
	for try := 0; !(s.log > math.Inf(-1)); try++ {
		if try == starts {
			return nil, false
		}
		for i := range s.at {
			low, high := s.ends(i)
			near, reach := max(low, min(high, 0)), 1+float64(try)/400
			low, high = max(low, near-reach), min(high, near+reach)
			s.log = s.move(i, low+random.Float64()*(high-low))
		}
	}
	for range runIn {
		s.next()
	}
	return s, true
}

func (s *slicer) ends(i int) (low, high float64) {
	const farthest = 1e50
	r := s.domain[i].Range
	if s.domain[i].Integer {
		r.Lo, r.Hi = r.Lo-0.5, r.Hi+0.5
	}
	return math.Asinh(max(r.Lo, -farthest)), math.Asinh(min(r.Hi, farthest))
}

// move sets one variable, and returns the log-density on the slicer's scale.
func (s *slicer) move(i int, to float64) float64 {
	v, x := s.domain[i], math.Sinh(to)
	if v.Integer {
		x = math.Round(x)
	}
	s.at[i], s.x[i] = to, max(v.Range.Lo, min(v.Range.Hi, x))
	log := s.density.At(s.x)[0]
	for _, at := range s.at {
		log += math.Log(math.Cosh(at))
	}
	return log
}

// next returns a draw, after enough sweeps to forget the last. The next call overwrites it.
func (s *slicer) next() []float64 {
	const sweeps = 50
	for step := range sweeps * len(s.at) {
		i := step % len(s.at)
		from, level := s.at[i], s.log-s.random.ExpFloat64()
		for low, high := s.ends(i); ; {
			to := low + s.random.Float64()*(high-low)
			if s.log = s.move(i, to); s.log >= level || to == from {
				break
			}
			if to < from {
				low = to
			} else {
				high = to
			}
		}
	}
	return s.x
}
