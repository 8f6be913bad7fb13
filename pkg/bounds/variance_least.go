package bounds

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// sample is the least mean square about a centre: as it seems, and at least.
type sample struct {
	centre, likely, limit float64
	// tolerance is that of those bounds, and variance that of their witness.
	tolerance, variance float64
}

// dip returns the least that the least mean square can be between two centres, given
// its values there, and where. Less c², it is concave in the centre c.
func dip(a, b, atA, atB float64) (least, where float64) {
	width := interval.Point(b).Shift(-a)
	share := max(0, min(1, 0.5+(atA-atB)/(2*width.Hi*width.Hi)))
	if math.IsNaN(share) {
		return min(atA, atB), a
	}
	// The floor is a convex parabola in the share, so it lies above its tangent.
	u, rise, square := interval.Point(share), interval.Point(atB).Shift(-atA), width.Sqr()
	value := u.Mul(rise).Shift(atA).Add(u.Mul(u.Shift(-1)).Mul(square))
	slope := rise.Add(u.Scale(2).Shift(-1).Mul(square))
	return value.Add(slope.Mul(interval.Interval{Lo: 0, Hi: 1}.Sub(u))).Lo, a + share*(b-a)
}

func (v *varianceSearch) sample(centre, tolerance float64) (sample, error) {
	b, found, err := v.about(centre, tolerance)
	likely := max(0, -lower.likely(b))
	if b.Status != robust.Certified && tolerance > v.finest() {
		likely *= 1 - tolerance
	}
	return sample{centre, likely, max(0, -lower.limit(b)), tolerance, found.Value}, err
}

// least runs branch and bound over the centre.
func (v *varianceSearch) least() (robust.Bound, error) {
	const roughest, fewCentres, mostCentres = 1e-4, 40, 300
	ends, possible, err := v.means(max(v.finest(), min(roughest, 1e3*v.tolerance)))
	if err != nil || ends.IsEmpty() {
		return v.judged(lower, unfinished, math.Inf(1), 0, false), err
	}
	complete := possible.Width() <= 2*ends.Width()+1e-3*ends.Mag()+1e-9
	if complete {
		ends = possible
	}
	samples := make([]sample, 2)
	for i, end := range [2]float64{ends.Lo, ends.Hi} {
		if samples[i], err = v.sample(end, max(v.finest(), roughest)); err != nil {
			return v.best, err
		}
	}
	for {
		next, lowest, centre, limit := 0, math.Inf(1), 0.0, math.Inf(1)
		for i, b := range samples[1:] {
			a := samples[i]
			if likely, where := dip(a.centre, b.centre, a.likely, b.likely); likely < lowest {
				next, lowest, centre = i+1, likely, where
			}
			proven, _ := dip(a.centre, b.centre, a.limit, b.limit)
			limit = min(limit, proven)
		}
		if !complete {
			limit = 0
		}
		gap := v.best.Value - max(lowest, 0)
		settled := gap <= v.allowed()/2 || math.Sqrt(v.best.Value) < 1e-9*ends.Width()+1e-14*ends.Mag()
		if v.best.Value < v.tolerance*ends.Width()*ends.Width() { // it is all but 0, and proving its digits can be slow
			v.task.budget = witnessBudget / 6
		}
		// A neighbour that is too rough for the gap that is left is found again.
		rough := slices.IndexFunc(samples[next-1:next+1], func(s sample) bool {
			return s.tolerance > v.finest() && 4*s.tolerance*s.variance > gap && s.likely < 2*v.best.Value
		})
		switch {
		case !settled && rough >= 0:
			s := &samples[next-1+rough]
			*s, err = v.sample(s.centre, v.finest())
		case settled || !(samples[next-1].centre < centre && centre < samples[next].centre):
			return v.judged(lower, v.best, -max(limit, 0), v.allowed(), true), nil
		case v.spent() || len(samples) == mostCentres || len(samples) >= fewCentres && v.centresNeeded(samples) > mostCentres:
			err = v.polish(samples)
			return v.judged(lower, v.best, -max(limit, 0), v.allowed(), !v.spent()), err
		default:
			var s sample
			if gap > 100*roughest*v.best.Value {
				s, err = v.sample(centre, max(v.finest(), roughest))
			} else {
				s, err = v.sample(centre, v.finest())
			}
			samples = slices.Insert(samples, next, s)
		}
		if err != nil {
			return v.best, err
		}
	}
}

// centresNeeded estimates, on the low side, how many samples would close the gap. They are many
// where the least variance is much the same for a wide range of posterior means.
func (v *varianceSearch) centresNeeded(samples []sample) (count float64) {
	for i, b := range samples[1:] {
		a := samples[i]
		count += (b.centre - a.centre) / 2 / math.Sqrt(max(max(a.likely, b.likely)-v.best.Value, 0)+v.allowed()/2)
	}
	return count
}

// polish seeks the least variance between the neighbours of the few samples that are lower than both.
func (v *varianceSearch) polish(samples []sample) error {
	const mostValleys = 3
	type valley struct {
		around   interval.Interval
		variance float64
	}
	var valleys []valley
	for i, s := range samples {
		if before, after := samples[max(i-1, 0)], samples[min(i+1, len(samples)-1)]; s.variance <= min(before.variance, after.variance) {
			valleys = append(valleys, valley{interval.Interval{Lo: before.centre, Hi: after.centre}, s.variance})
		}
	}
	slices.SortStableFunc(valleys, func(a, b valley) int { return cmp.Compare(a.variance, b.variance) })
	for _, valley := range valleys[:min(len(valleys), mostValleys)] {
		// Rounding alone makes valleys where the variance is level.
		enough := func() bool { return v.spent() || valley != valleys[0] && valley.variance < v.best.Value+v.allowed() }
		err := goldenSection(valley.around, v.tolerance, enough, func(centre float64) (float64, error) {
			b, _, err := v.about(centre, v.finest())
			return b.Value, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
