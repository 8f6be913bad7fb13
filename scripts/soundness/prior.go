package main

import (
	"fmt"
	"math"
	"slices"
)

// mass is an atom or a node of quadrature.
type mass struct {
	weight        float64
	at            point
	logLikelihood float64
}

// prior is a distribution whose weights sum to 1.
type prior []mass

// atoms normalises masses, and fills in their likelihoods.
func (t *trial) atoms(masses []mass) prior {
	for i, m := range masses {
		masses[i].logLikelihood = t.logLikelihood.at(m.at)
	}
	return normalised(masses)
}

func total(masses []mass) (sum float64) {
	for _, m := range masses {
		sum += m.weight
	}
	return sum
}

func normalised(masses []mass) prior {
	sum := total(masses)
	for i := range masses {
		masses[i].weight /= sum
	}
	return masses
}

// scaled returns a copy with the given total weight.
func (p prior) scaled(weight float64) []mass {
	masses := slices.Clone(p)
	for i := range masses {
		masses[i].weight *= weight
	}
	return masses
}

func (p prior) mean(f func(point) float64) (sum float64) {
	for _, m := range p {
		if m.weight > 0 {
			sum += m.weight * f(m.at)
		}
	}
	return sum
}

func squareAbout(f func(point) float64, c float64) func(point) float64 {
	return func(x point) float64 { d := f(x) - c; return d * d }
}

func (p prior) variance(f func(point) float64) float64 { return p.mean(squareAbout(f, p.mean(f))) }

func (p prior) posterior() (_ prior, logEvidence float64) {
	masses, top := slices.Clone(p), math.Inf(-1)
	for _, m := range p {
		top = max(top, m.logLikelihood+math.Log(m.weight))
	}
	for i, m := range p {
		masses[i].weight = math.Exp(m.logLikelihood + math.Log(m.weight) - top)
	}
	logEvidence = top + math.Log(total(masses))
	return normalised(masses), logEvidence
}

// marginal returns the weight of each value of one unknown.
func (p prior) marginal(i int) (values, weights []float64) {
	for _, m := range p {
		k := slices.Index(values, m.at[i])
		if k < 0 {
			k, values, weights = len(values), append(values, m.at[i]), append(weights, 0)
		}
		weights[k] += m.weight
	}
	return values, weights
}

// value returns any quantity but a quantile.
func (t *trial) value(p prior) float64 {
	switch posterior, logEvidence := p.posterior(); t.kind {
	case evidence:
		return math.Exp(logEvidence)
	case variance:
		return posterior.variance(t.quantity.at)
	case deviation:
		return math.Sqrt(posterior.variance(t.quantity.at))
	default:
		return posterior.mean(t.quantity.at)
	}
}

// atMost is the event that the quantity's formula does not exceed a cut.
func (t *trial) atMost(cut float64) func(point) float64 {
	return event("", func(p point) bool { return t.quantity.at(p) <= cut }).at
}

// breach says which limit a prior misses by more than the relative tolerance and the grain, if any.
func (t *trial) breach(p prior, logThreshold, tolerance, grain float64) string {
	rounding := 4e-15
	if t.most > 0 { // a density meets its limits to the accuracy of its integrals
		rounding = max(rounding, tolerance*1e-4)
	}
	misses := func(l limit) bool {
		for i, end := range []float64{l.low, l.high} {
			if math.IsInf(end, 0) {
				continue
			}
			excess := float64(2*i-1) * p.mean(func(x point) float64 { return l.at(x) - end })
			if !(excess <= tolerance*p.mean(func(x point) float64 { return math.Abs(l.at(x) - end) })+rounding*math.Abs(end)+grain) {
				return true
			}
		}
		return false
	}
	for _, l := range t.moments {
		if misses(l) {
			return fmt.Sprintf("has a moment of %v outside [%v, %v]", p.mean(l.at), l.low, l.high)
		}
	}
	for _, l := range t.spreads {
		if v := p.variance(l.at); !(l.low*(1-10*tolerance)-grain <= v && v <= l.high*(1+10*tolerance)+grain+1e-28) {
			return fmt.Sprintf("has a variance of %v outside [%v, %v]", v, l.low, l.high)
		}
	}
	if _, logEvidence := p.posterior(); logEvidence < logThreshold-10*(tolerance+grain) {
		return fmt.Sprintf("has a log evidence of %v, under %v", logEvidence, logThreshold)
	}
	return ""
}
