package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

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
