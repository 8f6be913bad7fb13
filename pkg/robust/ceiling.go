package robust

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

// ceiling proves upper bounds on an objective over the box that the system
// modelled last. With the formula package and package quadratic, it is all that
// a certificate rests on.
type ceiling struct {
	*system
	bounder *quadratic.Bounder
	walls   wallSet
	// prices models the objective without its gain, and total with it.
	prices, total, excess, exponent, likelihood, gain *taylor.Model

	// best is the least bound so far. If it is above 0, peak is where in the cube
	// the objective seems greatest, and excuse holds the remainders that went into
	// it with their blame. shape blames the variables that the polynomials vary with.
	best          float64
	peak          []float64
	excuse, shape *taylor.Model
}

func newCeiling(s *system) *ceiling {
	m := s.space.Models(8)
	return &ceiling{
		system: s, bounder: quadratic.NewBounder(s.space), peak: make([]float64, s.space.Dim()),
		prices: &m[0], total: &m[1], excess: &m[2], exponent: &m[3], likelihood: &m[4], gain: &m[5], excuse: &m[6], shape: &m[7],
	}
}

// bound returns a number that o does not exceed at any point of the box where
// the formulas are defined. It stops at the first that is at most 0.
func (c *ceiling) bound(o *objective, box formula.Box) float64 {
	for i := range c.nodes {
		if c.boxes.Range(i).IsEmpty() {
			return math.Inf(-1)
		}
	}
	// Plain intervals come first: they are exact where the objective is piecewise
	// constant, and need no margin.
	if hi := c.plainRange(o).Hi; hi <= 0 {
		return hi
	}
	if c.endless && c.fallsAway(o, box) || c.staysLowAtPole(o, box) {
		return 0
	}

	c.findWalls(box)
	rough, gain := c.modelPrices(o), c.gainRange(o)
	c.best = math.NaN()
	smooth := o.hasGain() && c.modelGain(o, gain)
	if smooth {
		c.total.Start(0, 0)
		c.total.AddScaled(1, 0, c.prices)
		c.total.AddScaled(1, 0, c.gain)
		if c.try(c.total, rough); c.best <= 0 {
			return c.best
		}
	}
	// Where the likelihood varies too much for a polynomial, the gain's range serves.
	if !smooth || c.gain.Rem > gain.Width()/8 {
		extra := interval.Point(rough).Shift(gain.Hi).Hi
		if c.try(c.prices, extra) && o.hasGain() && !(c.space.Value(c.prices.Poly, c.peak)+extra <= 0) {
			c.blameGain(o, gain)
		}
		if c.best > 0 && o.hasGain() {
			c.tryTangent(o, rough)
		}
	}
	for r, y := range o.Duals {
		if model := c.boxes.Output(outRows + r); y != 0 && !(model.Rem < math.Inf(1)) {
			c.space.Widen(c.excuse, c.best, model)
		}
	}
	return c.best
}

// plainRange encloses o by the outputs' ranges.
func (c *ceiling) plainRange(o *objective) interval.Interval {
	plain := interval.Point(o.Offset)
	for r, y := range o.Duals {
		if y != 0 {
			plain = plain.Add(c.boxes.Range(outRows + r).Scale(-y))
		}
	}
	return plain.Add(c.gainRange(o))
}

func (c *ceiling) gainRange(o *objective) interval.Interval {
	if !o.hasGain() {
		return interval.Interval{}
	}
	return c.excessRange(o).Mul(c.boxes.Range(outLogLikelihood).Shift(-o.Shift).Exp())
}

func (c *ceiling) excessRange(o *objective) interval.Interval {
	return c.boxes.Range(outQuantity).Scale(o.Sign).Shift(-o.Level)
}

// modelPrices models the objective without its gain. Rows that have no model are
// left out, and their part is bounded by the number returned.
func (c *ceiling) modelPrices(o *objective) (rough float64) {
	c.prices.Start(o.Offset, 0)
	var rest interval.Interval
	for r, y := range o.Duals {
		switch model := c.boxes.Output(outRows + r); {
		case y == 0:
		case model.Rem < math.Inf(1):
			c.prices.AddScaled(-y, 0, model)
		default:
			rest = rest.Add(c.boxes.Range(outRows + r).Scale(-y))
		}
	}
	c.space.Measure(c.prices)
	return rest.Hi
}

// modelGain models the gain, whose range is given, and reports whether the model
// says more than the range.
func (c *ceiling) modelGain(o *objective, gain interval.Interval) bool {
	c.excess.Start(-o.Level, 0)
	if o.Sign != 0 {
		c.excess.AddScaled(o.Sign, 0, c.boxes.Output(outQuantity))
	}
	c.space.Measure(c.excess)
	c.exponent.Start(-o.Shift, 0)
	c.exponent.AddScaled(1, 0, c.boxes.Output(outLogLikelihood))
	c.space.Measure(c.exponent)
	c.space.Exp(c.likelihood, c.exponent, c.boxes.Range(outLogLikelihood).Shift(-o.Shift))
	c.space.Multiply(c.gain, c.excess, c.likelihood)
	c.space.Measure(c.gain)
	return 2*c.gain.Rem < gain.Width() && c.gain.Rem+c.gain.Norm() < math.Inf(1)
}

// findWalls collects the assumptions that cut through the box.
func (c *ceiling) findWalls(box formula.Box) {
	c.walls.truncate(0)
	for _, a := range box.Assumed {
		if a.Pivot < len(box.Sides) {
			continue
		}
		model := c.boxes.PivotModel(a)
		r := c.space.Sharpen(model, interval.Entire())
		if r.Lo >= a.Within.Lo {
			a.Within.Lo = math.Inf(-1)
		}
		if r.Hi <= a.Within.Hi {
			a.Within.Hi = math.Inf(1)
		}
		if model.Rem < math.Inf(1) {
			c.walls.add(a, model.Poly, model.Rem)
		}
	}
}

// try bounds a model plus extra within the walls, and reports whether that is the
// best bound yet on this box.
func (c *ceiling) try(m *taylor.Model, extra float64) bool {
	rest := interval.Point(m.Rem).Shift(extra).Hi
	leaves := c.bounder.Leaves
	bound := c.bounder.Bound(m.Poly, c.walls.list, -rest)
	c.evaluations += (c.bounder.Leaves - leaves) / 16
	if !math.IsInf(bound, -1) {
		if bound = interval.Point(bound).Shift(rest).Hi; math.IsNaN(bound) {
			bound = math.Inf(1)
		}
	}
	if bound >= c.best {
		return false
	}
	if c.best = bound; bound <= 0 {
		return true
	}
	copy(c.peak, c.bounder.At)
	c.excuse.Start(0, m.Rem)
	copy(c.excuse.Blame, m.Blame)
	c.shape.Start(0, 0)
	c.space.Measure(m)
	c.space.Accuse(c.shape, m)
	for _, a := range c.walls.from {
		c.space.Accuse(c.shape, c.boxes.PivotModel(a))
	}
	for j, price := range c.bounder.Prices {
		pivot := c.boxes.PivotModel(c.walls.from[j])
		c.space.Widen(c.excuse, price*pivot.Rem, pivot)
	}
	return true
}

// tryTangent bounds a gain that is negative on the whole box by a tangent of its
// exponential. A sharp likelihood makes such a gain a wall, and the tangent's slope
// is that wall's multiplier, so the box need not be as thin as the wall.
func (c *ceiling) tryTangent(o *objective, rough float64) {
	depth := -c.excess.Poly[0]
	if !(c.excessRange(o).Hi <= 0 && c.exponent.Rem+c.excess.Rem < math.Inf(1) && c.boxes.Range(outLogLikelihood).Width() > 1) {
		return
	}
	slope := c.space.Sharpen(c.prices, interval.Entire()).Hi + rough
	for range 2 {
		walls := len(c.walls.list)
		below := interval.Interval{Lo: math.Inf(-1), Hi: math.Log(slope / depth)}
		if !(math.Abs(below.Hi) < math.Inf(1)) {
			return
		}
		c.walls.add(formula.Assumption{Within: below}, c.exponent.Poly, 0)
		c.bounder.Bound(c.prices.Poly, c.walls.list, math.Inf(-1))
		c.walls.truncate(walls)
		if prices := c.bounder.Prices; len(prices) == 0 || prices[walls] == 0 {
			slope = min(slope, depth*math.Exp(c.space.Value(c.exponent.Poly, c.bounder.At)))
			break
		}
		slope = min(slope, c.bounder.Prices[walls])
	}
	// For any u0 and 0 <= k <= exp(u0), exp(u) >= k(1 + u - u0).
	u0 := interval.Point(math.Log(slope / depth))
	k := u0.Exp().Lo
	if !(k > 0 && k < largest) {
		return
	}
	c.likelihood.Start(u0.Neg().Shift(1).Scale(k).MidRad())
	c.likelihood.AddScaled(k, 0, c.exponent)
	c.space.Measure(c.likelihood)
	c.space.Multiply(c.total, c.excess, c.likelihood)
	c.space.Measure(c.total)
	c.total.AddScaled(1, 0, c.prices)
	c.try(c.total, rough)
}

// mostExcuse keeps the shares of an infinite bound comparable.
const mostExcuse = 1e100

// blameGain blames the variables that make the gain's range so wide.
func (c *ceiling) blameGain(o *objective, gain interval.Interval) {
	excess := c.excessRange(o)
	byLikelihood, byExcess := min(4, c.boxes.Range(outLogLikelihood).Width()), 1.0
	if share := excess.Width() / excess.Mag(); share < 1 {
		byExcess = share
	}
	if total := byLikelihood + byExcess; total > 0 {
		amount := min(gain.Width(), c.best, mostExcuse) / total
		c.space.Widen(c.excuse, amount*byLikelihood, c.exponent)
		c.space.Widen(c.excuse, amount*byExcess, c.excess)
	}
}

// unexplained returns how much of the bound is not due to remainders, given the
// objective's value near its peak.
func (c *ceiling) unexplained(value float64) float64 {
	if gap := min(c.best-value-2*c.excuse.Rem, min(c.best, mostExcuse)-c.excuse.Rem); gap > 0 {
		return gap
	}
	return 0
}
