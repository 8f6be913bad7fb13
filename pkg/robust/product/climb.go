package product

import (
	"math"
	"slices"
)

// climb moves all atoms and weights at once, by sequential quadratic programming in a
// trust region. Every step is brought back onto the constraints before it is judged.
type climb struct {
	// Span holds the variables whose marginals move.
	Span   set
	Slopes slopes
	// Scale is each coordinate's unit, or 0 if it cannot move.
	Scale []float64
	// Curvature estimates that of the Lagrangian, negated, by damped BFGS updates. Before the
	// first it is nil, and stands for Guess times the identity.
	Curvature []float64
	Guess     float64
	Radius    float64
	Steps     int
}

// scales returns the unit of each coordinate.
func (s *search) scales(marginals []marginal, span set) (scale []float64) {
	for f, m := range marginals {
		if s.groups[f]&span == 0 {
			continue
		}
		// Only the ratios of the weights matter, so the heaviest stays.
		heaviest := m.heaviest()
		for _, a := range m {
			if scale = append(scale, 1); slices.Equal(a.At, heaviest.At) {
				scale[len(scale)-1] = 0
			}
			for j, i := range s.factors[f].variables {
				length := s.length(m, a.At, j, i)
				if s.axes[i].integer || len(s.Pins[i]) > 0 {
					length = 0
				}
				scale = append(scale, length)
			}
		}
	}
	return scale
}

// newClimb returns a climb from the present prior, or nil if the score is level there.
func (s *search) newClimb(span set) *climb {
	p := s.Run.Prior
	c := &climb{Span: span, Slopes: s.differentiate(p, span, true), Scale: s.scales(p.Marginals, span), Radius: 1}
	var steepest float64
	for i, slope := range c.Slopes.Score {
		steepest = max(steepest, math.Abs(slope*c.Scale[i]))
	}
	if !(steepest > 1/largest && steepest < largest) {
		return nil
	}
	c.Guess = steepest / 8
	return c
}

// advance tries one step of the climb, and reports whether more are worth trying.
func (s *search) advance(c *climb) bool {
	const mostSteps = 60
	now := s.Run.Prior
	means := slices.Clone(now.Total.Rows)
	for r, row := range s.rows {
		if row.equal || means[r] > 0 {
			means[r] = 0
		}
	}
	limits := s.limits(means, c.Slopes.Rows, c.Slopes.Walls)
	t, plan := make([]float64, len(c.Scale)), s.plan
	if c.Steps == 0 { // the curvature is still diagonal
		plan = s.planApart
	}
	gain, prices, ok := plan(t, s.freedoms(c, now.Marginals, c.Radius), c, limits, c.Radius)
	// Precision is wasted while the cycle makes large gains, or lags behind the best prior.
	score := s.score(now)
	worthwhile := max(s.resolution(now)/16, (s.score(s.Run.Best)-score)/64)
	if !math.IsInf(s.Run.Before, -1) {
		worthwhile = max(worthwhile, (score-s.Run.Before)/1024)
	}
	if c.Steps++; !ok || !(gain > worthwhile) || c.Steps > mostSteps {
		return false
	}
	s.rest(c, now.Marginals, t)
	length := max(slices.Max(t), -slices.Min(t))
	next := s.restore(c, s.moved(c, now.Marginals, t), length)
	if next != nil && s.score(next) > s.score(now) {
		s.adopt(next, c.Span)
	}
	if s.Run.Prior == now {
		c.Radius = length / 4
		// Where walls are too many to hold, short steps only cross others.
		return c.Radius > 1e-13 && (c.Radius > 1e-3 || len(c.Slopes.Walls) < mostWalls)
	}
	if ratio := (s.score(next) - score) / gain; ratio > 0.5 {
		if c.Radius = max(c.Radius, 3*length); slices.Min(t) < -0.4 { // a weight may be dying by halves
			s.merge(c.Span)
		}
	} else if ratio < 0.1 {
		c.Radius = length / 2
	}
	if s.chart(s.Run.Prior.Marginals, c.Span).size != len(t) { // an atom has gone
		fresh := s.newClimb(c.Span)
		if fresh == nil {
			return false
		}
		fresh.Steps = c.Steps
		*c = *fresh
		return true
	}

	// The change in the Lagrangian's gradient shows its curvature along the step.
	d := s.differentiate(next, c.Span, true)
	held := slices.Clone(c.Slopes.Walls)
	s.measure(held, next.Marginals, c.Span)
	change := make([]float64, len(t))
	for i := range change {
		change[i] = c.Slopes.Score[i] - d.Score[i]
	}
	for k, l := range s.limits(means, d.Rows, held) {
		for i := 0; i < len(t) && prices[k] != 0; i++ {
			change[i] += prices[k] * l.by * (limits[k].slopes[i] - l.slopes[i])
		}
	}
	for i := range change {
		change[i] *= c.Scale[i]
	}
	c.learn(t, change)
	c.Slopes = d
	return true
}

// rest takes out of a climb the atoms' coordinates that a step leaves at the end of their range. A step costs
// the cube of those that remain, and the next climb tries them all again.
func (s *search) rest(c *climb, marginals []marginal, t []float64) {
	at := 0
	for f, m := range marginals {
		if s.groups[f]&c.Span == 0 {
			continue
		}
		for _, a := range m {
			at++
			for j, i := range s.factors[f].variables {
				if side := s.within(i); t[at] == 0 && (a.At[j] == side.Lo || a.At[j] == side.Hi) {
					c.Scale[at] = 0
				}
				at++
			}
		}
	}
}

// learn updates the curvature so that it takes the step t to the change y, as far as
// it can while it stays positive definite.
func (c *climb) learn(t, y []float64) {
	n := len(t)
	if c.Curvature == nil {
		c.Curvature = make([]float64, n*n)
		for i := range n {
			c.Curvature[i*n+i] = c.Guess
		}
	}
	expected := make([]float64, n)
	var before, seen float64
	for i := range n {
		for j, x := range t {
			expected[i] += c.Curvature[i*n+j] * x
		}
		before, seen = before+t[i]*expected[i], seen+t[i]*y[i]
	}
	if !(before > 0 && math.Abs(seen) < largest) {
		return
	}
	if seen < 0.2*before {
		share := 0.8 * before / (before - seen)
		for i := range y {
			y[i] = share*y[i] + (1-share)*expected[i]
		}
		seen = 0.2 * before
	}
	for i := range n {
		for j := 0; j < n && c.Scale[i] > 0; j++ {
			c.Curvature[i*n+j] += y[i]/seen*y[j] - expected[i]/before*expected[j]
		}
	}
}
