package quadrature

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// mostEdges is the number of edges that a stretch is cut at in one go. One with
// more is sampled and split like any other, so that only those that matter are found.
const mostEdges = 32

// edge encloses a point where the integrand changes form. Its label says how.
type edge struct {
	interval.Interval
	label uint64
	blur  float64 // as in an end
	// corner is set if it is an inner integral that changes form there.
	corner bool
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
	// slight is set for a fold in the log-density, as a Laplace row has. Where two cross, the
	// inner integral keeps two derivatives.
	slight bool
}

// findSwitches gives each comparison and kink to its innermost variable's level.
func (in *integral) findSwitches(logDensity, weight formula.Node) {
	g := in.graph
	known, weighty := map[formula.Switch]*crossing{}, g.Switches(weight)
	for _, s := range g.Switches(logDensity, weight) {
		slight := s.Fold && !slices.Contains(weighty, s)
		if s.Jump, s.Fold = false, false; known[s] != nil {
			known[s].slight = known[s].slight && slight
			continue
		}
		c := &crossing{Switch: s, slight: slight}
		known[s] = c
		var simple bool
		if c.affine, simple = asAffine(g, s.Pivot); !simple && in.stop == nil {
			c.curved = in.compile(s.Pivot)
		}
		var owner *level
		for _, l := range slices.Backward(in.levels) {
			switch {
			case !g.Variables(s.Pivot).Has(l.variable):
			case owner == nil:
				l.switches, owner = append(l.switches, c), l
			default:
				l.deeper, l.curved = true, l.curved || !simple
				l.moving, owner.moving = true, true
			}
		}
	}
	const mostFollowed, mostSlight = 16, 4
	var inside []*crossing
	for _, l := range slices.Backward(in.levels) {
		if len(inside) <= mostFollowed {
			l.innerSwitches = inside
		}
		l.followed = slices.DeleteFunc(slices.Clone(l.switches), func(c *crossing) bool { return c.slight })
		if len(l.switches)-len(l.followed) <= mostSlight {
			l.followed = l.switches
		}
		inside = slices.Concat(inside, l.followed)
	}
}

// pivot encloses a crossing's pivot over a box.
func (in *integral) pivot(c *crossing, box []interval.Interval) interval.Interval {
	if c.curved != nil {
		return c.curved.enclose(box).Range(0)
	}
	in.charge(1, 40)
	sum := c.affine.constant
	for _, t := range c.affine.terms {
		sum = sum.Add(t.Bounds.Mul(box[t.Node]))
	}
	return sum
}

// edges returns in order the places from lo to hi where some of l's switches, or
// the pattern of the edges further in, change. It reports false if they are many.
func (in *integral) edges(l *level, switches []*crossing, lo, hi float64) ([]edge, bool) {
	if len(switches) == 0 && !l.deeper {
		return nil, true
	}
	var found []edge
	side := interval.Interval{Lo: lo, Hi: hi}
	for i, c := range switches {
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
	if l.deeper && !l.integer && l.innerSwitches != nil {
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
	pivot := &r.crossing.affine
	rest, slope := pivot.constant.Shift(-r.crossing.Threshold), interval.Point(0)
	size := pivot.constant.Mag()
	for _, t := range pivot.terms {
		if int(t.Node) == r.level.variable {
			slope = t.Bounds
		} else {
			rest, size = rest.Add(t.Bounds.Scale(r.at[t.Node])), size+math.Abs(t.Coef*r.at[t.Node])
		}
	}
	r.spend(60)
	root, blur := rest.Neg().Div(slope), 0.0
	if int(r.crossing.Pivot) != r.level.variable {
		blur = 0x1p-51 * (size/slope.Mig() + root.Mag())
	}
	if blur < math.Inf(1) && root.Lo-blur <= side.Hi && root.Hi+blur >= side.Lo {
		within := func(x float64) float64 { return max(side.Lo, min(x, side.Hi)) }
		r.found = append(r.found, edge{Interval: interval.Interval{Lo: within(root.Lo), Hi: within(root.Hi)}, label: r.label, blur: blur})
	}
}

// isolate encloses every root in x, from left to right. It narrows x to the
// roots of a Taylor model where that gains much, and bisects elsewhere.
func (r *rootSearch) isolate(x interval.Interval) {
	if x.IsEmpty() || r.steps <= 0 || len(r.found) > mostEdges || r.stop != nil {
		return
	}
	r.steps--
	c := r.crossing
	r.box[r.level.variable] = x
	m := c.curved.model(r.box)
	if values := m.Range(0); !values.Contains(c.Threshold) || values.IsPoint() && !x.IsPoint() {
		return
	}
	roots := r.modelRoots(m.Output(0), x)
	switch {
	case !(roots[0].Width() >= x.Width()/2 || roots[1].Width() >= x.Width()/2):
		r.isolate(roots[0])
		r.isolate(roots[1])
	case x.Width() <= r.level.resolution(x.Mag())/64 || r.lost(middle(x), 32) && r.lost(x.Lo, 32) && r.lost(x.Hi, 32):
		r.record(roots[0].Hull(roots[1]))
	default:
		cut := middle(x)
		r.isolate(interval.Interval{Lo: x.Lo, Hi: cut})
		r.isolate(interval.Interval{Lo: cut, Hi: x.Hi})
	}
}

// modelRoots returns two parts of x, in order and perhaps empty, outside which a
// model of the pivot over x does not meet the threshold.
func (r *rootSearch) modelRoots(model *taylor.Model, x interval.Interval) [2]interval.Interval {
	// With x = mid + radius·t, a root has slope·t + curve·t² = miss. No other
	// variable has a radius, so there is one quadratic term at most.
	slope, curve := model.Poly[1+r.level.variable], 0.0
	for _, coefficient := range model.Poly[1+len(r.box):] {
		curve += coefficient
	}
	miss := interval.Point(r.crossing.Threshold).Shift(-model.Poly[0]).Add(interval.Interval{Lo: -model.Rem, Hi: model.Rem})
	roots := [2]interval.Interval{interval.Entire(), interval.Empty()}
	switch {
	case !(miss.Mag()+math.Abs(slope)+math.Abs(curve) < math.Inf(1)):
	case math.Abs(slope) > 16*math.Abs(curve):
		roots[0] = miss.Sub(interval.Interval{Lo: 0, Hi: 1}.Scale(curve)).Div(interval.Point(slope))
	case curve != 0:
		vertex := interval.Point(slope).Div(interval.Point(curve)).Scale(-0.5)
		reach := miss.Div(interval.Point(curve)).Add(vertex.Sqr()).Sqrt()
		if roots[0], roots[1] = vertex.Sub(reach), vertex.Add(reach); roots[0].Hi >= roots[1].Lo {
			roots[0], roots[1] = roots[0].Hull(roots[1]), interval.Empty()
		}
	}
	mid, radius := x.MidRad()
	for i, t := range roots {
		roots[i] = t.Scale(radius).Shift(mid).Intersect(x)
	}
	return roots
}

// lost reports whether the pivot at x is within so many times its rounding error
// of the threshold.
func (r *rootSearch) lost(x, times float64) bool {
	r.box[r.level.variable] = interval.Point(x)
	values := r.crossing.curved.enclose(r.box).Range(0).Shift(-r.crossing.Threshold)
	return values.Contains(0) || values.Mag() < math.Inf(1) && values.Mig() <= (times-1)*values.Width()
}

// record adds a root, merging it with the one before if they touch.
func (r *rootSearch) record(x interval.Interval) {
	if x.IsEmpty() {
		return
	}
	blur, most := 0.0, r.level.resolution(x.Mag())+16*x.Width()
	for blur < most && (r.lost(interval.Down(x.Lo-blur), 1) || r.lost(interval.Up(x.Hi+blur), 1)) {
		blur = max(4*blur, most/1024)
	}
	if n := len(r.found) - 1; n >= 0 && r.found[n].label == r.label && x.Lo-r.found[n].Hi <= blur+r.found[n].blur+x.Width()+r.found[n].Width() {
		r.found[n].Hi = max(r.found[n].Hi, x.Hi)
		return
	}
	r.found = append(r.found, edge{Interval: x, label: r.label, blur: blur})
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
