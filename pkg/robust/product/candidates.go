package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// lastStage is the widest stage of an endless range. At the next, a product of a few unknowns would overflow.
const lastStage = endless.LastStage - 1

// within returns the part of variable i's side that the present stage searches.
func (s *search) within(i int) interval.Interval {
	return endless.Within(s.axes[i].side, max(s.axes[i].unit, s.Units[i]), s.Run.Stage)
}

// place returns the value nearest to x that an atom may have along variable i.
func (s *search) place(i int, x float64) float64 {
	a, side := &s.axes[i], s.within(i)
	if pins := s.Pins[i]; len(pins) > 0 {
		x = slices.MinFunc(pins, func(p, q float64) int { return cmp.Compare(math.Abs(p-x), math.Abs(q-x)) })
	}
	if a.symmetric && x < a.centre {
		x = a.mirror(x)
	}
	if a.integer {
		x = math.Round(x)
	}
	return max(side.Lo, min(side.Hi, x)) + 0
}

// length returns the scale on which an atom of a marginal moves along its coordinate j,
// which is variable i.
func (s *search) length(m marginal, at []float64, j, i int) float64 {
	mean, distance := m.spread(j)
	a := &s.axes[i]
	if distance += math.Abs(at[j] - mean); distance <= 0x1p-30*math.Abs(mean) {
		distance = min(a.side.Width(), max(a.unit, math.Abs(mean))) / 4
	}
	if a.polar && at[j] != 0 {
		return min(distance, 2*math.Abs(at[j]))
	}
	return distance
}

// draw returns a random value of variable i at the given share of its side or, if
// that has no end, of its orders of magnitude. The second result is a length to
// search around it.
func (s *search) draw(i int, share float64) (x, step float64) {
	a, side := &s.axes[i], s.within(i)
	if !a.endless() {
		return side.Lo*(1-share) + side.Hi*share, a.unit / 8
	}
	unit := max(a.unit, s.Units[i])
	step = unit / 16 * elementary.Exp(share*share*elementary.Log(16*side.Mag()/unit))
	origin := max(side.Lo, min(side.Hi, 0))
	if origin == side.Hi || origin != side.Lo && s.random.IntN(2) == 0 {
		return origin - step, step / 2
	}
	return origin + step, step / 2
}

// landmarks returns the ends of variable i's side, both sides of each edge, and
// tiny values if they matter.
func (s *search) landmarks(i int) []float64 {
	const mostEdges = 8
	a, side := &s.axes[i], s.within(i)
	marks := append([]float64{side.Lo, side.Hi}, s.Pins[i]...)
	for k := 0; a.polar && k < 4; k++ {
		x, _ := s.draw(i, s.random.Float64())
		marks = append(marks, math.Ldexp(x, -s.random.IntN(16<<(2*k))))
	}
	for k, edge := range a.edges {
		if len(a.edges) > mostEdges && s.random.IntN(len(a.edges)) >= mostEdges && k > 0 {
			continue
		}
		gap := max(epsilon*math.Abs(edge), 0x1p-70*min(1, a.unit))
		if a.symmetric {
			gap += 4 * epsilon * math.Abs(a.centre)
		}
		if a.integer {
			gap = 1
		}
		marks = append(marks, edge, edge-gap, edge+gap)
	}
	return marks
}

// propose offers the program points from all over factor f's range, and from around
// its present atoms.
func (s *search) propose(p *program) {
	variables, m := s.factors[p.factor].variables, s.Run.Prior.Marginals[p.factor]
	dim := len(variables)
	near := func(at []float64) []float64 {
		step := p.storage.take(dim)
		for j, i := range variables {
			step[j] = s.length(m, at, j, i) / 4
		}
		return step
	}
	x := p.storage.take(dim)
	for _, a := range m {
		p.offer(a.At, near(a.At))
		// A climb keeps clear of walls, but a round number may be exactly on one.
		for j, v := range a.At {
			if x[j] = math.Round(v*1024) / 1024; !(math.Abs(x[j]-v) <= 1e-11*math.Abs(v)) {
				x[j] = v
			}
		}
		p.offer(x, near(x))
	}
	for k, a := range m { // two atoms that have met become one
		for _, b := range m[:k] {
			for j := range x {
				x[j] = a.At[j] + (b.At[j]-a.At[j])*b.Weight/(a.Weight+b.Weight)
			}
			p.offer(x, near(x))
		}
	}
	for _, anchor := range s.anchors(p.factor) {
		p.offer(anchor, near(anchor))
	}
	if s.windows != nil {
		s.proposeWindows(p)
	}

	marks := make([][]float64, dim)
	for j, i := range variables {
		marks[j] = s.landmarks(i)
		for _, mark := range marks[j] {
			copy(x, m[s.random.IntN(len(m))].At)
			x[j] = mark
			step := near(x)
			step[j] = min(step[j], max(s.axes[i].unit/8, math.Abs(mark)/4))
			p.offer(x, step)
		}
	}
	count := (4 + len(p.rows)) * dim * dim
	if dim > 3 {
		count = (4 + len(p.rows)) * 3 * dim
	}
	for k := range count {
		step := p.storage.take(dim)
		for j, i := range variables {
			share := s.random.Float64()
			if dim == 1 {
				share = (float64(k) + share) / float64(count)
			}
			if x[j], step[j] = s.draw(i, share); dim > 1 && s.random.IntN(2) == 0 {
				x[j] = marks[j][s.random.IntN(len(marks[j]))]
			}
		}
		p.offer(x, step)
	}
	// Where the prior is far narrower than the range, so is most of what matters.
	for range 2 * len(s.factors[p.factor].ownRows) * dim {
		from, step := m[s.random.IntN(len(m))].At, p.storage.take(dim)
		for j, i := range variables {
			step[j] = math.Ldexp(s.length(m, from, j, i)*(1+s.random.Float64()), s.random.IntN(7)-4)
			x[j] = from[j] + 2*step[j]*float64(1-2*s.random.IntN(2))
		}
		p.offer(x, step)
	}
}

// anchors returns factor f's part of the points that are known to be of use.
func (s *search) anchors(f int) [][]float64 {
	points := slices.Concat(s.Anchors[f], s.Anchors[len(s.factors)])
	if s.Start%4 == 0 {
		points = append(points, s.options.Start...)
	}
	if s.Start < 0 {
		points = append(points, s.Hints[s.Goal]...)
	}
	return s.projections(f, points)
}

// isWarm reports whether the run begins on the caller's points, so that it follows an earlier answer.
func (s *search) isWarm() bool { return s.Start == 0 }

// projections returns factor f's part of those of some points that have a value for every variable.
func (s *search) projections(f int, points [][]float64) (list [][]float64) {
	for _, x := range points {
		if len(x) == len(s.axes) && !slices.ContainsFunc(x, math.IsNaN) {
			list = append(list, s.project(f, x))
		}
	}
	return list
}

// project returns the usable point of factor f that is nearest to its part of x.
func (s *search) project(f int, x []float64) (at []float64) {
	for _, i := range s.factors[f].variables {
		at = append(at, s.place(i, x[i]))
	}
	return at
}
