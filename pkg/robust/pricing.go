package robust

import (
	"math"
	"slices"
)

// quest is a search for points at which an objective exceeds a threshold.
type quest struct {
	objective objective
	// base is the objective at the basic atoms: any point above it is a useful
	// column. Points above threshold show that the duals must still change.
	base, threshold float64
}

// questFor returns the quest that keeps share of a negative optimum as a margin.
func questFor(o objective, optimum, share float64) quest {
	return quest{o, optimum, max(optimum, optimum*share)}
}

// pursue climbs from start and adds what it finds to the pool. It reports
// whether that exceeds the quest's threshold.
func (s *Search) pursue(q *quest, start []float64, startLogL float64) bool {
	x := append(s.scratch[:0], start...)
	s.scratch = x
	if q.base == 0 && s.hasData && q.objective.Sign != 0 {
		// The data are impossible under the master's prior, so any likelihood will do.
		if out := s.evaluate(x); out != nil && s.advanceLevel(q, slices.Clone(x), out) {
			return true
		}
	}
	margin := q.threshold - q.base
	if s.climber.climb(&q.objective, x, q.base, margin/16) <= q.base+margin/8 {
		return false
	}
	out, matters := s.adopt(q, x)
	if out == nil || !s.hasData || !q.objective.hasGain() || math.Abs(out[outLogLikelihood]-startLogL) < 1 {
		return matters
	}
	// Under a sharp likelihood, φ peaks where the likelihood is only a few times
	// greater or less than at the start, and the atoms may have thousands of such
	// factors to go.
	if q.objective.Sign != 0 && q.objective.excess(out[outQuantity]) > 0 {
		s.advanceLevel(q, slices.Clone(x), out)
	}
	s.extrapolate(q, slices.Clone(start), x)
	return matters
}

// advanceLevel trades the likelihood that x has to spare for a greater quantity. It
// reports whether the new point exceeds the quest's threshold.
func (s *Search) advanceLevel(q *quest, x, out []float64) bool {
	o := q.objective
	prices, _ := (&objective{Duals: o.Duals}).value(out)
	o.Duals, o.Offset, o.perLikelihood = nil, -max(math.Abs(prices), math.Abs(q.base)), true
	s.climber.climb(&o, x, 0, 0)
	_, matters := s.adopt(q, x)
	return matters
}

// extrapolate adds points ever further along a climb's direction, while they are useful.
func (s *Search) extrapolate(q *quest, from, x []float64) {
	const most = 32
	for range most {
		for i := range x {
			x[i] += 2 * (x[i] - from[i])
		}
		s.climber.place(x, s.climber.within, nil)
		if out, _ := s.adopt(q, x); out == nil {
			return
		}
	}
}

// adopt adds x to the pool if it is a useful column. It returns the outputs there,
// or nil if not, and whether x exceeds the quest's threshold.
func (s *Search) adopt(q *quest, x []float64) (out []float64, matters bool) {
	if out = s.evaluate(x); out == nil {
		return nil, false
	}
	value, noise := q.objective.value(out)
	if !(value > q.base+noise) || s.recentlyAdded(x) || !s.accurate(x, out) {
		return nil, false
	}
	s.master.insert(x, out)
	return out, value > q.threshold+noise
}

// recentlyAdded reports whether x is among the newest atoms, as when two climbs
// end at one corner.
func (s *Search) recentlyAdded(x []float64) bool {
	m := s.master
	for a := max(0, len(m.atoms)-len(m.lp.Basis)); a < len(m.atoms); a++ {
		if slices.Equal(m.position(a), x) {
			return true
		}
	}
	return false
}

// price climbs from the basic atoms and, if that finds nothing, from the places
// where proofs have failed and from the witness. It reports whether the duals must still change.
func (s *Search) price(q *quest) bool {
	m, found := s.master, false
	for _, column := range m.lp.Basis {
		if a := m.atomOf(column); a >= 0 {
			found = s.pursue(q, m.position(a), m.atoms[a].logL) || found
		}
	}
	if !found {
		for _, x := range s.Watched {
			found = s.pursue(q, x, math.NaN()) || found
		}
	}
	if !found && s.hasData && s.Phase == bounding {
		for _, a := range s.side().Best.Atoms {
			found = s.pursue(q, a.At, math.NaN()) || found
		}
	}
	return found
}

// watch remembers x as a start for later climbs.
func (s *Search) watch(x []float64) {
	const most = 12
	s.Watched = append(s.Watched[max(0, len(s.Watched)+1-most):], slices.Clone(x))
}

// explore looks further afield than price, for problems in which branch and
// bound may not get far: it climbs from the first atoms, and from the basic atoms
// with one variable moved to its best landmark.
func (s *Search) explore(q *quest) bool {
	m, c := s.master, s.climber
	const enough, landmarks = 8, 15
	found := 0
	try := func(x []float64) {
		if s.pursue(q, x, math.NaN()) {
			found++
			s.watch(m.position(len(m.atoms) - 1))
		}
	}
	for i, side := range c.within {
		marks := s.landmarks(i, side, landmarks)
		for _, column := range m.lp.Basis {
			if a := m.atomOf(column); a >= 0 && found < enough {
				x := slices.Clone(m.position(a))
				own, best, highest := x[i], x[i], math.Inf(-1)
				for _, x[i] = range marks {
					if value := c.valueAt(&q.objective, x); value > highest && math.Abs(x[i]-own) > min(side.Width(), math.Abs(own)+s.unit[i])/landmarks {
						best, highest = x[i], value
					}
				}
				x[i] = best
				try(x)
			}
		}
	}
	for a := 0; a < s.Base && found == 0; a++ {
		try(m.position(a))
	}
	return found > 0
}
