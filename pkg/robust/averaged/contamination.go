package averaged

import (
	"errors"
	"fmt"
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// A constant is an estimated integral, with bounds if it could be proven.
type constant struct {
	value  float64
	bounds span
	// size is the mean magnitude of the integrand.
	size float64
}

// base holds the integrals of the base prior, cut to the support and renormalised.
type base struct {
	moments           []constant
	logEvidence, mean constant
	noData, proven    bool
	evaluations       int64
}

func newBase(p Problem, tolerance float64, prove bool) (*base, error) {
	g := p.Graph
	prior := quadrature.Problem{Graph: g, LogDensity: p.LogPrior, Support: p.Class.Support}
	posterior := quadrature.Problem{Graph: g, LogDensity: g.Add(p.LogPrior, p.LogLikelihood), Support: p.Class.Support, Quantities: []formula.Node{p.Quantity}}
	for _, m := range p.Class.Moments {
		prior.Quantities = append(prior.Quantities, m.F)
	}
	b := &base{proven: prove, noData: g.Variables(p.LogLikelihood) == 0}
	logMass, moments, err := b.integrate(prior, tolerance)
	if err == nil && logMass.value == nothing {
		err = errors.New("it gives the support no probability")
	}
	if err != nil {
		return nil, fmt.Errorf("contamination needs the integrals of the prior: %w", err)
	}
	logJoint, means, err := b.integrate(posterior, tolerance)
	if err != nil {
		return nil, fmt.Errorf("contamination needs the posterior under the prior: %w", err)
	}
	b.moments, b.mean, b.proven = moments, means[0], b.proven && logJoint.value > nothing
	b.logEvidence = constant{value: logJoint.value - logMass.value, bounds: logJoint.bounds.Sub(logMass.bounds)}
	return b, nil
}

// integrate returns the log of a density's mass and the means under it.
func (b *base) integrate(p quadrature.Problem, tolerance float64) (logMass constant, means []constant, err error) {
	var estimates []quadrature.Average
	var evaluations int64
	if logMass.value, estimates, evaluations, err = integrate(p); err != nil {
		return logMass, nil, err
	}
	b.evaluations += evaluations
	g, shift := p.Graph, max(logMass.value, -math.MaxFloat64)
	if d := g.Domain(); len(d) == 1 && !d[0].Integer { // more digits cost little, and serve bounds that are small by cancellation
		tolerance /= 100
	}
	// Wider enclosures than this are no use even for a loose bound.
	const useless = 1e-3
	enclose := func(f formula.Node, size float64) span {
		if !b.proven {
			return interval.Entire()
		}
		in := quadrature.Integrand{Graph: g, Weight: f, LogDensity: g.Sub(p.LogDensity, g.Const(shift)), Support: p.Support}
		most := int64(min(1<<14, 256+mostWork/g.Tape(f, in.LogDensity).Cost()))
		bounds, boxes := quadrature.Enclose(in, quadrature.Aim{Absolute: tolerance * size, Boxes: most})
		b.evaluations += boxes
		b.proven = bounds.Width() <= useless*size+1e-290
		return bounds
	}
	mass := enclose(g.Const(1), 1)
	logMass.bounds = mass.Log().Shift(shift)
	for k, e := range estimates {
		own := g.Range(p.Quantities[k])
		c := constant{own.Clamp(e.Value), own, e.Size}
		if !own.IsPoint() && logMass.value > nothing {
			// About its mean, a formula has a smaller remainder under a sharp density.
			centred := enclose(g.Sub(p.Quantities[k], g.Const(c.value)), e.Size)
			c.bounds = tighten(own, centred.Div(mass).Shift(c.value))
		}
		means = append(means, c)
	}
	return logMass, means, nil
}

func (b *base) node(g *formula.Graph, c constant) formula.Node {
	if !b.proven {
		return g.Const(c.value)
	}
	return g.Enclosed(c.bounds.Clamp(c.value), c.bounds)
}

// contaminateMoments restates the moments of the whole prior as those of its free part.
// It reports false if the estimates had to decide what a limit means.
func (r *reduction) contaminateMoments(b *base, eps float64, mirrors []*reflection) (exact bool) {
	g, exact := r.g, true
	var moments []constraints.Moment
	for i, m := range r.moments {
		c := b.moments[i]
		// A base prior that is on a limit to within the integral's accuracy is on it.
		for _, limit := range [2]float64{m.Low, m.High} {
			if math.Abs(c.value-limit) <= 10*aim*c.size {
				c.value, c.bounds = limit, c.bounds.Hull(interval.Point(limit))
			}
		}
		own, rest := g.Range(m.F), g.Sub(g.Const(1), g.Const(eps))
		free := m.F
		for _, s := range mirrors {
			free = evenPart(g, free, s.Shape)
		}
		if only, fixed := g.Constant(free); fixed && free != m.F && only != c.value { // the free part has no other mean
			own = interval.Point(only)
		}
		// leaves reports whether a limit holds the free part at an end of the formula's range.
		leaves := func(limit, end float64) bool {
			return !c.bounds.IsPoint() && math.Abs(limit-(1-eps)*c.value-eps*end) <= aim*eps*c.size
		}
		switch {
		case eps == 0 && m.Low <= c.value && c.value <= m.High:
			continue
		case eps == 0:
			m.F = b.node(g, c)
		case c.value == m.Low && m.Low == own.Hi, c.value == m.High && m.High == own.Lo:
			// Both parts must be at that end of the formula's range.
		case leaves(m.High, own.Lo):
			m.Low, m.High, exact = math.Inf(-1), own.Lo, false
		case leaves(m.Low, own.Hi):
			m.Low, m.High, exact = own.Hi, math.Inf(1), false
		case c.value == m.Low && c.value == m.High: // in this form a small eps costs no digits
			m.F = g.Add(m.F, g.Mul(g.Div(rest, g.Const(eps)), g.Sub(b.node(g, c), g.Const(c.value))))
		default:
			m.F = g.Add(g.Mul(g.Const(eps), m.F), g.Mul(rest, b.node(g, c)))
		}
		moments = append(moments, m)
	}
	r.moments = moments
	return exact
}

// contaminate makes each point stand for its mixture with the base prior.
func (r *reduction) contaminate(b *base, eps float64) {
	g := r.g
	fixed := share{g.Add(g.Apply(formula.Log1p, g.Const(-eps)), b.node(g, b.logEvidence)), b.node(g, b.mean)}
	whole := share{g.Add(g.Apply(formula.Log, g.Const(eps)), r.logLikelihood), r.quantity}
	switch {
	case eps == 0:
		whole = fixed
	case b.noData:
		whole = share{r.logLikelihood, g.Add(g.Mul(g.Sub(g.Const(1), g.Const(eps)), fixed.mean), g.Mul(g.Const(eps), r.quantity))}
	case b.logEvidence.value > nothing:
		whole = mix(g, fixed, whole, g.Sub(fixed.log, whole.log))
	}
	r.logLikelihood, r.quantity = whole.log, whole.mean
}
