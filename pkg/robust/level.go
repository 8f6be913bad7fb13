package robust

import "math"

// The master works at a level a little beyond the witness's value, where its
// optimum is negative. That is a margin for the proof even where the likelihood is
// small, and claiming a level further out adds a margin where it is large. These
// are the levels' shares of the gap that the attempt aims for.
const (
	masterShare = 0.05
	judgeShare  = 0.08
	claimShare  = 0.8
)

// optimise solves the master, raising the level for as long as the witness
// passes it. It reports false if rounding has made the basis unusable.
func (s *Search) optimise() bool {
	const mostLevels = 60
	d := s.side()
	return s.solve(func() bool {
		for again := 0; again < mostLevels; again++ {
			if moved := s.setLevel(d); !moved && again > 0 && !s.lowerLift() {
				break
			}
			if !s.master.maximise(&s.Goal) {
				return false
			}
			s.solution = s.master.solution(s.solution)
			if s.offer(); math.IsInf(d.value(), 1) {
				break
			}
		}
		return true
	})
}

// setLevel keeps the master's level ahead of the witness, and reports whether it
// had to move.
func (s *Search) setLevel(d *side) bool {
	if !d.Best.found() {
		s.Goal.Sign, s.Goal.Level = 0, -1
		return false
	}
	value, ahead := d.value(), masterShare*s.gaps(d).of(d.Attempt)
	if math.IsInf(value, 0) { // any finite value is better
		s.Goal.Sign, s.Goal.Level, s.Goal.Lift = d.Sign, -1e100, 0
		return false
	}
	if lead := s.Goal.Level - value; s.Goal.Sign != 0 && lead >= ahead/2 && lead <= 1.25*ahead {
		return false
	}
	level := value + ahead
	moved := level != s.Goal.Level || s.Goal.Sign == 0
	s.Goal.Sign, s.Goal.Level = d.Sign, level
	s.Goal.Lift = min(1e-3, ahead/8/(d.Best.Summary.MeanSize+math.Abs(level)))
	return moved
}

// lowerLift lessens a lift that has used up the master's margin, and reports
// whether it did.
func (s *Search) lowerLift() bool {
	if s.Goal.Lift == 0 || s.master.optimum() < 0 {
		return false
	}
	if s.Goal.Lift /= 32; s.Goal.Lift < epsilon {
		s.Goal.Lift = 0
	}
	return true
}
