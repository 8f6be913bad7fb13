package model_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/bip/bip/pkg/model"
)

// A box is a simulator of k·exp(c·i) for i from 0, which records its calls.
type box struct {
	outputs          int
	calls, announced [][]float64
	err              error
}

func (b *box) Evaluate(args [][]float64) (y []float64, err error) {
	in := slices.Concat(args...)
	b.calls = append(b.calls, in)
	for i := range b.outputs {
		y = append(y, in[0]*math.Exp(in[1]*float64(i)))
	}
	return y, b.err
}

func (b *box) Prefetch(calls [][][]float64) error {
	for _, args := range calls {
		b.announced = append(b.announced, slices.Concat(args...))
	}
	return nil
}

type smoothBox struct{ *box }

func (b smoothBox) Gradient(args [][]float64, weights []float64) ([]float64, error) {
	in, g := slices.Concat(args...), make([]float64, 2)
	for i := range b.outputs {
		g[0] += weights[i] * math.Exp(in[1]*float64(i))
		g[1] += weights[i] * in[0] * float64(i) * math.Exp(in[1]*float64(i))
	}
	return g, nil
}

const boxed = `unknowns: {k: {range: [0, 2]}, c: {range: [-1, 1]}}
models: {heat: {external: heat}}
data: {y: [1, 2, 3], i: [0, 1, 2]}
define: {field: "heat(k, c)"}
`

func using(j *model.Joint, s model.Simulator) *model.Joint {
	return j.Using(map[string]model.Simulator{"heat": s})
}

func TestASimulatorGivesWhatItsFormulaDoesAndStaysInRange(t *testing.T) {
	j, formula := joint(t, boxed+"likelihood: y ~ normal(field, 0.5)"), joint(t, boxed+"likelihood: y ~ normal(k*exp(c*i), 0.5)")
	b := &box{outputs: 3}
	for simulator, tolerance := range map[model.Simulator]float64{b: 1e-6, smoothBox{b}: 1e-14} {
		bound := using(j, simulator)
		for _, x := range [][]float64{{1, 0.3}, {0, 1}, {2, -1}, {1e-9, 0}, {2.1, 0}} {
			got, want := make([]float64, 2), make([]float64, 2)
			if a, b := bound.Evaluator().LogPosterior(x, got), formula.Evaluator().LogPosterior(x, want); !near(a, b, 1e-14) || !allNear(got, want, max(tolerance, tolerance*1e-5/(x[0]+1e-12))) {
				t.Errorf("%T at %v: got %v and %v, want %v and %v", simulator, x, a, got, b, want)
			}
		}
		checkDerivatives(t, "likelihood", bound, j.LogLikelihood, []float64{1, 0.3})
		checkDerivatives(t, "mean", bound, j.Lines[0].Args[0], []float64{1, 0.3})
		if value := bound.Evaluator().Value(j.Lines[0].Args[0], []float64{-1, 0}); !math.IsNaN(value[0]) || bound.ExactGradients() != (tolerance < 1e-6) {
			t.Errorf("%T: got %v outside the ranges", simulator, value)
		}
	}
	for _, call := range b.calls {
		if call[0] < 0 || call[0] > 2 || math.Abs(call[1]) > 1 {
			t.Errorf("the model was called at %v", call)
		}
	}
}

func TestCallsAreSharedCountedAndAnnounced(t *testing.T) {
	b := &box{outputs: 3}
	j := using(joint(t, boxed+"likelihood: y ~ normal(field, 0.5)\nconstraints: {low: k < 1.5}\nquantities: {q: \"E[heat(k, c)[2]]\"}"), b)
	v, x := j.Evaluator(), []float64{1, 0.3}
	v.LogPosterior(x, nil)
	v.Value(j.Quantities[0].Of, x)
	if v.LogPosterior([]float64{1.7, 0}, nil); len(b.calls) != 1 || j.Externals[0].Outputs != 3 {
		t.Errorf("got the calls %v", b.calls)
	}
	if v.LogPosterior(x, make([]float64, 2)); v.Evaluations != 5 || !slices.EqualFunc(b.announced, b.calls[1:], slices.Equal) {
		t.Errorf("got %d calls %v, after announcing %v", v.Evaluations, b.calls, b.announced)
	}
}

func TestTheLengthOfAResultFollowsItsUse(t *testing.T) {
	for _, c := range []struct {
		text    string
		outputs int
		fault   string
	}{
		{"likelihood: y ~ normal(2*log(field), 1)", 3, ""},
		{"likelihood: y ~ normal(field, 1)", 4, "gave 4 values at [1 0.3], but the study expects 3"},
		{"likelihood: y ~ normal(field, 1)", 1, "give it outputs: 1"},
		{"likelihood: {log: -sum((y - field)^2)}", 3, ""},
		{"likelihood: y ~ normal(field[i + 1], 1)", 9, ""},
		{"likelihood: y ~ normal(field[2:5], 1)", 4, "expects 5"},
		{"likelihood: 1 ~ normal(heat([k, c])[0], 1)", 1, ""},
		{"likelihood: 1 ~ normal(field[1] + mean(field), 1)", 5, "expects 2"},
		{"likelihood: 1 ~ normal(field, 1)", 1, ""},
		{"likelihood: 1 ~ normal(field, 1)", 2, "expects 1"},
	} {
		v := using(joint(t, boxed+c.text), &box{outputs: c.outputs}).Evaluator()
		if got := v.LogLikelihood([]float64{1, 0.3}, nil); c.fault != "" {
			wantFault(t, v.Err(), 2, c.fault)
		} else if v.Err() != nil || math.IsInf(got, 0) {
			t.Errorf("%s: got %v, %v", c.text, got, v.Err())
		}
	}
	_, err := tryJoint(t, boxed+"likelihood: 1 ~ normal(mean(field), 1)")
	wantFault(t, err, 5, "outputs")
}

func TestAFailureSticks(t *testing.T) {
	j, b := joint(t, boxed+"likelihood: y ~ normal(field, 1)"), &box{outputs: 3, err: errors.New("crashed")}
	v := using(j, b).Evaluator()
	v.LogPosterior([]float64{1, 0}, make([]float64, 2))
	if got := v.LogPosterior([]float64{1, 0.5}, nil); !errors.Is(v.Err(), b.err) || !math.IsInf(got, -1) || len(b.calls) != 1 {
		t.Errorf("got %v and %v after %d calls", got, v.Err(), len(b.calls))
	}
	v = j.Evaluator()
	v.LogPosterior([]float64{1, 0}, nil)
	wantFault(t, v.Err(), 2, "--model heat=")
}

// A line is a spectral line of width 0.01, seen at three wavelengths.
type line struct{}

func (line) Evaluate(args [][]float64) (y []float64, err error) {
	for _, at := range []float64{5000.99, 5001, 5001.01} {
		z := (at - args[0][0]) / 0.01
		y = append(y, 10+math.Exp(-z*z))
	}
	return y, nil
}

func TestDifferencesResolveANarrowPeakFarFromZero(t *testing.T) {
	const head = "unknowns: {c: {}}\nmodels: {heat: {external: heat}}\ndata: {y: [10.3, 11, 10.5], at: [5000.99, 5001, 5001.01]}\n"
	j, exact := using(joint(t, head+"likelihood: y ~ normal(heat(c), 0.01)"), line{}), joint(t, head+"likelihood: y ~ normal(10 + exp(-((at - c)/0.01)^2), 0.01)")
	x, got, want := []float64{5001.004}, []float64{0}, []float64{0}
	j.Evaluator().LogLikelihood(x, got)
	if exact.Evaluator().LogLikelihood(x, want); !allNear(got, want, 1e-3) {
		t.Errorf("the gradient is %v, want %v", got, want)
	}
	slopes := func(j *model.Joint) []float64 { return j.Evaluator().Push(j.Lines[0].Args[0], x, []float64{1}) }
	if got, want := slopes(j), slopes(exact); !allNear(got, want, 1e-3) {
		t.Errorf("the slopes are %v, want %v", got, want)
	}
}
