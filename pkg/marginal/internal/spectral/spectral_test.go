package spectral

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	bm "github.com/bip/bip/internal/bigmath"
	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
)

// precise is a matrix in 256 bits.
type precise [][]*big.Float

func build(rows, cols int, entry func(i, j int) *big.Float) precise {
	p := make(precise, rows)
	for i := range p {
		for j := range cols {
			p[i] = append(p[i], entry(i, j))
		}
	}
	return p
}

func lift(m mat.Matrix) precise {
	rows, cols := m.Dims()
	return build(rows, cols, func(i, j int) *big.Float { return bm.New(m.At(i, j)) })
}

func (p precise) t() precise {
	return build(len(p[0]), len(p), func(i, j int) *big.Float { return p[j][i] })
}

func (p precise) times(q precise) precise {
	return build(len(p), len(q[0]), func(i, j int) *big.Float {
		sum := bm.New(0)
		for k := range q {
			sum = bm.Add(sum, bm.Mul(p[i][k], q[k][j]))
		}
		return sum
	})
}

func (p precise) plus(factor *big.Float, q precise) precise {
	return build(len(p), len(p[0]), func(i, j int) *big.Float { return bm.Add(p[i][j], bm.Mul(factor, q[i][j])) })
}

// inverse inverts a positive definite matrix by sweeps, and gives its log-determinant.
func (p precise) inverse() (_ precise, logDet *big.Float) {
	logDet = bm.New(0)
	for k := range p {
		old, pivot := p, p[k][k]
		logDet, p = bm.Add(logDet, bm.Log(pivot)), build(len(p), len(p), func(i, j int) *big.Float {
			switch {
			case i == k && j == k:
				return bm.Div(bm.New(1), pivot)
			case i == k:
				return bm.Div(old[k][j], pivot)
			case j == k:
				return bm.Neg(bm.Div(old[i][k], pivot))
			}
			return bm.Sub(old[i][j], bm.Div(bm.Mul(old[i][k], old[k][j]), pivot))
		})
	}
	return p, logDet
}

func noise(random *rand.Rand, rows, cols int, size func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return size(i, j) * random.NormFloat64() }, m)
	return m
}

func ones(int, int) float64 { return 1 }

func TestAProductIsWithinItsRadius(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, spread := range []float64{0, 3, 30} {
		size := func(int, int) float64 { return math.Exp(spread * random.NormFloat64()) }
		a, b := noise(random, 700, 3, size), noise(random, 700, 4, size)
		product := (&multiplier{proving: true}).times(blas.Trans, exact(a), blas.NoTrans, exact(b))
		miss := lift(a.T()).times(lift(b)).plus(bm.New(-1), lift(product))
		var squares float64
		for i, row := range miss.times(miss.t()) {
			square, _ := row[i].Float64()
			squares += square
		}
		if !(math.Sqrt(squares) <= product.radius && product.radius < 1e-15*norm(a)*norm(b)) {
			t.Errorf("the error is %g, and the radius %g for factors of %g and %g", math.Sqrt(squares), product.radius, norm(a), norm(b))
		}
	}
}

// Small whole numbers leave the plain product exact.
func TestBandedProductsSkipOnlyZeros(t *testing.T) {
	const n = 4*strip + 7
	a, b := mat.NewDense(n, n, nil), mat.NewDense(n, n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			if b.Set(i, j, float64((i+3*j)%7-3)); j-i < 5 {
				a.Set(j, i, float64((i+j)%5-2))
			}
		}
	}
	m := &multiplier{proving: true}
	for ta, left := range map[blas.Transpose]mat.Matrix{blas.NoTrans: a, blas.Trans: a.T()} {
		for tb, right := range map[blas.Transpose]mat.Matrix{blas.NoTrans: b, blas.Trans: b.T()} {
			var want mat.Dense
			if want.Mul(left, right); !mat.Equal(m.times(ta, exact(a), tb, exact(b)), &want) {
				t.Errorf("the product differs with %c and %c", ta, tb)
			}
		}
	}
}

func TestTheSkewOfABasisIsBoundedClosely(t *testing.T) {
	u, _, _, err := kernels.SVD(noise(rand.New(rand.NewPCG(3, 3)), 300, 5, func(int, int) float64 { return 1 }))
	if err != nil {
		t.Fatal(err)
	}
	miss := lift(u.T()).times(lift(u)).plus(bm.New(-1), lift(mat.NewDiagDense(5, []float64{1, 1, 1, 1, 1})))
	var squares float64
	for i, row := range miss.times(miss.t()) {
		square, _ := row[i].Float64()
		squares += square
	}
	if got, want := new(multiplier).skewOfColumns(u), math.Sqrt(squares); !(want <= got && got < 1.1*want+1e-17) {
		t.Errorf("the skew is %g, and its bound %g", want, got)
	}
}

// truth returns the log-determinant, the misfit, and the first functional's mean and variance.
func truth(p Problem, prior precise, ratio float64) [4]*big.Float {
	a, c, sd := lift(operator.ToDense(p.Model)), lift(operator.ToDense(p.Functionals[0]))[:1], p.Noise[0].Covariance.(*field.Diagonal).SD()
	root, minus := lift(mat.NewDiagDense(len(sd), sd)), bm.New(-1)
	inverse, logDet := a.times(prior).times(a.t()).plus(bm.New(ratio), root.times(root)).inverse()
	r, seen := lift(p.Data).plus(minus, lift(p.Means).times(a.t())), c.times(prior).times(a.t())
	return [4]*big.Float{
		bm.Sub(logDet, bm.Mul(bm.New(float64(len(sd))), bm.Log(bm.New(ratio)))),
		bm.Mul(bm.New(ratio), r.times(inverse).times(r.t())[0][0]),
		bm.Add(c.times(lift(p.Means).t())[0][0], seen.times(inverse).times(r.t())[0][0]),
		c.times(prior).times(c.t()).plus(minus, seen.times(inverse).times(seen.t()))[0][0],
	}
}

// hilbert returns Hilbert's matrix, which is nearly singular.
func hilbert(rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return 1 / float64(1+i+j) }, m)
	return m
}

func TestEnclosuresHoldTheExactProblem(t *testing.T) {
	const n = 8
	random := rand.New(rand.NewPCG(2, 2))
	markov, _ := field.GMRF(field.Grid{Size: n, Columns: 4}).Covariance([]float64{0.3})
	precision := mat.NewSymDense(n, nil)
	markov.(*field.Markov).EachPrecision(precision.SetSym)
	markovCovariance, _ := lift(precision).inverse()
	line, _ := field.GMRF(field.Grid{Size: n}).Covariance([]float64{7})
	steps := mat.NewSymDense(n, nil)
	line.(*field.Markov).EachPrecision(steps.SetSym)
	lineCovariance, _ := lift(steps).inverse()
	entries := mat.DenseCopyOf(precision)
	dense, _ := field.NewDense(entries)
	for _, c := range []struct {
		rows  int
		block Block
		prior precise
	}{
		{5, Block{Covariance: markov}, markovCovariance}, {n, Block{Covariance: markov}, markovCovariance},
		{12, Block{dense, func() *mat.Dense { return entries }}, lift(entries)}, {7, Block{Covariance: line}, lineCovariance},
	} {
		sd := noise(random, 1, c.rows, ones).RawRowView(0)
		for i := range sd {
			sd[i] = 0.1 * math.Exp(sd[i])
		}
		independent, _ := field.NewDiagonal(c.rows, sd...)
		p := Problem{
			Model: operator.Dense{Matrix: hilbert(c.rows, n)}, Noise: []Block{{Covariance: independent}}, Prior: []Block{c.block},
			Data: noise(random, 1, c.rows, ones), Means: noise(random, 1, n, ones), Mix: mat.NewDense(1, 1, []float64{1}),
			Functionals: []operator.Linear{operator.Dense{Matrix: noise(random, 2, n, ones)}}, Prove: true,
		}
		spectrum, err := Factor(p)
		grid := &Grid{Spectra: []Spectrum{spectrum}}
		if err != nil || !grid.Proves(1e-10) {
			t.Fatalf("no proof: %v", err)
		}
		checkEnclosures(t, p, c.prior, grid, interval.Interval{Lo: 1e-10, Hi: 1e5}, random)
	}
}

// Each root's Gram matrix is the covariance, so the coloured rows' is x C xᵀ.
func TestAMarkovRootIsWithinItsRadius(t *testing.T) {
	const n = 30
	for _, columns := range []int{0, 1, 5} {
		markov, _ := field.GMRF(field.Grid{Size: n, Columns: columns}).Covariance([]float64{0.3})
		precision, x := mat.NewSymDense(n, nil), noise(rand.New(rand.NewPCG(5, 5)), 1, n, ones)
		markov.(*field.Markov).EachPrecision(precision.SetSym)
		covariance, _ := lift(precision).inverse()
		want := bm.Sqrt(lift(x).times(covariance).times(lift(x).t())[0][0])
		prior, _ := (&multiplier{proving: true}).roots([]Block{{Covariance: markov}})
		z := prior.colour(exact(x))
		miss, _ := bm.Sub(bm.Sqrt(lift(z).times(lift(z).t())[0][0]), want).Float64()
		if !(math.Abs(miss) <= z.radius && z.radius < 1e-13*norm(z.Dense)) {
			t.Errorf("with %d columns the length %g is off by %g, and the radius is %g", columns, want, miss, z.radius)
		}
	}
}

// The model's weak part is far above rounding, so the bound on what is left out must hold alone.
func TestCompressionHoldsTheExactProblem(t *testing.T) {
	const m, n = 100, 100
	random := rand.New(rand.NewPCG(6, 6))
	model := hilbert(m, n)
	model.Add(model, noise(random, m, n, func(int, int) float64 { return 1e-8 }))
	independent, _ := field.NewDiagonal(m, floats.Span(make([]float64, m), 0.1, 0.7)...)
	white, _ := field.NewDiagonal(n, 2)
	p := Problem{
		Model: operator.Dense{Matrix: model}, Noise: []Block{{Covariance: independent}}, Prior: []Block{{Covariance: white}},
		Data: noise(random, 1, m, ones), Means: noise(random, 1, n, ones), Mix: mat.NewDense(1, 1, []float64{1}),
		Functionals: []operator.Linear{operator.Dense{Matrix: noise(random, 1, n, ones)}},
	}
	const ratio = 1e-3
	w, _ := whiten(p, true)
	b, tail, ok := w.compress(1e-7, ratio)
	if !ok {
		t.Fatal("the problem does not compress")
	}
	s, _ := w.decompose(b, p.Functionals)
	s.Tail = tail
	prior := lift(mat.NewDiagDense(n, slices.Repeat([]float64{4}, n)))
	for k, want := range truth(p, prior, ratio) {
		sum := []Sum{LogDet(), Product(Residual(0), Residual(0)), Mean(Row{}, Residual(0)), Product(Row{}, Row{})}[k]
		got, doubt := s.At(sum, ratio), s.doubt(sum, ratio, ratio)
		miss, _ := bm.Sub(want, bm.New(got)).Float64()
		if !(math.Abs(miss) <= doubt && doubt < 1e-3*math.Abs(got)) || k == 0 && miss < s.Tail/ratio/4 {
			t.Errorf("sum %d is %g, not %g ± %g, with a tail of %g", k, want, got, doubt, s.Tail)
		}
	}
	p.Model = operator.Dense{Matrix: noise(random, m, n, ones)}
	if grid, err := p.compressed(ratio, 1e-6); grid != nil || err != nil {
		t.Errorf("a model of full rank was compressed: %v", err)
	}
}

func TestATableHoldsTheExactProblem(t *testing.T) {
	const n = 12
	random := rand.New(rand.NewPCG(4, 4))
	image, _ := field.GMRF(field.Grid{Size: 6, Columns: 2}).Covariance([]float64{0.3})
	line, _ := field.GMRF(field.Grid{Size: 4}).Covariance([]float64{7})
	pair, _ := field.NewDiagonal(2, 0.3, 5)
	precision := mat.NewSymDense(n, nil)
	image.(*field.Markov).EachPrecision(precision.SetSym)
	line.(*field.Markov).EachPrecision(func(i, j int, value float64) { precision.SetSym(6+i, 6+j, value) })
	entries := lift(precision)
	for i, sd := range pair.SD() {
		entries[10+i][10+i] = bm.Div(bm.New(1), bm.Mul(bm.New(sd), bm.New(sd)))
	}
	prior, _ := entries.inverse()
	for _, model := range []operator.Linear{operator.Dense{Matrix: hilbert(5, n)}, operator.Differences{Shape: operator.Vector(n), Order: 1}} {
		rows, _ := model.Dims()
		independent, _ := field.NewDiagonal(rows, floats.Span(make([]float64, rows), 0.1, 0.7)...)
		p := Problem{
			Model: model, Noise: []Block{{Covariance: independent}}, Prior: []Block{{Covariance: image}, {Covariance: line}, {Covariance: pair}},
			Data: noise(random, 1, rows, ones), Means: noise(random, 1, n, ones), Mix: mat.NewDense(1, 1, []float64{1}),
			Functionals: []operator.Linear{operator.Dense{Matrix: noise(random, 2, n, ones)}},
		}
		for _, ratios := range []interval.Interval{{Lo: 1, Hi: 1.1}, {Lo: 0.1, Hi: 1e5}} {
			table := newTable(ratios)
			if ok, err := table.fill(t.Context(), p, 1e-6); !ok {
				t.Fatalf("%d rows have no table for %v: %v", rows, ratios, err)
			}
			checkEnclosures(t, p, prior, &Grid{Table: table}, ratios, random)
		}
	}
}

// A table and a decomposition share no step, so each checks the other at a size that has several runs and strips.
func TestADenseTableAgreesWithADecomposition(t *testing.T) {
	const m, n, ratio = 2*runLength + 5, runLength + 30, 20
	random := rand.New(rand.NewPCG(7, 7))
	independent, _ := field.NewDiagonal(m, floats.Span(make([]float64, m), 0.1, 0.7)...)
	line, _ := field.GMRF(field.Grid{Size: n}).Covariance([]float64{7})
	p := Problem{
		Model: operator.Dense{Matrix: noise(random, m, n, ones)}, Noise: []Block{{Covariance: independent}}, Prior: []Block{{Covariance: line}},
		Data: noise(random, 1, m, ones), Means: noise(random, 1, n, ones), Mix: mat.NewDense(1, 1, []float64{1}),
		Functionals: []operator.Linear{operator.Dense{Matrix: noise(random, 1, n, ones)}}, Prove: true,
	}
	table := newTable(interval.Interval{Lo: 10, Hi: 40})
	if ok, err := table.fill(t.Context(), p, 1e-6); !ok {
		t.Fatalf("no table: %v", err)
	}
	s, _ := Factor(p)
	for k, sum := range []Sum{LogDet(), Product(Residual(0), Residual(0)), Mean(Row{}, Residual(0)), Product(Row{}, Row{})} {
		got, doubt := table.interpolant(sum, ratio, ratio)(math.Sqrt(ratio))
		if want := s.At(sum, ratio); !(math.Abs(got-want) <= doubt+s.doubt(sum, ratio, ratio) && doubt < 1e-9*math.Abs(want)) {
			t.Errorf("sum %d is %g, not %g ± %g", k, want, got, doubt)
		}
	}
}

// With too few roots the error of interpolation dwarfs that of rounding, and its bound must hold alone.
func TestInterpolationIsBoundedForAnySingularValue(t *testing.T) {
	for power := -12.0; power <= 12; power += 0.5 {
		table, sigma := newTable(interval.Interval{Lo: 0.01, Hi: 100}), math.Pow(10, power/2)
		table.Roots = slices.Delete(table.Roots, 20, 24)
		sums := func(s float64) []float64 {
			left := s * s / (sigma*sigma + s*s)
			return []float64{math.Log1p(sigma * sigma / (s * s)), left, left * sigma / (s * s), left}
		}
		table.First, table.Rank = []int{1}, 1
		for _, s := range table.Roots {
			table.Values, table.Errors = append(table.Values, sums(s)), append(table.Errors, floats.ScaleTo(make([]float64, 4), 4*roundoff, sums(s)))
		}
		for s := 0.1; s < 10; s *= 1.07 {
			for k, sum := range []Sum{LogDet(), Product(Residual(0), Residual(0)), Mean(Row{}, Residual(0))} {
				if got, doubt := table.interpolant(sum, s*s, s*s)(s); !(math.Abs(got-sums(s)[k]) <= doubt && doubt < 1e-6) {
					t.Errorf("sum %d of %g at %g is %g, not %g ± %g", k, sigma, s*s, sums(s)[k], got, doubt)
				}
			}
		}
	}
}

func checkEnclosures(t *testing.T, p Problem, prior precise, grid *Grid, ratios interval.Interval, random *rand.Rand) {
	t.Helper()
	rows, _ := p.Model.Dims()
	g := formula.NewGraph([]formula.Variable{{Range: ratios}})
	sums, row := NewSums(g, grid, nil, g.Var(0), true), Row{}
	boxes := g.Tape(sums.Node(LogDet()), sums.Node(Product(Residual(0), Residual(0))), sums.Node(Mean(row, Residual(0))), sums.Node(Product(row, row))).Modeller()
	for trial := range 120 {
		low, width := ratios.Lo*math.Pow(ratios.Hi/ratios.Lo, random.Float64()), []float64{0, 1e-3, 0.1, 1, 9}[trial%5]
		side := interval.Interval{Lo: low, Hi: min(ratios.Hi, low*(1+width))}
		ratio := min(side.Hi, side.Lo+side.Width()*max(0, 1.4*random.Float64()-0.2))
		boxes.Model(formula.Box{Sides: []interval.Interval{side}})
		mid, radius := side.MidRad()
		for k, want := range truth(p, prior, ratio) {
			r, m, at := boxes.Range(k), boxes.Output(k), bm.Div(bm.Sub(bm.New(ratio), bm.New(mid)), bm.New(max(radius, 1e-300)))
			polynomial := bm.Add(bm.New(m.Poly[0]), bm.Mul(at, bm.Add(bm.New(m.Poly[1]), bm.Mul(at, bm.New(m.Poly[2])))))
			if want.Cmp(bm.New(r.Lo)) < 0 || want.Cmp(bm.New(r.Hi)) > 0 || bm.Abs(bm.Sub(want, polynomial)).Cmp(bm.New(m.Rem)) > 0 {
				t.Errorf("%d rows: sum %d at %v in %v is %.20g, outside %v or the model %v ± %v", rows, k, ratio, side, want, r, m.Poly, m.Rem)
			}
			if width == 0 && ratio > 1e-2 && r.Width() > 1e-8*max(1, r.Mag()) {
				t.Errorf("%d rows: sum %d at %v is known only to %v", rows, k, ratio, r.Width())
			}
		}
	}
}
