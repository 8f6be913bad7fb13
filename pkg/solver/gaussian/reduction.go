package gaussian

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
)

// Scales multiply the standard deviations of the prior and of the noise of a reduced problem.
type Scales struct{ Prior, Noise float64 }

// Reduction is a problem in the singular vectors of its whitened model times its prior's root. There it
// falls apart into scalar problems Data[i] = Values[i] z[i] + noise, at any Scales. It is safe for
// concurrent use.
type Reduction struct {
	// Values are the singular values, falling, less those lost in rounding. There may be none.
	Values, Data []float64
	// Rest is the sum of squares of the whitened data outside those modes.
	Rest         float64
	Observations int
	LogDetNoise  float64

	system          *system
	colour, adjoint blockMap
	// left and right have the singular vectors as rows.
	left, right operator.Linear
}

// gramRange is the greatest ratio of variances, signal to noise, that the eigenvalues of a Gram matrix resolve well.
const gramRange = 1e8

// Reduce reduces a problem with a proper prior. widest is the greatest ratio of Scales.Prior to
// Scales.Noise that it has to serve, and may be infinite: a small one allows a quicker factorisation.
func Reduce(p Problem, widest float64) (*Reduction, error) {
	s, err := newSystem(p)
	if err != nil {
		return nil, err
	}
	if s.flat > 0 {
		return nil, errors.New("a flat prior has no scale, so the problem cannot be reduced")
	}
	r := &Reduction{Observations: len(p.Data), LogDetNoise: s.logDetNoise, system: s}
	if r.colour, r.adjoint, err = s.root(); err != nil {
		return nil, err
	}
	_, sources := r.colour.dims()
	if err := need(3*s.m+2*min(s.m, sources), sources, fmt.Sprintf("the reduction of a %d x %d problem", s.m, s.n)); err != nil {
		return nil, err
	}
	u, values, v, err := decompose(rowsOf(r.adjoint.of(s.dense()), sources), widest)
	if err != nil {
		return nil, err
	}
	r.Values, r.left, r.right = values, u, v
	r.project()
	return r, nil
}

// decompose returns the singular triples of b that rounding leaves, with the vectors as rows.
func decompose(b *mat.Dense, widest float64) (left operator.Linear, values []float64, right operator.Linear, err error) {
	m, n := b.Dims()
	if 2*m > 3*n || !(roughNorm(b)*widest <= math.Sqrt(gramRange)) {
		u, values, v, err := kernels.SVD(b)
		if err != nil {
			return nil, nil, nil, err
		}
		k := rank(values, epsilon)
		return leading(u, k), values[:k], leading(v, k), nil
	}
	gram := mat.NewSymDense(m, nil)
	blas64.Syrk(blas.NoTrans, 1, b.RawMatrix(), 0, gram.RawSymmetric())
	values, q, rows, err := kernels.EigenFactors(gram)
	if err != nil {
		return nil, nil, nil, err
	}
	slices.Reverse(values)
	for i := range m / 2 {
		blas64.Implementation().Dswap(m, rows.RawRowView(i), 1, rows.RawRowView(m-1-i), 1)
	}
	values = values[:min(rank(values, 8*epsilon), n)]
	inverses := make(operator.Diagonal, len(values))
	for i, v := range values {
		values[i], inverses[i] = math.Sqrt(v), 1/math.Sqrt(v)
	}
	left = operator.Product{Left: topRows(operator.Dense{Matrix: rows}, max(len(values), 1)), Right: reflections{q, m}}
	return left, values, operator.Product{Left: inverses, Right: operator.Product{Left: left, Right: operator.Dense{Matrix: b}}}, nil
}

// reflections is the transpose of an orthogonal matrix of size n.
type reflections struct {
	q *kernels.Orthogonal
	n int
}

func (r reflections) Dims() (rows, cols int)   { return r.n, r.n }
func (r reflections) Apply(dst, x []float64)   { r.MapRows(rowsOf(dst, r.n), rowsOf(x, r.n), false) }
func (r reflections) Adjoint(dst, y []float64) { r.MapRows(rowsOf(dst, r.n), rowsOf(y, r.n), true) }

func (r reflections) MapRows(dst, src *mat.Dense, adjoint bool) {
	op := blas.Trans
	if dst.Copy(src); adjoint {
		op = blas.NoTrans
	}
	r.q.ApplyToRows(op, dst)
}

// roughNorm returns the greatest singular value to within a small factor, by a few steps of the power method.
func roughNorm(b *mat.Dense) float64 {
	a := operator.Dense{Matrix: b}
	x := probe(b.RawMatrix().Cols)
	for range 3 {
		floats.Scale(1/floats.Norm(x, 2), x)
		x = times(operator.Transpose{Of: a}, times(a, x))
	}
	return math.Sqrt(floats.Norm(x, 2))
}

// rank counts the falling values that exceed a share of the first.
func rank(values []float64, share float64) int {
	if k := slices.IndexFunc(values, func(v float64) bool { return v <= share*values[0] }); k >= 0 {
		return k
	}
	return len(values)
}

// leading returns the first k columns of u as the rows of an operator. It has one at the least.
func leading(u *mat.Dense, k int) operator.Linear {
	rows, _ := u.Dims()
	return operator.Transpose{Of: operator.Dense{Matrix: u.Slice(0, rows, 0, max(k, 1)).(*mat.Dense)}}
}

func (r *Reduction) project() {
	outside := slices.Clone(r.system.residual)
	if len(r.Values) > 0 {
		r.Data = times(r.left, outside)
		floats.Sub(outside, times(operator.Transpose{Of: r.left}, r.Data))
	}
	r.Rest = kernels.Dot(outside, outside)
}

// With returns the reduction for other data and another Mean of the prior. It shares the factorisation.
func (r *Reduction) With(data, mean []float64) (*Reduction, error) {
	other, s := *r, *r.system
	if err := s.observe(data, mean); err != nil {
		return nil, err
	}
	other.system = &s
	other.project()
	return &other, nil
}

// LogEvidence returns the logarithm of the density of the data.
func (r *Reduction) LogEvidence(s Scales) float64 {
	ratio, misfit := s.Prior/s.Noise, r.Rest
	determinant := logProduct{r.LogDetNoise, 1}
	for i, value := range r.Values {
		v := 1 + (ratio*value)*(ratio*value)
		misfit += r.Data[i] * r.Data[i] / v
		determinant.times(v)
	}
	return -(misfit/(s.Noise*s.Noise) + determinant.log() + float64(r.Observations)*(log2Pi+2*math.Log(s.Noise))) / 2
}

// logProduct is exp(exponent) times factor. It takes a logarithm only as the factor nears overflow or underflow.
type logProduct struct{ exponent, factor float64 }

func (p *logProduct) times(v float64) {
	if next := p.factor * v; next > 1e-200 && next < 1e200 {
		p.factor = next
	} else {
		p.exponent, p.factor = p.log(), v
	}
}

func (p *logProduct) log() float64 { return p.exponent + math.Log(p.factor) }

// mode returns the posterior mean of mode i, and the share of its prior variance that is left.
func (r *Reduction) mode(i int, s Scales) (mean, share float64) {
	signal := s.Prior / s.Noise * r.Values[i]
	share = 1 / (1 + signal*signal)
	return r.Data[i] / r.Values[i] * (signal * signal * share), share
}

// Functional is a linear function of the unknowns: Offset plus Weights times the modes, plus a part
// that the data do not see, whose variance at a prior scale of 1 is Rest.
type Functional struct {
	Offset  float64
	Weights []float64
	Rest    float64
}

// Functionals returns one for each row of f.
func (r *Reduction) Functionals(f operator.Linear) []Functional {
	s, k := r.system, len(r.Values)
	_, sources := r.colour.dims()
	offsets := times(f, s.centre)
	all := make([]Functional, 0, len(offsets))
	for offsets := range slices.Chunk(offsets, panelSize(sources)) {
		z := r.adjoint.of(someRows(operator.Multiply(f, s.spread), len(all), len(offsets)))
		var weights []float64
		if k > 0 {
			weights = times(r.right, z)
		}
		rest := dots(z, z, sources)
		if _, orthonormal := r.right.(operator.Transpose); orthonormal && k > 0 {
			floats.Sub(z, times(operator.Transpose{Of: r.right}, weights))
			rest = dots(z, z, sources)
		} else if k > 0 {
			floats.Sub(rest, dots(weights, weights, k))
		}
		for i, offset := range offsets {
			all = append(all, Functional{offset, weights[i*k:][:k], rest[i]})
		}
	}
	return all
}

// Moments returns the posterior mean and variance of a functional.
func (r *Reduction) Moments(f Functional, s Scales) (mean, variance float64) {
	mean, variance = f.Offset, f.Rest
	for i, w := range f.Weights {
		m, share := r.mode(i, s)
		mean, variance = mean+w*m, variance+w*w*share
	}
	return mean, s.Prior * s.Prior * max(variance, 0)
}

// Means returns the posterior mean at each of the scales, as the rows of a matrix.
func (r *Reduction) Means(scales ...Scales) *mat.Dense {
	_, sources := r.colour.dims()
	modes := make([]float64, 0, len(scales)*len(r.Values))
	for _, s := range scales {
		for i := range r.Values {
			mean, _ := r.mode(i, s)
			modes = append(modes, mean)
		}
	}
	means := make([]float64, len(scales)*r.system.n)
	r.assemble(means, make([]float64, len(scales)*sources), modes)
	return rowsOf(means, r.system.n)
}

// Draw overwrites x with a draw from the posterior.
func (r *Reduction) Draw(x []float64, s Scales, rng *rand.Rand) {
	_, sources := r.colour.dims()
	z := whiteNoise(sources, rng)
	floats.Scale(s.Prior, z)
	var modes []float64
	if len(r.Values) > 0 {
		modes = times(r.right, z)
	}
	for i, prior := range modes {
		mean, share := r.mode(i, s)
		modes[i] = mean + prior*(math.Sqrt(share)-1)
	}
	r.assemble(x, z, modes)
}

// assemble adds modes to a batch of the prior's sources, and writes the unknowns.
func (r *Reduction) assemble(x, z, modes []float64) {
	if len(modes) > 0 {
		floats.Add(z, times(operator.Transpose{Of: r.right}, modes))
	}
	r.colour.apply(x, z)
	r.system.place(x, r.system.centre)
}
