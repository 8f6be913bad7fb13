package bounds

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// posterior is the distribution of a formula under a discrete prior, by rising value.
type posterior []outcomeMass

type outcomeMass struct{ value, probability float64 }

func posteriorOf(g *formula.Graph, atoms []robust.Atom, logLikelihood, f formula.Node) posterior {
	e, top := g.Tape(f, logLikelihood).Evaluator(), math.Inf(-1)
	var p posterior
	for _, a := range atoms {
		if out := e.At(a.At); out[1] > math.Inf(-1) {
			log := out[1] + math.Log(a.Weight)
			p, top = append(p, outcomeMass{out[0], log}), max(top, log)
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
	mean := p.mean()
	return p.expect(func(x float64) float64 { return (x - mean) * (x - mean) })
}

// tie is the relative difference within which a probability counts as reaching a
// quantile's level, since witnesses meet their constraints only to rounding.
const tie = 1e-11

// quantile returns the least value at or below which the probability is level.
func (p posterior) quantile(level float64) float64 {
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
