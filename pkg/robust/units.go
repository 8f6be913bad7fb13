package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// findUnits takes a side's width or, if it has no end, the largest number in the problem, which
// is at least 1 unless the moments show a smaller scale.
func (s *system) findUnits() {
	s.unit = make([]float64, len(s.sides))
	rows := endless.Rows{
		Sides: s.sides, Limit: func(r int) float64 { return s.rows[r].limit },
		At: func(x []float64) []float64 { return s.points.At(x)[outRows:] },
	}
	for i, side := range s.sides {
		if s.unit[i] = side.Width(); s.unit[i] < math.Inf(1) {
			continue
		}
		if s.unit[i] = rows.Length(i, s.tape.Domain()[i].Integer); s.unit[i] >= 1 {
			for _, r := range s.rows {
				s.unit[i] = max(s.unit[i], min(r.limit, 1e30))
			}
		}
		for _, x := range append(slices.Clip(s.edges[i]), side.Mig()) {
			s.unit[i] = max(s.unit[i], math.Abs(x))
		}
	}
}

// dropRemoteEdges forgets the far edges of the likelihood. A trusted call's arguments are held within
// such limits, which tell nothing of the problem's size.
func (s *system) dropRemoteEdges(g *formula.Graph) {
	const remote = 1e6
	models := g.Tape(s.nodes[outLogLikelihood]).Modeller()
	models.Model(formula.Box{Sides: slices.Clone(s.sides)})
	for i, limits := range models.Edges(s.sides) {
		s.edges[i] = slices.DeleteFunc(s.edges[i], func(x float64) bool {
			return math.Abs(x) > remote*max(1, s.sides[i].Mig()) && slices.Contains(limits, x)
		})
	}
	s.findUnits()
	s.findTypical()
}
