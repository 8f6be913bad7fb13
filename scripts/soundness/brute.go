package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// brute searches a grid for admissible priors. It shares no code with the solvers.
type brute struct {
	*trial
	// near holds the points around which the grid is finer.
	near []point
	// guides are priors whose means and marginals are worth holding fixed.
	guides       []prior
	logThreshold float64
}

// goal is a posterior mean to maximise or, if f is nil, the evidence times sign.
type goal struct {
	f    func(point) float64
	sign float64
	// balanced, if set, must have a posterior mean of 0.
	balanced func(point) float64
}

// search calls visit with admissible priors that go far towards each goal.
func (b brute) search(goals []goal, visit func(prior)) {
	if !b.independent {
		parts := b.parts(b.near)
		for _, limits := range b.linearLimits() {
			b.climb(parts, limits, goals, visit)
		}
		return
	}
	for _, g := range goals {
		for _, p := range b.guides {
			for turn := range 4 {
				b.climb(b.marginalParts(turn%2, p, b.near), b.moments, []goal{g}, func(found prior) { p = found; visit(p) })
			}
		}
	}
}

// linearLimits returns the moments that the class comes to at each of several means of its spread.
func (b brute) linearLimits() (sets [][]limit) {
	if b.spreads == nil {
		return [][]limit{b.moments}
	}
	s, means := b.spreads[0], []float64{b.fixedMean}
	if b.freeMean {
		means = steps(-3, 4, 0.25, nil)
		for _, p := range b.guides {
			m := p.mean(s.at)
			means = append(means, m-0.01, m, m+0.01)
		}
	}
	for _, m := range means {
		sets = append(sets, append(slices.Clip(b.moments), limit{s.function, m, m}, limit{number("", squareAbout(s.at, m)), s.low, s.high}))
	}
	return sets
}

// weighted returns each part's mean of f times the likelihood.
func weighted(parts []part, f func(point) float64) []float64 {
	values := make([]float64, len(parts))
	for j, p := range parts {
		for _, m := range p.prior {
			values[j] += m.weight * math.Exp(m.logLikelihood) * f(m.at)
		}
	}
	return values
}

func (b brute) rows(parts []part, limits []limit, likelihoods []float64) (rows []row) {
	if !b.ratio {
		rows = append(rows, row{values: slices.Repeat([]float64{1}, len(parts)), target: 1})
	}
	beyond := func(f func(point) float64, end, sign float64) []float64 {
		values := make([]float64, len(parts))
		for j, p := range parts {
			values[j] = sign * p.prior.mean(func(x point) float64 { return f(x) - end })
		}
		return values
	}
	for _, l := range limits {
		if !math.IsInf(l.low, 0) {
			rows = append(rows, row{values: beyond(l.at, l.low, 1), atLeast: l.low < l.high})
		}
		if !math.IsInf(l.high, 0) && l.low < l.high {
			rows = append(rows, row{values: beyond(l.at, l.high, -1), atLeast: true})
		}
	}
	if !math.IsNaN(b.logThreshold) {
		rows = append(rows, row{floats.ScaleTo(make([]float64, len(parts)), math.Exp(-b.logThreshold), likelihoods), 1, true})
	}
	return rows
}

// climb maximises each goal over the mixtures of some parts, by Dinkelbach's iteration.
func (b brute) climb(parts []part, limits []limit, goals []goal, visit func(prior)) {
	likelihoods := weighted(parts, func(point) float64 { return 1 })
	rows := b.rows(parts, limits, likelihoods)
	for _, g := range goals {
		all := rows
		if g.balanced != nil {
			all = append(slices.Clip(rows), row{values: weighted(parts, g.balanced)})
		}
		p := newProgram(parts, all)
		if p == nil {
			continue
		}
		weights, sums, gains := p.x[:len(parts)], likelihoods, make([]float64, len(parts))
		if g.f != nil {
			sums = weighted(parts, g.f)
		}
		for best := math.Inf(-1); ; {
			level := floats.Dot(weights, sums) / floats.Sum(weights)
			if g.f != nil {
				level = floats.Dot(weights, sums) / floats.Dot(weights, likelihoods)
			}
			if !(g.sign*level-best > 1e-10*math.Abs(level)) {
				break
			}
			best = g.sign * level
			for j, part := range parts {
				weights[j] = max(part.least, min(part.most, weights[j]))
				if gains[j] = g.sign * (sums[j] - level); g.f != nil {
					gains[j] = g.sign * (sums[j] - level*likelihoods[j])
				}
			}
			if found := mix(parts, weights); (b.ratio || math.Abs(floats.Sum(weights)-1) < 1e-11) && b.breach(found, b.logThreshold, 1e-11, 0) == "" {
				visit(found)
			}
			p.maximise(gains)
		}
	}
}

// goals returns the linear goals that lead towards one end of any quantity but a quantile.
func (b brute) goals(sign float64) (goals []goal) {
	f := b.quantity.at
	switch b.kind {
	case mean:
		return []goal{{f: f, sign: sign}}
	case evidence:
		return []goal{{sign: sign}}
	}
	for _, p := range b.guides {
		posterior, _ := p.posterior()
		for _, offset := range []float64{-0.3, -0.01, 0, 0.01, 0.3} {
			c := posterior.mean(f) + offset
			g := goal{f: squareAbout(f, c), sign: sign}
			if sign > 0 {
				g.balanced = func(x point) float64 { return f(x) - c }
			}
			goals = append(goals, g)
		}
	}
	return goals
}
