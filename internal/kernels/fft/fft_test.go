package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/simd"
)

// eachShape tests a batch of two random arrays of each shape, with and without the assembly.
func eachShape(t *testing.T, test func(t *testing.T, rows, cols int, x []float64)) {
	shapes := [][2]int{{1, 2 * 67}, {1, 1000}, {211, 1}, {60, 1}, {2, 2}, {3, 5}, {16, 32}, {7, 67}, {67, 9}, {66, 2}, {2, 133}, {20, 27}, {61, 12}}
	for n := 1; n <= 40; n++ {
		shapes = append(shapes, [2]int{1, n})
	}
	hasAssembly := simd.Enabled
	defer func() { simd.Enabled = hasAssembly }()
	for _, simd.Enabled = range slices.Compact([]bool{hasAssembly, false}) {
		for _, shape := range shapes {
			t.Run(fmt.Sprint(shape, simd.Enabled), func(t *testing.T) {
				r, x := rand.New(rand.NewPCG(1, 2)), make([]float64, 2*shape[0]*shape[1])
				for i := range x {
					x[i] = r.NormFloat64()
				}
				test(t, shape[0], shape[1], x)
			})
		}
	}
}

func near(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if gap := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(gap < 1e-14) {
		t.Errorf("%s is off by %.3g", what, gap)
	}
}

func TestRealIsTheFourierSum(t *testing.T) {
	eachShape(t, func(t *testing.T, rows, cols int, x []float64) {
		p, n := NewReal(rows, cols), rows*cols
		got, want, seen := p.NewSpectrum(2), p.NewSpectrum(2), map[[2]int]bool{}
		p.Forward(got, x)
		for k := range want.Re {
			i, j := p.Frequency(k % p.Len())
			seen[[2]int{i, j}], seen[[2]int{(rows - i) % rows, (cols - j) % cols}] = true, true
			for at, v := range x[k/p.Len()*n:][:n] {
				z := cmplx.Rect(v, -2*math.Pi*(float64(at/cols*i%rows)/float64(rows)+float64(at%cols*j%cols)/float64(cols)))
				want.Re[k] += real(z)
				want.Im[k] += imag(z)
			}
		}
		if len(seen) != n {
			t.Errorf("the coefficients and their conjugates have %d frequencies, want %d", len(seen), n)
		}
		near(t, "the spectrum", slices.Concat(got.Re, got.Im), slices.Concat(want.Re, want.Im))
		back := make([]float64, len(x))
		p.Inverse(back, got)
		near(t, "the inverse", back, x)
	})
}

func TestProductsOfSpectraConvolve(t *testing.T) {
	eachShape(t, func(t *testing.T, rows, cols int, x []float64) {
		p, n := NewReal(rows, cols), rows*cols
		kernel, s, got := p.NewSpectrum(1), p.NewSpectrum(2), make([]float64, len(x))
		p.Forward(kernel, x[n:])
		for _, sign := range []int{1, -1} {
			p.Forward(s, x)
			s.Scale(slices.Repeat([]float64{3}, p.Len()))
			p.Inverse(got, s)
			p.Convolve(got[:n], got[:n], rows, cols, kernel, sign < 0)
			p.Convolve(got[n:], got[n:], rows, cols, kernel, sign < 0)
			want := make([]float64, len(x))
			for at, v := range x {
				for k, weight := range x[n:] {
					i, j := (at%n/cols+sign*(k/cols)+rows)%rows, (at%cols+sign*(k%cols)+cols)%cols
					want[at/n*n+i*cols+j] += 3 * weight * v
				}
			}
			near(t, fmt.Sprint("the convolution of sign ", sign), got, want)
		}
	})
}

func TestBasesAreTheirSums(t *testing.T) {
	sine := func(n, k, j int) float64 {
		return math.Sqrt(2/float64(n+1)) * math.Sin(math.Pi*float64((j+1)*(k+1)%(2*n+2))/float64(n+1))
	}
	cosine := func(n, k, j int) float64 {
		return math.Sqrt(float64(min(k+1, 2))/float64(n)) * math.Cos(math.Pi*float64((2*j+1)*k%(4*n))/float64(2*n))
	}
	eachShape(t, func(t *testing.T, rows, cols int, x []float64) {
		for name, c := range map[string]struct {
			*Basis
			wave func(n, k, j int) float64
		}{"sine": {NewSine(rows, cols), sine}, "cosine": {NewCosine(rows, cols), cosine}} {
			n, got, want := rows*cols, slices.Clone(x), make([]float64, len(x))
			for k := range n {
				for at := range n {
					entry := c.wave(rows, k/cols, at/cols) * c.wave(cols, k%cols, at%cols)
					want[k] += entry * x[at]
					want[n+k] += entry * x[n+at]
				}
			}
			c.Forward(got)
			near(t, name, got, want)
			c.Inverse(got)
			near(t, "inverse "+name, got, x)
			clear(want)
			for k := range want {
				for j, v := range x[k/cols*cols:][:cols] {
					want[k] += c.wave(cols, k%cols, j) * v
				}
			}
			c.ForwardAcross(got)
			near(t, name+" across", got, want)
		}
	})
}

func TestNaNStaysInItsArray(t *testing.T) {
	eachShape(t, func(t *testing.T, rows, cols int, x []float64) {
		n := rows * cols
		want := slices.Clone(x[n:])
		x[0] = math.NaN()
		p, b := NewReal(rows, cols), NewCosine(rows, cols)
		s := p.NewSpectrum(2)
		b.Forward(x)
		p.Forward(s, x)
		p.Inverse(x, s)
		b.Inverse(x)
		near(t, "the second array", x[n:], want)
	})
}

func TestGoodSizeIsCloseAndNeedsNoChirp(t *testing.T) {
	for n := 1; n < 700; n++ {
		if size := GoodSize(n); size < n || 5*size > 6*n || newLine(size).padded != nil {
			t.Errorf("GoodSize(%d) = %d", n, size)
		}
	}
}
