package robust

import (
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

// climber raises an objective by Newton steps, within the piece of the support
// on which the formulas are as smooth as they are at the start.
type climber struct {
	*system
	// within is the finite part of the sides that the search has reached.
	within  []interval.Interval
	stepper *quadratic.Stepper

	piece                                  []formula.Assumption
	walls                                  wallSet
	model, prices, excess, exponent, power taylor.Quadratic
	scale, lo, hi, trial, start            []float64
}

func newClimber(s *system) *climber {
	storage := make([]float64, 5*s.space.Size()+5*s.space.Dim())
	take := func(n int) []float64 {
		part := storage[:n:n]
		storage = storage[n:]
		return part
	}
	n, size := s.space.Dim(), s.space.Size()
	return &climber{
		system: s, stepper: quadratic.NewStepper(s.space),
		model: take(size), excess: take(size), prices: take(size), exponent: take(size), power: take(size),
		scale: take(n), lo: take(n), hi: take(n), trial: take(n), start: take(n),
	}
}

// valueAt returns the objective at x, or -Inf if no prior may use x.
func (c *climber) valueAt(o *objective, x []float64) float64 {
	out := c.evaluate(x)
	if out == nil {
		return math.Inf(-1)
	}
	value, _ := o.value(out)
	return value
}

// climb moves x uphill, and returns the objective there. It stops when what is
// left to gain is small beside the distance from base, or below negligible.
func (c *climber) climb(o *objective, x []float64, base, negligible float64) float64 {
	const mostSteps = 40
	value := c.expand(o, x)
	c.piece, c.stepper.Prices = c.points.Piece(c.piece[:0]), c.stepper.Prices[:0]
	for step := 0; step < mostSteps && value > math.Inf(-1); step++ {
		if step > 0 {
			c.expand(o, x)
		}
		worthwhile := max(negligible, math.Abs(value-base)/64)
		next := c.newton(o, x, value, worthwhile, false)
		if next == value && c.anyInteger {
			c.expand(o, x)
			if next = c.newton(o, x, value, worthwhile, true); next == value {
				next = c.stepIntegers(o, x, value)
			}
		}
		if next == value {
			break
		}
		value = next
	}
	return value
}

// expand is valueAt with derivatives.
func (c *climber) expand(o *objective, x []float64) float64 {
	out := c.differentiate(x)
	if out = c.screen(x, out); out == nil {
		return math.Inf(-1)
	}
	value, _ := o.value(out)
	return value
}

func (c *climber) differentiate(x []float64) []float64 {
	for i := range x {
		c.scale[i] = min(c.within[i].Width(), math.Abs(x[i])+c.unit[i])
	}
	c.evaluations++
	return c.points.Expand(x, c.scale)
}

// fitModel sets c.model to the Taylor polynomial of the objective at the last
// expansion. That is a plain term plus a factor times an exponential; where the
// second dwarfs the first, it models the second's logarithm instead, and says so.
func (c *climber) fitModel(o *objective) (logarithmic bool) {
	clear(c.prices)
	c.prices[0] = o.Offset
	for r, y := range o.Duals {
		if y != 0 {
			c.prices.AddScaled(-y, c.points.Jet(outRows+r))
		}
	}
	copy(c.exponent, c.points.Jet(outLogLikelihood))
	c.exponent[0] -= o.Shift
	if !o.hasGain() || math.IsInf(c.exponent[0], -1) {
		copy(c.model, c.prices)
		return false
	}
	clear(c.excess)
	if o.Sign != 0 {
		c.excess.AddScaled(o.Sign, c.points.Jet(outQuantity))
	}
	c.excess[0] -= o.Level
	c.excess.AddScaled(math.Copysign(o.Lift, c.excess[0]), c.excess)

	plain, factor := c.prices, c.excess
	if o.perLikelihood {
		plain, factor = factor, plain
		c.exponent.AddScaled(-2, c.exponent)
		if factor[0] == 0 {
			copy(c.model, plain)
			return false
		}
	}
	const huge = 660
	power := elementary.Exp(min(c.exponent[0], huge))
	if f := factor[0]; f*power > 1e4*(1+math.Abs(plain[0])) {
		c.space.Compose(c.model, factor, [3]float64{0, 1 / f, 0})
		copy(factor, c.model)
		c.space.Compose(c.model, factor, [3]float64{0, 1, -0.5})
		c.model.AddScaled(1, c.exponent)
		return true
	}
	c.space.Compose(c.power, c.exponent, [3]float64{power, power, power / 2})
	c.space.Product(c.model, c.power, factor)
	c.model.AddScaled(1, plain)
	return false
}

// newton takes one step from x, which was expanded last, and returns the new value.
func (c *climber) newton(o *objective, x []float64, value, worthwhile float64, holdIntegers bool) float64 {
	logarithmic := c.fitModel(o)
	if logarithmic {
		worthwhile = 0.02
	}
	c.confine(x, holdIntegers)
	if !numeric.AllFinite(c.model[1:]) || !c.walls.finite() {
		return c.leaveSingularity(o, x, value)
	}
	t, expected := c.stepper.Step(c.model, c.walls.list, c.lo, c.hi)
	if !(expected > worthwhile) {
		return value
	}
	copy(c.start, x)
	for i := range t {
		t[i] *= c.scale[i]
	}
	for length := 1.0; 2*length*expected > worthwhile && length > 1e-18; length /= 4 {
		next := c.try(o, t, length)
		// A step across a window onto another basic atom gains only rounding, and
		// without a proof nothing would lead back.
		if !(next > value) || c.sources != nil && !logarithmic && next-value < 1e-6*length*expected {
			continue
		}
		copy(x, c.trial)
		// Down the side of an exponential, Newton's steps are far too short.
		for longer := length == 1 && next-value > 1.1*expected; longer && length < 1e12; {
			length *= 2
			further := c.try(o, t, length)
			if longer = further > next; longer {
				next = further
				copy(x, c.trial)
			}
		}
		return next
	}
	return value
}

// confine sets the limits and the walls for a step from x.
func (c *climber) confine(x []float64, holdIntegers bool) {
	for i, side := range c.within {
		c.lo[i], c.hi[i] = 0, 0
		if c.scale[i] > 0 && (!holdIntegers || !c.integer[i]) {
			c.lo[i], c.hi[i] = max(-1, (side.Lo-x[i])/c.scale[i]), min(1, (side.Hi-x[i])/c.scale[i])
		}
	}
	c.walls.truncate(0)
	for _, a := range c.piece {
		if i := a.Pivot; i >= len(x) {
			c.walls.add(a, c.points.PivotJet(a), 0)
		} else if c.scale[i] > 0 {
			c.lo[i], c.hi[i] = max(c.lo[i], (a.Within.Lo-x[i])/c.scale[i]), min(c.hi[i], (a.Within.Hi-x[i])/c.scale[i])
		}
	}
	for i := range c.lo {
		c.lo[i], c.hi[i] = min(c.lo[i], 0), max(c.hi[i], 0)
	}
}

// try sets c.trial to a point of the piece near c.start + length*step, and
// returns the objective there.
func (c *climber) try(o *objective, step []float64, length float64) float64 {
	for i, x := range c.start {
		c.trial[i] = x + length*step[i]
	}
	out := c.enter(c.trial, c.within, c.piece)
	if out == nil {
		return math.Inf(-1)
	}
	value, _ := o.value(out)
	return value
}

// leaveSingularity steps inward from a point where a derivative is infinite.
func (c *climber) leaveSingularity(o *objective, x []float64, value float64) float64 {
	copy(c.start, x)
	for i, side := range c.within {
		c.lo[i] = interval.Interval{Lo: -c.scale[i], Hi: c.scale[i]}.Clamp(side.Mid() - x[i])
	}
	for length := 0.1; length > 1e-30; length *= length {
		if next := c.try(o, c.lo, length); next > value {
			copy(x, c.trial)
			return next
		}
	}
	return value
}

// stepIntegers moves one integer variable to a better neighbour, if there is one.
func (c *climber) stepIntegers(o *objective, x []float64, value float64) float64 {
	copy(c.start, x)
	for i := range x {
		for _, by := range [2]float64{-1, 1} {
			if !c.integer[i] || !c.within[i].Contains(x[i]+by) {
				continue
			}
			clear(c.lo)
			c.lo[i] = by
			if next := c.try(o, c.lo, 1); next > value {
				copy(x, c.trial)
				return next
			}
		}
	}
	return value
}
