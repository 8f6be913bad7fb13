package constraints

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// A Spread is the condition Low <= Var[F] <= High. An end may be infinite.
type Spread struct {
	F         formula.Node
	Low, High float64
	// Deviation reports that the limits were written as their square roots, on SD[F].
	Deviation bool
}

// NewSpread returns the constraint low <= Var[f] <= high.
func NewSpread(name string, f formula.Node, low, high float64) Constraint {
	return spread{name, Spread{F: f, Low: low, High: high}}
}

type spread struct {
	name string
	Spread
}

func (s spread) Name() string { return s.name }

func (s spread) Restrict(class *Class) { class.Spreads = append(class.Spreads, s.Spread) }

// FixedMean returns E[f] if f is a linear combination of functions whose means
// the class fixes. A Spread is then a moment: Var[f] is E[(f - mean)²].
func (c Class) FixedMean(g *formula.Graph, f formula.Node) (mean float64, ok bool) {
	limits := map[formula.Node]Moment{}
	for _, m := range c.Moments {
		if other, seen := limits[m.F]; seen {
			m.Low, m.High = max(m.Low, other.Low), min(m.High, other.High)
		}
		limits[m.F] = m
	}
	// Limits that cross are fixed too: the class is empty, whatever the mean.
	if m, seen := limits[f]; seen && m.Low >= m.High {
		return m.Low, true
	}
	var zeros []combination
	for _, node := range slices.Sorted(maps.Keys(limits)) {
		if m := limits[node]; m.Low >= m.High {
			zero := combine(g, node)
			zero.constant -= m.Low
			if zero.reduce(zeros); len(zero.coefs) > 0 {
				zero.choosePivot()
				zeros = append(zeros, zero)
			}
		}
	}
	rest := combine(g, f)
	rest.reduce(zeros)
	return rest.constant, len(rest.coefs) == 0
}

// A combination is a constant plus multiples of nodes.
type combination struct {
	constant float64
	coefs    map[formula.Node]float64
	// pivot is the node that this combination removes from others.
	pivot formula.Node
}

func combine(g *formula.Graph, f formula.Node) combination {
	constant, terms := g.Linear(f)
	c := combination{constant: constant.Coef, coefs: map[formula.Node]float64{}}
	for _, t := range terms {
		if t.Coef != 0 {
			c.coefs[t.Node] = t.Coef
		}
	}
	return c
}

func (c *combination) choosePivot() {
	c.pivot = slices.MaxFunc(slices.Sorted(maps.Keys(c.coefs)), func(a, b formula.Node) int {
		return cmp.Compare(math.Abs(c.coefs[a]), math.Abs(c.coefs[b]))
	})
}

// reduce subtracts multiples of combinations whose mean is zero, as in Gaussian
// elimination. A coefficient is gone once it cancels to within rounding.
func (c *combination) reduce(zeros []combination) {
	for _, zero := range zeros {
		multiple := c.coefs[zero.pivot] / zero.coefs[zero.pivot]
		if multiple == 0 {
			continue
		}
		c.constant -= float64(multiple * zero.constant)
		for node, coef := range zero.coefs {
			change := float64(multiple * coef)
			if c.coefs[node] -= change; math.Abs(c.coefs[node]) <= 0x1p-49*math.Abs(change) {
				delete(c.coefs, node)
			}
		}
	}
}
