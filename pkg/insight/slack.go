package insight

import (
	"slices"
	"strings"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Slack returns, in the form of [Change.Off], the constraints on moments that the witnesses of both ends
// meet with room to spare. It is empty unless both are discrete.
func Slack(g *formula.Graph, list []constraints.Constraint, witnesses [2][]robust.Atom) string {
	const room = 1e-6
	if len(witnesses[0]) == 0 || len(witnesses[1]) == 0 {
		return ""
	}
	tight := func(m constraints.Moment) bool {
		if g.HasCall(m.F) { // it would cost calls of an external model
			return true
		}
		return slices.ContainsFunc(witnesses[:], func(atoms []robust.Atom) bool {
			mean, size := witness{g, robust.Bound{Witness: atoms}}.average(m.F)
			return !(min(mean-m.Low, m.High-mean) > room*size)
		})
	}
	slack := slices.Repeat([]byte{'0'}, len(list))
	for i := range list {
		if moments := constraints.Of(list[i : i+1]).Moments; len(moments) > 0 && !slices.ContainsFunc(moments, tight) {
			slack[i] = '1'
		}
	}
	return string(slack)
}

// withoutSlack returns the range without all the slack constraints at once. If that is the present one, so is
// the range without any one of them. It reports false if they must be left out one by one.
func (b binding) withoutSlack() (r Range, same bool) {
	const fewest = 3 // two solves stand in for theirs
	if strings.Count(b.now.Slack, "1") < fewest {
		return r, false
	}
	same = true
	for side := range r.Ends {
		found := b.solve(Change{Kind: Without, Off: b.now.Slack, Only: only(side)})
		r.Ends[side] = found.Ends[side]
		same = same && found.Ends[side].Status != robust.Stopped && !b.moves(side, found)
	}
	if r.Has(robust.Searching) {
		return Pending(), true
	}
	return r, same
}
