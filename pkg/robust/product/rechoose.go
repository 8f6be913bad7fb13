package product

import (
	"math"
	"slices"
)

// rechoose replaces factor f's marginal by the best that its program finds.
func (s *search) rechoose(f int) {
	const mostTries = 4
	p := s.newProgram(f, s.factors[f].blocks, s.factors[f].rows)
	if !p.refine() {
		return
	}
	for range mostTries {
		m := p.solution()
		if m.same(s.Run.Prior.Marginals[f]) {
			return
		}
		marginals := slices.Clone(s.Run.Prior.Marginals)
		marginals[f] = m.clone()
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

// refine solves the program, and looks for better points by a pattern search from
// the atoms in use and from the most promising others.
func (p *program) refine() bool {
	const rounds = 4
	if !p.solve() {
		return false
	}
	if p.repairing && p.repaired() {
		return true
	}
	seeds, variables := p.seeds(), p.factors[p.factor].variables
	x, each := p.storage.take(len(variables)), 2*len(variables)
	for round := 0; round < rounds && len(seeds) > 0; round++ {
		p.tried = p.tried[:0]
		for _, k := range seeds {
			from, step := p.candidates[k].at, p.storage.take(len(x))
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
					p.tried = append(p.tried, p.offer(x, step))
				}
			}
			p.candidates[k].step = step
		}
		if p.load() && !p.solve() {
			return false
		}
		for n := 0; n < len(seeds) && round < rounds-1; n++ {
			seeds[n] = p.follow(seeds, n, p.tried[n*each:][:each])
		}
		seeds = slices.DeleteFunc(seeds, func(k int) bool { return k == absent })
	}
	return true
}

// repaired reports whether the solution has no excess and no shortfall to pay for.
func (p *program) repaired() bool {
	for i, column := range p.lp.Basis {
		if column < p.column(0) && p.lp.Cost[column] < 0 && p.lp.Values[i] > 0 {
			return false
		}
	}
	return true
}

// seeds returns the candidates in use, and the most promising others. The next call overwrites them.
func (p *program) seeds() []int {
	const others = 2
	seeds := p.starts[:0]
	p.weights(func(k int, _ float64) {
		if k > 0 {
			seeds = append(seeds, k)
		}
	})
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
	p.starts = seeds
	return seeds
}

// follow returns where the nth seed goes among the points that it has tried, or absent if it has joined another.
// Smooth formulas also end a seed that is further from any gain than those points are from each other, and
// one that has weight and stays put, since a climb will do the rest.
func (p *program) follow(seeds []int, n int, tried []int) int {
	seed := seeds[n]
	step, best := p.candidates[seed].step, p.gain(seed)
	worst := best
	for _, k := range tried {
		gain := p.gain(k)
		if worst = min(worst, gain); gain > best || k > 0 && slices.Contains(p.lp.Basis, p.column(k)) && !slices.Contains(seeds, k) {
			seed, best, p.candidates[k].step = k, gain, step
		}
	}
	basic := slices.Contains(p.lp.Basis, p.column(seed))
	if slices.Contains(seeds[:n], seed) || p.smooth && (basic && seed == seeds[n] || !basic && best+(best-worst) < 0) {
		return absent
	}
	return seed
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
