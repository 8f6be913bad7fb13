package robust

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/bip/bip/internal/numeric"
)

// tidy merges the clusters in a side's witness. Column generation closes in on an
// atom from several sides, and the point between them is both plainer and better.
func (s *Search) tidy(d *side) {
	p := s.restore(d.Best.Atoms)
	if p == nil {
		return
	}
	floor := d.value() - s.gaps(d).aim/64
	for _, closeness := range [...]float64{1e-2, 1e-4, 1e-7} {
		merged, mobility := s.merge(p, func(a, b, mean mass) bool { return p.interchangeable(a, b, mean, closeness) })
		if len(merged) == len(p) {
			return
		}
		if merged = s.refit(merged, mobility, p); merged != nil {
			summary := s.summarise(merged)
			if d.Sign*summary.Mean >= floor && summary.MeanSize >= 0.9*d.Best.Summary.MeanSize && summary.LogEvidence > math.Inf(-1) {
				d.Best.keep(merged, summary)
				return
			}
		}
	}
}

// roundAtoms moves each coordinate of a side's witness to a nearby short
// decimal, where that costs nothing: 6 rather than 6.000000000000001.
func (s *Search) roundAtoms(d *side) {
	p := s.restore(d.Best.Atoms)
	for k := range p {
		for i, x := range p[k].at {
			short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 13, 64), 64)
			if math.Abs(x) < 1e-20*s.unit[i] {
				short = 0
			}
			if math.Abs(short-x) > 4*epsilon*math.Abs(x) && short != 0 || short == x || !s.sides[i].Contains(short) {
				continue
			}
			before := p[k]
			p[k].at = slices.Clone(before.at)
			p[k].at[i] = short
			if p[k].out = slices.Clone(s.evaluate(p[k].at)); p[k].out != nil && s.accurate(p[k].at, p[k].out) && p.meets(s.rows, acceptably) {
				summary := s.summarise(p)
				if d.Sign*summary.Mean >= d.value()-8*epsilon*math.Abs(d.value()) && summary.LogEvidence > math.Inf(-1) {
					d.Best.keep(p, summary)
					continue
				}
			}
			p[k] = before
		}
	}
}

// interchangeable reports whether the formulas are so nearly linear between two
// atoms that their mean can stand in for them.
func (p prior) interchangeable(a, b, mean mass, closeness float64) bool {
	for k := outQuantity; k < len(mean.out); k++ {
		size := 1.0
		if k != outLogLikelihood {
			size = 0
			for _, m := range p {
				size = max(size, m.weight*math.Abs(m.out[k])/mean.weight)
			}
		}
		mixed := (a.weight*a.out[k] + b.weight*b.out[k]) / mean.weight
		if mixed != mean.out[k] && !(math.Abs(mixed-mean.out[k]) <= closeness*size) {
			return false
		}
	}
	return true
}

// merge replaces pairs of atoms by their mean while the test allows. It also
// returns, for each coordinate of each atom, the distance over which it was merged.
func (s *Search) merge(p prior, allow func(a, b, mean mass) bool) (prior, [][]float64) {
	p = slices.Clone(p)
	spread := make([][]float64, len(p))
	for i := range spread {
		spread[i] = make([]float64, s.space.Dim())
	}
	for {
		i, j, mean := s.closestPair(p, allow)
		if i < 0 {
			return p, spread
		}
		for k := range mean.at {
			spread[i][k] = max(spread[i][k], spread[j][k], math.Abs(p[i].at[k]-p[j].at[k]))
		}
		p[i] = mean
		p, spread = slices.Delete(p, j, j+1), slices.Delete(spread, j, j+1)
	}
}

// closestPair returns the two nearest atoms that may merge, and their mean, or -1.
func (s *Search) closestPair(p prior, allow func(a, b, mean mass) bool) (first, second int, mean mass) {
	const mostPartners = 6 // with many atoms, only neighbours are worth an evaluation
	first, nearest := -1, math.Inf(1)
	x := make([]float64, s.space.Dim())
	var partners []int
	for i, a := range p {
		partners = partners[:0]
		for j := i + 1; j < len(p); j++ {
			partners = append(partners, j)
		}
		slices.SortStableFunc(partners, func(j, k int) int { return cmp.Compare(s.apart(a.at, p[j].at), s.apart(a.at, p[k].at)) })
		for _, j := range partners[:min(len(partners), mostPartners)] {
			b, apart := p[j], s.apart(a.at, p[j].at)
			if apart >= nearest {
				break
			}
			for k := range x {
				x[k] = a.at[k] + b.weight/(a.weight+b.weight)*(b.at[k]-a.at[k])
			}
			if out := s.near(x, a.at); out != nil && allow(a, b, mass{a.weight + b.weight, x, out}) {
				first, second, nearest = i, j, apart
				mean = mass{a.weight + b.weight, slices.Clone(x), slices.Clone(out)}
			}
		}
	}
	return first, second, mean
}

// apart returns the distance between two points in units, which is infinite if an integer differs.
func (s *system) apart(a, b []float64) (distance float64) {
	for k := range a {
		switch {
		case a[k] == b[k]:
		case s.integer[k]:
			return math.Inf(1)
		default:
			distance = max(distance, math.Abs(a[k]-b[k])/s.unit[k])
		}
	}
	return distance
}

// near moves x a short way into the same piece as another point, and returns its outputs.
func (s *Search) near(x, other []float64) []float64 {
	c := s.climber
	s.points.At(other)
	c.piece = s.points.Piece(c.piece[:0])
	return c.enter(x, s.sides, c.piece)
}

// refit restores the moments of p, which was made from the original, by least
// changes to its weights and to the coordinates that have mobility, which may be
// nil. It returns nil if it cannot.
func (s *Search) refit(p prior, mobility [][]float64, original prior) prior {
	const mostSteps = 8
	held := make([]bool, len(s.rows))
	for r, row := range s.rows {
		mean, size := original.moment(r)
		held[r] = row.equal || mean > -1e-9*size
	}
	p = slices.Clone(p)
	if mobility == nil {
		mobility = slices.Repeat([][]float64{make([]float64, s.space.Dim())}, len(p))
	}
	stride := 1 + s.space.Dim()
	for range mostSteps {
		if p.meets(s.rows, strictly) {
			break
		}
		change := s.leastChange(p, mobility, held)
		for i, m := range p {
			x := slices.Clone(m.at)
			for k := range x {
				x[k] += change[i*stride+1+k] * mobility[i][k]
			}
			out := s.near(x, m.at)
			if p[i] = (mass{m.weight * (1 + change[i*stride]*weightMobility), x, slices.Clone(out)}); out == nil || !(p[i].weight > 0) {
				return nil
			}
		}
	}
	if !p.meets(s.rows, acceptably) || slices.ContainsFunc(p, func(m mass) bool { return !s.accurate(m.at, m.out) }) {
		return nil
	}
	return p
}

// weightMobility is the relative change of a weight that counts as much as moving
// an atom by its mobility.
const weightMobility = 1e-3

// leastChange returns the shortest change, to each atom's weight and then its
// coordinates, that meets the held rows to first order and keeps each atom on the
// walls that it touches.
func (s *Search) leastChange(p prior, mobility [][]float64, held []bool) []float64 {
	stride := 1 + s.space.Dim()
	equations := make([][]float64, 1+len(s.rows)) // each ends with its right side
	for e := range equations {
		equations[e] = make([]float64, len(p)*stride+1)
	}
	last := len(p) * stride
	equations[0][last] = 1
	for i, m := range p {
		s.evaluations++
		s.points.Expand(m.at, mobility[i])
		equations[0][i*stride] = m.weight * weightMobility
		equations[0][last] -= m.weight
		for r := range s.rows {
			e := equations[1+r]
			e[i*stride] = m.weight * m.out[outRows+r] * weightMobility
			e[last] -= m.weight * m.out[outRows+r]
			for k, slope := range s.points.Gradient(outRows + r) {
				if mobility[i][k] > 0 {
					e[i*stride+1+k] = m.weight * slope
				}
			}
		}
		for _, a := range s.points.Piece(nil) {
			jet := s.points.PivotJet(a)
			slopes := s.space.Linear(jet)
			if room := min(jet[0]-a.Within.Lo, a.Within.Hi-jet[0]); room < 1e-2*math.Sqrt(numeric.Dot(slopes, slopes)) {
				wall := make([]float64, last+1)
				copy(wall[i*stride+1:], slopes)
				equations = append(equations, wall)
			}
		}
	}
	for r := range s.rows {
		if held[r] = held[r] || equations[1+r][last] < 0; !held[r] {
			clear(equations[1+r])
		}
	}
	return leastNorm(equations, last)
}

// leastNorm returns the shortest solution of the equations in n unknowns, passing
// over those that depend on earlier ones. It overwrites them.
func leastNorm(equations [][]float64, n int) []float64 {
	solution := make([]float64, n)
	var basis [][]float64
	for _, e := range equations {
		whole := numeric.Dot(e[:n], e[:n])
		for range 2 { // once is not enough for orthogonality
			for _, b := range basis {
				along := numeric.Dot(b[:n], e[:n])
				for k := range e {
					e[k] -= along * b[k]
				}
			}
		}
		length := numeric.Dot(e[:n], e[:n])
		if !(length > 1e-24*whole) {
			continue
		}
		for k := range e {
			e[k] /= math.Sqrt(length)
		}
		basis = append(basis, e)
		for k := range solution {
			solution[k] += e[n] * e[k]
		}
	}
	return solution
}
