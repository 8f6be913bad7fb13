package regularise

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
)

// DecomposeBlur finds the whole spectrum of a convolution. A periodic one, or one of images whose
// kernel is a column times a row, may be of any size. Any other takes a dense factorisation, and may
// have mostDense elements. For all else it returns nil.
func DecomposeBlur(a operator.Linear, b []float64, mostDense int) (*Spectrum, error) {
	factor := 1.0
	if scaled, ok := a.(operator.Scaled); ok {
		factor, a = scaled.Factor, scaled.Of
	}
	blur, ok := a.(*operator.Convolution)
	if !ok {
		return nil, nil
	}
	d, err := separable(blur, b)
	switch {
	case d != nil || err != nil:
	case blur.Boundary() == operator.Periodic:
		d = circulant(blur, b)
	case len(b) <= mostDense:
		d, err = persymmetric(blur, b)
	}
	if d == nil || err != nil {
		return nil, err
	}
	order := make([]int, len(b))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(math.Abs(d.gains[j]), math.Abs(d.gains[i])), i-j) })
	values, coefficients := make([]float64, len(b)), make([]float64, len(b))
	for i, k := range order {
		gain := factor * d.gains[k]
		values[i], coefficients[i] = math.Abs(gain), math.Copysign(1, gain)*d.coefficients[k]
	}
	return newSpectrum(values, coefficients, 0, len(b), sorted{d.basis, order})
}

// diagonal is a decomposition whose singular values are in any order, and of either sign.
type diagonal struct {
	gains, coefficients []float64
	basis
}

// sorted is a basis whose vector i is vector order[i] of another.
type sorted struct {
	of    basis
	order []int
}

func (s sorted) combine(weights []float64, squared bool) []float64 {
	placed := make([]float64, len(s.order))
	for i, w := range weights {
		placed[s.order[i]] = w
	}
	return s.of.combine(placed, squared)
}

func (s sorted) project(x []float64) []float64 {
	placed, parts := s.of.project(x), make([]float64, len(s.order))
	for i, k := range s.order {
		parts[i] = placed[k]
	}
	return parts
}

// separable decomposes the two sides of a blur of images, if its kernel is a column times a row.
func separable(blur *operator.Convolution, b []float64) (*diagonal, error) {
	shape := blur.Shape()
	if min(shape.Rows, shape.Cols) == 1 {
		return nil, nil
	}
	kernel, size := blur.Kernel()
	column, strengths, row, err := kernels.SVD(mat.NewDense(size.Rows, size.Cols, kernel))
	if err != nil || len(strengths) > 1 && strengths[1] > 1e-14*strengths[0] {
		return nil, err
	}
	var u, v [2]*mat.Dense
	var sides [2][]float64
	for i, side := range [][]float64{mat.Col(nil, 0, column), mat.Col(nil, 0, row)} {
		line, err := operator.NewConvolution(side, operator.Vector(len(side)), operator.Vector([]int{shape.Rows, shape.Cols}[i]), blur.Boundary())
		if err != nil {
			return nil, err
		}
		if u[i], sides[i], v[i], err = kernels.SVD(operator.ToDense(line)); err != nil {
			return nil, err
		}
	}
	d := &diagonal{make([]float64, len(b)), outer{u[0], u[1]}.project(b), outer{v[0], v[1]}}
	for i := range d.gains {
		d.gains[i] = strengths[0] * sides[0][i/shape.Cols] * sides[1][i%shape.Cols]
	}
	return d, nil
}

// outer is the basis of images that are a column of down times a column of across, transposed.
type outer struct{ down, across *mat.Dense }

// between returns the image x with left before it and right after it.
func between(left mat.Matrix, x []float64, right mat.Matrix) []float64 {
	rows, _ := left.Dims()
	var image mat.Dense
	image.Product(left, mat.NewDense(rows, len(x)/rows, x), right)
	return image.RawMatrix().Data
}

func (o outer) combine(weights []float64, squared bool) []float64 {
	down, across := o.down, o.across
	if squared {
		down, across = new(mat.Dense), new(mat.Dense)
		down.MulElem(o.down, o.down)
		across.MulElem(o.across, o.across)
	}
	return between(down, weights, across.T())
}

func (o outer) project(x []float64) []float64 { return between(o.down.T(), x, o.across) }

// circulant decomposes a periodic blur, which scales each wave and shifts its phase.
func circulant(blur *operator.Convolution, b []float64) *diagonal {
	h := hartley{blur.Shape(), fft.NewReal(blur.Shape().Rows, blur.Shape().Cols)}
	spike, response := make([]float64, len(b)), make([]float64, len(b))
	spike[0] = math.Sqrt(float64(len(b)))
	blur.Apply(response, spike)
	response, waves := h.project(response), h.project(b)
	d := &diagonal{make([]float64, len(b)), make([]float64, len(b)), h}
	for k := range b {
		opposite := h.times(-1, k)
		even, odd := (response[k]+response[opposite])/2, (response[k]-response[opposite])/2
		sin, cos := math.Sincos(math.Atan2(odd, even))
		d.gains[k], d.coefficients[k] = math.Hypot(even, odd), cos*waves[k]-sin*waves[opposite]
	}
	return d
}

// hartley is the orthonormal basis of the waves cos θ + sin θ, with θ = 2π(ri/rows + cj/cols).
type hartley struct {
	operator.Shape
	plan *fft.Real
}

// times returns the index of a multiple of a frequency or a position.
func (h hartley) times(multiple, k int) int {
	return (h.Rows+multiple*(k/h.Cols))%h.Rows*h.Cols + (h.Cols+multiple*(k%h.Cols))%h.Cols
}

// project is its own inverse.
func (h hartley) project(x []float64) []float64 {
	s, waves, scale := h.plan.NewSpectrum(1), make([]float64, len(x)), 1/math.Sqrt(float64(len(x)))
	h.plan.Forward(s, x)
	for at := range h.plan.Len() {
		i, j := h.plan.Frequency(at)
		k := i*h.Cols + j
		waves[h.times(-1, k)], waves[k] = scale*(s.Re[at]+s.Im[at]), scale*(s.Re[at]-s.Im[at])
	}
	return waves
}

func (h hartley) combine(weights []float64, squared bool) []float64 {
	waves := h.project(weights)
	if !squared {
		return waves
	}
	// A wave's square is 1 + sin 2θ.
	sum, scale := make([]float64, len(waves)), 1/math.Sqrt(float64(len(waves)))
	for k := range sum {
		twice := h.times(2, k)
		sum[k] = scale * (waves[0] + (waves[twice]-waves[h.times(-1, twice)])/2)
	}
	return sum
}

// persymmetric decomposes any blur by eigenvalues, since its matrix is symmetric once its rows are
// reversed. If the kernel is the same reversed, to rounding, even and odd inputs are problems of half the size.
func persymmetric(blur *operator.Convolution, b []float64) (*diagonal, error) {
	n := len(b)
	if err := machine.Need(8*5*float64(n)*float64(n), fmt.Sprintf("the singular vectors of a blur of %d elements", n)); err != nil {
		return nil, err
	}
	kernel, _ := blur.Kernel()
	folds := []operator.Linear{operator.Identity(n)}
	if n > 1 && floats.Distance(kernel, reversed(kernel), 1) <= negligible*floats.Norm(kernel, 1) {
		folds = []operator.Linear{fold(n, (n+1)/2, 1), fold(n, n/2, -1)}
	}
	d, vectors := new(diagonal), mat.NewDense(n, n, nil)
	for _, f := range folds {
		_, size := f.Dims()
		images, unit, x, y := mat.NewSymDense(size, nil), make([]float64, size), make([]float64, n), make([]float64, n)
		for i := range size {
			unit[i] = 1
			f.Apply(x, unit)
			blur.Apply(y, x)
			slices.Reverse(y)
			f.Adjoint(images.RawSymmetric().Data[i*size:][:size], y)
			unit[i] = 0
		}
		gains, q, err := kernels.Eigen(images)
		if err != nil {
			return nil, err
		}
		operator.Times(vectors.Slice(0, n, len(d.gains), len(d.gains)+size).(*mat.Dense), f, q)
		d.gains = append(d.gains, gains...)
	}
	d.basis = columns{vectors}
	d.coefficients = d.project(reversed(b))
	return d, nil
}

func reversed(x []float64) []float64 {
	x = slices.Clone(x)
	slices.Reverse(x)
	return x
}

// fold returns so many orthonormal vectors of n elements, which reversing multiplies by sign.
func fold(n, count int, sign float64) operator.Linear {
	f := &operator.Sparse{Cols: count, Start: []int{0}}
	for i := range n {
		switch mirror := n - 1 - i; {
		case i < mirror:
			f.Index, f.Value = append(f.Index, int32(i)), append(f.Value, math.Sqrt2/2)
		case i > mirror:
			f.Index, f.Value = append(f.Index, int32(mirror)), append(f.Value, sign*math.Sqrt2/2)
		case i < count:
			f.Index, f.Value = append(f.Index, int32(i)), append(f.Value, 1)
		}
		f.Start = append(f.Start, len(f.Index))
	}
	return f
}
