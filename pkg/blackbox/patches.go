package blackbox

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/scatter"
)

// patches estimates a fit over boxes. It keeps the last box, which is asked for by every output.
type patches struct {
	*scatter.Fit
	space         taylor.Space
	box           []interval.Interval
	centre, radii []float64
	// shares holds each side's part of their total width.
	shares []float64
	// tiny says that the box is all but a point, so that its patches have only their spans.
	tiny bool
	all  []patch
	// corners holds some recent ones, each with the outputs there. Boxes share most of theirs.
	corners [][]float64
	// The rest is scratch.
	point, offset []float64
	jet           taylor.Quadratic
}

// A patch is an output's Taylor polynomial at the centre of a box, how far that seems to stray within it,
// and the values that this leaves.
type patch struct {
	jet   taylor.Quadratic
	error float64
	span  interval.Interval
}

func newPatches(fit *scatter.Fit) *patches {
	first := fit.Samples()[0]
	n := len(first.X)
	own := rows(5, n)
	p := &patches{
		Fit: fit, space: taylor.NewSpace(n), box: slices.Repeat([]interval.Interval{interval.Empty()}, n), all: make([]patch, len(first.Y)),
		centre: own[0], radii: own[1], shares: own[2], point: own[3], offset: own[4],
	}
	p.jet = make(taylor.Quadratic, p.space.Size())
	return p
}

// over returns an output's patch over some ranges of the coordinates. The next box overwrites it.
func (p *patches) over(ranges []interval.Interval, output int) *patch {
	same := true
	for j, r := range ranges {
		side := interval.Interval{Lo: max(-1, min(1, r.Lo)), Hi: max(-1, min(1, r.Hi))}
		same, p.box[j] = same && side == p.box[j], side
	}
	if !same {
		p.estimate()
	}
	return &p.all[output]
}

func (p *patches) estimate() {
	n, radii, total := len(p.box), p.radii, 0.0
	for j, side := range p.box {
		p.centre[j], radii[j] = side.Lo/2+side.Hi/2, side.Hi/2-side.Lo/2
		total += radii[j]
	}
	if p.tiny = total < 1e-14*float64(n); p.tiny {
		for k := range p.all {
			p.all[k].span = interval.Point(p.Value(p.centre, k))
		}
		return
	}
	for j, radius := range radii {
		p.shares[j] = radius / total
	}
	for k := range p.all {
		own := &p.all[k]
		own.jet, own.error = append(own.jet[:0], p.jet...), 0
		p.Expand(own.jet, p.centre, k)
	}
	if total > 1e-5 { // within less, it would find only the fit's own rounding
		p.try(radii, total > 1e-2)
	}
	for k := range p.all {
		p.all[k].bound(radii)
	}
}

// try finds the errors at opposite corners, with each side turned in turn, and at any samples within a wide box.
func (p *patches) try(radii []float64, wide bool) {
	const safety = 2
	n := len(radii)
	space, offset, u := p.space, p.offset, p.point
	compare := func(u, values []float64) {
		for j := range offset {
			offset[j] = u[j] - p.centre[j]
		}
		for k := range p.all {
			p.all[k].error = max(p.all[k].error, safety*math.Abs(values[k]-space.Value(p.all[k].jet, offset)))
		}
	}
	for probe := range 2 * min(1<<(n-1), n+1) {
		for j := range u {
			if u[j] = p.centre[j] + radii[j]; (probe%2 == 1) != (probe/2 == j+1) {
				u[j] = p.centre[j] - radii[j]
			}
		}
		compare(u, p.corner(u))
	}
	if wide {
	samples:
		for _, s := range p.Samples() {
			for j, x := range s.X {
				if math.Abs(x-p.centre[j]) > radii[j] {
					continue samples
				}
			}
			compare(s.X, s.Y)
		}
	}
}

// corner rounds u, so that it is the same from every box that has it, and returns the outputs there.
func (p *patches) corner(u []float64) []float64 {
	const grain, mostNumbers = 0x1p-40, 1024
	n := len(u)
	if p.corners == nil {
		p.corners = rows(1+mostNumbers/(n+len(p.all)), n+len(p.all))
		for _, entry := range p.corners {
			entry[0] = math.NaN()
		}
	}
	var hash uint64
	for j, x := range u {
		grains := int64(x/grain + math.Copysign(0.5, x))
		u[j], hash = float64(grains)*grain, (hash^hash>>29^uint64(grains))*0x9e3779b97f4a7c15
	}
	place, _ := bits.Mul64(hash, uint64(len(p.corners)))
	entry := p.corners[place]
	if !slices.Equal(entry[:n], u) {
		copy(entry, u)
		for k := range p.all {
			entry[n+k] = p.Value(u, k)
		}
	}
	return entry[n:]
}

func (p *patch) bound(radii []float64) {
	reach, second := p.error, p.jet[1+len(radii):]
	for i, a := range radii {
		reach += math.Abs(p.jet[1+i]) * a
		for _, b := range radii[i:] {
			reach, second = reach+math.Abs(second[0])*a*b, second[1:]
		}
	}
	p.span = interval.Interval{Lo: p.jet[0] - reach, Hi: p.jet[0] + reach}
}
