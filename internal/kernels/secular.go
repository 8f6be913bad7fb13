package kernels

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"

	"github.com/bip/bip/internal/machine"
)

// secular is the singular value decomposition of a matrix whose first row is z and which is
// otherwise diag(poles). The poles rise from 0 and are distinct, and no z is 0. The squared
// singular values are the roots x of 1 + Σ z[i]²/(poles[i]² - x).
type secular struct {
	poles, z []float64
	roots    []root
	// place is the column in which vectors puts each entry.
	place []int
}

// root is origin² + offset, with origin the nearest pole, so that its distance to every squared
// pole has all its digits.
type root struct{ origin, offset float64 }

// below returns how far r lies below pole².
func (r root) below(pole float64) float64 { return (pole-r.origin)*(pole+r.origin) - r.offset }

func newSecular(n int) *secular {
	return &secular{make([]float64, n), make([]float64, n), make([]root, n), make([]int, n)}
}

func (s *secular) reset(n int) *secular {
	s.poles, s.z, s.roots, s.place = s.poles[:n], s.z[:n], s.roots[:n], s.place[:n]
	return s
}

func (s *secular) value(j int) float64 {
	if len(s.z) == 1 {
		return math.Abs(s.z[0])
	}
	return math.Sqrt(-s.roots[j].below(0))
}

// each calls do for n of the poles or roots.
func (s *secular) each(n int, do func(j int)) {
	if len(s.z) >= 256 {
		machine.Parallel(n, do)
		return
	}
	for j := range n {
		do(j)
	}
}

// solve finds the roots. It then replaces z with the one for which they are exact (Löwner's
// formula), which makes the vectors orthogonal however close the roots are.
func (s *secular) solve() {
	if len(s.z) == 1 {
		return
	}
	s.each(len(s.z), func(j int) { s.roots[j] = s.root(j) })
	s.each(len(s.z), func(i int) {
		pole, last := s.poles[i], len(s.z)-1
		product := s.roots[last].below(pole)
		for j, r := range s.roots[:last] {
			other := s.poles[j]
			if j >= i {
				other = s.poles[j+1]
			}
			product *= r.below(pole) / ((pole - other) * (pole + other))
		}
		s.z[i] = math.Copysign(math.Sqrt(math.Abs(product)), s.z[i])
	})
}

// sum returns the terms of the poles from first to before end at r, and their derivative.
func (s *secular) sum(r root, first, end int) (value, slope float64) {
	z := s.z[first:end]
	for i, pole := range s.poles[first:end] {
		t := z[i] / r.below(pole)
		value += t * z[i]
		slope += t * t
	}
	return value, slope
}

// root finds the root above pole j. Each step solves the equation in which either side's terms are
// a constant and one pole of the same value and slope, or else halves the bracket.
func (s *secular) root(j int) root {
	n := len(s.z)
	r, next := root{origin: s.poles[j]}, math.Inf(1)
	var low, high, gap float64
	if j < n-1 {
		next = s.poles[j+1]
		gap = r.below(next)
		high = gap / 2
	} else {
		high = Dot(s.z, s.z)
	}
	r.offset = high
	for step := 0; ; step++ {
		under, underSlope := s.sum(r, 0, j+1)
		over, overSlope := s.sum(r, j+1, n)
		f := 1 + under + over
		if math.Abs(f) <= 0x1p-51*(1-under+over) {
			return r
		}
		if step == 0 && f < 0 && j < n-1 {
			r, high = root{next, -gap / 2}, 0
		}
		if f < 0 {
			low = r.offset
		} else {
			high = r.offset
		}
		down, up := r.below(s.poles[j]), r.below(next)
		var x float64
		switch constant := f - down*underSlope; {
		case j == n-1:
			x = down * down * underSlope / constant
		case r.origin == next:
			x = -twoPoleRoot(up*overSlope-constant, up*up*overSlope, down*down*underSlope, gap)
		default:
			x = twoPoleRoot(constant-up*overSlope, down*down*underSlope, up*up*overSlope, gap)
		}
		if math.Abs(x-r.offset) <= 0x1p-52*math.Abs(x) && !math.IsInf(x, 0) {
			return r
		}
		if !(low < x && x < high) || step > 200 {
			if x = (low + high) / 2; x == low || x == high {
				return r
			}
		}
		r.offset = x
	}
}

// twoPoleRoot returns the x between 0 and gap at which c - near/x + far/(gap - x) is 0.
func twoPoleRoot(c, near, far, gap float64) float64 {
	b, t := c*gap+near+far, c*gap-near+far
	radical := math.Sqrt(t*t + 4*near*far)
	if b > 0 {
		return 2 * near * gap / (b + radical)
	}
	return (b - radical) / (2 * c)
}

// vectors writes the left or the right singular vectors, from first on, to the rows of dst.
func (s *secular) vectors(dst grid, first int, left bool) {
	if len(s.z) == 1 {
		if dst.data[0] = 1; left && s.z[0] < 0 {
			dst.data[0] = -1
		}
		return
	}
	s.each(dst.rows, func(j int) {
		row, r := dst.row(j), s.roots[first+j]
		for i, pole := range s.poles {
			entry := s.z[i] / r.below(pole)
			if left {
				entry *= pole
			}
			row[s.place[i]] = entry
		}
		if left {
			row[s.place[0]] = -1
		}
		blas64.Scal(1/math.Sqrt(Dot(row, row)), vector(row))
	})
}
