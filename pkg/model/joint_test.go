package model_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

func tryJoint(t testing.TB, text string) (*model.Joint, error) {
	t.Helper()
	s := load(t, text)
	p, err := model.Parse(s)
	if err != nil {
		return nil, err
	}
	return p.Joint(s.Sweep.At(0))
}

func joint(t testing.TB, text string) *model.Joint {
	t.Helper()
	j, err := tryJoint(t, text)
	if err != nil {
		t.Fatalf("%.400s\n%v", text, err)
	}
	return j
}

func expr(t testing.TB, j *model.Joint, text string) *model.Expr {
	t.Helper()
	e, err := j.Formula(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

// wantFault checks that an error is at a line, with a remedy and some words.
func wantFault(t *testing.T, err error, line int, words string) {
	t.Helper()
	fault, ok := errors.AsType[*study.Error](err)
	if !ok || fault.Place.Line != line || fault.Remedy == "" || !strings.Contains(err.Error(), words) {
		t.Errorf("got  %v\nwant line %d: ... %s", err, line, words)
	}
}

func allNear(got, want []float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return near(a, b, tolerance) })
}

func normals(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

// checkDerivatives compares every form of e's derivative with gonum's differences.
func checkDerivatives(t *testing.T, name string, j *model.Joint, e *model.Expr, x []float64) {
	t.Helper()
	v, rng, m, n := j.Evaluator(), rand.New(rand.NewPCG(1, 2)), e.Len(), j.Dim
	value, want := slices.Clone(v.Value(e, x)), mat.NewDense(m, n, nil)
	fd.Jacobian(want, func(y, x []float64) { copy(y, v.Value(e, x)) }, x, &fd.JacobianSettings{Formula: fd.Central, Step: 1e-6})
	tolerance := 1e-6 * (1 + floats.Norm(value, math.Inf(1)) + mat.Norm(want, 1))
	check := func(what string, got, want mat.Matrix, at []float64) {
		t.Helper()
		if !mat.EqualApprox(got, want, tolerance) || !allNear(at, value, 1e-14) {
			t.Errorf("%s: %s at %.4g is\n%.6g\nwant\n%.6g", name, what, x, mat.Formatted(got, mat.Excerpt(4)), mat.Formatted(want, mat.Excerpt(4)))
		}
	}
	// These hold rubbish, and are parts of wider matrices.
	part := func(r, c int) *mat.Dense {
		return mat.NewDense(r, c+2, normals(rng, r*(c+2))).Slice(0, r, 1, c+1).(*mat.Dense)
	}
	dense, transposed := part(m, n), part(n, m)
	check("Jacobian", dense, want, v.Jacobian(e, x, dense))
	check("JacobianT", transposed, want.T(), v.JacobianT(e, x, transposed))
	w, direction, grad := normals(rng, m), normals(rng, n), normals(rng, n)
	var pulled, pushed mat.VecDense
	pulled.MulVec(want.T(), mat.NewVecDense(m, w))
	pushed.MulVec(want, mat.NewVecDense(n, direction))
	check("Pull", mat.NewVecDense(n, grad), &pulled, v.Pull(e, x, w, grad))
	check("Push", mat.NewVecDense(m, v.Push(e, x, direction)), &pushed, value)
	all := make([]int, len(j.Blocks))
	for i := range all {
		all[i] = i
	}
	v.Operator(e, all, x).Adjoint(grad, w)
	check("Operator", mat.NewVecDense(n, grad), &pulled, value)
	if m > 1 {
		return
	}
	check("Log", mat.NewDense(1, n, grad), want, []float64{v.Log(e, x, grad)})
	hessian, second := mat.NewSymDense(n, nil), mat.NewDense(n, n, nil)
	v.Hessian(e, x, hessian)
	fd.Jacobian(second, func(g, x []float64) { v.Pull(e, x, []float64{1}, g) }, x, &fd.JacobianSettings{Formula: fd.Central, Step: 1e-5})
	tolerance = 1e-4 * (1 + mat.Norm(second, 1))
	check("Hessian", hessian, second, value)
}

const mixed = `unknowns: {a: {range: [-3, 3]}, u: {size: 4, range: [-3, 3]}, b: {range: [-3, 3]}}
data: {t: [0.5, 1, 2, 3], g: [2, 0, 2, 1], X: [[1, 2], [3, 4], [0, 1], [1, 0]]}
models:
  A: {matrix: [[1, 2, 0, -1], [0, 1, 1, 0], [3, 0, 0, 1], [1, 1, 1, 1]]}
  G: {convolution: [0.2, 0.5, 0.3]}
`

// randomFormula writes a formula that is defined everywhere, of a scalar or of four rows.
func randomFormula(rng *rand.Rand, depth int, vector bool) string {
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	text := pick("S + S", "S - S", "S*S", "S/(2 + S^2)", "-S", "exp(sin(S))", "log(1 + S^2)", "sqrt(1 + S^2)", "atan(S)", "tanh(S)", "cos(S)",
		"erf(S)", "logistic(S)", "lgamma(2 + sin(S))", "abs(S)", "S^3", "(1 + S^2)^sin(S)", "(2 + cos(S))^-1.5", "min(S, S)", "max(S, S, 0.1)",
		"where(S > 0.2, S, S)", "log10(2 + sin(S))", "log1p(S^2)", "tan(sin(S))", "sinh(cos(S))", "cosh(sin(S))", "log((1 + T^2)*exp(sin(S)))", "T*S", "S + T")
	switch {
	case depth == 0 && vector:
		return pick("u", "u", "t", "u[g]", "(a*t)")
	case depth == 0:
		return pick("a", "b", "u[1]", "0.7")
	case rng.IntN(3) > 0:
	case vector:
		text = pick("A(V)", "G(V)", "cumsum(V)", "V[g]", "[T, T, 1, T]", "V - mean(V)", "dot(X, [T, T])")
	default:
		text = pick("sum(V)", "mean(V)", "dot(V, V)", "max(V)", "min(V)", "V[2]", "sum(V[1:3])", "sum(diff(V)^2)")
	}
	var written strings.Builder
	for _, r := range text {
		if strings.ContainsRune("STV", r) {
			written.WriteString(randomFormula(rng, rng.IntN(depth), r == 'V' || r == 'S' && vector))
		} else {
			written.WriteRune(r)
		}
	}
	return "(" + written.String() + ")"
}

func TestRandomFormulasAgreeWithTheScalarGraphAndWithDifferences(t *testing.T) {
	rng, j, m := rand.New(rand.NewPCG(5, 6)), joint(t, mixed), compile(t, mixed)
	for i := range 1500 {
		text, x := randomFormula(rng, 1+i%5, i%2 == 0), normals(rng, 6)
		for k := range x {
			x[k] = 2 * math.Tanh(x[k])
		}
		e := expr(t, j, text)
		tree, _ := syntax.Parse(text)
		terms, err := m.Terms(model.Formula{Entry: study.Entry{Text: text}, Expr: tree}, tree)
		if err != nil {
			t.Fatal(err)
		}
		var want []float64
		for _, term := range terms {
			want = append(want, at(m, term.Node, x...))
		}
		if got := j.Evaluator().Value(e, x); !allNear(got, want, 1e-10) {
			t.Fatalf("%s at %v: got %v, want %v", text, x, got, want)
		}
		checkDerivatives(t, text, j, e, x)
	}
}

func TestLongColumnsAreTakenInBatches(t *testing.T) {
	for _, n := range []int{511, 512, 513, 1500} {
		rng := rand.New(rand.NewPCG(7, uint64(n)))
		times, y := normals(rng, n), normals(rng, n)
		j := joint(t, fmt.Sprintf("unknowns: {a: {}, k: {}}\ndata: {t: %s, y: %s}\nlikelihood: y ~ normal(a*exp(k*t))", list(times), list(y)))
		x, squares, greatest := []float64{0.7, -0.3}, 0.0, 0.0
		for i := range y {
			squares, greatest = squares+math.Pow(y[i]-0.7*math.Exp(-0.3*times[i]), 2), max(greatest, -0.3*times[i])
		}
		want := -float64(n) / 2 * (math.Log(2*math.Pi*squares/float64(n)) + 1)
		if got := j.Evaluator().LogLikelihood(x, nil); !near(got, want, 1e-13) || !j.Lines[0].UnknownSD {
			t.Errorf("%d rows: got %v, want %v", n, got, want)
		}
		if got := j.Evaluator().Value(expr(t, j, "max(k*t)"), x)[0]; got != greatest {
			t.Errorf("%d rows: the greatest is %v, want %v", n, got, greatest)
		}
		for _, e := range []*model.Expr{j.LogLikelihood, j.Lines[0].Args[0], expr(t, j, "exp(k*t)/sum(exp(k*t))*a - y")} {
			checkDerivatives(t, fmt.Sprint(n, " rows"), j, e, x)
		}
	}
}

func TestABranchThatIsNotTakenLeavesNoNaNInAGradient(t *testing.T) {
	j := joint(t, "unknowns: {a: {}, b: {}}\ndata: {t: [0, 1, 4]}")
	for text, want := range map[string][]float64{
		"where(a > 3, sqrt(a - 3), b)":           {0, 1},
		"sum(where(t > 2, log(a*t - 3), b*t))":   {0.8, 1},
		"sum(sqrt(a*t))":                         {1.5 / math.Sqrt2, 0},
		"sum(t^b)":                               {0, 2 * math.Log(4)},
		"max(0, -1/(a - 2)^2) + min(b, 1/(a-2))": {0, 1},
	} {
		grad := make([]float64, 2)
		if j.Evaluator().Log(expr(t, j, text), []float64{2, 0.5}, grad); !allNear(grad, want, 1e-14) {
			t.Errorf("%s: got %v, want %v", text, grad, want)
		}
	}
}

const (
	schools = `unknowns: {theta: {size: 8}, mu: {}, tau: {range: [0, inf]}}
data: {y: [28, 8, -3, 7, -1, 1, 18, 12], sigma: [15, 10, 16, 11, 9, 11, 10, 18]}
likelihood: y ~ normal(theta, sigma)
prior: {theta: "normal(mu, tau)", mu: "normal(0, 5)", tau: "cauchy(0, 5)"}
`
	decay = `unknowns: {a: {range: [0, inf]}, k: {}}
data: {t: [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6], y: [23, 15, 10, 12, 12, 4, 3, 10, 2, 4, 2, 1]}
likelihood: y ~ poisson(a*exp(-k*t))
prior: {a: "normal(30, 5)", k: "normal(0.5, 0.1)"}
`
)

func TestANegativeNumberHasWholePowers(t *testing.T) {
	j := joint(t, "unknowns: {a: {}, k: {integer: true}}\ndata: {t: [0, 1, 2, 3, 5]}")
	powers, v := expr(t, j, "a^t"), j.Evaluator()
	for a, want := range map[float64][2][]float64{-2: {{1, -2, 4, -8, -32}, {0, 1, -4, 12, 80}}, 0: {{1, 0, 0, 0, 0}, {0, 1, 0, 0, 0}}} {
		x := []float64{a, 0}
		if slopes := v.Push(powers, x, []float64{1, 0}); !allNear(v.Value(powers, x), want[0], 1e-14) || !allNear(slopes, want[1], 1e-14) {
			t.Errorf("at %v: got %v, with slopes %v", a, v.Value(powers, x), slopes)
		}
	}
	if got := v.Value(expr(t, j, "a^k"), []float64{-2, -3}); !near(got[0], -0.125, 1e-15) {
		t.Errorf("(-2)^-3 = %v", got)
	}
}

func TestAGradientAllocatesNothing(t *testing.T) {
	j := joint(t, schools)
	v, x, grad := j.Evaluator(), slices.Repeat([]float64{1}, 10), make([]float64, 10)
	if n := testing.AllocsPerRun(10, func() { v.LogPosterior(x, grad) }); n > 0 || v.Evaluations != 11 {
		t.Errorf("%v allocations in each of %d evaluations", n, v.Evaluations)
	}
	if !slices.Equal(j.Order, []int{1, 2, 0}) || j.Name(3) != "theta[3]" || j.Name(9) != "tau" {
		t.Errorf("the order is %v, and the names %s and %s", j.Order, j.Name(3), j.Name(9))
	}
}

func TestAJointIsSharedBetweenGoroutines(t *testing.T) {
	j, x := joint(t, schools), slices.Repeat([]float64{1}, 10)
	want := joint(t, schools).Evaluator().LogPosterior(x, nil)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			again, _ := j.Condensed().WithData([][]float64{j.Lines[0].Observed})
			for _, j := range []*model.Joint{j, again} {
				v := j.Evaluator()
				v.DataGradient(0, x, make([]float64, 8))
				v.Affine(expr(t, j, "theta - mu"), []int{0}, x)
				j.Lines[0].Args[0].Split([]int{0})
				if got := v.LogPosterior(x, make([]float64, 10)); got != want {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
	all.Wait()
}

func BenchmarkSmallGradients(b *testing.B) {
	for _, c := range [][2]string{{"schools", schools}, {"decay", decay}} {
		b.Run(c[0], func(b *testing.B) {
			j := joint(b, c[1])
			v, x, grad := j.Evaluator(), slices.Repeat([]float64{0.6}, j.Dim), make([]float64, j.Dim)
			for b.Loop() {
				v.LogPosterior(x, grad)
			}
		})
	}
}

func ExampleParsed_Joint() {
	s, _ := study.Parse([]byte(`
unknowns: {u: {size: 3}}
models: {G: {convolution: [0.25, 0.5, 0.25]}}
data: {y: [1, 2, 1]}
likelihood: y ~ normal(G(u), 0.5)
prior: {u: gmrf(1)}
`), "blur.yaml", study.Changes{})
	p, _ := model.Parse(s)
	j, _ := p.Joint(nil)
	grad := make([]float64, j.Dim)
	logDensity := j.Evaluator().LogPosterior([]float64{0, 4, 0}, grad)
	fmt.Printf("%.3f %.0f\n", logDensity, grad)
	// Output: -18.741 [4 -8 4]
}
