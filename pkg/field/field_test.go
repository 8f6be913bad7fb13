package field

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/operator"
)

var grids = []Grid{{1, 0}, {7, 0}, {15, 5}, {4, 1}, {6, 6}}

func noise(n int) []float64 {
	z := make([]float64, n)
	WhiteNoise(z, rand.New(rand.NewPCG(1, uint64(n))))
	return z
}

// matrixOf returns the transpose of a linear map, from one batch.
func matrixOf(rows, cols int, f func(dst, x []float64)) *mat.Dense {
	m := mat.NewDense(cols, rows, nil)
	f(m.RawMatrix().Data, operator.ToDense(operator.Identity(cols)).RawMatrix().Data)
	return m
}

func fromCells(g Grid, entry func(down, across int) float64) *mat.Dense {
	_, cols := g.Dims()
	m := mat.NewDense(g.Size, g.Size, nil)
	m.Apply(func(i, j int, _ float64) float64 { return entry(i/cols-j/cols, i%cols-j%cols) }, m)
	return m
}

func matern52(g Grid, sd, length float64) func(down, across int) float64 {
	rows, cols := g.Dims()
	return func(down, across int) float64 {
		x := math.Sqrt(5) * math.Hypot(float64(down)/float64(rows), float64(across)/float64(cols)) / length
		return sd * sd * (1 + x + x*x/3) * math.Exp(-x)
	}
}

func checkCovariance(t *testing.T, c Covariance, want *mat.Dense) {
	t.Helper()
	n, f := c.Size(), must.Get(c.Factor())
	root := matrixOf(n, n, f.Colour)
	var square, one mat.Dense
	square.Mul(root.T(), root)
	one.Mul(root, matrixOf(n, n, f.Whiten))
	u := noise(n)
	normal, _ := distmv.NewNormal(make([]float64, n), mat.NewSymDense(n, want.RawMatrix().Data), nil)
	for name, pair := range map[string][2]mat.Matrix{
		"Times":         {matrixOf(n, n, c.Times), want},
		"Variances":     {mat.NewDiagDense(n, c.Variances()), want.DiagView()},
		"Colour":        {&square, want},
		"ColourAdjoint": {matrixOf(n, n, f.ColourAdjoint), root.T()},
		"Whiten":        {&one, operator.ToDense(operator.Identity(n))},
		"WhitenAdjoint": {matrixOf(n, n, f.WhitenAdjoint), matrixOf(n, n, f.Whiten).T()},
		"LogDensity":    {mat.NewDiagDense(1, []float64{LogDensity(f, u, nil)}), mat.NewDiagDense(1, []float64{normal.LogProb(u)})},
	} {
		if !mat.EqualApprox(pair[0], pair[1], 1e-10) {
			t.Errorf("%T of size %d: %s is\n%v, want\n%v", c, n, name, mat.Formatted(pair[0]), mat.Formatted(pair[1]))
		}
	}
}

func TestCovariancesMatchTheirDefinitions(t *testing.T) {
	for _, g := range grids {
		precision := fromCells(g, func(down, across int) float64 {
			return 3 * map[int]float64{0: 2 * float64(g.axes()), 1: -1}[down*down+across*across]
		})
		var want mat.Dense
		must.Do(want.Inverse(precision))
		markov := must.Get(GMRF(g).Covariance([]float64{3}))
		checkCovariance(t, markov, &want)
		visited := mat.NewSymDense(g.Size, nil)
		if markov.(*Markov).EachPrecision(visited.SetSym); !mat.Equal(visited, precision) {
			t.Errorf("%v: the precision is\n%v", g, mat.Formatted(visited))
		}
		smooth := fromCells(g, matern52(g, 2, 0.3))
		checkCovariance(t, must.Get(Matern(g).Covariance([]float64{2, 0.3, 2.5})), smooth)
		checkCovariance(t, must.Get(NewDense(fromCells(g, matern52(g, 1, 0.3)))).Scaled(2), smooth)
	}
	checkCovariance(t, must.Get(NewDiagonal(2, 2, 3)), mat.NewDense(2, 2, []float64{4, 0, 0, 9}))
}

func TestMaternCorrelationForAnySmoothness(t *testing.T) {
	// At r/length = 0.01, 0.5 and 3, from mpmath's besselk in 40 digits.
	for nu, want := range map[float64][3]float64{
		0.01: {0.12500888313589248, 0.05389132235281649, 0.021061514730334248},
		0.3:  {0.9483672670149458, 0.49834732636424695, 0.05467689902295256},
		1:    {0.9995125331274172, 0.7319144764614628, 0.04017111231552517},
		3.7:  {0.9999314852093675, 0.8485856817399866, 0.02356190334103482},
		14:   {0.9999461554166333, 0.874701709426961, 0.01514534217597591},
		200:  {0.9999497500126683, 0.881977864763994, 0.011418989771429291},
	} {
		rho := newCorrelation(Grid{1000, 0}, 0.1, nu).mixture.correlations(Grid{1000, 0}, 1, 1000)
		if got := []float64{rho[1], rho[50], rho[300]}; !floats.EqualApprox(got, want[:], 1e-14) {
			t.Errorf("nu %g: got %v, want %v", nu, got, want)
		}
	}
}

func TestSmoothAndLargeMaternRoots(t *testing.T) {
	for _, c := range []struct {
		grid   Grid
		length float64
	}{{Grid{300, 0}, 50}, {Grid{3000, 0}, 0.5}, {Grid{60 * 50, 50}, 0.2}} {
		root := must.Get(must.Get(Matern(c.grid).Covariance([]float64{2, c.length, 2.5})).Root())
		column, z := make([]float64, c.grid.Size), make([]float64, root.Sources())
		column[0] = 1
		root.ColourAdjoint(z, column)
		root.Colour(column, z)
		_, cols := c.grid.Dims()
		for i, got := range column {
			if want := matern52(c.grid, 2, c.length)(i/cols, i%cols); !scalar.EqualWithinAbs(got, want, 4*embeddingError) {
				t.Fatalf("%v: covariance %d is %g, want %g", c, i, got, want)
			}
		}
	}
}

type family struct {
	prior  Prior
	params []float64
}

func families(g Grid) []family {
	return []family{{GMRF(g), []float64{3}}, {Matern(g), []float64{2, 0.2, 1.2}}, {LMRF(g), []float64{0.7}}, {Besov(g), []float64{1.3, 0.7}}}
}

func TestGradients(t *testing.T) {
	for _, g := range grids {
		for _, f := range families(g) {
			n := g.Size
			x := slices.Concat(noise(n), f.params)
			got := make([]float64, len(x))
			must.Get(f.prior.LogDensity(x[:n], x[n:], got[:n], got[n:]))
			want := fd.Gradient(nil, func(x []float64) float64 { return must.Get(f.prior.LogDensity(x[:n], x[n:], nil, nil)) }, x, &fd.Settings{Formula: fd.Central})
			if !floats.EqualApprox(got, want, 1e-6) {
				t.Errorf("%T on %v: got %v, want %v", f.prior, g, got, want)
			}
		}
	}
}

// If draws follow p, then q/p has mean 1 for any density q. With q from another family, that ties
// the draws and both constants together.
func TestDrawsAndConstantsAgree(t *testing.T) {
	const draws = 40000
	for _, g := range []Grid{{3, 0}, {3, 1}} {
		narrow := must.Get(NewDiagonal(3, 0.25))
		for _, f := range families(g) {
			rng, u, sum, squares := rand.New(rand.NewPCG(2, 3)), make([]float64, 3), 0.0, 0.0
			if !f.prior.Normalised() {
				if err := f.prior.Draw(u, f.params, rng); !errors.Is(err, ErrNoDraw) {
					t.Errorf("drawing an lmrf image gives %v", err)
				}
				continue
			}
			for range draws {
				must.Do(f.prior.Draw(u, f.params, rng))
				ratio := math.Exp(LogDensity(narrow, u, nil) - must.Get(f.prior.LogDensity(u, f.params, nil, nil)))
				sum, squares = sum+ratio, squares+ratio*ratio
			}
			if mean, e := sum/draws, math.Sqrt(squares)/draws; !(math.Abs(mean-1) < 4*e && e < 0.1) {
				t.Errorf("%T on %v: the mean ratio is %g ± %g", f.prior, g, mean, e)
			}
		}
	}
}

func TestSparsifiers(t *testing.T) {
	for _, g := range grids {
		// At smoothness d/2, every level has the same weight.
		haar := operator.Gram(must.Get(Besov(g).Sparsifier([]float64{float64(g.axes()) / 2, 1 / math.Sqrt(float64(g.Size))})), nil)
		if !mat.EqualApprox(haar, operator.ToDense(operator.Identity(g.Size)), 1e-12) {
			t.Errorf("%v: the wavelets are not orthonormal", g)
		}
		for _, f := range families(g)[2:] {
			d, u := must.Get(f.prior.(Sparse).Sparsifier(f.params)), noise(g.Size)
			rows, _ := d.Dims()
			c := make([]float64, rows)
			d.Apply(c, u)
			fall := must.Get(f.prior.LogDensity(make([]float64, g.Size), f.params, nil, nil)) - must.Get(f.prior.LogDensity(u, f.params, nil, nil))
			if norm := floats.Norm(c, 1); !scalar.EqualWithinRel(norm, fall, 1e-12) {
				t.Errorf("%T on %v: the norm is %g, and the density falls by %g", f.prior, g, norm, fall)
			}
		}
	}
}

func TestBesovNormIgnoresTheGrid(t *testing.T) {
	// A step of 1 on the first quarter has the coefficients 1/4, 1/4 and, at level 1, 1/√8.
	want := (0.5 + math.Pow(2, 1.5-0.5)/math.Sqrt(8)) / 2
	for _, n := range []int{4, 64} {
		u, c := make([]float64, n), make([]float64, n)
		floats.AddConst(1, u[:n/4])
		must.Get(Besov(Grid{n, 0}).Sparsifier([]float64{1.5, 2})).Apply(c, u)
		if got := floats.Norm(c, 1); !scalar.EqualWithinRel(got, want, 1e-12) {
			t.Errorf("%d cells: got %g, want %g", n, got, want)
		}
	}
}

func TestWhiteNoiseIsNormal(t *testing.T) {
	if top, bottom := width[layers-1]*(1-height[layers-1]), width[0]*height[1]; !scalar.EqualWithinRel(top, bottom, 1e-9) {
		t.Errorf("the top layer has the area %g, and the bottom one %g", top, bottom)
	}
	// Pearson's statistic over 92 bins, of which the outer ones lie in the tails.
	const n, bins = 4e6, 92
	var counts [bins]float64
	for _, z := range noise(n) {
		counts[int(min(max(10*z+bins/2, 0), bins-1))]++
	}
	statistic, below := 0.0, 0.0
	for i, count := range counts {
		upTo := 1.0
		if i < bins-1 {
			upTo = distuv.UnitNormal.CDF(float64(i+1-bins/2) / 10)
		}
		expected := n * (upTo - below)
		statistic, below = statistic+(count-expected)*(count-expected)/expected, upTo
	}
	if p := (distuv.ChiSquared{K: bins - 1}).Survival(statistic); p < 1e-3 {
		t.Errorf("the statistic is %g, with p = %g", statistic, p)
	}
}

func TestBadCovariancesAreNamed(t *testing.T) {
	for want, entries := range map[string][]float64{
		"not positive definite: some": {1, 1, 1, 1},
		"entry [1][1] is -1":          {1, 0, 0, -1},
		"not symmetric":               {1, 0.5, 0.2, 1},
		"is NaN":                      {1, math.NaN(), 0, 1},
	} {
		if _, err := NewDense(mat.NewDense(2, 2, entries)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", entries, err, want)
		}
	}
	if _, err := Matern(Grid{3, 0}).Covariance([]float64{1, 0, 1}); err == nil || !strings.Contains(err.Error(), "length of matern is 0") {
		t.Errorf("a length of 0 gives %v", err)
	}
}
