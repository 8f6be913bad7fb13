package diagnose_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/solver/diagnose"
)

func Example() {
	moving, stuck := []float64{1, 4, 2, 8, 5, 7, 3, 6}, []float64{2, 2, 2, 2, 2, 2, 2, 2}
	mean, _ := diagnose.Of(moving).Mean()
	fmt.Printf("%v %+v\n", mean, diagnose.Of(stuck, stuck).Convergence())
	// Output: 4.5 {RHat:+Inf BulkESS:0 TailESS:0 Stuck:2}
}

// autoregressive returns chains of f(x + shift·chain), where x follows x·phi + e. The normal
// deviates e come from the minimal standard generator, which any language can repeat.
func autoregressive(count, length int, phi, shift float64, f func(float64) float64) [][]float64 {
	const modulus = 1<<31 - 1
	chains, state := make([][]float64, count), int64(12345)
	for c := range chains {
		x := 0.0
		for range length {
			state = 48271 * state % modulus
			x = phi*x + distuv.UnitNormal.Quantile(float64(state)/modulus)
			chains[c] = append(chains[c], f(x+shift*float64(c)))
		}
	}
	return chains
}

func same(x float64) float64 { return x }

// The values are those of ArviZ 0.23.4, which has no R-hat for one chain.
func TestAgreesWithArviZ(t *testing.T) {
	names := [...]string{"R-hat", "bulk ESS", "tail ESS", "error of the mean", "error of the sd", "error of the quartile", "low end", "high end"}
	tolerances := [...]float64{1e-8, 1e-8, 1e-8, 1e-8, 1e-3, 0.1, 1e-8, 1e-8}
	for name, c := range map[string]struct {
		chains [][]float64
		want   [8]float64
	}{
		"independent": {autoregressive(4, 1000, 0, 0, same), [8]float64{0.9999070722, 3818.929128, 3819.737492, 0.01619718558, 0.01117849555, 0.02200200897, -1.618026532, 1.664219795}},
		"slow":        {autoregressive(4, 4000, 0.99, 0, same), [8]float64{1.032794893, 107.35319, 234.0795096, 0.6484063775, 0.3549205932, 0.8064295364, -11.69596128, 10.19376997}},
		"antithetic":  {autoregressive(2, 500, -0.6, 0, same), [8]float64{1.000479808, 3000, 954.4697996, 0.02341881402, 0.03865341319, 0.04007645194, -2.083097463, 2.184138337}},
		"apart":       {autoregressive(4, 300, 0.5, 1, same), [8]float64{1.440142534, 8.491733957, 89.12396873, 0.5536232297, 0.1086328916, 0.5582318154, -1.046661783, 4.145491493}},
		"skewed":      {autoregressive(1, 2000, 0.7, 0, math.Exp), [8]float64{math.NaN(), 364.7912666, 530.2165621, 0.3662808149, 2.408410543, 0.0396175159, 0.009905176975, 6.218691192}},
		"tied":        {autoregressive(4, 500, 0.8, 0, math.Floor), [8]float64{1.017597442, 268.9994278, 340.6597297, 0.1041857976, 0.06866333344, 0.5, -3, 2}},
	} {
		s := diagnose.Of(c.chains...)
		got := s.Convergence()
		_, ofMean := s.Mean()
		_, ofSD := s.SD()
		_, ofQuartile := s.Quantile(0.25)
		set := s.HPD(0.9, got.BulkESS, name == "tied")
		for i, value := range [8]float64{got.RHat, got.BulkESS, got.TailESS, ofMean, ofSD, ofQuartile, set[0][0], set[0][1]} {
			if !math.IsNaN(c.want[i]) && !(math.Abs(value/c.want[i]-1) <= tolerances[i]) {
				t.Errorf("%s: %s = %.10g, want %.10g", name, names[i], value, c.want[i])
			}
		}
	}
}

func draw(n int, from func(*rand.Rand) float64) []float64 {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float64, n)
	for i := range values {
		values[i] = from(rng)
	}
	return values
}

func cauchy(rng *rand.Rand) float64 { return rng.NormFloat64() / rng.NormFloat64() }

// mixture is a unit normal, moved with some probability.
func mixture(chance, shift float64) func(*rand.Rand) float64 {
	return func(rng *rand.Rand) float64 {
		if rng.Float64() < chance {
			return shift + rng.NormFloat64()
		}
		return rng.NormFloat64()
	}
}

func TestOrdersAnySpread(t *testing.T) {
	for _, from := range []func(*rand.Rand) float64{
		cauchy,
		func(rng *rand.Rand) float64 { return math.Exp(100 * rng.NormFloat64()) },
		func(rng *rand.Rand) float64 { return (2*rng.Float64() - 1) * math.MaxFloat64 },
		func(rng *rand.Rand) float64 { return float64(rng.IntN(3)) * 5e-324 },
	} {
		for _, n := range []int{1, 64, 1024} {
			values := draw(n, from)
			s := diagnose.Of(values)
			for i, want := range slices.Sorted(slices.Values(values)) {
				if got := s.Draw(float64(i+1) / float64(n)); got != want {
					t.Fatalf("draw %d of %d is %g, want %g", i, n, got, want)
				}
			}
		}
	}
}

func TestHPD(t *testing.T) {
	for name, c := range map[string]struct {
		from  func(*rand.Rand) float64
		whole bool
		want  [][2]float64
		slack float64
	}{
		"two modes":   {mixture(0.5, 8), false, [][2]float64{{-1.96, 1.96}, {6.04, 9.96}}, 0.15},
		"slight mode": {mixture(0.002, 30), false, [][2]float64{{-1.977, 1.977}}, 0.15},
		"shallow dip": {mixture(0.5, 3), false, [][2]float64{{-1.645, 4.645}}, 0.15},
		"cauchy":      {cauchy, false, [][2]float64{{-12.7, 12.7}}, 2},
		"flat":        {(*rand.Rand).Float64, false, [][2]float64{{0.025, 0.975}}, 0.03},
		"gap":         {func(rng *rand.Rand) float64 { return float64(rng.IntN(2) + 7*rng.IntN(2)) }, true, [][2]float64{{0, 1}, {7, 8}}, 0},
		"spike":       {func(rng *rand.Rand) float64 { return float64(rng.IntN(2)) * (9 + rng.NormFloat64()) }, false, [][2]float64{{0, 0}, {7.355, 10.645}}, 0.15},
	} {
		got := diagnose.Of(draw(40000, c.from)).HPD(0.95, 40000, c.whole)
		if !slices.EqualFunc(got, c.want, func(a, b [2]float64) bool { return max(math.Abs(a[0]-b[0]), math.Abs(a[1]-b[1])) <= c.slack }) {
			t.Errorf("%s: got %.3f, want %v", name, got, c.want)
		}
	}
}

func TestTailIndexAndMAD(t *testing.T) {
	heavy, light := diagnose.Of(draw(20000, cauchy)), diagnose.Of(draw(20000, mixture(0.01, 1000)))
	if k, mad := heavy.TailIndex(0.02), heavy.MAD(); math.Abs(k-1) > 0.15 || math.Abs(mad-1) > 0.04 {
		t.Errorf("a Cauchy has tail index %g and MAD %g, want 1 and 1", k, mad)
	}
	if k := light.TailIndex(0.02); k > 0.2 {
		t.Errorf("a far mode gives the tail index %g", k)
	}
}

// BenchmarkSummary does all that is done for one unknown with 20,000 draws.
func BenchmarkSummary(b *testing.B) {
	for _, phi := range []float64{0, 0.9, 0.995} {
		b.Run(fmt.Sprint(phi), func(b *testing.B) {
			values, s := slices.Concat(autoregressive(4, 5000, phi, 0, same)...), diagnose.NewSeries(4, 5000)
			for b.Loop() {
				s.Load(values)
				s.HPD(0.95, s.Convergence().BulkESS, false)
				s.Mean()
				s.SD()
				s.MAD()
				for _, level := range []float64{0.025, 0.5, 0.975} {
					s.Quantile(level)
				}
			}
		})
	}
}
