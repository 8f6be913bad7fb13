package constraints

// NewPlausible returns the constraint that a prior has at least alpha times the
// evidence of the best one that meets the other constraints. Alpha is above 0
// and at most 1.
func NewPlausible(name string, alpha float64) Constraint { return plausible{named(name), alpha} }

type plausible struct {
	named
	alpha float64
}

func (p plausible) Restrict(class *Class) { class.Plausible = max(class.Plausible, p.alpha) }

func readPlausible(c Call) (Constraint, error) {
	alpha, err := c.Number(c.Args[0])
	if err != nil {
		return nil, err
	}
	if alpha <= 0 || alpha > 1 {
		return nil, c.Errorf("the alpha of plausible is %v", alpha).Fix("give a share above 0 and at most 1, such as 0.1")
	}
	return NewPlausible(c.Name, alpha), nil
}
