package averaged

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// spread makes each point stand for the kept variables' prior, and for a stretch of
// the ray if there is one. Support constraints cut that prior.
func (r *reduction) spread(kept []int, logPrior formula.Node, y *ray) error {
	g := r.g
	onKept := func(n formula.Node) bool { return slices.ContainsFunc(kept, g.Variables(n).Has) }
	onRay := func(n formula.Node) bool { return y != nil && g.Variables(n).Has(y.variable) }
	cut := slices.DeleteFunc(slices.Clone(r.support), func(n formula.Node) bool { return !onKept(n) })
	r.support, r.Values, r.Logs = slices.DeleteFunc(r.support, onKept), slices.DeleteFunc(r.Values, onKept), slices.DeleteFunc(r.Logs, onKept)
	r.Means = slices.DeleteFunc(r.Means, onKept)
	if y != nil {
		r.edgesToSupport(y, kept)
		if err := r.confine(y); err != nil {
			return err
		}
	}
	wanted := g.All(r.support)
	prior := quadrature.Problem{Graph: g, LogDensity: logPrior, Support: cut}

	var pending []int
	for i, m := range r.moments {
		if onKept(m.F) {
			pending, prior.Quantities = append(pending, i), append(prior.Quantities, m.F)
		} else if onRay(m.F) {
			r.moments[i].F = r.alongRay(y, g.Const(0), m.F, wanted).mean
		}
	}
	logMass := g.Const(0)
	if len(kept) > 0 {
		in := newIntegral(prior, kept, y, r.gaps)
		in.prior = []formula.Node{logPrior}
		in.interpolate(r.landmarks)
		for k, i := range pending {
			r.moments[i].F, r.Unproven = in.output(1+k, wanted), true
		}
		var err error
		if logMass, err = r.normaliser(prior, kept, wanted); err != nil {
			return err
		}
	}
	switch {
	case onKept(r.logLikelihood) || onKept(r.quantity):
		posterior := prior
		posterior.LogDensity, posterior.Quantities = g.Add(logPrior, r.logLikelihood), nil
		if onKept(r.quantity) || onRay(r.quantity) {
			posterior.Quantities = []formula.Node{r.quantity}
		}
		in := newIntegral(posterior, kept, y, r.gaps)
		in.prior, r.Unproven = []formula.Node{logPrior}, true
		if in.interpolate(r.landmarks); posterior.Quantities != nil {
			r.quantity = in.output(1, wanted)
		} else {
			in.known = r.evidences
		}
		if onKept(r.logLikelihood) || onRay(r.logLikelihood) {
			r.logLikelihood = g.Sub(in.output(0, wanted), logMass)
		}
	case onRay(r.logLikelihood) || onRay(r.quantity):
		s := r.alongRay(y, r.logLikelihood, r.quantity, wanted)
		r.logLikelihood, r.quantity = s.log, s.mean
	}
	return nil
}

// alongRay is average, by estimated integrals where there is no other way.
func (r *reduction) alongRay(y *ray, w, f, wanted formula.Node) share {
	s, ok := r.average(y, w, f)
	if !ok {
		in := newIntegral(quadrature.Problem{Graph: r.g, LogDensity: w, Quantities: []formula.Node{f}}, nil, y, r.gaps)
		if s, r.Unproven = (share{w, in.output(1, wanted)}), true; r.g.Variables(w).Has(y.variable) {
			s.log = in.output(0, wanted)
		}
	}
	return s
}

// normaliser returns the log of the mass of the kept variables' prior. It is a
// constant unless the support cuts it, and points at which nothing is left are barred.
func (r *reduction) normaliser(prior quadrature.Problem, kept []int, wanted formula.Node) (formula.Node, error) {
	g := r.g
	prior.Quantities = nil
	in := newIntegral(prior, kept, nil, r.gaps)
	if len(prior.Support) > 0 && len(in.outer) > 0 {
		logMass := in.output(0, wanted)
		r.support, r.Unproven = append(r.support, g.Compare(formula.NotEqual, logMass, g.Const(nothing))), true
		return logMass, nil
	}
	x := make([]float64, len(in.outer))
	for j, i := range in.outer {
		if x[j] = formula.Middle(g.Range(g.Var(i))); g.Domain()[i].Integer {
			x[j] = math.Round(x[j])
		}
	}
	o := in.at(x)
	if o.err != nil {
		return 0, fmt.Errorf("cannot integrate out %s, which needs a proper prior: %w", names(g, kept), o.err)
	}
	if o.values[0] == nothing {
		r.support, r.Unproven = append(r.support, g.Const(0)), true
		return g.Const(0), nil
	}
	return g.Const(o.values[0]), nil
}
