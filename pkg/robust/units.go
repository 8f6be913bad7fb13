package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// findUnits takes a side's width or, if it has no end, the largest number in the problem, which
// is at least 1 unless the moments show a smaller scale.
func (s *system) findUnits() {
	s.unit = make([]float64, len(s.sides))
	for i, side := range s.sides {
		if s.unit[i] = side.Width(); s.unit[i] < math.Inf(1) {
			continue
		}
		if s.unit[i] = s.tinyLength(i); s.unit[i] == 1 {
			for _, r := range s.rows {
				s.unit[i] = max(s.unit[i], min(r.limit, 1e30))
			}
		}
		for _, x := range append(slices.Clip(s.edges[i]), side.Mig()) {
			s.unit[i] = max(s.unit[i], math.Abs(x))
		}
	}
}

// tinyLength returns the greatest distance along variable i, up to 1, at which some row that grows
// without end is still near its limit.
func (s *system) tinyLength(i int) float64 {
	// A row that jumps at the origin shows no length. It gets one from which the last stage still reaches far.
	const near, far, least, jump = 1024, 1e12, 1e-150, 0x1p-100
	x := make([]float64, len(s.sides))
	for k, side := range s.sides {
		x[k] = side.Clamp(0)
	}
	origin, sizes := x[i], slices.Clone(s.points.At(x)[outRows:])
	// grown reports which rows are far from their limits at a distance, on either side.
	grown := func(distance float64) []bool {
		beyond := make([]bool, len(s.rows))
		for _, at := range [2]float64{origin - distance, origin + distance} {
			x[i] = s.sides[i].Clamp(at)
			for r, h := range s.points.At(x)[outRows:] {
				size := math.Abs(sizes[r]) + s.rows[r].limit
				beyond[r] = beyond[r] || size > 0 && math.Abs(h) > near*size
			}
		}
		return beyond
	}
	growing := grown(far)
	if s.tape.Domain()[i].Integer || !slices.Contains(growing, true) {
		return 1
	}
	for length := 1.0; length > least; length /= 16 {
		if !slices.Equal(grown(length), growing) {
			return length
		}
	}
	return jump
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
