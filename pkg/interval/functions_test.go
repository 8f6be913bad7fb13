package interval

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/internal/bigmath"
)

type function struct {
	name    string
	enclose func(Interval) Interval
	exact   func(*big.Float) *big.Float
	above   float64  // the domain's open lower end
	values  Interval // the function's range
	floats  float64  // the greatest width allowed at a point
	cost    int      // of the reference; divides the number of samples
}

var functions = []function{
	{"Exp", Interval.Exp, bigmath.Exp, -inf, Interval{0, inf}, 4, 1},
	{"Log", Interval.Log, bigmath.Log, 0, Entire(), 6, 1},
	{"Log1p", Interval.Log1p, bigmath.Log1p, -1, Entire(), 6, 1},
	{"Log10", Interval.Log10, bigmath.Log10, 0, Entire(), 16, 2},
	{"Logistic", Interval.Logistic, bigmath.Logistic, -inf, Interval{0, 1}, 12, 1},
	{"Softplus", Interval.Softplus, bigmath.Softplus, -inf, Interval{0, inf}, 12, 2},
	{"Sinh", Interval.Sinh, bigmath.Sinh, -inf, Entire(), 16, 1},
	{"Cosh", Interval.Cosh, bigmath.Cosh, -inf, Interval{1, inf}, 16, 1},
	{"Tanh", Interval.Tanh, bigmath.Tanh, -inf, Interval{-1, 1}, 12, 2},
	{"Sin", Interval.Sin, bigmath.Sin, -inf, Interval{-1, 1}, 12, 1},
	{"Cos", Interval.Cos, bigmath.Cos, -inf, Interval{-1, 1}, 12, 1},
	{"Tan", Interval.Tan, bigmath.Tan, -inf, Entire(), 24, 2},
	{"Atan", Interval.Atan, bigmath.Atan, -inf, Interval{-halfPi.Hi, halfPi.Hi}, 12, 2},
	{"Erf", Interval.Erf, bigmath.Erf, -inf, Interval{-1, 1}, 32, 3},
	{"Lgamma", Interval.Lgamma, bigmath.Lgamma, 0, Interval{-0.1215, inf}, 48, 3},
	{"Digamma", Interval.Digamma, bigmath.Digamma, 0, Entire(), 48, 10},
	{"Trigamma", Interval.Trigamma, bigmath.Trigamma, 0, Interval{0, inf}, 24, 20},
	{"Tetragamma", Interval.Tetragamma, bigmath.Tetragamma, 0, Interval{-inf, 0}, 32, 40},
}

// floatsIn counts the steps from one end of x to the other.
func floatsIn(x Interval) float64 {
	rank := func(v float64) int64 { return int64(math.Float64bits(math.Abs(v))) * (count(v > 0) - count(v < 0)) }
	return float64(uint64(rank(x.Hi) - rank(x.Lo)))
}

// at returns the tightest enclosure of f(x). A tiny x gets bits enough to tell
// the value from the first term of its series.
func (f function) at(x float64) Interval {
	_, exponent := math.Frexp(x)
	return tightest(f.exact(bigmath.New(x).SetPrec(bigmath.Precision + 2*uint(max(0, -exponent)))))
}

func TestFunctionsAreRightAndTightAtPoints(t *testing.T) {
	for _, f := range functions {
		rng, widest := rand.New(rand.NewPCG(6, 6)), 0.0
		for range *samples / f.cost {
			x := bigmath.Awkward(rng)
			if x <= f.above {
				x = -x
			}
			if x <= f.above {
				continue
			}
			got, want := f.enclose(Point(x)), f.at(x)
			if !holds(got, want) || !holds(f.values, got) || got.Lo < 0 && got.Hi > 0 && f.name != "Digamma" {
				t.Fatalf("%s(%v) = %v, want around %v", f.name, x, got, want)
			}
			width := floatsIn(got)
			if f.name == "Digamma" && got.Mag() < 1 {
				width = got.Width() * 0x1p52
			}
			if width > f.floats {
				t.Errorf("%s(%v) = %v is %v floats wide", f.name, x, got, width)
			}
			widest = max(widest, width)
		}
		t.Logf("%s: at most %v floats wide", f.name, widest)
	}
}

// The point enclosures are checked above, so each must meet the enclosure of
// any interval around it; the reference decides when one sticks out.
func TestFunctionsEncloseTheirValuesOverIntervals(t *testing.T) {
	for _, f := range functions {
		rng := rand.New(rand.NewPCG(7, 7))
		for range *samples {
			x := awkwardInterval(rng)
			got := f.enclose(x)
			if !got.IsEmpty() && !holds(f.values, got) {
				t.Fatalf("%s(%v) = %v leaves the function's range", f.name, x, got)
			}
			for _, v := range []float64{x.Lo, x.Hi, inside(rng, x), inside(rng, x), inside(rng, x), inside(rng, x)} {
				if v > f.above && !holds(got, f.enclose(Point(v))) && !holds(got, f.at(v)) {
					t.Fatalf("%s(%v) = %v misses %v at %v", f.name, x, got, f.at(v), v)
				}
			}
		}
		if !f.enclose(Empty()).IsEmpty() || !holds(f.enclose(Entire()), f.at(1)) {
			t.Errorf("%s mishandles the empty interval or the entire line", f.name)
		}
	}
}

// Sine and cosine reach ±1, and the tangent a pole, exactly when the interval
// holds the right multiple of π/2.
func TestTurningPointsAreFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	quarter := bigmath.Div(bigmath.Pi(), bigmath.New(2))
	for range *samples {
		n := rng.Int64N(1<<rng.IntN(40)) * (2*rng.Int64N(2) - 1)
		turn := tightest(bigmath.Mul(quarter, bigmath.New(float64(n))))
		f, extreme := Interval.Cos, float64(1-n&2)
		if n&1 == 1 {
			f = Interval.Sin
		}
		over := Interval{turn.Lo - 3*rng.Float64(), turn.Hi + 3*rng.Float64()}
		if got := f(over); !got.Contains(extreme) || got.Contains(-extreme) {
			t.Fatalf("over %v, around %d·π/2, got %v", over, n, got)
		}
		if got := f(Interval{turn.Hi + 0.01, turn.Hi + 3}); got.Mag() >= 1 {
			t.Fatalf("after %d·π/2 got %v", n, got)
		}
		if pole := turn.Tan() == Entire(); pole != (n&1 == 1) {
			t.Fatalf("Tan(%v) = %v", turn, turn.Tan())
		}
		if got := (Interval{turn.Hi, turn.Hi + 1.5}).Tan(); got.Mag() == inf {
			t.Fatalf("after %d·π/2 the tangent is %v", n, got)
		}
	}
}

// The remainder has the fewest digits at the floats nearest to a multiple of π/2. The first is the nearest of all.
func TestSinCosKeepsItsDigitsNearZeros(t *testing.T) {
	rng, quarter := rand.New(rand.NewPCG(9, 9)), bigmath.Div(bigmath.Pi(), bigmath.New(2))
	x := math.Ldexp(6381956970095103, 797)
	for range *samples / 2 {
		sin, cos := SinCos(x)
		if !holds(sin, function{exact: bigmath.Sin}.at(x)) || !holds(cos, function{exact: bigmath.Cos}.at(x)) || max(floatsIn(sin), floatsIn(cos)) > 6 {
			t.Fatalf("SinCos(%v) = %v, %v", x, sin, cos)
		}
		// Halfway between two, the polynomials have their greatest errors.
		x, _ = bigmath.Mul(quarter, bigmath.New(float64(rng.Int64N(2<<rng.IntN(50)))/2)).Float64()
	}
}

func TestExactValuesAndLimits(t *testing.T) {
	zero, one := Point(0), Point(1)
	for name, c := range map[string]struct{ got, want Interval }{
		"exp 0":           {zero.Exp(), one},
		"exp log 0":       {zero.Log().Exp(), zero},
		"exp line":        {Entire().Exp(), Interval{0, inf}},
		"exp below 0":     {Interval{-inf, -1e-300}.Exp(), Interval{0, 1}},
		"log to 1":        {Interval{-1, 1}.Log(), Interval{-inf, 0}},
		"log negative":    {Point(-1).Log(), Empty()},
		"log1p":           {Interval{-2, 0}.Log1p(), Interval{-inf, 0}},
		"log10":           {Interval{1, 1e22}.Log10(), Interval{0, 22}},
		"log10 1000":      {Point(1000).Log10(), Point(3)},
		"log10 line":      {Entire().Log10(), Entire()},
		"logistic":        {Interval{-inf, 0}.Logistic(), Interval{0, 0.5}},
		"softplus":        {Entire().Softplus(), Interval{0, inf}},
		"sin 0":           {zero.Sin(), zero},
		"cos 0":           {zero.Cos(), one},
		"tan 0":           {zero.Tan(), zero},
		"sin Inf":         {Point(inf).Sin(), Interval{-1, 1}},
		"atan":            {Interval{0, inf}.Atan(), Interval{0, halfPi.Hi}},
		"sinh":            {Interval{-inf, 0}.Sinh(), Interval{-inf, 0}},
		"cosh":            {Entire().Cosh(), Interval{1, inf}},
		"tanh":            {Interval{0, inf}.Tanh(), Interval{0, 1}},
		"erf":             {Interval{-inf, 0}.Erf(), Interval{-1, 0}},
		"lgamma to 1":     {Interval{0, 1}.Lgamma(), Interval{0, inf}},
		"lgamma from 2":   {Interval{2, inf}.Lgamma(), Interval{0, inf}},
		"lgamma 0":        {zero.Lgamma(), Point(inf)},
		"lgamma negative": {Point(-0.5).Lgamma(), Empty()},
		"digamma":         {Entire().Digamma(), Entire()},
		"trigamma":        {Entire().Trigamma(), Interval{0, inf}},
		"tetragamma":      {Entire().Tetragamma(), Interval{-inf, 0}},
	} {
		if !same(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestLgammaMinimum(t *testing.T) {
	// The minimum is flat: its value at the nearest float is the same to 1e-32.
	least := tightest(bigmath.Lgamma(bigmath.New(1.4616321449683623)))
	if got := (Interval{1, 2}).Lgamma(); got.Lo > least.Lo || got.Lo < Down(least.Lo) || got.Hi != 0 {
		t.Errorf("Lgamma over [1, 2] = %v, want from %v to 0", got, least.Lo)
	}
}

func TestBitsOfTwoOverPi(t *testing.T) {
	scaled := bigmath.Div(bigmath.New(2), bigmath.Pi())
	want, _ := scaled.SetMantExp(scaled, 64*(len(twoOverPi)-1)).Int(nil)
	got := new(big.Int)
	for _, word := range twoOverPi {
		got.Lsh(got, 64).Or(got, new(big.Int).SetUint64(word))
	}
	if got.Cmp(want) != 0 {
		t.Errorf("got %x, want %x", got, want)
	}
}
