package blackbox

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/scatter"
)

// An emulation stands in for one output. It has a piece for each stretch of values between its
// breaks, from the lowest, and a border between each piece and the next.
type emulation struct {
	pieces, borders []*smooth
	// breaks holds the site's index of each border's break.
	breaks []int
}

// piece returns the number of the piece that holds at u.
func (e emulation) piece(u []float64) (i int) {
	for i < len(e.borders) && e.borders[i].Value(u) > 0 {
		i++
	}
	return i
}

func (e emulation) value(u []float64) float64 {
	piece := e.pieces[e.piece(u)]
	return piece.root.output(piece.Value(u))
}

// node builds the emulation in a graph.
func (e emulation) node(g *formula.Graph) formula.Node {
	n := e.pieces[len(e.borders)].node(g)
	for i, border := range slices.Backward(e.borders) {
		n = g.Where(g.Compare(formula.Greater, border.node(g), g.Const(0)), n, e.pieces[i].node(g))
	}
	return n
}

// fitRounding is the relative error that the arithmetic of a fit may have.
const fitRounding = 1e-14

// trendOnly is a miss so wide that [site.emulate] adds no spline.
const trendOnly = 1e100

// allowedMiss returns the share for [site.emulate]. An atom's sample must be met closely, but the
// survey's only as well as they are printed. Quadrature in several variables can seldom resolve
// a spline's ripples, and a polynomial's errors mostly cancel in an integral.
func (s *site) allowedMiss(integrated bool) float64 {
	switch {
	case integrated && s.dim() > 1:
		return max(1e-4, 4*s.Rounding)
	case integrated || len(s.Local) == 0:
		return max(smoothError/16, 2*s.Rounding)
	}
	return fitRounding
}

// A pieceKey names the samples of a survey at which an output lies within some values.
type pieceKey struct {
	drawn, output int
	within        interval.Interval
	bend          root
}

// emulate fits every output to the table. A polynomial serves alone, with no spline, if it misses no
// sample by more than a share of the output's size.
func (s *site) emulate(miss float64) []emulation {
	emulations := make([]emulation, len(s.call.Outputs))
	var whole []int
	for k := range emulations {
		e, within := &emulations[k], interval.Entire()
		var ends []sample
		for i, b := range s.Breaks {
			if b.Output == k {
				e.borders, e.breaks = append(e.borders, newSmooth(s, newPatches(s.border(b)), 0, interval.Entire())), append(e.breaks, i)
				for _, c := range b.Crossings {
					ends = append(ends, c[:]...)
				}
			}
		}
		if e.breaks == nil {
			whole = append(whole, k)
			continue
		}
		var bend root
		for _, i := range e.breaks {
			b := s.Breaks[i]
			if within.Hi = b.Level; b.Root.Sign < 0 {
				bend = b.Root
			}
			e.pieces = append(e.pieces, s.fit([]int{k}, within, bend, ends, miss)...)
			if within, bend = (interval.Interval{Lo: math.Nextafter(b.Level, math.Inf(1)), Hi: math.Inf(1)}), (root{}); b.Root.Sign > 0 {
				bend = b.Root
			}
		}
		e.pieces = append(e.pieces, s.fit([]int{k}, within, bend, ends, miss)...)
	}
	if whole != nil {
		bend := s.Root
		if !positive(s.Survey) || !positive(s.Local) {
			bend = root{}
		}
		for i, piece := range s.fit(whole, interval.Entire(), bend, nil, miss) {
			emulations[whole[i]].pieces = []*smooth{piece}
		}
	}
	return emulations
}

// fit returns smooth functions for some outputs, through the samples at which they are within some values.
func (s *site) fit(outputs []int, within interval.Interval, bend root, more []sample, miss float64) []*smooth {
	seen := slices.Repeat([]interval.Interval{{Lo: math.Inf(1), Hi: math.Inf(-1)}}, len(outputs))
	pick := func(samples []sample) []sample {
		picked, values := make([]sample, 0, len(samples)), rows(len(samples), len(outputs))
		for n, from := range samples {
			y := values[n]
			for i, k := range outputs {
				if y[i] = from.Y[k]; within.Lo <= y[i] && y[i] <= within.Hi {
					seen[i].Lo, seen[i].Hi = min(seen[i].Lo, y[i]), max(seen[i].Hi, y[i])
				}
			}
			if !slices.ContainsFunc(y, func(y float64) bool { return y < within.Lo || y > within.Hi || math.IsInf(y, 0) }) {
				for i := range y {
					y[i] = bend.straighten(y[i])
				}
				picked = append(picked, sample{X: from.X, Y: y})
			}
		}
		return picked
	}
	survey, local := pick(s.Survey), pick(slices.Concat(more, s.Local))
	pieces := make([]*smooth, len(outputs))
	var shared *patches
	for i := range pieces {
		if len(survey)+len(local) == 0 || seen[i].Lo == seen[i].Hi {
			pieces[i] = newSmooth(s, nil, 0, interval.Point(max(within.Lo, min(seen[i].Lo, within.Hi))))
			continue
		}
		if shared == nil {
			shared = s.through(pieceKey{len(s.Survey), outputs[0], within, bend}, survey, local, miss)
		}
		pieces[i] = newSmooth(s, shared, i, bend.limits(within.Intersect(natural(seen[i])), seen[i].Hi))
		pieces[i].root = bend
	}
	return pieces
}

func (s *site) through(key pieceKey, survey, local []sample, miss float64) *patches {
	if len(survey) == 0 {
		return newPatches(scatter.Zero(s.dim(), len(local[0].Y)).Through(thinned(local, s.gap()), 0))
	}
	if s.trends[key] == nil {
		t := &trend{scatter.NewPolynomial(survey), survey}
		if s.trends[key] = t; s.dim() > 1 {
			t.telling = telling(t.Polynomial, survey)
		}
	}
	t := s.trends[key]
	return newPatches(t.Through(thinned(slices.Concat(t.telling, local), s.gap()), miss))
}

// A trend is the polynomial of a piece of the survey, and the samples there that a spline should pass through.
type trend struct {
	*scatter.Polynomial
	telling []sample
}

// telling returns the samples that a spline should pass through, each of which makes it slower. Where a trend is
// close, these are the ones that it misses most, and a few others that keep the spline from straying.
func telling(trend *scatter.Polynomial, survey []sample) (kept []sample) {
	const closeError, oneIn = 1e-3, 8
	if slices.Max(trend.Errors) > closeError {
		return survey
	}
	fit, sizes := trend.Alone(), scatter.Sizes(survey)
	for i, s := range survey {
		keep := i%oneIn == 0
		for k, y := range s.Y {
			keep = keep || math.Abs(fit.Value(s.X, k)-y) > 1.5*trend.Errors[k]*sizes[k]
		}
		if keep {
			kept = append(kept, s)
		}
	}
	return kept
}

// natural returns the limits that an output seems to have by its nature, as a rate or a chance
// does. A fit that strayed past them could make a formula undefined.
func natural(seen interval.Interval) interval.Interval {
	limits := interval.Entire()
	if seen.Lo >= 0 {
		if limits.Lo = seen.Lo * 1e-12; seen.Hi <= 1 {
			limits.Hi = min(1, max(1-(1-seen.Hi)*1e-6, seen.Hi))
		}
	}
	return limits
}
