package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/interval"
)

// A Block is one diagonal block of a covariance.
type Block struct {
	field.Covariance
	// Entries, if set, returns the matrix that a dense covariance was made from.
	Entries func() *mat.Dense
}

// MostProven is the size of the largest correlated field whose whole decomposition is checked. The check
// takes several products of matrices of that size.
const MostProven = 2500

// canProve reports whether the noise is independent, and the entries of each prior covariance or
// of its inverse are known exactly.
func canProve(noise, prior []Block) bool {
	return !slices.ContainsFunc(noise, Block.correlated) && !slices.ContainsFunc(prior, func(b Block) bool {
		return b.correlated() && b.Size() > MostProven || b.dense() && b.Entries == nil
	})
}

func (b Block) correlated() bool {
	_, independent := b.Covariance.(*field.Diagonal)
	return !independent
}

// dense reports whether the precision is.
func (b Block) dense() bool {
	_, markov := b.Covariance.(*field.Markov)
	return b.correlated() && !markov
}

// roots is a square root R of a covariance, block by block. The covariance is R (I + E) Rᵀ,
// where the norm of E is at most skew.
type roots struct {
	*multiplier
	blocks []root
	skew   float64
	logDet interval.Interval
}

type root struct {
	field.Factor
	// sd is set for independent elements, and transposed holds Rᵀ if it is dense and has been checked.
	sd         []float64
	transposed *mat.Dense
}

func (m *multiplier) roots(blocks []Block) (*roots, error) {
	r := &roots{multiplier: m}
	for _, b := range blocks {
		factor, err := b.Factor()
		if err != nil {
			return nil, err
		}
		next := root{Factor: factor}
		if independent, ok := factor.(*field.Diagonal); ok {
			next.sd = independent.SD()
			r.logDet = r.logDet.Add(logOfProduct(next.sd).Scale(2))
		} else if r.logDet = r.logDet.Shift(factor.LogDet()); m.proving && b.dense() {
			next.transposed = ofIdentity(b.Size(), factor.Colour)
			r.skew += m.skew(b, next)
		}
		r.blocks = append(r.blocks, next)
	}
	return r, nil
}

// logOfProduct encloses the logarithm of a product of positive numbers.
func logOfProduct(x []float64) interval.Interval {
	product, exponent := 1.0, 0
	for _, factor := range x {
		fraction, own := math.Frexp(factor)
		fraction, more := math.Frexp(product * fraction)
		product, exponent = fraction, exponent+own+more
	}
	return interval.Point(2).Log().Scale(float64(exponent)).Add(interval.Point(product).Log()).Add(around(0, generous*roundoff/2*float64(len(x))))
}

// ofIdentity returns the images of the unit vectors, as rows.
func ofIdentity(n int, apply func(dst, x []float64)) *mat.Dense {
	identity, images := make([]float64, n*n), make([]float64, n*n)
	for i := range n {
		identity[i*n+i] = 1
	}
	apply(images, identity)
	return mat.NewDense(n, n, images)
}

func (m *multiplier) skew(b Block, r root) float64 {
	n, rt := b.Size(), exact(r.transposed)
	// E is R⁻¹ (C − R Rᵀ) R⁻ᵀ, and an approximate inverse bounds the norm of the true one.
	inverse := exact(ofIdentity(n, r.Whiten))
	if !(m.times(blas.NoTrans, inverse, blas.NoTrans, rt).offIdentity() < mostSkew) {
		return math.Inf(1)
	}
	return generous * inverse.size() * inverse.size() * exact(b.Entries()).minus(m.times(blas.Trans, rt, blas.NoTrans, rt)).size()
}

// whiten applies R⁻¹ to each row. Like whitenColumns and colour, it spoils the ball.
func (r *roots) whiten(x ball) ball {
	return r.byBlocks(x, func(b root, part ball) ball {
		if b.sd == nil {
			return eachRow(part, b.Whiten)
		}
		for i := range part.RawMatrix().Rows {
			floats.Div(part.RawRowView(i), b.sd)
		}
		return rounded(part.Dense, part.radius/slices.Min(b.sd))
	})
}

// whitenColumns applies R⁻¹ to each column.
func (r *roots) whitenColumns(x ball) ball {
	var sd []float64
	for _, b := range r.blocks {
		if sd = append(sd, b.sd...); b.sd == nil {
			return r.whiten(x.transposed()).transposed()
		}
	}
	for i, each := range sd { // two roundings, which is what rounded allows
		floats.Scale(1/each, x.RawRowView(i))
	}
	return rounded(x.Dense, x.radius/slices.Min(sd))
}

// colour applies Rᵀ to each row.
func (r *roots) colour(x ball) ball {
	return r.byBlocks(x, func(b root, part ball) ball {
		switch markov, _ := b.Factor.(*field.Markov); {
		case markov != nil && markov.Grid().Columns == 0:
			return colourLine(part, markov)
		case markov != nil && r.proving:
			return r.colourImage(part, markov)
		case b.transposed != nil:
			return r.times(blas.NoTrans, part, blas.Trans, exact(b.transposed))
		case b.sd == nil:
			return eachRow(part, b.ColourAdjoint)
		}
		return rounded(eachRow(part, b.ColourAdjoint).Dense, part.radius*slices.Max(b.sd))
	})
}

// spread applies R to each row, with no bound on the error.
func (r *roots) spread(x ball) ball {
	return r.byBlocks(x, func(b root, part ball) ball { return eachRow(part, b.Colour) })
}

func eachRow(x ball, apply func(dst, x []float64)) ball {
	rows, cols := x.Dims()
	images := make([]float64, rows*cols)
	apply(images, x.RawMatrix().Data)
	return exact(mat.NewDense(rows, cols, images))
}

// byBlocks transforms the columns of each block.
func (r *roots) byBlocks(x ball, transform func(root, ball) ball) ball {
	if len(r.blocks) == 1 {
		return transform(r.blocks[0], x)
	}
	rows, cols := x.Dims()
	whole, first := exact(mat.NewDense(rows, cols, nil)), 0
	for _, b := range r.blocks {
		part := transform(b, ball{mat.DenseCopyOf(x.Slice(0, rows, first, first+b.Sources())), x.radius})
		whole.Slice(0, rows, first, first+b.Sources()).(*mat.Dense).Copy(part.Dense)
		whole.radius, first = whole.radius+generous*part.radius, first+b.Sources()
	}
	return whole
}
