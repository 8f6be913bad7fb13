package analysis

import (
	"math"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/study"
)

// fitNumber is one number that sums up a fit, under its name in results.
type fitNumber struct {
	name string
	kind FieldType
	of   func(*fit.Result) float64
}

var fitNumbers = []fitNumber{
	{"alpha", Numeric, func(r *fit.Result) float64 { return amountOf(r, "alpha") }},
	{"iterations", Whole, func(r *fit.Result) float64 { return amountOf(r, "iterations") }},
	{"step", Numeric, func(r *fit.Result) float64 { return r.Step }},
	{"residual_sum_squares", Numeric, func(r *fit.Result) float64 { return r.ResidualSquares }},
	{"chi_square", Numeric, func(r *fit.Result) float64 { return r.ChiSquare }},
	{"degrees_of_freedom", Numeric, func(r *fit.Result) float64 { return r.Freedom }},
	{"sd", Numeric, func(r *fit.Result) float64 {
		if len(r.Lines) != 1 {
			return math.NaN()
		}
		return r.Lines[0].SD
	}},
	{"log_likelihood", Numeric, func(r *fit.Result) float64 { return r.LogLikelihood }},
	{"log_posterior", Numeric, func(r *fit.Result) float64 { return r.LogPosterior }},
	{"rank", Whole, func(r *fit.Result) float64 {
		if r.Method == fit.TSVD {
			return r.Amount
		}
		return r.Rank
	}},
	{"model_rank", Whole, func(r *fit.Result) float64 { return r.Rank }},
	{"condition_number", Numeric, func(r *fit.Result) float64 { return r.Condition }},
	{"steps", Whole, func(r *fit.Result) float64 { return float64(r.Steps) }},
	{"starts", Whole, func(r *fit.Result) float64 { return float64(r.Starts) }},
}

func amountOf(r *fit.Result, parameter string) float64 {
	if r.Method.Parameter() != parameter {
		return math.NaN()
	}
	return r.Amount
}

// cell returns the number for package render, or nil.
func (n fitNumber) cell(r *fit.Result) any {
	if value := n.of(r); n.kind == Whole && !math.IsNaN(value) {
		return int(value)
	}
	return cell(n.of(r), render.Number, render.UsualDigits)
}

func (f *fitFinding) object(s *study.Study) render.Object {
	r := f.Result
	object := render.Object{
		{Key: "method", Value: string(r.Method)},
		{Key: "status", Value: string(r.Status)},
		{Key: "converged", Value: r.Status == fit.Converged},
		{Key: "notes", Value: append([]string{}, r.Notes...)},
		{Key: "solver", Value: r.Solver},
		{Key: "enforce", Value: textOrNull(string(r.Enforce))},
		{Key: "rule", Value: textOrNull(r.Rule)},
		{Key: "level", Value: r.Level},
		{Key: "estimate", Value: numbersByUnknown(s, r.Estimate)},
		{Key: "std_error", Value: numbersByUnknown(s, r.StdError)},
		{Key: "interval", Value: itemsByUnknown(s, r.StdError != nil, func(i int) any {
			if low, high := r.Interval(i); !math.IsNaN(low) {
				return []float64{low, high}
			}
			return nil
		})},
		{Key: "p_value", Value: itemsByUnknown(s, r.StdError != nil && r.Method == fit.LeastSquares, func(i int) any { return r.PValue(i) })},
	}
	for _, number := range fitNumbers {
		object = append(object, render.Member{Key: number.name, Value: number.cell(r)})
	}
	var covariance, picard, curve any
	if n := len(r.Estimate); r.Covariance != nil {
		covariance = render.Items{Len: n, At: func(i int) any { return r.Covariance[i*n:][:n] }}
	}
	if p := r.Picard; p != nil {
		picard = render.Object{{Key: "stride", Value: p.Stride}, {Key: "singular_values", Value: p.Values}, {Key: "coefficients", Value: p.Coefficients}}
	}
	if c := r.Curve; c != nil {
		curve = render.Object{
			{Key: r.Method.Parameter(), Value: c.Amount}, {Key: "residual_norm", Value: c.Residual},
			{Key: "penalty_norm", Value: c.Penalty}, {Key: "gcv", Value: c.GCV},
		}
	}
	return append(object, render.Object{
		{Key: "quantities", Value: fitQuantities(s, r)}, {Key: "covariance", Value: covariance},
		{Key: "picard", Value: picard}, {Key: "curve", Value: curve}, {Key: "lines", Value: fitLines(r)},
	}...)
}

func fitQuantities(s *study.Study, r *fit.Result) render.Object {
	all := render.Object{}
	for i, entry := range s.Quantities {
		member := render.Member{Key: entry.Name}
		if q := fitQuantity(r, i); q.Vector {
			member.Value = render.Object{{Key: "value", Value: q.Value}, {Key: "std_error", Value: q.StdError}}
		} else if q.Value != nil {
			member.Value = render.Object{{Key: "value", Value: q.Value[0]}, {Key: "std_error", Value: q.StdError[0]}}
		}
		all = append(all, member)
	}
	return all
}

func fitQuantity(r *fit.Result, i int) fit.Quantity {
	if i >= len(r.Quantities) {
		return fit.Quantity{}
	}
	return r.Quantities[i]
}

func fitLines(r *fit.Result) []any {
	lines := []any{}
	for _, line := range r.Lines {
		object := render.Object{{Key: "name", Value: textOrNull(line.Name)}, {Key: "sd", Value: line.SD}, {Key: "stride"}, {Key: "fitted"}, {Key: "residuals"}}
		if line.Fitted != nil {
			object[2].Value, object[3].Value, object[4].Value = line.Stride, line.Fitted, line.Residuals
		}
		lines = append(lines, object)
	}
	return lines
}
