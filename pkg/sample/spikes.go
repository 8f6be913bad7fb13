package sample

import (
	"math"
	"slices"
)

// spikes serves an unknown whose prior has point masses. Each element has a whole
// coordinate: 0 where its real one gives its value, and k at its k'th point mass.
//
// There the real coordinate is idle, and any density for it gives the same
// posterior. It gets the normal one that the warm-up saw off the point masses, so
// that it is ready to be used again (Carlin and Chib's pseudo-prior).
//
// A nil *spikes has no point masses.
type spikes struct {
	Mean, SD               []float64
	Count, Sum, SumSquares []float64

	// slope is that of the idle log-density, in the last forward pass; NaN if it was not idle.
	slope []float64
}

func newSpikes(n int) *spikes {
	vector := func() []float64 { return make([]float64, n) }
	return &spikes{Mean: vector(), SD: slices.Repeat([]float64{1}, n), Count: vector(), Sum: vector(), SumSquares: vector(), slope: vector()}
}

// atom returns which point mass an element is at, or -1.
func (s *spikes) atom(u *unknown, z []float64, i int) int {
	if s == nil {
		return -1
	}
	s.slope[i] = math.NaN()
	return int(z[u.firstWhole+i]) - 1
}

// idle returns the log-density of an idle coordinate.
func (s *spikes) idle(i int, z float64) float64 {
	score := (z - s.Mean[i]) / s.SD[i]
	s.slope[i] = -score / s.SD[i]
	return -score*score/2 - math.Log(s.SD[i]) - halfLog2Pi
}

func (s *spikes) resting(i int) bool { return s != nil && !math.IsNaN(s.slope[i]) }

func (s *spikes) add(i int, z float64) {
	offset := z - s.Mean[i]
	s.Count[i], s.Sum[i], s.SumSquares[i] = s.Count[i]+1, s.Sum[i]+offset, s.SumSquares[i]+offset*offset
}

func (s *spikes) learn() {
	if s == nil {
		return
	}
	for i, count := range s.Count {
		shift := s.Sum[i] / count
		if variance := s.SumSquares[i]/count - shift*shift; count >= 15 && variance > 0 {
			s.Mean[i], s.SD[i] = s.Mean[i]+shift, 1.2*math.Sqrt(variance)
		}
		s.Count[i], s.Sum[i], s.SumSquares[i] = 0, 0, 0
	}
}
