package leastsq_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
)

func random(rng *rand.Rand, m, n int) *mat.Dense {
	a := mat.NewDense(m, n, nil)
	a.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, a)
	return a
}

// problem returns a random matrix of a given rank, and a right-hand side.
func problem(rng *rand.Rand, m, n, rank int) (*mat.Dense, []float64) {
	var a mat.Dense
	a.Mul(random(rng, m, rank), random(rng, rank, n))
	return &a, random(rng, m, 1).RawMatrix().Data
}

var shapes = [][3]int{{1, 1, 1}, {7, 3, 3}, {700, 5, 5}, {9, 6, 4}, {4, 9, 4}, {60, 40, 40}, {30, 50, 20}, {90, 20, 20}}

func TestSolutionsAndSingularValuesAgreeWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, shape := range shapes {
		a, b := problem(rng, shape[0], shape[1], shape[2])
		var svd mat.SVD
		var want mat.VecDense
		var u mat.Dense
		svd.Factorize(a, mat.SVDThin)
		svd.SolveVecTo(&want, mat.NewVecDense(len(b), b), shape[2])
		svd.UTo(&u)
		for _, layout := range []mat.Matrix{a, mat.DenseCopyOf(a.T()).T()} {
			got := must.Get(leastsq.Reduce(layout, b).Solve())
			if got.Rank != shape[2] || !floats.EqualApprox(got.X, want.RawVector().Data, 1e-9) {
				t.Errorf("%v: rank %d, solution %v, want %v", shape, got.Rank, got.X, want.RawVector().Data)
			}
		}
		sparse := operator.ToSparse(operator.Dense{Matrix: a})
		if got := must.Get(leastsq.Iterative{Tolerance: 1e-13, Budget: 1000}.Solve(sparse, b, nil)); !got.Converged || !floats.EqualApprox(got.X, want.RawVector().Data, 1e-7) {
			t.Errorf("%v: CGLS gives %+v", shape, got)
		}
		values, coefficients, err := leastsq.Reduce(a, b).Picard()
		must.Do(err)
		for i, value := range svd.Values(nil)[:shape[2]] {
			if along := math.Abs(floats.Dot(mat.Col(nil, i, &u), b)); !(math.Abs(values[i]-value)+math.Abs(coefficients[i]-along) < 1e-9) {
				t.Errorf("%v: component %d is %g, %g; want %g, %g", shape, i, values[i], coefficients[i], value, along)
			}
		}
	}
}

// The columns are whole numbers, and so is the data, so the solution is known exactly.
func TestAccuracyFollowsTheConditionNumberAndNotItsSquare(t *testing.T) {
	rng, want := rand.New(rand.NewPCG(4, 4)), slices.Repeat([]float64{1}, 30)
	for _, common := range []float64{0, 1e3, 4e3, 1e5, 1e7, 1e9} {
		a, b := mat.NewDense(200, len(want), nil), make([]float64, 200)
		a.Apply(func(int, int, float64) float64 { return common + math.Round(100*rng.NormFloat64()) }, a)
		operator.Dense{Matrix: a}.Apply(b, want)
		system, allowed := leastsq.ReduceQuickly(a, b), 1e-14*mat.Cond(a, 2)
		if wrong := floats.Distance(must.Get(system.Solve()).X, want, math.Inf(1)); !(wrong < allowed && system.Rest < 1e-28*floats.Dot(b, b)) {
			t.Errorf("%g in common: wrong by %g, of %g allowed, with a rest of %g", common, wrong, allowed, system.Rest)
		}
	}
}

func TestCGLSSaysWhenItsBudgetRunsOut(t *testing.T) {
	a, b := problem(rand.New(rand.NewPCG(2, 2)), 30, 20, 20)
	if got := must.Get(leastsq.Iterative{Tolerance: 1e-10, Budget: 3}.Solve(operator.Dense{Matrix: a}, b, nil)); got.Converged || got.Steps != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestCGLSKeepsItsResidual(t *testing.T) {
	dense, b := problem(rand.New(rand.NewPCG(5, 5)), 90, 70, 70)
	a, want := operator.Dense{Matrix: dense}, make([]float64, len(b))
	it, step := leastsq.Begin(a, b, nil), leastsq.Conjugate(a, 1e-12)
	for k := range 100 {
		step(&it, 0)
		if a.Apply(want, it.X); !floats.EqualApprox(floats.SubTo(want, b, want), it.Residual, 1e-11) {
			t.Fatalf("after step %d, the residual is not b - Ax", k+1)
		}
	}
}

// A point is the minimum of a convex problem if and only if it meets Karush, Kuhn and Tucker's conditions.
func TestBoundedSolutionsMeetTheOptimalityConditions(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for round, shape := range slices.Repeat(shapes, 20) {
		a, b := problem(rng, shape[0], shape[1], shape[2])
		low, high := make([]float64, shape[1]), make([]float64, shape[1])
		for i := range low {
			low[i], high[i] = []float64{0, -0.05, 0.01, math.Inf(-1)}[rng.IntN(4)], []float64{0.01, 0.1, math.Inf(1)}[rng.IntN(3)]
		}
		system := leastsq.Reduce(a, b)
		if round/len(shapes)%2 == 0 {
			system = leastsq.ReduceQuickly(a, b)
		}
		x := must.Get(system.Bounded(must.Get(system.Solve()), low, high))
		pull := make([]float64, len(x))
		operator.Dense{Matrix: a}.Adjoint(pull, leastsq.Begin(operator.Dense{Matrix: a}, b, x).Residual)
		for i, p := range pull {
			if !leastsq.Within(x, low, high) || p > 1e-6 && x[i] != high[i] || p < -1e-6 && x[i] != low[i] {
				t.Fatalf("%v: x[%d] = %g in [%g, %g] is pulled by %g", shape, i, x[i], low[i], high[i], p)
			}
		}
	}
}

// Differences of order 8 annihilate polynomials of degree 7, so their weights are a residual that changes nothing.
func TestRefinementRecoversAPolynomialUnderALargeResidual(t *testing.T) {
	a, b := mat.NewDense(21, 8, nil), make([]float64, 21)
	a.Apply(func(i, j int, _ float64) float64 { return math.Pow(float64(i), float64(j)) }, a)
	copy(b, []float64{1e7, -8e7, 28e7, -56e7, 70e7, -56e7, 28e7, -8e7, 1e7})
	for i := range b {
		b[i] += floats.Sum(a.RawRowView(i))
	}
	solution := must.Get(leastsq.Reduce(a, b).Solve())
	if solution.Refine(a, b); !floats.EqualApprox(solution.X, slices.Repeat([]float64{1}, 8), 1e-7) {
		t.Errorf("got %v, want ones", solution.X)
	}
}

func Example() {
	// The data give x[0] + x[1] = 2 and x[2] = 5.
	a := mat.NewDense(3, 3, []float64{1, 1, 0, 2, 2, 0, 0, 0, 1})
	solution := must.Get(leastsq.Reduce(a, []float64{2, 4, 5}).Solve())
	fmt.Printf("%.3f at rank %d\n", solution.X, solution.Rank)
	fmt.Println(solution.Determines([]float64{1, 0, 0}), solution.Determines([]float64{1, 1, 0}))
	// Output:
	// [1.000 1.000 5.000] at rank 2
	// false true
}

// The rows say that x₀ = 1 and x₁ = 2e9, with an error of 1 to either side.
func TestAMatrixFreeSolveSeesAShortColumn(t *testing.T) {
	a := operator.NewDense(4, 2, []float64{1e3, 0, 1e3, 0, 0, 1e-9, 0, 1e-9})
	got, err := leastsq.Iterative{Tolerance: 1e-10, Budget: 100}.Solve(a, []float64{999, 1001, 1, 3}, nil)
	if err != nil || !got.Converged || math.Abs(got.X[0]-1) > 1e-9 || math.Abs(got.X[1]-2e9) > 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

// A = UΣVᵀ is built from its factors, and b from its coefficients. The larger fall is too much for squares.
func TestPicardOfManyColumns(t *testing.T) {
	const m, n = 260, 210
	rng := rand.New(rand.NewPCG(8, 8))
	orthonormal := func(rows int) *mat.Dense {
		q, _ := kernels.QR(random(rng, rows, n))
		return q.Columns(n)
	}
	u, v := orthonormal(m), orthonormal(n)
	for _, fall := range []float64{100, 1e6} {
		values, coefficients := floats.LogSpan(make([]float64, n), 1e30, 1e30/fall), floats.Span(make([]float64, n), 1, 2)
		var a, b mat.Dense
		a.Product(u, mat.NewDiagDense(n, values), v.T())
		b.Mul(u, mat.NewDense(n, 1, coefficients))
		gotValues, got, err := leastsq.Reduce(&a, b.RawMatrix().Data).Picard()
		if err != nil || !floats.EqualApprox(gotValues, values, 1e-9) || !floats.EqualApprox(got, coefficients, 1e-7) {
			t.Errorf("falling by %g: %v, %v, %v", fall, gotValues, got, err)
		}
	}
}

// The solution meets the conditions of an optimum, and the inverse is that of the free unknowns' normal equations.
func TestInvertOfBands(t *testing.T) {
	const n = 230
	rng := rand.New(rand.NewPCG(9, 9))
	for _, width := range []int{0, 3, 110, n} {
		a, b := random(rng, 2*n, n), random(rng, 2*n, 1).RawMatrix().Data
		a.Apply(func(i, j int, v float64) float64 {
			switch {
			case j == i/2:
				return 4 + v*v
			case j > i/2 && j <= i/2+width:
				return v / float64(2+width/10)
			}
			return 0
		}, a)
		for _, reach := range []float64{math.Inf(1), 0.2} {
			low, high := slices.Repeat([]float64{-reach}, n), slices.Repeat([]float64{reach}, n)
			got := leastsq.Invert(operator.Dense{Matrix: a}, b, make([]float64, n), low, high)
			if got == nil {
				t.Fatalf("width %d within %g has no solution", width, reach)
			}
			var residual, pull mat.VecDense
			residual.MulVec(a, mat.NewVecDense(n, got.X))
			residual.SubVec(mat.NewVecDense(2*n, b), &residual)
			pull.MulVec(a.T(), &residual)
			for i, x := range got.X {
				if free := slices.Contains(got.Free, i); free && !(math.Abs(x) < reach && math.Abs(pull.AtVec(i)) < 1e-12) || !free && !(math.Abs(x) == reach && x*pull.AtVec(i) > 0) {
					t.Errorf("width %d within %g: element %d is %g, pulled by %g", width, reach, i, x, pull.AtVec(i))
				}
			}
			var identity mat.Dense
			part := operator.ToDense(operator.Multiply(operator.Select{Index: got.Free, Cols: n}, operator.Transpose{Of: operator.Dense{Matrix: a}}))
			if identity.Product(part, part.T(), got.Inverse); !mat.EqualApprox(&identity, operator.ToDense(operator.Identity(len(got.Free))), 1e-11) {
				t.Errorf("width %d within %g: the inverse is wrong", width, reach)
			}
		}
	}
}
