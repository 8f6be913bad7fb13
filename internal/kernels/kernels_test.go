package kernels

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/machine"
)

func filled(m, n int, entry func(i, j int) float64) *mat.Dense {
	a := mat.NewDense(m, n, nil)
	a.Apply(func(i, j int, _ float64) float64 { return entry(i, j) }, a)
	return a
}

func random(m, n int) *mat.Dense {
	r := rand.New(rand.NewPCG(uint64(m), uint64(n)))
	return filled(m, n, func(_, _ int) float64 { return r.NormFloat64() })
}

func product(factors ...mat.Matrix) *mat.Dense {
	p := mat.DenseCopyOf(factors[0])
	for _, f := range factors[1:] {
		var next mat.Dense
		next.Mul(p, f)
		p = &next
	}
	return p
}

// upper returns the symmetric matrix that has a's upper triangle.
func upper(a *mat.Dense) *mat.SymDense {
	return mat.NewSymDense(a.RawMatrix().Rows, a.RawMatrix().Data)
}

// banded returns the matrix with the given diagonal, superdiagonal and subdiagonal.
func banded(d, above, below []float64) *mat.Dense {
	a := mat.DenseCopyOf(mat.NewDiagDense(len(d), d))
	for i, v := range above {
		a.Set(i, i+1, v)
	}
	for i, v := range below {
		a.Set(i+1, i, v)
	}
	return a
}

// near checks that two matrices differ by no more than a backward-stable method allows.
func near(t *testing.T, what string, got, want mat.Matrix) {
	t.Helper()
	var diff mat.Dense
	diff.Sub(got, want)
	m, n := want.Dims()
	if gap, size := mat.Norm(&diff, 2), mat.Norm(want, 2); !(gap <= 0x1p-52*float64(32+m+n)*size) {
		t.Errorf("%s is off by %.3g of its norm", what, gap/size)
	}
}

func orthonormal(t *testing.T, what string, a *mat.Dense) {
	t.Helper()
	m, n := a.Dims()
	if !mat.EqualApprox(product(a.T(), a), banded(slices.Repeat([]float64{1}, n), nil, nil), 0x1p-52*float64(32+m+n)) {
		t.Errorf("the columns of %s are not orthonormal", what)
	}
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// eachMatrix tests matrices that are hard in different ways, of each shape.
func eachMatrix(t *testing.T, shapes [][2]int, test func(t *testing.T, a *mat.Dense)) {
	for _, shape := range shapes {
		m, n := shape[0], shape[1]
		noise := random(m, n)
		for name, entry := range map[string]func(i, j int) float64{
			"random":    noise.At,
			"zero":      func(_, _ int) float64 { return 0 },
			"ones":      func(_, _ int) float64 { return 1 },
			"identity":  func(i, j int) float64 { return indicator(i == j) },
			"shift":     func(i, j int) float64 { return indicator(i+1 == j) },
			"clustered": func(i, j int) float64 { return indicator(i == j) + 1e-14*noise.At(i, j) },
			"huge":      func(i, j int) float64 { return 1e200 * noise.At(i, j) },
			"tiny":      func(i, j int) float64 { return 1e-200 * noise.At(i, j) },
			"graded":    func(i, j int) float64 { return noise.At(i, j) * math.Pow(0.1, float64(i+j)) },
			"rising":    func(i, j int) float64 { return noise.At(i, j) * math.Pow(0.5, float64(m+n-i-j)) },
			"repeated":  func(i, j int) float64 { return noise.At(i%7, j%5) },
			"sparse":    func(i, j int) float64 { return indicator(noise.At(i, j) > 2) },
			"hilbert":   func(i, j int) float64 { return 1 / float64(i+j+1) },
			"blur":      func(i, j int) float64 { return math.Exp(-float64((i-j)*(i-j)) / 18) },
			"glued Wilkinson": func(i, j int) float64 {
				return indicator(i == j)*math.Abs(float64(i%21-10)) + indicator(i+1 == j)*(1e-9+indicator(j%21 > 0))
			},
		} {
			t.Run(fmt.Sprint(name, shape), func(t *testing.T) {
				a := filled(m, n, entry)
				test(t, a)
				if !mat.Equal(a, filled(m, n, entry)) {
					t.Error("the argument has changed")
				}
			})
		}
	}
}

var (
	squares    = [][2]int{{1, 1}, {2, 2}, {5, 5}, {24, 24}, {25, 25}, {33, 33}, {64, 64}, {131, 131}}
	rectangles = append([][2]int{{7, 1}, {1, 7}, {300, 6}, {90, 67}, {67, 90}, {150, 41}, {41, 150}}, squares...)
)

func checkQR(t *testing.T, a mat.Matrix, q *Orthogonal, r *mat.Dense) {
	t.Helper()
	m, n := a.Dims()
	full := q.Columns(m)
	orthonormal(t, "Q", full)
	near(t, "Q R", product(q.Columns(min(m, n)), r), a)
	for i := range min(m, n) {
		if floats.Norm(r.RawRowView(i)[:i], 1) != 0 {
			t.Fatalf("row %d of R is not triangular", i)
		}
	}
	for _, width := range []int{1, 9} {
		b := random(m, width+1).Slice(0, m, 1, width+1).(*mat.Dense)
		start := mat.DenseCopyOf(b)
		q.Apply(b)
		near(t, "Q b", b, product(full, start))
		q.ApplyTransposed(b)
		near(t, "Qᵀ Q b", b, start)
	}
}

func TestQR(t *testing.T) {
	eachMatrix(t, rectangles, func(t *testing.T, a *mat.Dense) {
		q, r := QR(a)
		checkQR(t, a, q, r)
	})
}

func TestPivotedQRTakesTheLongestColumnFirst(t *testing.T) {
	eachMatrix(t, rectangles, func(t *testing.T, a *mat.Dense) {
		m, n := a.Dims()
		q, r, pivots := PivotedQR(a)
		checkQR(t, filled(m, n, func(i, j int) float64 { return a.At(i, pivots[j]) }), q, r)
		if len(slices.Compact(slices.Sorted(slices.Values(pivots)))) != n {
			t.Errorf("pivots %v repeat", pivots)
		}
		for j := range n {
			rest := 0.0
			for i := min(m, n) - 1; i >= 0; i-- {
				if rest = math.Hypot(rest, r.At(i, j)); j > i && rest > (1+1e-6)*math.Abs(r.At(i, i))+1e-300 {
					t.Fatalf("step %d took a column of norm %g before one of %g", i, r.At(i, i), rest)
				}
			}
		}
	})
}

func TestTridiagonaliseAndEigen(t *testing.T) {
	eachMatrix(t, squares, func(t *testing.T, a *mat.Dense) {
		q, d, e := Tridiagonalise(upper(a))
		full := q.Columns(len(d))
		orthonormal(t, "Q", full)
		near(t, "Q T Qᵀ", product(full, banded(d, e, e), full.T()), upper(a))
		values, v, err := Eigen(upper(a))
		if err != nil || !slices.IsSorted(values) {
			t.Fatal(values, err)
		}
		orthonormal(t, "V", v)
		near(t, "V Λ Vᵀ", product(v, banded(values, nil, nil), v.T()), upper(a))
	})
}

func TestBidiagonaliseAndSVD(t *testing.T) {
	eachMatrix(t, rectangles, func(t *testing.T, a *mat.Dense) {
		if m, n := a.Dims(); m >= n {
			q, d, e, p := Bidiagonalise(a)
			near(t, "Q B Pᵀ", product(q.Columns(n), banded(d, e, nil), p.Columns(n).T()), a)
		}
		u, values, v, err := SVD(a)
		if err != nil || !slices.IsSortedFunc(values, func(a, b float64) int { return int(indicator(a < b) - indicator(a > b)) }) || slices.Min(values) < 0 {
			t.Fatal(values, err)
		}
		orthonormal(t, "U", u)
		orthonormal(t, "V", v)
		near(t, "U Σ Vᵀ", product(u, banded(values, nil, nil), v.T()), a)
		b := product(mat.NewDense(1, len(values), floats.LogSpan(make([]float64, len(values)+1), 1, 1e-3)[:len(values)]), u.T())
		along, values, v, err := SVDAlong(a, b.RawRowView(0))
		if err != nil {
			t.Fatal(err)
		}
		near(t, "bᵀU Σ Vᵀ", product(mat.NewDense(1, len(along), along), banded(values, nil, nil), v.T()), product(b, a))
	})
}

// Zeros, repeats and entries of every size are what QR steps may stall on.
func TestSVDOfAwkwardBidiagonals(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for trial := range 1500 {
		n, decades := 2+rng.IntN(smallOrder-1), []float64{0, 1, 10, 30, 300}[trial%5]
		entries := make([]float64, 2*n-1)
		for i := range entries {
			if entries[i] = float64(1-2*rng.IntN(2)) * math.Pow(10, -decades*rng.Float64()); i > 0 && trial%3 == 0 && rng.IntN(5) == 0 {
				entries[i] = 0
			}
		}
		if trial%7 < 2 { // graded upwards
			slices.SortFunc(entries[:n], func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) })
		}
		a := banded(entries[:n], entries[n:], nil)
		u, values, v, err := SVD(a)
		if err != nil {
			t.Fatal(entries, err)
		}
		orthonormal(t, "U", u)
		orthonormal(t, "V", v)
		near(t, "U Σ Vᵀ", product(u, banded(values, nil, nil), v.T()), a)
	}
}

// The second difference with zero boundaries has the eigenvalues 4 sin²(πk/(2n+2)).
func TestSpectrumOfTheSecondDifference(t *testing.T) {
	const n = 300
	off := slices.Repeat([]float64{-1}, n-1)
	a := banded(slices.Repeat([]float64{2}, n), off, off)
	eigenvalues, _, errEigen := Eigen(upper(a))
	_, singular, _, errSVD := SVD(a)
	if err := errors.Join(errEigen, errSVD); err != nil {
		t.Fatal(err)
	}
	for k := range n {
		want := 4 * math.Pow(math.Sin(math.Pi*float64(k+1)/(2*n+2)), 2)
		if !(math.Abs(eigenvalues[k]-want) < 1e-14 && math.Abs(singular[n-1-k]-want) < 1e-14) {
			t.Errorf("value %d: Eigen gives %g and SVD %g, want %g", k, eigenvalues[k], singular[n-1-k], want)
		}
	}
}

func TestDecompositionsRefuseWhatIsNotFinite(t *testing.T) {
	for _, n := range []int{1, 2, 3, 40} {
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			for _, at := range [][2]int{{0, 0}, {0, n - 1}, {n / 2, n - 1}, {n - 1, n - 1}} {
				for _, a := range []*mat.Dense{random(n, n), mat.NewDense(n, n, nil)} {
					a.Set(at[0], at[1], bad)
					_, _, errEigen := Eigen(upper(a))
					_, _, _, errSVD := SVD(a)
					if !errors.Is(errEigen, ErrNotFinite) || !errors.Is(errSVD, ErrNotFinite) {
						t.Errorf("%g at %v in order %d: %v, %v", bad, at, n, errEigen, errSVD)
					}
					PivotedQR(a) // must end
				}
			}
		}
	}
}

func TestDecompositionsRefuseWhatDoesNotFit(t *testing.T) {
	a := mat.NewDense(2000, 2000, nil)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(100e6))
	_, _, errEigen := Eigen(upper(a))
	_, _, _, errSVD := SVD(a)
	for _, err := range []error{errEigen, errSVD} {
		if _, ok := errors.AsType[*machine.MemoryError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}

func TestSameBitsOnAnySlots(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	defer machine.SetSlots(0)
	a := random(450, 430)
	var results [2][]*mat.Dense
	for i, slots := range []int{1, 3} {
		machine.SetSlots(slots)
		u, values, v, err := SVD(a)
		if err != nil {
			t.Fatal(err)
		}
		near(t, "U Σ Vᵀ", product(u, banded(values, nil, nil), v.T()), a)
		_, r := QR(a)
		results[i] = []*mat.Dense{u, v, r}
	}
	if !slices.EqualFunc(results[0], results[1], func(a, b *mat.Dense) bool { return mat.Equal(a, b) }) {
		t.Error("three slots give other bits than one")
	}
}

func TestOrthogonalIsSafeForConcurrentUse(t *testing.T) {
	a := random(100, 70)
	q, r := QR(a)
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			b := mat.DenseCopyOf(a)
			q.ApplyTransposed(b)
			near(t, "Qᵀ A", b.Slice(0, 70, 0, 70), r)
		})
	}
	users.Wait()
}

// TestPortablePath runs the other tests as on a processor without AVX2.
func TestPortablePath(t *testing.T) {
	if !simd.Enabled {
		t.Skip("this is the portable path")
	}
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), "GODEBUG=cpu.avx2=off")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
