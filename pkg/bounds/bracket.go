package bounds

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// nearZero is the share of a formula's range, or of 1, within which a quantile is 0.
const nearZero = 1e-40

// bracket closes in on where a falling function, which may jump, stops being positive.
type bracket struct {
	interval.Interval
	// atLo and atHi are its values at the ends, or NaN.
	atLo, atHi float64
	cuts       int
}

func newBracket(r interval.Interval) bracket { return bracket{r, math.NaN(), math.NaN(), 0} }

// closed reports whether the bracket is no wider than aim, or cannot be cut.
func (b *bracket) closed(aim float64) bool {
	middle := formula.Middle(b.Interval)
	return b.Width() <= aim || !(b.Lo < middle && middle < b.Hi)
}

// next returns where to cut. Two cuts in three fall just beside the secant's root,
// on alternate sides.
func (b *bracket) next(aim float64) float64 {
	turn := b.cuts % 3
	b.cuts++
	secant := b.Lo + b.atLo/(b.atLo-b.atHi)*b.Width() + float64(2*turn-3)*aim/3
	switch {
	case turn != 0 && (b.Mig() > 0 || b.cuts <= 6) && b.Lo < secant && secant < b.Hi:
		return secant
	case b.Lo < 0 && b.Hi > 0 && b.cuts > 6:
		return 0
	case b.Mig() == 0 && b.Width() < math.Inf(1) && b.cuts > 6: // the root may be many decades nearer to 0
		return (b.Lo + b.Hi) / 0x1p16
	}
	return formula.Middle(b.Interval)
}

// update takes the function's value at a cut.
func (b *bracket) update(cut, value float64) {
	if value > 0 {
		b.Lo, b.atLo = max(b.Lo, cut), value
		b.Hi = max(b.Hi, b.Lo)
	} else if cut <= b.Hi {
		b.Hi, b.atHi = max(cut, b.Lo), value
	}
}
