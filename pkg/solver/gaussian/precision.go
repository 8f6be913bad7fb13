package gaussian

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// precisionSide works with the posterior precision H = LᵀBᵀBL + P of z, where ξ = L z. A block with a
// sparse precision keeps its own coordinates. Any other is whitened by its root, so that its
// covariance, which may be singular to rounding, is never inverted.
type precisionSide struct {
	*system
	whitened bool // some block is
	// L, its transpose and its inverse.
	lift, lower, unlift blockMap
	// The prior precision P, a root S with SᵀS = P and its transpose, and P's pseudo-inverse.
	precision, sqrt, sqrtAdjoint, pseudoInverse blockMap
	logDetPrior                                 float64
	inverse                                     inverse
	// z is the posterior mean, if the factorisation gave it.
	z []float64
	// condition is that of the factorisation.
	condition float64
}

// sparsePrecision reports whether a block keeps its own coordinates.
func sparsePrecision(c field.Covariance) bool {
	switch c.(type) {
	case nil, *field.Diagonal, *field.Markov:
		return true
	}
	return false
}

func (p Problem) sparsePrior() bool {
	return !slices.ContainsFunc(p.Prior, func(b Block) bool { return !sparsePrecision(b.Covariance) })
}

func newPrecisionSide(s *system) (*precisionSide, error) {
	p := &precisionSide{system: s}
	for _, b := range s.Prior {
		n, same := b.Size, square(b.Size, identity)
		lift, lower, unlift := same, same, same
		precision, sqrt, sqrtAdjoint, pseudoInverse := zero, zero, zero, zero
		switch c := b.Covariance.(type) {
		case nil:
			p.logDetPrior -= float64(n) * log2Pi
		case *field.Diagonal:
			precision = func(dst, x []float64) { c.Whiten(dst, x); c.Whiten(dst, dst) }
			sqrt, sqrtAdjoint, pseudoInverse = c.Whiten, c.WhitenAdjoint, c.Times
			p.logDetPrior += c.LogDet()
		case *field.Markov:
			precision, sqrt, sqrtAdjoint, pseudoInverse = c.Precision, c.Whiten, c.WhitenAdjoint, c.Times
			p.logDetPrior += c.LogDet()
		default:
			root, err := c.Factor()
			if err != nil {
				return nil, err
			}
			lift, lower, p.whitened = square(n, root.Colour), square(n, root.ColourAdjoint), true
			unlift = square(n, root.Whiten)
			precision, sqrt, sqrtAdjoint, pseudoInverse = identity, identity, identity, identity
		}
		p.lift, p.lower, p.unlift = append(p.lift, lift), append(p.lower, lower), append(p.unlift, unlift)
		p.precision, p.pseudoInverse = append(p.precision, square(n, precision)), append(p.pseudoInverse, square(n, pseudoInverse))
		p.sqrt, p.sqrtAdjoint = append(p.sqrt, square(n, sqrt)), append(p.sqrtAdjoint, square(n, sqrtAdjoint))
	}
	return p, nil
}

// eachPrecision visits the upper triangle of P, where it is not zero.
func (p *precisionSide) eachPrecision(visit func(i, j int, value float64)) {
	first := 0
	for k, b := range p.Prior {
		n := p.precision[k].rows
		if markov, ok := b.Covariance.(*field.Markov); ok {
			markov.EachPrecision(func(i, j int, value float64) { visit(first+i, first+j, value) })
		} else {
			for i, value := range p.precision[k : k+1].of(slices.Repeat([]float64{1}, n)) {
				visit(first+i, first+i, value)
			}
		}
		first += n
	}
}

// factorDense factors H by Cholesky, and returns its condition, which is infinite if that fails.
func (p *precisionSide) factorDense() (factor, float64, error) {
	n, copies := p.n, 0
	if p.whitened || 8*operator.Entries(p.a) > float64(p.m)*float64(n) {
		copies = 2
	}
	if err := need(n+copies*p.m, n, fmt.Sprintf("the %d x %d posterior precision", n, n)); err != nil {
		return nil, 0, err
	}
	if entries := float64(p.m) * float64(n); entries <= min(4*operator.Cost(p.a), 1<<18) {
		p.a = operator.Dense{Matrix: operator.View(p.a)} // on a batch, a small matrix outruns any structure
	}
	var h []float64
	if p.whitened {
		h = operator.Gram(operator.Dense{Matrix: rowsOf(p.lower.of(p.dense()), n)}, nil).RawSymmetric().Data
	} else {
		h = p.information()
	}
	p.eachPrecision(func(i, j int, value float64) { h[i*n+j] += value })
	r, c := cholesky(h, n)
	return r, c, nil
}

// factorOrthogonal factors H by QR of [BL; S], which does not square the condition that it returns.
// The data ride along as one more column.
func (p *precisionSide) factorOrthogonal() (factor, float64, error) {
	m, n := p.m, p.n
	if err := need(3*(m+n), n, fmt.Sprintf("the orthogonal factorisation of an ill-conditioned %d x %d problem", m, n)); err != nil {
		return nil, 0, err
	}
	stack := mat.NewDense(m+n, n+1, nil)
	stack.Copy(rowsOf(p.lower.of(p.dense()), n))
	stack.ColView(n).(*mat.VecDense).CopyVec(mat.NewVecDense(m, p.residual))
	stack.Slice(m, m+n, 0, n).(*mat.Dense).Copy(rowsOf(p.sqrtAdjoint.of(units(0, n, n)), n))
	diagonal := squares(stack.RawMatrix().Data, n+1)[:n]
	if !numeric.AllFinite(diagonal) {
		return nil, 0, ErrIllConditioned
	}
	_, upper := kernels.QR(stack)
	r := newTriangle(upper.RawMatrix().Data, n, upper.RawMatrix().Stride)
	for i, d := range diagonal {
		if math.Abs(upper.At(i, i)) <= math.Sqrt(d)/hopeless && p.isFlat(i) {
			return nil, 0, &ImproperError{i}
		}
	}
	c, weakest := condition(r, diagonal)
	if i := floats.MaxIdx(squares(weakest, n)); math.Sqrt(c) > hopeless && p.isFlat(i) {
		return nil, 0, &ImproperError{i}
	}
	p.z = mat.Col(nil, n, upper)[:n]
	r.divide(p.z)
	return r, math.Sqrt(c), nil
}

func (s *system) isFlat(element int) bool {
	for _, b := range s.Prior {
		if element -= b.Size; element < 0 {
			return b.Covariance == nil
		}
	}
	return false
}

// pull returns LᵀBᵀy for a batch, and destroys y.
func (p *precisionSide) pull(y []float64) []float64 {
	xi := make([]float64, len(y)/p.m*p.n)
	if p.backward(xi, y); p.whitened {
		return p.lower.of(xi)
	}
	return xi
}

func (p *precisionSide) misfit(z []float64) []float64 {
	r := p.push(p.lift.of(z))
	return floats.SubTo(r, p.residual, r)
}

func (p *precisionSide) mode(ctx context.Context) (xi []float64, deviance float64, err error) {
	f, direct := p.inverse.(factored)
	if p.z == nil {
		pulled := p.lower.of(p.back(p.residual))
		p.z = slices.Clone(pulled)
		if err := p.inverse.solve(ctx, p.z, forMean); err != nil {
			return nil, 0, err
		}
		// The data's squares less those that the mean explains spare a product, unless they cancel.
		total := kernels.Dot(p.residual, p.residual)
		if left := total - kernels.Dot(pulled, p.z); direct && p.condition < benign && total*max(p.condition, 1) < 1e3*left {
			return p.lift.of(p.z), left + f.logDet() + p.logDetPrior, nil
		}
		if direct && !(p.condition < benign) {
			// A step of refinement wins back what forming H has lost.
			step := p.pull(p.misfit(p.z))
			floats.Sub(step, p.precision.of(p.z))
			f.divideAdjoint(step)
			f.divide(step)
			floats.Add(p.z, step)
		}
	}
	if !direct {
		return p.lift.of(p.z), math.NaN(), nil
	}
	r, s := p.misfit(p.z), p.sqrt.of(p.z)
	return p.lift.of(p.z), kernels.Dot(r, r) + kernels.Dot(s, s) + f.logDet() + p.logDetPrior, nil
}

func (p *precisionSide) perturb(ctx context.Context, dst []float64, rng *rand.Rand) error {
	size := len(dst)
	room := simd.NewScratch(2*size + size/p.n*p.m)
	defer room.Release()
	z, prior, noise := room.Data[:size], room.Data[size:2*size], room.Data[2*size:]
	field.WhiteNoise(room.Data[size:], rng)
	p.backward(dst, noise)
	p.lower.apply(z, dst)
	p.sqrtAdjoint.apply(dst, prior)
	kernels.Axpy(1, dst, z)
	err := p.inverse.solve(ctx, z, forDraws)
	p.lift.apply(dst, z)
	return err
}

func (p *precisionSide) weights(ctx context.Context, f []float64) ([]float64, error) {
	z := p.lower.of(f)
	err := p.inverse.solve(ctx, z, forMoments)
	return p.push(p.lift.of(z)), err
}

func (p *precisionSide) split(ctx context.Context, f []float64) (left, right []float64, err error) {
	left = p.lower.of(f)
	if r, ok := p.inverse.(factored); ok {
		r.divideAdjoint(left)
		return left, left, nil
	}
	right = slices.Clone(left)
	return left, right, p.inverse.solve(ctx, right, forMoments)
}

func (p *precisionSide) variances(ctx context.Context) ([]float64, error) {
	f := p.inverse.(factored).factor
	if !p.whitened {
		return f.variances(ctx)
	}
	v := make([]float64, p.n)
	return v, sumPanels(ctx, v, p.n, p.n, func(first, count int) ([]float64, error) {
		z, columns := mat.NewDense(count, p.n, nil), f.(triangle).columns(first, count)
		defer columns.Release()
		z.Copy(rowsOf(columns.Data, first+count))
		return squares(p.lift.of(z.RawMatrix().Data), p.n), nil
	})
}
