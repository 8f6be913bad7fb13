package constraints

import "github.com/bip/bip/pkg/formula"

// NewSupport returns the constraint that an event has probability one.
func NewSupport(name string, event formula.Node) Constraint { return support{name, event} }

type support struct {
	name  string
	event formula.Node
}

func (s support) Name() string { return s.name }

func (s support) Restrict(class *Class) { class.Support = append(class.Support, s.event) }
