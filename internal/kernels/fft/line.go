package fft

import (
	"math"
	"math/cmplx"
	"slices"
)

const (
	// A cell is one point of four complex sequences: four real parts, then four imaginary parts.
	// It serves as well for eight real sequences. Every loop works on whole cells.
	cell, lanes = 8, 4
	// maxRadix is the largest prime whose butterfly is cheaper than a convolution.
	maxRadix = 61
)

// turn returns exp(-2πι k/n).
func turn(k, n int) complex128 {
	if k %= n; 2*k > n {
		k -= n
	}
	sin, cos := math.Sincos(-2 * math.Pi * float64(k) / float64(n))
	return complex(cos, sin)
}

// line is the complex transform of n cells. Where n has only small factors it is Stockham's
// passes, and otherwise Bluestein's convolution with a chirp.
type line struct {
	n      int
	passes []pass

	padded          *line
	chirp, response []weights
}

// pass splits each of stride interleaved sequences into radix shorter ones.
type pass struct {
	radix, groups, stride int
	// twiddles has radix-1 factors for each group.
	twiddles []complex128
	// roots is, for an odd radix, turn(jk, radix) for k and j from 1 to radix/2.
	roots []complex128
}

func newLine(n int) *line {
	l, rest := &line{n: n}, n
	for radix := 2; rest > 1; {
		switch {
		case radix > maxRadix:
			return newChirpLine(n)
		case rest%4 == 0:
			l.passes, rest = append(l.passes, newPass(4, rest/4, n/rest)), rest/4
		case rest%radix == 0:
			l.passes, rest = append(l.passes, newPass(radix, rest/radix, n/rest)), rest/radix
		default:
			radix++
		}
	}
	return l
}

func newPass(radix, groups, stride int) pass {
	p := pass{radix: radix, groups: groups, stride: stride}
	for g := range groups {
		for k := 1; k < radix; k++ {
			p.twiddles = append(p.twiddles, turn(g*k, radix*groups))
		}
	}
	for k := 1; k <= radix/2; k++ {
		for j := 1; j <= radix/2; j++ {
			p.roots = append(p.roots, turn(j*k, radix))
		}
	}
	return p
}

func newChirpLine(n int) *line {
	m := GoodSize(2*n - 1)
	l := &line{n: n, padded: newLine(m), chirp: make([]weights, n), response: make([]weights, m)}
	x := make([]float64, m*cell)
	for k := range n {
		w := turn(k*k, 2*n)
		l.chirp[k].a = w
		for _, at := range []int{k, (m - k) % m} {
			put(x[at*cell:], 0, cmplx.Conj(w)/complex(float64(m), 0))
		}
	}
	x, _ = l.padded.transform(x, make([]float64, m*cell))
	for k := range m {
		l.response[k].a = get(x[k*cell:], 0)
	}
	return l
}

// room returns the length that both arguments of transform must have.
func (l *line) room() int { return cell * max(l.n, len(l.response)) }

// transform returns its arguments in some order: first the one that holds the transform of x.
func (l *line) transform(x, y []float64) (result, spare []float64) {
	for i := range l.passes {
		l.passes[i].run(y, x)
		x, y = y, x
	}
	if l.padded == nil {
		return x, y
	}
	m := l.padded.n
	weigh(l.n, up(x, 0), up(x, 0), l.chirp)
	clear(x[l.n*cell : m*cell])
	x, y = l.padded.transform(x, y)
	// The transform of a reversed sequence is the inverse transform.
	weigh(1, up(y, 0), up(x, 0), l.response)
	weigh(m-1, down(y, m-1), up(x, 1), l.response[1:])
	x, y = l.padded.transform(y, x)
	weigh(l.n, up(x, 0), up(x, 0), l.chirp)
	return x, y
}

// GoodSize returns a length of at least n whose transform is fast, for padding a convolution.
func GoodSize(n int) int {
	var sizes []int
	for _, size := range []int{1, 3, 5, 7, 9, 15, 27, 45, 135} {
		for size < n {
			size *= 2
		}
		sizes = append(sizes, size)
	}
	return slices.Min(sizes)
}
