package analysis

import (
	"math"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

func (f *posteriorFinding) object(s *study.Study) render.Object {
	r := f.Report.Summary
	evidence, sampling := evidenceOf(r), samplingOf(r)
	object := render.Object{
		{Key: "method", Value: r.Method},
		{Key: "reason", Value: textOrNull(r.Reason)},
		{Key: "reliable", Value: len(r.Warnings) == 0},
		{Key: "warnings", Value: append([]string{}, r.Warnings...)},
		{Key: "notes", Value: append([]string{}, r.Notes...)},
		{Key: "level", Value: r.Level},
		{Key: "mean", Value: numbersByUnknown(s, r.Mean)},
		{Key: "sd", Value: numbersByUnknown(s, r.SD)},
		{Key: "median", Value: numbersByUnknown(s, r.Median)},
		{Key: "mad", Value: numbersByUnknown(s, r.MAD)},
		{Key: "map", Value: numbersByUnknown(s, r.MAP)},
		{Key: "interval", Value: itemsByUnknown(s, r.Low != nil, func(i int) any { return []float64{r.Low[i], r.High[i]} })},
		{Key: "hpd", Value: itemsByUnknown(s, r.HPD.Low != nil, func(i int) any { return r.HPD.At(i) })},
		{Key: "mean_error", Value: numbersByUnknown(s, r.MeanError)},
		{Key: "sd_error", Value: numbersByUnknown(s, r.SDError)},
		{Key: "quantile_error", Value: numbersByUnknown(s, r.QuantileError)},
		{Key: "log_evidence", Value: evidence.Value},
		{Key: "log_evidence_error", Value: evidence.Error},
		{Key: "modes", Value: modesList(s, r.Modes)},
		{Key: "quantities", Value: quantitiesObject(s, r)},
		{Key: "rhat", Value: sampling.RHat},
		{Key: "ess", Value: sampling.BulkESS},
		{Key: "ess_tail", Value: sampling.TailESS},
		{Key: "acceptance", Value: sampling.Acceptance},
	}
	for _, count := range samplingCounts {
		object = append(object, render.Member{Key: count.name, Value: count.value(r)})
	}
	return object
}

func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func evidenceOf(r *summary.Summary) summary.Estimate {
	if r.LogEvidence == nil {
		return summary.Estimate{Value: math.NaN(), Error: math.NaN()}
	}
	return *r.LogEvidence
}

func samplingOf(r *summary.Summary) summary.Sampling {
	if none := math.NaN(); r.Sampling == nil {
		return summary.Sampling{RHat: none, BulkESS: none, TailESS: none, Acceptance: none}
	}
	return *r.Sampling
}

// samplingCount is a whole number that a result has only if it was made from draws.
type samplingCount struct {
	name string
	of   func(*summary.Sampling) int
}

var samplingCounts = []samplingCount{
	{"draws", func(s *summary.Sampling) int { return s.Draws }},
	{"kept", func(s *summary.Sampling) int { return s.Kept }},
	{"chains", func(s *summary.Sampling) int { return s.Chains }},
	{"divergences", func(s *summary.Sampling) int { return s.Divergences }},
}

func (c samplingCount) value(r *summary.Summary) any {
	if r.Sampling == nil {
		return nil
	}
	return c.of(r.Sampling)
}

// placedUnknowns yields each unknown with the index of its first scalar.
func placedUnknowns(s *study.Study) func(yield func(int, study.Unknown) bool) {
	return func(yield func(int, study.Unknown) bool) {
		first := 0
		for _, u := range s.Unknowns {
			if !yield(first, u) {
				return
			}
			first += max(u.Size, 1)
		}
	}
}

// numbersByUnknown gives each unknown its number or its flat list of them, or null if there are none.
func numbersByUnknown(s *study.Study, values []float64) render.Object {
	var object render.Object
	for first, u := range placedUnknowns(s) {
		member := render.Member{Key: u.Name}
		if values != nil && u.Size > 0 {
			member.Value = values[first:][:u.Size]
		} else if values != nil {
			member.Value = values[first]
		}
		object = append(object, member)
	}
	return object
}

// itemsByUnknown is [numbersByUnknown] for any item of a scalar, made as it is written.
func itemsByUnknown(s *study.Study, known bool, item func(scalar int) any) render.Object {
	var object render.Object
	for first, u := range placedUnknowns(s) {
		member := render.Member{Key: u.Name}
		if known && u.Size > 0 {
			member.Value = render.Items{Len: u.Size, At: func(i int) any { return item(first + i) }}
		} else if known {
			member.Value = item(first)
		}
		object = append(object, member)
	}
	return object
}

func modesList(s *study.Study, modes []summary.Mode) []any {
	list := make([]any, len(modes))
	for i, mode := range modes {
		list[i] = render.Object{{Key: "at", Value: numbersByUnknown(s, mode.At)}, {Key: "mass", Value: mode.Mass}, {Key: "error", Value: mode.Error}}
	}
	return list
}

// quantityOf returns a quantity with an error for each value. A best result so far may have none.
func quantityOf(r *summary.Summary, i int) summary.Quantity {
	if i >= len(r.Quantities) || r.Quantities[i].Value == nil {
		return summary.Quantity{Value: []float64{math.NaN()}, Error: []float64{math.NaN()}, Reason: "not found yet"}
	}
	q := r.Quantities[i]
	if q.Error == nil {
		q.Error = make([]float64, len(q.Value))
	}
	return q
}

func quantitiesObject(s *study.Study, r *summary.Summary) render.Object {
	var all render.Object
	for i, entry := range s.Quantities {
		q := quantityOf(r, i)
		object := render.Object{{Key: "value", Value: q.Value[0]}, {Key: "error", Value: q.Error[0]}}
		if q.Vector {
			object[0].Value, object[1].Value = []float64(q.Value), []float64(q.Error)
		}
		if q.Reason != "" {
			object = append(object, render.Member{Key: "reason", Value: q.Reason})
		}
		all = append(all, render.Member{Key: entry.Name, Value: object})
	}
	return all
}
