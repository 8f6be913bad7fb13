package constraints

// NewDensityRatio returns the constraint that the prior is proportional to a
// measure between the base prior and k times it. K is 1 or more.
func NewDensityRatio(name string, k float64) Constraint {
	return neighbourhood{named(name), Neighbourhood{Kind: DensityRatio, Low: 1, High: k}}
}

func readDensityRatio(c Call) (Constraint, error) {
	k, err := c.Number(c.Args[0])
	if err != nil {
		return nil, err
	}
	if k < 1 {
		return nil, c.Errorf("the k of density_ratio is %v", k).Fix("give a factor of 1 or more, such as 2")
	}
	return NewDensityRatio(c.Name, k), nil
}
