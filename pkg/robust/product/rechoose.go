package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// rechoose replaces factor f's marginal by the best that its program finds.
func (s *search) rechoose(f int) {
	const mostTries = 4
	p := s.newProgram(f, s.factors[f].blocks, s.factors[f].rows)
	if !p.refine() {
		return
	}
	for range mostTries {
		marginals := p.solution()
		if slices.EqualFunc(marginals[f], s.Run.Prior.Marginals[f], sameAtom) {
			return
		}
		x, span := s.adopt(s.reassess(s.Run.Prior, marginals, touching(s.groups[f])), s.groups[f])
		if span&s.groups[f] == 0 {
			return
		}
		// Rounding decides something at x, so do without that atom.
		for k := 1; k < len(p.candidates); k++ {
			same := true
			for j, i := range s.factors[f].variables {
				same = same && p.candidates[k].at[j] == s.place(i, x[i])
			}
			if same {
				p.bar(k)
			}
		}
		p.restart()
		if !p.solve() {
			return
		}
	}
}

// restart returns to the first basis.
func (p *program) restart() {
	copy(p.lp.Basis, p.firstBasis)
	p.value, p.logEvidence = p.candidates[0].Mean, p.candidates[0].LogEvidence
}

func sameAtom(a, b robust.Atom) bool {
	return math.Abs(a.Weight-b.Weight) <= 4*epsilon*a.Weight && slices.Equal(a.At, b.At)
}

// refine solves the program, and looks for better points by a pattern search from
// the atoms in use and from the most promising others.
func (p *program) refine() bool {
	const rounds, others = 4, 2
	if !p.solve() {
		return false
	}
	var seeds, rest []int
	p.weights(func(k int, _ float64) {
		if k > 0 {
			seeds = append(seeds, k)
		}
	})
	variables := p.factors[p.factor].variables
	for k := 1; k < len(p.candidates); k++ {
		if !p.barred(k) {
			rest = append(rest, k)
		}
	}
	slices.SortStableFunc(rest, func(a, b int) int { return cmp.Compare(p.gain(b), p.gain(a)) })
	most := len(seeds) + others
	for _, k := range rest {
		if len(seeds) < most && !slices.ContainsFunc(seeds, func(seed int) bool { return p.near(seed, k) }) {
			seeds = append(seeds, k)
		}
	}
	x, tried := make([]float64, len(variables)), make([][]int, len(seeds))
	for round := range rounds {
		for n, k := range seeds {
			from, step := p.candidates[k].at, slices.Clone(p.candidates[k].step)
			tried[n] = tried[n][:0]
			for j := range step {
				step[j] /= 2
			}
			for j, i := range variables {
				stride := 2 * step[j]
				if p.axes[i].integer {
					stride = max(stride, 1)
				}
				for _, direction := range [2]float64{-1, 1} {
					copy(x, from)
					x[j] += direction * stride
					tried[n] = append(tried[n], p.offer(x, step))
				}
			}
			p.candidates[k].step = step
		}
		if p.load(); !p.solve() {
			return false
		}
		for n := 0; n < len(seeds) && round < rounds-1; n++ {
			step := p.candidates[seeds[n]].step
			for _, k := range tried[n] {
				if p.gain(k) > p.gain(seeds[n]) || k > 0 && slices.Contains(p.lp.Basis, p.column(k)) && !slices.Contains(seeds, k) {
					seeds[n], p.candidates[k].step = k, step
				}
			}
		}
	}
	return true
}

// near reports whether candidate k is within the reach of a search from the seed.
func (p *program) near(seed, k int) bool {
	from := &p.candidates[seed]
	for j, x := range p.candidates[k].at {
		if math.Abs(x-from.at[j]) > from.step[j] {
			return false
		}
	}
	return true
}
