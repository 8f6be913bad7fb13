package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// densityWitness integrates a described density between its jumps.
func (t *trial) densityWitness(d *robust.Description, breaks []float64) (prior, error) {
	factor := t.factor(d)
	for _, stretch := range d.Raised {
		breaks = append(breaks, stretch[0]-1e-9, stretch[0]+1e-9, stretch[1]-1e-9, stretch[1]+1e-9)
	}
	var masses []mass
	if len(t.axes) == 1 {
		masses = t.line(0, 1.0/8192, factor, breaks)
	} else {
		masses = t.plane(factor, breaks)
	}
	whole, least, most := total(masses), math.Inf(1), 0.0
	for i, m := range masses {
		f := factor(m.at)
		masses[i].weight, least, most = m.weight*f/whole, min(least, f), max(most, f)
	}
	if sum := total(masses); t.ratio && most > t.most*least*(1+1e-9) ||
		!t.ratio && (least < t.least*sum*(1-t.accuracy()) || most > t.most*sum*(1+t.accuracy())) {
		return nil, fmt.Errorf("has a density from %v to %v times the prior's", least/sum, most/sum)
	}
	return t.atoms(slices.DeleteFunc(masses, func(m mass) bool { return m.weight == 0 })), nil
}

// line returns the base prior along x at one z, with a break at each jump of the factor that a
// scan with the given step finds.
func (t *trial) line(z, step float64, factor func(point) float64, breaks []float64) []mass {
	a, at := t.axes[0], func(x float64) float64 { return factor(point{x, z}) }
	scan, breaks := steps(a.low, a.high, step, breaks), slices.Clip(breaks)
	from := at(scan[0])
	for k, end := range scan[1:] {
		for low, last := scan[k], at(end); from != last; from = at(low) {
			high := end
			for range 36 {
				if middle := (low + high) / 2; at(middle) == from {
					low = middle
				} else {
					high = middle
				}
			}
			low, breaks = high, append(breaks, high)
		}
	}
	return t.segment(point{0, z}, 0, a.low, a.high, breaks, func(p point) float64 {
		density := t.support.at(p)
		for _, d := range t.densities {
			density *= d.at(p)
		}
		return density
	})
}

// plane integrates lines over z by Simpson's rule, which it refines where the factor's mass bends.
func (t *trial) plane(factor func(point) float64, breaks []float64) (masses []mass) {
	type slice struct {
		z, mass float64
		nodes   prior
	}
	cut := func(z float64) slice {
		nodes := prior(t.line(z, 1.0/32, factor, breaks))
		return slice{z, nodes.mean(factor), nodes}
	}
	var refine func(a, c, e slice)
	refine = func(a, c, e slice) {
		b, d, width := cut((a.z+c.z)/2), cut((c.z+e.z)/2), e.z-a.z
		if width*math.Abs(a.mass-4*b.mass+6*c.mass-4*d.mass+e.mass) > 1e-5 {
			refine(a, b, c)
			refine(c, d, e)
			return
		}
		for i, s := range []slice{a, b, c, d, e} {
			masses = append(masses, s.nodes.scaled(width/12*[]float64{1, 4, 2, 4, 1}[i])...)
		}
	}
	ends := steps(t.axes[1].low, t.axes[1].high, 0.25, nil)
	for k, end := range ends[1:] { // the edges of events are among the ends
		refine(cut(ends[k]+1e-9), cut((ends[k]+end)/2), cut(end-1e-9))
	}
	return masses
}

// described returns the functions that a density's description speaks of, in the study's numbers.
func (t *trial) described(n map[string]float64) (quantity, logLikelihood func(point) float64, moments []func(point) float64) {
	f, likelihoodOver := t.quantity.framed, func(logUnit float64) func(point) float64 {
		return func(p point) float64 { return math.Exp(t.logLikelihood.at(p) - logUnit) }
	}
	quantity, logLikelihood = f, t.logLikelihood.at
	switch t.kind {
	case variance, deviation:
		quantity = squareAbout(f, n["centre"])
	case quantile:
		quantity = event("", func(p point) bool { return f(p) > n["cut"] != (t.level < 0.5) }).at
	case evidence:
		quantity, logLikelihood = likelihoodOver(n["log_unit"]), func(point) float64 { return 0 }
	}
	for _, l := range t.moments {
		moments = append(moments, l.framed)
	}
	for {
		of := func(name string) (float64, bool) { v, ok := n[fmt.Sprint(name, "_", len(moments)+1)]; return v, ok }
		logUnit, weighted := of("log_unit")
		centre, spread := of("centre")
		mean, held := of("mean")
		_, priced := of("price_1")
		switch {
		case held:
			moments = append(moments, func(p point) float64 { return (f(p) - mean) * likelihoodOver(logUnit)(p) })
		case weighted:
			moments = append(moments, likelihoodOver(logUnit))
		case spread:
			moments = append(moments, squareAbout(t.spreads[0].framed, centre))
		case priced:
			moments = append(moments, t.spreads[0].framed)
		default:
			return quantity, logLikelihood, moments
		}
	}
}

// factor returns a described density's multiple of the prior's.
func (t *trial) factor(d *robust.Description) func(point) float64 {
	type layer struct {
		weight, sign, level, logScale, threshold float64
		prices                                   []float64
	}
	var layers []layer
	n := d.Numbers
	quantity, logLikelihood, moments := t.described(n)
	for i := 1; n[fmt.Sprint("weight_", i)] > 0; i++ {
		of := func(name string) float64 { return n[fmt.Sprint(name, "_", i)] }
		l := layer{of("weight"), of("sign"), of("level"), of("log_scale"), of("threshold"), nil}
		for j := range moments {
			l.prices = append(l.prices, n[fmt.Sprint("price_", i, "_", j+1)])
		}
		layers = append(layers, l)
	}
	if n["sign"] != 0 {
		layers = []layer{{weight: 1, sign: n["sign"], level: n["level"]}}
	}
	low, high, values := n["low"], n["high"], make([]float64, len(moments))
	return func(p point) float64 {
		sum, q, log := d.Base, quantity(p), logLikelihood(p)
		for j, moment := range moments {
			values[j] = moment(p)
		}
		for _, l := range layers {
			pricing := (l.sign*q - l.level) * math.Exp(log-l.logScale)
			for j, price := range l.prices {
				pricing -= price * values[j]
			}
			if pricing > l.threshold {
				sum += l.weight * high
			} else {
				sum += l.weight * low
			}
		}
		return sum
	}
}
