package insight

import (
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// Average returns the range whose ends are the weighted means of the ends of some others, with the
// weakest of their statuses. A band is weighed by this range of its elements, so its width is their
// mean width.
func Average(ranges []Range, weights []float64) Range {
	if i := slices.IndexFunc(ranges, func(r Range) bool { return r.Empty || r.Reason != "" }); i >= 0 || len(ranges) == 1 {
		return ranges[max(i, 0)]
	}
	var total float64
	for _, weight := range weights {
		total += weight
	}
	mean := Range{Ends: [2]End{{Status: robust.Certified}, {Status: robust.Certified}}}
	for i, r := range ranges {
		for side, end := range r.Ends {
			sum, share := &mean.Ends[side], weights[i]/total
			sum.Value, sum.Doubt, sum.Status = sum.Value+share*end.Value, sum.Doubt+share*end.Doubt, robust.Weaker(sum.Status, end.Status)
		}
	}
	return mean
}
