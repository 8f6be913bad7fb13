package operator

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

// Entries returns at least the number of entries of A that are not zero, without forming them.
func Entries(a Linear) float64 {
	r, c := a.Dims()
	rows, cols := float64(r), float64(c)
	count := math.Inf(1)
	switch a := a.(type) {
	case *Sparse:
		count = float64(len(a.Value))
	case Identity, Diagonal, Select:
		count = rows
	case Differences:
		count = rows * float64(a.Order+1)
	case *Convolution:
		count = rows * float64(len(a.kernel.weights))
	case *Radon:
		count = 3 * cols * float64(len(a.views))
	case Scaled:
		count = Entries(a.Of)
	case Transpose:
		count = Entries(a.Of)
	case Sum:
		count = total(a, Entries)
	case Stack:
		count = total(a, Entries)
	case Product:
		switch left := a.Left.(type) {
		case Identity, Diagonal:
			count = Entries(a.Right)
		case Select:
			count = Entries(a.Right) * left.mostRepeats()
		}
		switch a.Right.(type) {
		case Identity, Diagonal, Select:
			count = min(count, Entries(a.Left))
		}
	}
	return min(count, rows*cols)
}

// mostRepeats returns how often the element that is picked most is picked.
func (s Select) mostRepeats() float64 {
	picks, most := make([]int32, s.Cols), int32(0)
	for _, from := range s.Index {
		picks[from]++
		most = max(most, picks[from])
	}
	return float64(most)
}

// Cost returns about how many multiplications, each with its addition, one product takes.
func Cost(a Linear) float64 {
	switch a := a.(type) {
	case *Convolution:
		return a.method.cost()
	case Scaled:
		return Cost(a.Of)
	case Transpose:
		return Cost(a.Of)
	case Sum:
		return total(a, Cost)
	case Stack:
		return total(a, Cost)
	case Product:
		return Cost(a.Left) + Cost(a.Right)
	}
	return Entries(a)
}

func total(parts []Linear, measure func(Linear) float64) (sum float64) {
	for _, part := range parts {
		sum += measure(part)
	}
	return sum
}

// Bandwidth returns at least the number of diagonals of AᵀA, above the main one, that are not
// zero: the greatest distance between two columns of one row of A.
func Bandwidth(a Linear) int {
	rows, cols := a.Dims()
	width := 0
	switch a := a.(type) {
	case Identity, Diagonal, Select:
	case Scaled:
		width = Bandwidth(a.Of)
	case Stack:
		for _, part := range a {
			width = max(width, Bandwidth(part))
		}
	case *Convolution:
		width = (a.kernel.size.Rows-1)*a.shape.Cols + a.kernel.size.Cols - 1
		if a.boundary == Periodic && width > 0 {
			width = cols
		}
	case Product:
		switch a.Left.(type) {
		case Identity, Diagonal, Select:
			width = Bandwidth(a.Right)
		default:
			width = cols
		}
	case *Sparse, Differences:
		sparse := ToSparse(a)
		for i := range rows {
			if index, _ := sparse.Row(i); len(index) > 0 {
				width = max(width, int(index[len(index)-1]-index[0]))
			}
		}
	default:
		width = cols
	}
	return min(width, cols-1)
}

// Gram returns AᵀWA, where W has the weights on its diagonal. They must not be negative, and nil
// weights are ones.
func Gram(a Linear, weights []float64) *mat.SymDense {
	// A term of a sparse product takes about as long as this many of a dense one.
	const sparsePenalty = 40
	rows, cols := a.Dims()
	gram := mat.NewSymDense(cols, nil)
	raw := gram.RawSymmetric()
	weight := func(i int) float64 {
		if weights == nil {
			return 1
		}
		return weights[i]
	}
	if share := Entries(a) / float64(rows) / float64(cols); sparsePenalty*share*share < 1 {
		sparse := ToSparse(a)
		for i := range rows {
			index, value := sparse.Row(i)
			for k, col := range index {
				line, factor, rest := raw.Data[int(col)*raw.Stride:], weight(i)*value[k], value[k:]
				for l, other := range index[k:] {
					line[other] += factor * rest[l]
				}
			}
		}
		return gram
	}
	if weights == nil {
		blas64.Syrk(blas.Trans, 1, View(a).RawMatrix(), 0, raw)
		return gram
	}
	dense := ToDense(a)
	for i := range rows {
		floats.Scale(math.Sqrt(weights[i]), dense.RawRowView(i))
	}
	blas64.Syrk(blas.Trans, 1, dense.RawMatrix(), 0, raw)
	return gram
}

// Norm returns the largest singular value of A by Lanczos steps from a fixed start. It is never
// too large, beyond rounding, and stops when ten steps add less than one part in 10¹⁰, or at 300.
func Norm(a Linear) float64 {
	rows, cols := a.Dims()
	u, v := make([]float64, rows), make([]float64, cols)
	nextU, nextV := make([]float64, rows), make([]float64, cols)
	random := rand.New(rand.NewPCG(1, 2))
	for j := range v {
		v[j] = random.NormFloat64()
	}
	floats.Scale(1/floats.Norm(v, 2), v)
	// The lengths are the entries of a bidiagonal matrix with the same extreme singular values.
	var lengths []float64
	advance := func(product func(dst, src []float64), last, next, from []float64) bool {
		product(next, from)
		if len(lengths) > 0 {
			floats.AddScaled(next, -lengths[len(lengths)-1], last)
		}
		length := floats.Norm(next, 2)
		lengths = append(lengths, length)
		floats.ScaleTo(last, 1/length, next)
		return length > 0x1p-48*lengths[0]
	}
	norm := 0.0
	for step := 1; ; step++ {
		more := advance(a.Apply, u, nextU, v) && advance(a.Adjoint, v, nextV, u) && step < 300
		if more && step%10 != 0 {
			continue
		}
		before := norm
		if norm = bidiagonalNorm(lengths); !more || norm-before <= 1e-10*norm {
			return norm
		}
	}
}

// bidiagonalNorm returns the largest eigenvalue of the tridiagonal matrix that has the lengths
// beside a diagonal of zeros.
func bidiagonalNorm(lengths []float64) float64 {
	values := make([]float64, len(lengths)+1)
	lapack.Implementation{}.Dsterf(len(values), values, slices.Clone(lengths))
	return values[len(values)-1]
}
