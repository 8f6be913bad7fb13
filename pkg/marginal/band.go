package marginal

import (
	"context"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// A Band is the questions about the elements of one quantity. It serves one goroutine.
type Band struct {
	// Options are those of every element's search.
	Options bounds.Options

	study    *Study
	model    *model.Model
	question bounds.Question
	// element returns a quantity in a copy of the question's graph.
	element func(g *formula.Graph, index int) bounds.Quantity
}

// A Variation changes the question, as package insight asks.
type Variation struct {
	insight.Change
	Basis insight.Basis
	// After is the reduction after the candidate, if that is a vector of observations. The change's
	// value is then the index of an outcome.
	After *Reduction
}

// Band returns the questions about a quantity, given the study's reduction. The zero variation
// leaves the study as it is.
func (s *Study) Band(quantity int, r *Reduction, v Variation) (*Band, error) {
	statistic, f := s.joint.Quantities[quantity], s.forms[quantity]
	candidates, change := s.plainCandidate(v.Change)
	if change.Kind == insight.Outcomes { // the candidate takes the quantity's place
		f = nil
	}
	m, err := s.compile(f.normals(), candidates...)
	if err != nil {
		return nil, err
	}
	b, unknowns := &Band{study: s, model: m}, m.Unknowns()
	elements := m.Quantities
	if s.forms[quantity] == nil {
		if elements, _, _, err = m.Band(statistic.Entry); err != nil {
			return nil, err
		}
	}
	plain, proven := m.LogLikelihood, true
	if s.system != nil {
		t := s.system.terms(m.Graph, unknowns, r, 0)
		m.LogLikelihood, proven = m.Graph.Add(plain, t.logEvidence()), t.proven
	}
	if len(m.Graph.Domain()) != len(s.Rest.Scalars()) { // stored points lack the hidden variables
		v.Basis.Start = nil
	}
	if b.question, b.Options, err = change.Question(m, 0, v.Basis); err != nil {
		return nil, err
	}
	news := news{proven: true, moments: func(g *formula.Graph) func(int) moments {
		t := s.system.terms(g, unknowns, r, 0)
		return func(element int) moments { return t.moments(f, element) }
	}}
	if v.Kind == insight.Learned && candidates == nil {
		if err := s.observe(&news, m, plain, f, r, v); err != nil {
			return nil, err
		}
		insight.Observe(&b.question, news.logLikelihood)
	}
	normals := unknowns[len(unknowns)-f.normals():]
	for _, n := range normals {
		b.question.Hidden = append(b.question.Hidden, int(n))
	}
	b.Options.TrustCalls = s.system != nil
	if b.question.Estimated = !proven || !news.proven; b.question.Estimated {
		b.Options.ProofTolerance = max(b.Options.ProofTolerance, roughProof)
	}
	b.element = func(g *formula.Graph, index int) bounds.Quantity {
		switch {
		case change.Kind == insight.Outcomes:
			return b.question.Quantity
		case f == nil:
			return bounds.QuantityOf(elements[index])
		}
		q := bounds.QuantityOf(model.Quantity{Kind: statistic.Kind, Level: statistic.Level})
		q.Node, q.Scatter = f.value(g, news.moments(g), index, normals)
		q.Lognormal = f.closed.lognormal && q.Scatter != nil
		return q
	}
	return b, nil
}

// roughProof is how closely a search shows that it has missed nothing, where that proves no bound.
const roughProof = 1e-4

// Question returns the question about one element, in a graph of its own.
func (b *Band) Question(element int) bounds.Question {
	q := b.question
	q.Graph = q.Graph.Clone()
	q.Quantity = b.element(q.Graph, element)
	return q
}

// Scalars returns the values of the scalars of [Study.Rest] at a point of a question's graph.
func (b *Band) Scalars(point []float64) []float64 {
	return b.model.ScalarsAt(point)[:len(b.study.Rest.Scalars())]
}

// Reference returns an element's value under the study's own prior, and the evaluations spent.
func (b *Band) Reference(ctx context.Context, element int) (_ quadrature.Mean, evaluations int64, _ error) {
	if b.model.NoReference != "" {
		return quadrature.Mean{Reason: b.model.NoReference}, 0, nil
	}
	q := b.Question(element)
	p := bounds.Posterior{Graph: q.Graph, LogPrior: b.model.LogPrior, LogLikelihood: q.LogLikelihood, Support: constraints.Of(q.Constraints).Support}
	means, err := p.References(ctx, []bounds.Quantity{q.Quantity})
	if err != nil {
		return quadrature.Mean{}, 0, err
	}
	return means[0], p.Evaluations, nil
}
