package averaged

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula"
)

// A stretch is part of the range of an integral's one outer variable. Where the outputs are
// smooth, a few dozen integrals give them on the whole stretch. Stretches form a fixed tree that
// grows on demand, so a result never depends on what was asked before.
type stretch struct {
	over span
	// depth counts the cuts since the stretch was finite.
	depth int
	// One that has been opened has a series for each output, or halves, or neither.
	opened bool
	series []series
	halves *[2]stretch
}

// series is a Chebyshev series for an output or, to keep the digits of small values, for its log.
type series struct {
	coefficients []float64
	logarithmic  bool
	// size is the least of the output's sizes at the nodes.
	size float64
}

// interpolated returns the outcome at x from a series, if there is one.
func (in *integral) interpolated(x float64) (outcome, bool) {
	for c := in.stretches; c != nil && c.over.Contains(x); {
		if !c.opened {
			in.open(c)
		}
		switch {
		case c.series != nil:
			return in.sum(c, x), true
		case c.halves == nil:
			return outcome{}, false
		case x <= c.halves[0].over.Hi:
			c = &c.halves[0]
		default:
			c = &c.halves[1]
		}
	}
	return outcome{}, false
}

func (in *integral) sum(c *stretch, x float64) (o outcome) {
	mid, radius := c.over.MidRad()
	t := (x - mid) / radius
	for k, s := range c.series {
		var last, before float64
		for _, coefficient := range slices.Backward(s.coefficients) {
			last, before = coefficient+2*t*last-before, last
		}
		value, size := last-t*before, s.size
		if s.logarithmic {
			value, size = math.Exp(value), 0
		}
		if k > 0 {
			value = in.Graph.Range(in.Quantities[k-1]).Clamp(value)
		}
		o.values, o.sizes = append(o.values, value), append(o.sizes, max(size, math.Abs(value)))
	}
	return o
}

// open fits a stretch or else cuts it. Far out on an endless range, points are too sparse for either.
func (in *integral) open(c *stretch) {
	const deepest, farthest = 4, 64
	c.opened = true
	depth := c.depth + 1
	if c.over.Width() < math.Inf(1) {
		if in.fit(c) {
			return
		}
	} else if depth = 0; c.over.Mig() >= farthest {
		return
	}
	if cut := formula.Middle(c.over); depth <= deepest && c.over.Lo < cut && cut < c.over.Hi {
		c.halves = &[2]stretch{{over: span{Lo: c.over.Lo, Hi: cut}, depth: depth}, {over: span{Lo: cut, Hi: c.over.Hi}, depth: depth}}
	}
}

// fit doubles the degree while the error falls fast enough, and then tests the series at the
// integral's landmarks, where a feature may lie between the nodes.
func (in *integral) fit(c *stretch) bool {
	const fewest, most = 8, 64
	mid, radius := c.over.MidRad()
	// Nodes are rounded, which is as if the outputs were noisy.
	allowed := 3*aim + 4e-16*c.over.Mag()/radius
	for degree := fewest; c.series == nil; degree *= 2 {
		nodes := make([]outcome, degree+1)
		for j := range nodes {
			x := c.over.Clamp(mid + radius*math.Sin(math.Pi*(0.5-float64(j)/float64(degree))))
			if nodes[j] = in.exactly([]float64{x}); nodes[j].err != nil || nodes[j].values[0] == nothing {
				return false
			}
		}
		all, worst := make([]series, len(nodes[0].values)), 0.0
		for k := range all {
			var tail float64
			all[k], tail = in.newSeries(nodes, k)
			worst = max(worst, tail)
		}
		// Each doubling about squares the error.
		if worst <= allowed {
			c.series = all
		} else if degree > fewest && !(math.Pow(worst, most/float64(degree)) <= allowed) {
			return false
		}
	}
	for _, point := range in.landmarks {
		x := point[in.outer[0]]
		if !c.over.Contains(x) {
			continue
		}
		want, got := in.exactly([]float64{x}), in.sum(c, x)
		for k, value := range got.values {
			if want.err != nil || !(math.Abs(value-want.values[k]) <= 30*allowed*got.sizes[k]) {
				c.series = nil
				return false
			}
		}
	}
	return true
}

// newSeries interpolates output k at Chebyshev's points, and estimates its relative error.
func (in *integral) newSeries(nodes []outcome, k int) (s series, tail float64) {
	degree, values := len(nodes)-1, make([]float64, len(nodes))
	s.size = math.Inf(1)
	for j, node := range nodes {
		values[j], s.size = node.values[k], min(s.size, node.sizes[k])
	}
	unit := s.size
	if s.logarithmic = k > 0 && slices.Min(values) > 0 && slices.Max(values) > 100*s.size; s.logarithmic {
		for j, v := range values {
			values[j] = math.Log(v)
		}
	}
	if k == 0 || s.logarithmic {
		unit = 1 + 1e-5*floats.Norm(values, math.Inf(1))
	} else {
		unit = min(unit, in.Graph.Range(in.Quantities[k-1]).Width()+1e-5*unit)
	}
	s.coefficients = fourier.NewDCT(len(values)).Transform(nil, values)
	floats.Scale(1/float64(degree), s.coefficients)
	s.coefficients[0] /= 2
	s.coefficients[degree] /= 2
	return s, floats.Norm(s.coefficients[degree-2:], math.Inf(1)) / (unit + 1e-300)
}
