package constraints

// NewUnimodal returns the constraint that the prior's density along a variable
// never rises away from the mode, where it may have a point mass.
func NewUnimodal(name string, variable int, mode float64) Constraint {
	return shape{named(name), Shape{Kind: Unimodal, Variable: variable, Centre: mode}}
}

func readUnimodal(c Call) (Constraint, error) { return c.shapes("mode", NewUnimodal) }
