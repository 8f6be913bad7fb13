package fit

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/resume"
)

// simulates reports whether data can be simulated at an estimate.
func (f *fitter) simulates() bool {
	lines := f.joint.Lines
	return len(lines) > 0 && (f.unknownSDs == 0 || len(lines) == 1) &&
		!slices.ContainsFunc(lines, func(l model.Line) bool { return l.Family == model.Written || l.Censored != nil })
}

func (f *fitter) checkDraws() error {
	if f.Draws > 0 && !f.simulates() {
		return f.errorf("draws needs data that can be simulated: no log-likelihood that is written out, no censoring, and with several lines the sd of each").Fix("remove draws")
	}
	return nil
}

// redraws reports whether the errors are to come from simulated data.
func (f *fitter) redraws() bool {
	return f.Draws > 1 && f.result.Status == Converged && f.result.StdError == nil && (f.unknownSDs == 0 || f.rows() > f.dim || f.Method != LeastSquares)
}

// refits sums up the fits of simulated data.
type refits struct {
	// Sums and Squares are those of their differences from the estimate: in the unknowns, and then the quantities.
	Sums, Squares []float64
	Residuals     float64
	Count         int
	Failed        bool
}

// redraw finds the errors of an estimate that has none, from fits of data that are simulated at it.
func (f *fitter) redraw(ctx context.Context) error {
	r := f.result
	centre := f.withQuantities(r.Estimate)
	s := refits{Sums: make([]float64, len(centre)), Squares: make([]float64, len(centre))}
	f.Progress.whole = 1
	f.Progress.allot(1)
	err := resume.Loop(f.Trail, &s, func() (bool, error) {
		data, err := f.simulate(rand.New(rand.NewPCG(f.joint.Study.Seed, uint64(s.Count))))
		if err != nil {
			return false, err
		}
		again, err := f.refit(ctx, data)
		if err != nil {
			return false, err
		}
		if s.Failed = again.Status != Converged; !s.Failed {
			for i, value := range f.withQuantities(f.narrow(make([]float64, f.dim), again.Estimate)) {
				s.Sums[i], s.Squares[i] = s.Sums[i]+value-centre[i], s.Squares[i]+(value-centre[i])*(value-centre[i])
			}
			s.Count, s.Residuals = s.Count+1, s.Residuals+again.ResidualSquares
		}
		f.Progress.watch(r.Estimate, float64(s.Count)/float64(f.Draws))
		return s.Failed || s.Count == f.Draws, nil
	})
	if err != nil || s.Failed {
		f.notef("There are no standard errors: a fit of simulated data did not converge.")
		return err
	}
	n, factor := float64(s.Count), 1.0
	if f.unknownSDs > 0 { // A fit's residuals are smaller than the noise, and the refits show by how much.
		factor = r.ResidualSquares / (s.Residuals / n)
	}
	errors := make([]float64, len(centre))
	for i, sum := range s.Sums {
		if errors[i] = math.Sqrt(factor * (s.Squares[i] - sum*sum/n) / (n - 1)); !(errors[i] > 0) {
			errors[i] = math.NaN()
		}
	}
	r.StdError, errors = errors[:f.dim:f.dim], errors[f.dim:]
	for _, q := range r.Quantities {
		errors = errors[copy(q.StdError, errors):]
	}
	r.EstimatedSD, r.Critical = false, studentReach(r.Level, n-1)
	f.notef("The errors are the spread of %d fits of simulated data, and good to about %.0f%%. They leave out any bias.", f.Draws, 100/math.Sqrt(2*n))
	return f.dropUndetermined(ctx)
}

// withQuantities returns x, and then the quantities of the result at x.
func (f *fitter) withQuantities(x []float64) []float64 {
	values := slices.Clone(x)
	for i, q := range f.result.Quantities {
		if q.Value != nil {
			values = append(values, f.valueOf(f.joint.Quantities[i].Of, x)...)
		}
	}
	return values
}

// simulate returns data about the fitted values. An sd that is left out is that of the residuals.
func (f *fitter) simulate(rng *rand.Rand) ([][]float64, error) {
	if f.unknownSDs == 0 {
		return f.Evaluator.Simulate(rng, f.widen(f.result.Estimate))
	}
	sd := math.Sqrt(f.result.ResidualSquares / float64(f.rows()))
	return [][]float64{mapped(f.fitted(f.joint.Lines[0], f.result.Estimate), func(mean float64) float64 { return mean + sd*rng.NormFloat64() })}, nil
}

// refit fits other data from the estimate, with the amount of regularisation that was chosen.
func (f *fitter) refit(ctx context.Context, data [][]float64) (*Result, error) {
	j, err := f.joint.WithData(data)
	if err != nil {
		return nil, err
	}
	o := f.Options
	o.Amount, o.Rule, o.Start = f.result.Amount, "", slices.Clone(f.widen(f.result.Estimate))
	o.Draws, o.Brief, o.Progress, o.Evaluator = 0, true, nil, j.Evaluator()
	defer func() { f.Evaluator.Evaluations += o.Evaluator.Evaluations }()
	return Solve(ctx, j, o)
}

// dropUndetermined takes the errors from what a linear least-squares fit does not recover even without noise.
func (f *fitter) dropUndetermined(ctx context.Context) error {
	r := f.result
	if f.Method != LeastSquares || !f.gaussian || !f.data.affine(f.all) || f.ranged() || len(f.joint.Supports) > 0 {
		return nil
	}
	rng, size := rand.New(rand.NewPCG(f.joint.Study.Seed, 0)), floats.Norm(r.Estimate, math.Inf(1))
	truth := mapped(r.Estimate, func(x float64) float64 { return x + size*rng.NormFloat64() })
	var data [][]float64
	for _, line := range f.joint.Lines {
		data = append(data, slices.Clone(f.fitted(line, truth)))
	}
	again, err := f.refit(ctx, data)
	if err != nil {
		return err
	}
	found, wanted := f.withQuantities(f.narrow(make([]float64, f.dim), again.Estimate)), f.withQuantities(truth)
	all := [][]float64{r.StdError}
	for _, q := range r.Quantities {
		all = append(all, q.StdError)
	}
	var undetermined []int
	k := 0
	for _, errors := range all {
		for i := range errors {
			if !(math.Abs(found[k]-wanted[k]) < errors[i]/100) {
				if errors[i] = math.NaN(); k < f.dim {
					undetermined = append(undetermined, k)
				}
			}
			k++
		}
	}
	f.noteUndetermined(undetermined)
	return nil
}
