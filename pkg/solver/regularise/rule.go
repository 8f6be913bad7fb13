// Package regularise stabilises ill-posed linear problems Ax = b, and chooses by how much.
//
// A [Spectrum] filters singular values, for Tikhonov's method, truncation and Landweber's.
// An [Iteration] stops early, and needs only products with A. The rows are taken to be
// weighted so that the noise is white and, for the discrepancy rule, has variance 1.
package regularise

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Rule chooses the amount of regularisation from the data.
type Rule string

// The rules.
const (
	// GCV minimises the generalised cross-validation score.
	GCV Rule = "gcv"
	// LCurve takes the corner of log ‖Lx‖ against log ‖Ax − b‖.
	LCurve Rule = "lcurve"
	// Discrepancy regularises as much as leaves ‖Ax − b‖² at most the number of rows.
	Discrepancy Rule = "discrepancy"
)

// The errors of rules that find nothing.
var (
	ErrNoCorner = errors.New("the L-curve has no corner")
	ErrNoFit    = errors.New("no amount of regularisation that was tried brings the residual down to the noise")
)

// A Point sums up the solution at one amount of regularisation.
type Point struct {
	// Amount is alpha, a rank or a number of iterations.
	Amount float64
	// Residual is ‖Ax − b‖², and Penalty is ‖Lx‖².
	Residual, Penalty float64
	// Freedom is the number of rows less the trace of the map from b to Ax. It is NaN
	// where it was not needed.
	Freedom float64
}

// GCV returns the generalised cross-validation score of a problem with so many rows.
func (p Point) GCV(rows int) float64 {
	if p.Freedom <= 0 {
		return math.Inf(1)
	}
	return float64(rows) * p.Residual / (p.Freedom * p.Freedom)
}

// A Choice is what a rule found.
type Choice struct {
	Point
	// Curve holds the points that were tried, from the most regularised to the least.
	Curve []Point
	// AtEnd reports that the rule would have gone on beyond the curve's end.
	AtEnd bool
	// Exhausted reports that it was a budget that ended the curve there.
	Exhausted bool
}

// pick returns the index that the rule chooses on a curve of whole amounts.
func (r Rule) pick(curve []Point, rows int) (int, error) {
	switch r {
	case GCV:
		return leastGCV(curve, rows), nil
	case LCurve:
		return deepestCorner(curve)
	}
	for i, p := range curve {
		if p.Residual <= float64(rows) {
			return i, nil
		}
	}
	return 0, ErrNoFit
}

func (r Rule) choice(curve []Point, i int) Choice {
	return Choice{Point: curve[i], Curve: curve, AtEnd: i == 0 || r == GCV && i == len(curve)-1}
}

// leastGCV returns the index of the least score, but for minima that chance explains.
func leastGCV(curve []Point, rows int) int {
	best := leastSound(curve, rows)
	for {
		earlier := -1
		for i := 1; i < best; i++ {
			score := curve[i].GCV(rows)
			dips := score <= curve[i-1].GCV(rows) && score < curve[i+1].GCV(rows)
			if dips && amplifiesNoise(curve[i], curve[best]) && (earlier < 0 || score < curve[earlier].GCV(rows)) {
				earlier = i
			}
		}
		if earlier < 0 {
			return best
		}
		best = earlier
	}
}

// amplifiesNoise reports whether a later solution is a hundred times as large as an earlier one, and
// yet does not fit significantly better, by Fisher's test. One large noise term among tiny singular
// values makes such a minimum.
func amplifiesNoise(earlier, later Point) bool {
	spent := earlier.Freedom - later.Freedom
	if !(later.Penalty > 1e4*earlier.Penalty && spent > 0 && later.Freedom > 0) {
		return false
	}
	ratio := (earlier.Residual - later.Residual) / spent / (later.Residual / later.Freedom)
	return ratio <= 0 || ratio < math.Inf(1) && distuv.F{D1: spent, D2: later.Freedom}.CDF(ratio) < 1-1e-4
}

// leastSound returns the index of the least score. Where few degrees of freedom are left
// the score is mostly chance, and so must be significantly less than a minimum elsewhere.
func leastSound(curve []Point, rows int) int {
	best, sound, lastSound := 0, 0, 0
	for i, p := range curve {
		if p.GCV(rows) < curve[best].GCV(rows) {
			best = i
		}
		if p.Freedom >= float64(rows)/5 {
			sound, lastSound = best, i
		}
	}
	if best == sound || sound == lastSound {
		return best
	}
	freedom := max(curve[best].Freedom, 1)
	if curve[best].GCV(rows)*freedom/(distuv.ChiSquared{K: freedom}).Quantile(1e-4) < curve[sound].GCV(rows) && freedom > 2 {
		return best
	}
	return sound
}

// deepestCorner returns the bottom of the deepest dip in the product of the two norms.
// There the L-curve turns from flat to steep. Unlike curvature, that means something
// on a curve of separate points.
func deepestCorner(curve []Point) (int, error) {
	heights, after := make([]float64, len(curve)), make([]float64, len(curve)+1)
	// Kaczmarz's first sweeps swing to and fro. A residual that rises or a solution that shrinks is no part of the L.
	least := math.Inf(1)
	for i, p := range slices.Backward(curve) {
		least = min(least, p.Penalty)
		heights[i] = math.Log(p.Residual) + math.Log(least)
	}
	least = math.Inf(1)
	for i, p := range curve {
		if least = min(least, p.Residual); p.Residual > least {
			heights[i] = math.Inf(-1)
		}
	}
	after[len(curve)] = math.Inf(-1)
	for i, height := range slices.Backward(heights) {
		after[i] = max(after[i+1], height)
	}
	corner, deepest, before := -1, 0.0, math.Inf(-1)
	for i, height := range heights {
		before = max(before, height)
		if depth := min(before, after[i]) - height; depth > deepest && !math.IsInf(height, 0) {
			corner, deepest = i, depth
		}
	}
	if corner < 0 {
		return 0, ErrNoCorner
	}
	return corner, nil
}
