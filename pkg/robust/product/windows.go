package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// windows finds where the quantity has a narrow spike along one variable, between
// edges that move with the other groups. Random candidates would miss it.
type windows struct {
	edges []formula.Switch
	// points gives the quantity, and then each edge's pivot.
	points *formula.Evaluator
}

// newWindows returns nil if the quantity has too few such edges to enclose a window.
func (s *system) newWindows() *windows {
	const mostEdges = 8
	g := s.Graph
	edges := slices.DeleteFunc(g.Switches(s.Quantity), func(edge formula.Switch) bool { return !s.crosses(edge.Pivot) })
	if len(edges) < 2 {
		return nil
	}
	w, nodes := &windows{edges: edges[:min(len(edges), mostEdges)]}, []formula.Node{s.Quantity}
	for _, edge := range w.edges {
		nodes = append(nodes, edge.Pivot)
	}
	w.points = g.Tape(nodes...).Evaluator()
	return w
}

// along returns places within the spikes that x meets as variable i goes from lo to hi.
func (w *windows) along(x []float64, i int, lo, hi float64) []float64 {
	const secants = 12
	at := func(v float64, output int) float64 {
		x[i] = v
		return w.points.At(x)[output]
	}
	var places []float64
	for k, edge := range w.edges {
		a, b, atA := lo, hi, at(lo, 1+k)
		for range secants {
			atB := at(b, 1+k)
			next := b + (edge.Threshold-atB)/(atB-atA)*(b-a)
			if !(lo <= next && next <= hi) {
				break
			}
			a, atA, b = b, atB, next
		}
		places = append(places, b)
	}
	slices.Sort(places)
	for k := range len(places) - 1 {
		places = append(places, places[k]/2+places[k+1]/2)
	}
	reach := (hi - lo) / 32
	return slices.DeleteFunc(places, func(v float64) bool {
		here, before, after := at(v, 0), at(max(lo, v-reach), 0), at(min(hi, v+reach), 0)
		return !(math.Abs(here-before) > 4*math.Abs(after-before))
	})
}

// proposeWindows offers the spikes that are seen from a few combinations of the other marginals' atoms,
// which take those atoms in turn.
func (s *search) proposeWindows(p *program) {
	const mostViews = 3
	x := make([]float64, len(s.axes))
	for view, views := 0, 1; view < min(views, mostViews); view++ {
		for f, m := range s.Run.Prior.Marginals {
			s.put(x, f, m[(mix(s.Run.Moves<<8|uint64(f))+uint64(view))%uint64(len(m))].At)
			if f != p.factor {
				views = max(views, len(m))
			}
		}
		s.proposeWindowsFrom(p, x)
	}
}

func (s *search) proposeWindowsFrom(p *program, x []float64) {
	variables := s.factors[p.factor].variables
	for _, i := range variables {
		side, moved := s.within(i), slices.Clone(x)
		for _, moved[i] = range s.windows.along(slices.Clone(x), i, side.Lo, side.Hi) {
			p.offer(s.project(p.factor, moved), slices.Repeat([]float64{1e-6 * side.Width()}, len(variables)))
		}
	}
}
