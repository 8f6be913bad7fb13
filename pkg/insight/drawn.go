package insight

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// oneIn is how many outcomes there are for each that may leave a wider range than is promised.
const oneIn = 20

// Draws returns how many outcomes [Drawn] should take, for a quantity with so many elements. The mean
// width of a band varies less from one outcome to the next, and costs more.
func Draws(elements int) int {
	if elements > 1 {
		return oneIn - 1
	}
	return 3*oneIn - 1
}

// Drawn is [Experiment] for an observation whose outcomes are draws from its predictive, each known
// by its index. Of 20k − 1 draws it sets aside the k − 1 that leave the widest ranges. The real
// outcome is one more such draw, so it passes the widest of the rest with a chance of 5%.
func Drawn(candidate, draws int, solve Solver) Prospect {
	p := Prospect{Possible: blank(robust.Converged), Draws: draws}
	p.Possible.Observed, p.Possible.Whole = true, true
	var s scan
	for i := range draws {
		o := Outcome{float64(i), solve(Change{Kind: Learned, Index: candidate, Value: float64(i)})}
		if s.samples, p.Pending = append(s.samples, sample{o.Value, o}), p.Pending || o.Range.Has(robust.Searching); !math.IsNaN(o.Range.Width()) {
			p.Outcomes = append(p.Outcomes, o)
		}
	}
	if p.Pending {
		return p
	}
	slices.SortStableFunc(p.Outcomes, func(a, b Outcome) int { return cmp.Compare(a.Range.Width(), b.Range.Width()) })
	p.Outcomes = p.Outcomes[:min(len(p.Outcomes), draws+1-(draws+1)/oneIn)]
	slices.SortFunc(p.Outcomes, func(a, b Outcome) int { return cmp.Compare(a.Value, b.Value) })
	if p.Caveat = s.failure(p); p.Caveat == "" && len(p.Outcomes) == 0 {
		p.Caveat = noneFeasible
	}
	return p
}

// CloseDraws is how many outcomes [Drawn] should take for a candidate that [Close] names.
const CloseDraws = 20*oneIn - 1

// Close returns the candidates whose drawn widths are too near the best to be ranked by so few draws.
// It is empty while any is pending, and if one candidate is clearly the best.
func Close(prospects []Prospect) (drawn []int) {
	const ratio = 1.5
	least, contenders := prospects[Ranking(prospects)[0]].Widest().Range.Width(), 0
	for i, p := range prospects {
		if p.Pending {
			return nil
		}
		if p.Widest().Range.Width() < ratio*least {
			if contenders++; p.Draws > 0 {
				drawn = append(drawn, i)
			}
		}
	}
	if contenders < 2 {
		return nil
	}
	return drawn
}
