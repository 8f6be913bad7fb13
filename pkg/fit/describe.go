package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/regularise"
)

// The most points that are kept for a plot.
const mostFitted, mostValues, mostCurve = 10_000, 2500, 400

// thinned returns at most so many of the values, each times a factor, and their stride.
func thinned(values []float64, most int, factor float64) (kept []float64, stride int) {
	stride, kept = (len(values)+most-1)/most, slices.Grow(kept, min(len(values), most))
	for i := 0; i < len(values); i += stride {
		kept = append(kept, factor*values[i])
	}
	return kept, stride
}

// fitted returns the centre or the mean of each row of a line at x, or nil if it has none.
func (f *fitter) fitted(line model.Line, x []float64) []float64 {
	return fittedFrom(line, func(e *model.Expr) []float64 { return f.operand(e, len(line.Observed)).Value(x) })
}

// WholeLine returns a line of the result with all of its rows, given the study that was fitted.
// One whose rows only an external model could give stays as it is.
func (r *Result) WholeLine(j *model.Joint, index int) Line {
	whole, line := r.Lines[index], j.Lines[index]
	if whole.Stride > 1 && len(j.Externals) == 0 {
		evaluator := j.Evaluator()
		whole.Stride, whole.Fitted = 1, fittedFrom(line, func(e *model.Expr) []float64 {
			return slices.Repeat(evaluator.Value(e, r.Estimate), len(line.Observed)/e.Len())
		})
		whole.Residuals = floats.SubTo(make([]float64, len(line.Observed)), line.Observed, whole.Fitted)
	}
	return whole
}

// fittedFrom takes what gives an argument's value in each row.
func fittedFrom(line model.Line, rows func(*model.Expr) []float64) []float64 {
	arg := func(i int) []float64 { return slices.Clone(rows(line.Args[i])) }
	switch line.Family {
	case "lognormal":
		return mapped(arg(0), math.Exp)
	case "bernoulli":
		return arg(0)
	case "exponential":
		return mapped(arg(0), func(rate float64) float64 { return 1 / rate })
	case "binomial":
		trials := arg(0)
		return floats.MulTo(trials, trials, arg(1))
	case "gamma":
		shape := arg(0)
		return floats.DivTo(shape, shape, arg(1))
	case "uniform":
		low := arg(0)
		return mapped(floats.AddTo(low, low, arg(1)), func(sum float64) float64 { return sum / 2 })
	}
	if middle, _ := centre(line.Law); middle != nil {
		return rows(middle)
	}
	return nil
}

// fitsExactly reports whether a line's residuals at x are mere rounding.
func (f *fitter) fitsExactly(line model.Line, x []float64) bool {
	return floats.Distance(f.fitted(line, x), line.Observed, 2) <= 1e-11*floats.Norm(line.Observed, 2)
}

// describeLines reports how well the estimate fits the data.
func (f *fitter) describeLines() {
	r, x := f.result, f.result.Estimate
	r.ResidualSquares = 0
	for _, line := range f.joint.Lines {
		described, squares := Line{Name: line.Name, SD: math.NaN()}, math.NaN()
		if fitted := f.fitted(line, x); fitted != nil {
			residuals := floats.SubTo(make([]float64, len(fitted)), line.Observed, fitted)
			if squares = kernels.Dot(residuals, residuals); !f.Brief {
				described.Fitted, described.Stride = thinned(fitted, mostFitted, 1)
				described.Residuals, _ = thinned(residuals, mostFitted, 1)
			}
		}
		// Each line bears a share of the unknowns, by its rows.
		if rows := float64(len(line.Observed)); line.UnknownSD && f.Method == MAP {
			described.SD = math.Sqrt(squares / rows)
		} else if f.leavesSD(line) && r.Freedom > 1e-6 {
			described.SD = math.Sqrt(squares / (r.Freedom * rows / float64(f.rows())))
		}
		r.ResidualSquares, r.Lines = r.ResidualSquares+squares, append(r.Lines, described)
	}
	if f.knows(f.joint.LogLikelihood) && (!f.Brief || f.Method == MAP) {
		r.LogLikelihood = f.logOf(f.joint.LogLikelihood, x, nil)
	}
	if f.Method == MAP {
		r.LogPosterior = r.LogLikelihood + f.logOf(f.joint.LogPrior, x, nil)
	}
	if f.gaussian && f.unknownSDs == 0 && len(f.data.parts) > 0 {
		residuals := f.data.residuals().Value(x)
		r.ChiSquare = kernels.Dot(residuals, residuals)
	}
}

// describeQuantities evaluates each E[f] at the estimate. s may be nil.
func (f *fitter) describeQuantities(s *spread, factor float64) {
	x := f.result.Estimate
	for _, q := range f.joint.Quantities {
		var described Quantity
		if q.Kind == model.Mean && !q.Event && f.knows(q.Of) {
			described = Quantity{Value: slices.Clone(f.valueOf(q.Of, x)), Vector: !q.Of.IsScalar()}
			described.StdError = slices.Repeat([]float64{math.NaN()}, q.Of.Len())
		}
		if described.Value != nil && s != nil && (s.root != nil || s.of != nil) && float64(q.Of.Len())*float64(len(x))*float64(len(x)) <= denseWork/4 {
			slopes, gradient := jacobian(f.operand(q.Of, q.Of.Len()), x), make([]float64, len(x))
			for i := range described.Value {
				for j := range gradient {
					gradient[j] = slopes.At(j, i)
				}
				if variance := s.variance(gradient); variance > 0 {
					described.StdError[i] = math.Sqrt(factor * variance)
				}
			}
		}
		f.result.Quantities = append(f.result.Quantities, described)
	}
}

// diagnose reports how ill-posed the model is, linearised about x. Its system and solution may be nil.
func (f *fitter) diagnose(x []float64, data *leastsq.System, solution *leastsq.Solution) (err error) {
	if f.dim > mostCovariance && solution == nil && f.data.affine(f.all) {
		if spectrum, err := f.decomposeBlur(f.linearised(f.data, x), true); spectrum != nil || err != nil {
			return err
		}
	}
	if data == nil {
		data, err = f.dataSystem(f.data, x)
	}
	if data == nil || !numeric.AllFinite(data.R.RawMatrix().Data) {
		return err
	}
	values, coefficients, err := data.Picard()
	if err != nil {
		return err
	}
	if f.describeValues(values, coefficients); solution != nil {
		f.result.Rank = float64(solution.Rank)
	}
	return nil
}

// describeValues reports all the singular values of the weighted model that are not 0.
func (f *fitter) describeValues(values, coefficients []float64) {
	r := f.result
	f.describeLeading(values, coefficients)
	r.Rank, r.Condition = 0, math.Inf(1)
	for _, value := range values {
		if value > 0x1p-52*float64(max(f.rows(), f.dim))*values[0] {
			r.Rank++
		}
	}
	if len(values) == min(f.rows(), f.dim) {
		r.Condition = values[0] / values[len(values)-1]
	}
}

func (f *fitter) describeLeading(values, coefficients []float64) {
	p := &Picard{}
	p.Values, p.Stride = thinned(values, mostValues, f.data.sd)
	p.Coefficients, _ = thinned(mapped(coefficients, math.Abs), mostValues, f.data.sd)
	f.result.Picard = p
}

// describeCurve keeps the points of a curve, ever more sparsely if they are many.
func (f *fitter) describeCurve(points []regularise.Point) {
	column := func() []float64 { return slices.Grow([]float64(nil), min(len(points), mostCurve)) }
	c := &Curve{Amount: column(), GCV: column(), Residual: column(), Penalty: column()}
	for i := 0; i < len(points); i++ {
		p := points[i]
		c.Amount, c.GCV = append(c.Amount, p.Amount), append(c.GCV, p.GCV(f.rows()))
		c.Residual, c.Penalty = append(c.Residual, math.Sqrt(p.Residual)), append(c.Penalty, math.Sqrt(p.Penalty))
		if len(points) > mostCurve && i < len(points)-1 {
			i = min(i+i/32, len(points)-2)
		}
	}
	f.result.Curve = c
}
