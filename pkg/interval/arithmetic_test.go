package interval

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/internal/bigmath"
)

var samples = flag.Int("samples", 1500, "random arguments for each function")

// exactBits holds any sum or product of two float64 without rounding.
const exactBits = 2200

func exactly(x float64) *big.Float { return bigmath.New(x).SetPrec(exactBits) }

// tightest returns the least interval of float64 that holds v.
func tightest(v *big.Float) Interval {
	nearest, accuracy := v.Float64()
	switch accuracy {
	case big.Below:
		return Interval{nearest, math.Nextafter(nearest, inf)}
	case big.Above:
		return Interval{math.Nextafter(nearest, -inf), nearest}
	}
	return Point(nearest)
}

func holds(outer, inner Interval) bool { return outer.Lo <= inner.Lo && inner.Hi <= outer.Hi }

func same(x, y Interval) bool { return x == y || x.IsEmpty() && y.IsEmpty() }

// awkwardInterval draws a point, a narrow interval or a wide one.
func awkwardInterval(rng *rand.Rand) Interval {
	a, b := bigmath.Awkward(rng), bigmath.Awkward(rng)
	switch rng.IntN(4) {
	case 0:
		b = a
	case 1:
		b = a - math.Copysign(math.Ldexp(rng.Float64(), 4-rng.IntN(12)), a)
	case 2:
		b = a * (1 - math.Ldexp(rng.Float64(), -rng.IntN(53)))
	}
	return Interval{min(a, b), max(a, b)}
}

// inside draws a point of a finite interval.
func inside(rng *rand.Rand, x Interval) float64 {
	u := rng.Float64()
	return max(x.Lo, min(x.Lo*u+x.Hi*(1-u), x.Hi))
}

func TestArithmeticIsTheTightestEnclosure(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, op := range []struct {
		name  string
		f     func(x, y Interval) Interval
		exact func(x, y *big.Float) *big.Float
	}{
		{"+", Interval.Add, bigmath.Add},
		{"-", Interval.Sub, bigmath.Sub},
		{"*", Interval.Mul, bigmath.Mul},
		{"/", Interval.Div, bigmath.Div},
	} {
		for range 10 * *samples {
			x, y := awkwardInterval(rng), awkwardInterval(rng)
			if op.name == "/" && y.Contains(0) {
				continue
			}
			want := Empty()
			for _, a := range []float64{x.Lo, x.Hi} {
				for _, b := range []float64{y.Lo, y.Hi} {
					want = want.Hull(tightest(op.exact(exactly(a), exactly(b))))
				}
			}
			if got := op.f(x, y); got != want {
				t.Fatalf("%v %s %v = %v, want %v", x, op.name, y, got, want)
			}
		}
	}
}

func TestShorthandsAgreeWithArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 10 * *samples {
		x, c := awkwardInterval(rng), bigmath.Awkward(rng)
		if got, want := x.Scale(c), x.Mul(Point(c)); got != want {
			t.Fatalf("%v.Scale(%v) = %v, want %v", x, c, got, want)
		}
		if got, want := x.Sqr(), x.Abs().Mul(x.Abs()); got != want {
			t.Fatalf("%v.Sqr() = %v, want %v", x, got, want)
		}
		mid, rad := x.MidRad()
		if !x.Contains(mid) || !holds(Interval{-rad, rad}, x.Shift(-mid)) || rad > x.Width() {
			t.Fatalf("%v.MidRad() = %v, %v", x, mid, rad)
		}
		if Up(c) != math.Nextafter(c, inf) || Down(c) != math.Nextafter(c, -inf) {
			t.Fatalf("the neighbours of %v are not %v and %v", c, Down(c), Up(c))
		}
	}
}

func TestSqrtIsTheTightestEnclosure(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 10 * *samples {
		x := math.Abs(bigmath.Awkward(rng))
		got := Point(x).Sqrt()
		below := bigmath.PowInt(exactly(got.Lo), 2).Cmp(exactly(x))
		above := bigmath.PowInt(exactly(got.Hi), 2).Cmp(exactly(x))
		if exact := below == 0 && above == 0; !exact && (below >= 0 || above <= 0 || Up(got.Lo) != got.Hi) {
			t.Fatalf("Sqrt(%v) = %v", x, got)
		}
	}
}

func TestPowersEncloseTheirValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range *samples {
		x, y, n := awkwardInterval(rng), awkwardInterval(rng), rng.IntN(41)-20
		for _, a := range []float64{x.Lo, inside(rng, x), x.Hi} {
			if a == 0 {
				continue
			}
			want := tightest(bigmath.PowInt(exactly(a), n))
			if got := x.PowInt(n); !holds(got, want) {
				t.Fatalf("%v^%d = %v misses %v at %v", x, n, got, want, a)
			}
			if got := Point(a).PowInt(n); floatsIn(got) > 6*math.Abs(float64(n)) {
				t.Fatalf("%v^%d = %v is loose", a, n, got)
			}
			if a < 0 {
				continue
			}
			// Rounding away the reference's last bits restores exact powers.
			b := inside(rng, y)
			want = tightest(bigmath.Pow(bigmath.New(a), bigmath.New(b)).SetPrec(200))
			if got := x.Pow(y); !holds(got, want) {
				t.Fatalf("%v^%v = %v misses %v at %v, %v", x, y, got, want, a, b)
			}
			if got := Point(a).Pow(Point(b)); floatsIn(got) > 130+16*math.Abs(b*Point(a).Log().Hi) {
				t.Fatalf("%v^%v = %v is loose", a, b, got)
			}
		}
	}
}

func TestConventionsAtZeroAndInfinity(t *testing.T) {
	const largest, smallest = math.MaxFloat64, math.SmallestNonzeroFloat64
	zero, unit, negativeZero := Point(0), Interval{0, 1}, math.Copysign(0, -1)
	for name, c := range map[string]struct{ got, want Interval }{
		"Inf-Inf":          {Point(inf).Sub(Point(inf)), Entire()},
		"-Inf+1":           {Point(-inf).Shift(1), Point(-inf)},
		"half-lines":       {Interval{1, inf}.Add(Interval{2, inf}), Interval{3, inf}},
		"sum overflows":    {Point(largest).Shift(largest), Interval{largest, inf}},
		"0*Inf":            {zero.Mul(Entire()), zero},
		"Inf scaled by 0":  {Point(-inf).Scale(0), zero},
		"[0,1]*-Inf":       {unit.Mul(Point(-inf)), Interval{-inf, 0}},
		"2*Inf":            {Point(inf).Scale(2), Point(inf)},
		"underflow":        {Point(1e-200).Scale(-1e-200), Interval{-smallest, 0}},
		"1/[0,2]":          {Interval{0, 2}.Recip(), Interval{0.5, inf}},
		"1/[-0,2]":         {Interval{negativeZero, 2}.Recip(), Interval{0.5, inf}},
		"1/[-2,0]":         {Interval{-2, 0}.Recip(), Interval{-inf, -0.5}},
		"1/[-1,1]":         {Interval{-1, 1}.Recip(), Entire()},
		"1/0":              {zero.Recip(), Entire()},
		"1/Inf":            {Point(inf).Recip(), zero},
		"tiny/Inf":         {Interval{-smallest, smallest}.Div(Point(inf)), zero},
		"tiny/[0,1]":       {Point(smallest).Div(unit), Interval{smallest, inf}},
		"0/[-1,1]":         {zero.Div(Interval{-1, 1}), zero},
		"[0,1]/[0,1]":      {unit.Div(unit), Interval{0, inf}},
		"[-1,1]/[0,1]":     {Interval{-1, 1}.Div(unit), Entire()},
		"Inf/Inf":          {Point(inf).Div(Point(inf)), Interval{0, inf}},
		"half-line ratio":  {Interval{-inf, -1}.Div(Interval{1, inf}), Interval{-inf, 0}},
		"sqrt":             {Interval{-1, inf}.Sqrt(), Interval{0, inf}},
		"even power":       {Interval{-3, 2}.PowInt(4), Interval{0, 81}},
		"odd power":        {Interval{-3, 2}.PowInt(3), Interval{-27, 8}},
		"inverse square":   {Interval{-1, 2}.PowInt(-2), Interval{0.25, inf}},
		"least exponent":   {Point(-1).PowInt(math.MinInt), Point(1)},
		"0^0":              {zero.Pow(zero), Point(1)},
		"0^[0,1]":          {zero.Pow(unit), unit},
		"0^-1":             {zero.Pow(Point(-1)), Point(inf)},
		"1^y":              {Point(1).Pow(Entire()), Point(1)},
		"[0,1]^2.5":        {unit.Pow(Point(2.5)), unit},
		"3^4":              {Point(3).Pow(Point(4)), Point(81)},
		"negative base":    {Point(-2).Pow(Point(2)), Empty()},
		"min":              {Interval{0, 3}.Min(Interval{1, 2}), Interval{0, 2}},
		"max":              {Interval{0, 3}.Max(Interval{1, 2}), Interval{1, 3}},
		"disjoint":         {unit.Intersect(Point(2)), Empty()},
		"hull with empty":  {Empty().Hull(unit).Hull(Empty()), unit},
		"scaled by NaN":    {zero.Scale(math.NaN()), Empty()},
		"mig and mag":      {Interval{Interval{-3, -2}.Mig(), Interval{-3, 2}.Mag()}, Interval{2, 3}},
		"middles":          {Interval{Entire().Mid(), Interval{0, inf}.Mid()}, Interval{0, largest}},
		"next to infinity": {Interval{Up(-inf), Up(inf)}, Interval{-largest, inf}},
	} {
		if !same(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestEmptyPropagates(t *testing.T) {
	for i, f := range []func(x, y Interval) Interval{
		Interval.Add, Interval.Sub, Interval.Mul, Interval.Div, Interval.Pow,
		Interval.Min, Interval.Max, Interval.Intersect,
	} {
		for _, empty := range []Interval{Empty(), {2, 1}} {
			for _, x := range []Interval{Point(0), Point(1), Entire()} {
				if !f(x, empty).IsEmpty() || !f(empty, x).IsEmpty() {
					t.Errorf("operation %d of %v and %v is not empty", i, x, empty)
				}
			}
		}
	}
}

var sink Interval

func BenchmarkOperations(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 5))
	var xs [1024]Interval
	for i := range xs {
		lo := 10*rng.Float64() - 5
		xs[i] = Interval{lo, lo + rng.Float64()}
	}
	run := func(name string, f func(x, y Interval) Interval) {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				sink = f(xs[i%len(xs)], xs[(i+1)%len(xs)])
			}
		})
	}
	run("Add", Interval.Add)
	run("Mul", Interval.Mul)
	run("Div", Interval.Div)
	run("Scale", func(x, y Interval) Interval { return x.Scale(y.Lo) })
	run("Sqr", func(x, _ Interval) Interval { return x.Sqr() })
	for _, f := range functions {
		run(f.name, func(x, _ Interval) Interval { return f.enclose(x.Abs()) })
	}
}
