package gaussian

import (
	"slices"
	"sync"

	"github.com/bip/bip/pkg/operator"
)

// keptInformation holds BᵀB for problems that differ at most in their data and priors.
type keptInformation struct {
	once  sync.Once
	upper []float64
}

// Keeping returns a problem whose copies form the product AᵀN⁻¹A only once between them, at the
// cost of its memory. They must not change Operator or Noise.
func (p Problem) Keeping() Problem {
	p.kept = new(keptInformation)
	return p
}

// information returns the upper triangle of BᵀB, in an n x n array that the caller may change.
func (s *system) information() []float64 {
	if s.kept == nil || s.Coupling != nil {
		return s.formInformation()
	}
	s.kept.once.Do(func() { s.kept.upper = s.formInformation() })
	return slices.Clone(s.kept.upper)
}

func (s *system) formInformation() []float64 {
	if !slices.Equal(s.weight[1:], s.weight[:s.m-1]) {
		return operator.Gram(s.a, squares(s.weight, s.m)).RawSymmetric().Data
	}
	return operator.Gram(operator.Scaled{Factor: s.weight[0], Of: s.a}, nil).RawSymmetric().Data
}
