package density

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// value returns a side's best mean of Sign times the quantity.
func (s *search) value(d *side) float64 { return d.Sign*s.Centre + d.mean() }

// size returns the mean of the quantity's magnitude under a side's witness, or less.
func (s *search) size(d *side) float64 {
	if s.Centre != 0 {
		return math.Abs(s.value(d))
	}
	return d.Best.Posterior.Size
}

// gaps returns the distance from a side's value at which to try a proof, and the
// widest that is certified.
func (s *search) gaps(d *side) (aim, needed float64) {
	tolerance, size, value := s.options.Tolerance, d.Best.Posterior.Size, math.Abs(s.value(d))
	if needed = tolerance * value; value <= tolerance*s.size(d) { // 0 by cancellation
		needed = tolerance * s.size(d)
	}
	// A range that is narrow beside its values gets a narrower gap.
	aim = min(needed, 8*tolerance*max(s.Spread, size))
	smallest := 16 * math.SmallestNonzeroFloat64
	if value == 0 { // underflow leaves no room to prove a narrower gap
		smallest = 1e-285
	}
	return max(aim, 0x1p-44*size, smallest), max(needed, smallest)
}

// ownLimit returns the greatest that Sign times the quantity can be.
func (s *search) ownLimit(d *side) float64 {
	return s.formulas.Range(s.formulas.quantity).Scale(d.Sign).Hi
}

func (s *search) atOwnLimit(d *side) bool {
	aim, needed := s.gaps(d)
	return d.Best.found() && s.ownLimit(d)-s.value(d) <= min(aim, needed) && d.Best.Posterior.Error <= needed
}

// judge proves what it can of a side, and gives it its status.
func (s *search) judge(d *side) {
	aim, needed := s.gaps(d)
	if d.Outer, d.Status = s.ownLimit(d), robust.Stopped; s.atOwnLimit(d) {
		d.Status = robust.Certified
		return
	}
	p, value := d.Prices, s.value(d)
	if p.Sign == 0 { // the search ended before it had prices for this side
		return
	}
	p.Level = max(p.Level, d.mean()+0.75*aim)
	evidence := math.Exp(d.Best.Posterior.LogEvidence - p.Shift)
	profit := s.encloseProfit(p, 0.65*aim*evidence)

	// Every admissible measure has a worth of at most the profit, and an evidence of
	// at least that of the lower limit.
	level := interval.Point(p.Level).Shift(d.Sign * s.Centre)
	if profit.Hi <= 0 {
		d.Outer = min(d.Outer, level.Hi)
	} else if s.low > 0 && profit.Hi < math.Inf(1) {
		f := s.formulas.fresh()
		if least := s.enclose(f, f.Const(s.low), s.logPosterior(f, p), quadrature.Aim{Relative: 0.05}).Lo; least > 0 {
			d.Outer = min(d.Outer, interval.Point(profit.Hi).Div(interval.Point(least)).Add(level).Hi)
		}
	}

	// The enclosure also checks the estimates on which the value rests.
	allowed := max(needed, s.options.Tolerance*s.size(d))
	worth := p.worth(d.Best.Posterior)
	switch {
	case !(s.doubt(&d.Best, p) <= allowed) || profit.Hi < worth-allowed*evidence:
	case d.Outer-value <= needed && profit.Width() <= 2*needed*evidence:
		d.Status = robust.Certified
	case d.Settled && profit.Lo <= allowed*evidence:
		d.Status = robust.Converged
	}
}

// provesEmpty reports whether the rows' prices, whose profit seems to be -margin,
// prove that no measure within the limits meets them all.
func (s *search) provesEmpty(p prices, margin float64) bool {
	return s.encloseProfit(p, margin/2).Hi < 0
}

// encloseProfit encloses the greatest profit of any measure within the limits.
func (s *search) encloseProfit(p prices, width float64) interval.Interval {
	f := s.formulas.fresh()
	best := func(pricing formula.Node) formula.Node {
		return f.Max(f.times(s.low, pricing), f.times(s.high, pricing))
	}
	if p.free() {
		return s.enclose(f, best(s.gain(f, p)), s.logPosterior(f, p), quadrature.Aim{Absolute: width})
	}
	pricing, massPrice := s.pricing(f, p)
	return s.enclose(f, f.Add(best(pricing), massPrice), f.minus(f.logPrior, s.LogMass), quadrature.Aim{Absolute: width})
}

// logPosterior returns the log of the base prior times the likelihood, on p's scale.
func (s *search) logPosterior(f formulas, p prices) formula.Node {
	return f.minus(f.minus(f.Add(f.logPrior, f.logLikelihood), s.LogMass), p.Shift)
}

func (s *search) enclose(f formulas, weight, logDensity formula.Node, aim quadrature.Aim) interval.Interval {
	// Beyond one wide side a certificate is rare, and a few boxes give a fair bound.
	const fewTerms, mostBoxes = 32, 1 << 20
	wide := 0
	for _, v := range f.Domain() {
		if !v.Range.IsPoint() && (!v.Integer || v.Range.Width() > fewTerms) {
			wide++
		}
	}
	cost := int64(f.Tape(weight, logDensity).Cost())
	switch {
	case s.options.Budget > 0:
		aim.Boxes = min(s.options.Budget-(s.Evaluations-s.Began), mostBoxes)
	case wide <= 1:
		aim.Boxes = min(1e5, 5e7/(cost+1))
	default:
		aim.Boxes = min(2e4, 2e6/(cost+1))
	}
	aim.Boxes = max(aim.Boxes, 1)
	integral, boxes := quadrature.Enclose(quadrature.Integrand{Graph: f.Graph, Weight: weight, LogDensity: logDensity, Support: f.support}, aim)
	s.Evaluations += boxes
	return integral
}
