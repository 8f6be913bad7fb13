package constraints

import (
	"math"

	"github.com/bip/bip/pkg/formula"
)

// Given tells how a moment came from a limit on E[f given Event]: its F is
// f - Limit where the event holds, and 0 elsewhere.
type Given struct {
	Event formula.Node
	Limit float64
}

// NewConditional returns the constraint low <= E[f given event] <= high. An end
// may be infinite. A prior that gives the event no chance meets it.
func NewConditional(name string, g *formula.Graph, f, event formula.Node, low, high float64) Constraint {
	var parts []Constraint
	add := func(limit, least, most float64) {
		if !math.IsInf(limit, 0) {
			excess := g.Where(event, g.Sub(f, g.Const(limit)), g.Const(0))
			parts = append(parts, moment{name, Moment{F: excess, Low: least, High: most, Given: &Given{event, limit}}})
		}
	}
	if low == high {
		add(low, 0, 0)
	} else {
		add(low, 0, math.Inf(1))
		add(high, math.Inf(-1), 0)
	}
	return Join(name, parts...)
}
