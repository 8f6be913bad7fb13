package linear

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// Collapsed integrates a model's field out, or draws it, at any hyperparameters. It uses one reduction
// where that serves, else a factorisation at each point, and else iterative solves. It is safe for
// concurrent use.
type Collapsed struct {
	*Model
	scaling   Scaling
	reduction *gaussian.Reduction
	form      gaussian.Form
}

// Collapse prepares for any hyperparameters, given some that are valid in x.
func (m *Model) Collapse(ctx context.Context, x []float64) (*Collapsed, error) {
	v := m.Joint.Evaluator()
	problem, err := m.Problem(v, x)
	if err != nil {
		return nil, err
	}
	c := &Collapsed{Model: m}
	if c.form, err = gaussian.Choose(problem, gaussian.Once); err != nil {
		return nil, m.Explain(err)
	}
	mostWork := mostReductionWork
	if c.form == gaussian.Banded || c.form == gaussian.Spectral {
		mostWork = 2e9 // beyond which a draw from the reduction costs more than such a factorisation
	}
	if scaling, ok := m.Scaling(); ok && m.reducesWithin(mostWork) {
		c.scaling = scaling
		c.reduction, err = m.Reduce(v, x, math.Inf(1))
	}
	return c, cmp.Or(err, ctx.Err())
}

const mostReductionWork = 5e10

// Reducible reports whether one affordable reduction can serve all hyperparameters.
func (m *Model) Reducible() bool {
	_, scales := m.Scaling()
	return scales && m.reducesWithin(mostReductionWork)
}

func (m *Model) reducesWithin(work float64) bool {
	const mostNumbers = 4e7
	rows, cols := 0.0, float64(m.Size)
	for _, line := range m.Lines {
		rows += float64(len(m.Joint.Lines[line].Observed))
	}
	return rows*cols <= mostNumbers && rows*cols*min(rows, cols) <= work
}

// Cheap reports whether Worker.LogEvidence needs no factorisation.
func (c *Collapsed) Cheap() bool { return c.reduction != nil }

// Worker uses a Collapsed in one goroutine. It keeps its solution at the last hyperparameters.
type Worker struct {
	*Collapsed
	v           *model.Evaluator
	last, field []float64
	scales      gaussian.Scales
	shifted     *gaussian.Reduction
	posterior   *gaussian.Posterior
}

// Worker returns a new one.
func (c *Collapsed) Worker() *Worker {
	return &Worker{Collapsed: c, v: c.Joint.Evaluator(), field: make([]float64, c.Size), shifted: c.reduction}
}

// errOutOfRange marks hyperparameters at which the field has no distribution.
var errOutOfRange = errors.New("the hyperparameters give a spread that is not positive and finite")

func (w *Worker) move(ctx context.Context, x []float64) (err error) {
	same := len(w.last) > 0
	for i, b := range w.Joint.Blocks {
		same = same && (slices.Contains(w.Blocks, i) || slices.Equal(b.Of(x), b.Of(w.last)))
	}
	if same {
		return nil
	}
	w.last = w.last[:0]
	if w.reduction != nil {
		w.scales = w.scaling.At(w.v, x)
		if ratio := w.scales.Prior / w.scales.Noise; !(w.scales.Noise > 0 && ratio > 0 && ratio < 1e100) {
			return errOutOfRange
		}
		if w.scaling.Shifts {
			w.shifted, err = w.shift(w.reduction, w.v, x)
		}
	} else if problem, invalid := w.Problem(w.v, x); invalid != nil {
		return errOutOfRange
	} else {
		w.posterior, err = gaussian.Solve(ctx, problem, w.form)
	}
	if err == nil {
		w.last = append(w.last, x...)
	}
	return w.Explain(err)
}

// LogEvidence returns the log-density of the model's Lines at the hyperparameters in x, with the field
// integrated out. It is -Inf where they give a spread that is not positive and finite.
func (w *Worker) LogEvidence(ctx context.Context, x []float64) (float64, error) {
	switch err := w.move(ctx, x); {
	case errors.Is(err, errOutOfRange):
		return math.Inf(-1), nil
	case err != nil:
		return 0, err
	case w.reduction != nil:
		return w.shifted.LogEvidence(w.scales), nil
	}
	return w.posterior.LogEvidence, nil
}

// Draw overwrites the field in x with a draw, given the data and the hyperparameters in x.
func (w *Worker) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	if err := w.move(ctx, x); err != nil {
		return err
	}
	if w.reduction != nil {
		w.shifted.Draw(w.field, w.scales, rng)
	} else if err := w.posterior.Draw(ctx, w.field, rng); err != nil {
		return w.Explain(err)
	}
	w.Scatter(x, w.field)
	return nil
}
