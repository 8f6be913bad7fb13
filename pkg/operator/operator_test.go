package operator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bip/bip/internal/must"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func noise(random *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

// opaque hides an operator's type.
type opaque struct{ Linear }

func menagerie() map[string]Linear {
	random := rand.New(rand.NewPCG(1, 1))
	dense := NewDense(7, 12, noise(random, 84))
	var entries []Entry
	for range 150 {
		entries = append(entries, Entry{random.IntN(40), random.IntN(60), random.NormFloat64()})
	}
	sparse := must.Get(NewSparse(40, 60, entries))
	blur := must.Get(NewConvolution(noise(random, 9), Shape{3, 3}, Shape{3, 4}, Zero))
	free := must.Get(NewRadon(Shape{5, 7}, []float64{0, 17, 45, 90, 200}, 6))
	free.stored = nil
	pick := Select{[]int{3, 3, 0, 11}, 12}
	outer := mat.NewDense(3, 5, nil)
	outer.Outer(1, mat.NewVecDense(3, noise(random, 3)), mat.NewVecDense(5, noise(random, 5)))
	separable := func(b Boundary) Linear {
		return must.Get(NewConvolution(outer.RawMatrix().Data, Shape{3, 5}, Shape{7, 6}, b))
	}
	return map[string]Linear{
		"separable": Scaled{2, separable(Zero)}, "separable and periodic": separable(Periodic),
		"dense": dense, "sparse": sparse, "blur": blur, "matrix-free radon": free, "select": pick,
		"periodic":       must.Get(NewConvolution(noise(random, 5), Vector(5), Vector(50), Periodic)),
		"long":           must.Get(NewConvolution(noise(random, 5), Vector(5), Vector(50), Zero)),
		"radon":          must.Get(NewRadon(Shape{6, 4}, []float64{-30, 10, 135}, 0)),
		"identity":       Identity(5),
		"diagonal":       Diagonal(noise(random, 9)),
		"differences":    Differences{Vector(30), 1},
		"curvature":      Differences{Shape{4, 5}, 2},
		"thin curvature": Differences{Shape{5, 1}, 2},
		"product":        Product{dense, blur},
		"weighted":       Product{Diagonal(noise(random, 7)), dense},
		"picked":         Product{pick, blur},
		"tall product":   Product{Differences{Shape{3, 4}, 1}, Transpose{dense}},
		"narrow product": Product{dense, Transpose{dense}},
		"sum":            Sum{blur, Identity(12), Scaled{-2, Transpose{blur}}},
		"stack":          Stack{dense, blur, pick},
		"scaled stack":   Scaled{0.5, Stack{Scaled{3, sparse}, Identity(60)}},
		"wide":           opaque{dense},
		"tall":           opaque{Transpose{dense}},
	}
}

func TestAdjointsPassTheDotProductTest(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for name, a := range menagerie() {
		rows, cols := a.Dims()
		x, y := noise(random, cols), noise(random, rows)
		ax, aty := noise(random, rows), noise(random, cols)
		a.Apply(ax, x)
		a.Adjoint(aty, y)
		if left, right := floats.Dot(ax, y), floats.Dot(x, aty); !(math.Abs(left-right) <= 1e-12) {
			t.Errorf("%s: <Ax, y> = %v but <x, Aᵀy> = %v", name, left, right)
		}
	}
}

func TestEveryFormIsTheSameMatrix(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, a := range menagerie() {
		rows, cols := a.Dims()
		want := mat.NewDense(rows, cols, nil)
		probe(want, a)
		same := func(form string, got, want mat.Matrix) {
			if !mat.EqualApprox(got, want, 1e-12) {
				t.Errorf("%s: %s differs", name, form)
			}
		}
		product := func(a, b mat.Matrix) *mat.Dense {
			var c mat.Dense
			c.Mul(a, b)
			return &c
		}
		same("ToDense", ToDense(a), want)
		same("ToSparse", ToDense(ToSparse(a)), want)

		weights := noise(random, rows)
		floats.Mul(weights, weights)
		gram := product(want.T(), want)
		same("Gram", Gram(a, nil), gram)
		same("weighted Gram", Gram(a, weights), product(want.T(), product(mat.NewDiagDense(rows, weights), want)))

		for _, count := range []int{3, 9, 53} {
			x, y := mat.NewDense(count, cols, noise(random, count*cols)), mat.NewDense(count, rows, noise(random, count*rows))
			ApplyRows(y, a, x)
			same("ApplyRows", y, product(x, want.T()))
			AdjointRows(x, a, y)
			same("AdjointRows", x, product(y, want))
			columns := mat.NewDense(rows, count, noise(random, count*rows))
			Times(columns, a, mat.DenseCopyOf(x.T()))
			same("Times", columns, product(want, x.T()))
		}

		x, y, back := noise(random, cols), noise(random, rows), noise(random, cols)
		image := product(want, mat.NewVecDense(cols, x))
		floats.AddScaled(image.RawMatrix().Data, -0.5, y)
		RoundTrip(a, x, -0.5, y, back)
		same("RoundTrip's image", mat.NewVecDense(rows, y), image)
		same("RoundTrip's return", mat.NewVecDense(cols, back), product(want.T(), image))

		var svd mat.SVD
		svd.Factorize(want, mat.SVDNone)
		if bound := NormBound(a); bound < svd.Values(nil)[0]*(1-1e-14) {
			t.Errorf("%s: %g is no bound on the norm", name, bound)
		}
		if got, largest := Norm(a), svd.Values(nil)[0]; !(math.Abs(got-largest) <= 1e-8*largest) {
			t.Errorf("%s: norm %v, want %v", name, got, largest)
		}
		if count := len(ToSparse(a).Value); Entries(a) < float64(count) || !(Cost(a) > 0) {
			t.Errorf("%s: at most %v entries at a cost of %v, but there are %d", name, Entries(a), Cost(a), count)
		}
		for i := range cols {
			for j := i + Bandwidth(a) + 1; j < cols; j++ {
				if gram.At(i, j) != 0 {
					t.Errorf("%s: (%d, %d) is outside bandwidth %d", name, i, j, Bandwidth(a))
				}
			}
		}
	}
}

func TestGramSkipsOnlyZeros(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for name, inside := range map[string]func(i, j int) bool{
		"band":       func(i, j int) bool { return i-50 < j && j < i+9 },
		"triangle":   func(i, j int) bool { return j <= i },
		"empty rows": func(i, _ int) bool { return i > 260 },
	} {
		a := mat.NewDense(300, 140, noise(random, 300*140))
		a.Apply(func(i, j int, v float64) float64 {
			if inside(i, j) {
				return v
			}
			return 0
		}, a)
		var want mat.Dense
		if want.Mul(mat.DenseCopyOf(a.T()), a); !mat.EqualApprox(Gram(Dense{a}, nil), &want, 1e-11) {
			t.Errorf("the Gram matrix of the %s differs", name)
		}
	}
}

func TestNormSurvivesExtremeScales(t *testing.T) {
	for _, scale := range []float64{0, 1e-200, 1e200} {
		if got := Norm(NewDense(2, 2, []float64{0, 3 * scale, scale, 0})); !(math.Abs(got-3*scale) <= 1e-14*scale) {
			t.Errorf("got %g, want %g", got, 3*scale)
		}
	}
}

func TestDifferencesOfPowers(t *testing.T) {
	got := make([]float64, 4)
	Differences{Vector(5), 1}.Apply(got, []float64{0, 1, 4, 9, 16})
	if !floats.Equal(got, []float64{1, 3, 5, 7}) {
		t.Errorf("first differences of squares = %v", got)
	}
	Differences{Vector(6), 2}.Apply(got, []float64{0, 1, 8, 27, 64, 125})
	if !floats.Equal(got, []float64{6, 12, 18, 24}) {
		t.Errorf("second differences of cubes = %v", got)
	}
}

func TestConvolutionFollowsItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, c := range []struct {
		kernel, input Shape
		separable     bool
	}{
		{Vector(1), Vector(1), false}, {Vector(5), Vector(77), false}, {Vector(21), Vector(4), false},
		{Vector(1501), Vector(2000), false}, {Vector(101), Vector(9001), false}, {Vector(3), Shape{4, 9}, false}, {Shape{3, 5}, Vector(9), false},
		{Shape{5, 3}, Shape{9, 37}, false}, {Shape{7, 9}, Shape{20, 45}, true}, {Shape{13, 11}, Shape{4, 3}, true},
		{Shape{41, 39}, Shape{48, 50}, false}, {Shape{41, 39}, Shape{47, 53}, false},
	} {
		kernel, x := noise(random, c.kernel.Len()), noise(random, c.input.Len())
		if c.separable {
			mat.NewDense(c.kernel.Rows, c.kernel.Cols, kernel).Outer(1,
				mat.NewVecDense(c.kernel.Rows, noise(random, c.kernel.Rows)), mat.NewVecDense(c.kernel.Cols, noise(random, c.kernel.Cols)))
		}
		for _, boundary := range []Boundary{Zero, Periodic} {
			want, wantBack := make([]float64, len(x)), make([]float64, len(x))
			for i := range x {
				for k, weight := range kernel {
					r := i/c.input.Cols + k/c.kernel.Cols - c.kernel.Rows/2
					s := i%c.input.Cols + k%c.kernel.Cols - c.kernel.Cols/2
					if boundary == Periodic || 0 <= r && r < c.input.Rows && 0 <= s && s < c.input.Cols {
						to := wrap(r, c.input.Rows)*c.input.Cols + wrap(s, c.input.Cols)
						want[to] += weight * x[i]
						wantBack[i] += weight * x[to]
					}
				}
			}
			a := must.Get(NewConvolution(kernel, c.kernel, c.input, boundary))
			for _, a.method = range []convolver{a.method, newDirect(c.input, boundary, a.kernel), newFourier(c.input, boundary, a.kernel)} {
				got, back := noise(random, len(x)), noise(random, len(x))
				a.Apply(got, x)
				a.Adjoint(back, x)
				if !floats.EqualApprox(got, want, 1e-11) || !floats.EqualApprox(back, wantBack, 1e-11) {
					t.Errorf("kernel %v on %v with boundary %d is wrong by %T", c.kernel, c.input, boundary, a.method)
				}
			}
		}
	}
}

// chord is the length of the line x cos θ + y sin θ = t inside a box.
func chord(degrees, t, left, right, bottom, top float64) float64 {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	x0, x1 := (t*cos-left)/sin, (t*cos-right)/sin
	y0, y1 := (bottom-t*sin)/cos, (top-t*sin)/cos
	return max(0, min(max(x0, x1), max(y0, y1))-max(min(x0, x1), min(y0, y1)))
}

func TestRadonProjectsABoxToItsChords(t *testing.T) {
	image := Shape{8, 10}
	x := make([]float64, image.Len())
	for row := 1; row < 4; row++ { // y from 0 to 3
		for col := 4; col < 10; col++ { // x from −1 to 5
			x[row*image.Cols+col] = 1
		}
	}
	angles := []float64{0, 1, 30, 45, 90, 123, 180, 269, -45, 765}
	for detectors, width := range map[int]float64{14: 1, 11: 1, 4: 2.5} {
		for _, stored := range []bool{true, false} {
			r := must.Get(NewRadon(image, angles, detectors))
			if !stored {
				r.stored = nil
			}
			got := make([]float64, r.Output().Len())
			r.Apply(got, x)
			for i, reading := range got {
				const rays = 5000
				want := 0.0
				for k := range rays {
					at := (float64(i%detectors) + (float64(k)+0.5)/rays - float64(detectors)/2) * width
					want += chord(angles[i/detectors]+1e-9, at, -1, 5, 0, 3) / rays
				}
				if !(math.Abs(reading-want) <= 1e-5) {
					t.Errorf("detector %d of %d at %v° reads %v, want %v", i%detectors, detectors, angles[i/detectors], reading, want)
				}
			}
		}
	}
}

func TestRadonOfAWideImageAgreesWithItsMatrix(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for _, detectors := range []int{0, 301, 40} {
		r := must.Get(NewRadon(Shape{7, 301}, []float64{0, 1e-9, 17, 45, 90, 133, 180, 300}, detectors))
		r.stored = nil
		matrix := ToSparse(r)
		for _, pair := range [][2]Linear{{r, matrix}, {Transpose{Of: r}, Transpose{Of: matrix}}} {
			rows, cols := pair[0].Dims()
			x, got, want := noise(random, cols), make([]float64, rows), make([]float64, rows)
			pair[0].Apply(got, x)
			if pair[1].Apply(want, x); !floats.EqualApprox(got, want, 1e-12) {
				t.Errorf("%d detectors, %T: they differ by %g", detectors, pair[0], floats.Distance(got, want, math.Inf(1)))
			}
		}
	}
}

func TestRadonSeesTheWholeImageByDefault(t *testing.T) {
	x := noise(rand.New(rand.NewPCG(5, 5)), 9*16)
	r := must.Get(NewRadon(Shape{9, 16}, []float64{0, 29.4, 45, 60.6, 90}, 0))
	got := make([]float64, r.Output().Len())
	r.Apply(got, x)
	for view := range slices.Chunk(got, r.Output().Cols) {
		if !(math.Abs(floats.Sum(view)-floats.Sum(x)) <= 1e-12) {
			t.Errorf("a view holds %v of %v", floats.Sum(view), floats.Sum(x))
		}
	}
}

func TestBadOperatorsAreRefused(t *testing.T) {
	second := func(_ any, err error) string { return fmt.Sprint(err) }
	for want, got := range map[string]string{
		"a kernel of size 3 × 4 has no centre":     second(NewConvolution(make([]float64, 12), Shape{3, 4}, Shape{9, 9}, Zero)),
		"entry (2, 0) is outside a 2 × 2 matrix":   second(NewSparse(2, 2, []Entry{{2, 0, 1}})),
		"NaN is not an angle":                      second(NewRadon(Shape{2, 2}, []float64{math.NaN()}, 2)),
		"a projection needs at least one angle":    second(NewRadon(Shape{2, 2}, nil, 2)),
		"a kernel of size 3 cannot hold 2 numbers": second(NewConvolution([]float64{1, 2}, Vector(3), Vector(9), Zero)),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
