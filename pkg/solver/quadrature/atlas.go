package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// An Atlas holds some integrands of one real variable as polynomial pieces. Their integrals over
// the set where a combination of them is positive then take microseconds.
type Atlas struct {
	sheets []sheet
	// lost bounds each integral over the stretches that have no sheet.
	lost []float64
}

// A sheet holds a curve of each integrand, on a stretch whose half width is radius. Rounding may
// leave its ends a little within the curves' own, -1 and 1.
type sheet struct {
	radius float64
	ends   interval.Interval
	curves []taylor.Curve
}

// NewAtlas charts the integrands, and then the guides, which are only combined. All are 0 outside the
// support, and should have integrals of about 1 in size: aim.Absolute is for the sum of their errors.
// The atlas is nil unless the graph has one real variable. It returns the number of boxes examined.
func NewAtlas(g *formula.Graph, integrands, guides, support []formula.Node, aim Aim) (*Atlas, int64) {
	if !oneReal(g) {
		return nil, 0
	}
	c := newCover(g, append(integrands[:len(integrands):len(integrands)], guides...), support)
	cells, _ := c.refine(aim, func(x *cell) {
		width, charted := x.sides[0].Width(), true
		for k := range c.products {
			charted = charted && c.throughout(k) && c.tracer.Output(k).Known()
		}
		if x.doubt = 0; !charted || !(width < math.Inf(1)) {
			for k := range integrands {
				x.bounds = append(x.bounds, c.integral(k, x.sides).Mag())
				x.doubt += x.bounds[k]
			}
		} else {
			x.curves = make([]taylor.Curve, c.products)
			for k := range x.curves {
				x.curves[k] = *c.tracer.Output(k)
				x.doubt, x.size = x.doubt+width*x.curves[k].Rem, x.size+width*x.curves[k].Norm()
			}
		}
		x.integral = interval.Interval{Hi: x.doubt}
	})
	a := &Atlas{lost: make([]float64, len(integrands))}
	for _, x := range cells {
		if side := x.sides[0]; x.curves != nil {
			mid, radius := side.MidRad()
			a.sheets = append(a.sheets, sheet{radius, interval.Interval{Lo: (side.Lo - mid) / radius, Hi: (side.Hi - mid) / radius}, x.curves})
		} else if x.bounds == nil {
			return nil, c.examined
		}
		for k, most := range x.bounds {
			a.lost[k] += most
		}
	}
	return a, c.examined
}

// Len returns the number of pieces.
func (a *Atlas) Len() int { return len(a.sheets) }

// Where returns each integrand's integral over the set where the sum of multiples of the integrands
// and the guides is positive. The errors count whatever lies where that sign is in doubt.
func (a *Atlas) Where(multiples []float64) []Average {
	sums := make([]Average, len(a.lost))
	for k, most := range a.lost {
		sums[k].Error = most
	}
	for _, s := range a.sheets {
		var test taylor.Curve
		for k, m := range multiples {
			if m != 0 {
				test.AddScaled(m, 0, &s.curves[k])
			}
		}
		s.addWhere(sums, &test, 0, 1)
	}
	return sums
}

// addWhere adds the integrals over the part of centre ± reach on which a curve of that stretch is positive.
func (s sheet) addWhere(sums []Average, test *taylor.Curve, centre, reach float64) {
	const sharp, shortest = 0.01, 1e-6
	part := func(from, to float64, sure bool) {
		s.add(sums, s.ends.Clamp(centre+reach*from), s.ends.Clamp(centre+reach*to), sure)
	}
	values := test.Sharpen(interval.Entire())
	if values.Lo > 0 {
		part(-1, 1, true)
	}
	if values.Lo > 0 || values.Hi <= 0 {
		return
	}
	switch t, blur := test.Crossing(0); {
	case blur < sharp:
		if _, slope := test.At(t); slope > 0 {
			part(t, 1, true)
		} else {
			part(-1, t, true)
		}
		part(t-blur, t+blur, false)
	case !(values.Width() > 4*test.Rem) || reach < shortest:
		part(-1, 1, false)
	default:
		for _, side := range [2]float64{-0.5, 0.5} {
			var half taylor.Curve
			half.Restrict(test, side, 0.5)
			s.addWhere(sums, &half, centre+side*reach, reach/2)
		}
	}
}

// add adds the integrals between two points: to the values if they are sure to count, and else to the errors.
func (s sheet) add(sums []Average, from, to float64, sure bool) {
	for k := range sums {
		c, sum := &s.curves[k], &sums[k]
		value := c.Area(from, to)
		size := math.Abs(value)
		if c.Sharpen(interval.Entire()).Contains(0) { // the size need only be near
			const steps = 8
			size = 0
			for i, step := 0.0, (to-from)/steps; i < steps; i++ {
				size += math.Abs(c.Area(from+i*step, from+(i+1)*step))
			}
		}
		if sum.Error += s.radius * (to - from) * c.Rem; sure {
			sum.Value, sum.Size = sum.Value+s.radius*value, sum.Size+s.radius*size
		} else {
			sum.Error += s.radius * size
		}
	}
}
