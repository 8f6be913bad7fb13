package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// merge joins atoms that have nearly met, and drops dust, if little is lost by that.
// A linear program closes in on an atom from several sides, and such clusters jam a climb.
func (s *search) merge(span set) {
	now := s.Run.Prior
	tried := s.chart(now.Marginals, span).size
	for _, share := range [...]float64{5e-2, 1e-4} {
		marginals := slices.Clone(now.Marginals)
		for f, m := range marginals {
			if s.groups[f]&span != 0 && len(m) > 1 {
				marginals[f] = s.merged(f, m, share)
			}
		}
		size := s.chart(marginals, span).size
		if size == tried || size == s.chart(now.Marginals, span).size {
			continue
		}
		tried = size
		if p := s.settle(marginals, span); p != nil && s.score(p) >= s.score(now)-1e5*s.resolution(now) {
			s.accept(p)
			return
		}
	}
}

// settle returns an admissible prior near some marginals, which differ from the present ones within a span.
// It is nil if none is found.
func (s *search) settle(marginals []marginal, span set) *prior {
	c := &climb{Span: span, Scale: s.scales(marginals, span)}
	if slices.ContainsFunc(s.blocks, func(b *block) bool { return b.switches && b.span&span != 0 }) {
		c.Slopes = s.differentiate(s.reassess(s.Run.Prior, marginals, touching(span)), span, true)
	}
	p := s.restore(c, marginals, 1)
	if p == nil || !s.admissible(&p.Total) || s.blurred(&p.Total) {
		return nil
	}
	if x, _ := s.doubtful(p, span); x != nil {
		return nil
	}
	return p
}

// merged gives each atom's weight to a heavier one, if the mass so moved is within a
// share of the marginal's spread.
func (s *search) merged(f int, m marginal, share float64) (kept marginal) {
	m, kept = slices.Clone(m), make(marginal, 0, len(m))
	slices.SortStableFunc(m, func(a, b robust.Atom) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, a := range m {
		into, least := -1, share
		for k, b := range kept {
			var moved float64
			for j, i := range s.factors[f].variables {
				if distance := math.Abs(a.At[j] - b.At[j]); distance > 0 && s.axes[i].integer {
					moved = 1
				} else if distance > 0 {
					_, spread := m.spread(j)
					moved += a.Weight * distance / spread
				}
			}
			if moved < least {
				into, least = k, moved
			}
		}
		if into < 0 {
			kept = append(kept, a)
		} else {
			kept[into].Weight += a.Weight
		}
	}
	return kept
}
