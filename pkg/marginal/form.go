package marginal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/study"
)

// An outline is a formula, element by element, of parts that are affine in all the unknowns.
type outline struct {
	*model.Outline
	// slopes and constants give each part where the field is 0.
	slopes    []*mat.Dense
	constants [][]float64
}

func (s *Study) outline(e *model.Expr) (o outline, ok bool) {
	if o.Outline, ok = e.Split(slices.Sorted(slices.Values(slices.Concat(s.field, s.hyper)))); !ok {
		return o, false
	}
	v, x := s.joint.Evaluator(), make([]float64, s.joint.Dim)
	for _, part := range o.Parts {
		var slopes *mat.Dense
		if part.DependsOn(s.hyper...) {
			slopes = operator.ToDense(v.Operator(part, s.hyper, x))
		}
		o.slopes, o.constants = append(o.slopes, slopes), append(o.constants, slices.Clone(v.Value(part, x)))
	}
	return o, true
}

// row returns the row of a part that serves an element.
func (o outline) row(part, element int) int { return min(element, o.Parts[part].Len()-1) }

// offsets returns an element's parts where the field is 0.
func (o outline) offsets(g *formula.Graph, unknowns []formula.Node, element int) []formula.Node {
	nodes := make([]formula.Node, len(o.Parts))
	for i := range nodes {
		row := o.row(i, element)
		terms := []formula.Node{g.Const(o.constants[i][row])}
		if o.slopes[i] != nil {
			for k, slope := range o.slopes[i].RawRowView(row) {
				if slope != 0 {
					terms = append(terms, g.Mul(g.Const(slope), unknowns[k]))
				}
			}
		}
		nodes[i] = g.Sum(terms)
	}
	return nodes
}

// A functional is the field's share of a part, which the reduction projects.
type functional struct {
	operator.Linear
	// entries is set if it is a selection, such as the field itself, that parts may share.
	entries *operator.Sparse
}

// multipleOf returns the factor by which f is other, to rounding, or 0 if there is none.
func (f functional) multipleOf(other functional) float64 {
	a, b := f.entries, other.entries
	if b == nil || !slices.Equal(a.Start, b.Start) || !slices.Equal(a.Index, b.Index) {
		return 0
	}
	factor := 1.0
	if len(a.Value) > 0 {
		factor = a.Value[0] / b.Value[0]
	}
	if !slices.EqualFunc(a.Value, b.Value, func(x, y float64) bool { return math.Abs(x-factor*y) <= 0x1p-51*math.Abs(x) }) {
		return 0
	}
	return factor
}

// setOf returns a part's share as a multiple of one of the functionals.
func (s *Study) setOf(part *model.Expr) (set int, factor float64) {
	f := functional{Linear: s.joint.Evaluator().Operator(part, s.field, make([]float64, s.joint.Dim))}
	if rows, cols := f.Dims(); rows == 1 || operator.Entries(f.Linear) <= float64(rows+cols) {
		f.entries = operator.ToSparse(f.Linear)
		for i, other := range s.functionals {
			if factor := f.multipleOf(other); factor != 0 {
				return i, factor
			}
		}
	}
	s.functionals = append(s.functionals, f)
	return len(s.functionals) - 1, 1
}

// A share is a set of functionals, and the parts that it is added to, each times a factor.
type share struct {
	set     int
	parts   []int
	factors []float64
}

func (s share) addTo(g *formula.Graph, parts []formula.Node, n formula.Node) {
	for i, part := range s.parts {
		parts[part] = g.Add(parts[part], g.Mul(g.Const(s.factors[i]), n))
	}
}

// A form is a formula of the field, and what is known of it once the hyperparameters are.
type form struct {
	outline
	entry study.Entry
	// shares lists the distinct shares that the field has in the parts.
	shares []share
	// The first numeric of those are integrated numerically and, given them, the rest in closed form.
	numeric int
	closed  *closedForm
	// If count is set, the quantity is the sum of so many elements of the formula, over divisor.
	count   int
	divisor float64
	// noise is the sd, if the formula is the mean of an observation.
	noise outline
}

const closedForms = "ask for a polynomial of a few elements or linear summaries of the field, the exp of one or the chance that one lies in an interval, or the mean of a sum of those"

// mostNormals is the most shares that can be integrated numerically.
const mostNormals = 2

func (s *Study) newForm(entry study.Entry, of *model.Expr, kind model.Kind) (*form, error) {
	o, ok := s.outline(of)
	f := &form{outline: o, entry: entry}
	for i := 0; ok && i < len(o.Parts); i++ {
		if !o.Parts[i].DependsOn(s.field...) {
			continue
		}
		set, factor := s.setOf(o.Parts[i])
		k := slices.IndexFunc(f.shares, func(other share) bool { return other.set == set })
		if k < 0 {
			k, f.shares = len(f.shares), append(f.shares, share{set: set})
		}
		f.shares[k].parts, f.shares[k].factors = append(f.shares[k].parts, i), append(f.shares[k].factors, factor)
	}
	for ; ok && f.numeric <= min(mostNormals, len(f.shares)); f.numeric++ {
		if f.closed = f.solve(kind); f.closed != nil {
			return f, nil
		}
	}
	return nil, entry.Place.Errorf("%s is not a formula of a few linear summaries of %s, so bounds cannot integrate that out of it", entry.Name, s.fieldName()).Fix(closedForms)
}

// quantityForm also takes E[sum(f)] and E[mean(f)] for any f that has a form, term by term.
func (s *Study) quantityForm(q model.Statistic) (*form, error) {
	f, refusal := s.newForm(q.Entry, q.Of, q.Kind)
	if refusal == nil {
		return f, nil
	}
	terms, divisor := linear.Summands(s.joint, q)
	if terms == nil {
		return nil, refusal
	}
	f, err := s.newForm(q.Entry, terms, q.Kind)
	if err != nil || f.numeric > 0 {
		return nil, refusal
	}
	f.count, f.divisor = terms.Len(), divisor
	return f, nil
}

// value is [form.given] for an element of the quantity, given the moments of each element of the formula.
func (f *form) value(g *formula.Graph, at func(element int) moments, element int, normals []formula.Node) (mean formula.Node, scatter *formula.Node) {
	if f.count == 0 {
		return f.given(g, at(element), normals)
	}
	terms := make([]formula.Node, f.count)
	for i := range terms {
		terms[i], _ = f.given(g, at(i), nil)
	}
	return g.Div(g.Sum(terms), g.Const(f.divisor)), nil
}

// normals returns the number of standard normals over which a form is integrated numerically.
func (f *form) normals() int {
	if f == nil {
		return 0
	}
	return f.numeric
}

// solve returns the closed form that a kind of quantity needs, or nil.
func (f *form) solve(kind model.Kind) *closedForm {
	k, parts := len(f.shares)-f.numeric, len(f.Parts)
	variables := append(slices.Clone(f.Graph.Domain()), slices.Repeat([]formula.Variable{{Range: interval.Entire()}}, k+k*(k+1)/2)...)
	if len(variables) > 63 {
		return nil
	}
	c := &closedForm{Graph: formula.NewGraph(variables), first: parts, count: k}
	values := variablesOf(c.Graph)[:parts]
	for i, s := range f.shares[f.numeric:] {
		s.addTo(c.Graph, values, c.deviation(i))
	}
	if !c.solve(c.Copy(f.Graph, values, f.Node)[0], kind) {
		return nil
	}
	return c
}

// moments holds the means of a form's parts at one element, and the lower triangle, row by row,
// of the covariance of its shares.
type moments struct{ means, covariance []formula.Node }

func triangle(i, j int) int { return max(i, j)*(max(i, j)+1)/2 + min(i, j) }

// given returns the formula's mean, and its variance if that is needed, given the hyperparameters and
// a standard normal for each share that is integrated numerically.
func (f *form) given(g *formula.Graph, m moments, normals []formula.Node) (mean formula.Node, scatter *formula.Node) {
	zero, shares := g.Const(0), f.shares
	for _, normal := range normals { // each is a step of Cholesky's factorisation
		sd, loads := g.Apply(formula.Sqrt, nonNegative(g, m.covariance[0])), make([]formula.Node, len(shares))
		var left []formula.Node
		for i, s := range shares {
			if loads[i] = sd; i > 0 && sd != zero {
				loads[i] = g.Div(m.covariance[triangle(i, 0)], sd)
			}
			s.addTo(g, m.means, g.Mul(loads[i], normal))
			for j := 1; j <= i; j++ {
				left = append(left, g.Sub(m.covariance[triangle(i, j)], g.Mul(loads[i], loads[j])))
			}
		}
		m.covariance, shares = left, shares[1:]
	}
	if !slices.ContainsFunc(m.covariance, func(n formula.Node) bool { return n != zero }) {
		return g.Copy(f.Graph, m.means, f.Node)[0], nil
	}
	nodes := f.closed.at(g, m, f.closed.results...)
	if len(nodes) > 1 {
		scatter = new(nonNegative(g, nodes[1]))
	}
	return nodes[0], scatter
}

func nonNegative(g *formula.Graph, n formula.Node) formula.Node {
	return clamp(g, n, 0, interval.Entire().Hi)
}
