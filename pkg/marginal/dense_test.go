package marginal_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

func list(x []float64) string { return strings.ReplaceAll(fmt.Sprint(x), " ", ", ") }

func rowsOf(m mat.Matrix) string {
	var rows []string
	for i := range mat.Col(nil, 0, m) {
		rows = append(rows, list(mat.Row(nil, i, m)))
	}
	return "[" + strings.Join(rows, ", ") + "]"
}

func tryDivide(text string) (*marginal.Study, error) {
	p := must.Get(model.Parse(must.Get(study.Parse([]byte(text), "s.yaml", study.Changes{}))))
	s, err := marginal.New(p, nil, marginal.Fields(p))
	if err == nil {
		err = s.Check()
	}
	return s, err
}

func divide(t testing.TB, text string) *marginal.Study {
	t.Helper()
	s, err := tryDivide(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The tests observe six cells through a tall matrix or a wide one.
const cells = 6

var tall, data = func() (*mat.Dense, []float64) {
	random, a, y := rand.New(rand.NewPCG(7, 7)), mat.NewDense(9, cells, nil), make([]float64, 9)
	a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
	for i := range y {
		y[i] = floats.Dot(a.RawRowView(i), []float64{0.2, 0.6, 1, 0.9, 0.5, 0.4}) + 0.3*random.NormFloat64()
	}
	return a, y
}()

func matrix(n int, entry func(i, j float64) float64) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	m.Apply(func(i, j int, _ float64) float64 { return entry(float64(i), float64(j)) }, m)
	return m
}

func diagonal(n int, sd func(i float64) float64) *mat.Dense {
	return matrix(n, func(i, j float64) float64 { return max(0, 1-math.Abs(i-j)) * sd(i) * sd(i) })
}

// bridge is the inverse of precision × tridiag(−1, 2, −1).
func bridge(precision float64) *mat.Dense {
	return matrix(cells, func(i, j float64) float64 { return (min(i, j) + 1) * (cells - max(i, j)) / (cells + 1) / precision })
}

func decaying(n int, variance float64) *mat.Dense {
	return matrix(n, func(i, j float64) float64 { return variance * math.Pow(0.5, math.Abs(i-j)) })
}

// A world is a linear Gaussian problem at one value of the hyperparameters.
type world struct {
	a            mat.Matrix
	y            []float64
	noise, prior *mat.Dense
	mean         float64
}

func usual(rows int, sd float64, prior *mat.Dense) world {
	return world{tall.Slice(0, rows, 0, cells), data[:rows], diagonal(rows, func(float64) float64 { return sd }), prior, 0}
}

// A belief is a world's posterior, from the textbook's formulas.
type belief struct {
	at          []float64
	logEvidence float64
	mean        []float64
	covariance  *mat.Dense
}

func (w world) solve(at []float64) belief {
	var cross, total, gain, covariance mat.Dense
	cross.Mul(w.a, w.prior)
	total.Mul(&cross, w.a.T())
	total.Add(&total, w.noise)
	if err := gain.Solve(&total, &cross); err != nil {
		panic(err)
	}
	covariance.Mul(cross.T(), &gain)
	covariance.Sub(w.prior, &covariance)
	var residual, mean mat.VecDense
	residual.MulVec(w.a, mat.NewVecDense(cells, slices.Repeat([]float64{w.mean}, cells)))
	residual.SubVec(mat.NewVecDense(len(w.y), w.y), &residual)
	mean.MulVec(gain.T(), &residual)
	floats.AddConst(w.mean, mean.RawVector().Data)
	normal, _ := distmv.NewNormal(make([]float64, len(w.y)), mat.NewSymDense(len(w.y), total.RawMatrix().Data), nil)
	return belief{at, normal.LogProb(residual.RawVector().Data), mean.RawVector().Data, &covariance}
}

// of returns the distribution of a weighted sum of the first cells.
func (b belief) of(weights ...float64) distuv.Normal {
	w := mat.NewVecDense(cells, append(weights, make([]float64, cells-len(weights))...))
	return distuv.Normal{Mu: mat.Dot(w, mat.NewVecDense(cells, b.mean)), Sigma: math.Sqrt(mat.Inner(w, b.covariance, w))}
}

// A mixture is the posterior under a discrete prior.
type mixture struct {
	weights []float64
	beliefs []belief
}

func (m mixture) evidence() (sum float64) {
	for i, b := range m.beliefs {
		sum += m.weights[i] * math.Exp(b.logEvidence)
	}
	return sum
}

func (m mixture) expect(f func(belief) float64) (sum float64) {
	for i, b := range m.beliefs {
		sum += m.weights[i] * math.Exp(b.logEvidence) * f(b)
	}
	return sum / m.evidence()
}

func mean(f func(belief) float64) func(mixture) float64 {
	return func(m mixture) float64 { return m.expect(f) }
}

// integral is the mean of f over a normal, by Simpson's rule from a standard score of from.
func integral(d distuv.Normal, from float64, f func(float64) float64) (sum float64) {
	const steps = 600
	h := (10 - from) / steps
	for k := range steps + 1 {
		z := from + h*float64(k)
		sum += h / 3 * float64(min(k, steps-k, 1)*(1+k%2*2)+1) * distuv.UnitNormal.Prob(z) * f(d.Mu+d.Sigma*z)
	}
	return sum
}

// A trial is a study whose class is E[first hyperparameter] = centre.
type trial struct {
	unknowns, likelihood, prior string
	rows                        int
	centre                      float64
	grid                        [][]float64
	world                       func(at []float64) world
	status                      robust.Status
}

func (c trial) text(quantity string) string {
	return fmt.Sprintf(`
unknowns: {u: {size: %d}, %s}
models: {A: {matrix: %s}}
data: {y: %s, w: %s, C: %s, N: %s}
likelihood: y ~ %s
prior: {u: "%s"}
constraints: {centre: "E[h] = %v"}
quantities: {q: "%s"}
`, cells, c.unknowns, rowsOf(tall.Slice(0, c.rows, 0, cells)), list(data[:c.rows]), list(floats.Span(make([]float64, c.rows), 1, float64(c.rows))),
		rowsOf(decaying(cells, 1)), rowsOf(decaying(c.rows, 1)), c.likelihood, c.prior, c.centre, quantity)
}

func span(low, high float64, points int) (grid [][]float64) {
	for _, x := range floats.Span(make([]float64, points), low, high) {
		grid = append(grid, []float64{x})
	}
	return grid
}

func product(a, b [][]float64) (grid [][]float64) {
	for _, x := range a {
		for _, y := range b {
			grid = append(grid, slices.Concat(x, y))
		}
	}
	return grid
}

// check holds a range against dense algebra. Each witness must attain its value, and no prior on two
// points of the grid, which are the vertices of the linear program there, may go further.
func (c trial) check(t *testing.T, r bounds.Answer, quantity func(mixture) float64, status robust.Status) {
	t.Helper()
	var beliefs []belief
	for _, at := range c.grid {
		beliefs = append(beliefs, c.world(at).solve(at))
	}
	least, greatest := math.Inf(1), math.Inf(-1)
	for _, a := range beliefs {
		for _, b := range beliefs {
			if a.at[0] <= c.centre && c.centre < b.at[0] {
				share := (c.centre - a.at[0]) / (b.at[0] - a.at[0])
				value := quantity(mixture{[]float64{1 - share, share}, []belief{a, b}})
				least, greatest = min(least, value), max(greatest, value)
			}
		}
	}
	for sign, b := range map[float64]robust.Bound{-1: r.Lower, 1: r.Upper} {
		var witness mixture
		for _, atom := range b.Witness {
			witness.weights, witness.beliefs = append(witness.weights, atom.Weight), append(witness.beliefs, c.world(atom.At).solve(atom.At))
		}
		grid, slack := max(sign*least, sign*greatest), 1e-6*math.Abs(b.Value)
		if attained := quantity(witness); !(math.Abs(attained-b.Value) <= slack/10) || !(math.Abs(math.Log(witness.evidence())-b.LogEvidence) < 1e-6) {
			t.Errorf("the witness gives %v with log evidence %v, not %v with %v", attained, math.Log(witness.evidence()), b.Value, b.LogEvidence)
		}
		if b.Status != status || !(sign*b.Value+2*slack >= grid) || sign*b.Outer < grid || status == robust.Certified && !(math.Abs(b.Outer-b.Value) <= 1.01*slack) {
			t.Errorf("%v is %s with the outer bound %v, but the grid reaches %v", b.Value, b.Status, b.Outer, sign*grid)
		}
	}
}

func solve(t *testing.T, text string, element int, v marginal.Variation) bounds.Answer {
	t.Helper()
	s := divide(t, text)
	band := must.Get(s.Band(0, must.Get(s.Reduce(t.Context())), v))
	return must.Get(bounds.Solve(band.Question(element), band.Options))
}

// boxData returns a blurred box in n cells, with noise.
func boxData(n int) []float64 {
	random, y := rand.New(rand.NewPCG(1, 1)), make([]float64, n)
	for i := range y {
		y[i] = (math.Erf(float64(i-n/4)/2)-math.Erf(float64(i-n/2)/2))/2 + 0.05*random.NormFloat64()
	}
	return y
}

// blurred returns a study of those data.
func blurred(n int, quantity string) string {
	return strings.NewReplacer("SIZE", fmt.Sprint(n), "DATA", list(boxData(n)), "QUANTITY", quantity).Replace(`
unknowns: {u: {size: SIZE}, delta: {range: [1, 10000]}}
models: {G: {convolution: [0.06, 0.24, 0.4, 0.24, 0.06]}}
data: {y: DATA}
likelihood: y ~ normal(G(u), 0.05)
prior: {u: gmrf(delta)}
constraints: {scale: "E[log10(delta)] = 2", spread: "E[(log10(delta) - 2)^2] <= 0.04"}
quantities: {q: "QUANTITY"}`)
}
