package posterior

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// findModes lays the marginals' nodes across each other. These follow every
// feature, however sharp, so each mode has a peak in that grid.
func (in *integrator) findModes(ctx context.Context) error {
	if hasPointMasses(in.Joint) {
		in.summary.Notes = append(in.summary.Notes, pointMassNote)
		return nil
	}
	if in.bell != nil && in.bell.Peak != nil {
		return in.settleModes(ctx, in.summary, []summary.Mode{{At: in.bell.Peak, Mass: 1}})
	}
	if err := in.unroll(); in.model == nil || err != nil && !errors.As(err, new(obstacle)) {
		return err
	}
	grid := newGrid(in.marginals)
	g := in.model.Graph
	grid.evaluate(g.Tape(g.Where(g.All(in.problem.Support), in.problem.LogDensity, g.Const(math.Inf(-1)))).Evaluator().Batch)
	in.evaluations += int64(len(grid.heights))
	basins := grid.basins()
	if len(in.marginals) == 1 {
		in.marginals[0].weigh(basins)
	}
	return in.settleModes(ctx, in.summary, basins)
}

// weigh gives each mode of one scalar the exact probability between the valleys beside it.
func (m *marginal) weigh(modes []summary.Mode) {
	slices.SortFunc(modes, func(a, b summary.Mode) int { return cmp.Compare(a.At[0], b.At[0]) })
	var before float64
	for i := range modes {
		upTo := 1.0
		if i+1 < len(modes) {
			upTo = m.below(m.valley(modes[i].At[0], modes[i+1].At[0]))
		}
		modes[i].Mass, modes[i].Error, before = upTo-before, quadrature.Accuracy, upTo
	}
}

// valley returns where the density is least between two peaks.
func (m *marginal) valley(from, to float64) float64 {
	lowest := -1
	for i, node := range m.nodes[:len(m.nodes)-1] {
		if from < node.At && node.At < to && (lowest < 0 || node.Density < m.nodes[lowest].Density) {
			lowest = i
		}
	}
	switch {
	case lowest < 1:
		return (from + to) / 2
	case m.whole():
		return m.nodes[lowest].At
	}
	// One of the neighbours may be the same point again, as the end of the next panel.
	from, to = max(from, m.nodes[max(lowest-2, 0)].At), min(to, m.nodes[min(lowest+2, len(m.nodes)-1)].At)
	step := 1e-5 * (to - from)
	return numeric.Crossing(from, to, func(x float64) float64 { return m.spread.Density(x+step) - m.spread.Density(x-step) })
}

// grid is a product rule over one or two scalars. With one, the second axis is a single point.
type grid struct {
	dim int
	// widths holds the length that each point of an axis stands for.
	axes, widths [2][]float64
	// heights holds the log-density, by rows of the first axis.
	heights []float64
}

func newGrid(marginals []*marginal) *grid {
	const unseen = 1e-10
	g := &grid{dim: len(marginals), axes: [2][]float64{1: {0}}, widths: [2][]float64{1: {1}}}
	for k, m := range marginals {
		var axis, widths []float64
		for _, node := range m.nodes {
			x, width := node.At, 0.0
			if m.whole() {
				x = math.Round(x)
			}
			if node.Weight > 0 {
				width = node.Weight / node.Density
			}
			switch below := m.below(x); {
			case below < unseen || below-node.Weight > 1-unseen || math.IsInf(width, 0):
			case len(axis) > 0 && x <= axis[len(axis)-1]:
				widths[len(axis)-1] += width
			default:
				axis, widths = append(axis, x), append(widths, width)
			}
		}
		g.axes[k], g.widths[k] = axis, widths
	}
	return g
}

func (g *grid) evaluate(batch func(x, out [][]float64)) {
	columns := len(g.axes[1])
	g.heights = make([]float64, len(g.axes[0])*columns)
	firsts := make([]float64, len(g.heights))
	for i := range firsts {
		firsts[i] = g.axes[0][i/columns]
	}
	batch([][]float64{firsts, slices.Repeat(g.axes[1], len(g.axes[0]))}[:g.dim], [][]float64{g.heights})
	for i, height := range g.heights {
		if !(height < math.Inf(1)) {
			g.heights[i] = math.Inf(-1)
		}
	}
}

// uphill returns the highest neighbour of a cell, or the cell itself. Of two that are level, the first is higher.
func (g *grid) uphill(cell int) int {
	rows, columns, best := len(g.axes[0]), len(g.axes[1]), cell
	for i := max(cell/columns-1, 0); i <= min(cell/columns+1, rows-1); i++ {
		for j := max(cell%columns-1, 0); j <= min(cell%columns+1, columns-1); j++ {
			if other := i*columns + j; g.heights[other] > g.heights[best] || g.heights[other] == g.heights[best] && other < best {
				best = other
			}
		}
	}
	return best
}

// basins returns each peak of the grid, with the probability of the cells that lead up to it.
func (g *grid) basins() (modes []summary.Mode) {
	columns, top := len(g.axes[1]), slices.Max(g.heights)
	// basin holds 1 more than the index of a cell's mode, once that is known.
	basin, total := make([]int, len(g.heights)), 0.0
	var path []int
	for first, height := range g.heights {
		mass := math.Exp(height-top) * g.widths[0][first/columns] * g.widths[1][first%columns]
		if !(mass > 0) {
			continue
		}
		cell := first
		for path = path[:0]; basin[cell] == 0; {
			next := g.uphill(cell)
			if path = append(path, cell); next == cell {
				modes = append(modes, summary.Mode{At: []float64{g.axes[0][cell/columns], g.axes[1][cell%columns]}[:g.dim]})
				basin[cell] = len(modes)
			}
			cell = next
		}
		for _, passed := range path {
			basin[passed] = basin[cell]
		}
		modes[basin[cell]-1].Mass, total = modes[basin[cell]-1].Mass+mass, total+mass
	}
	for i := range modes {
		modes[i].Mass /= total
	}
	return slices.DeleteFunc(modes, func(mode summary.Mode) bool { return mode.Mass < faintestMode/100 })
}
