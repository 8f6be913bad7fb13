package density

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// With one real unknown, the prior's density times any pricing function is a combination of a few
// integrands. They are charted once, and most columns then need no quadrature.

// The atlas holds these, each over its integral's size: the prior's density, the posterior's, that
// times the quantity, and the prior's times each moment. Its guide is the prior's times the quantity.
const (
	priorChart = iota
	posteriorChart
	quantityChart
	momentCharts
)

// scaleOf returns the number that a function is divided by in the atlas.
func scaleOf(mean quadrature.Average) float64 {
	if mean.Size > 0 {
		return mean.Size
	}
	return 1
}

// chart makes the atlas, if there can be one, and returns the number of boxes that it took.
func (s *search) chart() (boxes int64) {
	if s.Improper || s.low == s.high {
		return 0
	}
	f := s.formulas.fresh()
	prior := f.Apply(formula.Exp, f.minus(f.logPrior, s.LogMass))
	posterior := f.Apply(formula.Exp, s.logPosterior(f, prices{Shift: s.Posterior.Log}))
	scaled := func(n formula.Node, centre float64, mean quadrature.Average) formula.Node {
		return f.Div(f.minus(n, centre), f.Const(scaleOf(mean)))
	}
	quantity := scaled(f.quantity, s.Centre, s.Posterior.Means[0])
	integrands := []formula.Node{prior, posterior, f.Mul(quantity, posterior)}
	for j, m := range f.moments {
		integrands = append(integrands, f.Mul(scaled(m, s.Centres[j], s.Prior.Means[j]), prior))
	}
	aim := quadrature.Aim{Absolute: s.accuracy() / 1000, Boxes: 600}
	s.atlas, boxes = quadrature.NewAtlas(f.Graph, integrands, []formula.Node{f.Mul(quantity, prior)}, f.support, aim)
	return boxes
}

// multiples returns the combination of the charts that is positive where the density is raised.
func (s *search) multiples(p prices) []float64 {
	m := make([]float64, momentCharts+len(s.Centres)+1)
	slope := p.Sign * scaleOf(s.Posterior.Means[0])
	if p.free() {
		m[priorChart], m[len(m)-1] = -p.Level, slope
		return m
	}
	if p.Sign != 0 || p.Level != 0 {
		evidence := math.Exp(s.Posterior.Log - p.Shift)
		m[posteriorChart], m[quantityChart] = -p.Level*evidence, slope*evidence
	}
	m[priorChart] = -p.Threshold
	for i, r := range s.rows {
		if y := p.Duals[i] * r.sign; r.moment == totalMass {
			m[priorChart] -= y
		} else {
			m[priorChart] -= y * (s.Centres[r.moment] - r.limit)
			m[momentCharts+r.moment] -= y * scaleOf(s.Prior.Means[r.moment])
		}
	}
	return m
}

// lookUp reads the extreme column from the atlas. It reports false unless that is as accurate as
// quadrature would make it.
func (s *search) lookUp(p prices) (c column, ok bool) {
	if s.atlas == nil {
		return c, false
	}
	s.Evaluations += int64(s.atlas.Len())
	raised := s.atlas.Where(s.multiples(p))
	prior, priorOK := s.measure(s.Prior, raised[priorChart], raised[momentCharts:])
	posterior, posteriorOK := s.measure(s.Posterior, raised[posteriorChart], raised[quantityChart:momentCharts])
	c = s.multiple(0)
	c.Prices = p
	s.add(&c, 1, prior, posterior)
	return c, priorOK && posteriorOK
}

// measure returns the lower limit times a whole measure, plus the rest of the upper limit times a part
// of it, given that part's charted integrals. It reports whether those are accurate enough.
func (s *search) measure(whole share, mass quadrature.Average, charts []quadrature.Average) (h share, ok bool) {
	rise, allowed := s.high-s.low, s.accuracy()/10 // a witness may miss a moment by its error
	total := s.low + rise*mass.Value
	h = share{Log: whole.Log + math.Log(total), Error: (s.low*whole.Error + rise*mass.Error) / total}
	ok = total > 0 && rise*mass.Error <= allowed*total
	for j, part := range charts {
		all, unit := whole.Means[j], rise*scaleOf(whole.Means[j])
		mix := func(ofAll, ofPart float64) float64 { return (s.low*ofAll + unit*ofPart) / total }
		m := quadrature.Average{Value: mix(all.Value, part.Value), Size: mix(all.Size, part.Size)}
		m.Error = mix(all.Error+whole.Error*math.Abs(all.Value-m.Value), part.Error) + rise*mass.Error/total*math.Abs(m.Value)
		h.Means, ok = append(h.Means, m), ok && mix(0, part.Error) <= allowed*m.Size+1e-290
	}
	return h, ok
}
