package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// tailsFall reports whether the density dies away fast enough for a variance to exist, along each axis
// and towards each end of the ranges. However faint a tail is, a mean can fail to exist on its strength.
func (s *surface) tailsFall(l *lattice) bool {
	const near, leastPower = 1e25, 8
	for v, side := range s.Ranges {
		for _, end := range [2]float64{side.Lo, side.Hi} {
			if !math.IsInf(end, 0) {
				continue
			}
			nearer, further := l.centre, l.centre
			nearer[v], further[v] = math.Copysign(near, end), math.Copysign(farthest, end)
			if h := s.heights(nearer, further); h[1] > nothing && !(h[1] < h[0]-leastPower*elementary.Log(farthest/near)) {
				return false
			}
		}
	}
	return true
}

// A surround is the space about a lattice. Where the heap is a thin ridge, its second coordinate is the
// second variable less slant times the first, so that boxes follow the ridge.
type surround struct {
	*lattice
	slant float64
	// origin is the centre of the heap, and unit the extent of a site, in those coordinates.
	origin, unit place
}

func newSurround(l *lattice) *surround {
	const thin = 4
	s := &surround{lattice: l, origin: l.centre, unit: place{l.across[0], math.Abs(l.across[1]) + l.along[1]}}
	if last := l.Ranges[l.dim()-1]; s.unit[1] > thin*l.along[1] && math.IsInf(last.Lo, -1) && math.IsInf(last.Hi, 1) {
		s.slant, s.unit[1] = l.across[1]/l.across[0], l.along[1]
		s.origin[1] -= s.slant * l.centre[0]
	}
	return s
}

// clear reports whether there is no mass that the lattice has missed. It cuts the ranges into boxes
// until each has too low a ceiling to matter, or else is calm and either within the lattice or without a peak.
//
// A box is calm if no bend or wave spans more than one feature, and its enclosure is narrow for so long a formula.
// The log-density there is then all but quadratic, and a few samples show it. Enclosures alone would need more boxes the more rows there are.
func (s *surround) clear() bool {
	// Between the lowest sites, the heap itself may rise by flank.
	const mostBoxes, leastCalm, calmPerStep, flank, enclosureCost = 16_000, 20, 0.2, 5, 3
	e := s.encloser(s.Audited, s.slant)
	if e == nil {
		return false
	}
	floor, calm := s.logMass()+elementary.Log(usualTolerance/100), max(leastCalm, calmPerStep*float64(s.cost))
	var whole box
	for v, side := range s.Ranges {
		whole = append(whole, newLevel(0, v, side, false, 1).inside)
	}
	for open, tried := []box{whole}, 0; len(open) > 0; tried++ {
		if tried > mostBoxes || s.stop != nil {
			return false
		}
		b := open[len(open)-1]
		open = open[:len(open)-1]
		s.charge(1, enclosureCost*s.cost)
		lo, hi := e.Over(b)
		if hi+logVolume(b) <= floor {
			continue
		}
		ninths := s.ninths(b)
		if !(hi-lo <= calm && e.Features(b) <= 1) {
			if s.small(b, 0.1) && s.covers(ninths[0]) { // too fine a feature for the lattice
				return false
			}
			open = append(open, s.halve(b)...)
			continue
		}
		if !slices.ContainsFunc(ninths, func(at place) bool { return !s.covers(at) }) {
			continue
		}
		samples := s.heights(ninths...)
		for k, height := range samples {
			if !(height < s.top-latticeDepth+flank) && !s.covers(ninths[k]) {
				return false
			}
		}
		if !barren(b, whole, samples, floor) {
			open = append(open, s.halve(b)...)
		}
	}
	return true
}

func logVolume(b box) (sum float64) {
	for _, side := range b {
		sum += elementary.Log(side.Hi - side.Lo)
	}
	return sum
}

// ninths returns the ends and the middle of a box along each axis, the first varying fastest.
func (s *surround) ninths(b box) (places []place) {
	for k := range 6*len(b) - 3 {
		var at place
		for v, side := range b {
			at[v] = [3]float64{side.Lo, side.Mid(), side.Hi}[[2]int{k % 3, k / 3}[v]]
		}
		at[1] += s.slant * at[0]
		places = append(places, at)
	}
	return places
}

// barren reports whether the samples of a calm box show it to be below the floor, or else to
// slope throughout, towards a neighbour whose own audit will meet any peak.
func barren(b, whole box, samples []float64, floor float64) bool {
	highest := slices.Max(samples)
	for v, side := range b {
		stride := 1 + 2*v
		least, most, bend := math.Inf(1), math.Inf(-1), 0.0
		for line := range len(samples) / 3 {
			first := line * (4 - stride)
			before, after := samples[first+stride]-samples[first], samples[first+2*stride]-samples[first+stride]
			least, most, bend = min(least, before, after), max(most, before, after), max(bend, math.Abs(after-before))
		}
		// A parabola's slope at an end differs from that of its nearer half by half the bend.
		margin := 0.6*bend + 0.1*(most-least)
		if least > margin && side.Hi < whole[v].Hi || most < -margin && side.Lo > whole[v].Lo {
			return true
		}
		highest += bend / 2
	}
	return highest+logVolume(b) <= floor
}

// outlook is a scale for a variable that is even within some 30 sites of the heap, and logarithmic beyond.
func (s *surround) outlook(v int, x float64) float64 {
	return math.Asinh((x - s.origin[v]) / (nearSites * s.unit[v]))
}

const nearSites = 30

// small reports whether a box is no more than so many sites wide.
func (s *surround) small(b box, sites float64) bool {
	for v, side := range b {
		if side.Width() > sites*s.unit[v] {
			return false
		}
	}
	return true
}

// halve cuts a box across the side that looks longest from the heap. If it is small already, the
// formula mostly magnifies a factor near 0, so sides are then measured against their own values too.
func (s *surround) halve(b box) []box {
	const few = 4
	v, most := 0, 0.0
	for i, side := range b {
		length := s.outlook(i, side.Hi) - s.outlook(i, side.Lo)
		if side.Lo > 0 && side.Lo < s.origin[i] { // A scale takes many orders of magnitude to reach 0.
			length = max(length, min(math.Log(side.Hi/side.Lo)/20, 1))
		}
		if s.small(b, few) {
			length = side.Width() / side.Mag() * math.Pow(side.Width()/s.unit[i], 0.15)
		}
		if length > most {
			v, most = i, length
		}
	}
	low, high, side := slices.Clone(b), slices.Clone(b), b[v]
	// All that lies well beyond the near end can mostly be dismissed at once.
	from, to := s.outlook(v, side.Lo), s.outlook(v, side.Hi)
	reach := few * (1 + max(0, from, -to))
	middle := s.origin[v] + nearSites*s.unit[v]*math.Sinh(max(-reach, min((from+to)/2, reach)))
	if share := side.Hi / s.origin[v]; side.Lo > 0 && share > 0 && share < 0.5 { // a scale, on its way to 0
		middle = max(side.Hi*share, math.Sqrt(side.Lo*side.Hi))
	}
	if !(side.Lo < middle && middle < side.Hi) {
		middle = formula.Middle(side)
	}
	low[v].Hi, high[v].Lo = middle, middle
	return []box{low, high}
}
