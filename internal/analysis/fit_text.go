package analysis

import (
	"fmt"
	"io"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/study"
)

func (f *fitFinding) remark(*study.Study) string {
	switch f.Result.Status {
	case fit.Converged:
		return ""
	case fit.Unfinished:
		return "the fit has not ended"
	case fit.Unbounded:
		return "the fit has no best estimate"
	}
	return "the fit did not converge"
}

func (f *fitFinding) write(out io.Writer, s *study.Study, _ bool) error {
	r := f.Result
	var text strings.Builder // Writing to it cannot fail.
	fmt.Fprintf(&text, "\nThe fit, by %s: %s.\n", methodNames[r.Method], r.Status)
	writeEstimates(&text, s, r)
	text.WriteString("\n")
	table := render.NewTable(&text, "  ")
	for _, line := range append(fitQuantityLines(s, r), fitSummaryLines(r)...) {
		_ = table.Add(line[0], line[1])
	}
	_ = table.Close()
	if len(r.Notes) > 0 {
		text.WriteString("\n")
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "  %s\n", render.Safe(note))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// rounded shows x to so many digits, or a dash if it does not exist.
func rounded(x float64, digits int) string {
	if math.IsNaN(x) {
		return "-"
	}
	return render.Number(x, digits)
}

func writeEstimates(text *strings.Builder, s *study.Study, r *fit.Result) {
	header := []string{"", "estimate", "std error", render.Number(100*r.Level, render.UsualDigits) + "% interval", "p-value"}
	if r.StdError == nil {
		header = header[:2]
	} else if r.Method != fit.LeastSquares {
		header = header[:4]
	}
	scalars, fields := render.NewTable(text, "  ", header...), render.NewTable(text, "  ", "", "elements", "estimates", "std errors")
	var listed, abridged bool
	for first, u := range placedUnknowns(s) {
		if u.Size > listedElements {
			errors := "-"
			if abridged = true; r.StdError != nil {
				errors = extent(r.StdError[first:][:u.Size])
			}
			_ = fields.Add(u.Name, shapeOf(u), extent(r.Estimate[first:][:u.Size]), errors)
			continue
		}
		for i, scalar := range u.Scalars() {
			i += first
			interval, digits := "-", max(digitsWithin(r.Estimate[i], r.StandardError(i)/10), render.UsualDigits)
			if low, high := r.Interval(i); !math.IsNaN(low) {
				interval = "[" + within(low, r.StdError[i]/100) + ", " + within(high, r.StdError[i]/100) + "]"
			}
			row := []any{scalar.Name, rounded(r.Estimate[i], min(digits, 12)), rounded(r.StandardError(i), 4), interval, rounded(r.PValue(i), 3)}
			listed, _ = true, scalars.Add(row[:len(header)]...)
		}
	}
	closeUnknowns(text, scalars, fields, listed, abridged)
}

func fitQuantityLines(s *study.Study, r *fit.Result) (lines [][2]string) {
	for i, entry := range s.Quantities {
		if q := fitQuantity(r, i); q.Vector {
			lines = append(lines, [2]string{entry.Name + " at the estimate", listOf(q.Value, nil)})
		} else if q.Value != nil {
			value := rounded(q.Value[0], render.UsualDigits)
			if !math.IsNaN(q.StdError[0]) {
				value += " ± " + render.Number(q.StdError[0], 4)
			}
			lines = append(lines, [2]string{entry.Name + " at the estimate", value})
		}
	}
	return lines
}

func fitSummaryLines(r *fit.Result) (lines [][2]string) {
	add := func(name string, value float64, digits int, suffix string) {
		if !math.IsNaN(value) {
			lines = append(lines, [2]string{name, render.Number(value, digits) + suffix})
		}
	}
	var rule string
	if r.Rule != "" {
		rule = ", chosen by " + r.Rule
	}
	add(r.Method.Parameter(), r.Amount, render.UsualDigits+1, rule)
	add("step", r.Step, 4, "")
	add("residual sum of squares", r.ResidualSquares, render.UsualDigits, "")
	add("chi-square", r.ChiSquare, render.UsualDigits, "")
	add("degrees of freedom", r.Freedom, render.UsualDigits, "")
	for _, line := range r.Lines {
		add("estimated sd of "+line.Name, line.SD, render.UsualDigits, "")
	}
	add("log-likelihood", r.LogLikelihood, render.UsualDigits, "")
	add("log-posterior", r.LogPosterior, render.UsualDigits, ", up to the evidence")
	add("rank of the model", r.Rank, render.AllDigits, fmt.Sprintf(" of %d", len(r.Estimate)-floats.Count(math.IsNaN, r.Estimate)))
	add("condition number", r.Condition, 3, "")
	solver := r.Solver
	if r.Steps > 0 {
		solver += ", " + render.Count(r.Steps, "step")
	}
	if r.Starts > 1 {
		solver += fmt.Sprintf(", the best of %d starts", r.Starts)
	}
	if r.Enforce != "" {
		solver += ", enforce: " + string(r.Enforce)
	}
	if r.Solver == "" {
		return lines
	}
	return append(lines, [2]string{"solver", solver})
}
