package sample

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/bip/bip/pkg/solver/gaussian"
)

// carried is a field that is too large to integrate out, and that a space carries along as the
// hyperparameters move. Held still, it would pin its own precision, which would then mix very slowly.
type carried struct {
	*gaussian.SketchedField
	s *Space
}

// cells returns the field's part of x.
func (c *carried) cells(x []float64) []float64 { return c.s.joint.Blocks[c.s.held[0]].Of(x) }

func (c *carried) rescale(x []float64) (logJacobian float64) {
	return c.Rescale(c.s.sketched.Scaling.At(c.s.eval, x))
}

// forward fills the field, given the rest of x. It returns the log of the Jacobian, or NaN if there is no room.
func (c *carried) forward(x []float64) float64 {
	logJacobian := c.rescale(x)
	if !math.IsNaN(logJacobian) {
		c.Get(c.cells(x))
	}
	return logJacobian
}

// Draw implements [fieldDrawer].
func (c *carried) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	c.s.evaluations += int64(c.SketchedField.Draw(ctx, rng))
	c.Get(c.cells(x))
	return ctx.Err()
}

// Carries reports whether the space carries a field along. Until [Space.Carry] gives it one, its
// density only approximates that with the field integrated out.
func (s *Space) Carries() bool { return s.carried != nil }

// Carry takes up the field of x, if the space carries one.
func (s *Space) Carry(x []float64) {
	if c := s.carried; c != nil && !math.IsNaN(c.rescale(x)) {
		c.Set(c.cells(x))
	}
}
