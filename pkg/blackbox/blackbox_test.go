package blackbox_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// box is a simulator that prints so many digits, and fails at some of its calls, counted from 1.
type box struct {
	f         func(x []float64) []float64
	digits    int
	failures  []int
	calls     [][]float64
	announced int
}

var errCrash = errors.New("it crashed")

func (b *box) Evaluate(args [][]float64) ([]float64, error) {
	if b.calls = append(b.calls, slices.Concat(args...)); slices.Contains(b.failures, len(b.calls)) {
		return nil, errCrash
	}
	y := b.f(slices.Concat(args...))
	for i := range y {
		y[i] = must.Get(strconv.ParseFloat(strconv.FormatFloat(y[i], 'e', b.digits-1, 64), 64))
	}
	return y, nil
}

func (b *box) Prefetch(calls [][][]float64) error {
	b.announced += len(calls)
	return nil
}

func one(f func(x []float64) float64) func([]float64) []float64 {
	return func(x []float64) []float64 { return []float64{f(x)} }
}

func identity(x []float64) []float64 { return x }

// window is 3 within a radius of 0, and 0 elsewhere.
func window(x, radius float64) float64 {
	if math.Abs(x) < radius {
		return 3
	}
	return 0
}

func area(x []float64) float64 {
	c := math.Cos(x[1] * math.Pi / 180)
	limit := 0.5794 * math.Pow(x[0]/math.Pow(c, 0.4482), 1.4004)
	return 10.3963 * math.Pow(x[0]/1.778, 0.4757) * math.Pow(c, 1.0275) * math.Pow(max(0, math.Tanh(x[2]/limit-1)), 0.4682)
}

const plate = `
unknowns: {h: {range: [1.524, 2.667]}, o: {range: [0, 30]}, v: {range: [2.1, 2.8]}}
constraints: {apart: "independent(h, o, v)", mean: "5.5 <= E[G(h, o, v)] <= 7.5"}
quantities: {q: "P[G(h, o, v) <= 0]"}`

func compile(text string, b *box) (*model.Model, bounds.Question, bounds.Options) {
	m := must.Get(model.Compile(must.Get(study.Parse([]byte(text+"\nmodels: {G: {external: g}}"), "test.yaml", study.Changes{}))))
	m.Use(map[string]model.Simulator{"G": b})
	q, o, err := bounds.FromModel(m, 0)
	if err != nil {
		panic(err)
	}
	return m, q, o
}

func TestKnownBounds(t *testing.T) {
	const line = "unknowns: {x: {range: [-12, 12]}}\n"
	const standard = line + "constraints: {a: 'E[x] = 0', b: 'E[x^2] = 1'}\n"
	const observed = line + "data: {y: 1.5}\nlikelihood: y ~ normal(G(x), 1)\nprior: {x: 'normal(0, 1)'}\nquantities: {q: 'E[x]'}\n"
	const square = "unknowns: {x: {range: [0, 1]}, z: {range: [0, 1]}}\n"
	const unit, means = "unknowns: {x: {range: [0, 1]}}\nconstraints: {a: 'E[x] = 0.3'}\n", "constraints: {a: 'E[x] = 0.3', b: 'E[z] = 0.4'}\n"
	rising := math.Sqrt(0.9998 - math.Sqrt(0.9998*0.9998-0.9975))
	absolute := one(func(x []float64) float64 { return math.Abs(x[0]) })
	for _, c := range []struct {
		name, study  string
		f            func([]float64) []float64
		digits       int
		lower, upper float64
	}{
		{"Owhadi's plate, with a plateau", plate, one(area), 0, 0, 0.378970530369},
		{"the plate in six digits", plate, one(area), 6, 0, 0.378970530369},
		{"Chebyshev, with a kink", standard + "quantities: {q: 'P[G(x) >= 6]'}", absolute, 0, 0, 1.0 / 36},
		{"Cantelli, with a jump", standard + "quantities: {q: 'P[G(x) > 5]'}", one(func(x []float64) float64 { return x[0]/10 + 5*math.Floor(1+(x[0]-3)/100) }), 0, 0, 0.1},
		{"a moment of a call in a call", line + "constraints: {a: 'E[G(x)] = 0', b: 'Var[G(G(x))] = 1'}\nquantities: {q: 'P[G(x) >= 2]'}", identity, 0, 0, 0.2},
		{"a quantile", line + "constraints: {a: 'E[x] = 3', b: 'Var[x] <= 1'}\nquantities: {q: 'quantile(G(x), 0.9)'}", identity, 0, 3 - 1.0/3, 6},
		{"Gauss's inequality", line + "constraints: {a: 'unimodal(x, 0)', b: 'E[x^2] = 1'}\nquantities: {q: 'P[G(x) >= 6]'}", absolute, 0, 0, 1.0 / 81},
		{"Sivaganesan and Berger", observed + "constraints: {a: contamination(0.1)}", identity, 0, 0.6883483881, 1.0086545480},
		{"DeRobertis and Hartigan", observed + "constraints: {a: density_ratio(2)}", identity, 8, 0.5548174532, 0.9451825468},
		{"Markov, on a support that a call gives", square + "constraints: {a: 'G(x, z)[0] <= 0.8', b: 'E[x] = 0.2'}\nquantities: {q: 'E[G(x, z)[1]]'}",
			func(x []float64) []float64 { return []float64{x[0] + x[1], x[0] * x[0]} }, 0, 0.04, 0.16},
		{"a model that fails outside the support", square + "constraints: {a: x + z <= 1, b: 'E[x + z] = 0.5'}\nquantities: {q: 'E[G(x, z)]'}",
			one(func(x []float64) float64 {
				if x[0]+x[1] > 1 {
					panic("called outside the support")
				}
				return x[0] * x[1]
			}), 0, 0, 0.125},
		{"Cantelli, with a narrow window", standard + "quantities: {q: 'E[G(x)]'}",
			one(func(x []float64) float64 {
				if 2 <= x[0] && x[0] <= 2.3 {
					return 1
				}
				return 0
			}), 0, 0, 0.2},
		// With only means fixed, the most mass that can be beyond c in x is E[x]/c.
		{"a window of 1% on a parabola", unit + "quantities: {q: 'P[G(x) > 2]'}", one(func(x []float64) float64 { return x[0]*x[0] + window(x[0]-0.555, 0.005) }), 0, 0, 0.3 / 0.55},
		{"a window on a wide range", "unknowns: {x: {range: [1, 1000]}}\nconstraints: {a: 'E[x] = 100'}\nquantities: {q: 'P[G(x) > 9]'}",
			one(func(x []float64) float64 { return math.Log(x[0]) + 3*window(x[0]-500, 10) }), 0, 0, 99.0 / 489},
		{"a narrow peak in a plane", square + means + "quantities: {q: 'P[G(x, z) > 1]'}",
			one(func(x []float64) float64 {
				return math.E * math.Exp(-((x[0]-0.61)*(x[0]-0.61)+(x[1]-0.7)*(x[1]-0.7))/1e-4)
			}), 0, 0, 0.5},
		{"an oblique window", square + means + "quantities: {q: 'P[G(x, z) > 2]'}",
			one(func(x []float64) float64 { return x[0]*x[1] + window(x[0]+x[1]/2-0.9, 0.015) }), 0, 0, 0.5 / 0.885},
		// The amplitude passes 20 from the lesser root of (1 - r²)² + (0.02r)² = 1/400. The rest of the mass is at (0.5, 2).
		{"a resonance", "unknowns: {w: {range: [0.5, 3]}, n: {range: [1, 2]}}\nconstraints: {a: 'E[w] = 0.8', b: 'E[n] = 1.7'}\nquantities: {q: 'P[G(w, n) > 20]'}",
			one(func(x []float64) float64 { return 1 / math.Hypot(1-x[0]*x[0]/(x[1]*x[1]), 0.02*x[0]/x[1]) }), 0, 0, 1 - (1.7*rising-0.8)/(2*rising-0.5)},
		{"an integer", "unknowns: {n: {range: [0, 9], integer: true}}\nconstraints: {a: 'E[n] = 2.5'}\nquantities: {q: 'E[G(n)]'}",
			one(func(x []float64) float64 { return math.Exp2(x[0]) }), 0, 6, 1 + 511*2.5/9},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := &box{f: c.f, digits: c.digits}
			m, q, o := compile(c.study, b)
			found := must.Get(blackbox.Solve(m, q, o))
			for i, end := range [2]robust.Bound{found.Lower, found.Upper} {
				want := [2]float64{c.lower, c.upper}[i]
				if !(math.Abs(end.Value-want) <= 3e-6*want+1e-9) || end.Status != robust.Converged || !math.IsNaN(end.Outer) {
					t.Errorf("got %v, %s with the outer bound %v, want %v", end.Value, end.Status, end.Outer, want)
				}
			}
			seen := map[string]bool{}
			for _, x := range b.calls {
				for j, v := range m.Graph.Domain()[:len(x)] {
					if !v.Range.Contains(x[j]) || v.Integer && x[j] != math.Round(x[j]) || seen[fmt.Sprint(x)] {
						t.Fatalf("the call at %v is outside the ranges, or repeated", x)
					}
				}
				seen[fmt.Sprint(x)] = true
			}
			if len(b.calls) > 7000 || 2*b.announced < len(b.calls) {
				t.Errorf("it made %d calls, of which %d in batches", len(b.calls), b.announced)
			}
		})
	}
}

func TestAWitnessHoldsWithRealCalls(t *testing.T) {
	upper := must.Get(blackbox.Solve(compile(plate, &box{f: one(area)}))).Upper
	var mean, noHole float64
	for _, a := range upper.Witness {
		if mean += a.Weight * area(a.At); area(a.At) == 0 {
			noHole += a.Weight
		}
	}
	if mean < 5.5*(1-1e-7) || math.Abs(noHole-upper.Value) > 1e-14 {
		t.Errorf("the witness has the mean %v and the value %v, not %v", mean, noHole, upper.Value)
	}
}

func TestANoisyModelIsNotCalledConverged(t *testing.T) {
	noisy := one(func(x []float64) float64 { return x[0] * x[0] * (1 + 1e-4*math.Sin(1e9*x[0])) })
	found := must.Get(blackbox.Solve(compile("unknowns: {x: {range: [0, 10]}}\nconstraints: {a: 'E[G(x)] = 2'}\nquantities: {q: 'E[x]'}", &box{f: noisy})))
	if got := found.Upper; got.Status != robust.Stopped || !(math.Abs(got.Value-math.Sqrt2) < 1e-3) {
		t.Errorf("got %v, %s", got.Value, got.Status)
	}
}

// The window's values overlap those outside it, so no border follows it. The most mass that it can have is 0.3/0.32.
func TestASideThatStopsHasTheBestOfTheRealCalls(t *testing.T) {
	m, q, o := compile("unknowns: {x: {range: [0, 1]}, z: {range: [0, 1]}}\nconstraints: {a: 'E[x] = 0.3', b: 'E[z] = 0.4'}\nquantities: {q: 'E[G(x, z)]'}",
		&box{f: one(func(x []float64) float64 { return 1 + x[1] - window(x[0]-0.33, 0.01)/15 })})
	o.Only = robust.LowerSide
	if got, want := must.Get(blackbox.Solve(m, q, o)).Lower, 1.4-0.2*0.3/0.32; !(want-1e-7 < got.Value && got.Value < want+2e-3) {
		t.Errorf("got %v, %s, want %v", got.Value, got.Status, want)
	}
}

func TestFailuresAndCheckpointsChangeNothing(t *testing.T) {
	const text = `
unknowns: {x: {range: [0, 1]}, z: {range: [0, 1]}}
constraints: {a: "E[x] = 0.3", b: "E[z] = 0.2"}
quantities: {q: "P[G(x, z) > 0]"}`
	f := one(func(x []float64) float64 { return max(0, x[0]*x[0]+x[1]-1) })
	want := must.Get(blackbox.Solve(compile(text, &box{f: f})))

	b, failures := &box{f: f, failures: []int{100, 900, 3500, 5500}}, 0
	var checkpoint []byte
	for {
		s := must.Get(blackbox.NewSolver(compile(text, b)))
		if checkpoint != nil {
			if err := s.UnmarshalBinary(checkpoint); err != nil {
				t.Fatal(err)
			}
		}
		done, err := s.Step()
		if errors.Is(err, errCrash) && !done {
			failures++
		} else if err != nil {
			t.Fatal(err)
		}
		if checkpoint = must.Get(s.MarshalBinary()); done {
			if got := s.Answer(); fmt.Sprint(got.Lower, got.Upper) != fmt.Sprint(want.Lower, want.Upper) || failures == 0 {
				t.Errorf("after %d failures got %v, want %v", failures, got, want)
			}
			return
		}
	}
}

// With E[x] fixed, a convex function's mean runs from its value there to the chord.
func TestSharedSurveysSaveCallsAndChangeNothing(t *testing.T) {
	var surveys blackbox.Surveys
	for _, c := range []struct {
		high, scale, mean float64
		support           string
		shared            bool
	}{
		{1, 1, 0.3, "x >= 0", false},
		{1, 1, 0.6, "x >= 0", true},
		{1, 2, 0.6, "x >= 0", false},
		{2, 2, 0.6, "x >= 0", false},
		{2, 2, 0.6, "x^2 <= 1", false},
		{2, 2, 0.2, "x^2 <= 1", true},
	} {
		text := fmt.Sprintf("unknowns: {x: {range: [0, %v]}}\nconstraints: {a: 'E[x] = %v', b: '%s'}\nquantities: {q: 'E[G(%v*x)]'}", c.high, c.mean, c.support, c.scale)
		f := one(func(x []float64) float64 { return math.Exp(x[0]) })
		own, sharing := &box{f: f}, &box{f: f}
		alone, got := must.Get(blackbox.Solve(compile(text, own))), must.Get(surveys.Solve(compile(text, sharing)))
		if fmt.Sprint(got) != fmt.Sprint(alone) || math.Abs(got.Lower.Value/math.Exp(c.scale*c.mean)-1) > 1e-6 {
			t.Errorf("%+v: got %v, and %v alone", c, got, alone)
		}
		if saved := 2*len(sharing.calls) < len(own.calls); saved != c.shared {
			t.Errorf("%+v: it made %d calls, and %d alone", c, len(sharing.calls), len(own.calls))
		}
	}
}

func TestAConflictIsProvenOnlyWithoutCalls(t *testing.T) {
	for second, proven := range map[string]bool{"E[G(x)] = 0.9": false, "E[x^2] = 0.9": true} {
		text := "unknowns: {x: {range: [0, 1]}}\nconstraints: {a: 'E[x] = 0.5', b: '" + second + "', c: 'E[x^3] <= 1'}\nquantities: {q: 'P[G(x) > 0.5]'}"
		got := must.Get(blackbox.Solve(compile(text, &box{f: identity}))).Conflict
		if got == nil || !slices.Equal(got.Names, []string{"a", "b"}) || got.Proven != proven {
			t.Errorf("with %s got %v", second, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"unknowns: {x: {}}\nquantities: {q: 'E[G(x)]'}":                                             "x reaches the external model G and has no finite range",
		"unknowns: {x: {size: 21, range: [0, 1]}}\nquantities: {q: 'E[G(x)]'}":                      "depends on 21 unknowns",
		"unknowns: {x: {range: [0, 1]}}\nquantities: {q: 'E[G(x, x)]'}":                             "gave 2 values",
		"unknowns: {x: {range: [-1, 1]}}\nquantities: {q: 'E[sqrt(G(x))]'}":                         "undefined",
		"unknowns: {x: {range: [0, 1]}}\nconstraints: {a: x^3 = 0.123}\nquantities: {q: 'E[G(x)]'}": "leave too little",
	} {
		if _, err := blackbox.Solve(compile(text, &box{f: identity})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
