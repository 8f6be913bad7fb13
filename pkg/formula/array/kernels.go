package array

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/interval/elementary"
)

// fast computes a batch of the common operations, and reports whether o is one. An
// operand of one element is a scalar.
func (o *operation) fast(dst, a, b []float64) bool {
	n := len(dst)
	switch {
	case o.op == opExp:
		for i, x := range a[:n] {
			dst[i] = elementary.Exp(x)
		}
	case o.op == opLog:
		for i, x := range a[:n] {
			dst[i] = elementary.Log(x)
		}
	case len(a) < n || len(b) < n:
		return false
	case o.op == opAdd:
		add(dst, a, b)
	case o.op == opSub:
		floats.SubTo(dst, a, b)
	case o.op == opMul || o.op == opSquare:
		floats.MulTo(dst, a, b)
	default:
		return false
	}
	return true
}

func add(dst, a, b []float64) { floats.AddTo(dst, a, b) }

func sum(a []float64) float64 { return floats.Sum(a) }

// dot returns the sum of the products in which 0 times anything is 0.
func dot(a, b []float64) float64 {
	total := floats.Dot(a, b)
	if math.IsNaN(total) {
		total = 0
		for i := range a {
			total += product(a[i], b[i])
		}
	}
	return total
}
