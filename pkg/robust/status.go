package robust

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// attempt says how narrow a gap between value and outer bound a proof aims for.
// Each is tried if the one before fails.
type attempt uint8

const (
	tight    attempt = iota // narrower than required where the range is narrow beside its values
	required                // as narrow as a certificate needs
	loose                   // too wide for a certificate, but still a proven bound
)

var budgetShare = [...]float64{tight: 0.1, required: 0.75, loose: 0.15}

// gaps are distances between a side's value and its outer bound.
type gaps struct {
	// needed is the widest that is certified, and aim the one tried first.
	aim, needed float64
	// width is that of the range so far, or 0.
	width float64
}

func (s *Search) gaps(d *side) gaps {
	tolerance, summary := s.options.Tolerance, d.Best.Summary
	value := math.Abs(summary.Mean)
	g := gaps{aim: tolerance * value, needed: tolerance * value}
	if value <= tolerance*summary.MeanSize { // 0 by cancellation
		g.needed = tolerance * summary.MeanSize
		g.aim = max(g.aim, g.needed/4096)
	}
	if lower, upper := &s.Sides[0], &s.Sides[1]; lower.Best.found() && upper.Best.found() {
		if width := lower.value() + upper.value(); width > 0 && width < math.Inf(1) {
			g.width = width
		}
	}
	if rounding := 16 * epsilon * summary.MeanSize; g.width > rounding {
		g.aim = min(g.aim, max(8*tolerance*g.width, rounding))
	} else if s.ownRange.Lo < 0 && s.ownRange.Hi > 0 && summary.MeanSize == 0 {
		g.width = min(-s.ownRange.Lo, s.ownRange.Hi, 1e100) // other witnesses reach this 0 by cancellation
	}
	g.aim = max(g.aim, smallest)
	return g
}

// zeroToRounding is the share of a range's width within which a bound is taken
// for 0. A bound of 0 that no prior attains has no relative gap, however close the
// floating-point numbers get.
const zeroToRounding = 1e-12

// smallest is the narrowest gap that underflow leaves room to prove.
const smallest = 1e-285

func (g gaps) of(a attempt) float64 {
	switch a {
	case tight:
		return g.aim
	case required:
		if g.needed < smallest {
			return max(smallest, zeroToRounding*g.width)
		}
		return g.needed
	}
	return max(1024*g.needed, 1e-9*g.width, 1e-30)
}

// judge tidies a side's witness and returns its status.
func (s *Search) judge(d *side) Status {
	if !d.Best.found() {
		return Stopped
	}
	if s.runsAway(d) {
		return Unbounded
	}
	s.tidy(d)
	s.roundAtoms(d)
	if s.Pins != nil {
		d.Outer = math.NaN()
	}
	if own := s.unpinnedRange.Scale(d.Sign).Hi; math.IsNaN(d.Outer) && own < math.Inf(1) {
		d.Outer = own
	}
	// The witness meets the moments only to rounding, so it may be a hair beyond.
	d.Outer = max(d.Outer, d.value())
	g, gap := s.gaps(d), d.Outer-d.value()
	switch zero := max(zeroToRounding*g.width, smallest/s.options.Tolerance); {
	case gap <= g.needed, math.Abs(d.value()) <= zero && gap <= zero:
		return Certified
	case d.HasSettled && d.value()-d.Settled <= g.needed:
		return Converged
	}
	return Stopped
}

// runsAway reports whether a side without a proof has no finite bound: its value
// is astronomical, or grew no more slowly with each widening of endless sides, or
// comes from an atom that has run up to a pole of the quantity.
func (s *Search) runsAway(d *side) bool {
	if !math.IsNaN(d.Outer) || s.ownLimit(d) < math.Inf(1) {
		return false
	}
	value := d.value()
	if n := len(d.Stages); n >= 2 && s.Stage == lastStage {
		if gain := value - d.Stages[n-1]; gain > 1e-3*math.Abs(value) && gain >= 0.99*(d.Stages[n-1]-d.Stages[n-2]) {
			return true
		}
	}
	for _, m := range s.restore(d.Best.Atoms) {
		q := d.Sign * m.out[outQuantity]
		if q > 1e250 && value > 1e100 {
			return true
		}
		near := formula.Box{Sides: make([]interval.Interval, len(m.at))}
		for i, x := range m.at {
			radius := 64*epsilon*math.Abs(x) + 1e-280
			near.Sides[i] = interval.Interval{Lo: x - radius, Hi: x + radius}.Intersect(s.sides[i])
		}
		share := m.weight * math.Exp(m.out[outLogLikelihood]-d.Best.Summary.LogEvidence)
		if s.boxes.Enclose(near) && math.IsInf(s.boxes.Range(outQuantity).Scale(d.Sign).Hi, 1) && share*q > 1e-3*math.Abs(value) {
			return true
		}
	}
	return false
}
