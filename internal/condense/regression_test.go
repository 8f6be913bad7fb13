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
)

// The reference is the sum itself, row by row, in interval arithmetic at single points.
func TestRegressionEnclosesItsRows(t *testing.T) {
	const unknowns = "{x: {range: [-3, 5]}, z: {range: [0.1, 40]}}"
	for _, law := range []string{
		"y ~ student(4, x + z*n, 0.7)", "y ~ student(1e12, x + z*n, 1 + b)", "y ~ cauchy(x, z)", "y ~ student(z, x*n, 2)",
		"y ~ cauchy(x*z + 1e25*b*exp(x), 0.01)", "b ~ bernoulli(logistic(x + z*(y - 1)))", "b ~ bernoulli(logistic((y - x)/z))",
		"b ~ bernoulli(logistic(x*(z - y)))", "n ~ binomial(5 + b, logistic(x - z*y))", "n ~ poisson(exp(x + z*y))",
	} {
		g, sum := likelihoodIn(t, unknowns, 140, law)
		short := condense.Sum(g, sum)
		if g.Tape(short).Cost()*3 > g.Tape(sum).Cost() {
			t.Errorf("%s: was not condensed", law)
		}
		exact, boxes, space := g.Tape(sum).Encloser(), g.Tape(short).Modeller(), taylor.NewSpace(2)
		rows, columns := g.Tape(sum).Differentiator(), g.Tape(short).Differentiator()
		random := rand.New(rand.NewPCG(3, 4))
		for range 150 {
			size, sides := math.Pow(10, 1.5-10*math.Pow(random.Float64(), 2)), make([]interval.Interval, 2)
			for j, v := range g.Domain() {
				mid, radius := v.Range.Lo+v.Range.Width()*math.Pow(random.Float64(), float64(1+3*j)), size*random.Float64()
				sides[j] = v.Range.Intersect(interval.Interval{Lo: mid - radius, Hi: mid + radius})
			}
			boxes.Model(formula.Box{Sides: sides})
			m := boxes.Output(0)
			for corner := range 9 {
				var x, at [2]float64
				for j, k := range [2]int{corner % 3, corner / 3} {
					mid, radius := sides[j].MidRad()
					x[j] = [3]float64{sides[j].Lo, mid, sides[j].Hi}[k]
					at[j] = (x[j] - mid) / radius
				}
				exact.Enclose(formula.PointBox(x[:]))
				want, got := exact.Range(0), space.Value(m.Poly, at[:])
				slack, place := m.Rem+1e-15*m.Norm(), fmt.Sprint(law, " at ", x, " in ", sides)
				if want.Intersect(boxes.Range(0)).IsEmpty() || got+slack < want.Lo || got-slack > want.Hi {
					t.Fatalf("%s: the sum is %v, against %v ± %v within %v", place, want, got, m.Rem, boxes.Range(0))
				}
				if corner != 4 || !(want.Mag() < 1e100) {
					continue
				}
				if size < 1e-7 && m.Rem > 1e-11*(100+want.Mag()) {
					t.Fatalf("%s: the remainder is %v, beside %v", place, m.Rem, want)
				}
				rows.Expand(x[:], []float64{1, 1})
				columns.Expand(x[:], []float64{1, 1})
				for k, want := range rows.Jet(0) {
					if got := columns.Jet(0)[k]; !(math.Abs(got-want) <= 1e-9*(100+math.Abs(want))) {
						t.Fatalf("%s: the jet is %v, want %v", place, columns.Jet(0), rows.Jet(0))
					}
				}
			}
		}
	}
}

// Each of 20 Cauchy rows falls as -2 log x.
func TestRegressionKeepsItsGrowth(t *testing.T) {
	g, sum := likelihoodIn(t, "{x: {range: [-.inf, .inf]}, z: {range: [0, 1]}}", 20, "y ~ cauchy(x + z*y, 1)")
	e := g.Tape(condense.Sum(g, sum)).Encloser()
	box := formula.Box{Sides: []interval.Interval{{Lo: 1e3, Hi: math.Inf(1)}, {Lo: 0, Hi: 1}}}
	e.Enclose(box)
	if e.Recede(box, 0); !e.Growth(0).Log.Contains(-40) || e.Growth(0).Log.Width() > 1e-9 {
		t.Errorf("the growth is %+v", e.Growth(0))
	}
}
