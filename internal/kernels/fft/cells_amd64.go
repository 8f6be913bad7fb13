package fft

func (p *pass) runVectors(y, x *float64) {
	switch p.radix {
	case 2:
		radix2(p, y, x)
	case 3:
		radix3(p, y, x)
	case 4:
		radix4(p, y, x)
	case 5:
		radix5(p, y, x)
	default:
		radixOdd(p, y, x)
	}
}

//go:noescape
func radix2(p *pass, y, x *float64)

//go:noescape
func radix3(p *pass, y, x *float64)

//go:noescape
func radix5(p *pass, y, x *float64)

//go:noescape
func radix4(p *pass, y, x *float64)

//go:noescape
func radixOdd(p *pass, y, x *float64)

//go:noescape
func mixVectors(n int, dst, a, b *float64, w *weights, dstStep, aStep, bStep, wStep int)

// mulVectors wants n to be a multiple of 4. Each four numbers of the first four arrays lie step from the last.
//
//go:noescape
func mulVectors(n int, toRe, toIm, re, im, byRe, byIm *float64, step int, conjugate bool)
