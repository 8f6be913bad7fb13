package marginal

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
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

// setOf returns the index among the functionals of a part's share.
func (s *Study) setOf(part *model.Expr) int {
	f := functional{Linear: s.joint.Evaluator().Operator(part, s.field, make([]float64, s.joint.Dim))}
	if rows, cols := f.Dims(); operator.Entries(f.Linear) <= float64(rows+cols) {
		f.entries = operator.ToSparse(f.Linear)
		if i := slices.IndexFunc(s.functionals, func(other functional) bool {
			a, b := f.entries, other.entries
			return b != nil && slices.Equal(a.Start, b.Start) && slices.Equal(a.Index, b.Index) && slices.Equal(a.Value, b.Value)
		}); i >= 0 {
			return i
		}
	}
	s.functionals = append(s.functionals, f)
	return len(s.functionals) - 1
}

// A form is a formula of the field, and what is known of it once the hyperparameters are.
type form struct {
	outline
	entry study.Entry
	// random lists the parts that involve the field, and sets their functionals.
	random, sets []int
	// closed is nil if the formula must be integrated numerically.
	closed *closedForm
	// noise is the sd, if the formula is the mean of an observation.
	noise outline
}

const closedForms = "ask for a polynomial of a few elements or linear summaries of the field, the exp of one, or the chance that one lies in an interval"

// mostNormals is the most parts that can be integrated numerically.
const mostNormals = 2

func (s *Study) newForm(entry study.Entry, of *model.Expr, kind model.Kind) (*form, error) {
	o, ok := s.outline(of)
	f := &form{outline: o, entry: entry}
	for i := 0; ok && i < len(o.Parts); i++ {
		if o.Parts[i].DependsOn(s.field...) {
			f.random, f.sets = append(f.random, i), append(f.sets, s.setOf(o.Parts[i]))
		}
	}
	if ok {
		f.closed = f.solve(kind)
	}
	if !ok || f.normals() > mostNormals {
		return nil, entry.Place.Errorf("%s is not a formula of a few linear summaries of %s, so bounds cannot integrate that out of it", entry.Name, s.fieldName()).Fix(closedForms)
	}
	return f, nil
}

// normals returns the number of standard normals over which a form is integrated numerically.
func (f *form) normals() int {
	if f == nil || f.closed != nil {
		return 0
	}
	return len(f.random)
}

// solve returns the closed form that a kind of quantity needs, or nil.
func (f *form) solve(kind model.Kind) *closedForm {
	k, parts := len(f.random), len(f.Parts)
	variables := slices.Clone(f.Graph.Domain())
	for i := range k + k*(k+1)/2 {
		variables = append(variables, formula.Variable{Range: interval.Entire()})
		if i < k {
			variables[f.random[i]].Range = interval.Entire()
		}
	}
	if len(variables) > 63 {
		return nil
	}
	c := &closedForm{Graph: formula.NewGraph(variables), first: parts, count: k}
	values := variablesOf(c.Graph)[:parts]
	for i, part := range f.random {
		values[part] = c.Add(values[part], c.deviation(i))
	}
	if !c.solve(c.Copy(f.Graph, values, f.Node)[0], kind) {
		return nil
	}
	return c
}

// moments holds the means of a form's parts at one element, and the lower triangle, row by row,
// of the covariance of those that are random.
type moments struct{ means, covariance []formula.Node }

func triangle(i, j int) int { return max(i, j)*(max(i, j)+1)/2 + min(i, j) }

// given returns the formula's mean, and its variance if that is needed. Without a closed form it
// returns the formula itself, as a function of standard normals.
func (f *form) given(g *formula.Graph, m moments, normals []formula.Node) (mean formula.Node, scatter *formula.Node) {
	zero, values := g.Const(0), slices.Clone(m.means)
	switch c := f.closed; {
	case !slices.ContainsFunc(m.covariance, func(n formula.Node) bool { return n != zero }):
	case c != nil:
		nodes := c.at(g, m, c.results...)
		if len(nodes) > 1 {
			scatter = new(nonNegative(g, nodes[1]))
		}
		return nodes[0], scatter
	default:
		sd := g.Apply(formula.Sqrt, m.covariance[0])
		values[f.random[0]] = g.Add(values[f.random[0]], g.Mul(sd, normals[0]))
		if len(f.random) == 2 {
			along := zero
			if sd != zero {
				along = g.Div(m.covariance[1], sd)
			}
			across := g.Apply(formula.Sqrt, nonNegative(g, g.Sub(m.covariance[2], g.Mul(along, along))))
			values[f.random[1]] = g.Sum([]formula.Node{values[f.random[1]], g.Mul(along, normals[0]), g.Mul(across, normals[1])})
		}
	}
	return g.Copy(f.Graph, values, f.Node)[0], nil
}

func nonNegative(g *formula.Graph, n formula.Node) formula.Node {
	return clamp(g, n, 0, interval.Entire().Hi)
}
