package sample

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
)

const (
	// A start is the best of a few possible points, which spares a chain the far tails of a vague prior.
	candidates = 6
	mostTries  = 2000
	// mostRepairs limits the steps that take a point into the support.
	mostRepairs = 40
)

// ErrNoStart is the error of a posterior that is zero wherever it was tried.
var ErrNoStart = errors.New("found no point that meets the constraints and makes the data possible; give the unknowns a start that does, or narrow their ranges or priors")

// ErrClash is the error of linear constraints that contradict each other or the ranges.
var ErrClash = errors.New("no point of the ranges meets all the support constraints; loosen a constraint or widen a range")

// Start sets z to a random point where the density is not zero. It is near the
// unknowns' start where they have one, and otherwise as dispersed as the prior.
func (s *Space) Start(rng *rand.Rand, z []float64) error {
	return s.search(s.posterior, candidates, rng, z)
}

// search sets z to the best of some random points where a sum is finite.
func (s *Space) search(sum *model.Expr, wanted int, rng *rand.Rand, z []float64) error {
	trial, normal, best := make([]float64, len(z)), make([]float64, len(z)), math.Inf(-1)
	for try := 0; try < mostTries && wanted > 0 && s.Err() == nil; try++ {
		s.scatter(trial, try, rng)
		for range mostRepairs {
			s.forward(trial)
			excess := s.breach(normal)
			if excess == 0 {
				break
			}
			// Newton's step to the wall, and a little beyond. A long one would saturate a range.
			length := math.Sqrt(kernels.Dot(normal, normal))
			kernels.Axpy(-min(excess/length*(1+rng.Float64()/2), 2+math.Abs(kernels.Dot(normal, trial))/length)/length, normal, trial)
		}
		if logDensity := s.density(sum, trial, nil); numeric.Finite(logDensity) {
			if wanted--; logDensity > best {
				best = logDensity
				copy(z, trial)
			}
		}
	}
	if err := s.Err(); err != nil || numeric.Finite(best) {
		return err
	}
	return ErrNoStart
}

// scatter sets z at random. Tries take turns at the scale of the priors and at a
// scale of 1, and late ones range more widely and heed the starts less.
func (s *Space) scatter(z []float64, try int, rng *rand.Rand) {
	mcmc.Normals(z[:s.reals], rng)
	reach := 1.0
	if try >= 50 {
		reach = math.Pow(10, 3*rng.Float64()-1)
	}
	for i, r := range s.integers {
		low, high := max(r.Low, min(r.High, 0)-20*reach*reach), min(r.High, max(r.Low, 0)+20*reach*reach)
		if numeric.Finite(r.High-r.Low) && try%2 == 0 {
			low, high = r.Low, r.High
		}
		z[s.reals+i] = math.Round(low + (high-low)*rng.Float64())
	}
	for i, u := range s.unknowns {
		l, given := s.links[i], u.Of(s.x)
		if u.spiked() && try < 50 {
			clear(z[u.firstWhole:][:u.Len])
		}
		for k := range u.count {
			u.of(z)[k] *= reach
		}
		l.forward(z)
		switch {
		case hasStart(u) && (try < 200 || try%2 == 0):
			copy(given, starts(u))
			if !u.Integer && try%8 != 7 {
				shift := rng.NormFloat64() / 20
				for k, start := range given {
					given[k] = min(max(start*(1+shift), u.Low), u.High)
				}
			}
			l.inverse(z)
		case u.Integer && u.Prior.Proper && try%4 != 3:
			if s.eval.DrawBlock(rng, u.index, s.x) == nil {
				l.inverse(z)
			}
		case u.form == byElements && try%2 == 1 && !slices.ContainsFunc(u.walls, func(w walls) bool { return w.moving() }):
			for k, w := range u.walls {
				given[k] = w.nearOne(reach * rng.NormFloat64())
			}
			l.inverse(z)
		}
		l.forward(z)
	}
}

// nearOne maps a number to between the walls, as if a far wall were not there.
func (w *walls) nearOne(y float64) float64 {
	const far = 100
	s := span{low: bound{value: w.low}, high: bound{value: w.high}}
	if w.low < min(w.high, 0)-far {
		s.low.value = math.Inf(-1)
	}
	if w.high > max(w.low, 0)+far {
		s.high.value = math.Inf(1)
	}
	return s.fill(y)
}

func hasStart(u *unknown) bool { return u.Start != nil || u.Starts != nil }

func starts(u *unknown) []float64 {
	if u.Starts != nil {
		return u.Starts
	}
	return slices.Repeat([]float64{*u.Start}, u.Len)
}
