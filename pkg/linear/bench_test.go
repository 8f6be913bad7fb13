package linear_test

import (
	"flag"
	"math"
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/gaussian"
	"github.com/bip/bip/pkg/study"
)

var benchStudy = flag.String("study", "../../examples/image.yaml", "the linear Gaussian study that the benchmarks solve")

func benchModel() *linear.Model {
	s := must.Get(study.Load(*benchStudy, study.Changes{}))
	return must.Get(linear.Recognise(must.Get(must.Get(model.Parse(s)).Joint(nil))))
}

// BenchmarkPrecisions finds the evidence and the mean at 100 prior precisions, from 0.01 to 100 times the study's.
func BenchmarkPrecisions(b *testing.B) {
	m, scales := benchModel(), make([]gaussian.Scales, 100)
	for range cputime.Loop(b) {
		r := must.Get(m.Reduce(m.Joint.Evaluator(), nil, 10))
		for i := range scales {
			scales[i] = gaussian.Scales{Prior: math.Pow(10, 1-2*float64(i)/99), Noise: 1}
			r.LogEvidence(scales[i])
		}
		r.Means(scales...)
	}
}
