package constraints

// NewDensityBounds returns the constraint that the prior's density is between a
// and b times the base prior's, where 0 <= a <= 1 <= b.
func NewDensityBounds(name string, a, b float64) Constraint {
	return neighbourhood{named(name), Neighbourhood{Kind: DensityBounds, Low: a, High: b}}
}

func readDensityBounds(c Call) (Constraint, error) {
	a, err := c.Number(c.Args[0])
	if err != nil {
		return nil, err
	}
	b, err := c.Number(c.Args[1])
	switch {
	case err != nil:
		return nil, err
	case a < 0 || a > 1:
		return nil, c.Errorf("the a of density_bounds is %v", a).Fix("give a factor from 0 to 1, as in density_bounds(0.5, 2)")
	case b < 1:
		return nil, c.Errorf("the b of density_bounds is %v", b).Fix("give a factor of 1 or more, as in density_bounds(0.5, 2)")
	}
	return NewDensityBounds(c.Name, a, b), nil
}
