package condense

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// outward covers the rounding of a bound that is a sum of up to a thousand million others.
const outward = 1 + 1e-6

// box is a regression's arguments, each within its radius of a centre.
type box struct{ centre, radius []float64 }

// boxOf reports false if an argument may be too large.
func boxOf(args []span) (box, bool) {
	both := make([]float64, 2*len(args))
	b := box{both[:len(args)], both[len(args):]}
	for j, arg := range args {
		if arg.IsEmpty() || !(arg.Mag() < largest) {
			return b, false
		}
		b.centre[j], b.radius[j] = arg.MidRad()
	}
	return b, true
}

// spread sets noise and reach for a batch of n rows. Within the box, a row's true argument is
// within noise of u plus its weights times the moves, and within reach of u, even once u ± reach
// is rounded. It returns a bound on |s|.
func (r *regression) spread(b box, from, n int) (scale float64) {
	const rounding = 1 + 64*ulp
	noise, reach := r.noise[:n], r.reach[:n]
	scale = rounding
	last := len(r.columns)
	if r.scaled {
		scale *= math.Abs(b.centre[last]) + b.radius[last]
	}
	copy(noise, negligibles)
	clear(reach)
	kernels.Axpy(scale, r.offset.doubt[from:][:n], noise)
	for j, c := range r.columns {
		kernels.Axpy(scale*(math.Abs(b.centre[j])+b.radius[j]), c.doubt[from:][:n], noise)
		kernels.Axpy(scale*b.radius[j], c.size[from:][:n], reach)
	}
	kernels.Axpy(1, noise, reach)
	if r.scaled {
		for i, v := range r.line[:n] {
			reach[i] += math.Abs(v) * b.radius[last] * rounding
		}
	}
	return scale
}

var negligibles = slices.Repeat([]float64{negligible}, batch)

// exact encloses the true total of the rows, given the one computed.
func (r *regression) exact(t tally) span {
	if math.IsInf(t.sum, 1) {
		return span{Lo: math.MaxFloat64 / largest / 2, Hi: t.sum}
	}
	return within((t.doubt+t.sum*r.doubt)*outward + negligible).Shift(t.lost).Shift(t.sum)
}

// stray bounds how far the sum moves as each argument leaves a real point in args by a complex
// number within its radius.
func (r *regression) stray(args []span, radii []float64) (far float64) {
	b, ok := boxOf(args)
	for j, radius := range radii {
		b.radius[j] += radius
		ok = ok && radius < largest
	}
	if !ok {
		return math.Inf(1)
	}
	r.batches(b.centre, func(from int, c []float64) {
		r.spread(b, from, len(c))
		for i, reach := range r.reach[:len(c)] {
			far += c[i] * 2 * reach * r.profile.steepest(r.u[i], reach)
		}
	})
	return far*(1+r.doubt) + negligible
}

func (r *regression) Enclose(args []span) span {
	if slices.ContainsFunc(args, span.IsEmpty) {
		return interval.Empty()
	}
	if j := slices.Index(args, interval.Entire()); j >= 0 && !r.scaled && slices.Min(r.columns[j].size) > 0 {
		return span{Hi: math.Inf(1)} // every row takes all the values of its profile
	}
	b, ok := boxOf(args)
	if !ok {
		r.Original().Enclose(formula.Box{Sides: args})
		return r.original.Range(0)
	}
	e := r.expand(b, args)
	if change := r.change(b, e.series); e.remainder < change/4+64*e.centre.Width() && e.centre.Hi < math.Inf(1) {
		return e.centre.Add(within((change + e.remainder) * outward))
	}
	var least, most tally
	r.batches(b.centre, func(from int, c []float64) { // the box is wide, so each row's own range says more
		n := len(c)
		r.spread(b, from, n)
		lo, hi := r.spare[:n], r.other[:n]
		for i, u := range r.u[:n] {
			lo[i], hi[i] = u-r.reach[i], u+r.reach[i]
		}
		r.profile.extremes(lo, hi)
		least, most = least.plus(r.profile.total(c, lo)), most.plus(r.profile.total(c, hi))
	})
	return span{Lo: r.exact(least).Lo, Hi: r.exact(most).Hi}
}

// expansion is a regression on a box.
type expansion struct {
	series
	centre span
	// remainder bounds the distance from centre plus the series, and sag how far the sum falls
	// below centre plus the series' first order.
	remainder, sag float64
	// blame is proportional to each argument's share of the remainder.
	blame []float64
}

// change bounds a series on a box, but for rounding.
func (r *regression) change(b box, s series) (sum float64) {
	move := func(j int) float64 {
		if last := len(r.columns); r.scaled && j < last {
			return b.radius[j] * (math.Abs(b.centre[last]) + b.radius[last])
		}
		return b.radius[j]
	}
	for j, slope := range s.first {
		factor := math.Abs(slope)
		for k := j; k < len(s.first); k++ {
			factor, s.second = factor+math.Abs(s.second[0])*move(k), s.second[1:]
		}
		sum += factor * move(j)
	}
	return sum
}

func (r *regression) expand(b box, args []span) expansion {
	if slices.Equal(args, r.lastBox) {
		return r.lastExpansion
	}
	e := expansion{series: r.newSeries(), blame: make([]float64, len(b.centre))}
	// slack covers the relative errors of c, of the profile's slopes and of their sums.
	slack, sag := float64(len(r.c)+32)*ulp+r.doubt, r.profile.sag()
	var centre tally
	r.batches(b.centre, func(from int, c []float64) {
		n := len(c)
		scale := r.spread(b, from, n)
		centre = centre.plus(r.addSlopes(e.series, from, c))
		cubic := r.spare[:n]
		r.profile.thirds(cubic, r.second[:n], r.u[:n], r.reach[:n])
		var rounded, squares float64
		for i, reach := range r.reach[:n] {
			reach += 1e-50 // which keeps its cube from underflow
			square := c[i] * reach * reach
			slope := math.Abs(r.first[i]) + 2*reach*math.Abs(r.second[i]) + negligible
			rounded += c[i] * slope * (r.noise[i] + slack*reach)
			cubic[i], squares = (cubic[i]+1e-100)*square*reach, squares+square
		}
		e.remainder += rounded + kernels.Dot(cubic, ones[:n])/6
		e.sag += rounded + sag*squares
		for j, column := range r.columns {
			e.blame[j] += scale * b.radius[j] * kernels.Dot(cubic, column.size[from:][:n])
		}
		if last := len(r.columns); r.scaled {
			for i, v := range r.line[:n] {
				e.blame[last] += b.radius[last] * cubic[i] * math.Abs(v)
			}
		}
	})
	e.remainder, e.sag = e.remainder*(outward+2*r.doubt)+negligible, e.sag*(outward+2*r.doubt)+negligible
	e.centre = r.exact(centre)
	r.lastBox, r.lastExpansion = append(r.lastBox[:0], args...), e
	return e
}

func (r *regression) Model(space taylor.Space, m *taylor.Model, args []*taylor.Model, ranges []span) span {
	b, ok := boxOf(ranges)
	if !ok {
		return interval.Entire()
	}
	e, n := r.expand(b, ranges), len(args)
	if !(e.sag+math.Abs(e.centre.Hi) < math.Inf(1)) {
		return interval.Entire()
	}
	if len(r.models) == 0 || len(r.models[0].Blame) != space.Dim() {
		r.models = space.Models(n + 2)
	}
	moves, factor, product := r.models[:n], &r.models[n], &r.models[n+1]
	for j, arg := range args {
		moves[j].Start(-b.centre[j], 0)
		moves[j].AddScaled(1, 0, arg)
		if r.scaled && j < n-1 {
			space.Multiply(product, &moves[j], args[n-1])
			space.Measure(product)
			moves[j], *product = *product, moves[j]
		}
	}

	m.Start(e.centre.MidRad())
	for j, slope := range e.first {
		m.AddScaled(slope, 0, &moves[j])
	}
	space.Measure(m)
	least := space.Sharpen(m, interval.Entire()).Shift(-e.sag).Lo

	blamed := 0.0
	for j := range moves {
		factor.Start(0, 0)
		for k := j; k < n; k++ {
			factor.AddScaled(e.second[0], 0, &moves[k])
			e.second = e.second[1:]
		}
		space.Multiply(product, &moves[j], factor)
		space.Measure(product)
		m.AddScaled(1, 0, product)
		blamed += e.blame[j] + taylor.Tiny
	}
	for j, blame := range e.blame {
		space.Widen(m, (blame+taylor.Tiny)/blamed*e.remainder*outward, &moves[j])
	}
	return span{Lo: least, Hi: math.Inf(1)}
}

// Trace goes row by row, which for very many rows costs more than the high order gains.
func (r *regression) Trace(c *taylor.Curve, args []*taylor.Curve, _ []span) {
	const mostRows = 512
	if len(r.c) > mostRows {
		return
	}
	var u, line, term taylor.Curve
	c.Start(0, 0)
	for i := 0; i < len(r.c) && c.Known(); i++ {
		u.Start(r.offset.weight[i], r.offset.doubt[i])
		for j, column := range r.columns {
			u.AddScaled(column.weight[i], column.doubt[i], args[j])
		}
		if r.scaled {
			line = u
			u.Multiply(&line, args[len(r.columns)])
		}
		r.profile.trace(&term, &u)
		c.AddScaled(r.c[i], 2*r.c[i]*r.doubt, &term)
	}
}
