package constraints

import (
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
)

// NewIndependent returns the constraint that groups of variables, which must not
// overlap, are independent of each other.
func NewIndependent(name string, groups ...[]int) Constraint {
	return independent{named(name), Independence{Groups: groups}}
}

type independent struct {
	named
	Independence
}

func (i independent) Restrict(class *Class) {
	class.Independence = append(class.Independence, i.Independence)
}

// readIndependent makes a group of each list, and of each scalar outside a list.
func readIndependent(c Call) (Constraint, error) {
	var groups [][]int
	seen := map[int]bool{}
	for _, arg := range c.Args {
		variables, err := c.Variables(arg)
		if err != nil {
			return nil, err
		}
		for _, i := range variables {
			if seen[i] {
				return nil, c.Errorf("independent names %s twice", c.Model.Graph.Domain()[i].Name).Fix("put each unknown in one place")
			}
			seen[i] = true
		}
		if _, grouped := arg.(*syntax.List); grouped {
			groups = append(groups, variables)
		} else {
			groups = slices.AppendSeq(groups, slices.Chunk(variables, 1))
		}
	}
	if len(groups) < 2 {
		return nil, c.Errorf("independent needs at least two unknowns or groups").Fix("write independent(a, b), or independent([a, b], c) where a and b may depend on each other")
	}
	for i, group := range groups {
		for _, scalar := range group {
			if atoms, variable := c.Model.PointMasses(scalar); atoms != nil {
				groups[i] = append(groups[i], variable)
			}
		}
	}
	return NewIndependent(c.Name, groups...), nil
}
