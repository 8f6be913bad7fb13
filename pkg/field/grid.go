package field

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/operator"
)

// axes returns 1 for a vector and 2 for an image.
func (g Grid) axes() int { return 1 + min(g.Columns, 1) }

// laplacianSpectrum returns the eigenvalues of the second difference, in the order of the sine basis.
func (g Grid) laplacianSpectrum() []float64 {
	along := func(n int) []float64 {
		values := make([]float64, n)
		for k := range values {
			s := 2 * math.Sin(math.Pi*float64(k+1)/float64(2*n+2))
			values[k] = s * s
		}
		return values
	}
	rows, cols := g.Dims()
	across := along(cols)
	if g.Columns == 0 {
		return across
	}
	spectrum := make([]float64, 0, g.Size)
	for _, down := range along(rows) {
		for _, v := range across {
			spectrum = append(spectrum, down+v)
		}
	}
	return spectrum
}

// SineVariances returns the variances of a field whose coefficients in the basis of the DST-I are
// independent, with these variances.
func (g Grid) SineVariances(spectrum []float64) []float64 {
	// A squared sine is a constant less a cosine of twice the frequency, so one transform sums them all.
	rows, cols := g.Dims()
	at := func(i, j int) float64 {
		if i, j = i%(rows+1), j%(cols+1); i == 0 || j == 0 {
			return 0
		}
		return spectrum[(i-1)*cols+j-1]
	}
	plan := fft.NewReal(rows+1, cols+1)
	even := plan.NewSpectrum(1)
	for k := range plan.Len() {
		i, j := plan.Frequency(k)
		even.Re[k] = (at(i, j) + at(rows+1-i, j) + at(i, cols+1-j) + at(rows+1-i, cols+1-j)) / 4
	}
	sums := make([]float64, (rows+1)*(cols+1))
	plan.Inverse(sums, even)
	variances := make([]float64, 0, g.Size)
	for i := 1; i <= rows; i++ {
		row := sums[i*(cols+1):]
		for j := 1; j <= cols; j++ {
			variances = append(variances, (sums[0]-row[0])-(sums[j]-row[j]))
		}
	}
	return variances
}

// edges is the operator that takes the step between each pair of neighbours, with zeros beyond the
// edge: first along the rows and then, in an image, down the columns.
type edges struct{ Grid }

func (e edges) count() int {
	rows, cols := e.Grid.Dims()
	return rows*(cols+1) + (rows+1)*e.Columns
}

func (e edges) Dims() (rows, cols int) { return e.count(), e.Size }

func (e edges) Apply(dst, u []float64) {
	rows, cols := e.Grid.Dims()
	for i := range rows {
		steps(dst[i*(cols+1):][:cols+1], u[i*cols:][:cols], 1)
	}
	if e.Columns > 0 {
		steps(dst[rows*(cols+1):], u, cols)
	}
}

// Steps returns the matrix that takes the step between each pair of neighbours, with zeros beyond the edge.
func (g Grid) Steps() *operator.Sparse {
	e := edges{g}
	rows, cols := e.Grid.Dims()
	byCell := &operator.Sparse{Cols: e.count(), Start: []int{0}}
	for cell := range e.Size {
		along, down := int32(cell+cell/cols), int32(rows*(cols+1)+cell)
		byCell.Index = append(byCell.Index, []int32{along, along + 1, down, down + int32(cols)}[:2*e.axes()]...)
		byCell.Value = append(byCell.Value, []float64{1, -1, 1, -1}[:2*e.axes()]...)
		byCell.Start = append(byCell.Start, len(byCell.Index))
	}
	return byCell.Transposed()
}

// steps writes the differences of u at a lag, after padding each end with that many zeros.
func steps(dst, u []float64, lag int) {
	n := len(u)
	copy(dst, u[:lag])
	floats.SubTo(dst[lag:n], u[lag:], u[:n-lag])
	floats.ScaleTo(dst[n:], -1, u[n-lag:])
}

func (e edges) Adjoint(dst, y []float64) {
	rows, cols := e.Grid.Dims()
	for i := range rows {
		row := y[i*(cols+1):][:cols+1]
		floats.SubTo(dst[i*cols:][:cols], row[:cols], row[1:])
	}
	if down := y[rows*(cols+1):]; e.Columns > 0 {
		floats.Add(dst, down[:e.Size])
		floats.Sub(dst, down[cols:])
	}
}
