package robust

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// fallsAway reports whether the box is endless, and o's leading terms keep it at
// most 0 there.
func (c *ceiling) fallsAway(o *objective, box formula.Box) bool {
	endless := false
	for i, side := range box.Sides {
		if side.Mag() < math.Inf(1) {
			continue
		}
		far, ok := c.boxes.Recede(box, i)
		if endless = true; !ok || !c.leadsDown(o, far, false) {
			return false
		}
	}
	return endless
}

// staysLowAtPole reports whether the quantity or a row is unbounded at an end of the
// box, and o's leading terms keep it at most 0 all the same, as when the likelihood
// vanishes there.
func (c *ceiling) staysLowAtPole(o *objective, box formula.Box) bool {
	pole := math.IsInf(c.boxes.Range(outQuantity).Mag(), 1)
	for r := range c.rows {
		pole = pole || math.IsInf(c.boxes.Range(outRows+r).Mag(), 1)
	}
	if !pole {
		return false
	}
	impossible := math.IsInf(c.boxes.Range(outLogLikelihood).Lo, -1)
	for i, side := range box.Sides {
		for _, upper := range [2]bool{false, true} {
			if !side.IsPoint() && side.Width() < math.Inf(1) && c.leadsDown(o, c.boxes.Approach(box, i, upper), impossible) {
				return true
			}
		}
	}
	return false
}

// leadsDown reports whether the growths found last keep o at most 0. If the
// likelihood may be 0 at the limit itself, the gain there is 0 whatever it tends to.
func (c *ceiling) leadsDown(o *objective, far formula.Far, impossible bool) bool {
	constant := func(x float64) formula.Growth { return formula.Growth{Coef: interval.Point(x)} }
	term := func(k float64, output int) formula.Growth {
		return far.Scale(interval.Point(k), c.boxes.Growth(output))
	}
	prices := constant(o.Offset)
	for r, y := range o.Duals {
		prices = far.Add(prices, term(-y, outRows+r))
	}
	gain := far.Mul(far.Add(term(o.Sign, outQuantity), constant(-o.Level)), far.Exp(far.Add(term(1, outLogLikelihood), constant(-o.Shift))))
	if impossible {
		gain.Coef.Hi = max(gain.Coef.Hi, 0)
	}
	for _, bound := range [2]formula.Growth{gain, constant(c.gainRange(o).Hi)} {
		sum := far.Add(prices, bound)
		if sum.Coef.Hi <= 0 && sum.Log.Hi <= 0 || far.Power(sum).Coef.Hi <= 0 {
			return true
		}
	}
	return false
}
