package quadrature

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/array"
	"github.com/bip/bip/pkg/interval"
)

// halfPlane is a graph of a real x and a positive y.
type halfPlane struct {
	*formula.Graph
	x, y formula.Node
}

func newHalfPlane() halfPlane {
	g := formula.NewGraph([]formula.Variable{{Name: "x", Range: interval.Interval{Lo: math.Inf(-1), Hi: math.Inf(1)}}, {Name: "y", Range: interval.Interval{Hi: math.Inf(1)}}})
	return halfPlane{g, g.Var(0), g.Var(1)}
}

func (g halfPlane) times(k float64, n formula.Node) formula.Node { return g.Mul(g.Const(k), n) }

func (g halfPlane) squareFrom(k float64, n formula.Node) formula.Node {
	return g.Pow(g.Sub(n, g.Const(k)), g.Const(2))
}

// mix returns log(exp(a) + exp(b)).
func (g halfPlane) mix(a, b formula.Node) formula.Node {
	greater := g.Max(a, b)
	return g.Cap(g.Add(greater, g.Apply(formula.Softplus, g.Sub(g.Min(a, b), greater))), g.Add(greater, g.Const(0.7)))
}

// normalGamma makes y gamma(40, 20), and x normal(3y, 1/√y) given that.
func (g halfPlane) normalGamma() formula.Node {
	spread := g.Mul(g.y, g.squareFrom(0, g.Sub(g.x, g.times(3, g.y))))
	return g.Sum([]formula.Node{g.times(39.5, g.Apply(formula.Log, g.y)), g.times(-20, g.y), g.times(-0.5, spread)})
}

func (g halfPlane) array(n formula.Node) *array.Node {
	variables := map[formula.Node]*array.Node{g.x: array.Input(0, array.Span{Len: 1}), g.y: array.Input(0, array.Span{Offset: 1, Len: 1})}
	return array.Importer{Graph: g.Graph, Nodes: variables}.Node(n)
}

func (g halfPlane) findBell(t *testing.T, logDensity formula.Node) *Bell {
	b, _, err := FindBell(t.Context(), Heap{LogDensity: g.array(logDensity), Audited: g.array(logDensity), Ranges: []interval.Interval{g.Range(g.x), g.Range(g.y)}}, []float64{5.925, 1.975})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestABellHasItsMarginalsAndMeans(t *testing.T) {
	g := newHalfPlane()
	b := g.findBell(t, g.normalGamma())
	if b == nil {
		t.Fatal("found no bell")
	}
	near := func(what string, got, want float64) {
		if !(math.Abs(got-want) <= Accuracy*max(1, math.Abs(want))) {
			t.Errorf("%s = %.12g, want %.12g", what, got, want)
		}
	}
	logGamma, _ := math.Lgamma(40)
	law := distuv.Gamma{Alpha: 40, Beta: 20}
	for _, m := range b.Marginals {
		near("log mass", m.Log, logGamma-40*math.Log(20)+math.Log(2*math.Pi)/2)
	}
	for _, y := range []float64{1.2, 1.77, 2.5, 3.1} {
		near("probability", b.Marginals[1].Below(y), law.CDF(y))
		near("density", b.Marginals[1].Density(y), law.Prob(y))
	}
	for q, want := range map[formula.Node]float64{g.x: 6, g.Mul(g.x, g.y): 3 * 4.1, g.Compare(formula.Greater, g.y, g.Const(2.2)): law.Survival(2.2)} {
		mean, ok := b.Mean(g.array(q))
		if near("mean", mean.Value, want); !ok {
			t.Errorf("the lattice gives no mean where it is %g", want)
		}
	}
	for _, q := range []formula.Node{g.Compare(formula.Greater, g.x, g.y), g.Apply(formula.Abs, g.Sub(g.x, g.Const(6))), g.Apply(formula.Exp, g.Mul(g.x, g.x)), g.Div(g.x, g.y)} {
		if mean, ok := b.Mean(g.array(q)); ok {
			t.Errorf("the lattice gives %v for an edge, a kink, a pole or a mean that does not exist", mean)
		}
	}
}

func TestNoBellHidesOtherMass(t *testing.T) {
	g := newHalfPlane()
	spike := func(x, y, width float64) formula.Node {
		distance := g.Add(g.squareFrom(x, g.x), g.squareFrom(y, g.y))
		return g.Add(g.Const(-18-2*math.Log(width)), g.times(-0.5/width/width, distance))
	}
	if g.findBell(t, g.mix(g.normalGamma(), g.Add(g.Const(-200), spike(-300, 40, 1)))) == nil {
		t.Error("found no bell, though the other mode has no mass")
	}
	for name, other := range map[string]formula.Node{
		"a far mode": spike(-300, 40, 1), "a spike in the tail": spike(14, 1, 1e-4), "a spike in the heap": spike(6.123, 2.05, 1e-5), "a faint plateau": g.Const(-900),
	} {
		if g.findBell(t, g.mix(g.normalGamma(), other)) != nil {
			t.Errorf("found a bell in spite of %s", name)
		}
	}
}
