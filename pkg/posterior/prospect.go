package posterior

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/posterior/summary"
)

// A box is explained once its ceiling is within explained of the log-density at its middle.
const explained = 3

// A claim is a box that may hold a peak.
type claim struct {
	box    formula.Box
	middle peak
	// ceiling bounds the log-density in the box, and cuts counts those that made it.
	ceiling float64
	cuts    int
}

func (d *diver) claim(box formula.Box, cuts int) claim {
	c := claim{box: box, ceiling: d.ceiling(box), cuts: cuts}
	for i, side := range box.Sides {
		if c.middle.at = append(c.middle.at, formula.Middle(side)); d.tape.Domain()[i].Integer {
			c.middle.at[i] = math.Floor(c.middle.at[i])
		}
	}
	if c.middle.height = d.height(c.middle.at); !(c.middle.height < math.Inf(1)) {
		c.middle.height = math.Inf(-1)
	}
	return c
}

// logVolume counts an integer's single value as having unit width, and an endless side as vast.
func (c claim) logVolume() (sum float64) {
	const vast = 1e50
	for _, side := range c.box.Sides {
		if !side.IsPoint() {
			sum += math.Log(min(side.Hi-side.Lo, vast))
		}
	}
	return sum
}

func endless(side interval.Interval) bool { return math.IsInf(side.Hi-side.Lo, 1) }

// byPromise orders claims by their ceilings. Those often tie at the formula's own maximum, and the middles then decide.
func byPromise(a, b claim) int {
	return cmp.Or(cmp.Compare(math.Round(a.ceiling), math.Round(b.ceiling)), cmp.Compare(a.middle.height, b.middle.height))
}

// prospect cuts the box with the highest ceiling again and again. Unlike a dive it can turn back, and so
// finds a peak however narrow, as far as the ceilings are tight. It returns a point on each peak that it met,
// highest first, and the highest ceiling that it left unexplained.
func (d *diver) prospect() (leads []summary.Numbers, unexplained float64) {
	const mostLeads, mostOpen, negligible = 32, 4096, 12
	open := []claim{d.claim(d.tape.Whole(), 0)}
	var peaks []peak
	note := func(p peak) {
		if len(peaks) == mostLeads {
			unexplained = max(unexplained, p.height)
		} else if !slices.ContainsFunc(peaks, func(other peak) bool { return joined(d.height, p, other, 1) }) {
			peaks, leads = append(peaks, p), append(leads, p.at)
		}
	}
	best, mass, unexplained := open[0].middle, math.Inf(-1), math.Inf(-1)
	for cuts := 0; len(open) > 0 && cuts < d.cuts; {
		c := open[len(open)-1]
		if open = open[:len(open)-1]; c.middle.height > best.height {
			best = c.middle
		}
		if c.ceiling == math.Inf(-1) || c.ceiling+c.logVolume() < mass-negligible {
			continue
		}
		if c.ceiling < c.middle.height+explained && !slices.ContainsFunc(c.box.Sides, endless) {
			note(c.middle)
			mass = max(mass, c.middle.height+c.logVolume())
			continue
		}
		cuts++
		for turn := range c.box.Sides {
			if low, high, ok := d.tape.Bisect(c.box, (c.cuts+turn)%len(c.box.Sides)); ok {
				for _, half := range [2]formula.Box{low, high} {
					next := d.claim(half, c.cuts+turn+1)
					place, _ := slices.BinarySearchFunc(open, next, byPromise)
					open = slices.Insert(open, place, next)
				}
				break
			}
		}
		if len(open) > mostOpen {
			unexplained, open = max(unexplained, open[mostOpen/2].ceiling), slices.Delete(open, 0, mostOpen/2)
		}
	}
	if best.height > math.Inf(-1) {
		note(best)
	}
	if len(open) > 0 {
		unexplained = max(unexplained, open[len(open)-1].ceiling)
	}
	return leads, unexplained
}

// exceeds reports whether a ceiling lies so far above every hill that a peak too narrow to find could hold mass.
// That of a long formula, or an infinite one, is too loose to mean anything.
func (d *diver) exceeds(ceiling float64, t *terrain, hills []hill) bool {
	const margin, short = 2 * explained, 200
	if d.tape.Effort() > short || math.IsInf(ceiling, 1) {
		return false
	}
	x := make([]float64, t.joint.Dim)
	return !slices.ContainsFunc(hills, func(h hill) bool {
		t.ToX(x, h.Centre)
		return ceiling <= d.height(x)+margin
	})
}
