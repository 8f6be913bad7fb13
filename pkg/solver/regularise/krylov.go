package regularise

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

// Leap returns the last of so many of Landweber's iterates and their curve, with far fewer products. The
// iterate is a polynomial in AᵀA that one of degree √(50·iterations) matches to ten digits, so it lies in a
// small Krylov space. Leap returns nil if a basis of that would cost more than it saves.
func Leap(trail *resume.Trail, a operator.Linear, b []float64, iterations int, step float64) ([]float64, []Point, error) {
	m, n := a.Dims()
	checkEvery := 12
	if operator.Cost(a) > 1e6 { // A check then costs less than a step.
		checkEvery = 4
	}
	most := min(int(math.Sqrt(50*float64(iterations))), m, n)
	length := floats.Norm(b, 2)
	if 2*most > iterations || float64(most*n) > min(2*operator.Cost(a), 3e7) || length == 0 {
		return nil, nil, nil
	}
	// Golub and Kahan's steps give A·basisᵀ = U·bidiagonal, where b is the first column of U.
	basis, bidiagonal := mat.NewDense(most, n, nil), mat.NewDense(most+1, most, nil)
	u, back, below := floats.ScaleTo(make([]float64, m), 1/length, b), make([]float64, n), 1.0
	a.Adjoint(back, u)
	var last []float64
	for size := 1; ; size++ {
		v := floats.ScaleTo(basis.RawRowView(size-1), 1/below, back)
		for k := range 2 * (size - 1) {
			earlier := basis.RawRowView(size - 2 - k%(size-1))
			kernels.Axpy(-kernels.Dot(earlier, v), earlier, v)
		}
		on := normalise(v)
		operator.RoundTrip(a, v, -on, u, back)
		below = normalise(u)
		bidiagonal.Set(size-1, size-1, on)
		bidiagonal.Set(size, size-1, below)
		if err := trail.Yield(); err != nil { // The basis is too large to save.
			return nil, nil, err
		}
		ended := size == most || min(on, below) <= negligible*bidiagonal.At(0, 0)
		if !ended && size%max(checkEvery, size/48*4) != 0 {
			continue
		}
		side := make([]float64, size+1)
		side[0] = length
		spectrum, err := Decompose(leastsq.Reduce(bidiagonal.Slice(0, size+1, 0, size), side), m)
		if err != nil {
			return nil, nil, nil //nolint:nilerr // the data have no part that the model sees, and the iterates stay at 0
		}
		weights := spectrum.Solve(Stopped(iterations, step))
		if last = append(last, make([]float64, size-len(last))...); ended || floats.Distance(weights, last, 2) <= 1e-10*floats.Norm(weights, 2) {
			x, curve := along(basis.Slice(0, size, 0, n).(*mat.Dense), weights), spectrum.StopCurve(iterations, step)
			for i := range curve {
				curve[i].Freedom = math.NaN()
			}
			return x, curve, nil
		}
		last = weights
	}
}

// normalise scales x to length 1, unless it is 0, and returns the length that it had.
func normalise(x []float64) float64 {
	length := math.Sqrt(kernels.Dot(x, x))
	if length > 0 {
		floats.Scale(1/length, x)
	}
	return length
}
