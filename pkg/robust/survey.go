package robust

import (
	"cmp"
	"math"
	"slices"
)

// view is what a survey ranks its points by, and climbs.
type view uint8

const (
	byGain view = iota
	// byQuantity is how far out a point lets the level go. Unlike the gain, it is not
	// flat where the likelihood is small.
	byQuantity
	byGuide
	views
)

// start is a point of a survey to climb from.
type start struct {
	Point int
	View  view
}

// lens returns the climber and the objective of a view, or nil if it adds nothing.
func (p *prover) lens(f *proof, v view) (*climber, *objective) {
	o := f.Judge
	switch {
	case v == byGain:
	case p.guide == nil || o.Sign == 0:
		return nil, nil
	case v == byQuantity:
		o.perLikelihood = true
	default:
		p.guide.within = p.within
		return p.guide, &objective{Sign: 1}
	}
	return p.climber, &o
}

// scatter stands in for advance where there can be no proof. It tries scattered
// points, and then climbs from those that are higher than their neighbours. It
// never proves the claim.
func (p *prover) scatter(f *proof, until int64) verdict {
	size := 96 * min(max(1, p.free()), 6)
	for p.evaluations < until {
		switch k := len(f.Scores[byGain]); {
		case k < size:
			p.locate(k)
			for v := range views {
				if c, o := p.lens(f, v); c != nil {
					if f.Scores[v] = append(f.Scores[v], c.valueAt(o, p.point)); k+1 == size {
						f.Starts = append(f.Starts, p.peaks(f.Scores[v], v)...)
					}
				}
			}
		case len(f.Starts) == 0:
			return undecided
		default:
			from := f.Starts[0]
			f.Starts = f.Starts[1:]
			p.locate(from.Point)
			c, o := p.lens(f, from.View)
			if from.View == byGuide {
				p.followGuide(o, &f.Judge)
				c, o = p.lens(f, byGain)
			}
			c.climb(o, p.point, 0, 0)
		}
		if out := p.evaluate(p.point); out != nil {
			if value, noise := f.Judge.value(out); value > f.Threshold+noise && p.accurate(p.point, out) {
				return refuted
			}
		}
	}
	return unfinished
}

// followGuide moves p.point up to a peak of the guide, and then to the place on its
// flanks where the judge is highest. From the top, a Newton step would leap off it.
func (p *prover) followGuide(height, judge *objective) {
	var top float64
	for range 8 { // each climb stops within a share of the height that it has gained
		top = p.guide.climb(height, p.point, p.guide.valueAt(height, p.point), 0.01)
	}
	peak, x, best := slices.Clone(p.point), slices.Clone(p.point), p.valueAt(judge, p.point)
	for i, side := range p.within {
		for _, step := range [2]float64{-1, 1} {
			for step *= min(side.Width(), p.unit[i]) / 3; math.Abs(step) > 1e-12*p.unit[i]; step /= 3 {
				x[i] = peak[i] + step
				p.place(x, p.within, nil)
				if value := p.valueAt(judge, x); value > best {
					best = value
					copy(p.point, x)
				}
				if p.guide.valueAt(height, x) > top-0.5 {
					break
				}
			}
		}
		x[i] = peak[i]
	}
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
			origin, near := side.Clamp(0), min(1, p.unit[i]/64)
			if endless && k%3 != 2 {
				side = side.Intersect(p.core(i).Shift(-origin).Scale(16).Shift(origin))
			}
			p.point[i] = origin + near*math.Sinh(math.Asinh((side.Lo-origin)/near)*(1-s)+math.Asinh((side.Hi-origin)/near)*s)
		}
	}
	p.place(p.point, p.within, nil)
}

// peaks returns the highest few of a survey's points that have no higher one nearby.
func (p *prover) peaks(scores []float64, v view) []start {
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
			if found = append(found, start{k, v}); len(found) == most {
				break
			}
		}
	}
	return found
}
