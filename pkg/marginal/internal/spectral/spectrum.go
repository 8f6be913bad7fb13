// Package spectral reduces a linear Gaussian problem to sums over singular values, and gives
// those sums as functions that a formula can call and a proof can rest on.
//
// Let y = A u + noise, where the noise has covariance s N and the field u has t C. With B the
// matrix that takes the whitened field to the whitened data, and the ratio ρ = s/t, everything
// follows from the inverse of
//
//	S = [ I, B/√ρ; Bᵀ/√ρ, −I ].
//
// Between two residuals S⁻¹ gives the misfit, between two functionals their covariance, and
// between one of each the functional's mean. One singular value decomposition makes all three
// sums of a term for each singular value, at every ρ.
//
// The decomposition that was computed is the exact one of a matrix near B, and [Factor] bounds
// how near. The norm of S⁻¹ is at most 1, so that distance, over √ρ, bounds the relative error of
// each sum. Bases that are not quite orthogonal change only the identities in S, and so add their skew to it.
//
// [Shortcut] has two cheaper ways. It compresses an ill-posed problem to the few directions that the data
// resolve. And where only a few sums are needed, it finds them at a few ratios, and a [Table] interpolates
// between those with a bound on its error.
package spectral

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/operator"
)

// Problem is a linear Gaussian problem with s = t = 1.
type Problem struct {
	Model operator.Linear
	// Noise and Prior are the diagonal blocks of the covariances.
	Noise, Prior []Block
	// Each row of Data goes with that row of Means, a prior mean of the field. Each row of Mix
	// combines such pairs into one residual.
	Data, Means, Mix *mat.Dense
	// Functionals holds sets of linear functions of the field, one in each row.
	Functionals []operator.Linear
	// Prove asks for bounds on the errors, if the covariances allow them.
	Prove bool
}

// Spectrum is a [Problem] in the bases of its singular vectors.
type Spectrum struct {
	Values []float64
	// LogNoise is the log-determinant of the noise's covariance.
	LogNoise  interval.Interval
	Residuals Vectors
	// Means holds, for each set of functionals, their values at the mean of each residual.
	Functionals, Means []Vectors
	// Proven is set if the errors are bounded. Distance is then that from B to the matrix whose
	// decomposition this is, Skew bounds how far its bases and the prior's root are from orthogonal,
	// and Tail is the squared norm of what compression has left out of B.
	Proven               bool
	Distance, Skew, Tail float64
}

// Vectors holds rows of one width. A residual or a functional has its coordinate along each
// singular vector and then, if those do not span the space, what is left of it.
type Vectors struct {
	Width  int
	Values []float64
	// Each row is within Radius, plus Skew times its length, of the true one.
	Radius, Skew float64
}

// Len returns the number of rows.
func (v Vectors) Len() int { return len(v.Values) / v.Width }

func (v Vectors) row(i int) []float64 { return v.Values[i*v.Width:][:v.Width] }

func (v Vectors) doubt(i int) float64 { return v.Radius + v.Skew*floats.Norm(v.row(i), 2) }

func (v *Vectors) add(b ball) {
	raw := b.RawMatrix()
	v.Width, v.Values, v.Radius = raw.Cols, append(v.Values, raw.Data...), max(v.Radius, b.radius)
}

// mostSkew is the greatest departure from orthogonality for which the bounds hold.
const mostSkew = 1e-6

// Factor decomposes a problem. Its error is that of a covariance that cannot be factored, or of
// a model that is not finite.
func Factor(p Problem) (Spectrum, error) {
	w, err := whiten(p, p.Prove && canProve(p.Noise, p.Prior))
	if err != nil {
		return Spectrum{}, err
	}
	return w.decompose(w.model(), p.Functionals)
}

// whitened is a problem whose noise and field are white.
type whitened struct {
	*multiplier
	noise, prior *roots
	// original is the model as it was, and means holds the field's as they were, one for each residual.
	original, means, residuals ball
}

func whiten(p Problem, proving bool) (w *whitened, err error) {
	w = &whitened{multiplier: &multiplier{proving: proving}}
	if w.noise, err = w.roots(p.Noise); err != nil {
		return nil, err
	}
	if w.prior, err = w.roots(p.Prior); err != nil {
		return nil, err
	}
	w.original = exact(operator.View(p.Model))
	w.means = w.times(blas.NoTrans, exact(p.Mix), blas.NoTrans, exact(p.Means))
	w.residuals = w.noise.whiten(w.times(blas.NoTrans, exact(p.Mix), blas.NoTrans, exact(p.Data)).minus(w.times(blas.NoTrans, w.means, blas.Trans, w.original)))
	return w, nil
}

// model returns B.
func (w *whitened) model() ball {
	m, n := w.original.Dims()
	b := mat.NewDense(m, n, machine.Make[float64](m*n))
	b.Copy(w.original.Dense)
	return w.prior.colour(w.noise.whitenColumns(exact(b)))
}

func (w *whitened) decompose(b ball, sets []operator.Linear) (s Spectrum, _ error) {
	u, values, v, err := kernels.SVD(b.Dense)
	if err != nil {
		return s, err
	}
	s = Spectrum{Values: values, LogNoise: w.noise.logDet}
	var skewU, skewV float64
	if w.proving {
		skewU, skewV = w.skewOfColumns(u), w.skewOfColumns(v)
		scaled := *mat.DenseCopyOf(u)
		for i := range scaled.RawMatrix().Rows {
			floats.Mul(scaled.RawRowView(i), values)
		}
		s.Distance = generous * (b.minus(w.times(blas.NoTrans, exact(&scaled), blas.Trans, exact(v))).size() + roundoff*norm(&scaled))
		s.Skew = generous * (w.prior.skew + skewU + skewV)
		s.Proven = s.Skew < mostSkew
	}
	s.Residuals.Skew = generous * 3 * skewU
	s.Residuals.add(w.project(w.residuals, u))
	for _, set := range sets {
		functionals, atMeans := Vectors{Skew: generous * (w.prior.skew + 3*skewV)}, Vectors{}
		for rows := range batches(set) {
			atMeans.add(w.times(blas.NoTrans, rows, blas.Trans, w.means))
			functionals.add(w.project(w.prior.colour(rows), v))
		}
		s.Functionals, s.Means = append(s.Functionals, functionals), append(s.Means, atMeans)
	}
	return s, nil
}

// batches yields the rows of an operator, some hundreds at a time.
func batches(a operator.Linear) func(yield func(ball) bool) {
	const size = 512
	rows, _ := a.Dims()
	return func(yield func(ball) bool) {
		for first := 0; first < rows; first += size {
			if !yield(exact(operator.ToDense(operator.Multiply(operator.Window(first, min(size, rows-first), rows), a)))) {
				return
			}
		}
	}
}

// project returns each row's coordinates along the columns of a basis, and what is left of it.
// The radius leaves out the basis's own skew, which moves a row by up to three times as much.
func (m *multiplier) project(x ball, basis *mat.Dense) ball {
	along := m.times(blas.NoTrans, exact(x.Dense), blas.NoTrans, exact(basis))
	if dim, count := basis.Dims(); dim == count {
		return ball{along.Dense, generous * (x.radius + along.radius)}
	}
	left := exact(x.Dense).minus(m.times(blas.NoTrans, exact(along.Dense), blas.Trans, exact(basis)))
	var both mat.Dense
	both.Augment(along.Dense, left.Dense)
	return ball{&both, generous * (x.radius + 2*along.radius + left.radius)}
}

// Scale returns the square of the largest singular value, or 1 if that is 0. The sums change
// with the ratio only below it, or near it.
func (s *Spectrum) Scale() float64 {
	if scale := s.Values[0] * s.Values[0]; scale > 0 && !math.IsInf(scale, 1) {
		return scale
	}
	return 1
}
