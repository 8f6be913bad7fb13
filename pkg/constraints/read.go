package constraints

import (
	"math"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
)

// Read returns the study's constraints that are switched on, in order. Its error
// is a [*study.Error].
func Read(m *model.Model) ([]Constraint, error) {
	var list []Constraint
	for i, f := range m.Constraints {
		if m.Study.Constraints[i].Off {
			continue
		}
		c, err := ReadOne(m, f)
		if err != nil {
			return nil, err
		}
		list = append(list, c)
	}
	return list, nil
}

// ReadOne returns the constraint that a formula states. Its error is a [*study.Error].
func ReadOne(m *model.Model, f model.Formula) (Constraint, error) {
	r := reader{m: m, f: f}
	if err := r.read(f.Expr); err != nil {
		return nil, err
	}
	return Join(f.Name, r.parts...), nil
}

// A reader collects the conditions that one formula states.
type reader struct {
	m     *model.Model
	f     model.Formula
	parts []Constraint
}

func (r *reader) read(e syntax.Expr) error {
	switch e := e.(type) {
	case *syntax.Call:
		if kind, ok := kinds[e.Name]; ok {
			return r.readCall(kind, e)
		}
		if nearest, ok := suggest.Nearest(e.Name, kindNames()); ok && !model.IsFunction(e.Name) {
			return r.f.Place.Errorf("unknown constraint %s", suggest.Excerpt(e.Name)).Fix("did you mean %s?", kinds[nearest].Usage)
		}
	case *syntax.Binary:
		if e.Op == syntax.And && calledKinds(e) != nil {
			return r.readBoth(e)
		}
	}
	if called := calledKinds(e); called != nil {
		return r.f.Place.Errorf("%s cannot be a part of a formula", called[0].Usage).Fix("write it alone, or join it to other constraints with and")
	}
	statistical, err := r.m.HasStatistic(r.f, e)
	if err != nil {
		return err
	}
	if !statistical {
		return r.readSupport(e)
	}
	switch e := e.(type) {
	case *syntax.Chain:
		return r.readChain(e)
	case *syntax.Binary:
		if e.Op == syntax.And {
			return r.readBoth(e)
		}
	}
	return r.f.Place.Errorf("%s is not a limit on an expectation", r.f.Show(e)).
		Fix("write it like E[x] = 0 or 0.1 <= P[x > 1] <= 0.2; such limits can be joined only with and")
}

func (r *reader) readBoth(e *syntax.Binary) error {
	if err := r.read(e.X); err != nil {
		return err
	}
	return r.read(e.Y)
}

func (r *reader) readCall(kind Kind, e *syntax.Call) error {
	if len(e.Args) != 1+strings.Count(kind.Usage, ",") && !strings.Contains(kind.Usage, "...") {
		return r.f.Place.Errorf("%s has the wrong number of arguments", r.f.Show(e)).Fix("write %s", kind.Usage)
	}
	c, err := kind.Read(Call{Name: r.f.Name, Args: e.Args, Model: r.m, formula: r.f})
	r.parts = append(r.parts, c)
	return err
}

func (r *reader) readSupport(e syntax.Expr) error {
	t, err := r.m.Term(r.f, e)
	if err != nil {
		return err
	}
	if t.Kind != model.Event {
		return r.f.Place.Errorf("%s is a number, not a condition", r.f.Show(e)).Fix("write it like E[x] = 0 or x + z <= 1")
	}
	r.parts = append(r.parts, NewSupport(r.f.Name, t.Node))
	return nil
}

// limits holds the limits that a chain puts on one of its statistics.
type limits struct{ low, high float64 }

// tighten adds "statistic op x". The priors that meet a strict inequality come
// arbitrarily close to its limit, so < is read as <=.
func (l *limits) tighten(op syntax.Op, x float64) {
	if op != syntax.Less && op != syntax.LessEqual {
		l.low = max(l.low, x)
	}
	if op != syntax.Greater && op != syntax.GreaterEqual {
		l.high = min(l.high, x)
	}
}

var (
	unlimited = limits{math.Inf(-1), math.Inf(1)}
	mirrored  = map[syntax.Op]syntax.Op{
		syntax.Less: syntax.Greater, syntax.LessEqual: syntax.GreaterEqual, syntax.Equal: syntax.Equal,
		syntax.Greater: syntax.Less, syntax.GreaterEqual: syntax.LessEqual,
	}
)

// readChain reads comparisons of statistics, once for each row of those that have rows.
func (r *reader) readChain(e *syntax.Chain) error {
	columns, rows := make([][]model.Term, len(e.Terms)), 1
	for i, part := range e.Terms {
		var err error
		if columns[i], err = r.m.Terms(r.f, part); err != nil {
			return err
		}
		if columns[i][0].Kind >= model.Mean {
			rows = max(rows, len(columns[i]))
		}
	}
	terms := make([]model.Term, len(columns))
	for at := range rows {
		for i, column := range columns {
			if len(column) > 1 && len(column) != rows {
				return r.f.Place.Errorf("%s has %d rows, and is compared with %d", r.f.Show(e.Terms[i]), len(column), rows).Fix("give one limit, or one for each row")
			}
			terms[i] = row(column, at)
		}
		if err := r.readRow(e, terms); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readRow(e *syntax.Chain, terms []model.Term) error {
	bounds := make([]limits, len(terms))
	for i, part := range e.Terms {
		switch t := terms[i]; {
		case t.Kind == model.Quantile:
			return r.f.Place.Errorf("a quantile cannot be constrained directly").Fix("write quantile(x, 0.9) <= 3 as P[x <= 3] >= 0.9")
		case t.Kind < model.Mean && !t.Known:
			return r.f.Place.Errorf("%s depends on the unknowns, so it cannot limit an expectation", r.f.Show(part)).
				Fix("write E[%s], or use numbers and data", r.f.Show(part))
		case math.IsNaN(t.Value):
			return r.f.Place.Errorf("the limit %s is undefined", r.f.Show(part)).Fix("check the numbers and data in it")
		}
		bounds[i] = unlimited
	}
	for i, op := range e.Ops {
		switch x, y := terms[i], terms[i+1]; {
		case op == syntax.NotEqual:
			return r.f.Place.Errorf("!= cannot limit an expectation").Fix("use =, <= or >=")
		case x.Known && y.Known:
			if op.Apply(x.Value, y.Value) != 1 {
				return r.f.Place.Errorf("%v %s %v is false", x.Value, op, y.Value).Fix("check the limits")
			}
		case y.Known:
			bounds[i].tighten(op, y.Value)
		case x.Known:
			bounds[i+1].tighten(mirrored[op], x.Value)
		case x.Kind == model.Mean && y.Kind == model.Mean:
			difference := unlimited
			difference.tighten(op, 0)
			r.addMoment(r.m.Graph.Sub(x.Node, y.Node), difference)
		default:
			return r.f.Place.Errorf("%s is compared with %s, and the limit of a spread or a conditional must be a number", r.f.Show(e.Terms[i]), r.f.Show(e.Terms[i+1])).
				Fix("use numbers and data on the other side")
		}
	}
	for i, t := range terms {
		if bounds[i] != unlimited {
			if err := r.addLimits(e.Terms[i], t, bounds[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) addMoment(f formula.Node, l limits) {
	r.parts = append(r.parts, NewMoment(r.f.Name, f, l.low, l.high))
}

func (r *reader) addLimits(e syntax.Expr, t model.Term, l limits) error {
	switch {
	case l.low > l.high:
		return r.f.Place.Errorf("the limits of %s are backwards: at least %v and at most %v", r.f.Show(e), l.low, l.high).Fix("swap them")
	case math.IsInf(l.low, 1) || math.IsInf(l.high, -1):
		return r.f.Place.Errorf("%s is required to be infinite", r.f.Show(e)).Fix("give a finite limit")
	case t.Kind == model.Mean:
		r.addMoment(t.Node, l)
		return nil
	case t.Kind == model.Conditional:
		if r.m.Graph.Range(t.Given).Hi == 0 {
			return r.f.Place.Errorf("the condition of %s never holds", r.f.Show(e)).Fix("check it against the ranges")
		}
		r.parts = append(r.parts, NewConditional(r.f.Name, r.m.Graph, t.Node, t.Given, l.low, l.high))
		return nil
	case l.high < 0 || l.low < 0 && !math.IsInf(l.low, -1):
		return r.f.Place.Errorf("a limit of %s is negative", r.f.Show(e)).Fix("a spread is 0 or more")
	}
	if t.Kind == model.Deviation {
		l.low, l.high = math.Copysign(l.low*l.low, l.low), l.high*l.high
	}
	r.parts = append(r.parts, spread{r.f.Name, Spread{F: t.Node, Low: l.low, High: l.high, Deviation: t.Kind == model.Deviation}})
	return nil
}
