package bounds

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// posterior is the distribution of a formula under a discrete prior, by rising value.
type posterior []outcomeMass

// outcomeMass is a point mass or, if it has scatter, a distribution with that variance.
type outcomeMass struct{ value, probability, scatter float64 }

func posteriorOf(g *formula.Graph, atoms []robust.Atom, logLikelihood formula.Node, f Quantity) posterior {
	scatter := f.Node
	if f.Scatter != nil {
		scatter = *f.Scatter
	}
	e, top := g.Tape(f.Node, logLikelihood, scatter).Evaluator(), math.Inf(-1)
	var p posterior
	for _, a := range atoms {
		if out := e.At(a.At); out[1] > math.Inf(-1) {
			log := out[1] + math.Log(a.Weight)
			if p, top = append(p, outcomeMass{value: out[0], probability: log}), max(top, log); f.Scatter != nil {
				p[len(p)-1].scatter = out[2]
			}
		}
	}
	var total float64
	for i := range p {
		p[i].probability = math.Exp(p[i].probability - top)
		total += p[i].probability
	}
	for i := range p {
		p[i].probability /= total
	}
	slices.SortFunc(p, func(a, b outcomeMass) int { return cmp.Compare(a.value, b.value) })
	return p
}

func (p posterior) expect(f func(float64) float64) (sum float64) {
	for _, m := range p {
		sum += m.probability * f(m.value)
	}
	return sum
}

func (p posterior) mean() float64 {
	centre := slices.MaxFunc(p, func(a, b outcomeMass) int { return cmp.Compare(a.probability, b.probability) }).value
	return centre + p.expect(func(x float64) float64 { return x - centre })
}

func (p posterior) variance() float64 {
	mean, scatter := p.mean(), 0.0
	for _, m := range p {
		scatter += m.probability * m.scatter
	}
	return scatter + p.expect(func(x float64) float64 { return (x - mean) * (x - mean) })
}

// tie is the relative difference within which a probability counts as reaching a
// quantile's level, since witnesses meet their constraints only to rounding.
const tie = 1e-11

// quantile returns the least value at or below which the probability is level.
func (p posterior) quantile(level float64) float64 {
	if slices.ContainsFunc(p, func(m outcomeMass) bool { return m.scatter > 0 }) {
		return p.normalQuantile(level)
	}
	var sum float64
	if level < 0.5 {
		for _, m := range p {
			if sum += m.probability; sum >= level*(1-tie) {
				return m.value
			}
		}
	}
	for _, m := range slices.Backward(p) {
		if sum += m.probability; sum > (1-level)*(1+tie) {
			return m.value
		}
	}
	return p[0].value
}

// normalQuantile bisects a mixture of normals, whose quantile lies between those of its parts.
func (p posterior) normalQuantile(level float64) float64 {
	low, high, z := math.Inf(1), math.Inf(-1), mathext.NormalQuantile(level)
	for _, m := range p {
		own := m.value + z*math.Sqrt(m.scatter)
		low, high = min(low, own), max(high, own)
	}
	rarer := math.Copysign(1, z) // the side of the smaller tail, which keeps its digits
	for {
		cut := low/2 + high/2
		if !(low < cut && cut < high) {
			return high
		}
		surplus := -min(level, 1-level)
		for _, m := range p {
			surplus += m.probability * math.Erfc(rarer*(cut-m.value)/math.Sqrt(2*m.scatter)) / 2
		}
		if rarer*surplus > 0 {
			low = cut
		} else {
			high = cut
		}
	}
}
