package condense_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/internal/condense"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// likelihood returns the log-likelihood of 60 rows in x, from 0.1 to 5.
func likelihood(t *testing.T, law string) (*formula.Graph, formula.Node) {
	t.Helper()
	return likelihoodIn(t, "{x: {range: [0.1, 5]}}", 60, law)
}

func likelihoodIn(t *testing.T, unknowns string, rows int, law string) (*formula.Graph, formula.Node) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var y, n, b string
	for range rows {
		y, n, b = y+fmt.Sprint(0.1+2*random.Float64(), ","), n+fmt.Sprint(random.IntN(6), ","), b+fmt.Sprint(random.IntN(2), ",")
	}
	text := fmt.Sprintf("{unknowns: %s, data: {y: [%s], n: [%s], b: [%s]}, likelihood: %q, quantities: {q: 'E[x]'}, analyses: [bounds]}", unknowns, y, n, b, law)
	s, err := study.Parse([]byte(text), "test.yaml", study.Changes{})
	if err != nil {
		t.Fatal(err)
	}
	m, err := model.Compile(s)
	if err != nil {
		t.Fatal(err)
	}
	return m.Graph, m.LogLikelihood
}

// The reference is the sum itself, in interval arithmetic at single points.
func TestStandInEnclosesTheSum(t *testing.T) {
	for _, law := range []string{
		"y ~ student(4, x, 0.7)", "y ~ cauchy(1, x)", "b ~ bernoulli(logistic(x*y - 1))", "n ~ poisson(exp(x*y/4))",
		"y ~ weibull(x, 1.3)", "y ~ gamma(x + n + y, 2)", "y ~ normal(sin(x*y), 1)", "y ~ normal(sqrt(x + y) + (x + y)^(-1.5) + (x - y)^3, 9)",
	} {
		g, sum := likelihood(t, law)
		short := condense.Sum(g, sum)
		if g.Tape(short).Cost()*4 > g.Tape(sum).Cost() {
			t.Errorf("%s: was not condensed", law)
		}
		exact, boxes, points := g.Tape(sum).Encloser(), g.Tape(short).Modeller(), g.Tape(short).Evaluator()
		random := rand.New(rand.NewPCG(3, 4))
		for range 200 {
			mid, radius := 0.1+4.9*random.Float64(), math.Pow(10, -9*random.Float64())
			side := interval.Interval{Lo: max(0.1, mid-radius), Hi: min(5, mid+radius)}
			boxes.Model(formula.Box{Sides: []interval.Interval{side}})
			mid, radius = side.MidRad()
			m := boxes.Output(0)
			for _, x := range []float64{side.Lo, mid, side.Hi, side.Clamp(mid + radius/3)} {
				exact.Enclose(formula.PointBox([]float64{x}))
				want, got := exact.Range(0), taylor.NewSpace(1).Value(m.Poly, []float64{(x - mid) / radius})
				slack := m.Rem + 1e-15*math.Abs(got)
				if want.Intersect(boxes.Range(0)).IsEmpty() || got+slack < want.Lo || got-slack > want.Hi {
					t.Fatalf("%s: at %v in %v the sum is %v, against %v ± %v within %v", law, x, side, want, got, m.Rem, boxes.Range(0))
				}
				if size := 1e-12 * (100 + want.Mag()); math.Abs(points.At([]float64{x})[0]-want.Mid()) > size || radius < 1e-7 && m.Rem > 10*size {
					t.Fatalf("%s: at %v got %v with a remainder of %v, want %v", law, x, points.At([]float64{x}), m.Rem, want)
				}
			}
		}
	}
}

// Twenty rows stay a regression, and sixty become pieces.
func TestCurvesEncloseTheSum(t *testing.T) {
	for _, law := range []string{"y ~ student(4, x, 0.7)", "y ~ cauchy(1, x)", "b ~ bernoulli(logistic(x*y - 1))", "n ~ poisson(exp(x*y/4))"} {
		for _, rows := range []int{20, 60} {
			g, sum := likelihoodIn(t, "{x: {range: [0.1, 5]}}", rows, law)
			exact, curves := g.Tape(sum).Encloser(), g.Tape(condense.Sum(g, sum)).Tracer()
			random := rand.New(rand.NewPCG(5, 6))
			for range 100 {
				mid, radius := 1+3*random.Float64(), 0.9*math.Pow(10, -3*random.Float64())
				side := interval.Interval{Lo: mid - radius, Hi: mid + radius}
				curves.Trace(formula.Box{Sides: []interval.Interval{side}})
				for _, x := range []float64{side.Lo, side.Hi, mid + radius/3} {
					exact.Enclose(formula.PointBox([]float64{x}))
					want, got := exact.Range(0), curves.Output(0).Mean(interval.Point(x), side)
					if want.Intersect(got).IsEmpty() || radius < 0.01 && got.Width() > 1e-11*(100+want.Mag()) {
						t.Fatalf("%s, %d rows: at %v in %v the sum is %v, against %v", law, rows, x, side, want, got)
					}
				}
			}
		}
	}
}

func TestRowsWhoseProductOverflows(t *testing.T) {
	g, sum := likelihoodIn(t, "{x: {}, z: {}}", 300, "y ~ student(4, x + z*n, 0.7)")
	tape := g.Tape(sum, condense.Sum(g, sum))
	boxes, points := tape.Encloser(), tape.Evaluator()
	for _, at := range [][]float64{{40, 0}, {1, 1e6}, {-1e20, 3}} {
		boxes.Enclose(formula.PointBox(at))
		if want, got := boxes.Range(0), points.At(at)[1]; want.Intersect(boxes.Range(1)).IsEmpty() || math.Abs(got-want.Mid()) > 1e-13*want.Mag() {
			t.Errorf("at %v got %v within %v, want %v", at, got, boxes.Range(1), want)
		}
	}
}

func TestKinksAreLeftAlone(t *testing.T) {
	if g, sum := likelihood(t, "y ~ laplace(x, 1)"); condense.Sum(g, sum) != sum {
		t.Error("a sum of kinks has no polynomial pieces")
	}
}

// The sum is 60 log x² + log 60!, which is -Inf at the middle of the range.
func TestNoPieceSpansAPole(t *testing.T) {
	for _, over := range []interval.Interval{{Lo: -1, Hi: 1}, {Lo: 0.5, Hi: 0.5}} {
		g := formula.NewGraph([]formula.Variable{{Name: "x", Range: over}})
		terms := make([]formula.Node, 60)
		for i := range terms {
			terms[i] = g.Apply(formula.Log, g.Mul(g.Const(float64(i+1)), g.Mul(g.Var(0), g.Var(0))))
		}
		want, _ := math.Lgamma(61)
		want += 60 * math.Log(0.25)
		if got := g.Tape(condense.Sum(g, g.Sum(terms))).Evaluator().At([]float64{0.5})[0]; !(math.Abs(got-want) < 1e-9) {
			t.Errorf("on %v got %v, want %v", over, got, want)
		}
	}
}
