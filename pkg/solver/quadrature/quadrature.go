// Package quadrature computes posterior means of formulas to a relative
// accuracy of 1e-7, or says why that cannot be had.
//
// It integrates one unknown inside another, each by an adaptive Gauss-Lobatto
// rule on the logarithm's scale, so that no density is too small or too large.
// The edges of events are located and never integrated across. Interval
// arithmetic checks the stretches that the samples call empty or smooth, and so
// finds spikes that no sample touched. Unknowns that are independent under the
// posterior are integrated apart.
//
// Errors are estimated, not proven. The same problem gives the same bits.
package quadrature

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

const (
	// Accuracy is the greatest relative error of a mean that has a value.
	Accuracy = 1e-7
	// DefaultBudget is about two seconds of work.
	DefaultBudget = 2500e6

	// usualTolerance is what each integral aims for. Where a mean is small by
	// cancellation they aim lower, down to finestTolerance.
	usualTolerance  = Accuracy / 10
	finestTolerance = 1e-14
)

// The reasons that are faults of the problem, rather than limits of quadrature.
const (
	Massless = "the posterior does not exist: the prior gives no mass to values that fit the data and the support constraints"
	Improper = "the posterior is improper: its mass does not die away towards an end of the range, as far as 1e50; give a proper prior or a finite range"
	Diverges = "the mean does not exist, or rests on a tail that dies away too slowly to be summed"
)

// Problem asks for the mean of each quantity under the density
// exp(LogDensity), which need not be normalised, on the part of the variables'
// ranges where every event in Support holds. Integer variables are summed over.
type Problem struct {
	Graph      *formula.Graph
	LogDensity formula.Node
	Support    []formula.Node
	Quantities []formula.Node
}

// Options limit the work. The zero value is the default.
type Options struct {
	// Budget counts evaluations, each weighted by the length of its formula.
	Budget int64
}

// Mean is one quantity's posterior mean, or the reason why it has none.
type Mean struct {
	// Value is within Accuracy of the mean, relative to it. A mean that
	// cancellation leaves too small to tell from zero is given as 0.
	Value float64
	// Error estimates the absolute error of Value.
	Error float64
	// Reason says in plain words why there is no value. It is empty if there is one.
	Reason string
}

// Result holds a mean for each quantity, in order.
type Result struct {
	Means []Mean
	// Evaluations counts the points and boxes at which a formula was evaluated.
	Evaluations int64
}

// Expect solves the problem. It adds nodes to the graph, which must not be in
// use elsewhere meanwhile. The error is the context's, or a
// [*formula.UndefinedError] for a formula that has no value where there is mass.
func Expect(ctx context.Context, p Problem, options Options) (Result, error) {
	budget := options.Budget
	if budget <= 0 {
		budget = DefaultBudget
	}
	s := &solver{Problem: p, meter: meter{ctx: ctx}}
	means := make([]Mean, len(p.Quantities))

	// Every mean needs the normalising constants, which may take half the work.
	s.limit = budget / 2
	shared := s.normalise()
	for i, q := range p.Quantities {
		err := shared
		if err == nil {
			s.limit = s.spent + (budget-s.spent)/int64(len(means)-i)
			means[i], err = s.mean(q)
		}
		if why := refusal(""); errors.As(err, &why) {
			means[i] = Mean{Reason: string(why)}
		} else if err != nil {
			return Result{}, err
		}
	}
	return Result{means, s.evaluations}, nil
}

// refusal is the reason why a mean has no value.
type refusal string

func (r refusal) Error() string { return string(r) }

// meter counts work, and ends it at the limit or when the context is done.
type meter struct {
	ctx          context.Context
	spent, limit int64
	evaluations  int64
	nextLook     int64
	// stop, once set, unwinds the integral in hand.
	stop error
	// highest is the sample with the greatest log-density so far, which is height.
	highest []float64
	height  float64
}

// charge counts evaluations and their work.
func (m *meter) charge(evaluations, costOfEach int) {
	m.evaluations += int64(evaluations)
	m.spend(int64(evaluations) * int64(costOfEach))
}

// spend counts work, in units of about one addition.
func (m *meter) spend(work int64) {
	const betweenLooks = 1 << 18
	m.spent += work
	if m.stop == nil && m.spent >= m.nextLook {
		m.stop, m.nextLook = m.ctx.Err(), m.spent+betweenLooks
	}
	if m.stop == nil && m.spent > m.limit {
		m.stop = refusal("the integral was not accurate enough within the budget of evaluations")
	}
}

type solver struct {
	Problem
	meter
	factors []*factor
	// trusting is set if an integrand that is nowhere found to differ from 0 counts as 0.
	trusting bool
	// outermost holds the variable, if any, that must be integrated last.
	outermost formula.VariableSet
	// outer is the outermost level of the last integral.
	outer *level
}

// normalise splits the density into factors and integrates each.
func (s *solver) normalise() error {
	var err error
	if s.factors, err = factorise(s.Problem); err != nil {
		return err
	}
	for _, f := range s.factors {
		if err := s.weigh(f, usualTolerance); err != nil {
			return err
		}
	}
	return nil
}

// weigh finds a factor's mass, unless that was done to this tolerance already.
func (s *solver) weigh(f *factor, tolerance float64) error {
	if f.tolerance != 0 && f.tolerance <= tolerance {
		return nil
	}
	mass, err := s.integrate([]*factor{f}, s.Graph.Const(1), s.Graph.Const(1), tolerance)
	switch {
	case err != nil:
		return err
	case mass.size == nothing && mass.error == nothing:
		return refusal(Massless)
	case mass.flaw == endless && !mass.within(Accuracy/2):
		return refusal(Improper)
	case !mass.usable():
		return mass.flaw.refusal()
	}
	f.logMass, f.doubt = mass.size+elementary.Log(mass.share), elementary.Exp(mass.error-mass.size)
	f.flaw, f.tolerance = mass.flaw, tolerance
	return nil
}

func (s *solver) mean(q formula.Node) (Mean, error) {
	m, err := s.sum(q, 0, usualTolerance)
	if err != nil {
		return Mean{}, err
	}
	cancelled := m.error > Accuracy*math.Abs(m.value) && m.error <= Accuracy*m.size
	again := m
	switch {
	case cancelled && math.Abs(m.value) > finestTolerance*m.size:
		again, err = s.sum(q, 0, max(finestTolerance, usualTolerance*math.Abs(m.value)/m.size))
	case m.error > Accuracy*m.size:
		// Under a sharp posterior, a noisy density gives a quantity's small distance
		// from the first estimate well enough.
		again, err = s.sum(q, m.value, usualTolerance)
	}
	if why := refusal(""); err != nil && !errors.As(err, &why) {
		return Mean{}, err
	}
	if err == nil && again.error < m.error {
		m = again
	}
	switch bounds := s.Graph.Range(q); {
	case m.error <= Accuracy*math.Abs(m.value) && !math.IsInf(m.value, 0):
		return Mean{Value: max(bounds.Lo, min(m.value, bounds.Hi)), Error: m.error}, nil
	case cancelled && math.Abs(m.value) <= m.error:
		return Mean{Error: m.error + math.Abs(m.value)}, nil
	case cancelled:
		return Mean{}, refusal(fmt.Sprintf("positive and negative parts cancel, leaving %.1e ± %.0e", m.value, m.error))
	}
	return Mean{}, m.flaw.refusal()
}

// ratio is a mean, with the mean of the absolute value as its size.
type ratio struct {
	value, size, error float64
	flaw               flaw
}

// sum finds the mean of q as a centre plus the means of the parts of the rest.
func (s *solver) sum(q formula.Node, centre, tolerance float64) (ratio, error) {
	constant, parts := separate(s.Graph, s.factors, s.Graph.Sub(q, s.Graph.Const(centre)))
	total := ratio{value: centre + constant, size: math.Abs(centre + constant)}
	for _, p := range parts {
		integral, err := s.integrate(p.factors, p.node, q, tolerance)
		if err != nil {
			return total, err
		}
		var logMass, doubt float64
		for _, f := range p.factors {
			if len(parts) > 1 { // else cancellation cannot magnify the mass's error
				if err := s.weigh(f, tolerance); err != nil {
					return total, err
				}
			}
			logMass, doubt, total.flaw = logMass+f.logMass, doubt+f.doubt, max(total.flaw, f.flaw)
		}
		size := elementary.Exp(integral.size - logMass)
		switch {
		case size > math.MaxFloat64:
			return total, infinite.refusal()
		case !integral.usable() && integral.error-logMass > logSmallest:
			return total, integral.flaw.refusal()
		}
		total.value += integral.share * size
		total.size += size
		total.error += elementary.Exp(integral.error-logMass) + doubt*math.Abs(integral.share)*size
		total.flaw = max(total.flaw, integral.flaw)
	}
	return total, nil
}
