package bounds

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// nearZero is the share of its unit within which a quantile is 0.
const nearZero = 1e-40

// bracket closes in on where a falling function, which may jump, stops being positive.
type bracket struct {
	interval.Interval
	// atLo and atHi are its values at the ends, and atDropped that at the end which was given up
	// last. Each is NaN if it is not known.
	atLo, atHi         float64
	dropped, atDropped float64
	cuts               int
}

func newBracket(r interval.Interval) bracket {
	return bracket{Interval: r, atLo: math.NaN(), atHi: math.NaN(), atDropped: math.NaN()}
}

// closed reports whether the bracket is no wider than aim, or cannot be cut.
func (b *bracket) closed(aim float64) bool {
	middle := formula.Middle(b.Interval)
	return b.Width() <= aim || !(b.Lo < middle && middle < b.Hi)
}

// next returns where to cut. A cut keeps nearly aim away from the ends, so that one beside a
// good estimate of the root closes the bracket.
func (b *bracket) next(aim float64) float64 {
	b.cuts++
	margin, nearingZero := min(0.9*aim, b.Width()/2), b.Mig() == 0 && b.cuts > 6
	switch cut := max(b.Lo+margin, min(b.Hi-margin, b.interpolate())); {
	case b.Lo < cut && cut < b.Hi && (!nearingZero || math.Abs(cut) > 1e-3*b.Width()):
		return cut
	case nearingZero && b.Lo < 0 && b.Hi > 0:
		return 0
	case nearingZero && b.Width() < math.Inf(1): // the root may be many decades nearer to 0
		return (b.Lo + b.Hi) / 0x1p16
	}
	// At a round number, rounding might decide on which side of the cut an integer's value lies.
	middle := formula.Middle(b.Interval)
	return middle + 1e-7*math.Phi*min(b.Hi-middle, middle-b.Lo, 1+math.Abs(middle))
}

// interpolate estimates the root from the last three values, or returns NaN if they fail
// Chandrupatla's test that the function is smooth there.
func (b *bracket) interpolate() float64 {
	x1, f1, x2, f2, x3, f3 := b.Lo, b.atLo, b.Hi, b.atHi, b.dropped, b.atDropped
	if x3 > b.Lo {
		x1, f1, x2, f2 = x2, f2, x1, f1
	}
	along, rise := (x1-x2)/(x3-x2), (f1-f2)/(f3-f2)
	if !(rise*rise < along && (1-rise)*(1-rise) < 1-along) {
		return math.NaN()
	}
	return x1 + (x2-x1)*f1/(f2-f1)*f3/(f2-f3) + (x3-x1)*f1/(f3-f1)*f2/(f3-f2)
}

// update takes the function's value at a cut.
func (b *bracket) update(cut, value float64) {
	if value > 0 {
		b.dropped, b.atDropped = b.Lo, b.atLo
		b.Lo, b.atLo = max(b.Lo, cut), value
		b.Hi = max(b.Hi, b.Lo)
	} else if cut <= b.Hi {
		b.dropped, b.atDropped = b.Hi, b.atHi
		b.Hi, b.atHi = max(cut, b.Lo), value
	}
}

// raise takes a point that is known not to be beyond the root.
func (b *bracket) raise(x float64) {
	if x-b.Lo > 1e-3*b.Width() {
		b.atLo = math.NaN()
	}
	b.Lo = max(b.Lo, x)
	b.Hi = max(b.Hi, b.Lo)
}

// straightened restates the surplus of a probability over its target, which keeps its sign, on
// the normal scale. There it is nearly linear in the cut.
func straightened(surplus, probability, target float64) float64 {
	distance := math.Inf(1)
	if 0 < probability && probability < 1 {
		distance = max(math.Abs(mathext.NormalQuantile(probability)-mathext.NormalQuantile(target)), 1e-300)
	}
	if surplus > 0 {
		return distance
	}
	return -distance
}
