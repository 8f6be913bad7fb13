package analysis

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/stability"
	"github.com/bip/bip/pkg/study"
)

// stabilityFinding implements [finding]. A measure is nil until it is known.
type stabilityFinding struct {
	// Hellinger holds the distance to each variant.
	Hellinger []*stability.Measure `cbor:"1,keyasint,omitempty"`
	Lipschitz *stability.Measure   `cbor:"2,keyasint,omitempty"`
	// Warnings holds those of the posteriors that were sampled.
	Warnings []string `cbor:"3,keyasint,omitempty"`
}

func (f *stabilityFinding) warn(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(f.Warnings, warning) {
			f.Warnings = append(f.Warnings, warning)
		}
	}
}

func measured(m *stability.Measure) stability.Measure {
	if m == nil {
		return stability.Measure{Value: math.NaN(), Error: math.NaN(), Reason: "not yet known"}
	}
	return *m
}

func (f *stabilityFinding) object(s *study.Study) render.Object {
	distances, doubts := render.Object{}, render.Object{}
	for i, variant := range s.Stability.Against {
		distances = append(distances, render.Member{Key: variant.Name, Value: measured(f.Hellinger[i]).Value})
		doubts = append(doubts, render.Member{Key: variant.Name, Value: measured(f.Hellinger[i]).Error})
	}
	lipschitz := measured(f.Lipschitz)
	return render.Object{
		{Key: "hellinger", Value: distances},
		{Key: "hellinger_error", Value: doubts},
		{Key: "lipschitz", Value: lipschitz.Value},
		{Key: "lipschitz_error", Value: lipschitz.Error},
		{Key: "lipschitz_reason", Value: textOrNull(lipschitz.Reason)},
		{Key: "warnings", Value: append([]string{}, f.Warnings...)},
	}
}

func measureText(m stability.Measure) string {
	if m.Reason != "" {
		return "none: " + m.Reason
	}
	return withError(m.Value, m.Error)
}

func (f *stabilityFinding) write(out io.Writer, s *study.Study, _ bool) error {
	var text strings.Builder
	text.WriteString("\nStability, as a Hellinger distance from 0 (the same posterior) to 1 (nothing in common)\n")
	table := render.NewTable(&text, "  ")
	for i, variant := range s.Stability.Against {
		_ = table.Add(variant.Name, measureText(measured(f.Hellinger[i]))) // A builder takes any write.
	}
	_ = table.Add("for each unit that the data move, at most", measureText(measured(f.Lipschitz)))
	_ = table.Close()
	for _, warning := range f.Warnings {
		fmt.Fprintf(&text, "  WARNING: %s\n", render.Safe(warning))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (f *stabilityFinding) remark(*study.Study) string {
	if f.Warnings == nil {
		return ""
	}
	return "stability rests on doubtful draws"
}

func stabilityFields(s *study.Study) []Field {
	field := func(path string, of func(*stabilityFinding) *stability.Measure) Field {
		return estimateField(stabilityName, path, func(f *stabilityFinding) (value, doubt float64) {
			return measured(of(f)).Value, measured(of(f)).Error
		})
	}
	var fields []Field
	for i, variant := range s.Stability.Against {
		fields = append(fields, field("hellinger."+variant.Name, func(f *stabilityFinding) *stability.Measure { return f.Hellinger[i] }))
	}
	return append(fields, field("lipschitz", func(f *stabilityFinding) *stability.Measure { return f.Lipschitz }))
}
