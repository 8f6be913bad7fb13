package product

import (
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
	var seeds []int
	p.weights(func(k int, _ float64) {
		if k > 0 {
			seeds = append(seeds, k)
		}
	})
	variables := p.factors[p.factor].variables
	gains := p.storage.take(len(p.candidates))
	for k := range gains {
		gains[k] = p.gain(k)
	}
	for most := len(seeds) + others; len(seeds) < most; {
		best := absent
		for k := 1; k < len(gains); k++ {
			if !p.barred(k) && (best == absent || gains[k] > gains[best]) && !slices.ContainsFunc(seeds, func(seed int) bool { return p.near(seed, k) }) {
				best = k
			}
		}
		if best == absent {
			break
		}
		seeds = append(seeds, best)
	}
	x, tried := p.storage.take(len(variables)), make([][]int, len(seeds))
	for round := range rounds {
		for n, k := range seeds {
			from, step := p.candidates[k].at, p.storage.take(len(x))
			tried[n] = tried[n][:0]
			for j, last := range p.candidates[k].step {
				step[j] = last / 2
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
