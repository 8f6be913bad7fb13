package posterior

import (
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/minimise"
)

// scatter sets z to one of a sequence of starts. Those of the samplers heed the unknowns'
// own, and lean to where the density is high, so every other one is drawn from the priors.
// Half of those then dive.
func (t *terrain) scatter(z []float64, seed uint64, index int) error {
	j, rng := t.joint, rand.New(rand.NewPCG(seed, surveyStream+uint64(index)))
	defer t.level(z)
	if err := t.Start(rng, z); errors.Is(err, sample.ErrNoStart) {
		return refuse(j, "%v", err)
	} else if err != nil || index%2 == 0 {
		return err
	}
	evaluator, x, drawn := j.Evaluator(), make([]float64, j.Dim), make([]float64, len(z))
	t.ToX(x, z)
	failed := slices.ContainsFunc(j.Order, func(block int) bool { return j.Blocks[block].Prior.Proper && evaluator.DrawBlock(rng, block, x) != nil })
	if t.diver != nil && index%4 == 3 && !failed {
		t.diver.dive(x, rng)
	}
	if t.ToZ(drawn, x); !failed && t.height(drawn) > math.Inf(-1) {
		copy(z, drawn)
	}
	return nil
}

// level sets the real coordinates that are not searched to the centre of their prior, if the density allows it.
func (t *terrain) level(z []float64) {
	if len(t.Searched()) == t.Continuous() {
		return
	}
	plain := slices.Clone(z)
	clear(plain[:t.Continuous()])
	for _, i := range t.Searched() {
		plain[i] = z[i]
	}
	if t.height(plain) > math.Inf(-1) {
		copy(z, plain)
	}
}

// mirror returns the highest of the points that differ from z in the signs of some whole unknowns and
// lie beyond a valley, or nil. A symmetry leads straight from a mode to its twin, which a random start may seldom reach.
func (t *terrain) mirror(z []float64) (best []float64) {
	const mostSigned = 6
	x := make([]float64, t.joint.Dim)
	t.ToX(x, z)
	signed := slices.DeleteFunc(slices.Clone(t.joint.Blocks), func(b model.Block) bool {
		return !slices.ContainsFunc(b.Of(x), func(value float64) bool { return value != 0 }) || -floats.Max(b.Of(x)) < b.Low || -floats.Min(b.Of(x)) > b.High
	})
	signed = signed[:min(len(signed), 8*mostSigned)]
	top, highest := peak{z, t.height(z)}, math.Inf(-1)
	for set := uint64(1); set < 1<<len(signed); {
		image, at := slices.Clone(x), slices.Clone(z)
		for k, b := range signed {
			if set>>k&1 == 1 {
				floats.Scale(-1, b.Of(image))
			}
		}
		t.ToZ(at, image)
		if height := t.height(at); height > highest && !t.joins(top, peak{at, height}, 1) {
			best, highest = at, height
		}
		if set++; set > 1<<mostSigned { // Further unknowns are turned one at a time.
			set = 1 << bits.Len64(set)
		}
	}
	return best
}

// climb returns the peak above a point, with some coordinates held. It reports false if the climb was cut short.
func (t *terrain) climb(z []float64, held ...int) (top peak, ended bool) {
	const mostRounds = 8
	for range mostRounds {
		if top, ended = t.slide(z, held); !t.hop(&top) {
			return top, ended
		}
		z = top.at
	}
	return top, false
}

// slide is climb for the real coordinates alone.
func (t *terrain) slide(z []float64, held []int) (_ peak, ended bool) {
	if t.Continuous() == 0 {
		return peak{slices.Clone(z), t.height(z)}, true
	}
	steps := 120
	if t.rough && !t.Differenced() {
		steps = 400
	}
	problem := &minimise.Problem{Smooth: t, Low: slices.Clone(z), High: slices.Clone(z), Costly: t.rough}
	if t.Differenced() {
		problem.Accuracy = 1e-5
	}
	for _, i := range t.Searched() {
		if !slices.Contains(held, i) {
			problem.Low[i], problem.High[i] = math.Inf(-1), math.Inf(1)
		}
	}
	r, err := minimise.Minimise(problem, z, minimise.Options{Budget: steps})
	if err != nil {
		return peak{z, math.Inf(-1)}, false
	}
	return peak{r.X, -r.Value}, r.Status != minimise.Stopped
}

// hop moves each whole coordinate in turn by steps of all sizes, and reports whether that led higher.
func (t *terrain) hop(top *peak) (higher bool) {
	const farthest, growth = 1 << 20, 1.2
	for k, r := range t.Wholes() {
		at := &top.at[t.Continuous()+k]
		from, best := *at, *at
		for step := 1.0; step <= min(r.High-r.Low, farthest); step = math.Ceil(step * growth) {
			for _, *at = range [2]float64{from + step, from - step} {
				if *at < r.Low || *at > r.High {
					continue
				}
				if height := t.height(top.at); height > top.height+1e-9 {
					best, top.height, higher = *at, height, true
				}
			}
		}
		*at = best
	}
	return higher
}

// joins reports whether a line between two peaks has no dip. It may also be straight
// in the study's own unknowns, as the ridge of a hierarchy is.
func (t *terrain) joins(a, b peak, dip float64) bool {
	rounded := func(z []float64) float64 {
		for i := t.Continuous(); i < len(z); i++ {
			z[i] = math.Round(z[i])
		}
		return t.height(z)
	}
	if joined(rounded, a, b, dip) {
		return true
	}
	unknowns := func(p peak) peak {
		x := make([]float64, t.joint.Dim)
		t.ToX(x, p.at)
		return peak{x, p.height}
	}
	z := slices.Clone(a.at)
	return joined(func(x []float64) float64 {
		t.ToZ(z, x)
		return rounded(z)
	}, unknowns(a), unknowns(b), dip)
}
