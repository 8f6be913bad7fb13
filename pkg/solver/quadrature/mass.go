package quadrature

import (
	"context"
	"errors"
	"math"
)

// Mass is the integral of a density, or the reason why it could not be had.
type Mass struct {
	// Log is its logarithm, and Error estimates the absolute error of that.
	Log, Error float64
	// Reason says in plain words why there is no value. It is empty if there is one.
	Reason string
	// Evaluations counts the points and boxes at which a formula was evaluated.
	Evaluations int64
	// Highest is set with a Reason. It is the sample at which the density, or one of its factors, was greatest.
	Highest []float64
}

// LogMass integrates the problem's density over its support, and ignores its
// quantities. A mass that is zero or infinite has a Reason. The graph and the
// error are as for [Expect].
func LogMass(ctx context.Context, p Problem, options Options) (Mass, error) {
	s := newSolver(ctx, p, options)
	return s.mass(s.normalise())
}

func newSolver(ctx context.Context, p Problem, options Options) *solver {
	s := &solver{Problem: p, meter: meter{ctx: ctx, limit: options.Budget}}
	if s.limit <= 0 {
		s.limit = DefaultBudget
	}
	return s
}

// mass multiplies the factors' masses, unless weighing them ended in err.
func (s *solver) mass(err error) (Mass, error) {
	mass := Mass{Evaluations: s.evaluations}
	if why := refusal(""); errors.As(err, &why) {
		mass.Reason, mass.Highest = string(why), s.highest
		return mass, nil
	} else if err != nil {
		return mass, err
	}
	for _, f := range s.factors {
		mass.Log, mass.Error = mass.Log+f.logMass, mass.Error+f.doubt
	}
	if len(s.factors) > 1 { // they leave out a finite constant
		if constant, _ := s.Graph.Linear(s.LogDensity); !math.IsInf(constant.Coef, 0) {
			mass.Log += constant.Coef
		}
	}
	return mass, nil
}

// Average is a mean, with the mean of the magnitude as its size and an estimate
// of its absolute error.
type Average struct{ Value, Size, Error float64 }

// Integrate returns the mass and the quantities' means, each sought to a tolerance
// relative to its size. It suits the integrals over a part of a larger whole: the
// caller judges the errors, and a region too small to find counts as empty. An empty
// support has a Log of -Inf. The graph and the error are as for [Expect].
func Integrate(ctx context.Context, p Problem, tolerance float64, options Options) (Mass, []Average, error) {
	s := newSolver(ctx, p, options)
	s.trusting = true
	means := make([]Average, len(p.Quantities))
	var err error
	s.factors, err = factorise(p)
	for i := 0; i < len(s.factors) && err == nil; i++ {
		f, one := s.factors[i], p.Graph.Const(1)
		var e estimate
		if e, err = s.integrate([]*factor{f}, one, one, tolerance); err == nil && e.size == nothing {
			return Mass{Log: nothing, Evaluations: s.evaluations}, means, nil
		}
		if err == nil && !(e.share > 0 && e.error < e.size) {
			err = e.flaw.refusal()
		}
		f.logMass, f.doubt, f.tolerance = e.size+math.Log(e.share), math.Exp(e.error-e.size), tolerance
	}
	for i := 0; i < len(means) && err == nil; i++ {
		var r ratio
		r, err = s.sum(p.Quantities[i], 0, tolerance)
		means[i] = Average{r.value, r.size, r.error}
	}
	mass, err := s.mass(err)
	return mass, means, err
}
