package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

// climb moves all atoms and weights at once, by sequential quadratic programming in a
// trust region. Every step is brought back onto the constraints before it is judged.
type climb struct {
	// Span holds the variables whose marginals move.
	Span   set
	Slopes slopes
	// Scale is each coordinate's unit, or 0 if it cannot move.
	Scale []float64
	// Curvature estimates that of the Lagrangian, negated, by damped BFGS updates.
	Curvature []float64
	Radius    float64
	Steps     int
}

// scales returns the unit of each coordinate.
func (s *search) scales(marginals []marginal, span set) (scale []float64) {
	for f, m := range marginals {
		if s.groups[f]&span == 0 {
			scale = append(scale, make([]float64, len(m)*(1+len(s.factors[f].variables)))...)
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
	c.Curvature = diagonal(len(c.Scale), steepest/8)
	return c
}

func diagonal(n int, entry float64) []float64 {
	matrix := make([]float64, n*n)
	for i := range n {
		matrix[i*n+i] = entry
	}
	return matrix
}

// limit is a linear condition on a step: offset + by*slopes·step >= 0.
type limit struct {
	offset, by float64
	slopes     []float64
}

// limits returns the conditions that keep the rows, whose means are given, and the walls.
func (s *search) limits(means []float64, rows [][]float64, walls []wall) (list []limit) {
	for r, row := range s.rows {
		if list = append(list, limit{-means[r], -1, rows[r]}); row.equal {
			list = append(list, limit{means[r], 1, rows[r]})
		}
	}
	for _, w := range walls {
		list = append(list, limit{w.Room - w.Margin, 1, w.Slopes})
	}
	return list
}

// plan returns the step, in units of scale, that maximises gradient·t - ½ tᵀ(curvature)t
// within the limits, with its gain and the limits' prices. The step is nil if they leave no room.
func (s *search) plan(marginals []marginal, scale, gradient, curvature []float64, limits []limit, radius float64) (t []float64, gain float64, prices []float64) {
	var free []int
	var lo, hi []float64
	at := 0
	add := func(least, most float64) {
		if unit := scale[at]; unit > 0 {
			free, lo, hi = append(free, at), append(lo, max(-radius, least/unit)), append(hi, min(radius, most/unit))
		}
		at++
	}
	for f, m := range marginals {
		for _, a := range m {
			add(-1, radius)
			for j, i := range s.factors[f].variables {
				add(s.within(i).Lo-a.At[j], s.within(i).Hi-a.At[j])
			}
		}
	}
	n := len(free)
	if s.work += int64(4 * n * n * n); n == 0 {
		return nil, 0, nil
	}
	space := taylor.NewSpace(n)
	objective := make(taylor.Quadratic, 1+n, space.Size())
	for k, i := range free {
		if gradient != nil {
			objective[1+k] = gradient[i] * scale[i]
		}
		objective = append(objective, -curvature[i*at+i]/2)
		for _, j := range free[k+1:] {
			objective = append(objective, -curvature[i*at+j])
		}
	}
	// A stepper without prices reads only the linear part of a wall.
	var walls []taylor.Quadratic
	var kept []int
	prices = make([]float64, len(limits))
	for k, l := range limits {
		var size float64
		for _, i := range free {
			size += math.Abs(l.slopes[i] * scale[i])
		}
		if size < 1/largest || !(l.offset < size*radius) {
			continue
		}
		wall := make(taylor.Quadratic, 1+n)
		wall[0], prices[k] = l.offset/size, 1/size
		for j, i := range free {
			wall[1+j] = l.by * l.slopes[i] * scale[i] / size
		}
		walls, kept = append(walls, wall), append(kept, k)
	}
	if s.steppers[n] == nil {
		s.steppers[n] = quadratic.NewStepper(space)
	}
	stepper := s.steppers[n]
	stepper.Prices = stepper.Prices[:0]
	step, gain := stepper.Step(objective, walls, lo, hi)
	if step == nil || math.IsNaN(gain) {
		return nil, 0, nil
	}
	for j, k := range kept {
		prices[k] *= stepper.Prices[j]
	}
	t = make([]float64, at)
	for k, i := range free {
		t[i] = step[k]
	}
	return t, gain, prices
}

// moved returns the marginals after a step. Atoms that lose all their weight are kept.
func (s *search) moved(marginals []marginal, scale, t []float64) []marginal {
	result, at := make([]marginal, len(marginals)), 0
	for f, m := range marginals {
		var total float64
		for _, a := range m {
			b := robust.Atom{Weight: a.Weight * (1 + t[at]), At: slices.Clone(a.At)}
			if t[at] < -1+1e-9 {
				b.Weight = 0
			}
			at++
			for j, i := range s.factors[f].variables {
				side, step := s.within(i), t[at]*scale[at]
				b.At[j] = max(side.Lo, min(side.Hi, a.At[j]+step)) + 0
				for _, end := range [2]float64{side.Lo, side.Hi} {
					if math.Abs(b.At[j]-end) < 8*epsilon*math.Abs(step) {
						b.At[j] = end
					}
				}
				at++
			}
			result[f], total = append(result[f], b), total+b.Weight
		}
		if !(total > 0) {
			return nil
		}
		for k := range m {
			result[f][k].Weight /= total
		}
	}
	return result
}

// restore brings the marginals within the walls and onto the rows by Newton steps of
// least length. It returns nil if it cannot.
func (s *search) restore(c *climb, marginals []marginal, radius float64) *prior {
	const mostRounds = 12
	walls, rows, scale := slices.Clone(c.Slopes.Walls), c.Slopes.Rows, c.Scale
	identity, lastMiss := diagonal(len(scale), 1), 1.0
	for round := 0; round < mostRounds && marginals != nil; round++ {
		// Beyond a wall the rows have another form, so they are only held still.
		means := make([]float64, len(s.rows))
		if !s.sound(walls, marginals) {
			s.measure(walls, marginals)
		} else {
			p := s.reassess(s.Run.Prior, marginals, func(b *block) bool { return b.span&c.Span != 0 && len(b.rows) > 0 })
			done := true
			for r := range s.rows {
				done = done && (s.Graph.Variables(s.rows[r].h)&c.Span == 0 || s.met(&p.Total, r, min(1, float64(round+1)/8)))
			}
			if done {
				for f, m := range marginals {
					if marginals[f] = s.Run.Prior.Marginals[f]; s.groups[f]&c.Span != 0 {
						marginals[f] = m.normalised()
					}
				}
				return s.reassess(s.Run.Prior, marginals, touching(c.Span))
			}
			// The slopes serve for as long as the misses shrink quickly.
			var miss float64
			for r, row := range s.rows {
				if mean := p.Total.Rows[r]; row.equal || mean > 0 {
					miss += math.Abs(mean) / (p.Total.Sizes[r] + 1/largest)
				}
			}
			if means = p.Total.Rows; rows == nil || miss > lastMiss/1000 {
				rows = s.differentiate(p, c.Span, false).Rows
			}
			lastMiss = miss
			for r := range s.rows {
				if s.met(&p.Total, r, 1.0/16) && (s.rows[r].equal || means[r] > 0) {
					means[r] = 0
				}
			}
		}
		limits := s.limits(means, rows, walls)
		for k, w := range walls {
			if l := &limits[len(limits)-len(walls)+k]; w.Room >= w.Margin/2 {
				l.offset = max(l.offset, 0)
			}
		}
		t, _, _ := s.plan(marginals, scale, nil, identity, limits, radius)
		if t == nil {
			return nil
		}
		marginals = s.moved(marginals, scale, t)
	}
	return nil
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
	t, gain, prices := s.plan(now.Marginals, c.Scale, c.Slopes.Score, c.Curvature, limits, c.Radius)
	// Precision is wasted while the cycle makes large gains, or lags behind the best prior.
	score := s.score(now)
	worthwhile := max(s.resolution(now)/16, (s.score(s.Run.Best)-score)/64)
	if !math.IsInf(s.Run.Before, -1) {
		worthwhile = max(worthwhile, (score-s.Run.Before)/1024)
	}
	if c.Steps++; t == nil || !(gain > worthwhile) || c.Steps > mostSteps {
		return false
	}
	s.rest(c, now.Marginals, t)
	length := max(slices.Max(t), -slices.Min(t))
	next := s.restore(c, s.moved(now.Marginals, c.Scale, t), length)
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
	if s.chart(s.Run.Prior.Marginals).size != len(t) { // an atom has gone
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
	s.measure(held, next.Marginals)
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
