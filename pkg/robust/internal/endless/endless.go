// Package endless says how the searches treat a range without an end: in stages that reach ever
// further, so that a bound which is attained gets a witness with no needlessly distant atom.
package endless

import (
	"math"

	"github.com/bip/bip/pkg/interval"
)

// units holds how far out each stage reaches, in a variable's natural length.
var units = [...]float64{1e3, 1e6, 1e12, 1e24, 1e48, 1e96}

// LastStage is the widest stage. The first is 0.
const LastStage = len(units) - 1

// Reach returns how far from 0 a stage searches a variable with the given natural length.
func Reach(unit float64, stage int) float64 {
	reach := min(unit*units[stage], 1e300)
	if reach > 1 { // an integer's must be whole
		return math.Ceil(reach)
	}
	return reach
}

// Within returns the part of a side that a stage searches. A finite end stays.
func Within(side interval.Interval, unit float64, stage int) interval.Interval {
	if math.IsInf(side.Lo, 0) {
		side.Lo = -Reach(unit, stage)
	}
	if math.IsInf(side.Hi, 0) {
		side.Hi = Reach(unit, stage)
	}
	return side
}

// Growing reports whether the values of three successive stages show a bound to be infinite:
// they rise by steps that do not shrink. A last step under noise counts for nothing.
func Growing(first, second, third, noise float64) bool {
	gain := third - second
	return gain >= noise && gain > 1e-3*math.Abs(third) && gain >= 0.9*(second-first)
}
