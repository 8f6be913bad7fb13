package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/robust"
)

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
		masses = t.atoms(t.base(t.axes, breaks)).scaled(1 - t.eps)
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
		if t.independent && math.Abs(here-weightAt(x, anywhere)*weightAt(anywhere, z)) > 1e-12*here {
			return nil, errors.New("is not a product")
		}
	}
	return masses, nil
}
