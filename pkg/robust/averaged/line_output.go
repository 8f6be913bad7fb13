package averaged

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// lineOutput is one output of a line, as a function of its first argument.
type lineOutput struct {
	*line
	k int
}

func (o lineOutput) Singular() bool { return o.k == weight && o.graph.Singular(o.w) }

func (o lineOutput) Cost() int { return o.cost }

func (o lineOutput) Value(args []float64) float64 { return o.evaluate(args[0])[o.k] }

func (o lineOutput) Expand(s taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	s.Compose(jet, args[0], o.series(args[0][0], o.k))
}

// clip returns the values that evaluate makes of those in z.
func (l *line) clip(z span) span { return span{Lo: l.reach.Clamp(z.Lo), Hi: l.reach.Clamp(z.Hi)} }

func (o lineOutput) Enclose(args []span) span {
	if args[0].IsEmpty() {
		return args[0]
	}
	o.boxes.Enclose(formula.Box{Sides: []span{o.clip(args[0]).Hull(interval.Point(o.mode))}})
	return tighten(interval.Entire(), o.boxes.Range(o.k))
}

func (o lineOutput) Model(s taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []span) span {
	z := ranges[0]
	if z.IsEmpty() {
		return z
	}
	o.fit(o.clip(z))
	fit := &o.fits[o.k]
	if z != o.over || !(fit.Rem+args[0].Rem < math.Inf(1)) {
		return o.ranges[o.k]
	}
	if len(o.lifted) == 0 || len(o.lifted[0].Poly) != s.Size() {
		o.lifted = s.Models(2)
	}
	// The fit is in a coordinate t of its own, which is found from the argument.
	t, other := &o.lifted[0], &o.lifted[1]
	mid, radius := z.MidRad()
	other.Start(-mid, 0)
	other.AddScaled(1, 0, args[0])
	s.Measure(other)
	per, doubt := interval.Point(radius).Recip().MidRad()
	t.Start(0, 0)
	t.AddScaled(per, doubt, other)
	s.Measure(t)
	s.Multiply(other, t, t)
	s.Measure(other)
	m.Start(fit.Poly[0], 0)
	m.AddScaled(fit.Poly[1], 0, t)
	m.AddScaled(fit.Poly[2], 0, other)
	s.Widen(m, fit.Rem, args[0])
	return o.ranges[o.k]
}

// lineTotal is the log of the integral of a line's weight. It serves only as a bound,
// on endless stretches, where the mean weight has none.
type lineTotal struct{ *line }

func (t lineTotal) Singular() bool { return t.graph.Singular(t.w) }

func (lineTotal) Cost() int { return 1 }

func (lineTotal) Value([]float64) float64 { return math.NaN() }

func (lineTotal) Expand(taylor.Space, taylor.Quadratic, []taylor.Quadratic) {}

func (lineTotal) Enclose([]span) span { return interval.Entire() }

func (t lineTotal) Model(_ taylor.Space, _ *taylor.Model, _ []*taylor.Model, ranges []span) span {
	if z := ranges[0]; math.IsInf(z.Mag(), 1) && z == t.clip(z) {
		t.fit(z)
		return t.total
	}
	return interval.Entire()
}
