package regularise

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A Path gives Tikhonov's solutions, min ‖Ax − b‖² + alpha·‖Lx‖², of a problem for
// which each costs a solve: one that is large, nonlinear or bounded.
type Path struct {
	Rows int
	// Typical is where the search starts, such as ‖A‖²/‖L‖².
	Typical float64
	// At solves at alpha. Its Residual is NaN if the solve did not converge, and the search
	// then goes no further that way.
	At func(alpha float64) (Point, error)
}

// Choose follows the path from Typical to the nearest alpha that the rule asks for.
func (p Path) Choose(rule Rule) (Choice, error) {
	const stride = math.Ln10
	centre := math.Log(p.Typical)
	s := search{rule: rule, rows: p.Rows, solve: p.At, origin: centre, stride: stride, low: -12, high: 10, tolerance: 1e-5}
	if rule != LCurve {
		return s.finish(-1, 3)
	}
	// The corner is looked for from above, as far as where the curve has turned steep.
	corner, flat := 3.0, false
	for t := corner; t > s.low && s.solved(t-1); t-- {
		if s.score(t, 1) < s.score(corner, 1) {
			corner = t
		}
		if steep := s.angle(t) > math.Pi/4; steep && flat {
			break
		} else if !steep {
			flat = true
		}
	}
	return s.finish(corner, 3)
}

// search looks for alpha at positions t, where log alpha is origin + t·stride. It only
// ever halves its steps, so that it meets the same positions again exactly.
type search struct {
	rule           Rule
	rows           int
	solve          func(alpha float64) (Point, error)
	origin, stride float64
	low, high      float64
	// tolerance is how closely the discrepancy is met.
	tolerance float64

	points map[float64]Point
	err    error
}

func (s *search) at(t float64) Point {
	p, known := s.points[t]
	if s.err != nil {
		return Point{Residual: math.NaN()}
	}
	if !known {
		if s.points == nil {
			s.points = map[float64]Point{}
		}
		p, s.err = s.solve(math.Exp(s.origin + t*s.stride))
		s.points[t] = p
	}
	return p
}

func (s *search) solved(t float64) bool {
	return s.low <= t && t <= s.high && !math.IsNaN(s.at(t).Residual)
}

// angle is the steepness of the L-curve, from 0 to π/2. It is exact, because the residual
// rises by alpha for each unit that the penalty falls.
func (s *search) angle(t float64) float64 {
	p := s.at(t)
	return math.Atan2(p.Residual, p.Amount*p.Penalty)
}

// score is what the rule minimises: GCV, or minus the curvature over steps of h.
func (s *search) score(t, h float64) float64 {
	if s.rule == GCV {
		return s.at(t).GCV(s.rows)
	}
	below, above := s.at(t-h), s.at(t+h)
	length := math.Hypot(math.Log(above.Residual/below.Residual), math.Log(above.Penalty/below.Penalty))
	return (s.angle(t+h) - s.angle(t-h)) / length
}

// finish refines the choice from t, halving the step so many times.
func (s *search) finish(t float64, halvings int) (Choice, error) {
	var atEnd bool
	var err error
	if s.rule == Discrepancy {
		t, atEnd, err = s.cross(t)
	} else if t, atEnd = s.descend(t, halvings); s.rule == LCurve && (atEnd || !(s.score(t, 1./8) < 0)) {
		err = ErrNoCorner
	}
	c := Choice{Point: s.at(t), AtEnd: atEnd}
	c.Curve = slices.DeleteFunc(slices.Collect(maps.Values(s.points)), func(p Point) bool { return math.IsNaN(p.Residual) })
	c.Exhausted = (atEnd || err != nil) && len(c.Curve) < len(s.points)
	slices.SortFunc(c.Curve, func(a, b Point) int { return cmp.Compare(b.Amount, a.Amount) })
	return c, cmp.Or(s.err, err)
}

// descend goes downhill in score, and ends at the vertex of a parabola.
func (s *search) descend(t float64, halvings int) (_ float64, atEnd bool) {
	for h := 1.0; ; h /= 2 {
		for _, step := range []float64{h, -h} {
			for s.solved(t+step) && s.score(t+step, h) < s.score(t, h) {
				t += step
			}
		}
		if !s.solved(t-h) || !s.solved(t+h) {
			return t, true
		}
		if halvings--; halvings < 0 {
			below, here, above := s.score(t-h, h), s.score(t, h), s.score(t+h, h)
			if shift := (below - above) / (below - 2*here + above) / 2; math.Abs(shift) <= 1 {
				t += shift * h
			}
			return t, false
		}
	}
}

// cross finds where the residual equals the number of rows, by the Illinois method.
func (s *search) cross(t float64) (_ float64, atEnd bool, err error) {
	excess := func(t float64) float64 { return math.Log(max(s.at(t).Residual, 1e-300) / float64(s.rows)) }
	for !(excess(t) <= 0) {
		if t--; !s.solved(t) {
			return t + 1, true, ErrNoFit
		}
	}
	for s.solved(t+1) && excess(t+1) <= 0 {
		t++
	}
	if !s.solved(t + 1) {
		return t, true, nil
	}
	other, otherExcess := t+1, excess(t+1)
	for range 60 {
		here := excess(t)
		if !(math.Abs(here) > s.tolerance) {
			break
		}
		next := t - here*(t-other)/(here-otherExcess)
		if otherExcess /= 2; excess(next)*here < 0 {
			other, otherExcess = t, here
		}
		t = next
	}
	return t, false, nil
}
