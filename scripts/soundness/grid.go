package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
)

// part is one of the distributions whose mixtures make up a class, with the limits of its weight.
type part struct {
	prior       prior
	least, most float64
}

func mix(parts []part, weights []float64) prior {
	var masses []mass
	for i, p := range parts {
		if weights[i] > 1e-13 { // anything less is the simplex method's rounding
			masses = append(masses, p.prior.scaled(weights[i])...)
		}
	}
	return normalised(masses)
}

// steps returns the ends, and between them the multiples of step and the extra places.
func steps(low, high, step float64, extra []float64) []float64 {
	list := append([]float64{low, high}, extra...)
	for x := math.Ceil(low/step) * step; x < high; x += step {
		list = append(list, x)
	}
	list = slices.DeleteFunc(list, func(x float64) bool { return !(low <= x && x <= high) })
	slices.Sort(list)
	return slices.Compact(list)
}

// gauss is a Gauss-Legendre rule on [0, 1].
type gauss struct{ nodes, weights []float64 }

func newGauss(n int) gauss {
	g := gauss{make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(g.nodes, g.weights, 0, 1)
	return g
}

var fineRule, planeRule = newGauss(10), newGauss(6)

// segment returns nodes that integrate over unknown i from low to high, with the other held as in at.
func (t *trial) segment(at point, i int, low, high float64, breaks []float64, density func(point) float64) (masses []mass) {
	ends, rule := steps(low, high, 0.25, breaks), fineRule
	if len(t.axes) == 2 && t.hasBase() {
		rule = planeRule
	}
	for k, end := range ends[1:] {
		for j, x := range rule.nodes {
			at[i] = ends[k] + x*(end-ends[k])
			if w := rule.weights[j] * (end - ends[k]) * density(at); w > 0 {
				masses = append(masses, mass{weight: w, at: at})
			}
		}
	}
	return masses
}

// base returns the study's prior within a box, cut to the support and not normalised.
func (t *trial) base(box []axis, breaks []float64) (masses []mass) {
	along := t.segment(point{}, 0, box[0].low, box[0].high, breaks, func(p point) float64 { return t.densities[0].at(p) * t.support.at(p) })
	if len(box) == 1 {
		return along
	}
	for _, m := range along {
		across := prior(t.segment(m.at, 1, box[1].low, box[1].high, nil, t.densities[1].at))
		if t.keeps { // its density may depend on x, and is normalised at each
			across = normalised(across)
		}
		masses = append(masses, across.scaled(m.weight)...)
	}
	return masses
}

func (t *trial) allows(p point) bool {
	for i, a := range t.axes {
		if !t.endless && !(a.low <= p[i] && p[i] <= a.high) || a.integer && p[i] != math.Round(p[i]) {
			return false
		}
	}
	return t.support.at(p) == 1
}

// spread returns the distribution that a point stands for, or nil if it leaves the support.
func (t *trial) spread(at point, breaks []float64) prior {
	masses := []mass{{weight: 1, at: at}}
	switch {
	case t.keeps:
		at[1] = 0
		masses = t.segment(at, 1, t.axes[1].low, t.axes[1].high, nil, t.densities[1].at)
	case t.unimodal && at[0] != centre:
		masses = t.segment(at, 0, min(centre, at[0]), max(centre, at[0]), breaks, func(point) float64 { return 1 })
		for i, m := range masses { // a node rounds onto the mode if the segment is only ulps long
			if m.at[0] == centre {
				masses[i].at = at
			}
		}
	}
	if !t.allows(at) || slices.ContainsFunc(masses, func(m mass) bool { return !t.allows(m.at) }) {
		return nil
	}
	return t.atoms(masses)
}

// places returns the grid of one unknown: even steps, both sides of every place where an
// edge may be, and the surroundings of some points.
func (t *trial) places(i int, near []point) []float64 {
	a := t.axes[i]
	if a.integer {
		return steps(a.low, a.high, 1, nil)
	}
	var extra []float64
	for _, p := range near {
		extra = append(extra, p[i]-3e-3, p[i], p[i]+3e-3)
	}
	step := 1.0 / 64
	switch {
	case len(t.axes) == 2 && t.unimodal:
		return steps(a.low, a.high, 0.5, extra)
	case len(t.axes) == 2 && !t.independent && !t.keeps:
		return steps(a.low, a.high, 0.25, extra)
	case t.unimodal || t.keeps:
		step = 1.0 / 8
	}
	for _, x := range steps(a.low, a.high, 0.25, nil) {
		extra = append(extra, x-0x1p-24, x+0x1p-24)
	}
	return steps(a.low, a.high, step, extra)
}

// parts returns the class on a grid, without its moments. The grid is finer near the given
// points, and quadrature breaks at them.
func (t *trial) parts(near []point) (parts []part) {
	breaks := make([]float64, len(near))
	for i, p := range near {
		breaks[i] = p[0]
	}
	if t.most > 0 {
		return t.cells(breaks)
	}
	if t.eps < 1 {
		parts = append(parts, part{t.atoms(t.base(t.axes, breaks)), 1 - t.eps, 1 - t.eps})
	}
	others := []float64{0}
	if len(t.axes) == 2 && !t.keeps {
		others = t.places(1, near)
	}
	for _, x := range t.places(0, near) {
		for _, z := range others {
			p := t.spread(point{x, z}, breaks)
			if t.symmetric && p != nil {
				mirror := t.spread(point{2*centre - x, z}, breaks)
				if mirror == nil || 2*centre-(2*centre-x) != x {
					continue
				}
				p = append(p.scaled(0.5), mirror.scaled(0.5)...)
			}
			if p != nil {
				parts = append(parts, part{p, 0, math.Inf(1)})
			}
		}
	}
	return parts
}

// cells cuts the base prior into parts whose weights are limited as its density is.
func (t *trial) cells(breaks []float64) (parts []part) {
	step, across := 1.0/32, []float64{0, 0}
	if len(t.axes) == 2 {
		step, across = 0.25, steps(t.axes[1].low, t.axes[1].high, 0.25, nil)
	}
	whole, along := total(t.base(t.axes, nil)), steps(t.axes[0].low, t.axes[0].high, step, breaks)
	for k, x := range along[1:] {
		for j, z := range across[1:] {
			box := []axis{{low: along[k], high: x}, {low: across[j], high: z}}
			if cell := t.base(box[:len(t.axes)], nil); cell != nil {
				share := total(cell) / whole
				parts = append(parts, part{t.atoms(cell), t.least * share, t.most * share})
			}
		}
	}
	return parts
}

// marginalParts returns each place of unknown i, times the other's marginal under a prior.
func (t *trial) marginalParts(i int, under prior, near []point) (parts []part) {
	values, weights := under.marginal(1 - i)
	for _, x := range t.places(i, near) {
		masses := make([]mass, len(values))
		for k := range masses {
			masses[k].weight, masses[k].at[i], masses[k].at[1-i] = weights[k], x, values[k]
		}
		if !slices.ContainsFunc(masses, func(m mass) bool { return !t.allows(m.at) }) {
			parts = append(parts, part{t.atoms(masses), 0, math.Inf(1)})
		}
	}
	return parts
}
