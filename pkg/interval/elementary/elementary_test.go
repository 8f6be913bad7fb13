package elementary

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/internal/bigmath"
)

var samples = flag.Int("samples", 4000, "random arguments for each function")

var kernels = []struct {
	name  string
	f     func(float64) float64
	exact func(*big.Float) *big.Float
	above float64 // the domain's open lower end
	bound float64 // as derived in the function's comment, in units of 2^-53
	limit float64 // as exported
}{
	{"Exp", Exp, bigmath.Exp, math.Inf(-1), 1.03, ExpRelErr},
	{"Log", Log, bigmath.Log, 0, 2.3, LogRelErr},
	{"Log1p", Log1p, bigmath.Log1p, -1, 2.3, LogRelErr},
	{"Logistic", Logistic, bigmath.Logistic, math.Inf(-1), 3.1, RelErr},
	{"Softplus", Softplus, bigmath.Softplus, math.Inf(-1), 4.33, RelErr},
}

// relativeError is what is left of got's error after one smallest subnormal.
func relativeError(got float64, want *big.Float) float64 {
	if nearest, _ := want.Float64(); nearest == got && (got == 0 || math.IsInf(got, 0)) {
		return 0
	}
	gap := bigmath.Abs(bigmath.Sub(bigmath.New(got), want))
	if math.Abs(got) <= 0x1p-1022 {
		gap = bigmath.Sub(gap, bigmath.New(math.SmallestNonzeroFloat64))
	}
	ratio, _ := bigmath.Div(gap, bigmath.Abs(want)).Float64()
	return ratio
}

func TestKernelsMeetTheirDerivedBounds(t *testing.T) {
	for _, k := range kernels {
		if k.bound*0x1p-53 > k.limit || k.limit > RelErr {
			t.Errorf("%s: the exported bound does not cover the derived one", k.name)
		}
		rng, worst := rand.New(rand.NewPCG(1, 2)), 0.0
		for range *samples {
			x := bigmath.Awkward(rng)
			if x <= k.above {
				continue
			}
			got := relativeError(k.f(x), k.exact(bigmath.New(x))) * 0x1p53
			if !(got <= k.bound) {
				t.Fatalf("%s(%v) = %v errs by %.3g u, over %v u", k.name, x, k.f(x), got, k.bound)
			}
			worst = max(worst, got)
		}
		t.Logf("%s: worst error %.3f u", k.name, worst)
	}
}

func TestSpecialValues(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	arguments := []float64{nan, -inf, inf, 0, -2, -1, 1}
	const unchecked = 42
	for i, wants := range [][]float64{
		{nan, 0, inf, 1, unchecked, unchecked, math.E},
		{nan, nan, inf, -inf, nan, nan, 0},
		{nan, nan, inf, 0, nan, -inf, math.Ln2},
		{nan, 0, 1, 0.5, unchecked, unchecked, unchecked},
		{nan, 0, inf, math.Ln2, unchecked, unchecked, unchecked},
	} {
		for j, want := range wants {
			got := kernels[i].f(arguments[j])
			if want != unchecked && got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Errorf("%s(%v) = %v, want %v", kernels[i].name, arguments[j], got, want)
			}
		}
	}
}

func TestTablesMatchTheirDefinitions(t *testing.T) {
	check := func(name string, j int, got pair, exact *big.Float, hi float64) {
		lo, _ := bigmath.Sub(exact, bigmath.New(hi)).Float64()
		if want := (pair{hi, lo}); got != want {
			t.Errorf("%s[%d] = %x, want %x", name, j, got, want)
		}
	}
	for j, got := range powersOfTwo {
		exact := bigmath.Pow(bigmath.New(2), bigmath.New(float64(j)/128))
		hi, _ := exact.Float64()
		check("powersOfTwo", j, got, exact, hi)
	}
	for j, got := range logarithms {
		exact := bigmath.Log(bigmath.New(float64(j+firstLogarithm) / 128))
		nearest, _ := exact.Float64()
		check("logarithms", j, got, exact, math.Round(nearest*0x1p35)/0x1p35)
	}
}

func TestPolygammas(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range *samples / 40 {
		x := math.Ldexp(1+rng.Float64(), rng.IntN(20)-10)
		if want, _ := bigmath.Digamma(bigmath.New(x)).Float64(); !(math.Abs(Digamma(x)-want) <= 2e-15*max(1, math.Abs(want))) {
			t.Errorf("Digamma(%v) = %v, want %v", x, Digamma(x), want)
		}
		if want, _ := bigmath.Trigamma(bigmath.New(x)).Float64(); !(math.Abs(Trigamma(x)-want) <= 2e-15*want) {
			t.Errorf("Trigamma(%v) = %v, want %v", x, Trigamma(x), want)
		}
	}
}

var sink float64

// BenchmarkKernels times each kernel, and package math's beside them.
func BenchmarkKernels(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	var xs [1024]float64
	for i := range xs {
		xs[i] = 10 * rng.Float64()
	}
	run := func(name string, f func(float64) float64) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				sink = f(xs[i%len(xs)])
			}
		})
	}
	for _, k := range kernels {
		run(k.name, k.f)
	}
	run("math.Exp", math.Exp)
	run("math.Log", math.Log)
	run("math.Log1p", math.Log1p)
}
