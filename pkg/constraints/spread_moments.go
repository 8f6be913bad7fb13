package constraints

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// FixSpreads returns the class's moments, with each spread as a moment about its
// fixed mean, and the spreads whose mean is free.
func (c Class) FixSpreads(g *formula.Graph) (moments []Moment, free []Spread) {
	moments = slices.Clone(c.Moments)
	for _, s := range c.Spreads {
		if mean, ok := c.FixedMean(g, s.F); ok {
			moments = append(moments, s.About(g, mean))
		} else {
			free = append(free, s)
		}
	}
	return moments, free
}

// About returns the limits of s as those of the mean square about a centre.
func (s Spread) About(g *formula.Graph, centre float64) Moment {
	return Moment{F: g.Pow(g.Sub(s.F, g.Const(centre)), g.Const(2)), Low: s.Low, High: s.High}
}

// WithMean returns the moments of the priors that meet s and have the given mean: that
// mean, and then the square about it.
func (s Spread) WithMean(g *formula.Graph, mean float64) []Moment {
	return []Moment{{F: s.F, Low: mean, High: mean}, s.About(g, mean)}
}

// Implied returns moments that hold of every prior that meets s with a mean in the
// given range. They allow a variance that is out by the square of its radius.
func (s Spread) Implied(g *formula.Graph, mean interval.Interval) []Moment {
	if mean.IsPoint() {
		return s.WithMean(g, mean.Lo)
	}
	square := s.About(g, formula.Middle(mean))
	square.High = math.Inf(1)
	implied := []Moment{{F: s.F, Low: mean.Lo, High: mean.Hi}, square}
	if mean.Mag() < math.Inf(1) { // the chord's mean is the variance plus (E - lo)(E - hi)
		chord := g.Mul(g.Sub(s.F, g.Const(mean.Lo)), g.Sub(s.F, g.Const(mean.Hi)))
		implied = append(implied, Moment{F: chord, Low: math.Inf(-1), High: s.High})
	}
	if mean.Width() > 4*math.Sqrt(s.High) { // what lies beyond an end lies further still from the mean
		for _, end := range []struct{ sign, at float64 }{{-1, mean.Lo}, {1, mean.Hi}} {
			if !math.IsInf(end.at, 0) {
				beyond := g.Max(g.Mul(g.Const(end.sign), g.Sub(s.F, g.Const(end.at))), g.Const(0))
				implied = append(implied, Moment{F: g.Mul(beyond, beyond), Low: math.Inf(-1), High: s.High})
			}
		}
	}
	return implied
}
