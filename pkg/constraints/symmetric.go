package constraints

// NewSymmetric returns the constraint that reflecting a variable about the
// centre leaves the prior as it is.
func NewSymmetric(name string, variable int, centre float64) Constraint {
	return shape{named(name), Shape{Kind: Symmetric, Variable: variable, Centre: centre}}
}

func readSymmetric(c Call) (Constraint, error) { return c.shapes("centre", NewSymmetric) }
