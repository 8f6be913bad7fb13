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
}

// LogMass integrates the problem's density over its support, and ignores its
// quantities. A mass that is zero or infinite has a Reason. The graph and the
// error are as for [Expect].
func LogMass(ctx context.Context, p Problem, options Options) (Mass, error) {
	s := &solver{Problem: p, meter: meter{ctx: ctx, limit: options.Budget}}
	if s.limit <= 0 {
		s.limit = DefaultBudget
	}
	err := s.normalise()
	mass := Mass{Evaluations: s.evaluations}
	if why := refusal(""); errors.As(err, &why) {
		mass.Reason = string(why)
		return mass, nil
	} else if err != nil {
		return mass, err
	}
	for _, f := range s.factors {
		mass.Log, mass.Error = mass.Log+f.logMass, mass.Error+f.doubt
	}
	if len(s.factors) > 1 { // they leave out a finite constant
		if constant, _ := p.Graph.Linear(p.LogDensity); !math.IsInf(constant.Coef, 0) {
			mass.Log += constant.Coef
		}
	}
	return mass, nil
}
