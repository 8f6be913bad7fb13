package analysis

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

const (
	// listedElements is the size up to which text lists a vector element by element.
	listedElements = 12
	listedModes    = 8
)

func (f *posteriorFinding) remark(*study.Study) string {
	if warnings := f.Report.Summary.Warnings; len(warnings) > 0 {
		return "the posterior is not reliable: " + warnings[0]
	}
	return ""
}

func (f *posteriorFinding) write(out io.Writer, s *study.Study, _ bool) error {
	r := f.Report.Summary
	var text strings.Builder // Writing to it cannot fail.
	fmt.Fprintf(&text, "\nThe posterior, by the method %s", r.Method)
	if r.Reason != "" {
		fmt.Fprintf(&text, ": %s", render.Safe(r.Reason))
	}
	text.WriteString(".\n")
	if len(r.Warnings) > 0 {
		text.WriteString("\nNOT RELIABLE: these numbers may be wrong.\n")
	}
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "  %s\n", render.Safe(warning))
	}
	writeMarginals(&text, s, r)
	writeModes(&text, s, r)
	writePosteriorQuantities(&text, s, r)

	table := render.NewTable(&text, "  ")
	lines := samplingLines(r.Sampling)
	if e := r.LogEvidence; e != nil {
		lines = append(lines, [2]string{"log evidence", withError(e.Value, e.Error)})
	}
	for _, note := range r.Notes {
		lines = append(lines, [2]string{"note", note})
	}
	if len(lines) > 0 {
		text.WriteString("\n")
	}
	for _, line := range lines {
		_ = table.Add(line[0], line[1])
	}
	_ = table.Close()
	_, err := io.WriteString(out, text.String())
	return err
}

func samplingLines(s *summary.Sampling) [][2]string {
	if s == nil {
		return nil
	}
	draws := fmt.Sprintf("%d in %s", s.Draws, render.Count(s.Chains, "chain"))
	if s.Kept > 0 && s.Kept < s.Draws {
		draws += fmt.Sprintf(", of which %d are kept", s.Kept)
	}
	if math.IsNaN(s.RHat) {
		return [][2]string{{"draws", draws}}
	}
	return [][2]string{{"draws", draws}, {"convergence", fmt.Sprintf("R-hat %.3f; effective draws %.0f in the bulk and %.0f in the tails", s.RHat, s.BulkESS, s.TailESS)}}
}

// digitsWithin returns the significant digits of x that an error leaves, and one more.
func digitsWithin(x, doubt float64) int {
	if !(doubt > 0) || x == 0 || math.IsNaN(x) {
		return render.UsualDigits
	}
	whole := math.Floor(math.Log10(math.Abs(x))) + 1
	digits := whole - math.Floor(math.Log10(doubt))
	if whole <= render.UsualDigits { // so that 12345 is not 1.2e+04
		digits = max(digits, whole)
	}
	return int(min(max(digits, 2), render.AllDigits))
}

// within shows x to the digits that an error leaves.
func within(x, doubt float64) string {
	if math.IsNaN(x) {
		return "-"
	}
	if math.Abs(x) < doubt/10 {
		return "0"
	}
	return render.Number(x, digitsWithin(x, doubt))
}

func withError(x, doubt float64) string {
	if !(doubt > 1e-6*math.Abs(x)) {
		return within(x, 0)
	}
	return within(x, doubt) + " ± " + render.Number(doubt, 2)
}

// grain returns the size of the last digit worth showing for a scalar.
func grain(r *summary.Summary, i int) float64 {
	spread := r.MAD.At(i)
	if !(spread > 0) {
		spread = r.SD.At(i)
	}
	doubt := r.MeanError.At(i)
	if math.IsNaN(doubt) {
		doubt = r.QuantileError.At(i)
	}
	if doubt > spread/1e4 {
		return min(doubt, spread/10)
	}
	return spread / 1e4
}

func writeMarginals(text *strings.Builder, s *study.Study, r *summary.Summary) {
	percent := render.Number(100*r.Level, render.UsualDigits) + "%"
	scalars := render.NewTable(text, "  ", "", "mean", "sd", "median", percent+" interval", percent+" HPD set", "MAP")
	fields := render.NewTable(text, "  ", "", "elements", "means", "sds", "largest sd at")
	var listed, abridged bool
	for first, u := range placedUnknowns(s) {
		if u.Size > listedElements {
			if abridged = true; r.Mean != nil {
				means, sds := r.Mean[first:][:u.Size], r.SD[first:][:u.Size]
				_ = fields.Add(u.Name, shapeOf(u), extent(means), extent(sds), u.ElementName(floats.MaxIdx(sds)))
			}
			continue
		}
		for i, scalar := range u.Scalars() {
			i += first
			show := func(values summary.Numbers) string { return within(values.At(i), grain(r, i)) }
			var set []string
			for _, ends := range r.HPD.At(i) {
				set = append(set, "["+within(ends[0], grain(r, i))+", "+within(ends[1], grain(r, i))+"]")
			}
			if listed = true; len(set) > listedModes {
				set = append(set[:listedModes], "...")
			}
			_ = scalars.Add(scalar.Name, show(r.Mean), show(r.SD), show(r.Median), "["+show(r.Low)+", "+show(r.High)+"]", strings.Join(set, " "), show(r.MAP))
		}
	}
	closeUnknowns(text, scalars, fields, listed, abridged)
}

// closeUnknowns ends the tables of scalars and of long vectors, leaving out one that has no rows.
func closeUnknowns(text *strings.Builder, scalars, fields *render.Table, listed, abridged bool) {
	if listed {
		text.WriteString("\n")
		_ = scalars.Close()
	}
	if abridged {
		text.WriteString("\n")
		_ = fields.Close()
		text.WriteString("  (--json lists every element)\n")
	}
}

func shapeOf(u study.Unknown) string {
	if u.Columns > 0 {
		return fmt.Sprintf("%d x %d", u.Size/u.Columns, u.Columns)
	}
	return strconv.Itoa(u.Size)
}

// extent returns the least and greatest of the numbers that exist.
func extent(values []float64) string {
	const digits = 4
	if values = slices.DeleteFunc(slices.Clone(values), math.IsNaN); len(values) == 0 {
		return "-"
	}
	return render.Number(slices.Min(values), digits) + " to " + render.Number(slices.Max(values), digits)
}

func writeModes(text *strings.Builder, s *study.Study, r *summary.Summary) {
	modes := r.Modes
	if len(modes) < 2 {
		return
	}
	fmt.Fprintf(text, "\nThere are %d modes, so a mean may lie where the posterior has little mass.\n", len(modes))
	table := render.NewTable(text, "  ", "probability", "at")
	for _, mode := range modes[:min(len(modes), listedModes)] {
		var places []string
		for first, u := range placedUnknowns(s) {
			if at := mode.At[first:][:max(u.Size, 1)]; u.Size > 0 {
				grains := make([]float64, min(u.Size, listedElements))
				for i := range grains {
					grains[i] = grain(r, first+i)
				}
				places = append(places, u.Name+" = "+listOf(at, grains))
			} else {
				places = append(places, u.Name+" = "+within(at[0], grain(r, first)))
			}
		}
		_ = table.Add(withError(mode.Mass, mode.Error), strings.Join(places, ", "))
	}
	if len(modes) > listedModes {
		_ = table.Add("...")
	}
	_ = table.Close()
}

// listOf shows a short vector whole, and the extent of a long one.
func listOf(values, doubts summary.Numbers) string {
	if len(values) > listedElements {
		return fmt.Sprintf("%d values from %s", len(values), extent(values))
	}
	items := make([]string, len(values))
	for i, x := range values {
		if items[i] = within(x, math.Abs(x)/1e4); doubts.At(i) > math.Abs(x)/1e4 {
			items[i] = within(x, doubts[i])
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func writePosteriorQuantities(text *strings.Builder, s *study.Study, r *summary.Summary) {
	if len(r.Quantities) == 0 {
		return
	}
	text.WriteString("\n")
	table := render.NewTable(text, "  ")
	for i, entry := range s.Quantities {
		q := quantityOf(r, i)
		value := withError(q.Value[0], q.Error[0])
		if q.Vector {
			value = listOf(q.Value, q.Error)
		}
		if q.Reason != "" {
			value += " (" + q.Reason + ")"
		}
		_ = table.Add(entry.Name+" = "+render.Formula(entry.Text), value)
	}
	_ = table.Close()
}
