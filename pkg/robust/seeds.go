package robust

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// reached returns the part of the sides that a stage searches.
func (s *system) reached(stage int) []interval.Interval {
	within := slices.Clone(s.sides)
	for i, side := range within {
		within[i] = endless.Within(side, s.unit[i], stage)
	}
	return within
}

// landmarks returns values of variable i that are worth trying: the ends of its
// side, count between them, and both sides of each edge.
func (s *system) landmarks(i int, within interval.Interval, count int) []float64 {
	marks := make([]float64, 0, 2+2*count+3*len(s.edges[i]))
	marks = append(marks, within.Lo, within.Hi)
	if side := s.sides[i]; math.IsInf(side.Mag(), 1) {
		origin := side.Clamp(0)
		marks = append(marks, origin)
		nearest := math.Log2(min(1, s.unit[i]) / 8)
		for k := range count { // from there out to the reach, in equal ratios
			distance := math.Exp2(math.Round(nearest + float64(k)/float64(count)*(math.Log2(within.Mag())-nearest)))
			marks = append(marks, origin-distance, origin+distance)
		}
	} else {
		for k := range count {
			share := float64(k+1) / float64(count+1)
			marks = append(marks, within.Lo*(1-share)+within.Hi*share)
		}
	}
	for _, edge := range s.edges[i] {
		marks = append(marks, edge, s.beside(i, edge, -1), s.beside(i, edge, 1))
	}
	for k, x := range marks {
		if s.integer[i] {
			x = math.Round(x)
		}
		marks[k] = within.Clamp(x)
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

// seed calls visit with starting points: a grid of landmarks or, if that would be
// large, a random sample of it.
func (s *system) seed(within []interval.Interval, random *rand.Rand, visit func(x []float64)) {
	dim, free := len(within), s.free()
	count := 3
	switch {
	case free <= 1:
		count = max(15, 2*len(s.rows)+1)
	case free == 2 && !s.endless:
		count = 5
	}
	marks, size := make([][]float64, dim), 1.0
	for i := range marks {
		marks[i] = s.landmarks(i, within[i], count)
		size *= float64(len(marks[i]))
	}
	x := make([]float64, dim)
	if most := 128 + 8*(len(s.rows)+free); size > float64(most) && free > 1 {
		for k := range most {
			for i, m := range marks {
				switch {
				case k < 3: // the middle, and the corners where sums are extreme
					x[i] = m[(len(m)-1)*((k+1)%3)/2]
				case k%4 == 0:
					x[i] = m[(len(m)-1)*random.IntN(2)]
				default:
					x[i] = m[random.IntN(len(m))]
				}
			}
			visit(x)
		}
		return
	}
	for k := range int(size) {
		for i, m := range marks {
			x[i], k = m[k%len(m)], k/len(m)
		}
		visit(x)
	}
}

// admits reports whether x is a point of the sides.
func (s *system) admits(x []float64, within []interval.Interval) bool {
	for i, v := range x {
		if i >= len(within) || !within[i].Contains(v) || s.integer[i] && v != math.Round(v) {
			return false
		}
	}
	return len(x) == len(within)
}
