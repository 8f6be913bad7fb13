package analysis

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

const (
	// headedScalars is the most unknowns that have columns in a sweep's table.
	headedScalars = 4
	// fieldElements is the size up to which each element of a vector has fields.
	fieldElements = 32
	// repeatErrors is how many standard errors of one run may part it from another by
	// chance: their difference has √2 of them as its sd.
	repeatErrors = 5
)

// measure returns a number of a summary, and its standard error.
type measure func(*summary.Summary) (value, doubt float64)

// posteriorFieldList gathers the fields of a posterior.
type posteriorFieldList []Field

func (l *posteriorFieldList) add(path, heading string, kind FieldType, value func(*summary.Summary) any) {
	*l = append(*l, Field{Path: posteriorName + "." + path, Heading: heading, Type: kind, Value: func(p *Point) any {
		if r := p.Posterior(); r != nil {
			return value(r)
		}
		return nil
	}})
}

// number adds a field that revisions are compared by.
func (l *posteriorFieldList) number(path, heading string, m measure) {
	l.add(path, heading, Numeric, func(r *summary.Summary) any {
		value, doubt := m(r)
		return cell(value, render.Number, min(digitsWithin(value, doubt), render.UsualDigits))
	})
	(*l)[len(*l)-1].Doubt = func(p *Point) float64 {
		value, doubt := m(p.Posterior())
		if rounding := 1e-9 * math.Abs(value); !(repeatErrors*doubt > rounding) {
			return rounding
		}
		return repeatErrors * doubt
	}
}

// detail adds a field that can only be queried.
func (l *posteriorFieldList) detail(path string, value func(*summary.Summary) float64) {
	l.add(path, "", Numeric, func(r *summary.Summary) any { return cell(value(r), render.Number, render.UsualDigits) })
}

func posteriorFields(s *study.Study) []Field {
	var l posteriorFieldList
	scalars := 0
	for first, u := range placedUnknowns(s) {
		switch {
		case u.Size == 0:
			scalars++
			l.scalar(u.Name, first, scalars <= headedScalars)
		case u.Size <= fieldElements:
			for i := range u.Size {
				l.scalar(u.Name+"."+strconv.Itoa(i), first+i, false)
			}
		}
		if u.Size > 0 {
			l.number("rms.mean."+u.Name, "", func(r *summary.Summary) (float64, float64) {
				return rootMeanSquare(r.Mean, first, u.Size), rootMeanSquare(r.MeanError, first, u.Size)
			})
			l.number("rms.sd."+u.Name, "", func(r *summary.Summary) (float64, float64) {
				return rootMeanSquare(r.SD, first, u.Size), rootMeanSquare(r.SDError, first, u.Size)
			})
		}
	}
	for i, entry := range s.Quantities {
		l.quantity(entry.Name, i)
	}
	l.number("log_evidence", "log_evidence", func(r *summary.Summary) (float64, float64) { return evidenceOf(r).Value, evidenceOf(r).Error })
	l.add("method", "method", Text, func(r *summary.Summary) any { return r.Method })
	l.add("reliable", "reliable", Logical, func(r *summary.Summary) any { return len(r.Warnings) == 0 })
	l.add("mode_count", "", Whole, func(r *summary.Summary) any { return len(r.Modes) })
	l.detail("rhat", func(r *summary.Summary) float64 { return samplingOf(r).RHat })
	l.detail("ess", func(r *summary.Summary) float64 { return samplingOf(r).BulkESS })
	l.detail("ess_tail", func(r *summary.Summary) float64 { return samplingOf(r).TailESS })
	l.detail("acceptance", func(r *summary.Summary) float64 { return samplingOf(r).Acceptance })
	for _, count := range samplingCounts {
		l.add(count.name, "", Whole, count.value)
	}
	return l
}

// scalar adds the fields of scalar i, whose path within each member is name.
func (l *posteriorFieldList) scalar(name string, i int, headed bool) {
	var mean, sd string
	if headed {
		mean, sd = name+".mean", name+".sd"
	}
	l.number("mean."+name, mean, func(r *summary.Summary) (float64, float64) { return r.Mean.At(i), r.MeanError.At(i) })
	l.number("sd."+name, sd, func(r *summary.Summary) (float64, float64) { return r.SD.At(i), r.SDError.At(i) })
	l.number("median."+name, "", func(r *summary.Summary) (float64, float64) { return r.Median.At(i), r.QuantileError.At(i) })
	l.number("interval."+name+".0", "", func(r *summary.Summary) (float64, float64) { return r.Low.At(i), r.QuantileError.At(i) })
	l.number("interval."+name+".1", "", func(r *summary.Summary) (float64, float64) { return r.High.At(i), r.QuantileError.At(i) })
	l.detail("mad."+name, func(r *summary.Summary) float64 { return r.MAD.At(i) })
	l.detail("map."+name, func(r *summary.Summary) float64 { return r.MAP.At(i) })
}

// quantity adds the fields of quantity i. The study alone does not show whether it is a vector.
func (l *posteriorFieldList) quantity(name string, i int) {
	of := func(vector bool, reduce func(summary.Numbers) float64) measure {
		return func(r *summary.Summary) (float64, float64) {
			if q := quantityOf(r, i); q.Vector == vector {
				return reduce(q.Value), reduce(q.Error)
			}
			return math.NaN(), 0
		}
	}
	scalar := of(false, func(values summary.Numbers) float64 { return values[0] })
	l.number("quantities."+name+".value", name, scalar)
	l.detail("quantities."+name+".error", func(r *summary.Summary) float64 {
		_, doubt := scalar(r)
		return doubt
	})
	l.number("rms.quantities."+name, "", of(true, func(values summary.Numbers) float64 { return rootMeanSquare(values, 0, len(values)) }))
}

// rootMeanSquare stands for a whole vector in tables and comparisons.
func rootMeanSquare(values []float64, first, count int) float64 {
	if values == nil {
		return math.NaN()
	}
	return floats.Norm(values[first:][:count], 2) / math.Sqrt(float64(count))
}
