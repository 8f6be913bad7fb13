package studytest

import (
	"fmt"
	"math"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// Mean returns the means of f and of its magnitude under atoms, each weighted by
// exp(logWeight) too.
func Mean(g *formula.Graph, atoms []robust.Atom, f, logWeight formula.Node) (value, size float64) {
	e, top := g.Tape(f, logWeight).Evaluator(), math.Inf(-1)
	for _, a := range atoms {
		top = max(top, e.At(a.At)[1])
	}
	var total float64
	for _, a := range atoms {
		out := e.At(a.At)
		if w := a.Weight * math.Exp(out[1]-top); w > 0 {
			total, value, size = total+w, value+w*out[0], size+w*math.Abs(out[0])
		}
	}
	return value / total, size / total
}

// WitnessFault says how a witness fails to be an admissible prior with its value, to
// the relative accuracy.
func WitnessFault(g *formula.Graph, class constraints.Class, quantity, logLikelihood formula.Node, b robust.Bound, accuracy float64) string {
	flat, total := g.Const(0), 0.0
	for _, a := range b.Witness {
		total += a.Weight
		for i, v := range g.Domain() {
			if !(a.Weight > 0) || !v.Range.Contains(a.At[i]) || v.Integer && a.At[i] != math.Round(a.At[i]) {
				return "has a bad atom"
			}
		}
		for _, event := range class.Support {
			if g.Tape(event).Evaluator().At(a.At)[0] != 1 {
				return "leaves the support"
			}
		}
	}
	if !(math.Abs(total-1) < accuracy/100) {
		return "is not a probability measure"
	}
	for _, s := range class.Spreads {
		centre, _ := class.FixedMean(g, s.F)
		class.Moments = append(class.Moments, constraints.Moment{F: g.Pow(g.Sub(s.F, g.Const(centre)), g.Const(2)), Low: s.Low, High: s.High})
	}
	for _, m := range class.Moments {
		if value, size := Mean(g, b.Witness, m.F, flat); !(m.Low-1e-10*size <= value && value <= m.High+1e-10*size) {
			return fmt.Sprintf("has a moment %v outside [%v, %v]", value, m.Low, m.High)
		}
	}
	if value, size := Mean(g, b.Witness, quantity, logLikelihood); !(math.Abs(value-b.Value) <= accuracy*size+1e-300) {
		return fmt.Sprintf("attains %v, not %v", value, b.Value)
	}
	return ""
}
