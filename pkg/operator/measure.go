package operator

import "math"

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
