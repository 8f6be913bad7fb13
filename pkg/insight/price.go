package insight

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/robust"
)

const (
	// TightTolerance is that of the solves whose differences give a price.
	TightTolerance = 1e-9
	// Accuracy is the relative error that prices and widths are meant to stay within.
	Accuracy = 1e-3

	// roughProof is enough to show that a tight solve has not missed its extreme.
	roughProof = 1e-5
	// aim leaves room for an estimate of the error to be wrong.
	aim = Accuracy / 3
	// roughest is the greatest relative error of a slope that is worth giving.
	roughest = 0.1
)

// A Price is the derivative of one end of a range with respect to a limit, on
// the side where the class grows. For an equality that is the side on which the
// end moves outward.
type Price struct {
	// Limit is the limit's present value, or NaN if none is active.
	Limit float64 `cbor:"1,keyasint"`
	Slope float64 `cbor:"2,keyasint"`
	// Error estimates the absolute error of Slope.
	Error float64 `cbor:"3,keyasint"`
}

// prices returns the prices of those of a constraint's limits that move an end, the greatest first.
func prices(now Range, side, constraint int, limits []Limit, solve Solver) (found []Price) {
	if len(limits) == 0 {
		return nil
	}
	rates, pending := checkedRates(now, side, solve)
	for _, r := range rates {
		if r.Constraint == constraint {
			found = append(found, r.Price)
		}
	}
	if found == nil && !pending {
		found = differences(now, side, constraint, limits, solve)
	}
	slices.SortStableFunc(found, bySteepness)
	return found
}

// bySteepness puts the steeper price first.
func bySteepness(a, b Price) int { return cmp.Compare(math.Abs(b.Slope), math.Abs(a.Slope)) }

// differences finds prices by solving again with each limit moved.
func differences(now Range, side, constraint int, limits []Limit, solve Solver) []Price {
	// A search that has no proof to go by is trusted with fewer digits, and takes longer steps.
	noise, power := now.precision(side, TightTolerance), -13
	if now.Ends[side].Status != robust.Certified {
		noise, power = now.precision(side, 100*TightTolerance), -9
	}
	// One step shows which limits move the end outward. If any does, the others need no more.
	var ladders, gaining []*ladder
	pending := func(l *ladder) bool { return l.pending }
	for _, limit := range limits {
		l := &ladder{Limit: limit, noise: noise, first: math.Ilogb(cmp.Or(limit.Value, 1)) + power, end: func(shift float64) End {
			change := Change{Kind: Moved, Only: only(side)}
			if shift != 0 {
				change.Index, change.Term, change.Value = constraint, limit.Term, shift
			}
			return solve(change).Ends[side]
		}}
		if ladders = append(ladders, l); outward(side)*l.change(math.Ldexp(float64(l.Direction), l.first+2)) > 4*noise {
			gaining = append(gaining, l)
		}
	}
	if slices.ContainsFunc(ladders, pending) {
		return nil
	}
	if gaining != nil {
		ladders = gaining
	}
	var found []Price
	flat, priced := false, map[int]bool{}
	for _, l := range ladders {
		switch p := l.climb(); {
		case p.Slope == 0:
			flat = true
		case numeric.Finite(p.Slope) && !priced[l.Term]:
			found, priced[l.Term] = append(found, p), true
		}
	}
	switch {
	case slices.ContainsFunc(ladders, pending):
		return nil
	case found == nil && flat:
		return []Price{{Limit: math.NaN()}}
	}
	return found
}

// A ladder seeks the step at which a difference is spoilt neither by the solver's
// noise nor by a bend. Nothing tells it the scale beforehand: a limit may be 0, or
// far from 0 beside the distance over which it matters.
type ladder struct {
	Limit
	end   func(shift float64) End
	noise float64
	// first is the power of the first rung, and rungs is sorted by step.
	first   int
	rungs   []rung
	pending bool
	// stopped records that a budget ran out, so that an end that stays put shows nothing.
	stopped bool
}

// A rung is what the steps 4h, 2h and, if it takes that, h show, where h is a power of two.
type rung struct {
	power int
	// change is how far the end moves in 4h. It is NaN if the class is then empty.
	change       float64
	slope, error float64
}

func (r rung) relativeError() float64 {
	if e := r.error / math.Abs(r.slope); e <= roughest {
		return e
	}
	return math.Inf(1)
}

// try adds a rung, unless it is there or is lost in the limit's rounding.
func (l *ladder) try(power int) {
	at, known := slices.BinarySearchFunc(l.rungs, power, func(r rung, power int) int { return r.power - power })
	h := math.Ldexp(float64(l.Direction), power)
	if known || math.Abs(h) < 0x1p-44*math.Abs(l.Value) {
		return
	}
	r := rung{power: power, change: l.change(4 * h)}
	r.slope, r.error = l.slope(h)
	l.rungs = slices.Insert(l.rungs, at, r)
}

// change returns how far the end moves in a step.
func (l *ladder) change(step float64) float64 {
	base, end := l.end(0), l.end(step)
	l.pending = l.pending || end.Status == robust.Searching || base.Status == robust.Searching
	l.stopped = l.stopped || end.Status == robust.Stopped
	return end.Value - base.Value
}

// slope extrapolates the quotients of the steps 4h and 2h, which cancels the curvature. If that was too
// great to bound the error, it does so for 2h and h too, and the two differ by what is left.
func (l *ladder) slope(h float64) (slope, doubt float64) {
	long, middle, noise := l.change(4*h)/(4*h), l.change(2*h)/(2*h), l.noise/math.Abs(h)
	coarse := 2*middle - long
	if doubt = math.Abs(middle-long) + noise; l.pending || doubt <= max(aim*math.Abs(coarse), 2*noise) {
		return coarse, doubt
	}
	fine := 2*l.change(h)/h - middle
	return fine, math.Abs(fine-coarse) + noise
}

// climb returns the best slope that it can find. That is 0 if small steps change
// nothing, and NaN if the end jumps, rises ever more steeply or has no value.
func (l *ladder) climb() Price {
	const rounds, near, far = 6, 3, 9
	l.try(l.first)
	for round := 0; ; round++ {
		best := slices.MinFunc(l.rungs, func(a, b rung) int { return cmp.Compare(a.relativeError(), b.relativeError()) })
		count, bottom, top := len(l.rungs), l.rungs[0], l.rungs[len(l.rungs)-1]
		usable, flat := numeric.Finite(best.relativeError()), math.Abs(bottom.change) <= 4*l.noise
		switch {
		case l.pending || round == rounds || best.relativeError() <= aim:
		case usable:
			// A longer step cures noise, and a shorter one a bend. The other way is the last resort.
			towards := -near
			if best.error < 2*math.Ldexp(l.noise, -best.power) {
				towards = near
			}
			if l.try(best.power + towards); len(l.rungs) == count {
				l.try(best.power - towards)
			}
		default:
			if !flat {
				l.try(bottom.power - far)
			}
			if math.Abs(top.change) < 1e5*l.noise && round < rounds/2 {
				l.try(top.power + far)
			}
		}
		switch {
		case len(l.rungs) > count:
		case usable:
			return Price{Limit: l.Value, Slope: best.slope, Error: best.error}
		case flat && !l.stopped:
			return Price{Limit: l.Value}
		default:
			return Hold{}.Price()
		}
	}
}
