package quadrature

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

// audit reports whether p can be trusted to hide no more than exp(floor) between
// its samples. That is so if they explain the integrand and show every bend
// within it, or else if the integrand is small throughout.
func (ln *line) audit(p *panel, floor float64) bool {
	if p.cleared <= floor || ln.short(p.stretch) || p.flaw > noisy {
		return true
	}
	passed := floor
	switch innermost := ln.inner(ln.level) == nil; {
	case innermost && ln.explains(p) && ln.shows(p):
		passed = nothing
	case innermost && p.measured && p.size == nothing && p.smooth && ln.ceiling(interval.Point(p.locate(0.5)), false) == nothing:
		passed = nothing // exactly zero at one point, so between these edges
	case !innermost && ln.explains(p) && ln.shows(p) && ln.crestShows(p, floor):
	case p.size > floor+8:
		return false
	case len(ln.levels) > 1 && p.measured && ln.deep(p, floor) && ln.shows(p) && ln.crestShows(p, floor) && !ln.hunt(p, floor):
	case ln.small(p, floor):
	case innermost && p.measured && ln.blurred(p, floor) && ln.shows(p):
	case !innermost && p.measured && p.vanishes() && ln.shows(p):
	default:
		return false
	}
	p.cleared = passed
	return true
}

// explains reports whether the samples show the integrand's shape all along the
// panel. Where they are far below its top, they would not show a second peak.
func (ln *line) explains(p *panel) bool {
	const deepest = 40
	if !p.resolved || !p.smooth || ln.concave {
		return p.resolved && p.smooth
	}
	masses, best := p.masses()
	var depths column
	for i, mass := range &masses {
		depths[i] = elementary.Log(masses[best] - mass)
	}
	for i := 1; i < last; i++ {
		// One low sample may be a zero of the weight, or a boundary.
		low := masses[i] < masses[best]-deepest && min(masses[i-1], masses[i+1]) < masses[best]-deepest
		atBoundary := i == 1 && p.lo.kind == boundary || i == last-1 && p.hi.kind == boundary
		if low && (len(ln.levels) == 1 || !atBoundary && !straightAt(&depths, i)) {
			return false
		}
	}
	return true
}

// straightAt reports whether the logarithms of the samples' depths are nearly
// straight about the i-th. A peak between two samples bends them by about 1,
// however narrow it is.
func straightAt(depths *column, i int) bool {
	const bulge = 0.15
	s := &rule().nodes
	chord := depths[i-1] + (depths[i+1]-depths[i-1])*(s[i]-s[i-1])/(s[i+1]-s[i-1])
	return math.Abs(depths[i]-chord) < bulge
}

// examine looks closer at a panel that failed its audit, and reports whether it
// replaced it.
func (ln *line) examine(p *panel, floor float64) bool {
	if !p.measured {
		ln.measure(p)
		return false
	}
	if ln.splitAtEnd(p, math.Inf(1)) || ln.splitAtBounds(p) || ln.split(p, p.size >= min(floor, ln.seen) && !ln.explains(p)) {
		return true
	}
	p.error = max(p.error, ln.ceiling(interval.Interval{Lo: p.from, Hi: p.to}, false))
	return false
}

// ceiling bounds the logarithm of the integral over x and the levels inside.
func (ln *line) ceiling(x interval.Interval, sharp bool) float64 {
	ln.box[ln.variable] = x
	return ln.ceilingOf(ln.box, sharp)
}

// ceilingOf bounds the logarithm of the integral over a box, in which a single
// point counts as having unit width, and no weight as more than float64 holds.
func (in *integral) ceilingOf(b box, sharp bool) float64 {
	var e *formula.Encloser
	if sharp {
		e = in.integrand.model(b).Encloser
	} else {
		e = in.integrand.enclose(b)
	}
	most := highest(e)
	if most == nothing {
		return nothing
	}
	for _, l := range in.levels {
		if side := b[l.variable]; l.integer {
			most += elementary.Log1p(side.Hi - side.Lo)
		} else if !side.IsPoint() {
			most += elementary.Log(side.Hi - side.Lo)
		}
	}
	if math.IsNaN(most) { // undefined throughout, which sampling will report
		return math.Inf(1)
	}
	return most
}

// highest bounds the logarithm of the integrand over an encloser's last box.
func highest(e *formula.Encloser) float64 {
	logDensity, weight := e.Range(densityOutput).Hi, e.Range(weightOutput).Mag()
	if logDensity == nothing || weight == 0 {
		return nothing
	}
	return logDensity + elementary.Log(min(weight, math.MaxFloat64))
}

// small reports whether enclosures put every part of the panel below the floor.
// It cuts finest towards the end where the integrand is highest.
func (ln *line) small(p *panel, floor float64) bool {
	const mostCuts = 16
	share := 0.125
	if p.logarithmic {
		share = min(0.5, 1.5/math.Abs(p.span))
	}
	rising := p.tail > 0 || p.measured && p.heights[last] > p.heights[0]
	cuts := 0
	var below func(from, to, share float64) bool
	below = func(from, to, share float64) bool {
		if x := (interval.Interval{Lo: p.locate(from), Hi: p.locate(to)}); cuts > 0 || p.tail == 0 || !p.logarithmic {
			short := !p.logarithmic || math.Abs(p.span)*(to-from) < 1 // enough for a Taylor model
			if ln.ceiling(x, false) <= floor || cuts > 3 && short && ln.ceiling(x, true) <= floor {
				return true
			}
		}
		middle := from + share*(to-from)
		if rising {
			middle = to - share*(to-from)
		}
		cuts++
		return cuts < mostCuts && to-from > 1e-3 && below(from, middle, 0.25) && below(middle, to, 0.25)
	}
	return below(0, 1, share)
}

// deep reports whether the panel's samples lie far below the floor, with no sign
// of a peak between them. It serves with several unknowns, where enclosures must
// span the inner sides and often say little.
func (ln *line) deep(p *panel, floor float64) bool {
	// No peak that float64 can resolve has a flank as deep as the abyss, unless it is at 0. Short of
	// that, the samples must not be many decades apart.
	const margin, abyss, longest = 10, 1e22, 30
	if p.size > nothing && p.size < floor-abyss && ln.inner(ln.level) != nil {
		return p.lo.x > 0 || p.hi.x < 0 || ln.side.Lo == 0 || ln.side.Hi == 0
	}
	if p.size > floor || p.logarithmic && math.Abs(p.span) > longest {
		return false
	}
	var depths column
	for i, h := range &p.heights {
		if p.thorough && h == nothing { // a region may taper to nothing at an end
			h = p.heights[max(1, min(i, last-1))]
		}
		depths[i] = elementary.Log(floor + margin - h - elementary.Log(p.width(i)))
	}
	for i := 1; i < last; i++ {
		if !straightAt(&depths, i) {
			return false
		}
	}
	return true
}

// vanishes reports whether the integrand is zero at every sample of a panel that
// has no corner.
func (p *panel) vanishes() bool { return p.size == nothing && p.error == nothing }

// blurred reports whether overflow or rounding puts the enclosures of single
// points, at each end and in the middle, far above the samples there and too
// high for the floor. No split would sharpen them, so the samples must be trusted.
func (ln *line) blurred(p *panel, floor float64) bool {
	for _, i := range [3]int{points / 2, 0, last} {
		most := ln.ceiling(interval.Point(p.xs[i]), false)
		if most+elementary.Log(p.to-p.from) <= floor || most < p.heights[i]+1+1e-6*min(math.Abs(most), math.MaxFloat64) {
			return false
		}
	}
	return true
}
