package constraints

// NewContamination returns the constraint that the prior is 1 - eps times the
// base prior, plus eps times any other. Eps is from 0 to 1.
func NewContamination(name string, eps float64) Constraint {
	return neighbourhood{named(name), Neighbourhood{Kind: Contamination, Low: 1 - eps, High: eps}}
}

func readContamination(c Call) (Constraint, error) {
	eps, err := c.Number(c.Args[0])
	if err != nil {
		return nil, err
	}
	if eps < 0 || eps > 1 {
		return nil, c.Errorf("the eps of contamination is %v", eps).Fix("give a share from 0 to 1, such as 0.1")
	}
	return NewContamination(c.Name, eps), nil
}
