package array

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/bip/bip/internal/bigmath"
	"github.com/bip/bip/pkg/formula"
)

func runBatch(o operation, a, b []float64) []float64 {
	if o.op == opLogistic || o.op == opSoftplus {
		b = runBatch(operation{op: opDecay}, a, a)
	}
	// The result is fenced, to show a kernel that writes too far.
	dst := make([]float64, max(len(a), len(b))+1)
	(&instruction{operation: o, kernel: o.kernel()}).batch(dst[:len(dst)-1], a, b)
	if dst[len(dst)-1] != 0 {
		return nil
	}
	return dst[:len(dst)-1]
}

func ulps(got, want float64) float64 {
	if got == want || math.IsNaN(got) && math.IsNaN(want) {
		return 0
	}
	return math.Abs(got-want) / (math.Nextafter(math.Abs(want), math.Inf(1)) - math.Abs(want))
}

// isCoarse tells the functions whose kernels are good to a share of 1 or of their value.
func isCoarse(o operation) bool {
	return o.op == opDigamma || o.fn == formula.Lgamma || o.fn == formula.LogTail
}

func nearlyEqual(got, want float64) bool { return scalar.EqualWithinAbsOrRel(got, want, 1e-14, 1e-14) }

func TestCoarseKernelsAgreeWithSingleElements(t *testing.T) {
	x := floats.Span(make([]float64, 5000), -40, 60)
	x = append(x, floats.LogSpan(make([]float64, 500), 1e-300, 1e300)...)
	for _, o := range []operation{{op: opDigamma}, {op: opUnary, fn: formula.Lgamma}, {op: opUnary, fn: formula.LogTail}} {
		for i, got := range runBatch(o, x, x) {
			if want := o.at(x[i], 0, 0); ulps(got, want) != 0 && !(nearlyEqual(got, want) && math.Abs(got-want) <= 1e-11*math.Abs(want)+1e-300) {
				t.Fatalf("%+v of %v: got %v, want %v", o, x[i], got, want)
			}
		}
	}
}

func TestKernelsAgreeWithSingleElementsAtEveryEdge(t *testing.T) {
	edges := []float64{math.NaN()}
	for _, x := range []float64{0, 5e-324, 1e-310, 1e-20, 0.5, 1, 2, 40, 709.7, 709.9, 744, 746, 1e10, 1e300, math.MaxFloat64, math.Inf(1)} {
		edges = append(edges, x, -x)
	}
	check := func(o operation, a, b []float64) {
		got := runBatch(o, a, b)
		for i := range max(len(a), len(b)) {
			x, y := a[min(i, len(a)-1)], b[min(i, len(b)-1)]
			if o.op == opLogistic || o.op == opSoftplus {
				y = math.Exp(-math.Abs(x))
			}
			if want := o.at(x, y, 0); got == nil || !(ulps(got[i], want) <= 4 || isCoarse(o) && nearlyEqual(got[i], want)) {
				t.Fatalf("%+v of %v and %v: got %v, want %v at %d", o, x, y, got, want, i)
			}
		}
	}
	for _, table := range []map[kind]kernel{assembly, portable} {
		for k := range table {
			o := operation{op: k.op, fn: k.fn, relation: k.relation}
			for n := 1; n <= len(edges); n++ {
				check(o, edges[:n], edges[:n])
				if o.op <= opDiv || o.op >= opMin {
					check(o, edges, edges[n-1:n])
					check(o, edges[n-1:n], edges)
				}
			}
		}
	}
}

// Long and short batches may take kernels of different widths.
func TestResultsDoNotDependOnTheLengthOfABatch(t *testing.T) {
	rng, x := rand.New(rand.NewPCG(3, 4)), make([]float64, 4000)
	for i := range x {
		x[i] = rng.NormFloat64() * math.Exp(3*rng.NormFloat64())
	}
	for k := range assembly {
		o := operation{op: k.op, fn: k.fn, relation: k.relation}
		long := runBatch(o, x, x)
		for i := 0; i < len(x); i += lanes {
			if short := runBatch(o, x[i:i+lanes], x[i:i+lanes]); !floats.Same(short, long[i:i+lanes]) {
				t.Fatalf("%+v of %v: %v alone, and %v in a long batch", o, x[i:i+lanes], short, long[i:i+lanes])
			}
		}
	}
}

// A fused sum has the bits of its two steps, whether or not its product has another use, and in a short last batch.
func TestScaledSumsAreRoundedTwice(t *testing.T) {
	const n = 2*batch + 3
	rng, x := rand.New(rand.NewPCG(5, 6)), make([]float64, 2+2*n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	a, b, u, v := Input(0, Span{0, 1}), Input(0, Span{1, 1}), Input(0, Span{2, n}), Input(0, Span{2 + n, n})
	got, shared := make([]float64, n), Mul(a, v)
	Compile(Output{Node: Add(Add(Add(Mul(u, a), Add(a, Mul(b, v))), shared), shared), Array: 1, Stride: 1}).Machine(nil).Run(x, got)
	for i, sum := range got {
		a, b, u, v := x[0], x[1], x[2+i], x[2+n+i]
		if want := float64(u*a) + (a + float64(b*v)) + float64(a*v) + float64(a*v); sum != want {
			t.Fatalf("row %d is %v, want %v", i, sum, want)
		}
	}
}

func TestChoose(t *testing.T) {
	nan, got := math.NaN(), make([]float64, 5)
	for _, c := range [][4][]float64{
		{{1, 0, nan, 0, 1}, {1, nan, 3, 4, 5}, {9}, {1, 9, nan, 9, 5}},
		{{0}, {nan}, {1, 2, 3, 4, 5}, {1, 2, 3, 4, 5}},
	} {
		if choose(got, c[0], c[1], c[2]); !floats.Same(got, c[3]) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestFunctionsKeepTheirDigits(t *testing.T) {
	of := func(fn formula.Func) operation { return operation{op: opUnary, fn: fn} }
	for name, c := range map[string]struct {
		operation
		exact       func(*big.Float) *big.Float
		least, most float64
	}{
		"exp":      {operation{op: opExp}, bigmath.Exp, -700, 700},
		"log":      {operation{op: opLog}, bigmath.Log, 0, 1e3},
		"log1p":    {of(formula.Log1p), bigmath.Log1p, -1, 1e3},
		"logistic": {operation{op: opLogistic}, bigmath.Logistic, -700, 700},
		"softplus": {operation{op: opSoftplus}, bigmath.Softplus, -100, 100},
		"tanh":     {of(formula.Tanh), bigmath.Tanh, -100, 100},
		"log10":    {of(formula.Log10), bigmath.Log10, 0, 1e3},
		"atan":     {of(formula.Atan), bigmath.Atan, -1e9, 1e9},
		"erf":      {of(formula.Erf), bigmath.Erf, -7, 7},
		"sin":      {of(formula.Sin), bigmath.Sin, -1e3, 1e3},
		"cos":      {of(formula.Cos), bigmath.Cos, -1e3, 1e3},
	} {
		if assembly[c.kind()] == nil || !accelerated {
			continue
		}
		rng := rand.New(rand.NewPCG(1, 2))
		var x []float64
		for len(x) < 1000 {
			if v := rng.NormFloat64() * math.Exp(3*rng.NormFloat64()); v > c.least && v < c.most {
				x = append(x, v)
			}
		}
		for i, got := range runBatch(c.operation, x, x) {
			if want, _ := c.exact(bigmath.New(x[i])).Float64(); !(ulps(got, want) <= 3) {
				t.Errorf("%s(%v) = %v, want %v", name, x[i], got, want)
			}
		}
	}
	if powers := []float64{1e-5, 1, 1000, 1e15}; !floats.Equal(runBatch(of(formula.Log10), powers, powers), []float64{-5, 0, 3, 15}) {
		t.Error("log10 is not exact at powers of ten")
	}
	if got := runBatch(of(formula.Cos), make([]float64, lanes), make([]float64, lanes)); got[0] != 1 {
		t.Errorf("cos(0) = %v", got[0])
	}
}
