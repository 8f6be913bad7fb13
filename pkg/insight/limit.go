package insight

import (
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
)

// A Limit is a number in a constraint, as it was written, and a way to move it that
// may admit more priors. The number in an equality has one for each direction.
type Limit struct {
	// Term is its place among the compared terms and the arguments of the constraint.
	Term int
	// Value is 0 where two means are compared: the limit is then a number added to the
	// second. The rows of a column move together, and Value is the first.
	Value float64
	// Direction is +1 or -1.
	Direction int
}

// loosening gives the direction in which each argument of a class widens it.
var loosening = map[string][]int{
	"contamination":  {+1},
	"density_ratio":  {+1},
	"density_bounds": {-1, +1},
	"plausible":      {-1},
}

// Limits returns the limits of each constraint that is on. The model needs no
// likelihood, prior or quantities. The error is a study's.
func Limits(m *model.Model) ([][]Limit, error) {
	var all [][]Limit
	for _, f := range switchedOn(m) {
		var limits []Limit
		first := 0
		for _, part := range conjuncts(f.Expr) {
			more, err := limitsOf(m, f, part, first)
			if err != nil {
				return nil, err
			}
			limits, first = append(limits, more...), first+len(termsOf(part))
		}
		all = append(all, limits)
	}
	return all, nil
}

func switchedOn(m *model.Model) []model.Formula {
	var on []model.Formula
	for i, f := range m.Constraints {
		if !m.Study.Constraints[i].Off {
			on = append(on, f)
		}
	}
	return on
}

func conjuncts(e syntax.Expr) []syntax.Expr {
	if both, ok := e.(*syntax.Binary); ok && both.Op == syntax.And {
		return append(conjuncts(both.X), conjuncts(both.Y)...)
	}
	return []syntax.Expr{e}
}

// termsOf returns the parts of a condition that may be limits.
func termsOf(e syntax.Expr) []syntax.Expr {
	switch e := e.(type) {
	case *syntax.Chain:
		return e.Terms
	case *syntax.Call:
		if len(loosening[e.Name]) == len(e.Args) {
			return e.Args
		}
	}
	return nil
}

// limitsOf returns the limits in one condition, whose terms are counted from first.
func limitsOf(m *model.Model, f model.Formula, e syntax.Expr, first int) ([]Limit, error) {
	chain, isChain := e.(*syntax.Chain)
	if isChain {
		if statistical, err := m.HasStatistic(f, e); !statistical {
			return nil, err
		}
	}
	terms := make([]model.Term, len(termsOf(e)))
	for i, part := range termsOf(e) {
		rows, err := m.Terms(f, part)
		if err != nil {
			return nil, err
		}
		terms[i] = rows[0]
	}
	var limits []Limit
	add := func(i, direction int) {
		if limit := (Limit{first + i, terms[i].Value, direction}); numeric.Finite(limit.Value) && !slices.Contains(limits, limit) {
			limits = append(limits, limit)
		}
	}
	if !isChain {
		for i := range terms {
			add(i, loosening[e.(*syntax.Call).Name][i])
		}
		return limits, nil
	}
	for i, op := range chain.Ops {
		// For <=, the class grows as the right side rises or the left side falls.
		limit, direction := i+1, 1
		if terms[i].Known {
			if limit, direction = i, -1; terms[i+1].Known {
				continue
			}
		}
		if op != syntax.Greater && op != syntax.GreaterEqual {
			add(limit, direction)
		}
		if op != syntax.Less && op != syntax.LessEqual {
			add(limit, -direction)
		}
	}
	return limits, nil
}

// shifted returns a constraint with a number added to one of its terms.
func shifted(f model.Formula, term int, shift float64) model.Formula {
	var whole syntax.Expr
	for _, part := range conjuncts(f.Expr) {
		terms := slices.Clone(termsOf(part))
		if 0 <= term && term < len(terms) {
			span := terms[term].Where()
			terms[term] = &syntax.Binary{Span: span, Op: syntax.Add, X: terms[term], Y: &syntax.Number{Span: span, Value: shift}}
			switch e := part.(type) {
			case *syntax.Chain:
				part = &syntax.Chain{Span: e.Span, Ops: e.Ops, Terms: terms}
			case *syntax.Call:
				part = &syntax.Call{Span: e.Span, Name: e.Name, Args: terms}
			}
		}
		if term -= len(terms); whole != nil {
			part = &syntax.Binary{Span: f.Expr.Where(), Op: syntax.And, X: whole, Y: part}
		}
		whole = part
	}
	f.Expr = whole
	return f
}
