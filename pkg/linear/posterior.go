package linear

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// The methods of a linear Gaussian posterior.
const (
	Auto     = "auto"
	Exact    = "exact"
	Cholesky = "cholesky"
	RTO      = "rto"
)

var purposes = map[string]gaussian.Purpose{Auto: gaussian.Auto, Exact: gaussian.Exact, Cholesky: gaussian.Cholesky, RTO: gaussian.RTO}

// Posterior is all that is known of a study's posterior without draws. It is safe for concurrent use.
type Posterior struct {
	*gaussian.Posterior
	model *Model
	// Method is never Auto.
	Method, reason string
	// variances is nil if they are left to the draws, and so is the Value of a quantity.
	variances     []float64
	quantities    []summary.Quantity
	logEvidence   *summary.Estimate
	whyNoEvidence string
	notes         []string
}

// choose returns the problem of a model that has no hyperparameters, and the form that a method takes.
func (m *Model) choose(method string) (gaussian.Problem, gaussian.Form, error) {
	problem, err := m.Problem(m.Joint.Evaluator(), nil)
	if err != nil {
		return problem, 0, err
	}
	purpose, known := purposes[method]
	if !known {
		return problem, 0, fmt.Errorf("%q is not a method of a linear Gaussian posterior", method)
	}
	if purpose == gaussian.RTO && m.FewDraws {
		purpose = gaussian.Few
	}
	flat := 0
	for k, b := range problem.Prior {
		if block := &m.Joint.Blocks[k]; b.Covariance == nil {
			if flat += b.Size; flat > len(problem.Data) {
				return problem, 0, block.Place.Errorf("the posterior is improper: %d unknowns have no prior, and there are %d observations", flat, len(problem.Data)).Fix("give %s a prior", block.Name)
			}
		}
	}
	form, err := gaussian.Choose(problem, purpose)
	return problem, form, m.Explain(err)
}

// Check refuses, without solving anything, what Solve is bound to refuse.
func (m *Model) Check(method string) error {
	_, _, err := m.choose(method)
	return err
}

// Solve finds the posterior of a model from Recognise.
func (m *Model) Solve(ctx context.Context, method string) (*Posterior, error) {
	problem, form, err := m.choose(method)
	if err != nil {
		return nil, err
	}
	p := &Posterior{model: m, Method: method}
	if p.Posterior, err = gaussian.Solve(ctx, problem, form); err != nil {
		if _, leaner, _ := m.choose(RTO); leaner == gaussian.Iterative && form != leaner && errors.As(err, new(*machine.MemoryError)) {
			err = fmt.Errorf("%w, or use method rto, which forms no matrix", err)
		}
		return nil, m.Explain(err)
	}
	if method == Auto {
		p.Method, p.reason = Exact, "the study is linear and Gaussian"
		if p.Form == gaussian.Iterative {
			p.Method, p.reason = RTO, p.reason+", but too large for exact standard deviations"
		}
	}
	if p.Method == Exact {
		if p.variances, err = p.Variances(ctx); err != nil {
			return nil, m.Explain(err)
		}
	}
	p.weigh()
	for _, s := range m.Joint.Quantities {
		q, err := p.quantity(ctx, s)
		if err != nil {
			return nil, m.Explain(err)
		}
		p.quantities = append(p.quantities, q)
	}
	return p, nil
}

// weigh finds the evidence, with the lines that involve no unknown.
func (p *Posterior) weigh() {
	j := p.model.Joint
	switch {
	case !p.model.Proper():
		p.whyNoEvidence = "there is no evidence, since an unknown has no prior"
	case p.Form == gaussian.Iterative:
		p.whyNoEvidence = "the evidence needs a factorisation, and the problem was solved without one"
	default:
		p.logEvidence = &summary.Estimate{Value: p.LogEvidence}
		for i, line := range j.Lines {
			if !slices.Contains(p.model.Lines, i) {
				p.logEvidence.Value += j.Evaluator().Log(line.LogDensity, p.Mean, nil)
			}
		}
	}
}

// NeedsDraws reports whether Summary needs a tally of draws.
func (p *Posterior) NeedsDraws() bool {
	return p.variances == nil || slices.ContainsFunc(p.quantities, func(q summary.Quantity) bool { return q.Value == nil })
}

// Sample fills a batch with independent draws.
func (p *Posterior) Sample(ctx context.Context, batch []float64, rng *rand.Rand) error {
	return p.model.Explain(p.Draw(ctx, batch, rng))
}

// Summary reports the posterior, with intervals at a level. The tally may be nil unless NeedsDraws.
func (p *Posterior) Summary(level float64, t *Tally) *summary.Summary {
	sd := slices.Clone(p.variances)
	if sd == nil {
		for _, sum := range t.Squares {
			sd = append(sd, sum/float64(t.Draws))
		}
	}
	for i, v := range sd {
		sd[i] = math.Sqrt(v)
	}
	s := summary.Gaussian(p.Mean, sd, level)
	s.Method, s.Reason, s.LogEvidence = p.Method, p.reason, p.logEvidence
	s.Quantities, s.Notes = slices.Clone(p.quantities), slices.Clone(p.notes)
	if p.logEvidence == nil {
		s.Notes = append(s.Notes, p.whyNoEvidence)
	}
	if p.Rounding > 1e-6 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the problem is so ill-conditioned that rounding may have moved the results by a share of %.0e", p.Rounding))
	}
	if t != nil {
		p.addDraws(s, t)
	}
	return s
}
