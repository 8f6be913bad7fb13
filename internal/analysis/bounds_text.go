package analysis

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

func (f *boundsFinding) write(out io.Writer, s *study.Study, partial bool) error {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s\n", boundsSummary(s))
	for i, quantity := range s.Quantities {
		r, label := &f.Ranges[i], "range"
		if partial && r.status() == string(robust.Searching) {
			label = "so far"
		}
		digits := r.digits(s)
		fmt.Fprintf(&text, "\n%s = %s\n", render.Safe(quantity.Name), render.Formula(quantity.Text))
		if b := f.Bands[i]; b != nil {
			if err := b.write(&text, s); err != nil {
				return err
			}
			continue
		}
		for _, line := range [][2]string{
			{label, fmt.Sprintf("[%s, %s]", valueText(sides[0].value(r), digits), valueText(sides[1].value(r), digits))},
			{"reference", referenceText(f.reference(s, i), r, digits)},
			{"status", statusText(r)},
			{"proven", proofText(r, digits)},
		} {
			fmt.Fprintf(&text, "  %-10s %s\n", line[0], line[1])
		}
		for _, side := range sides {
			if warning := side.warning(r); warning != nil {
				fmt.Fprintf(&text, "  %-10s %s\n", "caution", warning)
			}
		}
		for _, side := range sides {
			if err := writeWitness(&text, f.searched(s), side.name, side.of(r)); err != nil {
				return err
			}
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func valueText(x float64, digits int) string {
	if math.IsNaN(x) {
		return "?"
	}
	return render.Number(x, digits)
}

func referenceText(ref reference, r *quantityRange, digits int) string {
	if math.IsNaN(ref.Value) {
		return "none: " + render.Safe(ref.Reason)
	}
	text := render.Number(ref.Value, digits)
	slack := max(10*ref.Error, study.DefaultTolerance*math.Abs(ref.Value))
	if ref.Value+slack < r.Lower.Outer || ref.Value-slack > r.Upper.Outer {
		text += " (outside the range, so the study's prior does not meet the constraints)"
	}
	return text
}

var statusMeaning = map[robust.Status]string{
	robust.Searching: "unfinished",
	robust.Converged: "the search found nothing further out, but that is not proven",
	robust.Stopped:   "the budget or the formulas' digits ran out, so the true end may lie further out",
	robust.Unbounded: "admissible priors reach ever further",
}

func describeStatus(status robust.Status) string {
	if meaning := statusMeaning[status]; meaning != "" {
		return fmt.Sprintf("%s (%s)", status, meaning)
	}
	return string(status)
}

func statusText(r *quantityRange) string {
	if r.Lower.Status == r.Upper.Status {
		return describeStatus(r.Lower.Status)
	}
	return fmt.Sprintf("lower end %s; upper end %s", describeStatus(r.Lower.Status), describeStatus(r.Upper.Status))
}

func proofText(r *quantityRange, digits int) string {
	low, high := render.Floor(r.Lower.Outer, digits), render.Ceiling(r.Upper.Outer, digits)
	hasLow, hasHigh := r.Lower.Outer > math.Inf(-1), r.Upper.Outer < math.Inf(1)
	switch {
	case hasLow && hasHigh:
		return fmt.Sprintf("no admissible prior goes outside [%s, %s]", low, high)
	case hasLow:
		return "no admissible prior goes below " + low
	case hasHigh:
		return "no admissible prior goes above " + high
	}
	return "nothing"
}
