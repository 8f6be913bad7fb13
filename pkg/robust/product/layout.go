package product

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
)

const (
	// mostVariables is the number that a formula.VariableSet tells apart.
	mostVariables = 63
	// mostCombinations limits the combinations of atoms at which one term is averaged.
	mostCombinations = 600_000
)

type set = formula.VariableSet

func members(s set) (list []int) {
	for ; s != 0; s &= s - 1 {
		list = append(list, bits.TrailingZeros64(uint64(s)))
	}
	return list
}

// cover returns s with all the sets that it meets.
func cover(s set, sets []set) set {
	all := s
	for _, t := range sets {
		if t&s != 0 {
			all |= t
		}
	}
	return all
}

// connect merges sets that overlap, until none do.
func connect(sets []set) (merged []set) {
	for _, s := range sets {
		if s = cover(s, merged); s != 0 {
			merged = append(slices.DeleteFunc(merged, func(t set) bool { return t&s != 0 }), s)
		}
	}
	return merged
}

// row is a moment constraint in the form E[h] = 0 or E[h] <= 0.
type row struct {
	h     formula.Node
	equal bool
	// span holds the groups that it is about.
	span set
	// limit is the magnitude of the constraint's limit, and slack the share of E|h|
	// that counts as rounding.
	limit, slack float64
	// blur, if above 0, is the E|h| beyond which rounding could hide a real miss.
	blur float64
}

// layout is a problem with every variable in one of some independent groups.
type layout struct {
	Problem
	rows    []row
	support []formula.Node
	// smooth says that no formula has a comparison or a kink.
	hasData, smooth bool
	groups          []set
	// combinations estimates the most combinations of atoms that a term needs.
	combinations float64
	// components are the sets of variables that terms and rows tie together.
	components []set
	persistence
}

func newLayout(p Problem) (*layout, error) {
	if err := refuseKinds(p); err != nil {
		return nil, err
	}
	g := p.Graph
	l := &layout{Problem: p, support: slices.Clone(p.Class.Support)}
	l.hasData = g.Variables(p.LogLikelihood) != 0
	for _, m := range p.Class.Moments {
		l.addMoment(m)
	}

	l.smooth = len(g.Switches(l.formulas()...)) == 0

	// A link is a set of variables whose joint distribution matters.
	links := l.terms(p.Quantity)
	if l.hasData {
		links = []set{g.Variables(p.Quantity) | g.Variables(p.LogLikelihood)}
	}
	links = append(links, l.constraintLinks()...)
	for i := range g.Domain() {
		links = append(links, 1<<i)
	}
	for _, component := range connect(links) {
		groups, err := l.divide(component, links)
		if err != nil {
			return nil, err
		}
		l.groups = append(l.groups, groups...)
	}
	slices.Sort(l.groups)

	for _, span := range append(l.constraintLinks(), l.posteriorSpans()...) {
		count := l.countCombinations(span)
		if count > mostCombinations {
			return nil, fmt.Errorf("a formula ties %s together, which takes %.3g combinations of atoms under independence; the limit is %d",
				l.names(span), count, mostCombinations)
		}
		l.combinations = max(l.combinations, count)
		l.components = append(l.components, cover(span, l.groups))
	}
	for r := range l.rows {
		l.rows[r].span = cover(g.Variables(l.rows[r].h), l.groups)
		l.components = append(l.components, l.rows[r].span)
	}
	l.components = connect(l.components)
	l.persistence = l.persist()
	return l, nil
}

// addMoment adds a moment's rows. A limit at the end of the formula's own range
// joins the support.
func (l *layout) addMoment(m constraints.Moment) {
	g := l.Graph
	own, low, high := g.Range(m.F), g.Const(m.Low), g.Const(m.High)
	add := func(h formula.Node, equal bool, limit float64) {
		l.rows = append(l.rows, row{h: h, equal: equal, limit: math.Abs(limit), slack: 1e-12})
	}
	switch {
	case m.High == own.Lo:
		l.support = append(l.support, g.Compare(formula.LessOrEqual, m.F, high))
	case m.Low == own.Hi:
		l.support = append(l.support, g.Compare(formula.GreaterOrEqual, m.F, low))
	case m.Low == m.High:
		add(g.Sub(m.F, high), true, m.High)
	default:
		if m.High < own.Hi {
			add(g.Sub(m.F, high), false, m.High)
		}
		if m.Low > own.Lo {
			add(g.Sub(low, m.F), false, m.Low)
		}
	}
}

// formulas returns the support, the quantity, the log-likelihood and the rows, in the order of a block's outputs.
func (l *layout) formulas() []formula.Node {
	nodes := []formula.Node{l.Graph.All(l.support), l.Quantity, l.LogLikelihood}
	for _, r := range l.rows {
		nodes = append(nodes, r.h)
	}
	return nodes
}

// crosses reports whether a formula is about anything but exactly one group.
func (l *layout) crosses(n formula.Node) bool {
	return !slices.Contains(l.groups, cover(l.Graph.Variables(n), l.groups))
}

// terms returns the variables of each term of a sum.
func (l *layout) terms(n formula.Node) (sets []set) {
	_, terms := l.Graph.Linear(n)
	for _, t := range terms {
		sets = append(sets, l.Graph.Variables(t.Node))
	}
	return sets
}

func (l *layout) constraintLinks() (links []set) {
	for _, r := range l.rows {
		links = append(links, l.terms(r.h)...)
	}
	for _, event := range l.support {
		links = append(links, l.Graph.Variables(event))
	}
	return links
}

// posteriorSpans returns sets of groups over which the posterior mean can be taken
// term by term. With data they do not overlap, and the posterior is a product of them.
func (l *layout) posteriorSpans() []set {
	spans := append(l.terms(l.Quantity), l.terms(l.LogLikelihood)...)
	for k, s := range spans {
		spans[k] = cover(s, l.groups)
	}
	if l.hasData {
		return connect(spans)
	}
	return spans
}

// divide splits variables that no formula links to any others into independent groups.
func (l *layout) divide(component set, links []set) ([]set, error) {
	var statements [][]set
	for _, statement := range l.Class.Independence {
		var groups []set
		for _, group := range statement.Groups {
			var s set
			for _, i := range group {
				s |= 1 << i
			}
			if s&component != 0 {
				groups = append(groups, s&component)
			}
		}
		if len(groups) > 1 {
			statements = append(statements, groups)
		}
	}
	if len(statements) == 0 {
		return []set{component}, nil
	}
	strongest := slices.IndexFunc(statements, func(a []set) bool {
		return !slices.ContainsFunc(statements, func(b []set) bool { return !implies(a, b) })
	})
	if strongest < 0 {
		return nil, fmt.Errorf("several statements of independence bear on %s, and none implies the others; write them as one", l.names(component))
	}

	// Unlisted variables that are linked to one group alone lose nothing by joining it.
	groups := statements[strongest]
	unlisted := component &^ union(groups)
	var clusters []set
	for _, link := range links {
		clusters = append(clusters, link&unlisted)
	}
	joined := slices.Clone(groups)
	for _, cluster := range connect(clusters) {
		reach := cover(cluster, links) &^ unlisted
		k := slices.IndexFunc(groups, func(group set) bool { return reach&^group == 0 })
		if k < 0 {
			return nil, fmt.Errorf("independence leaves out %s, which the formulas tie to several independent groups (%s); list it, alone or within a group",
				l.names(cluster), l.names(reach))
		}
		joined[k] |= cluster
	}
	return joined, nil
}

func union(sets []set) (all set) {
	for _, s := range sets {
		all |= s
	}
	return all
}

// implies reports whether the groups b are independent whenever the groups a are.
func implies(a, b []set) bool {
	all := union(b)
	return all&^union(a) == 0 && !slices.ContainsFunc(b, func(group set) bool { return cover(group, a)&all != group })
}

// countCombinations estimates the combinations of the atoms of the groups in a span.
func (l *layout) countCombinations(span set) float64 {
	count := 1.0
	for _, group := range l.groups {
		if group&span == 0 {
			continue
		}
		atoms := map[formula.Node]bool{}
		for _, m := range l.Class.Moments {
			if v := l.Graph.Variables(m.F); v != 0 && v&^group == 0 {
				atoms[m.F] = true
			}
		}
		count *= float64(1 + len(atoms))
		for _, shape := range l.Class.Shapes {
			if group.Has(shape.Variable) {
				count *= 2
			}
		}
	}
	return count
}

func (l *layout) names(s set) string {
	var names []string
	for _, i := range members(s) {
		names = append(names, l.Graph.Domain()[i].Name)
	}
	return strings.Join(names, ", ")
}
