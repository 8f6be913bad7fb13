package robust

import "math"

// pace speeds up a value that creeps. Under a sharp likelihood, each round moves
// it by about the distance over which the likelihood changes a few times. When
// gains stop shrinking, the master is sent to a level well ahead, and the stride
// doubles each time that level is passed.
//
// Distances are measured by the log of what is left to the quantity's own limit,
// if it has one, since a probability may have hundreds of decades to fall.
type pace struct {
	// Stride is 0 while the level follows the value.
	Stride float64
	// Last is the value at the last round, Gain that round's, and Steady the number
	// of rounds since gains last shrank.
	Last, Gain float64
	Steady     int
	// Ceiling is a level that the master could not reach, if HasCeiling.
	Ceiling             float64
	Started, HasCeiling bool
}

func distance(from, to, limit float64) float64 {
	if math.IsInf(limit, 1) {
		return to - from
	}
	return -math.Log1p(-min(1, (to-from)/(limit-from)))
}

// observe notes a round's value, and reports whether it is time for a first leap.
func (p *pace) observe(value, limit, negligible float64) bool {
	last, started := p.Last, p.Started
	if p.Last, p.Started = value, true; !started || p.Stride > 0 || value-last <= 4*negligible {
		return false
	}
	gain := min(distance(last, value, limit), 1e300)
	if p.Steady++; gain < 0.6*p.Gain {
		p.Steady = 0
	}
	if p.Gain = gain; p.Steady >= 3 {
		p.Stride = gain
	}
	return p.Stride > 0
}

// leap returns the next level to try.
func (p *pace) leap(value, limit float64) float64 {
	if p.Stride == 0 {
		return value
	}
	p.Stride = min(2*p.Stride, 1e300)
	if p.HasCeiling && p.Ceiling > value {
		p.Stride = min(p.Stride, distance(value, p.Ceiling, limit)/2)
	}
	if math.IsInf(limit, 1) {
		return min(value+p.Stride, largest)
	}
	if p.Stride > 1 {
		return limit - (limit-value)*math.Exp(-min(p.Stride, 100))
	}
	return value - (limit-value)*math.Expm1(-p.Stride)
}

// overshot notes that no prior reaches the level.
func (p *pace) overshot(level float64) {
	p.Stride, p.Steady, p.Ceiling, p.HasCeiling = 0, 0, level, true
}
