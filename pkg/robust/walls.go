package robust

import (
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// wallSet holds quadratics that are not negative where some assumptions hold.
type wallSet struct {
	list []taylor.Quadratic
	// from holds the assumption behind each wall.
	from []formula.Assumption
}

func (w *wallSet) truncate(n int) { w.list, w.from = w.list[:n], w.from[:n] }

// add adds a wall for each end of a, whose pivot is within remainder of p.
func (w *wallSet) add(a formula.Assumption, p taylor.Quadratic, remainder float64) {
	for _, end := range [2]struct{ sign, limit float64 }{{1, a.Within.Lo}, {-1, a.Within.Hi}} {
		if math.IsInf(end.limit, 0) {
			continue
		}
		if len(w.list) == cap(w.list) {
			w.list = append(w.list, nil)[:len(w.list)]
		}
		w.list, w.from = w.list[:len(w.list)+1], append(w.from, a)
		wall := append(w.list[len(w.list)-1][:0], p...)
		for i := range wall {
			wall[i] *= end.sign
		}
		wall[0] = interval.Point(wall[0]).Shift(-end.sign * end.limit).Shift(remainder).Hi
		w.list[len(w.list)-1] = wall
	}
}

func (w *wallSet) finite() bool {
	for _, wall := range w.list {
		if !numeric.AllFinite(wall) {
			return false
		}
	}
	return true
}

// enter moves x a short way, to a point within the sides that meets the
// assumptions in floating point. It returns the outputs there, or nil if it finds
// no such point that a prior may use.
func (c *climber) enter(x []float64, sides []interval.Interval, assumed []formula.Assumption) []float64 {
	const mostTries = 12
	for try := range mostTries {
		c.place(x, sides, assumed)
		c.evaluations++
		out := c.points.At(x)
		broken := -1
		for k := range assumed { // taking turns, so that two walls cannot trade x for ever
			if k = (k + try) % len(assumed); !assumed[k].Holds(c.points.Pivot(assumed[k])) {
				broken = k
				break
			}
		}
		if broken >= 0 {
			if !c.cross(x, sides, assumed[broken], try) {
				break
			}
			continue
		}
		if usable := c.screen(x, out); usable != nil || !c.ambiguous(x) {
			return usable
		}
		for _, a := range assumed { // move clear of the walls that x is on
			if a.Pivot >= len(x) && !a.Within.IsPoint() && c.points.Touches(a) {
				c.cross(x, sides, a, max(try, 4))
			}
		}
	}
	return nil
}

// place puts x within the sides and the assumptions on single variables.
func (c *climber) place(x []float64, sides []interval.Interval, assumed []formula.Assumption) {
	for i := range x {
		if c.integer[i] {
			x[i] = math.Round(x[i])
		}
		x[i] = sides[i].Clamp(x[i])
	}
	for _, a := range assumed {
		i := a.Pivot
		if i >= len(x) || a.Holds(x[i]) {
			continue
		}
		end, inward := a.NearerEnd(x[i])
		if x[i] = end; !a.Holds(end) || c.integer[i] && end != math.Round(end) {
			x[i] = c.beside(i, end, inward)
		}
		x[i] = sides[i].Clamp(x[i])
	}
}

// beside returns the value of variable i next to x in the given direction. Next
// to 0 it stays large enough that its square does not underflow.
func (s *system) beside(i int, x, direction float64) float64 {
	switch {
	case s.integer[i] && math.Abs(x) < 1<<53:
		return direction * (math.Floor(direction*x) + 1)
	case x == 0:
		return direction * nudged * min(1, s.unit[i])
	}
	return math.Nextafter(x, direction*math.Inf(1))
}

// cross takes a Newton step from x to the wall of an assumption. Later
// tries aim further inside. It reports false if x cannot move.
func (c *climber) cross(x []float64, sides []interval.Interval, a formula.Assumption, try int) bool {
	c.evaluations++
	c.points.Expand(x, c.unit)
	jet := c.points.PivotJet(a)
	end, inward := a.NearerEnd(jet[0])
	slopes := c.space.Linear(jet)
	// Integers move only if nothing else can.
	movable := func(i int, integers bool) bool {
		return c.integer[i] == integers && (inward*slopes[i] > 0 && x[i] < sides[i].Hi || inward*slopes[i] < 0 && x[i] > sides[i].Lo)
	}
	var length, grain float64
	steepest := -1
	for _, integers := range [2]bool{false, true} {
		for i, slope := range slopes {
			if movable(i, integers) {
				length += slope * slope
				grain += math.Abs(slope*x[i]) / c.unit[i] * epsilon
				if steepest < 0 || math.Abs(slope) > math.Abs(slopes[steepest]) {
					steepest = i
				}
			}
		}
		if steepest >= 0 {
			break
		}
	}
	miss := end - jet[0]
	if try >= 3 && !a.Within.IsPoint() {
		miss += inward * math.Ldexp(grain+epsilon*math.Abs(end), 2*try-7)
	}
	if steepest < 0 || !(math.Abs(miss/length) < math.Inf(1)) {
		return false
	}
	before := x[steepest]
	if c.integer[steepest] || math.Abs(miss) < 4*grain { // too fine to share among variables
		x[steepest] += miss / slopes[steepest] * c.unit[steepest]
	} else {
		for i, slope := range slopes {
			if movable(i, false) {
				x[i] += miss / length * slope * c.unit[i]
			}
		}
	}
	if x[steepest] == before || c.integer[steepest] && math.Round(x[steepest]) == before {
		x[steepest] = c.beside(steepest, before, math.Copysign(1, inward*slopes[steepest]))
	}
	return true
}
