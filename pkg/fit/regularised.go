package fit

import (
	"errors"

	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/regularise"
)

// checkRegulariser refuses a study that the method of regularisation does not apply to.
func (f *fitter) checkRegulariser() error {
	projects := f.Method == Landweber || f.Method == Kaczmarz
	switch most := min(f.rows(), f.dim); {
	case f.Method.Parameter() == "":
		return nil
	case !f.gaussian:
		return f.errorf("the method %s needs normal noise whose sd is given or left out", f.Method).Fix("write normal(mean, 0.1) or normal(mean), or use method: map with a prior")
	case f.Rule == regularise.Discrepancy && f.unknownSDs > 0:
		return f.errorf("the discrepancy rule needs the noise level, but the likelihood leaves the sd unknown").Fix("give it, as in normal(mean, 0.1), or use gcv or lcurve")
	case f.Method == Tikhonov:
		_, err := f.roughness()
		return err
	case !f.data.affine(f.all):
		return f.errorf("the method %s needs a model that is linear in the unknowns", f.Method).Fix("use tikhonov, least_squares or map")
	case len(f.joint.Supports) > 0 && (projects || f.hasEquality()):
		return f.errorf("the method %s cannot keep the constraint %s", f.Method, f.joint.Supports[0].Name).Fix("use tikhonov, which can")
	case f.ranged() && f.Enforce != minimise.Project:
		return f.errorf("the method %s cannot keep ranges by enforce: %s", f.Method, f.Enforce).Fix("remove enforce, or use tikhonov")
	case f.Method == TSVD && int(f.Amount) > most:
		return f.errorf("rank is %g, but a model of %d x %d has at most %d", f.Amount, f.rows(), f.dim, most).Fix("lower it")
	case f.Method == Kaczmarz && f.Step >= 2:
		return f.errorf("Kaczmarz's method diverges with a step of %g", f.Step).Fix("give one below 2, or leave it out for 1")
	}
	return nil
}

// explain gives a solver's refusal its place and remedy.
func (f *fitter) explain(err error) error {
	for _, known := range []struct {
		error
		remedy string
	}{
		{regularise.ErrNoCorner, "use gcv or discrepancy, or give " + f.Method.Parameter() + " a number"},
		{regularise.ErrNoFit, "see whether the sd is too small or the model wrong, or use gcv"},
		{regularise.ErrNoSignal, "check the model"},
		{regularise.ErrTooManyValues, "lower the rank, or use tikhonov or cgls"},
	} {
		if errors.Is(err, known.error) {
			return f.errorf("%v", err).Fix("%s", known.remedy)
		}
	}
	return err
}

// mostTruncated is the size of the largest blur that is decomposed whole for TSVD, which has no
// iteration to turn to.
const mostTruncated = 6600

// decomposeBlur is decompose for a convolution, and returns nil for anything else.
func (f *fitter) decomposeBlur(problem *affineMap, worthFactoring bool) (*regularise.Spectrum, error) {
	mostDense := 0
	if worthFactoring && f.Method == TSVD {
		mostDense = mostTruncated
	} else if worthFactoring && factorable(problem.a) {
		mostDense = f.dim
	}
	spectrum, err := regularise.DecomposeBlur(problem.a, problem.b, mostDense)
	if spectrum != nil {
		f.describeValues(spectrum.Values, spectrum.Coefficients)
	}
	return spectrum, f.explain(err)
}

// decompose returns the whole spectrum of a problem, and describes it. It is nil if that would cost too much.
func (f *fitter) decompose(problem *affineMap, worthFactoring bool) (*regularise.Spectrum, error) {
	if f.dim > mostCovariance {
		if spectrum, err := f.decomposeBlur(problem, worthFactoring); spectrum != nil || err != nil {
			return spectrum, err
		}
	}
	if !worthFactoring || !factorable(problem.a) {
		return nil, nil
	}
	system, err := reduce(problem, leastsq.Reduce)
	if err != nil {
		return nil, err
	}
	spectrum, err := regularise.Decompose(system, problem.Len())
	if err == nil {
		f.describeValues(spectrum.Values, spectrum.Coefficients)
	}
	return spectrum, f.explain(err)
}

func (f *fitter) describeChoice(choice regularise.Choice) {
	f.result.Amount = choice.Amount
	f.describeCurve(choice.Curve)
	if f.exhausted = choice.Exhausted; choice.AtEnd && !choice.Exhausted && len(choice.Curve) > 1 {
		amount := "all that it can"
		if choice.Residual < choice.Curve[0].Residual*(1-1e-3) {
			amount = "as little as it can"
		}
		f.notef("The rule %s regularises %s: its best %s is at the end of the curve.", f.Rule, amount, f.Method.Parameter())
	}
}

// explainChoice is explain for a rule that may have run out of budget.
func (f *fitter) explainChoice(choice regularise.Choice, err error) error {
	if choice.Exhausted && (errors.Is(err, regularise.ErrNoCorner) || errors.Is(err, regularise.ErrNoFit)) {
		return f.errorf("%v, as far as the budget reaches", err).Fix("raise budget, use gcv, or give %s a number", f.Method.Parameter())
	}
	return f.explain(err)
}

// reportFilter fills the result of a filtered spectrum, whose estimate is x.
func (f *fitter) reportFilter(spectrum *regularise.Spectrum, filter regularise.Filter, choice regularise.Choice, x []float64) {
	f.describeChoice(choice)
	s := &spread{root: spectrum.Root(filter), variances: spectrum.Variance(filter), of: spectrum.VarianceOf(filter), rank: float64(f.rows()) - spectrum.At(filter).Freedom}
	f.report(finished(x, "singular value decomposition", 0), s, "")
}

func finished(x []float64, solver string, steps int) outcome {
	return outcome{Result: minimise.Result{X: x, Status: Converged, Steps: steps}, Solver: solver}
}

// outside is the error of an estimate that the method cannot bring into the support.
func (f *fitter) outside() error {
	return f.errorf("the estimate of %s breaks a range or a constraint, and the method has no sound way to keep them", f.Method).
		Fix("use tikhonov, or for ranges alone landweber or kaczmarz")
}

func (f *fitter) truncate() error {
	problem := f.linearised(f.data, f.firstStart())
	rank := int(f.Amount)
	// A few singular values of a large model are found sooner than all.
	spectrum, err := f.decompose(problem, f.Rule != "" || 20*rank > f.dim || isSmall(problem.a))
	if spectrum == nil && err == nil {
		spectrum, err = regularise.Leading(f.Trail, problem.a, problem.b, rank, func(s *regularise.Spectrum) bool {
			if f.Rule == "" {
				return len(s.Values) >= rank
			}
			choice, err := s.ChooseRank(f.Rule)
			return err == nil && (f.Rule == regularise.Discrepancy || 1.5*choice.Amount+20 < float64(len(s.Values)))
		})
		if err == nil {
			f.describeLeading(spectrum.Values, spectrum.Coefficients)
		}
	}
	if err != nil {
		return f.explain(err)
	}
	choice := regularise.Choice{Point: regularise.Point{Amount: f.Amount}, Curve: spectrum.RankCurve()}
	if f.Rule != "" {
		if choice, err = spectrum.ChooseRank(f.Rule); err != nil {
			return f.explain(err)
		}
	} else if rank > len(spectrum.Values) {
		return f.errorf("rank is %d, but only %d singular values of the model are more than rounding", rank, len(spectrum.Values)).Fix("lower it")
	}
	rank = int(choice.Amount)
	filter := regularise.Truncated(rank)
	x := spectrum.Solve(filter)
	if !f.admits(x) {
		return f.outside()
	}
	if values := spectrum.Values; rank < len(values) && values[rank] > values[rank-1]*(1-1e-9) {
		f.notef("The rank parts singular values that are equal, so which of them it keeps is arbitrary.")
	}
	f.reportFilter(spectrum, filter, choice, x)
	return nil
}
