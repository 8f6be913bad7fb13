package quadrature

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// mostVariables is the number that a [formula.VariableSet] tells apart.
const mostVariables = 64

// factor is a group of variables that are independent of the rest under the
// posterior, with its part of the density.
type factor struct {
	variables formula.VariableSet
	terms     []formula.Node // of the log-density
	support   []formula.Node

	logMass   float64
	doubt     float64 // the mass's relative error
	flaw      flaw
	tolerance float64 // to which the mass was sought; 0 until then
}

// factorise splits the density into the smallest factors that its sum shows.
func factorise(p Problem) ([]*factor, error) {
	g := p.Graph
	if count := len(g.Domain()); count > mostVariables || count == 0 {
		return nil, refusal(fmt.Sprintf("quadrature needs from 1 to %d unknowns, and there are %d", mostVariables, count))
	}
	var factors []*factor
	for i := range g.Domain() {
		factors = append(factors, &factor{variables: 1 << i})
	}
	// join merges the factors that n depends on. A constant goes to the first.
	join := func(n formula.Node) *factor {
		var joined *factor
		factors = slices.DeleteFunc(factors, func(f *factor) bool {
			if f.variables&g.Variables(n) == 0 {
				return false
			}
			if joined == nil {
				joined = f
				return false
			}
			joined.variables |= f.variables
			joined.terms = append(joined.terms, f.terms...)
			joined.support = append(joined.support, f.support...)
			return true
		})
		if joined == nil {
			return factors[0]
		}
		return joined
	}
	for _, event := range p.Support {
		f := join(event)
		f.support = append(f.support, event)
	}
	if len(factors) > 1 {
		constant, terms := g.Linear(p.LogDensity)
		for _, t := range terms {
			join(t.Node)
		}
		if !(math.Abs(constant.Coef) < math.Inf(1)) { // a finite one cancels
			terms = append(terms, constant)
		}
		for i := 0; i < len(terms) && len(factors) > 1; i++ {
			f := join(terms[i].Node)
			f.terms = append(f.terms, multiple(g, terms[i]))
		}
	}
	if len(factors) == 1 {
		factors[0].terms = []formula.Node{p.LogDensity}
	} else {
		for _, f := range factors {
			f.terms = []formula.Node{g.Sum(f.terms)}
		}
	}
	return factors, nil
}

func multiple(g *formula.Graph, t formula.Term) formula.Node { return g.Mul(g.Const(t.Coef), t.Node) }

// part is a term of a quantity, with the factors that it depends on.
type part struct {
	node    formula.Node
	factors []*factor
}

// separate writes q as a constant plus parts that each depend on few factors.
func separate(g *formula.Graph, factors []*factor, q formula.Node) (constant float64, parts []part) {
	touched := func(n formula.Node) []*factor {
		return slices.DeleteFunc(slices.Clone(factors), func(f *factor) bool { return f.variables&g.Variables(n) == 0 })
	}
	switch all := touched(q); len(all) {
	case 0:
		return 0, []part{{q, factors[:1]}}
	case 1:
		return 0, []part{{q, all}}
	}
	offset, terms := g.Linear(q)
	for _, t := range terms {
		own := touched(t.Node)
		if i := slices.IndexFunc(parts, func(p part) bool { return slices.Equal(p.factors, own) }); i >= 0 {
			parts[i].node = g.Add(parts[i].node, multiple(g, t))
		} else {
			parts = append(parts, part{multiple(g, t), own})
		}
	}
	if len(parts) == 1 || !(math.Abs(offset.Coef) < math.Inf(1)) {
		return 0, []part{{q, touched(q)}}
	}
	return offset.Coef, parts
}

// members lists the variables of a set.
func members(set formula.VariableSet) []int {
	var list []int
	for ; set != 0; set &= set - 1 {
		list = append(list, bits.TrailingZeros64(uint64(set)))
	}
	return list
}
