package gaussian

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

// NotConvergedError says that an iterative solve did not reach its tolerance.
type NotConvergedError struct {
	Iterations int
	// Residual is relative to the right-hand side.
	Residual float64
}

func (e *NotConvergedError) Error() string {
	return fmt.Sprintf("the iterative solver did not reach its tolerance in %d iterations (relative residual %.1e), because the problem is too ill-conditioned; use method exact, fewer unknowns, a tighter prior or a larger noise level", e.Iterations, e.Residual)
}

// A tolerance is met when the preconditioned residual has fallen to relative, and the error is bounded
// by absolute plus share times the solution, both in the norm of H. In that norm, an error of e moves
// no linear functional by more than e posterior standard deviations.
type tolerance struct{ relative, absolute, share float64 }

var (
	forMean    = tolerance{relative: 1e-10, absolute: 1e-3}
	forDraws   = tolerance{relative: 1e-6, absolute: 1e-2}
	forMoments = tolerance{relative: 1e-9, share: 1e-6}
)

const maxIterations = 20000

// conjugate is the inverse by preconditioned conjugate gradients. The vectors of a batch move in step.
type conjugate struct {
	n, together int
	// product returns a function that multiplies a batch of so many vectors by H.
	product      func(count int) func(dst, x []float64)
	precondition blockMap
	// bound is at least H⁻¹, so that no preconditioner can hide an error from it.
	bound blockMap
	// loosest limits the relative tolerance, unless it is 0.
	loosest float64
}

func (c *conjugate) solve(ctx context.Context, batch []float64, t tolerance) error {
	t.relative = min(t.relative, cmp.Or(c.loosest, 1))
	for part := range slices.Chunk(batch, c.together*c.n) {
		if err := c.solveTogether(ctx, part, t); err != nil {
			return err
		}
	}
	return nil
}

func (c *conjugate) solveTogether(ctx context.Context, x []float64, t tolerance) error {
	n, product := c.n, c.product(len(x)/c.n)
	b, r, q := slices.Clone(x), slices.Clone(x), make([]float64, len(x))
	p := c.precondition.of(r)
	first := dots(r, p, n)
	size, target := slices.Clone(first), slices.Clone(first)
	floats.Scale(t.relative*t.relative, target)
	clear(x)
	for iteration, checks := 0, 0; ; iteration++ {
		reached := true
		for k := range size {
			reached = reached && size[k] <= target[k]
		}
		if reached {
			// The residual of the recurrence drifts from the true one, which decides.
			product(q, x)
			floats.SubTo(q, b, q)
			energy := dots(b, x, n)
			for k, bound := range dots(q, c.bound.of(q), n) {
				if allowed := math.Pow(t.absolute+t.share*math.Sqrt(energy[k]), 2); !(bound <= allowed) {
					reached, target[k] = false, size[k]*allowed/bound/4
				}
			}
			if checks++; reached {
				return nil
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if iteration == maxIterations || checks > 8 || !numeric.AllFinite(size) {
			product(q, x)
			return &NotConvergedError{iteration, floats.Distance(b, q, 2) / floats.Norm(b, 2)}
		}
		product(q, p)
		for k, curvature := range dots(p, q, n) {
			if curvature > 0 {
				kernels.Axpy(size[k]/curvature, p[k*n:][:n], x[k*n:][:n])
				kernels.Axpy(-size[k]/curvature, q[k*n:][:n], r[k*n:][:n])
			}
		}
		c.precondition.apply(q, r)
		for k, next := range dots(r, q, n) {
			if size[k] > 0 {
				kernels.Axpy(next/size[k], p[k*n:][:n], q[k*n:][:n])
			}
			size[k] = next
		}
		p, q = q, p
	}
}
