package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// errUnread marks a density whose description refers to an inner search's quantity.
var errUnread = errors.New("the witness cannot be rebuilt from its description")

func pointOf(a robust.Atom) (p point) {
	copy(p[:], a.At)
	return p
}

func atomsOf(b robust.Bound) []robust.Atom {
	if b.Description != nil {
		return b.Description.Atoms
	}
	return b.Witness
}

// witness rebuilds a bound's prior as its reader would. The error says how it is not of the class's form.
func (t *trial) witness(b robust.Bound, breaks []float64) (prior, error) {
	if t.most > 0 {
		return t.densityWitness(b.Description, breaks)
	}
	var masses []mass
	var ends prior
	if t.eps < 1 {
		masses = t.atoms(t.base(t.axes[0].low, t.axes[0].high, breaks)).scaled(1 - t.eps)
	}
	for _, a := range atomsOf(b) {
		p := t.spread(pointOf(a), breaks)
		if p == nil || !(a.Weight > 0) {
			return nil, fmt.Errorf("has the atom %v off the support", a)
		}
		masses, ends = append(masses, p.scaled(a.Weight)...), append(ends, mass{weight: a.Weight, at: pointOf(a)})
	}
	if sum := total(masses); !(math.Abs(sum-1) < 1e-12) {
		return nil, fmt.Errorf("has a total weight of %v", sum)
	}
	for _, m := range ends {
		weightAt := func(x, z func(float64) bool) float64 {
			return ends.mean(event("", func(p point) bool { return x(p[0]) && z(p[1]) }).at)
		}
		equal := func(c float64) func(float64) bool {
			return func(x float64) bool { return math.Abs(x-c) <= 1e-14*(1+math.Abs(c)) }
		}
		x, z, anywhere := equal(m.at[0]), equal(m.at[1]), func(float64) bool { return true }
		here := weightAt(x, z)
		if t.symmetric && math.Abs(here-weightAt(equal(2*centre-m.at[0]), z)) > 1e-12*here {
			return nil, errors.New("is not symmetric")
		}
		if t.class == independent && math.Abs(here-weightAt(x, anywhere)*weightAt(anywhere, z)) > 1e-12*here {
			return nil, errors.New("is not a product")
		}
	}
	return masses, nil
}

// densityWitness integrates a described density between its jumps.
func (t *trial) densityWitness(d *robust.Description, breaks []float64) (prior, error) {
	if t.kind != mean && d.Numbers != nil {
		return nil, errUnread
	}
	a, factor := t.axes[0], t.factor(d)
	for _, stretch := range d.Raised {
		breaks = append(breaks, stretch[0]-1e-9, stretch[0]+1e-9, stretch[1]-1e-9, stretch[1]+1e-9)
	}
	scan := steps(a.low, a.high, 1.0/8192, breaks)
	for k, end := range scan[1:] {
		for low := scan[k]; factor(low) != factor(end); {
			from, high := factor(low), end
			for range 45 {
				if middle := (low + high) / 2; factor(middle) == from {
					low = middle
				} else {
					high = middle
				}
			}
			low, breaks = high, append(breaks, high)
		}
	}
	masses := t.base(a.low, a.high, breaks)
	whole, least, most := total(masses), math.Inf(1), 0.0
	for i, m := range masses {
		f := factor(m.at[0])
		masses[i].weight, least, most = m.weight*f/whole, min(least, f), max(most, f)
	}
	if sum := total(masses); t.class == densityRatio && most > t.most*least*(1+1e-9) ||
		t.class == densityBounds && (least < t.least*sum*(1-1e-6) || most > t.most*sum*(1+1e-6)) {
		return nil, fmt.Errorf("has a density from %v to %v times the prior's", least/sum, most/sum)
	}
	return t.atoms(slices.DeleteFunc(masses, func(m mass) bool { return m.weight == 0 })), nil
}

// factor returns a described density's multiple of the prior's.
func (t *trial) factor(d *robust.Description) func(x float64) float64 {
	type layer struct {
		weight, sign, level, logScale, threshold float64
		prices                                   []float64
	}
	var layers []layer
	n := d.Numbers
	for i := 1; n[fmt.Sprint("weight_", i)] > 0; i++ {
		of := func(name string) float64 { return n[fmt.Sprint(name, "_", i)] }
		l := layer{of("weight"), of("sign"), of("level"), of("log_scale"), of("threshold"), nil}
		for j := range t.moments {
			l.prices = append(l.prices, n[fmt.Sprint("price_", i, "_", j+1)])
		}
		layers = append(layers, l)
	}
	if n["sign"] != 0 {
		layers = []layer{{weight: 1, sign: n["sign"], level: n["level"]}}
	}
	low, high := n["low"], n["high"]
	return func(x float64) float64 {
		p, sum := point{x}, d.Base
		for _, l := range layers {
			pricing := (l.sign*t.quantity.at(p) - l.level) * math.Exp(t.logLikelihood.at(p)-l.logScale)
			for j, price := range l.prices {
				pricing -= price * t.moments[j].f(p)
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
