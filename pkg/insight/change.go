package insight

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// A Basis is what the changes take over from the answer to the study as it is.
type Basis struct {
	// LogThreshold is the least log evidence of a plausible prior, if the class has one.
	// It stays fixed, so that a constraint can only narrow the class.
	LogThreshold *float64 `cbor:"1,keyasint,omitempty"`
	// Start holds the atoms of the extreme priors.
	Start [][]float64 `cbor:"2,keyasint,omitempty"`
}

// Predicts reports whether the change is answered by [Predict], and has no question.
func (c Change) Predicts(m *model.Model) bool {
	return c.Kind == Outcomes && m.Candidates[c.Index].Observation != nil
}

// Question returns what the change makes of the question about one quantity. It fails
// if a limit is moved to where it makes no sense.
func (c Change) Question(m *model.Model, quantity int, basis Basis) (bounds.Question, bounds.Options, error) {
	q, options, err := bounds.FromModel(m, quantity)
	if err != nil {
		return q, options, err
	}
	options.Only, options.Start, q.LogThreshold = c.Only, basis.Start, basis.LogThreshold
	alpha := constraints.Of(q.Constraints).Plausible
	switch c.Kind {
	case Without:
		for i, off := range slices.Backward([]byte(c.Off)) {
			if off == '1' {
				q.Constraints = slices.Delete(q.Constraints, i, i+1)
			}
		}
	case Moved:
		options.ProofTolerance = roughProof
		if options.Tolerance = min(options.Tolerance, TightTolerance); c.Value != 0 {
			q.Constraints[c.Index], err = constraints.ReadOne(m, shifted(switchedOn(m)[c.Index], c.Term, c.Value))
		} else if isLinear(m, q) {
			options.Tolerance = min(options.Tolerance, rateTolerance)
		}
	case Learned, Outcomes:
		err = c.experiment(m, &q)
	}
	if err != nil {
		return q, options, err
	}
	if changed := constraints.Of(q.Constraints).Plausible; q.LogThreshold != nil && changed > 0 {
		q.LogThreshold = new(*q.LogThreshold + math.Log(changed/alpha))
	}
	return q, options, nil
}

func (c Change) experiment(m *model.Model, q *bounds.Question) error {
	g, candidate := m.Graph, m.Candidates[c.Index]
	switch {
	case c.Kind == Outcomes:
		pinThreshold(q)
		q.LogLikelihood, q.Quantity = g.Const(0), bounds.QuantityOf(model.Quantity{Kind: candidate.Kind, Node: candidate.Node})
	case candidate.Observation != nil:
		Observe(q, g.Add(q.LogLikelihood, candidate.Observation.LogDensity(c.Value)))
	default:
		f, span := candidate.Formula, candidate.Expr.Where()
		f.Expr = &syntax.Chain{Span: span, Ops: []syntax.Op{syntax.Equal}, Terms: []syntax.Expr{f.Expr, &syntax.Number{Span: span, Value: c.Value}}}
		learned, err := constraints.ReadOne(m, f)
		q.Constraints = append(q.Constraints, learned)
		return err
	}
	return nil
}

// Observe gives a question the log-likelihood of more data, and keeps its class of priors.
func Observe(q *bounds.Question, logLikelihood formula.Node) {
	pinThreshold(q)
	q.LogLikelihood = logLikelihood
}

// pinThreshold makes plausibility a moment of the present likelihood, so that the
// class stays the same when the question's likelihood changes.
func pinThreshold(q *bounds.Question) {
	if q.LogThreshold != nil {
		q.Constraints, q.LogThreshold = append(q.Constraints, pinned{scaledLikelihood(*q)}), nil
	}
}

// scaledLikelihood returns the likelihood over the question's threshold.
func scaledLikelihood(q bounds.Question) formula.Node {
	g := q.Graph
	return g.Apply(formula.Exp, g.Sub(q.LogLikelihood, g.Const(*q.LogThreshold)))
}

// pinned stands in for the plausibility of the constraints before it.
type pinned struct{ scaledLikelihood formula.Node }

func (pinned) Name() string { return "plausible" }

func (p pinned) Restrict(class *constraints.Class) {
	class.Plausible = 0
	class.Moments = append(class.Moments, constraints.Moment{F: p.scaledLikelihood, Low: 1, High: math.Inf(1)})
}

// Answer returns the range that a search on a change's question has found, or the
// error with which it ended.
func Answer(found robust.Range, err error, tolerance float64) Range {
	if _, undefined := errors.AsType[*formula.UndefinedError](err); undefined {
		return Unsolved(Undefined)
	}
	switch {
	case errors.Is(err, robust.ErrNoEvidence), err == nil && found.Conflict != nil:
		return Infeasible()
	case err != nil:
		return Unsolved(err.Error())
	}
	for _, b := range []*robust.Bound{&found.Lower, &found.Upper} {
		if b.Status == robust.Searching { // the side that was not asked for
			b.Status = robust.Stopped
		}
	}
	return NewRange(found.Lower, found.Upper, tolerance)
}

// Undefined is the reason why a class that lets the prior go too far has no range.
const Undefined = "a formula is undefined where the prior may then go"

// Direct returns the range of one of a model's quantities, and a solver that
// answers changes to it at once. The solver is not safe for concurrent use.
func Direct(m *model.Model, quantity int) (Range, Solver, error) {
	q, options, err := bounds.FromModel(m, quantity)
	if err != nil {
		return Range{}, nil, err
	}
	var surveys blackbox.Surveys
	now, err := surveys.Solve(m, q, options)
	if err != nil {
		return Range{}, nil, err
	}
	var basis Basis
	if !math.IsNaN(now.LogThreshold) {
		basis.LogThreshold = &now.LogThreshold
	}
	for _, atom := range slices.Concat(now.Lower.Witness, now.Upper.Witness) {
		basis.Start = append(basis.Start, atom.At)
	}
	solve := func(c Change) Range {
		if c.Predicts(m) {
			r, _, err := Predict(context.Background(), m, c.Index)
			if err != nil {
				return Unsolved(err.Error())
			}
			return r
		}
		var found bounds.Answer
		q, options, err := c.Question(m, quantity, basis)
		if err == nil {
			found, err = surveys.Solve(m, q, options)
		}
		r := Answer(found.Range, err, options.Tolerance)
		if err == nil {
			r.Rates = c.Rates(m, q, found.Range)
		}
		return r
	}
	known := map[Change]Range{}
	present := Answer(now.Range, nil, options.Tolerance)
	present.Slack = Slack(q.Graph, q.Constraints, [2][]robust.Atom{now.Lower.Witness, now.Upper.Witness})
	return present, func(c Change) Range {
		if _, ok := known[c]; !ok {
			known[c] = solve(c)
		}
		return known[c]
	}, nil
}

// Check refuses a candidate whose outcomes cannot be had, or cannot be solved
// together with the constraints. Its error is a [*study.Error].
func Check(m *model.Model, quantity int) error {
	for i, candidate := range m.Candidates {
		if candidate.Observation != nil {
			if !m.HasPrior {
				return NoPrior(m, candidate.Entry)
			}
			continue
		}
		q, _, err := Change{Kind: Learned, Index: i, Value: 0.5}.Question(m, quantity, Basis{})
		if err != nil {
			return err
		}
		if err := bounds.Check(q); err != nil {
			return candidate.Place.Errorf("the candidate %s cannot join the constraints: %v", candidate.Name, err).Fix("remove it, or change the constraints")
		}
	}
	return nil
}

// NoPrior returns the refusal of a candidate that is an observation, in a study without a prior.
func NoPrior(m *model.Model, candidate study.Entry) error {
	return candidate.Place.Errorf("the candidate %s is an observation, and with no prior its outcomes cannot be predicted", candidate.Name).
		Fix("add a prior, as in prior: {%s: \"normal(0, 1)\"}", m.Study.Unknowns[0].Name)
}
