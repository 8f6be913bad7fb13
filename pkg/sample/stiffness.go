package sample

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
)

// A stiffness is what the sweeps of a scale mixture share if the other unknowns
// only scale the noise and the prior. It is read-only.
type stiffness struct {
	// terms is D at a scale of 1.
	terms *operator.Sparse
	// Each line adds its gram over the square of its scale to the precision matrix.
	grams  [][]float64
	scales []*model.Expr
	// Entry (j, k) of a matrix is at j*pitch + k. A pitch below the size is a band's width.
	pitch int
}

// newStiffness returns nil if iterating is quicker than factoring, or the model changes otherwise.
func newStiffness(j *model.Joint, b int) *stiffness {
	block, blocks := &j.Blocks[b], []int{b}
	n, params := block.Len, make([]float64, len(block.Prior.Args))
	if n > mostFactored {
		return nil
	}
	// Iterating costs about so many multiply-adds of a factorisation, with the products that are added below.
	iterating := 15_000 * float64(n)
	for k, arg := range block.Prior.Args {
		if value, known := arg.Constant(); k == fieldScales[block.Prior.Family].arg {
			params[k] = 1
		} else if known {
			params[k] = value[0]
		} else {
			return nil
		}
	}
	terms, err := block.Prior.Field.(field.Sparse).Sparsifier(params)
	if err != nil {
		return nil
	}
	s := &stiffness{terms: operator.ToSparse(terms)}
	s.pitch = operator.Bandwidth(s.terms)
	for _, line := range j.Lines {
		if !line.LogDensity.DependsOn(b) {
			continue
		}
		scale, sd, ok := line.Args[1].Factor()
		if !ok || len(line.Args[0].Slopes(blocks)) > 0 || line.Args[0].Len() != len(line.Observed) {
			return nil
		}
		var weights []float64
		for _, sd := range sd {
			weights = append(weights, 1/(sd*sd))
		}
		a := j.Evaluator().Operator(line.Args[0], blocks, make([]float64, j.Dim))
		s.grams, s.scales = append(s.grams, operator.Gram(a, weights).RawSymmetric().Data), append(s.scales, scale)
		s.pitch, iterating = max(s.pitch, operator.Bandwidth(a)), iterating+300*operator.Cost(a)
	}
	if 3*s.pitch > n {
		s.pitch = n
	}
	if work := float64(n * min(n*n/6, (s.pitch+64)*(s.pitch+64)/2)); work > iterating {
		return nil
	}
	if s.pitch == n {
		return s
	}
	for i, gram := range s.grams {
		s.grams[i] = make([]float64, n*(s.pitch+1))
		for row := range n {
			copy(s.grams[i][row*(s.pitch+1):], gram[row*n:][row:min(n, row+s.pitch+1)])
		}
	}
	return s
}

// A quickMixture is a [scaleMixture] that builds its precision matrix from a stiffness.
type quickMixture struct {
	*scaleMixture
	*stiffness
	precision, offsets []float64
}

func newQuickMixture(m *scaleMixture, s *stiffness) *quickMixture {
	n := s.terms.Cols
	return &quickMixture{m, s, make([]float64, n*min(n, s.pitch+1)), make([]float64, n)}
}

// Draw takes Newton's step from the field past its mean given the variances, with noise added.
func (m *quickMixture) Draw(ctx context.Context, x []float64, rng *rand.Rand) error {
	s, block := m.chain.space, m.block
	u, step := block.Of(x), block.Of(s.adjoint)
	if !numeric.Finite(s.eval.Log(s.joint.LogLikelihood, x, s.adjoint)) {
		return m.scaleMixture.Draw(ctx, x, rng)
	}
	clear(m.precision)
	for i, gram := range m.grams {
		scale := s.eval.Value(m.scales[i], x)[0]
		kernels.Axpy(1/(scale*scale), gram, m.precision)
	}
	copy(m.offsets, u)
	s.addMean(&block.Prior.Law, m.offsets, -1)
	scale := s.eval.Value(block.Prior.Args[fieldScales[block.Prior.Family].arg], x)[0]
	rows, _ := m.terms.Dims()
	for row := range rows {
		indices, values := m.terms.Row(row)
		term := 0.0
		for k, j := range indices {
			term += values[k] * m.offsets[j]
		}
		weight := 1 / (scale * scale * mixingVariance(math.Abs(term)/scale, rng))
		for k, j := range indices {
			step[j] -= weight * values[k] * term
			for l, other := range indices[k:] {
				m.precision[int(j)*m.pitch+int(other)] += weight * values[k] * values[k+l]
			}
		}
	}
	divide := m.factor()
	if divide == nil {
		return m.scaleMixture.Draw(ctx, x, rng)
	}
	divide(blas.Trans, step)
	for i := range step {
		step[i] = (1-memory)*step[i] + fresh*rng.NormFloat64()
	}
	divide(blas.NoTrans, step)
	floats.Add(u, step)
	return nil
}

// factor returns division by the precision's Cholesky factor, or nil if rounding spoils it.
func (m *quickMixture) factor() func(blas.Transpose, []float64) {
	n := len(m.offsets)
	if m.pitch == n {
		if r, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: m.precision}); ok {
			return func(t blas.Transpose, v []float64) { blas64.Trsv(t, r, blas64.Vector{N: n, Inc: 1, Data: v}) }
		}
	} else if r, ok := lapack64.Pbtrf(blas64.SymmetricBand{Uplo: blas.Upper, N: n, K: m.pitch, Stride: m.pitch + 1, Data: m.precision}); ok {
		return func(t blas.Transpose, v []float64) { blas64.Tbsv(t, r, blas64.Vector{N: n, Inc: 1, Data: v}) }
	}
	return nil
}
