package kernels

import "math"

// chase overwrites d, the diagonal of an upper bidiagonal matrix whose greatest entry is unit, with its singular
// values in no order, by QR steps. It turns the rows of left and right as its singular vectors turn,
// and reports whether it has converged.
func chase(d, e []float64, unit float64, left, right grid) bool {
	const eps, nothing = 0x1p-53, 0x1p-200
	for i := 0; i < len(d) && unit > 0; i++ {
		if d[i] /= unit; i < len(e) {
			e[i] /= unit
		}
	}
	for last, steps := len(d)-1, 0; last > 0; {
		first, least, most := last, math.Abs(d[last]), math.Abs(d[last])
		for ; first > 0 && math.Abs(e[first-1]) > eps*(math.Abs(d[first-1])+math.Abs(d[first]))+nothing; first-- {
			least, most = min(least, math.Abs(d[first-1])), max(most, math.Abs(d[first-1]), math.Abs(e[first-1]))
		}
		if first > 0 {
			e[first-1] = 0
		}
		if first == last {
			last--
			continue
		}
		if steps++; steps > 60*len(d) {
			return false
		}
		d, e, left, right := d[first:last+1], e[first:last], left.from(first, 0), right.from(first, 0)
		if least <= 4*eps*most {
			unshiftedStep(d, e, left, right)
		} else {
			shiftedStep(d, e, left, right)
		}
	}
	for i, value := range d {
		if d[i] = unit * math.Abs(value); value < 0 {
			for j, v := range right.row(i) {
				right.row(i)[j] = -v
			}
		}
	}
	return true
}

// shiftedStep chases a bulge down the matrix. Its shift is the lesser singular value of the last corner.
func shiftedStep(d, e []float64, left, right grid) {
	n := len(e)
	a, b := math.Abs(d[n-1]), math.Abs(d[n])
	shift := 2 * a * b / (math.Hypot(a+b, e[n-1]) + math.Hypot(a-b, e[n-1]))
	above, bulge := (d[0]-shift)*(1+shift/d[0]), e[0]
	for i := range n {
		c, s, length := rotation(above, bulge)
		if right.rotate(i, c, s); i > 0 {
			e[i-1] = length
		}
		beside, below := c*e[i]-s*d[i], c*d[i+1]
		c, s, d[i] = rotation(c*d[i]+s*e[i], s*d[i+1])
		left.rotate(i, c, s)
		if above, d[i+1] = c*beside+s*below, c*below-s*beside; i+1 < n {
			bulge, e[i+1] = s*e[i+1], c*e[i+1]
		}
	}
	e[n-1] = above
}

// unshiftedStep is Demmel and Kahan's, which subtracts nothing. It brings a zero on the diagonal to the end at once.
func unshiftedStep(d, e []float64, left, right grid) {
	n, rightCos, leftCos, leftSin := len(e), 1.0, 1.0, 0.0
	for i := range n {
		c, s, length := rotation(rightCos*d[i], e[i])
		if right.rotate(i, c, s); i > 0 {
			e[i-1] = leftSin * length
		}
		rightCos = c
		leftCos, leftSin, d[i] = rotation(leftCos*length, s*d[i+1])
		left.rotate(i, leftCos, leftSin)
	}
	d[n], e[n-1] = rightCos*d[n]*leftCos, rightCos*d[n]*leftSin
}

// rotation returns the one that turns (x, y) into (length, 0).
func rotation(x, y float64) (c, s, length float64) {
	if length = math.Sqrt(x*x + y*y); length > 1e-140 {
		return x / length, y / length, length
	}
	if x == 0 && y == 0 {
		return 1, 0, 0
	}
	const magnified = 0x1p600
	c, s, length = rotation(magnified*x, magnified*y)
	return c, s, length / magnified
}

// rotate turns rows i and i+1.
func (g grid) rotate(i int, c, s float64) {
	upper := g.row(i)
	lower := g.row(i + 1)[:len(upper)]
	for j, x := range upper {
		upper[j], lower[j] = c*x+s*lower[j], c*lower[j]-s*x
	}
}
