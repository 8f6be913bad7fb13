package sample

import (
	"math"
	"slices"
)

// integers is the link of an integer unknown, which is its own coordinates.
type integers struct {
	s *Space
	u *unknown
}

func (l *integers) forward(z []float64) (_, _ float64) {
	copy(l.u.Of(l.s.x), z[l.u.firstWhole:])
	return 0, 0
}

func (*integers) backward([]float64, bool) {}

func (l *integers) inverse(z []float64) { copy(z[l.u.firstWhole:], l.u.Of(l.s.x)) }

// atoms is the link of an unknown whose prior is only point masses. Its coordinates count them from 0.
type atoms struct {
	s *Space
	u *unknown
}

func (l *atoms) forward(z []float64) (logJacobian, _ float64) {
	for i := range l.u.Len {
		atom := int(z[l.u.firstWhole+i])
		if atom < 0 || atom >= len(l.u.atoms[i]) {
			return math.NaN(), 0
		}
		l.u.Of(l.s.x)[i] = l.u.atoms[i][atom]
	}
	return 0, 0
}

func (*atoms) backward([]float64, bool) {}

func (l *atoms) inverse(z []float64) {
	for i, x := range l.u.Of(l.s.x) {
		z[l.u.firstWhole+i] = float64(max(0, slices.Index(l.u.atoms[i], x)))
	}
}
