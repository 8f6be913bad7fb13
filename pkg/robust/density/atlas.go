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
	aim := quadrature.Aim{Absolute: s.accuracy() / 20, Boxes: 600}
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

// lookUp reads the raised parts of the prior and the posterior from the atlas. It reports false unless
// they are as accurate, beside the whole column, as quadrature would make them.
func (s *search) lookUp(p prices) (prior, posterior share, ok bool) {
	if s.atlas == nil {
		return prior, posterior, false
	}
	s.Evaluations += int64(s.atlas.Len())
	sums := s.atlas.Where(s.multiples(p))
	for _, sum := range sums {
		if !(sum.Error <= s.accuracy()*(sum.Size+s.low/(s.high-s.low))) {
			return prior, posterior, false
		}
	}
	part := func(whole share, mass quadrature.Average, charts []quadrature.Average) share {
		h, size := share{Log: nothing, Means: make([]quadrature.Average, len(charts))}, max(mass.Value, mass.Error)
		if size > 0 {
			h.Log, h.Error = whole.Log+math.Log(size), mass.Error/size
			for j, c := range charts {
				unit := scaleOf(whole.Means[j]) / size
				h.Means[j] = quadrature.Average{Value: unit * c.Value, Size: unit * c.Size, Error: unit * (c.Error + h.Error*math.Abs(c.Value))}
			}
		}
		return h
	}
	return part(s.Prior, sums[priorChart], sums[momentCharts:]), part(s.Posterior, sums[posteriorChart], sums[quantityChart:momentCharts]), true
}
