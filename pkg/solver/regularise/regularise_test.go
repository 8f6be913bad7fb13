package regularise_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/regularise"
)

// blurred returns a convolution, weighted so that the noise of the data has variance 1.
func blurred(shape, size operator.Shape, kernel ...float64) (operator.Linear, []float64) {
	a := operator.Scaled{Factor: 3, Of: must.Get(operator.NewConvolution(kernel, size, shape, operator.Zero))}
	rng, x, b := rand.New(rand.NewPCG(1, 1)), make([]float64, shape.Len()), make([]float64, shape.Len())
	for i := range x {
		x[i] = math.Pow(math.Sin(7*float64(i)/float64(len(x))), 2)
	}
	a.Apply(b, x)
	for i := range b {
		b[i] += rng.NormFloat64()
	}
	return a, b
}

func signal() (operator.Linear, []float64) {
	return blurred(operator.Vector(60), operator.Vector(7), 1, 3, 6, 8, 6, 3, 1)
}

func decompose(a operator.Linear, b []float64) *regularise.Spectrum {
	return must.Get(regularise.Decompose(leastsq.Reduce(operator.ToDense(a), b), len(b)))
}

// byDefinition solves Tikhonov's normal equations.
func byDefinition(a, l operator.Linear, b []float64, alpha float64) (x, variance []float64, p regularise.Point) {
	var normal, gain, influence mat.Dense
	normal.Scale(alpha, operator.Gram(l, nil))
	normal.Add(&normal, operator.Gram(a, nil))
	must.Do(gain.Solve(&normal, operator.ToDense(a).T()))
	influence.Mul(operator.ToDense(a), &gain)
	for i := range gain.RawMatrix().Rows {
		x, variance = append(x, floats.Dot(gain.RawRowView(i), b)), append(variance, floats.Dot(gain.RawRowView(i), gain.RawRowView(i)))
	}
	rows, _ := l.Dims()
	r, rough := leastsq.Begin(a, b, x).Residual, leastsq.Begin(l, make([]float64, rows), x).Residual
	return x, variance, regularise.Point{Amount: alpha, Residual: floats.Dot(r, r), Penalty: floats.Dot(rough, rough), Freedom: float64(len(b)) - mat.Trace(&influence)}
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*math.Abs(want) }

func TestTikhonovAndItsRulesFollowTheirDefinitions(t *testing.T) {
	a, b := signal()
	for order, l := range []operator.Linear{operator.Identity(60), operator.Differences{Shape: operator.Vector(60), Order: 1}} {
		spectrum := must.Get(regularise.DecomposeWith(leastsq.Reduce(operator.ToDense(a), b), len(b), l))
		x, variance, _ := byDefinition(a, l, b, 40)
		if filter := regularise.Tikhonov(40); !floats.EqualApprox(spectrum.Solve(filter), x, 1e-9) || !floats.EqualApprox(spectrum.Variance(filter), variance, 1e-9) {
			t.Errorf("order %d: the solution or its variance is wrong", order)
		}
		at := func(alpha float64) regularise.Point {
			_, _, p := byDefinition(a, l, b, alpha)
			return p
		}
		// Minus the curvature of the circle through three points of the L-curve.
		bend := func(alpha float64) float64 {
			var z [3]complex128
			for i, p := range []regularise.Point{at(alpha / 1.01), at(alpha), at(alpha * 1.01)} {
				z[i] = complex(math.Log(p.Residual), math.Log(p.Penalty))
			}
			return -imag((z[2]-z[1])/(z[1]-z[0])) * math.Hypot(real(z[1]-z[0]), imag(z[1]-z[0])) / math.Hypot(real(z[2]-z[1]), imag(z[2]-z[1])) / math.Hypot(real(z[2]-z[0]), imag(z[2]-z[0]))
		}
		for rule, score := range map[regularise.Rule]func(float64) float64{
			regularise.GCV:         func(alpha float64) float64 { return at(alpha).GCV(len(b)) },
			regularise.Discrepancy: func(alpha float64) float64 { return math.Abs(at(alpha).Residual - 60) },
			regularise.LCurve:      bend,
		} {
			alpha := must.Get(spectrum.ChooseAlpha(rule)).Amount
			if !(score(alpha) < score(alpha*1.02) && score(alpha) < score(alpha/1.02)) {
				t.Errorf("order %d, %s: %g is no optimum", order, rule, alpha)
			}
			path := regularise.Path{Rows: len(b), Typical: 1000, At: func(alpha float64) (regularise.Point, error) { return at(alpha), nil }}
			if got := must.Get(path.Choose(rule)).Amount; !near(got, alpha, 0.1) {
				t.Errorf("order %d, %s: the path gives %g, and the spectrum %g", order, rule, got, alpha)
			}
		}
	}
}

func TestStructuredAndPartialSpectraAgreeWithTheDenseOne(t *testing.T) {
	a, b := blurred(operator.Shape{Rows: 12, Cols: 17}, operator.Shape{Rows: 3, Cols: 3}, 1, 4, 2, 3, 12, 6, 2, 8, 4)
	want := decompose(a, b)
	leading := must.Get(regularise.Leading(nil, a, b, 5, func(s *regularise.Spectrum) bool { return len(s.Values) >= 5 }))
	for name, got := range map[string]*regularise.Spectrum{"blur": must.Get(regularise.DecomposeBlur(a, b, 0)), "leading": leading} {
		filter := regularise.Truncated(5)
		if !floats.EqualApprox(got.Solve(filter), want.Solve(filter), 1e-7) || !floats.EqualApprox(got.Variance(filter), want.Variance(filter), 1e-9) ||
			!near(got.At(filter).Residual, want.At(filter).Residual, 1e-9) {
			t.Errorf("%s: values %v, want %v", name, got.Values[:5], want.Values[:5])
		}
	}
}

func TestLandweberIteratesAsItsFilterSays(t *testing.T) {
	a, b := signal()
	spectrum := decompose(a, b)
	step := 1.5 / spectrum.Values[0] / spectrum.Values[0]
	it := regularise.Landweber(a, step, nil, nil)
	x, _, err := it.Run(nil, b, 25)
	if err != nil || !floats.EqualApprox(x, spectrum.Solve(regularise.Stopped(25, step)), 1e-10) {
		t.Errorf("the iterate differs from the filter: %v", err)
	}
	for _, rule := range []regularise.Rule{regularise.GCV, regularise.Discrepancy} {
		if got, want := must.Get(it.Choose(nil, rule, b, 2000, 1)), must.Get(spectrum.ChooseStop(rule, 2000, step)); got.Amount != want.Amount {
			t.Errorf("%s stops at %g, but in closed form at %g", rule, got.Amount, want.Amount)
		}
	}
}

func TestIterationsTendToTheSolutionOfLeastNorm(t *testing.T) {
	a := operator.NewDense(2, 3, []float64{1, 1, 0, 0, 1, 1})
	for name, it := range map[string]regularise.Iteration{"kaczmarz": regularise.Kaczmarz(operator.ToSparse(a), 1, nil, nil), "cgls": regularise.CGLS(a)} {
		if x, _, _ := it.Run(nil, []float64{3, 3}, 50); !floats.EqualApprox(x, []float64{1, 2, 1}, 1e-12) {
			t.Errorf("%s gives %v", name, x)
		}
	}
}

// The signal is above the noise in the first five components, and below it from the seventh.
func TestEveryRuleTruncatesWhereTheNoiseTakesOver(t *testing.T) {
	a, b := make(operator.Diagonal, 12), make([]float64, 12)
	for i := range a {
		a[i] = math.Pow(10, float64(5-i))
		b[i] = a[i] + 0.9
	}
	for _, rule := range []regularise.Rule{regularise.GCV, regularise.Discrepancy, regularise.LCurve} {
		if rank := must.Get(decompose(a, b).ChooseRank(rule)).Amount; rank < 5 || rank > 6 {
			t.Errorf("%s chooses rank %g", rule, rank)
		}
	}
}

func TestTheDiscrepancyRuleRefusesDataThatNothingFits(t *testing.T) {
	spectrum := decompose(operator.NewDense(2, 1, []float64{1, 1}), []float64{0, 10})
	_, byAlpha := spectrum.ChooseAlpha(regularise.Discrepancy)
	if _, byRank := spectrum.ChooseRank(regularise.Discrepancy); !errors.Is(byAlpha, regularise.ErrNoFit) || !errors.Is(byRank, regularise.ErrNoFit) {
		t.Errorf("got %v and %v", byAlpha, byRank)
	}
}

func Example() {
	// The third datum is within the noise, which its small singular value would blow up.
	a := mat.NewDense(3, 3, []float64{100, 0, 0, 0, 10, 0, 0, 0, 0.001})
	spectrum := must.Get(regularise.Decompose(leastsq.Reduce(a, []float64{100, 20, 0.7}), 3))
	rank := int(must.Get(spectrum.ChooseRank(regularise.Discrepancy)).Amount)
	fmt.Printf("rank %d: %.1f\n", rank, spectrum.Solve(regularise.Truncated(rank))[:2])
	// Output: rank 2: [1.0 2.0]
}

// Tikhonov's estimate is K b, with K = (AᵀA + αI)⁻¹Aᵀ, and so has the covariance K Kᵀ.
func TestEveryKindOfBlurMatchesTheNormalEquations(t *testing.T) {
	const alpha = 0.7
	kernels := [][]float64{{1, 2, 0, 3, 9, 1, -1, 2, 4}, {1, 2, 0, 3, 9, 3, 0, 2, 1}, {1, 2, 4, 2, 4, 8, 3, 6, 12}}
	for i := range 2 * 3 * 4 {
		shape, size := []operator.Shape{{Rows: 5, Cols: 7}, {Rows: 6, Cols: 4}, operator.Vector(31), operator.Vector(64)}[i/6], operator.Shape{Rows: 3, Cols: 3}
		if shape.Rows == 1 {
			size = operator.Vector(9)
		}
		_, b := blurred(shape, size, kernels[0]...)
		a := operator.Scaled{Factor: -0.5, Of: must.Get(operator.NewConvolution(kernels[i%3], size, shape, operator.Boundary(i/3%2)))}
		dense, n := operator.ToDense(a), len(b)
		var normal, k, covariance mat.Dense
		normal.Mul(dense.T(), dense)
		for j := range n {
			normal.Set(j, j, normal.At(j, j)+alpha)
		}
		must.Do(k.Solve(&normal, dense.T()))
		covariance.Mul(&k, k.T())
		var x mat.VecDense
		data := mat.NewVecDense(n, b)
		x.MulVec(&k, data)
		s, filter := must.Get(regularise.DecomposeBlur(a, b, n)), regularise.Tikhonov(alpha)
		got := append(s.Solve(filter), s.Variance(filter)[n-2], s.VarianceOf(filter)(b))
		if want := append(x.RawVector().Data, covariance.At(n-2, n-2), mat.Inner(data, &covariance, data)); !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("blur %d: got %v, want %v", i, got, want)
		}
		// A rank of 2 parts a periodic blur's pair of waves.
		cut, unit := regularise.Truncated(2), make([]float64, n)
		if unit[3] = 1; math.Abs(s.Variance(cut)[3]-s.VarianceOf(cut)(unit)) > 1e-14 {
			t.Errorf("blur %d: an element has two variances", i)
		}
	}
}

// Four components carry signal, and the rest noise of size 1, but for a chance 4.5 along a tiny singular value.
func TestGCVIsNotLuredByOneLargeNoiseTerm(t *testing.T) {
	a, b := mat.NewDense(40, 8, nil), make([]float64, 40)
	for i := range b {
		b[i] = 1
	}
	for i := range 8 {
		a.Set(i, i, math.Pow(30, float64(3-i)))
		b[i] = max(10*a.At(i, i), 1)
	}
	b[7] = 4.5
	s := decompose(operator.Dense{Matrix: a}, b)
	if rank, alpha := must.Get(s.ChooseRank(regularise.GCV)).Amount, must.Get(s.ChooseAlpha(regularise.GCV)).Amount; rank != 4 || alpha < 1e-3 {
		t.Errorf("the rank is %g and alpha %g", rank, alpha)
	}
}
