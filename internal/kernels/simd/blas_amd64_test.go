package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/machine"
)

// arguments draws the arguments of a call. Whatever a routine must not read is NaN.
type arguments struct {
	*rand.Rand
	size func() int
	// padding is the most by which a stride exceeds a width.
	padding int
}

func pick[T any](r arguments, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r arguments) op() blas.Transpose { return pick(r, blas.NoTrans, blas.Trans) }
func (r arguments) part() blas.Uplo    { return pick(r, blas.Upper, blas.Lower) }
func (r arguments) factor() float64    { return pick(r, 1, -1, 0.7, -1.3, 0) }

// matrix returns A such that op(A) is rows x cols, with numbers only in one part.
func (r arguments) matrix(op blas.Transpose, part blas.Uplo, rows, cols int) (a []float64, stride int) {
	if op != blas.NoTrans {
		rows, cols = cols, rows
	}
	stride = max(1, cols+r.IntN(r.padding+1))
	a = slices.Repeat([]float64{math.NaN()}, max(0, (rows-1)*stride+cols))
	for i := range rows {
		for j, end := span(part, i, cols); j < end; j++ {
			a[i*stride+j] = r.Float64() - 0.5
		}
	}
	return a, stride
}

func (r arguments) vector(n int) (x []float64, inc int) {
	r.padding = pick(r, 0, r.padding)
	return r.matrix(blas.NoTrans, blas.All, n, 1)
}

// result returns a matrix to be overwritten, and its beta. Under a beta of 0 it holds NaNs.
// Elsewhere it holds none, so that a stray addition shows.
func (r arguments) result(rows, cols int) (c []float64, stride int, beta float64) {
	c, stride = r.matrix(blas.NoTrans, blas.All, rows, cols)
	beta = r.factor()
	for i := range c {
		if c[i] = r.Float64(); beta == 0 {
			c[i] = math.NaN()
		}
	}
	return c, stride, beta
}

// triangle returns a well-conditioned triangular matrix.
func (r arguments) triangle(n int) (part blas.Uplo, diag blas.Diag, a []float64, stride int) {
	part, diag = r.part(), pick(r, blas.Unit, blas.NonUnit)
	a, stride = r.matrix(blas.NoTrans, part, n, n)
	floats.Scale(1/math.Sqrt(float64(n)), a)
	for i := range n {
		if a[i*stride+i] += pick(r, -2.0, 1); diag == blas.Unit {
			a[i*stride+i] = math.NaN()
		}
	}
	return part, diag, a, stride
}

func (r arguments) side(m, n int) (side blas.Side, order int) {
	if r.IntN(2) == 0 {
		return blas.Left, m
	}
	return blas.Right, n
}

// A call has its arguments drawn, but for the array that it overwrites.
type call func(b blas.Float64, out []float64)

func triangleMatrix(f func(blas.Float64, blas.Side, blas.Uplo, blas.Transpose, blas.Diag, int, int, float64, []float64, int, []float64, int)) func(arguments) ([]float64, call) {
	return func(r arguments) ([]float64, call) {
		m, n, op, alpha := r.size(), r.size(), r.op(), r.factor()
		side, order := r.side(m, n)
		part, diag, a, lda := r.triangle(order)
		x, ldx := r.matrix(blas.NoTrans, blas.All, m, n)
		return x, func(b blas.Float64, x []float64) { f(b, side, part, op, diag, m, n, alpha, a, lda, x, ldx) }
	}
}

var routines = map[string]func(r arguments) ([]float64, call){
	"vectors": func(r arguments) ([]float64, call) {
		n, alpha := r.size(), r.factor()
		x, incX := r.vector(n)
		y, incY := r.vector(n)
		return append(y, 0, 0), func(b blas.Float64, y []float64) {
			y[len(y)-1], y[len(y)-2] = b.Ddot(n, x, incX, y, incY), b.Dnrm2(n, x, incX)
			b.Dscal(n, alpha, y, incY)
			b.Daxpy(n, alpha, x, incX, y, incY)
		}
	},
	"gemv": func(r arguments) ([]float64, call) {
		rows, cols, op, alpha := r.size(), r.size(), r.op(), r.factor()
		a, lda := r.matrix(op, blas.All, rows, cols)
		x, incX := r.vector(cols)
		y, incY, beta := r.result(rows, 1)
		if op == blas.Trans {
			rows, cols = cols, rows
		}
		return y, func(b blas.Float64, y []float64) { b.Dgemv(op, rows, cols, alpha, a, lda, x, incX, beta, y, incY) }
	},
	"symv": func(r arguments) ([]float64, call) {
		n, part, alpha := r.size(), r.part(), r.factor()
		a, lda := r.matrix(blas.NoTrans, part, n, n)
		r.padding = pick(r, 0, 0, r.padding)
		x, incX := r.vector(n)
		y, incY, beta := r.result(n, 1)
		return y, func(b blas.Float64, y []float64) { b.Dsymv(part, n, alpha, a, lda, x, incX, beta, y, incY) }
	},
	"trsv": func(r arguments) ([]float64, call) {
		n, op := r.size(), r.op()
		part, diag, a, lda := r.triangle(n)
		x, inc := r.vector(n)
		return x, func(b blas.Float64, x []float64) { b.Dtrsv(part, op, diag, n, a, lda, x, inc) }
	},
	"trsm": triangleMatrix(blas.Float64.Dtrsm),
	"trmm": triangleMatrix(blas.Float64.Dtrmm),
	"gemm": func(r arguments) ([]float64, call) {
		m, n, k, opA, opB, alpha := r.size(), r.size(), r.size(), r.op(), r.op(), r.factor()
		x, ldx := r.matrix(opA, blas.All, m, k)
		y, ldy := r.matrix(opB, blas.All, k, n)
		c, ldc, beta := r.result(m, n)
		return c, func(b blas.Float64, c []float64) { b.Dgemm(opA, opB, m, n, k, alpha, x, ldx, y, ldy, beta, c, ldc) }
	},
	"syrk": func(r arguments) ([]float64, call) {
		n, k, part, op, alpha := r.size(), r.size(), r.part(), r.op(), r.factor()
		a, lda := r.matrix(op, blas.All, n, k)
		c, ldc, beta := r.result(n, n)
		return c, func(b blas.Float64, c []float64) { b.Dsyrk(part, op, n, k, alpha, a, lda, beta, c, ldc) }
	},
	"syr2k": func(r arguments) ([]float64, call) {
		n, k, part, op, alpha := r.size(), r.size(), r.part(), r.op(), r.factor()
		x, ldx := r.matrix(op, blas.All, n, k)
		y, ldy := r.matrix(op, blas.All, n, k)
		c, ldc, beta := r.result(n, n)
		return c, func(b blas.Float64, c []float64) { b.Dsyr2k(part, op, n, k, alpha, x, ldx, y, ldy, beta, c, ldc) }
	},
	"symm": func(r arguments) ([]float64, call) {
		m, n, part, alpha := r.size(), r.size(), r.part(), r.factor()
		side, order := r.side(m, n)
		a, lda := r.matrix(blas.NoTrans, part, order, order)
		x, ldx := r.matrix(blas.NoTrans, blas.All, m, n)
		c, ldc, beta := r.result(m, n)
		return c, func(b blas.Float64, c []float64) { b.Dsymm(side, part, m, n, alpha, a, lda, x, ldx, beta, c, ldc) }
	},
}

// outcome returns what a call leaves in a copy of out and in a margin around it, and why it panicked.
func (c call) outcome(b blas.Float64, out []float64) (left []float64, cause any) {
	margin := slices.Repeat([]float64{7}, 32)
	left = slices.Concat(margin, out, margin)
	defer func() { cause = recover() }()
	c(b, left[32:32+len(out):32+len(out)])
	return left, nil
}

func agree(t *testing.T, what string, out []float64, c call) {
	t.Helper()
	got, gotPanic := c.outcome(&tuned{}, out)
	want, wantPanic := c.outcome(gonum.Implementation{}, out)
	if fmt.Sprint(gotPanic) != fmt.Sprint(wantPanic) {
		t.Fatalf("%s: panic %v, but gonum's is %v", what, gotPanic, wantPanic)
	}
	for i := range want {
		if math.IsNaN(got[i]) != math.IsNaN(want[i]) || math.Abs(got[i]-want[i]) > 1e-12*(1+math.Abs(want[i])) {
			t.Fatalf("%s: entry %d is %g, but gonum's is %g", what, i-32, got[i], want[i])
		}
	}
}

func needAssembly(t testing.TB) {
	if !Enabled {
		t.Skip("no AVX2")
	}
}

func TestAgreesWithGonumOnOddShapes(t *testing.T) {
	needAssembly(t)
	for name, draw := range routines {
		for seed := range uint64(400) {
			r := arguments{Rand: rand.New(rand.NewPCG(seed, 1)), padding: 3}
			r.size = func() int { return r.IntN(pick(r, 3, 10, 20, 40, 40, 80, 80, 300)) }
			out, c := draw(r)
			agree(t, fmt.Sprint(name, " with seed ", seed), out, c)
			if len(out) > 0 && name != "vectors" {
				agree(t, fmt.Sprint(name, " on a short array with seed ", seed), out[1:], c)
			}
		}
	}
}

// sized returns arguments whose sizes are the given ones in turn.
func sized(seed uint64, sizes ...int) arguments {
	turn := -1
	return arguments{Rand: rand.New(rand.NewPCG(seed, 2)), size: func() int { turn++; return sizes[turn%len(sizes)] }}
}

func TestAgreesWithGonumAcrossBlocks(t *testing.T) {
	needAssembly(t)
	for seed := range uint64(4) {
		for name, sizes := range map[string][]int{"gemm": {blockRows + 7, 9, blockDepth + 5}, "syrk": {blockRows + 7, 3}, "symv": {1501}} {
			out, c := routines[name](sized(seed, sizes...))
			agree(t, fmt.Sprint(name, " with seed ", seed), out, c)
		}
	}
}

func TestSameBitsOnAnySlotsAndVectorWidth(t *testing.T) {
	needAssembly(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	defer machine.SetSlots(0)
	has512 := wide
	defer func() { wide = has512 }()
	for name, sizes := range map[string][]int{
		"gemm": {301, 403, 299}, "syrk": {403, 299}, "trsm": {283, 403}, "trmm": {283, 403}, "gemv": {769, 1025}, "symv": {1031},
	} {
		for seed := range uint64(6) {
			out, c := routines[name](sized(seed, sizes...))
			var want []float64
			for _, slots := range []int{1, 2, 5} {
				machine.SetSlots(slots)
				wide = has512 && slots > 1
				got, _ := c.outcome(&tuned{}, out)
				if want == nil {
					want = got
				} else if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
					t.Errorf("%s with seed %d differs on %d slots", name, seed, slots)
				}
			}
		}
	}
}

// Which of the two is taken depends on the idle slots.
func TestOnePassHasTheBitsOfTwo(t *testing.T) {
	needAssembly(t)
	for seed := range uint64(40) {
		r := arguments{Rand: rand.New(rand.NewPCG(seed, 3)), padding: 3}
		m, n := 32+r.IntN(30), 64+r.IntN(30)
		a, stride := r.matrix(blas.NoTrans, blas.All, m, n)
		x, _ := r.matrix(blas.NoTrans, blas.All, 1, n)
		y, _ := r.matrix(blas.NoTrans, blas.All, 1, m)
		wantY, wantZ, z := slices.Clone(y[:m]), make([]float64, n), slices.Repeat([]float64{math.NaN()}, n)
		(&tuned{}).Dgemv(blas.NoTrans, m, n, 1, a, stride, x, 1, 1, wantY, 1)
		(&tuned{}).Dgemv(blas.Trans, m, n, 1, a, stride, wantY, 1, 0, wantZ, 1)
		if !roundTrip(blas64.General{Rows: m, Cols: n, Stride: stride, Data: a}, x, y, z) || !slices.Equal(y[:m], wantY) || !slices.Equal(z, wantZ) {
			t.Errorf("%d x %d differs", m, n)
		}
	}
}

func TestFewRowsAgreeWithGonum(t *testing.T) {
	needAssembly(t)
	for seed := range uint64(24) {
		out, c := routines["gemm"](sized(seed, fewRows-int(seed%5), blockCols+37, blockDepth+5))
		agree(t, fmt.Sprint("seed ", seed), out, c)
	}
}

func TestVectorsOfEveryLength(t *testing.T) {
	for n := range 40 {
		x, y := slices.Repeat([]float64{math.NaN()}, n+4), make([]float64, n+4)
		for i := range n {
			x[i] = float64(i + 1)
		}
		Axpy(2, x[:n], y[:n])
		if got, want := Dot(x[:n], y[:n]), float64(n*(n+1)*(2*n+1)/3); got != want || y[n] != 0 {
			t.Errorf("twice the sum of %d squares is %g, want %g; the next entry is %g", n, got, want, y[n])
		}
		if got, want := Dot(x[:n], Mul(y[:n], x[:n], y[:n])), float64(n*n*(n+1)*(n+1)/2); got != want || y[n] != 0 {
			t.Errorf("twice the sum of %d cubes is %g, want %g; the next entry is %g", n, got, want, y[n])
		}
	}
}

func TestNormSurvivesExtremeScales(t *testing.T) {
	needAssembly(t)
	for _, unit := range []float64{1e-300, 1e-160, 1, 1e160, 1e300} {
		if got := (&tuned{}).Dnrm2(2, []float64{3 * unit, 4 * unit}, 1); !(math.Abs(got/unit-5) < 1e-14) {
			t.Errorf("the norm of (3, 4) times %g is %g", unit, got)
		}
	}
}

// BenchmarkSmall shows where the tuned routines overtake gonum's. Each round makes 16 kinds of call.
func BenchmarkSmall(b *testing.B) {
	needAssembly(b)
	for name, draw := range routines {
		for _, n := range []int{2, 4, 7, 8, 12, 16, 32, 64, 128} {
			for _, impl := range []blas.Float64{&tuned{}, gonum.Implementation{}} {
				var outs [16][]float64
				var calls [16]call
				for i := range calls {
					outs[i], calls[i] = draw(sized(uint64(i), n))
				}
				out := make([]float64, n*n+2)
				b.Run(fmt.Sprintf("%s/%d/%T", name, n, impl), func(b *testing.B) {
					for b.Loop() {
						for i, c := range calls {
							c(impl, out[:copy(out, outs[i])])
						}
					}
				})
			}
		}
	}
}

// kernels.BandAdditions rests on this. Taken from 1 singly, each term would be lost.
func TestSyrkSumsItsTermsBeforeItAddsThem(t *testing.T) {
	if !Enabled {
		t.Skip("gonum's BLAS adds them singly")
	}
	const k = 24
	for _, n := range []int{5, 37, 300} {
		a := blas64.General{Rows: k, Cols: n, Stride: n, Data: slices.Repeat([]float64{0x1p-28}, k*n)}
		c := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: slices.Repeat([]float64{1}, n*n)}
		blas64.Syrk(blas.Trans, -1, a, 1, c)
		for i := range n {
			if row := c.Data[i*n:][i:n]; floats.Max(row) != 1-k*0x1p-56 {
				t.Fatalf("order %d: row %d is %v", n, i, row)
			}
		}
	}
}
