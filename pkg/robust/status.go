package robust

import "math"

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
	rounding := 16 * epsilon * summary.MeanSize
	for _, width := range [2]float64{g.width, s.ownRange.Width()} {
		if width > 64*rounding {
			g.aim = min(g.aim, max(8*tolerance*width, rounding))
		}
	}
	if summary.MeanSize == 0 {
		g.needed = zeroToRounding * min(1, s.gauge.typical[outQuantity])
	}
	g.aim, g.needed = max(g.aim, smallest), max(g.needed, smallest)
	return g
}

// zeroToRounding is the gap that a certificate may leave when the quantity is
// exactly 0 at all of the witness's atoms, and less if it is small elsewhere too.
const zeroToRounding = 1e-13

// smallest is the narrowest gap that underflow leaves room to prove.
const smallest = 1e-285

func (g gaps) of(a attempt) float64 {
	switch a {
	case tight:
		return g.aim
	case required:
		return g.needed
	}
	return max(1024*g.needed, 1e-30)
}

// judge tidies a side's witness and returns its status.
func (s *Search) judge(d *side) Status {
	if !d.Best.found() {
		return Stopped
	}
	if s.runsAway(d) {
		return Unbounded
	}
	zero := s.nearlyZero(d, nudged)
	s.tidy(d)
	s.roundAtoms(d)
	g := s.gaps(d)
	if s.Pins != nil || d.value() > d.Outer+g.needed {
		d.Outer = math.NaN()
	}
	if own := s.unpinnedRange.Scale(d.Sign).Hi; math.IsNaN(d.Outer) && own < math.Inf(1) {
		d.Outer = own
	}
	// The witness meets the moments only to rounding, so it may be a hair beyond.
	d.Outer = max(d.Outer, d.value())
	switch gap := d.Outer - d.value(); {
	case gap <= g.needed, zero && gap <= 2*math.Abs(d.value()):
		return Certified
	case s.overflowed && !s.endless, d.Barred: // part of the range could not be searched
		return Stopped
	case d.Settled && d.value()-d.Before <= g.needed:
		return Converged
	}
	return Stopped
}

// Within these shares of its unit from 0, a variable is taken to be as near 0 as it
// can get: at an open edge, or when the search has been sinking towards it.
const (
	nudged = 0x1p-70
	sunk   = 1e-40
)

// hasSunk reports whether the search has driven an atom almost to 0.
func (s *Search) hasSunk(d *side) bool {
	for _, a := range d.Best.Atoms {
		for i, x := range a.At {
			if x != 0 && math.Abs(x) <= sunk*min(1, s.unit[i]) {
				return true
			}
		}
	}
	return false
}

// resolution returns how far from x variable i's next distinct value is.
func (s *system) resolution(i int, x, nearZero float64) float64 {
	switch {
	case s.integer[i]:
		return 0
	case math.Abs(x) <= nearZero*min(1, s.unit[i]):
		return math.Abs(x)
	}
	return epsilon * math.Abs(x)
}

// nearlyZero reports whether a side's value is 0 to within the resolution of its
// atoms. A bound of 0 that no prior attains, such as that of P[x >= 0.7] given
// E[x] = 0.7, has no relative gap however close floating point gets.
func (s *Search) nearlyZero(d *side, nearZero float64) bool {
	if s.Goal.Sign != d.Sign || d.value() >= 0 || -d.value() > 1e-9*s.gaps(d).width {
		return false
	}
	o, c := s.Goal, s.climber
	o.Level = d.value()
	var play float64
	for _, a := range d.Best.Atoms {
		for i, x := range a.At {
			c.scale[i] = s.resolution(i, x, nearZero)
		}
		s.points.Expand(a.At, c.scale)
		if !c.fitModel(&o) {
			for _, slope := range s.space.Linear(c.model) {
				play += a.Weight * math.Abs(slope)
			}
		}
	}
	return play < math.Inf(1) && math.Log(-d.value()) <= math.Log(16*play)+o.Shift-d.Best.Summary.LogEvidence
}
