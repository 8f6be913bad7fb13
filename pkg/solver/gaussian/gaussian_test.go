package gaussian

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

func random(n int, seed uint64) []float64 { return whiteNoise(n, rand.New(rand.NewPCG(seed, 7))) }

func white(n int, sd ...float64) field.Covariance { return must.Get(field.NewDiagonal(n, sd...)) }

func block(family field.Gaussian, params ...float64) Block {
	c := must.Get(family.Covariance(params))
	return Block{c.Size(), c}
}

func gmrf(rows, cols int, precision float64) Block {
	return block(field.GMRF(field.Grid{Size: rows * max(cols, 1), Columns: cols}), precision)
}

func convolution(kernel []float64, kernelRows, rows, cols int) operator.Linear {
	size := operator.Shape{Rows: kernelRows, Cols: len(kernel) / kernelRows}
	return must.Get(operator.NewConvolution(kernel, size, operator.Shape{Rows: rows, Cols: cols}, operator.Zero))
}

func problem(a operator.Linear, sd float64, prior ...Block) Problem {
	m, n := a.Dims()
	return Problem{Operator: a, Data: random(m, 1), Noise: []field.Covariance{white(m, sd)}, Prior: prior, Mean: random(n, 2)}
}

func dense(m, n int) operator.Linear { return operator.NewDense(m, n, random(m*n, 3)) }

func problems() map[string]Problem {
	matern := func(size, cols int) Block {
		return block(field.Matern(field.Grid{Size: size, Columns: cols}), 2, 0.2, 1.5)
	}
	correlated := problem(dense(9, 5), 1, Block{5, white(5, 1, 2, 3, 4, 5)})
	correlated.Noise = []field.Covariance{white(3, 0.1, 0.2, 0.3), matern(6, 0).Covariance}
	// x[0] ~ N(., 3), x[1] ~ N(2 x[0], 1), and the rest about x[1].
	hierarchy := problem(dense(4, 8), 0.5, Block{1, white(1, 3)}, Block{1, white(1, 1)}, matern(6, 0))
	links := []operator.Entry{{Row: 1, Col: 0, Value: 2}}
	for i := 2; i < 8; i++ {
		links = append(links, operator.Entry{Row: i, Col: 1, Value: 1})
	}
	hierarchy.Coupling = must.Get(operator.NewSparse(8, 8, links))
	return map[string]Problem{
		"signal":     problem(convolution([]float64{0.1, 0.2, 0.4, 0.25, 0.05}, 1, 1, 50), 0.05, gmrf(50, 0, 8)),
		"denoise":    problem(operator.Scaled{Factor: 2, Of: operator.Identity(21)}, 0.3, gmrf(21, 0, 8)),
		"image":      problem(convolution(random(15, 4), 3, 12, 19), 0.5, gmrf(12, 19, 2)),
		"even image": problem(convolution([]float64{1, 2, 1, 3, 5, 3, 1, 2, 1}, 3, 4, 7), 2, Block{28, white(28, 0.5)}),
		"diagonal":   problem(operator.Diagonal(random(40, 5)), 2, Block{40, white(40, 0.5)}),
		"tomography": problem(must.Get(operator.NewRadon(operator.Shape{Rows: 8, Cols: 8}, []float64{0, 50, 110}, 0)), 0.1, gmrf(8, 8, 3)),
		"matern":     problem(convolution([]float64{0.2, 0.5, 0.3}, 1, 5, 6), 0.1, matern(30, 6)),
		"tall":       problem(dense(30, 7), 0.3, gmrf(3, 0, 1), matern(4, 0)),
		"correlated": correlated,
		"hierarchy":  hierarchy,
		"no data":    {Prior: []Block{gmrf(5, 0, 2)}, Mean: random(5, 2)},
	}
}

func writeOut(blocks ...field.Covariance) *mat.Dense {
	var m blockMap
	for _, c := range blocks {
		m = append(m, square(c.Size(), c.Times))
	}
	n, _ := m.dims()
	return rowsOf(m.of(units(0, n, n)), n)
}

// reference is the textbook posterior, from the joint distribution of unknowns and data.
type reference struct {
	mean        []float64
	covariance  *mat.Dense
	logEvidence float64
}

func textbook(p Problem, s Scales) reference {
	var blocks []field.Covariance
	for _, b := range p.Prior {
		blocks = append(blocks, b.Covariance)
	}
	n, _ := p.size()
	c, mean := writeOut(blocks...), mat.NewVecDense(n, slices.Clone(p.Mean))
	c.Scale(s.Prior*s.Prior, c)
	if p.Coupling != nil {
		t := rowsOf(units(0, n, n), n)
		t.Sub(t, operator.ToDense(p.Coupling))
		must.Do(t.Inverse(t))
		c.Product(t, mat.DenseCopyOf(c), t.T())
		mean.MulVec(t, mean)
	}
	if p.Operator == nil {
		return reference{mean.RawVector().Data, c, 0}
	}
	a, noise, m := operator.ToDense(p.Operator), writeOut(p.Noise...), len(p.Data)
	var data, inverse, gain, explained mat.Dense
	noise.Scale(s.Noise*s.Noise, noise)
	data.Product(a, c, a.T())
	data.Add(&data, noise)
	must.Do(inverse.Inverse(&data))
	gain.Product(c, a.T(), &inverse)
	explained.Product(&gain, a, c)
	c.Sub(c, &explained)
	x := mean.RawVector().Data
	misfit := floats.SubTo(make([]float64, m), p.Data, times(p.Operator, x))
	floats.Add(x, times(operator.Dense{Matrix: &gain}, misfit))
	normal, _ := distmv.NewNormal(make([]float64, m), mat.NewSymDense(m, data.RawMatrix().Data), nil)
	return reference{x, c, normal.LogProb(misfit)}
}

func diagonal(m mat.Matrix) []float64 {
	n, _ := m.Dims()
	d := make([]float64, n)
	for i := range d {
		d[i] = m.At(i, i)
	}
	return d
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s is %.12g, want %.12g", what, got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}

func eachForm(t *testing.T, check func(t *testing.T, p Problem, post *Posterior)) {
	for name, p := range problems() {
		for form := range p.costs() {
			t.Run(fmt.Sprint(name, "/", form), func(t *testing.T) { check(t, p, must.Get(Solve(t.Context(), p, form))) })
		}
	}
}

func TestFormsAgreeWithTheTextbook(t *testing.T) {
	used := map[Form]bool{}
	eachForm(t, func(t *testing.T, p Problem, post *Posterior) {
		used[post.Form] = true
		want, n := textbook(p, Scales{1, 1}), len(post.Mean)
		near(t, "the mean", post.Mean, want.mean, 1e-7)
		near(t, "the variance", must.Get(post.Variances(t.Context())), diagonal(want.covariance), 1e-8)
		if got := must.Get(post.Covariance(t.Context(), operator.Identity(n))); !mat.EqualApprox(got, want.covariance, 1e-7) {
			t.Error("the covariance is wrong")
		}
		f := dense(3, n)
		var c mat.Dense
		c.Product(operator.View(f), want.covariance, operator.View(f).T())
		near(t, "the variance of functionals", must.Get(post.VariancesOf(t.Context(), f)), diagonal(&c), 1e-8)
		if post.Form != Iterative {
			near(t, "the evidence", []float64{post.LogEvidence}, []float64{want.logEvidence}, 1e-9)
		}
	})
	if len(used) != 6 {
		t.Errorf("only these forms were tried: %v", used)
	}
}

// checkDraws whitens draws by the true posterior, which must leave white noise.
func checkDraws(t *testing.T, draws []float64, want reference) {
	t.Helper()
	n := len(want.mean)
	count := float64(len(draws) / n)
	for x := range slices.Chunk(draws, n) {
		floats.Sub(x, want.mean)
	}
	z := make([]float64, len(draws))
	must.Get(field.NewDense(want.covariance)).Whiten(z, draws)
	for i, sum := range squares(z, n) {
		mean := stat.Mean(mat.Col(nil, i, rowsOf(z, n)), nil)
		if !(math.Abs(sum/count-1) < 5*math.Sqrt(2/count) && math.Abs(mean) < 5/math.Sqrt(count)) {
			t.Fatalf("whitened element %d has mean %g and mean square %g", i, mean, sum/count)
		}
	}
	if got := floats.Dot(z, z) / float64(len(z)); !(math.Abs(got-1) < 4*math.Sqrt(2/float64(len(z)))) {
		t.Errorf("the whitened draws have variance %g", got)
	}
}

func TestDrawsHaveThePosteriorsMoments(t *testing.T) {
	eachForm(t, func(t *testing.T, p Problem, post *Posterior) {
		n, want := len(post.Mean), textbook(p, Scales{1, 1})
		draws, rng := make([]float64, 30000/n*n), rand.New(rand.NewPCG(5, 6))
		must.Do(post.Perturb(t.Context(), draws, rng))
		checkDraws(t, draws, want)
		if post.Form != Iterative {
			must.Do(post.Draw(t.Context(), draws, rng))
			checkDraws(t, draws, want)
		}
	})
}

func TestReductionServesEveryScale(t *testing.T) {
	for name, p := range problems() {
		for _, widest := range []float64{1e-3, math.Inf(1)} {
			t.Run(fmt.Sprint(name, "/", widest), func(t *testing.T) {
				first := p
				first.Data, first.Mean = make([]float64, len(p.Data)), nil
				r := must.Get(must.Get(Reduce(first, widest)).With(p.Data, p.Mean))
				n, scales := len(p.Mean), []Scales{{0.3, 2}, {2, 0.7}}
				functionals, means := r.Functionals(operator.Identity(n)), r.Means(scales...)
				for k, s := range scales {
					want, mean, variance := textbook(p, s), make([]float64, n), make([]float64, n)
					for i, f := range functionals {
						mean[i], variance[i] = r.Moments(f, s)
					}
					near(t, "Means", means.RawRowView(k), want.mean, 1e-7)
					near(t, "the mean", mean, want.mean, 1e-7)
					near(t, "the variance", variance, diagonal(want.covariance), 1e-8)
					near(t, "the evidence", []float64{r.LogEvidence(s)}, []float64{want.logEvidence}, 1e-9)
					draws, rng := make([]float64, 20000/n*n), rand.New(rand.NewPCG(5, 6))
					for x := range slices.Chunk(draws, n) {
						r.Draw(x, s, rng)
					}
					checkDraws(t, draws, want)
				}
			})
		}
	}
}

// A flat prior is the limit of a wide one, once that density is taken out of the evidence.
func TestFlatPriorIsTheLimitOfAWideOne(t *testing.T) {
	const wide = 1e5
	for _, other := range []Block{gmrf(6, 0, 2), block(field.Matern(field.Grid{Size: 6}), 1, 0.3, 2)} {
		p := problem(dense(7, 8), 0.5, Block{2, white(2, wide)}, other)
		want := must.Get(Solve(t.Context(), p, Precision))
		p.Prior = []Block{{Size: 2}, other}
		for form := range p.costs() {
			got := must.Get(Solve(t.Context(), p, form))
			near(t, "the mean", got.Mean, want.Mean, 1e-7)
			draws, covariance := make([]float64, 8*2000), must.Get(want.Covariance(t.Context(), operator.Identity(8)))
			if !mat.EqualApprox(must.Get(got.Covariance(t.Context(), operator.Identity(8))), covariance, 1e-7) {
				t.Errorf("%v: the covariance is wrong", form)
			}
			must.Do(got.Perturb(t.Context(), draws, rand.New(rand.NewPCG(1, 1))))
			checkDraws(t, draws, reference{mean: want.Mean, covariance: mat.DenseCopyOf(covariance)})
			near(t, "the variance", must.Get(got.Variances(t.Context())), must.Get(want.Variances(t.Context())), 1e-7)
			if limit := want.LogEvidence + log2Pi + 2*math.Log(wide); form != Iterative && !scalar.EqualWithinAbs(got.LogEvidence, limit, 1e-7) {
				t.Errorf("%v: the evidence is %g, want %g", form, got.LogEvidence, limit)
			}
		}
	}
}

// An offset that only the field's prior tells from the field is far less certain than it would be alone.
func TestIterationFindsAConfoundedOffset(t *testing.T) {
	const n = 40 * 40
	pixels := operator.Select{Index: make([]int, n), Cols: n + 1}
	for i := range n {
		pixels.Index[i] = i + 1
	}
	blurred := operator.Product{Left: convolution([]float64{0.2, 0.6, 0.2}, 1, 40, 40), Right: pixels}
	p := problem(operator.Sum{blurred, operator.Select{Index: make([]int, n), Cols: n + 1}}, 1e-3, Block{Size: 1}, gmrf(40, 40, 1))
	offset := operator.Select{Index: []int{0}, Cols: n + 1}
	got, want := must.Get(Solve(t.Context(), p, Iterative)), must.Get(Solve(t.Context(), p, Precision))
	near(t, "the mean", got.Mean, want.Mean, 1e-5)
	near(t, "the variance", must.Get(got.VariancesOf(t.Context(), offset)), must.Get(want.VariancesOf(t.Context(), offset)), 1e-7)
}

func TestImproperPosteriorIsRefused(t *testing.T) {
	for name, columns := range map[string][]float64{
		"unseen":    {1, 0, 2, 2, 0, 1, 3, 0, 7, 4, 0, 1},
		"collinear": {1, 0.1, 0.3, 2, 0.7, 2.1, 3, 0.3, 0.9, 4, 0.2, 0.6},
	} {
		p := problem(operator.NewDense(4, 3, columns), 1, Block{1, white(1, 1)}, Block{Size: 2})
		for form := range p.costs() {
			_, err := Solve(t.Context(), p, form)
			if improper, ok := errors.AsType[*ImproperError](err); !ok || improper.Element == 0 {
				t.Errorf("%s, %v: got %v", name, form, err)
			}
		}
	}
}

// Data that lie on a polynomial give its coefficients back, although the normal equations are singular to rounding.
func TestIllConditionedRegression(t *testing.T) {
	const m, n = 60, 9
	a, truth := mat.NewDense(m, n, nil), slices.Repeat([]float64{1}, n)
	a.Apply(func(i, j int, _ float64) float64 { return math.Pow(1+float64(i)/m, float64(j)) }, a)
	p := problem(operator.Dense{Matrix: a}, 1, Block{Size: n})
	p.Data = times(p.Operator, truth)
	post := must.Get(Solve(t.Context(), p, must.Get(Choose(p, Auto))))
	near(t, "the mean", post.Mean, truth, 1e-5)
	// The variances of the fitted values sum to the number of coefficients.
	near(t, "the leverage", []float64{floats.Sum(must.Get(post.VariancesOf(t.Context(), p.Operator)))}, []float64{n}, 1e-6)
}

func TestTinyNoise(t *testing.T) {
	const sd = 1e-8
	// The sum of two of three independent unknowns is observed twice, and the third once.
	p := problem(operator.NewDense(3, 3, []float64{1, 1, 0, 1, 1, 0, 0, 0, 1}), sd, Block{3, white(3, 1)})
	p.Data, p.Mean = []float64{2, 2, 3}, nil
	single := p
	single.Operator, single.Data, single.Noise = operator.NewDense(2, 3, []float64{1, 1, 0, 0, 0, 1}), []float64{2, 3}, []field.Covariance{white(2, sd)}
	for _, p := range []Problem{p, single} {
		for _, form := range []Form{Precision, Gain, Banded} {
			post := must.Get(Solve(t.Context(), p, form))
			v := must.Get(post.Variances(t.Context()))
			near(t, "the mean", post.Mean, []float64{1, 1, 3}, 1e-7)
			near(t, "the variance", []float64{v[0], v[1], v[2] / (sd * sd)}, []float64{0.5, 0.5, 1}, 1e-7)
		}
	}
	p.Noise = []field.Covariance{white(3, 1e-20)}
	if _, err := Solve(t.Context(), p, Precision); !errors.Is(err, ErrIllConditioned) {
		t.Errorf("noise of 1e-20 gives %v", err)
	}
}

// Where the data are precise in some places and absent in others, the preconditioned residual is small
// long before the gaps have their variance.
func TestIterationDoesNotStopShort(t *testing.T) {
	p := problem(operator.Select{Index: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 25}, Cols: 30}, 1e-4, gmrf(30, 0, 1))
	draws := make([]float64, 30*600)
	must.Do(must.Get(Solve(t.Context(), p, Iterative)).Perturb(t.Context(), draws, rand.New(rand.NewPCG(1, 1))))
	exact := must.Get(Solve(t.Context(), p, Precision))
	checkDraws(t, draws, reference{mean: exact.Mean, covariance: mat.DenseCopyOf(must.Get(exact.Covariance(t.Context(), operator.Identity(30))))})

	p.Noise = []field.Covariance{white(11, 1e-14)}
	if _, err := Solve(t.Context(), p, Iterative); !errors.As(err, new(*NotConvergedError)) {
		t.Errorf("a hopeless problem gives %v", err)
	}
}

func TestChoiceFollowsSizeAndStructure(t *testing.T) {
	radon := must.Get(operator.NewRadon(operator.Shape{Rows: 128, Cols: 128}, random(20, 1), 0))
	image := problem(convolution(random(81, 1), 9, 512, 512), 1, gmrf(512, 512, 1))
	for _, c := range []struct {
		p       Problem
		purpose Purpose
		want    Form
	}{
		{problem(dense(600, 300), 1, gmrf(300, 0, 1)), Auto, Precision},
		{problem(dense(100, 600), 1, gmrf(600, 0, 1)), Auto, Gain},
		{problem(dense(100, 600), 1, gmrf(600, 0, 1)), Cholesky, Gain},
		{problem(convolution(random(25, 1), 1, 1, 100000), 1, gmrf(100000, 0, 1)), Auto, Banded},
		{problem(operator.Identity(512*512), 1, image.Prior...), Auto, Spectral},
		{problem(radon, 1, gmrf(128, 128, 1)), Auto, Gain},
		{image, Auto, Iterative},
		{image, RTO, Iterative},
	} {
		if got := must.Get(Choose(c.p, c.purpose)); got != c.want {
			t.Errorf("%T with %d data: got %v, want %v", c.p.Operator, len(c.p.Data), got, c.want)
		}
	}
}

func TestBadProblemsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Problem){
		"the operator is 4 x 3, but there are 2 data": func(p *Problem) { p.Data = p.Data[:2] },
		"observation 2":      func(p *Problem) { p.Data[2] = math.NaN() },
		"has a cycle":        func(p *Problem) { p.Coupling = operator.Identity(3) },
		"mean is not finite": func(p *Problem) { p.Mean[0] = math.Inf(1) },
	} {
		p := problem(dense(4, 3), 1, gmrf(3, 0, 1))
		spoil(&p)
		if _, err := Solve(t.Context(), p, Precision); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
