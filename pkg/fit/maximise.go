package fit

import (
	"context"

	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// maximise finds the maximum of the likelihood or of the posterior.
func (f *fitter) maximise(ctx context.Context) (err error) {
	// Lines with different unknown noise weigh each other, so they are no plain sum of squares.
	s, exact := f.data, f.gaussian && (f.unknownSDs == 0 || len(f.joint.Lines) == 1 && f.Method != MAP)
	if f.Method == MAP && f.unknownSDs == 0 {
		if solved, err := f.gaussianMode(ctx); solved || err != nil {
			return err
		}
		var whole bool
		if s, whole, err = f.withPriors(); err != nil {
			return err
		}
		exact = exact && whole
	}
	var found outcome
	if exact = exact && len(s.parts) > 0; exact {
		if found, err = f.leastSquares(s, nil, nil); err != nil {
			return err
		}
		if f.Method != MAP || s.affine(f.all) {
			return f.reportSquares(s, nil, found)
		}
	}
	d := f.newDensity()
	if !exact {
		if found, err = f.search(s, nil); err != nil {
			return err
		}
	}
	return f.reportDensity(d, found)
}

// An outcome is where a fit ended, and how.
type outcome struct {
	minimise.Result
	Solver string
	// Starts counts the searches, and Optima the different ends that they converged to.
	Starts, Optima int
	// Lead is by how much the log-density beats that of the next best optimum, or 0.
	Lead float64
	// Outdone reports that a better optimum was passed over for that of the study's start.
	Outdone bool
	// Unsettled reports that it was the work for further starts that ran out.
	Unsettled bool
	// Runaway says along what way some search found the density to rise for ever.
	Runaway string
	// Kinked reports that the end is not a smooth minimum.
	Kinked bool

	// system is the reduced problem of a linear fit, and solution its unconstrained one.
	system   *leastsq.System
	solution *leastsq.Solution
	// inverted stands in for both, in a large penalised fit.
	inverted *leastsq.Inverted
}

// clear reports whether a search converged to a minimum that is not on a plateau.
func (o outcome) clear() bool { return o.Status == Converged && !o.Singular }
