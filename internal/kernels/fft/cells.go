package fft

import (
	"github.com/bip/bip/internal/kernels/simd"
)

// Each loop here has a twin in assembly.

func get(x []float64, lane int) complex128    { return complex(x[lane], x[lane+lanes]) }
func put(x []float64, lane int, z complex128) { x[lane], x[lane+lanes] = real(z), imag(z) }

// run reads x and writes y.
func (p *pass) run(y, x []float64) {
	in, out := cell*p.stride*p.groups, cell*p.stride // between the cells of a butterfly
	x, y = x[:in*p.radix], y[:in*p.radix]
	if simd.Enabled {
		p.runVectors(&y[0], &x[0])
		return
	}
	for g := range p.groups {
		twiddles := p.twiddles[g*(p.radix-1):][:p.radix-1]
		for at := 0; at < out; at += cell {
			from, to := x[g*out+at:], y[g*out*p.radix+at:]
			for lane := range lanes {
				switch first := get(from, lane); p.radix {
				case 2:
					second := get(from[in:], lane)
					put(to, lane, first+second)
					put(to[out:], lane, (first-second)*twiddles[0])
				case 4:
					b, c, d := get(from[in:], lane), get(from[2*in:], lane), get(from[3*in:], lane)
					put(to, lane, first+c+(b+d))
					put(to[out:], lane, (first-c-timesI(b-d))*twiddles[0])
					put(to[2*out:], lane, (first+c-(b+d))*twiddles[1])
					put(to[3*out:], lane, (first-c+timesI(b-d))*twiddles[2])
				default:
					p.odd(to[lane:], from[lane:], out, in, twiddles)
				}
			}
		}
	}
}

func timesI(z complex128) complex128 { return complex(-imag(z), real(z)) }

// odd is one lane of the butterfly of an odd radix. Outputs k and radix-k share their products.
func (p *pass) odd(to, from []float64, out, in int, twiddles []complex128) {
	half := p.radix / 2
	for k := 1; k <= half; k++ {
		total, cosines, sines := get(from, 0), get(from, 0), 0i
		for j, root := range p.roots[(k-1)*half:][:half] {
			a, b := get(from[(j+1)*in:], 0), get(from[(p.radix-1-j)*in:], 0)
			total += a + b
			cosines += complex(real(a+b)*real(root), imag(a+b)*real(root))
			sines += complex(real(a-b)*imag(root), imag(a-b)*imag(root))
		}
		put(to, 0, total)
		put(to[k*out:], 0, (cosines+timesI(sines))*twiddles[k-1])
		put(to[(p.radix-k)*out:], 0, (cosines-timesI(sines))*twiddles[p.radix-k-1])
	}
}

// walk is a sequence of cells: the index of the first one's first number, and the step to the next.
type walk struct {
	data        []float64
	start, step int
}

func up(x []float64, from int) walk   { return walk{x, from * cell, cell} }
func down(x []float64, from int) walk { return walk{x, from * cell, -cell} }

func (w walk) everyOther() walk   { return walk{w.data, w.start, 2 * w.step} }
func (w walk) at(i int) []float64 { return w.data[w.start+i*w.step:][:cell] }

// weights are the factors of two terms.
type weights struct{ a, b complex128 }

// mix sets n cells to w.a a + w.b b. If there is only one w, it serves for all.
func mix(n int, dst, a, b walk, w []weights) {
	if n <= 0 {
		return
	}
	step := min(1, len(w)-1)
	if simd.Enabled {
		_, _, _, _ = dst.at(n-1), a.at(n-1), b.at(n-1), w[(n-1)*step]
		mixVectors(n, &dst.at(0)[0], &a.at(0)[0], &b.at(0)[0], &w[0], dst.step, a.step, b.step, step)
		return
	}
	for i := range n {
		to, x, y, w := dst.at(i), a.at(i), b.at(i), w[i*step]
		for lane := range lanes {
			put(to, lane, w.a*get(x, lane)+w.b*get(y, lane))
		}
	}
}

// weigh is mix with the same cells in both terms.
func weigh(n int, dst, a walk, w []weights) { mix(n, dst, a, a, w) }

// mul multiplies each spectrum in the batch s by t, or by its conjugate.
func (s Spectrum) mul(t Spectrum, conjugate bool) {
	n := len(t.Re)
	for ; len(s.Re) > 0; s = s.from(n) {
		re, im, done := s.Re[:n], s.Im[:n], 0
		if simd.Enabled && n >= lanes {
			done = n &^ (lanes - 1)
			mulVectors(done, &re[0], &im[0], &re[0], &im[0], &t.Re[0], &t.Im[:n][0], lanes, conjugate)
		}
		for k := done; k < n; k++ {
			z := t.at(k, conjugate) * complex(re[k], im[k])
			re[k], im[k] = real(z), imag(z)
		}
	}
}

func (s Spectrum) at(k int, conjugate bool) complex128 {
	if conjugate {
		return complex(s.Re[k], -s.Im[k])
	}
	return complex(s.Re[k], s.Im[k])
}

// mulSwapped is mul for cells, in as many lanes as t fills. It swaps the real and imaginary parts of each product.
func mulSwapped(z []float64, t Spectrum, conjugate bool) {
	count := len(t.Re) / (len(z) / cell)
	if simd.Enabled && count == lanes {
		mulVectors(len(t.Re), &z[lanes], &z[0], &z[0], &z[lanes], &t.Re[0], &t.Im[0], cell, conjugate)
		return
	}
	for k := 0; len(z) > 0; z, k = z[cell:], k+count {
		for lane := range count {
			product := t.at(k+lane, conjugate) * get(z, lane)
			put(z, lane, complex(imag(product), real(product)))
		}
	}
}
