package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// scatter draws a random prior, whose marginals meet their own constraints if they can.
// Each has mass at its part of the target, if there is one.
func (s *search) scatter(target []float64) {
	marginals := make([]marginal, len(s.factors))
	for f, fa := range s.factors {
		at := s.anywhere(f)
		if anchors := s.anchors(f); target != nil {
			at = s.project(f, target)
		} else if len(anchors) > 0 && (len(fa.ownRows) > 0 || s.Start%4 == 0) {
			at = anchors[s.Start/4%len(anchors)]
		}
		marginals[f] = marginal{{Weight: 1, At: at}}
		if warm := s.projections(f, s.options.Start); s.isWarm() && len(fa.ownRows) == 0 && len(warm) > 0 && target == nil {
			marginals[f] = nil
			for _, at := range warm {
				marginals[f] = marginals[f].with(robust.Atom{Weight: 1 / float64(len(warm)), At: at})
			}
		}
	}
	s.Run.Prior = s.assess(marginals)
	s.shake(s.random.Perm(len(s.factors)), target)
}

// anywhere returns a random point for factor f, often at an end of its range.
func (s *search) anywhere(f int) (at []float64) {
	for _, i := range s.factors[f].variables {
		share := s.random.Float64()
		if !s.axes[i].endless() && s.random.IntN(2) == 0 {
			share = math.Round(share)
		}
		x, _ := s.draw(i, share)
		at = append(at, s.place(i, x))
	}
	return at
}

// shake gives some factors random marginals that meet their own constraints, with
// mass at the target if there is one.
func (s *search) shake(factors []int, target []float64) {
	const mostRepairs = 4
	r, changed, marginals := s.Run, set(0), slices.Clone(s.Run.Prior.Marginals)
	for _, f := range factors {
		fa := &s.factors[f]
		changed |= s.groups[f]
		for try := 0; try < mostRepairs && len(fa.ownRows) > 0; try++ {
			p := s.newProgram(f, []int{fa.own}, fa.ownRows)
			if !p.repairing {
				if p.maximise(s.whim(p, target)) {
					marginals[f] = p.solution().clone()
				}
				break
			}
			if p.refine() {
				marginals[f] = p.solution().clone()
				r.Prior = s.reassess(r.Prior, marginals, func(b *block) bool { return b == s.blocks[fa.own] })
			}
		}
	}
	r.Prior, r.Admissible = s.reassess(r.Prior, marginals, touching(changed)), false
	s.adopt(r.Prior, changed)
}

// whim returns a random worth for the candidates of a program. It may favour those
// near one of them, or near the mean, which gives marginals that chance seldom does.
func (s *search) whim(p *program, wanted []float64) func(*candidate) float64 {
	m, kind := s.Run.Prior.Marginals[p.factor], s.random.IntN(4)
	target := p.candidates[1+s.random.IntN(len(p.candidates)-1)].at
	if wanted != nil {
		kind, target = 2, s.project(p.factor, wanted)
	}
	var warm [][]float64
	if s.isWarm() && s.Run.Moves == 1 {
		warm = s.projections(p.factor, s.options.Start)
	}
	return func(c *candidate) float64 {
		if c.at == nil {
			return -1
		}
		if wanted != nil && slices.Equal(c.at, target) {
			return 1e9
		}
		if kind == 0 || len(warm) > 0 {
			if slices.ContainsFunc(warm, func(at []float64) bool { return slices.Equal(at, c.at) }) {
				return 1e3 + s.random.Float64()
			}
			return s.random.Float64()
		}
		var distance float64
		for j, x := range c.at {
			centre, spread := m.spread(j)
			if kind > 1 {
				centre = target[j]
			}
			distance += math.Abs(x-centre) / (spread + 1e-9*math.Abs(centre) + 1e-100)
		}
		return 1 / (1 + 4*distance)
	}
}

// kick shakes a few marginals of the best prior, and lets the others answer first.
func (s *search) kick() {
	order := s.random.Perm(len(s.factors))
	chosen, marginals := order[:1+s.random.IntN(2)], slices.Clone(s.Run.Prior.Marginals)
	var kicked, moved set
	for _, f := range chosen {
		if kicked |= s.groups[f]; len(s.factors[f].ownRows) == 0 {
			marginals[f], moved = marginal{{Weight: 1, At: s.anywhere(f)}}, moved|s.groups[f]
		}
	}
	s.Run.Unkicked = s.Run.Prior.Marginals
	s.Run.Prior, s.Run.Focus = s.reassess(s.Run.Prior, marginals, touching(moved)), s.around(s.around(kicked))
	s.shake(chosen, nil)
	s.beginCycle()
	slices.Reverse(order)
	s.Run.Order = slices.DeleteFunc(order, func(f int) bool { return s.groups[f]&s.Run.Focus == 0 })
}

// around returns some variables, and all that share a term or a row with them.
func (s *system) around(variables set) set {
	all := variables
	for f, group := range s.groups {
		if group&variables != 0 {
			all |= s.factors[f].neighbours
		}
	}
	return all
}

// sprout begins a climb from the best prior with one more light atom, far from the others, and reports
// whether any is left to try. Mass that is given up there may let the rest of its marginal push an edge
// back, which pays only once the other marginals follow. No program of one marginal can see that.
func (s *search) sprout() bool {
	const weight, lengths, narrow = 1e-4, 8, 1e-3
	r := s.Run
	if s.Goal == evidence || s.Start >= 0 && s.Tallies[s.Start%lanes].reached(s.score(r.Best)-s.margin(r.Best)) {
		return false
	}
	for r.Sprouts < 4*len(s.axes) {
		i, direction, collapse := r.Sprouts/4, float64(r.Sprouts%2*2-1), r.Sprouts%4 >= 2
		r.Sprouts++
		f := slices.IndexFunc(s.groups, func(group set) bool { return group.Has(i) })
		if len(s.factors[f].ownRows) == 0 || !slices.ContainsFunc(s.blocks, func(b *block) bool { return b.jumps && b.span.Has(i) && len(b.factors) > 1 }) {
			continue
		}
		marginals, j := slices.Clone(r.Best.Marginals), slices.Index(s.factors[f].variables, i)
		m := marginals[f]
		at := slices.Clone(m.heaviest().At)
		// A narrow marginal may be one atom that the search has split, and then its spread is no guide.
		if point := (marginal{{Weight: 1, At: m.heaviest().At}}); collapse {
			if s.length(m, at, j, i) > narrow*s.length(point, at, j, i) {
				continue
			}
			m = point
		}
		at[j] = s.place(i, at[j]+direction*lengths*s.length(m, at, j, i))
		if marginals[f] = slices.Clone(m).with(robust.Atom{Weight: weight, At: at}).normalised(); len(marginals[f]) == len(m) {
			continue
		}
		span := cover(s.groups[f], s.components)
		if p := s.settle(marginals, span); p != nil {
			r.Prior, r.Before, r.Order, r.Climbed = p, s.score(r.Best), nil, len(s.components)
			r.Climb = s.newClimb(span)
			return true
		}
	}
	return false
}
