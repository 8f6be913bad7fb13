package condense

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// table is a [formula.StandIn] of one argument. Its pieces are made on demand, on a fixed tree
// of cells, so a result never depends on what was asked before. Where there is no piece, it
// turns to the sum itself.
type table struct {
	points   *formula.Differentiator
	boxes    *formula.Modeller
	discs    *discs
	terms    int
	singular bool

	root cell
	// wide remembers the stretches that no piece covers, as each search begins with the same ones.
	wide map[span]quadratic
}

// cell is a stretch of the variable's range.
type cell struct {
	over span
	// depth counts the cuts since the cell was finite.
	depth int
	// A cell that has been opened has a piece, or halves, or neither.
	opened bool
	piece  *piece
	halves *[2]cell
}

func newTable(g *formula.Graph, variable int, terms []formula.Term) *table {
	own, sum := alone(g, variable, terms)
	tape := own.Tape(sum)
	return &table{
		points: tape.Differentiator(), boxes: tape.Modeller(), discs: newDiscs(own, sum), terms: length(g, terms), singular: own.Singular(sum),
		root: cell{over: own.Range(own.Var(0))}, wide: map[span]quadratic{},
	}
}

// reach returns the stretch of a cell's piece. It overlaps its neighbours', so that a small box
// on their border lies within one.
func (t *table) reach(c *cell) span {
	const overlap = 1.0 / 16
	margin := overlap * c.over.Width()
	return span{Lo: c.over.Lo - margin, Hi: c.over.Hi + margin}.Intersect(t.root.over)
}

// find returns the piece that covers x, or nil.
func (t *table) find(x span) *piece {
	for c, mid := &t.root, x.Mid(); ; {
		if reach := t.reach(c); !(reach.Lo <= x.Lo && x.Hi <= reach.Hi && x.Mag() < math.Inf(1)) {
			return nil
		}
		if !c.opened {
			t.open(c)
		}
		switch {
		case c.halves == nil:
			return c.piece
		case mid <= c.halves[0].over.Hi:
			c = &c.halves[0]
		default:
			c = &c.halves[1]
		}
	}
}

// open gives a cell a piece if the sum is smooth enough there, and else cuts it.
func (t *table) open(c *cell) {
	const deepest, smallest, mostDoubt = 6, 1e-12, 1e-8
	c.opened = true
	reach, cut, depth := t.reach(c), formula.Middle(c.over), c.depth+1
	if mid, radius := reach.MidRad(); !(radius < math.Inf(1)) {
		if depth = 0; t.isTail(c.over) {
			return
		}
	} else if value, stray := t.discs.about(mid, discRadius*radius); stray <= 64*float64(t.terms)+value.Mig() && value.Mag() < math.Inf(1) {
		if p := newPiece(reach, t.encloseSum, stray); radius > 0 && p.doubt <= mostDoubt+1e-13*value.Mig() {
			c.piece = p
		}
		return
	} else if (c.over.Lo == 0 || c.over.Hi == 0) && c.over.Mag() > smallest {
		cut, depth = (c.over.Lo+c.over.Hi)/8, c.depth // the sum may vary on a far smaller scale near 0
	} else if c.over.Lo > 0 && c.over.Hi > 8*c.over.Lo {
		cut = math.Sqrt(c.over.Lo) * math.Sqrt(c.over.Hi)
	}
	if depth <= deepest && c.over.Lo < cut && cut < c.over.Hi {
		c.halves = &[2]cell{{over: span{Lo: c.over.Lo, Hi: cut}, depth: depth}, {over: span{Lo: cut, Hi: c.over.Hi}, depth: depth}}
	}
}

// isTail reports whether the sum falls steeply into an endless stretch. As a log-likelihood, it is
// then asked for at too few points there to repay the making of pieces.
func (t *table) isTail(over span) bool {
	const nearest, farthest, steep = 4, 1e12, 50
	near := over.Clamp(0)
	t.points.Expand([]float64{near}, []float64{near})
	return math.Abs(near) > farthest || math.Abs(near) >= nearest && !(t.points.Gradient(0)[0] > -steep)
}

func (t *table) encloseSum(x span) span {
	t.boxes.Enclose(formula.Box{Sides: []span{x}})
	return t.boxes.Range(0)
}

// near returns a quadratic for the sum on a stretch.
func (t *table) near(x span) quadratic {
	const mostRemembered = 4096
	if p := t.find(x); p != nil {
		return p.near(x)
	}
	q, known := t.wide[x]
	if known {
		return q
	}
	t.boxes.Model(formula.Box{Sides: []span{x}})
	m := t.boxes.Output(0)
	mid, radius := x.MidRad()
	q = quadratic{centre: mid, remainder: m.Rem, terms: [3]span{interval.Point(m.Poly[0])}, values: t.boxes.Range(0)}
	if per := interval.Point(radius).Recip(); radius > 0 {
		q.terms[1], q.terms[2] = per.Scale(m.Poly[1]), per.Sqr().Scale(m.Poly[2])
	}
	if len(t.wide) < mostRemembered {
		t.wide[x] = q
	}
	return q
}

func (t *table) Singular() bool { return t.singular }

// Cost allows for the boxes that no piece covers.
func (t *table) Cost() int { return degree + t.terms/16 }

// Original returns an encloser of the sum itself.
func (t *table) Original() *formula.Encloser { return t.boxes.Encloser }

func (t *table) Value(args []float64) float64 {
	if p := t.find(interval.Point(args[0])); p != nil {
		value, _ := p.term(0, args[0])
		return value
	}
	return t.points.At(args)[0]
}

func (t *table) Expand(space taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	var series [3]float64
	x := args[0][0]
	if p := t.find(interval.Point(x)); p != nil {
		unit := 1.0
		for k := range series {
			value, _ := p.term(k, x)
			series[k], unit = value/unit, unit*p.radius
		}
	} else {
		t.points.Expand([]float64{x}, []float64{1})
		copy(series[:], t.points.Jet(0))
	}
	space.Compose(jet, args[0], series)
}

func (t *table) Enclose(args []span) span {
	if args[0].IsEmpty() {
		return args[0]
	}
	return t.near(args[0]).values
}

func (t *table) Trace(c *taylor.Curve, args []*taylor.Curve, ranges []span) {
	if p := t.find(ranges[0]); p != nil {
		var s taylor.Curve
		move := *args[0]
		move.Shift(-p.mid)
		s.Affine(span{}, interval.Point(p.radius).Recip(), &move)
		c.Polynomial(p.taylor[0], &s)
		c.Widen(p.doubt)
	}
}

func (t *table) Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []span) span {
	if ranges[0].IsEmpty() {
		return ranges[0]
	}
	q, x := t.near(ranges[0]), args[0]
	if q.remainder+x.Rem+ranges[0].Width() < math.Inf(1) {
		by, c := interval.Point(x.Poly[0]).Shift(-q.centre), q.terms
		series := taylor.Enclosed(c[2].Mul(by).Add(c[1]).Mul(by).Add(c[0]), c[2].Mul(by).Scale(2).Add(c[1]), c[2])
		space.Apply(m, x, x.Reach(ranges[0]), series, 0)
		space.Widen(m, q.remainder, x)
	}
	return q.values
}
