package gaussian

import (
	"slices"
	"sync"

	"github.com/bip/bip/pkg/operator"
)

// keptInformation holds BᵀB for problems that differ at most in their data and priors.
type keptInformation struct {
	mu    sync.Mutex
	upper []float64
	// uses counts those that are to come. The last takes the array itself.
	uses int
}

// Keeping returns a problem whose copies form the product AᵀN⁻¹A only once between them for so many
// factorisations, at the cost of its memory. They must not change Operator or Noise.
func (p Problem) Keeping(factorisations int) Problem {
	p.kept = &keptInformation{uses: factorisations}
	return p
}

// information returns the upper triangle of BᵀB, in an n x n array that the caller may change.
func (s *system) information() (upper []float64) {
	k := s.kept
	if k == nil || s.Coupling != nil {
		return s.formInformation()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.upper == nil {
		k.upper = s.formInformation()
	}
	if k.uses--; k.uses > 0 {
		return slices.Clone(k.upper)
	}
	upper, k.upper = k.upper, nil
	return upper
}

func (s *system) formInformation() []float64 {
	if !slices.Equal(s.weight[1:], s.weight[:s.m-1]) {
		return operator.Gram(s.a, squares(s.weight, s.m)).RawSymmetric().Data
	}
	return operator.Gram(operator.Scaled{Factor: s.weight[0], Of: s.a}, nil).RawSymmetric().Data
}
