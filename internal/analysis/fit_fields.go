package analysis

import (
	"math"
	"slices"
	"strconv"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/study"
)

// fitFieldList gathers the fields of a fit.
type fitFieldList []Field

func (l *fitFieldList) add(path, heading string, kind FieldType, value func(*fit.Result) any) {
	*l = append(*l, Field{Path: fitName + "." + path, Heading: heading, Type: kind, Value: func(p *Point) any {
		if r := p.Fit(); r != nil {
			return value(r)
		}
		return nil
	}})
}

// number adds a field that revisions are compared by, to about the digits that a search gives.
func (l *fitFieldList) number(path, heading string, of func(*fit.Result) float64) {
	l.add(path, heading, Numeric, func(r *fit.Result) any { return cell(of(r), render.Number, render.UsualDigits) })
	(*l)[len(*l)-1].Doubt = func(p *Point) float64 { return 1e-8 * math.Abs(of(p.Fit())) }
}

func fitFields(s *study.Study) []Field {
	var l fitFieldList
	scalars := 0
	for first, u := range placedUnknowns(s) {
		if u.Size == 0 {
			scalars++
			l.scalar(u.Name, first, scalars <= headedScalars)
			continue
		}
		for i := 0; i < u.Size && u.Size <= fieldElements; i++ {
			l.scalar(u.Name+"."+strconv.Itoa(i), first+i, false)
		}
		l.number("rms.estimate."+u.Name, u.Name+".rms", func(r *fit.Result) float64 { return rootMeanSquare(r.Estimate, first, u.Size) })
	}
	for i, entry := range s.Quantities {
		scalar := func(of func(fit.Quantity) []float64) func(*fit.Result) float64 {
			return func(r *fit.Result) float64 {
				if q := fitQuantity(r, i); q.Value != nil && !q.Vector {
					return of(q)[0]
				}
				return math.NaN()
			}
		}
		l.number("quantities."+entry.Name+".value", "fit."+entry.Name, scalar(func(q fit.Quantity) []float64 { return q.Value }))
		l.number("quantities."+entry.Name+".std_error", "", scalar(func(q fit.Quantity) []float64 { return q.StdError }))
	}
	headed := []string{fit.MethodOf(s).Parameter(), "residual_sum_squares", "log_likelihood"}
	for _, number := range fitNumbers {
		var heading string
		if slices.Contains(headed, number.name) {
			heading = number.name
		}
		if number.kind == Numeric && heading != "" {
			l.number(number.name, heading, number.of)
		} else {
			l.add(number.name, heading, number.kind, number.cell)
		}
	}
	l.add("status", "fit", Text, func(r *fit.Result) any { return string(r.Status) })
	l.add("converged", "", Logical, func(r *fit.Result) any { return r.Status == fit.Converged })
	l.add("method", "", Text, func(r *fit.Result) any { return string(r.Method) })
	return l
}

// scalar adds the fields of scalar i, whose path within each member is name.
func (l *fitFieldList) scalar(name string, i int, headed bool) {
	var estimate, stdError string
	if headed {
		estimate, stdError = name, name+".std_error"
	}
	l.number("estimate."+name, estimate, func(r *fit.Result) float64 { return r.Estimate[i] })
	l.number("std_error."+name, stdError, func(r *fit.Result) float64 { return r.StandardError(i) })
	for end := range 2 {
		l.add("interval."+name+"."+strconv.Itoa(end), "", Numeric, func(r *fit.Result) any {
			low, high := r.Interval(i)
			return cell([]float64{low, high}[end], render.Number, render.UsualDigits)
		})
	}
	l.add("p_value."+name, "", Numeric, func(r *fit.Result) any { return cell(r.PValue(i), render.Number, render.UsualDigits) })
}
