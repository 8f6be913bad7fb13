package sample

import (
	"cmp"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// Without gradients, a search moves only the broadest modes of a field, and only so many coordinates in all.
const mostSearchedModes, mostSearched = 24, 256

// planSlopes sets the coordinates in which [Space.LogDensity] gives slopes, and those of them that take differences.
func (c *chart) planSlopes(j *model.Joint) {
	c.searched = mcmc.Range(0, c.reals)
	if !c.collapsed() && j.ExactGradients() {
		if slices.ContainsFunc(c.unknowns, func(u *unknown) bool { return u.form == byConditioning }) {
			c.differenced = c.rough
		}
		return
	}
	c.searched = c.ranked(func(u *unknown) int {
		if u.form == byElements {
			return u.count
		}
		return min(u.count, mostSearchedModes)
	})
	c.searched = slices.Sorted(slices.Values(c.searched[:min(len(c.searched), mostSearched)]))
	c.differenced = c.searched
}

// ranked returns so many coordinates of each unknown. Small unknowns come first, and
// then the broadest modes of the fields, which data are likeliest to inform.
func (c *chart) ranked(count func(*unknown) int) (coordinates []int) {
	ranks := make([]int, c.reals)
	for _, u := range c.unknowns {
		order := u.coordinates()
		if u.basis.sd != nil {
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(u.basis.sd[b-u.first], u.basis.sd[a-u.first]) })
		}
		for rank, i := range order {
			ranks[i] = rank
		}
		coordinates = append(coordinates, order[:count(u)]...)
	}
	slices.SortStableFunc(coordinates, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	return coordinates
}

// gaussians returns the ranked coordinates whose prior is normal.
func (c *chart) gaussians() []int {
	return c.ranked(func(u *unknown) int {
		if u.gaussian() {
			return u.count
		}
		return 0
	})
}

// Searched returns the real coordinates in which [Space.LogDensity] gives slopes, in rising order.
// That is all of them if the model has gradients.
func (s *Space) Searched() []int { return s.searched }

// Differenced reports whether every slope takes an evaluation of its own.
func (s *Space) Differenced() bool { return s.collapsed() || !s.joint.ExactGradients() }

// LogDensity returns the log-likelihood plus the log-prior of z, and -Inf outside
// the support. Unless grad is nil, it is set to the gradient.
func (s *Space) LogDensity(z, grad []float64) float64 {
	switch {
	case grad == nil:
		return s.density(s.posterior, z, nil)
	case !s.collapsed() && len(s.searched) == s.reals && len(s.rough) == 0: // The evaluator takes any differences.
		return s.density(s.posterior, z, grad)
	}
	exact := grad
	if clear(grad); s.Differenced() {
		exact = nil
	}
	const step = 1e-6
	logDensity, moved := s.density(s.posterior, z, exact), slices.Clone(z)
	for _, i := range s.differenced {
		for _, step := range [2]float64{step, -step} { // the second if the first leaves the support
			moved[i] = z[i] + step
			if slope := (s.density(s.posterior, moved, nil) - logDensity) / step; numeric.Finite(slope) {
				grad[i] = slope
				break
			}
		}
		moved[i] = z[i]
	}
	return logDensity
}
