package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// mostEdges is the number of edges that a stretch is cut at in one go. One with
// more is sampled and split like any other, so that only those that matter are found.
const mostEdges = 32

// edge encloses a point where the integrand changes form. Its label says how.
type edge struct {
	interval.Interval
	label uint64
}

// affine is a constant plus multiples of variables, which are the terms' nodes.
type affine struct {
	constant interval.Interval
	terms    []formula.Term
}

func asAffine(g *formula.Graph, n formula.Node) (affine, bool) {
	constant, terms := g.Linear(n)
	ok := !slices.ContainsFunc(terms, func(t formula.Term) bool { return int(t.Node) >= len(g.Domain()) })
	return affine{constant.Bounds, terms}, ok
}

// crossing is a comparison or a kink: the set where a pivot meets its threshold.
type crossing struct {
	formula.Switch
	affine affine   // the pivot, if it is that simple
	curved *program // or else its tape
}

// findSwitches gives each comparison and kink to its innermost variable's level.
func (in *integral) findSwitches(nodes ...formula.Node) {
	g := in.graph
	known := map[formula.Switch]bool{}
	for _, s := range g.Switches(nodes...) {
		if s.Jump = false; known[s] {
			continue
		}
		known[s] = true
		c := &crossing{Switch: s}
		var simple bool
		if c.affine, simple = asAffine(g, s.Pivot); !simple && in.stop == nil {
			c.curved = in.compile(s.Pivot)
		}
		owned := false
		for _, l := range slices.Backward(in.levels) {
			switch {
			case !g.Variables(s.Pivot).Has(l.variable):
			case owned:
				l.deeper = true
			default:
				l.switches, owned = append(l.switches, c), true
			}
		}
	}
}

// edges returns in order the places from lo to hi where the integrand of l, or
// the pattern of the edges further in, changes. It reports false if they are many.
func (in *integral) edges(l *level, lo, hi float64) ([]edge, bool) {
	if len(l.switches) == 0 && !l.deeper {
		return nil, true
	}
	var found []edge
	side := interval.Interval{Lo: lo, Hi: hi}
	for i, c := range l.switches {
		search := rootSearch{in, l, c, found, uint64(i), 150 * mostEdges}
		if c.curved == nil {
			search.solve(side)
		} else {
			search.isolate(side)
		}
		if found = search.found; len(found) > mostEdges || search.steps <= 0 {
			return nil, false
		}
	}
	if l.deeper && !l.integer {
		corners, ok := in.corners(l, side)
		if found = append(found, corners...); !ok {
			return nil, false
		}
	}
	slices.SortStableFunc(found, func(a, b edge) int { return cmp.Compare(a.Lo, b.Lo) })
	return found, true
}

// rootSearch finds where a crossing meets a line.
type rootSearch struct {
	*integral
	level    *level
	crossing *crossing
	found    []edge
	label    uint64
	steps    int // left
}

// solve finds the root of an affine pivot.
func (r *rootSearch) solve(side interval.Interval) {
	rest, slope := r.crossing.affine.constant.Shift(-r.crossing.Threshold), interval.Point(0)
	for _, t := range r.crossing.affine.terms {
		if int(t.Node) == r.level.variable {
			slope = t.Bounds
		} else {
			rest = rest.Add(t.Bounds.Scale(r.at[t.Node]))
		}
	}
	r.spent += 40
	if root := rest.Neg().Div(slope).Intersect(side); !root.IsEmpty() && root != side {
		r.record(root)
	}
}

// isolate encloses every root in x, from left to right, by bisection and Newton
// steps on Taylor models.
func (r *rootSearch) isolate(x interval.Interval) {
	if r.steps--; r.steps <= 0 || len(r.found) > mostEdges || r.stop != nil {
		return
	}
	c, v := r.crossing, r.level.variable
	r.box[v] = x
	m := c.curved.model(r.box)
	if values := m.Range(0); !values.Contains(c.Threshold) || values.IsPoint() && !x.IsPoint() {
		return
	}
	// With x = mid + radius·t, the pivot is value + slope·t + others, and only this
	// variable has a radius.
	model := m.Output(0)
	value, slope := model.Poly[0], model.Poly[1+v]
	others := model.Rem
	for _, curve := range model.Poly[1+len(r.box):] {
		others += math.Abs(curve)
	}
	mid, radius := x.MidRad()
	miss := interval.Interval{Lo: -others, Hi: others}.Scale(1 + 0x1p-50).Add(interval.Point(c.Threshold).Shift(-value))
	narrowed := miss.Div(interval.Point(slope)).Scale(radius).Shift(mid).Intersect(x)
	if slope == 0 || !(others < math.Inf(1)) {
		narrowed = x
	}
	switch {
	case narrowed.IsEmpty():
	case narrowed.IsPoint():
		r.record(narrowed)
	case narrowed.Width() < x.Width()/2:
		r.isolate(narrowed)
	case x.Width() <= r.level.resolution(x.Mag())/64 || r.lost(x.Lo) && r.lost(x.Hi) && r.lost(middle(x)):
		r.record(narrowed)
	default:
		cut := middle(x)
		r.isolate(interval.Interval{Lo: x.Lo, Hi: cut})
		r.isolate(interval.Interval{Lo: cut, Hi: x.Hi})
	}
}

// lost reports whether rounding hides on which side of the threshold the pivot is at x.
func (r *rootSearch) lost(x float64) bool {
	r.box[r.level.variable] = interval.Point(x)
	return r.crossing.curved.enclose(r.box).Range(0).Contains(r.crossing.Threshold)
}

// record adds a root, merging it with the one before if they touch.
func (r *rootSearch) record(x interval.Interval) {
	if n := len(r.found) - 1; n >= 0 && r.found[n].label == r.label && x.Lo-r.found[n].Hi <= r.level.resolution(x.Lo)/64 {
		r.found[n].Hi = x.Hi
		return
	}
	r.found = append(r.found, edge{x, r.label})
}

// middle is where to bisect x: geometrically if it reaches far beyond 1.
func middle(x interval.Interval) float64 {
	switch near := max(1, x.Mig()); {
	case x.Mag() < 16*near:
		return formula.Middle(x)
	case x.Lo < 0 && x.Hi > 0:
		return 0
	default:
		return math.Copysign(math.Sqrt(near)*math.Sqrt(x.Mag()), x.Lo+x.Hi)
	}
}
