package robust

import (
	"cmp"
	"math"
	"slices"
)

// start is a point of a survey to climb from.
type start struct {
	Point int
	// PerLikelihood climbs the quantity that the point allows, rather than its gain,
	// which is flat where the likelihood is small.
	PerLikelihood bool
}

// scatter stands in for advance where there can be no proof. It tries scattered
// points, and then climbs from those that are higher than their neighbours. It
// never proves the claim.
func (p *prover) scatter(f *proof, until int64) verdict {
	size := 96 * min(max(1, p.free()), 6)
	views := [2]objective{f.Judge, f.Judge}
	views[1].perLikelihood = p.hasData && f.Judge.Sign != 0
	for p.evaluations < until {
		switch k := len(f.Scores[0]); {
		case k < size:
			p.locate(k)
			for v := range views {
				f.Scores[v] = append(f.Scores[v], p.valueAt(&views[v], p.point))
			}
			if k+1 == size {
				f.Starts = p.peaks(f.Scores[0], false)
				if views[1].perLikelihood {
					f.Starts = append(f.Starts, p.peaks(f.Scores[1], true)...)
				}
			}
		case len(f.Starts) == 0:
			return undecided
		default:
			view := f.Judge
			view.perLikelihood = f.Starts[0].PerLikelihood
			p.locate(f.Starts[0].Point)
			p.climb(&view, p.point, 0, 0)
			f.Starts = f.Starts[1:]
		}
		if out := p.evaluate(p.point); out != nil {
			if value, noise := f.Judge.value(out); value > f.Threshold+noise && p.accurate(p.point, out) {
				return refuted
			}
		}
	}
	return unfinished
}

// share returns coordinate i of point k of an evenly spread sequence in the unit cube.
func share(k, i int) float64 {
	primes := [...]float64{5, 2, 3, 7, 11, 13, 17, 19, 23, 29, 31, 37}
	step := math.Pow(primes[i%len(primes)], 1/float64(2+i/len(primes)))
	if i == 0 {
		step = math.Phi
	}
	_, s := math.Modf(0.5 + float64(k)*step)
	return s
}

// locate sets p.point to point k of a survey. Some of the points lie on the faces,
// and every third is spread over the orders of magnitude.
func (p *prover) locate(k int) {
	for i, side := range p.within {
		s := share(k, i)
		if p.free() > 1 {
			s = 1.1*s - 0.05
		}
		p.point[i] = side.Lo*(1-s) + side.Hi*s
		if endless := math.IsInf(p.sides[i].Mag(), 1); endless || k%3 == 2 && !side.IsPoint() {
			origin, near := clamp(0, side), min(1, p.unit[i]/64)
			if endless && k%3 != 2 {
				side = side.Intersect(p.core(i).Shift(-origin).Scale(16).Shift(origin))
			}
			p.point[i] = origin + near*math.Sinh(math.Asinh((side.Lo-origin)/near)*(1-s)+math.Asinh((side.Hi-origin)/near)*s)
		}
	}
	p.place(p.point, p.within, nil)
}

// peaks returns the highest few of a survey's points that have no higher one nearby.
func (p *prover) peaks(scores []float64, perLikelihood bool) []start {
	const most = 4
	order := make([]int, len(scores))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	reach := min(0.3, 2*math.Pow(float64(len(scores)), -1/float64(max(1, p.free()))))
	var found []start
	for rank, k := range order {
		overshadowed := slices.ContainsFunc(order[:rank], func(higher int) bool {
			for i, side := range p.sides {
				if !side.IsPoint() && math.Abs(share(k, i)-share(higher, i)) > reach {
					return false
				}
			}
			return higher%3 == 2 == (k%3 == 2)
		})
		if !overshadowed && scores[k] > math.Inf(-1) {
			if found = append(found, start{k, perLikelihood}); len(found) == most {
				break
			}
		}
	}
	return found
}
