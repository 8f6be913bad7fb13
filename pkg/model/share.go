package model

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
)

// normalShare returns the log of the probability of [low, high] under a normal. It keeps
// its digits far into either tail.
func (d *density) normalShare(low, high, mean, sd formula.Node) formula.Node {
	g := d.g
	a, b := g.Div(g.Sub(low, mean), sd), g.Div(g.Sub(high, mean), sd)
	switch {
	case math.IsInf(g.Range(high).Lo, 1):
		return d.normalTail(a)
	case math.IsInf(g.Range(low).Hi, -1):
		return d.normalTail(g.Neg(b))
	}
	near, far := d.normalTail(g.Max(a, g.Neg(b))), d.normalTail(g.Max(b, g.Neg(a)))
	return g.Add(near, d.logComplement(g.Apply(formula.Exp, g.Sub(far, near))))
}

// A share is the log of the probability of (low, high] under a family, row by row, or
// with slopes set its derivative in that parameter, by differences.
type share struct {
	family    *family
	low, high float64
	slopes    bool
	parameter int
}

func (s *share) log(parameters []float64) float64 {
	if !s.family.accepts(parameters) {
		return math.NaN()
	}
	return s.family.tailsAt(s.low, parameters).upTo(s.family.tailsAt(s.high, parameters))
}

func (s *share) Start(any) func(dst []float64, args [][]float64) {
	p := make([]float64, len(s.family.parameters))
	return func(dst []float64, args [][]float64) {
		for row := range dst {
			rowOf(p, args, row)
			if !s.slopes {
				dst[row] = s.log(p)
				continue
			}
			// A location moves on the scale of the parameter that follows it.
			x, h, domain := p[s.parameter], 1e-5*math.Abs(p[s.parameter]), s.family.parameters[s.parameter].domain
			if domain == reals {
				h = 1e-5 * max(math.Abs(p[len(p)-1]), 1e-3*math.Abs(x))
			}
			p[s.parameter] = x + h
			above := s.log(p)
			p[s.parameter] = x - h
			if dst[row] = (above - s.log(p)) / (2 * h); domain.whole || math.IsNaN(dst[row]) {
				dst[row] = 0
			}
		}
	}
}

func (s *share) Pull(args []*array.Node, weights *array.Node) *array.Node {
	if s.slopes {
		return nil
	}
	parts := make([]*array.Node, len(args))
	for i, arg := range args {
		slope := &share{family: s.family, low: s.low, high: s.high, slopes: true, parameter: i}
		if parts[i] = array.Mul(weights, array.Call(slope, weights.Len(), args...)); arg.Len() == 1 {
			parts[i] = array.Sum(parts[i])
		}
	}
	return array.Join(parts...)
}

// rowOf sets dst to one row of some columns, of which any may be a scalar.
func rowOf(dst []float64, columns [][]float64, row int) {
	for i, column := range columns {
		dst[i] = column[min(row, len(column)-1)]
	}
}
