package marginal

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// involvesField reports whether a candidate is an observation that does.
func (s *Study) involvesField(candidate int) bool {
	law := s.joint.Candidates[candidate].Observation
	return law != nil && slices.ContainsFunc(law.Args, func(arg *model.Expr) bool { return arg.DependsOn(s.field...) })
}

// IsVector reports whether a candidate observes many numbers. Its outcomes are then those of [Study.After].
func (s *Study) IsVector(candidate int) bool {
	law := s.joint.Candidates[candidate].Observation
	return law != nil && (law.Len > 1 || law.Family == "mvnormal")
}

// newObservation returns the form of a candidate's mean, if it observes one number of the field.
func (s *Study) newObservation(candidate int) (*form, error) {
	c := &s.joint.Candidates[candidate]
	switch {
	case c.Of != nil && c.Of.DependsOn(s.field...):
		return nil, c.Place.Errorf("the candidate %s is information on the prior of %s, which is integrated out", c.Name, s.fieldName()).
			Fix("state it on the parameters of that prior, or observe the field, as in normal(%s[0], 0.1)", s.fieldName())
	case !s.involvesField(candidate):
		return nil, nil
	}
	if cause := s.linear.NotGaussian(c.Observation); cause != "" {
		return nil, s.refuse(c.Place, "the candidate "+c.Name+" "+cause)
	}
	if s.IsVector(candidate) {
		_, err := s.newSystem(c)
		return nil, err
	}
	law := newGaussian(c.Observation, c.Entry)
	f, err := s.newForm(c.Entry, law.mean, model.Quantile)
	if err != nil {
		return nil, err
	}
	sd, ok := s.outline(law.spread)
	if !ok || f.numeric > 0 || f.closed.lognormal {
		return nil, c.Place.Errorf("the candidate %s is too intricate to forecast", c.Name).Fix("make its mean a sum of multiples of linear summaries of the field, and its sd a formula of scalars")
	}
	f.noise = sd
	return f, nil
}

// plainCandidate returns the candidate of a change, if the rest can compile it, and the change as the rest sees it.
func (s *Study) plainCandidate(c insight.Change) ([]study.Entry, insight.Change) {
	switch {
	case c.Kind != insight.Learned && c.Kind != insight.Outcomes:
		return nil, c
	case s.involvesField(c.Index) || s.IsVector(c.Index):
		return nil, insight.Change{}
	}
	entry := s.joint.Candidates[c.Index].Entry
	c.Index = 0
	return []study.Entry{entry}, c
}

func (s *Study) checkCandidates(m *model.Model) error {
	for i, c := range s.joint.Candidates {
		candidates, _ := s.plainCandidate(insight.Change{Kind: insight.Learned, Index: i})
		if candidates == nil {
			if !m.HasPrior {
				return insight.NoPrior(m, c.Entry)
			}
			continue
		}
		with, err := s.compile(0, candidates...)
		if err == nil {
			err = insight.Check(with, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// news is what a question becomes once an observation is made.
type news struct {
	logLikelihood formula.Node
	moments       func(*formula.Graph) func(element int) moments
	proven        bool
}

// observe updates the news with an outcome that the rest cannot compile. plain is the rest's own log-likelihood.
func (s *Study) observe(n *news, m *model.Model, plain formula.Node, f *form, r *Reduction, v Variation) error {
	g, unknowns, c := m.Graph, m.Unknowns(), &s.joint.Candidates[v.Index]
	switch observed := s.observations[v.Index]; {
	case observed != nil:
		t := s.system.terms(g, unknowns, r, 0)
		p := t.forecast(observed)
		n.logLikelihood = g.Add(m.LogLikelihood, t.logDensity(p, v.Value))
		n.moments = func(g *formula.Graph) func(int) moments {
			t := s.system.terms(g, unknowns, r, 0)
			return func(element int) moments { return t.after(f, element, p, v.Value) }
		}
	case s.involvesField(v.Index):
		y, err := s.newSystem(c)
		if err != nil {
			return err
		}
		t := y.terms(g, unknowns, v.After, int(v.Value))
		n.logLikelihood, n.proven = g.Add(plain, t.logEvidence()), t.proven
		n.moments = func(g *formula.Graph) func(int) moments {
			t := y.terms(g, unknowns, v.After, int(v.Value))
			return func(element int) moments { return t.moments(f, element) }
		}
	default:
		logDensity, err := m.Observed(c.Entry, v.After.Outcomes()[int(v.Value)])
		n.logLikelihood = g.Add(m.LogLikelihood, logDensity)
		return err
	}
	return nil
}

// Predict is [insight.Predict] for a candidate that observes one number.
func (s *Study) Predict(ctx context.Context, candidate int, r *Reduction) (_ insight.Range, evaluations int64, _ error) {
	candidates, _ := s.plainCandidate(insight.Change{Kind: insight.Outcomes, Index: candidate})
	m, t, err := s.posterior(r, candidates...)
	switch {
	case err != nil:
		return insight.Range{}, 0, err
	case candidates != nil:
		return insight.Predict(ctx, m, 0)
	}
	p := t.forecast(s.observations[candidate])
	return insight.PredictNormal(ctx, m, p.mean, t.Apply(formula.Sqrt, p.variance))
}

// Predicts reports whether a change is answered by [Study.Predict].
func (s *Study) Predicts(c insight.Change) bool {
	return c.Kind == insight.Outcomes && s.joint.Candidates[c.Index].Observation != nil
}

// posterior returns the model of the rest with the field's evidence in its likelihood.
func (s *Study) posterior(r *Reduction, candidates ...study.Entry) (m *model.Model, t *terms, err error) {
	if m, err = s.compile(0, candidates...); err == nil && s.system != nil {
		t = s.system.terms(m.Graph, m.Unknowns(), r, 0)
		m.LogLikelihood = m.Graph.Add(m.LogLikelihood, t.logEvidence())
	}
	return m, t, err
}

// After begins the reduction after a candidate that is a vector, for so many outcomes. These are drawn
// from its posterior predictive under the study's own prior. All candidates see the same draws
// of the unknowns, which makes their comparison fair.
func (s *Study) After(candidate, outcomes int, r *Reduction) (*Reducer, error) {
	c := &s.joint.Candidates[candidate]
	reducer := &Reducer{draw: func(ctx context.Context) ([][]float64, error) { return s.draw(ctx, c, outcomes, r) }}
	var err error
	if s.involvesField(candidate) {
		reducer.system, err = s.newSystem(c)
	}
	return reducer, err
}

func (s *Study) draw(ctx context.Context, c *model.Statistic, count int, r *Reduction) ([][]float64, error) {
	m, _, err := s.posterior(r)
	if err != nil {
		return nil, err
	}
	list, err := constraints.Read(m)
	if err != nil {
		return nil, err
	}
	g, random := m.Graph, rand.New(rand.NewPCG(s.Rest.Seed, 0))
	chain, ok := newSlicer(g, g.Add(m.LogPrior, m.LogLikelihood), constraints.Of(list).Support, random)
	if !ok || m.NoReference != "" {
		return nil, c.Place.Errorf("the outcomes of %s cannot be drawn, because the study's own prior gives no posterior", c.Name).Fix("give each hyperparameter a prior or a narrower range")
	}
	v, x, outcomes := s.joint.Evaluator(), make([]float64, s.joint.Dim), make([][]float64, count)
	var field *linear.Worker
	for i := range outcomes {
		values := m.ScalarsAt(chain.next())
		for k, scalar := range s.scalarsOf(s.hyper) {
			x[scalar.index] = values[k]
		}
		if s.system != nil {
			if field == nil {
				field, err = s.fieldDrawer(ctx, x)
			}
			if err == nil {
				err = field.Draw(ctx, x, random)
			}
		}
		if outcomes[i] = make([]float64, c.Observation.Len); err == nil {
			err = v.Draw(rand.New(rand.NewPCG(s.Rest.Seed, uint64(1+i))), c.Observation, x, outcomes[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func (s *Study) fieldDrawer(ctx context.Context, x []float64) (*linear.Worker, error) {
	collapsed, err := s.linear.Collapse(ctx, x)
	if err != nil {
		return nil, err
	}
	return collapsed.Worker(), nil
}
