package analysis

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/study"
)

// riskFinding implements [finding].
type riskFinding struct {
	// Sizes holds the risk of the study as it is, and then that at each of its sizes.
	Sizes []sizeRisk `cbor:"1,keyasint"`
}

type sizeRisk struct {
	// Risks holds one for each of the study's estimators, once any is known.
	Risks []risk.Risk `cbor:"1,keyasint,omitempty"`
	// Replicates is 0 in closed form.
	Replicates int `cbor:"2,keyasint,omitempty"`
}

func (r sizeRisk) members(s *study.Study) (object render.Object) {
	for _, estimator := range []risk.Estimator{risk.LeastSquares, risk.MAP, risk.PosteriorMean} {
		member := render.Member{Key: estimator.String()}
		if int(estimator) < len(r.Risks) {
			found := r.Risks[estimator]
			member.Value = render.Object{
				{Key: "bias", Value: numbersByUnknown(s, found.Bias)},
				{Key: "bias_error", Value: numbersByUnknown(s, found.BiasError)},
				{Key: "mse", Value: found.MSE},
				{Key: "error", Value: found.MSEError},
				{Key: "coverage", Value: found.Coverage},
				{Key: "coverage_error", Value: found.CoverageError},
				{Key: "failed", Value: found.Failed},
				{Key: "doubtful", Value: found.Doubtful},
			}
		}
		object = append(object, member)
	}
	return append(object, render.Member{Key: "replicates", Value: r.Replicates})
}

func (f *riskFinding) object(s *study.Study) render.Object {
	sizes := make([]any, len(s.Risk.Sizes))
	for i, size := range s.Risk.Sizes {
		sizes[i] = append(render.Object{{Key: "size", Value: size}}, f.Sizes[i+1].members(s)...)
	}
	method := "exact"
	if f.Sizes[0].Replicates > 0 {
		method = "simulation"
	}
	return append(f.Sizes[0].members(s),
		render.Member{Key: "method", Value: orNil(f.Sizes[0].Risks != nil, method)},
		render.Member{Key: "level", Value: cmp.Or(s.Risk.Level, study.DefaultLevel)},
		render.Member{Key: "sizes", Value: sizes},
		render.Member{Key: "warnings", Value: f.warnings(s)})
}

// sizeAt returns how many times over the experiment of f.Sizes[i] is made.
func sizeAt(s *study.Study, i int) int {
	if i == 0 {
		return 1
	}
	return s.Risk.Sizes[i-1]
}

func (f *riskFinding) warnings(s *study.Study) []string {
	warnings := []string{}
	for i, at := range f.Sizes {
		for estimator, found := range at.Risks {
			subject := risk.Estimator(estimator).String()
			if i > 0 {
				subject += fmt.Sprintf(" at size %d", sizeAt(s, i))
			}
			if found.Failed > 0 {
				warnings = append(warnings, fmt.Sprintf("%s had no value in %d of %d replicates, which its numbers leave out; in the first, %s", subject, found.Failed, at.Replicates, found.Failure))
			}
			if found.Doubtful > 0 {
				warnings = append(warnings, fmt.Sprintf("%s came from a doubtful posterior in %d of %d replicates", subject, found.Doubtful, at.Replicates))
			}
		}
	}
	return warnings
}

// length is that of the elements that exist.
func length(values []float64) float64 {
	return floats.Norm(slices.DeleteFunc(slices.Clone(values), math.IsNaN), 2)
}

func (f *riskFinding) write(out io.Writer, s *study.Study, _ bool) error {
	var text strings.Builder
	how := "in closed form"
	if count := f.Sizes[0].Replicates; count > 0 {
		how = "from " + render.Count(count, "replicate")
	}
	fmt.Fprintf(&text, "\nRisk over the data that %s could give, %s\n", truthText(s), how)
	number := func(x, doubt float64) any { return orNil(!math.IsNaN(x), withError(x, doubt)) }
	table := render.NewTable(&text, "  ", "size", "estimator", "length of the bias", "mean squared error", fmt.Sprintf("coverage at %g", cmp.Or(s.Risk.Level, study.DefaultLevel)))
	for i, at := range f.Sizes {
		for estimator, found := range at.Risks {
			if i == 0 || sizeAt(s, i) > 1 {
				_ = table.Add(sizeAt(s, i), risk.Estimator(estimator).String(), // A builder takes any write.
					orNil(found.Bias != nil, number(length(found.Bias), length(found.BiasError))),
					number(found.MSE, found.MSEError), number(found.Coverage, found.CoverageError))
			}
		}
	}
	_ = table.Close()
	for _, warning := range f.warnings(s) {
		fmt.Fprintf(&text, "  WARNING: %s\n", render.Safe(warning))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (f *riskFinding) remark(s *study.Study) string {
	if len(f.warnings(s)) == 0 {
		return ""
	}
	return "some replicates of risk failed or are in doubt"
}

func riskFields(s *study.Study) (fields []Field) {
	for _, estimator := range risk.Estimators(s) {
		of := func(f *riskFinding) risk.Risk {
			if f.Sizes[0].Risks == nil {
				return risk.Tally{}.Risk()
			}
			return f.Sizes[0].Risks[estimator]
		}
		fields = append(fields,
			estimateField(riskName, estimator.String()+".mse", func(f *riskFinding) (value, doubt float64) { return of(f).MSE, of(f).MSEError }),
			estimateField(riskName, estimator.String()+".coverage", func(f *riskFinding) (value, doubt float64) { return of(f).Coverage, of(f).CoverageError }))
	}
	return fields
}
