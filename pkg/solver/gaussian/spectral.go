package gaussian

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// A blur is a problem that looks the same everywhere but at the edges: one block, one convolution and
// one level of noise. The sine basis diagonalises its posterior precision, exactly or nearly.
type blur struct {
	grid   field.Grid
	kernel []float64
	size   operator.Shape
	gain   float64 // the square of the operator's factor, over the noise's variance
	prior  field.Covariance
	exact  bool
	// periodic is set if the convolution wraps around.
	periodic bool
	// convolution is nil for the identity.
	convolution *operator.Convolution
}

// asBlur returns nil if the problem is none.
func (p Problem) asBlur() *blur {
	if _, stored := p.Operator.(operator.Dense); stored || len(p.Prior) != 1 || len(p.Noise) != 1 || p.Coupling != nil {
		return nil
	}
	noise, ok := level(p.Noise[0])
	if !ok {
		return nil
	}
	b := &blur{grid: field.Grid{Size: p.Prior[0].Size}, kernel: []float64{1}, size: operator.Vector(1), gain: 1 / (noise * noise), prior: p.Prior[0].Covariance, exact: true}
	markov, isMarkov := b.prior.(*field.Markov)
	if isMarkov {
		b.grid = markov.Grid()
	} else if _, ok := level(b.prior); !ok && b.prior != nil {
		return nil
	}
	a := p.Operator
	if scaled, ok := a.(operator.Scaled); ok {
		a, b.gain = scaled.Of, b.gain*scaled.Factor*scaled.Factor
	}
	switch a := a.(type) {
	case operator.Identity:
		b.exact = isMarkov // else the precision is diagonal as it stands
		if isMarkov {
			return b
		}
	case *operator.Convolution:
		if !isMarkov {
			b.grid.Columns = a.Shape().Cols
		}
		b.kernel, b.size = a.Kernel()
		b.convolution, b.periodic = a, a.Boundary() == operator.Periodic
		b.exact = b.prior != nil && !b.periodic && max(b.size.Rows, b.size.Cols) <= 3 && b.even()
		if _, cols := b.grid.Dims(); cols == a.Shape().Cols {
			return b
		}
	}
	return nil
}

// level returns the standard deviation of independent elements that all have the same.
func level(c field.Covariance) (float64, bool) {
	d, ok := c.(*field.Diagonal)
	if !ok {
		return 0, false
	}
	sd := d.SD()
	return sd[0], slices.Equal(sd[1:], sd[:len(sd)-1])
}

// even reports whether the kernel is its own mirror image along each axis.
func (b *blur) even() bool {
	rows, cols := b.size.Rows, b.size.Cols
	for k, v := range b.kernel {
		if i, j := k/cols, k%cols; v != b.kernel[(rows-1-i)*cols+j] || v != b.kernel[i*cols+cols-1-j] {
			return false
		}
	}
	return true
}

// priorSpectrum returns the prior's precision in the sine basis.
func (b *blur) priorSpectrum() []float64 {
	if markov, ok := b.prior.(*field.Markov); ok {
		return markov.Spectrum()
	}
	spectrum := make([]float64, b.grid.Size)
	if sd, ok := level(b.prior); ok {
		floats.AddConst(1/(sd*sd), spectrum)
	}
	return spectrum
}

// power returns the data's precision in the sine basis, but for the edges.
func (b *blur) power() []float64 {
	// The sines have the frequencies of a period of 2n+2. Along an axis of one cell there is nothing to transform.
	rows, cols := b.grid.Dims()
	down, across := 2*rows+2, 2*cols+2
	if rows == 1 {
		down = 1
	}
	padded, plan := make([]float64, down*across), fft.NewReal(down, across)
	for i := range b.size.Rows {
		copy(padded[i*across:], b.kernel[i*b.size.Cols:][:b.size.Cols])
	}
	transform := plan.NewSpectrum(1)
	plan.Forward(transform, padded)
	power, count := make([]float64, b.grid.Size), make([]float64, b.grid.Size)
	for k := range plan.Len() {
		i, j := plan.Frequency(k)
		if i, j = min(i, down-i)-1, min(j, across-j)-1; rows == 1 {
			i = 0
		}
		if i >= 0 && i < rows && j >= 0 && j < cols {
			power[i*cols+j] += transform.Re[k]*transform.Re[k] + transform.Im[k]*transform.Im[k]
			count[i*cols+j]++
		}
	}
	floats.Div(power, count)
	floats.Scale(b.gain, power)
	return power
}

// modes is the factor of a matrix that is diagonal in an orthonormal basis, or as it stands if that is nil.
type modes struct {
	grid  field.Grid
	basis waves
	sd    []float64 // the inverse roots of the eigenvalues
}

func newModes(grid field.Grid, basis waves, eigenvalues []float64) modes {
	for i, v := range eigenvalues {
		eigenvalues[i] = 1 / math.Sqrt(v)
	}
	return modes{grid, basis, eigenvalues}
}

func (b *blur) modes() modes {
	spectrum := b.priorSpectrum()
	floats.Add(spectrum, b.power())
	return newModes(b.grid, fft.NewSine(b.grid.Dims()), spectrum)
}

func (m modes) divide(batch []float64) {
	if multiplyEach(batch, m.sd); m.basis != nil {
		m.basis.Inverse(batch)
	}
}

func (m modes) divideAdjoint(batch []float64) {
	if m.basis != nil {
		m.basis.Forward(batch)
	}
	multiplyEach(batch, m.sd)
}

// inverse returns the inverse of the matrix.
func (m modes) inverse() part {
	return square(len(m.sd), func(dst, src []float64) {
		copy(dst, src)
		m.divideAdjoint(dst)
		m.divide(dst)
	})
}

func (m modes) logDet() (sum float64) {
	for _, sd := range m.sd {
		sum -= 2 * math.Log(sd)
	}
	return sum
}

// variances is for the sine basis.
func (m modes) variances(context.Context) ([]float64, error) {
	return m.grid.SineVariances(squares(m.sd, len(m.sd))), nil
}
