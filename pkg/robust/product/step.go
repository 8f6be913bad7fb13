package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/quadratic"
)

// limit is a linear condition on a step: offset + by*slopes·step >= 0. It is about the variables of a span.
type limit struct {
	offset, by float64
	slopes     []float64
	span       set
}

// limits returns the conditions that keep the walls, and those rows that have slopes, whose means are given.
func (s *search) limits(means []float64, rows [][]float64, walls []wall) []limit {
	list := make([]limit, 0, 2*len(rows)+len(walls))
	for r, row := range s.rows {
		if len(rows[r]) == 0 {
			continue
		}
		if list = append(list, limit{-means[r], -1, rows[r], row.span}); row.equal {
			list = append(list, limit{means[r], 1, rows[r], row.span})
		}
	}
	for _, w := range walls {
		list = append(list, limit{w.Room - w.Margin, 1, w.Slopes, s.blocks[w.Block].span})
	}
	return list
}

// A freedom is a coordinate that can move, from lo to hi units, with the group that it belongs to.
type freedom struct {
	coordinate   int
	unit, lo, hi float64
	group        set
}

// freedoms returns those of a climb at the marginals, within a radius.
func (s *search) freedoms(c *climb, marginals []marginal, radius float64) []freedom {
	list, at := make([]freedom, 0, len(c.Scale)), 0
	for f, m := range marginals {
		if s.groups[f]&c.Span == 0 {
			continue
		}
		add := func(least, most float64) {
			if unit := c.Scale[at]; unit > 0 {
				list = append(list, freedom{at, unit, max(-radius, least/unit), min(radius, most/unit), s.groups[f]})
			}
			at++
		}
		for _, a := range m {
			add(-1, radius)
			for j, i := range s.factors[f].variables {
				add(s.within(i).Lo-a.At[j], s.within(i).Hi-a.At[j])
			}
		}
	}
	return list
}

// plan sets the free coordinates of t to the step, in their units, that maximises a climb's model of the score
// within the limits; without a climb, to the shortest. It returns its gain and the limits' prices, and
// reports false if they leave no room.
func (s *search) plan(t []float64, free []freedom, c *climb, limits []limit, radius float64) (gain float64, prices []float64, ok bool) {
	n := len(free)
	if s.work += int64(4 * n * n * n); n == 0 {
		return 0, nil, false
	}
	s.numbers.reset()
	space := taylor.NewSpace(n)
	objective, lo, hi := s.numbers.take(space.Size()), s.numbers.take(n), s.numbers.take(n)
	second := objective[1+n:]
	for k, f := range free {
		if lo[k], hi[k], second[0] = f.lo, f.hi, -0.5; c != nil {
			objective[1+k], second[0] = c.Slopes.Score[f.coordinate]*f.unit, -c.Guess
			for j := 0; c.Curvature != nil && j < n-k; j++ {
				second[j] = -c.Curvature[f.coordinate*len(t)+free[k+j].coordinate]
			}
			second[0] /= 2
		}
		second = second[n-k:]
	}
	// A stepper without prices reads only the linear part of a wall.
	walls, kept := make([]taylor.Quadratic, 0, len(limits)), make([]int, 0, len(limits))
	prices = make([]float64, len(limits))
	for k, l := range limits {
		var size float64
		for _, f := range free {
			size += math.Abs(l.slopes[f.coordinate] * f.unit)
		}
		if size < 1/largest || !(l.offset < size*radius) {
			continue
		}
		wall := s.numbers.take(1 + n)
		wall[0], prices[k] = l.offset/size, 1/size
		for j, f := range free {
			wall[1+j] = l.by * l.slopes[f.coordinate] * f.unit / size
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
		return 0, nil, false
	}
	for j, k := range kept {
		prices[k] *= stepper.Prices[j]
	}
	for k, f := range free {
		t[f.coordinate] = step[k]
	}
	return gain, prices, true
}

// planApart is plan for a curvature that is diagonal, under which groups that no limit ties together can be solved apart.
func (s *search) planApart(t []float64, free []freedom, c *climb, limits []limit, radius float64) (gain float64, prices []float64, ok bool) {
	var moving set
	spans := make([]set, 0, len(free)+len(limits))
	for _, f := range free {
		moving, spans = moving|f.group, append(spans, f.group)
	}
	for _, l := range limits {
		spans = append(spans, l.span&moving)
	}
	prices = make([]float64, len(limits))
	ownFree, ownLimits, places := make([]freedom, 0, len(free)), make([]limit, 0, len(limits)), make([]int, 0, len(limits))
	for _, part := range connect(slices.Compact(spans)) {
		ownFree, ownLimits, places = ownFree[:0], ownLimits[:0], places[:0]
		for _, f := range free {
			if f.group&part != 0 {
				ownFree = append(ownFree, f)
			}
		}
		for k, l := range limits {
			if l.span&part != 0 {
				ownLimits, places = append(ownLimits, l), append(places, k)
			}
		}
		ownGain, ownPrices, ok := s.plan(t, ownFree, c, ownLimits, radius)
		if gain += ownGain; !ok {
			return 0, nil, false
		}
		for j, k := range places {
			prices[k] = ownPrices[j]
		}
	}
	return gain, prices, moving != 0
}

// moved returns the marginals after a step. Atoms that lose all their weight are kept.
func (s *search) moved(c *climb, marginals []marginal, t []float64) []marginal {
	result, places, at := slices.Clone(marginals), make([]float64, len(t)), 0
	for f, m := range marginals {
		if s.groups[f]&c.Span == 0 {
			continue
		}
		var total float64
		result[f] = make(marginal, 0, len(m))
		for _, a := range m {
			b := robust.Atom{Weight: a.Weight * (1 + t[at]), At: slices.Clip(places[at+1:][:len(a.At)])}
			if t[at] < -1+1e-9 {
				b.Weight = 0
			}
			at++
			for j, i := range s.factors[f].variables {
				side, step := s.within(i), t[at]*c.Scale[at]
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
	walls, rows, lastMiss := slices.Clone(c.Slopes.Walls), c.Slopes.Rows, 1.0
	for round := 0; round < mostRounds && marginals != nil; round++ {
		// Beyond a wall the rows have another form, so they are only held still.
		means := make([]float64, len(s.rows))
		if !s.sound(walls, marginals) {
			s.measure(walls, marginals, c.Span)
		} else {
			p := s.reassess(s.Run.Prior, marginals, func(b *block) bool { return b.span&c.Span != 0 && len(b.rows) > 0 })
			done := true
			for r, row := range s.rows {
				done = done && (row.span&c.Span == 0 || row.met(&p.Total, r, min(1, float64(round+1)/8)))
			}
			if done {
				for f, m := range marginals {
					if s.groups[f]&c.Span != 0 {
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
			for r, row := range s.rows {
				if row.met(&p.Total, r, 1.0/16) && (row.equal || means[r] > 0) {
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
		t := make([]float64, len(c.Scale))
		if _, _, ok := s.planApart(t, s.freedoms(c, marginals, radius), nil, limits, radius); !ok {
			return nil
		}
		marginals = s.moved(c, marginals, t)
	}
	return nil
}
