package density

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// nothing is the logarithm of zero.
var nothing = math.Inf(-1)

// share is a measure, summed up by its mass and the means of some functions.
type share struct {
	// Log is the logarithm of the mass, and Error that logarithm's error.
	Log, Error float64
	Means      []quadrature.Average
}

// without returns what is left of h when a part of it is taken away.
func (h share) without(part share) share {
	gone := math.Exp(part.Log - h.Log)
	left := share{Log: h.Log + math.Log1p(-gone), Error: (h.Error + gone*part.Error) / (1 - gone)}
	for i, a := range h.Means {
		b := part.Means[i]
		left.Means = append(left.Means, quadrature.Average{
			Value: (a.Value - gone*b.Value) / (1 - gone),
			Size:  math.Abs(a.Size-gone*b.Size) / (1 - gone),
			Error: (a.Error + gone*b.Error + gone*left.Error*math.Abs(a.Value-b.Value)) / (1 - gone),
		})
	}
	return left
}

// base holds the integrals under the base prior, and what is derived from them.
type base struct {
	// Prior has the means of the moments, and Posterior that of the quantity. Their
	// masses are divided by the prior's, whose logarithm is LogMass.
	Prior, Posterior share
	LogMass          float64
	// Improper is set if the prior's mass is not known. It is then taken as 1.
	Improper bool
	// Centre is taken from the quantity, and Centres from the moments, in every
	// integral. Each is 0 unless the function varies little beside its mean.
	Centre  float64
	Centres []float64
	// Spread is the quantity's mean distance from its mean.
	Spread float64
}

// integralError says why an integral could not be had.
type integralError string

func (e integralError) Error() string { return string(e) }

// accuracy is the relative error that each integral aims for.
func (s *search) accuracy() float64 { return max(1e-13, min(s.options.Tolerance/100, 1e-8)) }

// integrate weighs a density, and finds the means of functions less their centres.
func (s *search) integrate(f formulas, logDensity formula.Node, functions []formula.Node, centres []float64) (share, error) {
	p := quadrature.Problem{Graph: f.Graph, LogDensity: logDensity, Support: f.support}
	for i, n := range functions {
		p.Quantities = append(p.Quantities, f.minus(n, centres[i]))
	}
	mass, means, err := quadrature.Integrate(context.Background(), p, s.accuracy(), quadrature.Options{})
	s.Evaluations += mass.Evaluations
	if err == nil && mass.Reason != "" {
		err = integralError(mass.Reason)
	}
	return share{mass.Log - s.LogMass, mass.Error, means}, err
}

// survey integrates over the whole support, and chooses the functions' centres.
func (s *search) survey(f formulas, logDensity formula.Node, functions []formula.Node) (whole share, centres, spreads []float64, err error) {
	centres, spreads = make([]float64, len(functions)), make([]float64, len(functions))
	if whole, err = s.integrate(f, logDensity, functions, centres); err != nil || len(functions) == 0 {
		return whole, centres, spreads, err
	}
	for i, m := range whole.Means {
		if centres[i] = m.Value; m.Size == 0 && whole.Log > nothing {
			if err := confirmZero(f, logDensity, functions[i]); err != nil {
				return whole, centres, spreads, err
			}
		}
	}
	again, failure := s.integrate(f, logDensity, functions, centres)
	for i, m := range whole.Means {
		if spreads[i] = m.Size; failure == nil {
			spreads[i] = again.Means[i].Size
		}
		const slight = 0.01
		if spreads[i] < slight*math.Abs(m.Value) {
			whole.Means[i] = again.Means[i]
		} else {
			centres[i] = 0
		}
	}
	return whole, centres, spreads, nil
}

// confirmZero makes sure that a function which seems to vanish is not an event too
// small to find.
func confirmZero(f formulas, logDensity, function formula.Node) error {
	p := quadrature.Problem{Graph: f.Graph, LogDensity: logDensity, Support: f.support, Quantities: []formula.Node{function}}
	result, err := quadrature.Expect(context.Background(), p, quadrature.Options{})
	if err == nil && result.Means[0].Reason != "" {
		return integralError(result.Means[0].Reason)
	}
	return err
}

// weighBase integrates the base prior and its posterior.
func (s *search) weighBase() error {
	f := s.formulas.fresh()
	prior, centres, _, err := s.survey(f, f.logPrior, f.moments)
	if err == nil && !(prior.Error < quadrature.Accuracy) {
		err = integralError("its mass could not be found accurately, and may be infinite")
	}
	switch {
	case err != nil && len(s.rows) > 0:
		return fmt.Errorf("cannot integrate the prior and the constrained moments under it: %w", err)
	case err != nil: // a ratio of densities needs no normaliser
		s.Improper = true
	case prior.Log == nothing:
		return integralError("the prior gives no mass to the values that meet the support constraints")
	default:
		s.LogMass, s.Prior, s.Centres = prior.Log, share{0, prior.Error, prior.Means}, centres
	}
	posterior, centres, spreads, err := s.survey(f, f.Add(f.logPrior, f.logLikelihood), []formula.Node{f.quantity})
	const rough = 1e-3
	if err == nil && !(posterior.Error < rough) {
		err = integralError("its mass could not be found accurately, and may be infinite")
	}
	if err != nil {
		return fmt.Errorf("cannot find the quantity under the prior's own posterior: %w", err)
	}
	if posterior.Log == nothing {
		return robust.ErrNoEvidence
	}
	s.Posterior, s.Centre, s.Spread = posterior, centres[0], spreads[0]
	return nil
}

// posterior sums up the posterior of a measure that need not be normalised.
type posterior struct {
	LogEvidence float64
	// Mean is that of the quantity less its centre, Size that of its magnitude, and
	// Error the mean's error.
	Mean, Size, Error float64
	// Doubt is the evidence's relative error.
	Doubt float64
}

func (h share) posterior() posterior {
	m := h.Means[0]
	return posterior{h.Log, m.Value, m.Size, m.Error, h.Error}
}

// plus adds weight times another measure.
func (p posterior) plus(weight float64, q posterior) posterior {
	if q.LogEvidence += math.Log(weight); q.LogEvidence > p.LogEvidence {
		p, q = q, p
	}
	if q.LogEvidence == nothing {
		return p
	}
	ratio := math.Exp(q.LogEvidence - p.LogEvidence)
	mix := func(a, b float64) float64 { return (a + ratio*b) / (1 + ratio) }
	misweighted := ratio / (1 + ratio) / (1 + ratio) * (p.Doubt + q.Doubt) * math.Abs(p.Mean-q.Mean)
	return posterior{p.LogEvidence + math.Log1p(ratio), mix(p.Mean, q.Mean), mix(p.Size, q.Size), mix(p.Error, q.Error) + misweighted, mix(p.Doubt, q.Doubt)}
}

// column is a multiple of the base prior that lies within the limits.
type column struct {
	// Prices say where it is at the upper limit. The first column has none: it is
	// the base prior itself.
	Prices    prices
	Posterior posterior
	Mass      float64
	// Rows holds each row's integral, and Errors their errors.
	Rows, Errors []float64
}

// add adds to c weight times a part of the base prior.
func (s *search) add(c *column, weight float64, prior, posterior share) {
	c.Posterior = c.Posterior.plus(weight, posterior.posterior())
	mass := weight * math.Exp(prior.Log)
	c.Mass += mass
	for i, r := range s.rows {
		m := quadrature.Average{Value: 1}
		if r.moment != totalMass {
			m = prior.Means[r.moment]
			m.Value += s.Centres[r.moment] - r.limit
		}
		// Two rows that differ by mere rounding would make a singular basis.
		least := s.accuracy() / 1000 * (m.Size + math.Abs(m.Value))
		c.Rows[i] += mass * r.sign * m.Value
		c.Errors[i] += mass * max(least, m.Error+prior.Error*math.Abs(m.Value))
	}
}

// multiple returns the column of weight times the base prior.
func (s *search) multiple(weight float64) column {
	c := column{Posterior: posterior{LogEvidence: nothing}, Rows: make([]float64, len(s.rows)), Errors: make([]float64, len(s.rows))}
	for i, r := range s.rows {
		if r.moment == totalMass {
			c.Rows[i] = -r.sign
		}
	}
	s.add(&c, weight, s.Prior, s.Posterior)
	return c
}

// part integrates over an event, given the same integrals over the whole support.
func (s *search) part(f formulas, event formula.Node, whole share, logDensity formula.Node, functions []formula.Node, centres []float64) (share, error) {
	within, err := s.integrate(f.given(event), logDensity, functions, centres)
	if why := integralError(""); errors.As(err, &why) { // the other side of the edge may be easier
		if rest, err := s.integrate(f.given(f.Not(event)), logDensity, functions, centres); err == nil && rest.Log < whole.Log-0.01 {
			return whole.without(rest), nil
		}
	}
	return within, err
}

// baseMultiple is the first column's multiple of the base prior.
func (s *search) baseMultiple() float64 { return max(s.low, min(1, s.high)) }

// extreme returns the column that gains most at the prices.
func (s *search) extreme(p prices) (column, error) {
	if c, ok := s.lookUp(p); ok {
		return c, nil
	}
	c := s.multiple(s.low)
	if c.Prices = p; s.low == s.high {
		return c, nil
	}
	f := s.formulas.fresh()
	raised := s.raised(f, p)
	posterior, err := s.part(f, raised, s.Posterior, f.Add(f.logPrior, f.logLikelihood), []formula.Node{f.quantity}, []float64{s.Centre})
	prior := share{Log: nothing}
	if err == nil && !s.Improper {
		prior, err = s.part(f, raised, s.Prior, f.logPrior, f.moments, s.Centres)
	}
	if err == nil {
		s.add(&c, s.high-s.low, prior, posterior)
	}
	return c, err
}
