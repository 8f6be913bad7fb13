package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// hunt looks in an outermost panel for a mode with a basin too narrow for any
// sample to fall in. It bisects the boxes whose enclosures reach highest, for a
// fixed effort, and reports whether it met a point where the inner integral is
// above the floor.
func (ln *line) hunt(p *panel, floor float64) bool {
	if ln.depth > 0 || ln.concave {
		return false
	}
	const mostCuts = 200
	type candidate struct {
		box          box
		most, centre float64
		cuts         int
	}
	var queue []candidate
	look := func(b box, cuts int) (centre float64) {
		most := highest(ln.integrand.enclose(b))
		if !(most > ln.summit-drop) {
			return nothing
		}
		for _, l := range ln.levels {
			if ln.at[l.variable] = middle(b[l.variable]); l.integer && !l.side.IsPoint() {
				ln.at[l.variable] = math.Floor(ln.at[l.variable])
			}
		}
		ln.charge(1, 4*ln.integrand.cost)
		outputs := ln.integrand.values.At(ln.at)
		centre = sample(outputs[densityOutput], outputs[weightOutput]).size
		queue = append(queue, candidate{b, most, centre, cuts})
		return centre
	}
	ln.box[ln.variable] = interval.Interval{Lo: p.from, Hi: p.to}
	look(slices.Clone(ln.box), 0)
	for range mostCuts {
		if len(queue) == 0 || ln.stop != nil {
			return false
		}
		// Enclosures often tie at the formula's own maximum; the centres then decide.
		slices.SortFunc(queue, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(math.Round(a.most/drop), math.Round(b.most/drop)), cmp.Compare(a.centre, b.centre))
		})
		best := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		v := ln.levels[best.cuts%len(ln.levels)].variable
		low, high := best.box, slices.Clone(best.box)
		low[v].Hi = middle(low[v])
		high[v].Lo = low[v].Hi
		for _, half := range [2]box{low, high} {
			if look(half, best.cuts+1) > ln.summit-drop/2 {
				ln.fix(ln.level, ln.at[ln.variable])
				inner := ln.inner(ln.level)
				found := ln.along(inner, ln.tolerance, nothing)
				ln.box[inner.variable] = inner.inside
				return found.size+elementary.Log(half[ln.variable].Width()) > floor && found.size > p.heights[p.highest()]+1
			}
		}
	}
	return false
}
