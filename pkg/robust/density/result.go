package density

import (
	"cmp"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

func (s *search) Result() robust.Range {
	r := robust.Range{Lower: s.bound(&s.Sides[0]), Upper: s.bound(&s.Sides[1]), BestLogEvidence: math.NaN(), Evaluations: s.Evaluations}
	if s.Empty {
		r.Conflict = &robust.Conflict{Proven: s.Proven}
	}
	if s.Sides[0].Best.found() {
		r.BestLogEvidence = s.BestLogEvidence
	}
	return r
}

func (s *search) bound(d *side) robust.Bound {
	b := robust.Bound{Value: math.NaN(), Outer: math.NaN(), LogEvidence: math.NaN(), Status: cmp.Or(d.Status, robust.Searching)}
	if s.Stage == finished {
		b.Status = cmp.Or(d.Status, robust.Stopped)
	}
	if !d.Best.found() {
		return b
	}
	own := s.formulas.Range(s.formulas.quantity)
	b.Value = max(own.Lo, min(s.Centre+d.Best.Posterior.Mean, own.Hi))
	if d.Status != "" && d.Outer < math.Inf(1) {
		b.Outer = d.Sign * max(d.Outer, d.Sign*b.Value)
	}
	b.LogEvidence, b.Description = s.logEvidence(&d.Best), s.describe(&d.Best)
	b.Description.TrackedMean = d.TrackedMean
	return b
}

// logEvidence returns that of a mixture once it is normalised.
func (s *search) logEvidence(m *mixture) float64 {
	if s.Improper {
		return math.NaN()
	}
	return m.Posterior.LogEvidence - math.Log(m.Mass) + s.logConstant
}

const (
	simpleText = "The density is proportional to the prior's times `high` where sign*quantity > level, and times `low` elsewhere."
	mixedText  = "The density is proportional to the prior's times a factor: `base`, plus weight_i times `high` or `low` for each part i. " +
		"A part is high where (sign_i*quantity - level_i)*likelihood/exp(log_scale_i), less price_i_j times the function of each moment j, exceeds threshold_i."
	raisedText = " All parts are high on the raised stretches."
)

// describe spells out a mixture.
func (s *search) describe(m *mixture) *robust.Description {
	d := &robust.Description{Text: mixedText, Base: m.Weights[0] * s.Columns[0].Mass, Numbers: map[string]float64{"low": s.low, "high": s.high}}
	f := s.formulas.fresh()
	raised, parts := f.Const(1), 0
	for k, w := range m.Weights {
		if k == 0 || w == 0 {
			continue
		}
		parts++
		p := s.Columns[k].Prices
		level := p.Level + p.Sign*s.Centre
		if raised = f.And(raised, s.raised(f, p)); p.free() && w == 1 {
			d.Text, d.Numbers["sign"], d.Numbers["level"] = simpleText, p.Sign, level
			break
		}
		name := func(what string) string { return fmt.Sprintf("%s_%d", what, parts) }
		d.Numbers[name("weight")], d.Numbers[name("sign")], d.Numbers[name("level")] = w, p.Sign, level
		d.Numbers[name("log_scale")] = p.Shift + s.logConstant
		var threshold float64
		if !p.free() {
			threshold = p.Threshold
		}
		for i, r := range s.rows {
			if y := p.Duals[i] * r.sign; r.moment == totalMass {
				threshold += y
			} else {
				d.Numbers[fmt.Sprintf("%s_%d", name("price"), r.moment+1)] += y
				threshold -= y * r.limit
			}
		}
		d.Numbers[name("threshold")] = threshold
	}
	if parts == 0 || s.low == s.high {
		return &robust.Description{Text: "The prior itself.", Base: 1}
	}
	if len(f.Domain()) == 1 {
		for _, event := range f.support {
			raised = f.And(raised, event)
		}
		if d.Raised = stretches(f.Tape(raised)); d.Raised != nil && d.Text == mixedText {
			d.Text += raisedText
		}
	}
	return d
}

// stretches returns those on which an event of one variable holds, or nil if their
// ends cannot be found quickly.
func stretches(event *formula.Tape) [][2]float64 {
	const mostBoxes, resolution, farthest = 4000, 1e-10, 1e50
	var found [][2]float64
	curves, points, integer := event.Tracer(), event.Evaluator(), event.Domain()[0].Integer
	pending, joined := []formula.Box{event.Whole()}, false
	for range mostBoxes {
		if len(pending) == 0 {
			return found
		}
		box := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		side := box.Sides[0]
		curves.Trace(box)
		holds := curves.Range(0).Lo == 1
		if !curves.Range(0).IsPoint() {
			wide := side.Width() > resolution*side.Mig() || integer
			if low, high, ok := event.Bisect(box, 0); ok && wide && side.Mig() < farthest {
				if !integer {
					low.Sides[0].Hi = curves.Cut()
					high.Sides[0].Lo = low.Sides[0].Hi
				}
				pending = append(pending, high, low)
				continue
			}
			holds = points.At([]float64{math.Copysign(side.Mig(), side.Lo)})[0] == 1
		}
		if holds && joined {
			found[len(found)-1][1] = side.Hi
		} else if holds {
			found = append(found, [2]float64{side.Lo, side.Hi})
		}
		joined = holds
	}
	return nil
}
