package constraints

import "github.com/bip/bip/pkg/formula"

// A Moment is the condition Low <= E[F] <= High. An end may be infinite.
type Moment struct {
	F         formula.Node
	Low, High float64
	// Given is set on a moment that stands for a limit on a conditional mean.
	Given *Given
}

// NewMoment returns the constraint low <= E[f] <= high. A probability is the
// mean of an event.
func NewMoment(name string, f formula.Node, low, high float64) Constraint {
	return moment{name, Moment{F: f, Low: low, High: high}}
}

type moment struct {
	name string
	Moment
}

func (m moment) Name() string { return m.name }

func (m moment) Restrict(class *Class) { class.Moments = append(class.Moments, m.Moment) }
