package insight

import (
	"bytes"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/robust"
)

// An Effect is what one constraint does to the range of a quantity.
type Effect struct {
	// Without is the range when this constraint alone is left out.
	Without Range `cbor:"1,keyasint"`
	// Ends holds its part at the lower end and at the upper.
	Ends [2]Hold `cbor:"2,keyasint"`
}

// A Hold is a constraint's part at one end of a range.
type Hold struct {
	// Known is false while, or if, the end cannot be had with the constraint and without it.
	Known bool `cbor:"1,keyasint,omitempty"`
	// Binding reports that the end moves if the constraint is left out, either alone
	// or together with one of those in With, which do the same work.
	Binding bool  `cbor:"2,keyasint,omitempty"`
	With    []int `cbor:"3,keyasint,omitempty"`
	// Prices holds one for each limit that counts, the active one first. It is empty
	// if the constraint has no limit or the end has no slope, and a single 0 if the
	// constraint can be loosened for nothing.
	Prices []Price `cbor:"4,keyasint,omitempty"`
}

// Price returns the price of the active limit, whose numbers are NaN if there is none.
func (h Hold) Price() Price {
	if len(h.Prices) == 0 {
		return Price{Limit: math.NaN(), Slope: math.NaN(), Error: math.NaN()}
	}
	return h.Prices[0]
}

// Binding returns the effect of each constraint, given its limits and the range now.
func Binding(now Range, limits [][]Limit, solve Solver) []Effect {
	b := binding{now: now, solve: solve, effects: make([]Effect, len(limits))}
	spared, same := b.withoutSlack()
	for i := range limits {
		if b.effects[i].Without = spared; !same || now.Slack[i] != '1' {
			b.effects[i].Without = solve(b.without(robust.BothSides, i))
		}
	}
	for side, end := range now.Ends {
		if end.Status == robust.Stopped { // a search that was cut short shows only what it has reached
			continue
		}
		var idle []int
		for i := range b.effects {
			without, hold := &b.effects[i].Without, &b.effects[i].Ends[side]
			status := without.Ends[side].Status
			hold.Binding = b.moves(side, *without)
			hold.Known = hold.Binding || status != robust.Searching && status != robust.Stopped
			if hold.Known && !hold.Binding {
				without.Ends[side].Value = end.Value
			}
			switch {
			case !numeric.Finite(end.Value) || status == robust.Searching:
			case hold.Known && !hold.Binding:
				if idle = append(idle, i); len(limits[i]) > 0 {
					hold.Prices = []Price{{Limit: math.NaN()}}
				}
			default:
				hold.Prices = prices(now, side, i, limits[i], solve)
				if math.Abs(hold.Price().Slope) > 0 {
					hold.Known, hold.Binding = true, true
				}
			}
		}
		b.findJoint(side, idle)
	}
	return b.effects
}

type binding struct {
	now     Range
	solve   Solver
	effects []Effect
}

func (b binding) without(sides robust.Sides, constraints ...int) Change {
	off := bytes.Repeat([]byte{'0'}, len(b.effects))
	for _, i := range constraints {
		off[i] = '1'
	}
	return Change{Kind: Without, Off: string(off), Only: sides}
}

// moves reports whether an end of r differs from the present one. Leaving a
// constraint out can narrow a range, since shapes apply to another prior once
// contamination is gone; but without a proof, that is a search that fell short.
func (b binding) moves(side int, r Range) bool {
	before, after := b.now.Ends[side], r.Ends[side]
	gain, doubt := outward(side)*(after.Value-before.Value), max(before.Doubt, after.Doubt)
	return gain > doubt || gain < -2*doubt && after.Status == robust.Certified
}

// findJoint looks, among constraints of which each can be spared, for those that
// cannot be spared together.
func (b binding) findJoint(side int, idle []int) {
	const mostForPairs = 12
	if len(idle) < 2 || !b.moves(side, b.solve(b.without(only(side), idle...))) {
		return
	}
	// suffices reports whether idle[k] holds the end without the other idle ones.
	suffices := func(k int) bool {
		if len(idle) == 2 {
			return true
		}
		r := b.solve(b.without(only(side), slices.Concat(idle[:k], idle[k+1:])...))
		return numeric.Finite(r.Ends[side].Value) && r.Ends[side].Status != robust.Searching && !b.moves(side, r)
	}
	enough := make([]bool, len(idle))
	for k := range idle {
		enough[k] = suffices(k)
	}
	for k, i := range idle {
		for l, j := range idle[:k] {
			if enough[k] && enough[l] || len(idle) <= mostForPairs && b.moves(side, b.solve(b.without(only(side), i, j))) {
				first, second := &b.effects[j].Ends[side], &b.effects[i].Ends[side]
				first.Binding, first.With = true, append(first.With, i)
				second.Binding, second.With = true, append(second.With, j)
			}
		}
	}
}
