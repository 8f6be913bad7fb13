package mcmc

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/internal/kernels"
)

// A Metric is the linear map from a standard normal to something like the target:
// a stretch along some orthonormal directions, and then a scale for each
// coordinate. It is diagonal with no directions, and dense with all.
type Metric struct {
	Scale []float64
	// Directions has one row for each Stretch.
	Directions, Stretch []float64
}

// push maps a momentum to a velocity.
func (m *Metric) push(dst, momentum []float64) {
	copy(dst, momentum)
	m.stretch(dst)
	floats.Mul(dst, m.Scale)
}

// pull maps a gradient to a force: it is the transpose of push.
func (m *Metric) pull(dst, grad []float64) {
	m.stretch(floats.MulTo(dst, grad, m.Scale))
}

func (m *Metric) stretch(v []float64) {
	for i, stretch := range m.Stretch {
		direction := m.Directions[i*len(v):][:len(v)]
		kernels.Axpy((stretch-1)*kernels.Dot(direction, v), direction, v)
	}
}

// strongest returns the metric with at most so many of its directions.
func (m Metric) strongest(count int) Metric {
	order, n := Range(0, len(m.Stretch)), len(m.Scale)
	if len(order) <= count {
		return m
	}
	strength := func(i int) float64 { return math.Abs(math.Log(m.Stretch[i])) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(strength(b), strength(a)) })
	few := Metric{Scale: m.Scale}
	for _, i := range order[:count] {
		few.Directions, few.Stretch = append(few.Directions, m.Directions[i*n:][:n]...), append(few.Stretch, m.Stretch[i])
	}
	return few
}

const (
	// A window keeps at most so many draws, and so many numbers, for finding directions.
	mostDraws, mostNumbers = 200, 1 << 20
	// leastStretch is the least factor that is worth a direction.
	leastStretch = 1.2
)

// A Window gathers draws with their gradients, and fits a [Metric] to them.
//
// The metric is the one under which gradients are most like minus the draws, as
// they are for a standard normal. That is exact for a normal target from one draw
// more than its dimension, however strong the correlation, even before the chain
// has mixed.
type Window struct {
	Count           int
	Draws, Gradient Spread
	// Walled counts the draws whose trajectories met a wall.
	Walled int
}

// blind reports that walls shape the draws, so that the gradients say little.
func (w *Window) blind() bool { return 3*w.Walled > w.Count }

// A Spread has the running mean and sum of squares of vectors, and the latest of them.
type Spread struct{ Mean, Squares, Latest []float64 }

// Add adds a draw.
func (w *Window) Add(z, grad []float64) {
	w.Count++
	w.Draws.add(z, w.Count)
	w.Gradient.add(grad, w.Count)
}

func (s *Spread) add(v []float64, count int) {
	n := len(v)
	if count == 1 {
		s.Mean, s.Squares = make([]float64, n), make([]float64, n)
	}
	for i, value := range v {
		step := value - s.Mean[i]
		s.Mean[i] += step / float64(count)
		s.Squares[i] += step * (value - s.Mean[i])
	}
	if room := min(mostDraws, mostNumbers/n); count <= room {
		s.Latest = append(s.Latest, v...)
	} else if room > 0 {
		copy(s.Latest[(count-1)%room*n:], v)
	}
}

// scaled returns the latest vectors as rows, centred and multiplied by scale^power.
func (s *Spread) scaled(scale []float64, power float64) *mat.Dense {
	rows := slices.Clone(s.Latest)
	for j, mean := range s.Mean {
		factor := math.Pow(scale[j], power)
		for i := j; i < len(rows); i += len(scale) {
			rows[i] = (rows[i] - mean) * factor
		}
	}
	return mat.NewDense(len(rows)/len(scale), len(scale), rows)
}

// width returns the best scale for a direction, from the variances along it, or
// NaN if the draws did not move.
func (w *Window) width(draws, gradients float64) float64 {
	switch {
	case !(draws > 0 && draws < math.Inf(1) && gradients < math.Inf(1)):
		return math.NaN()
	case w.blind():
		return math.Sqrt(draws)
	}
	// A gradient that misses a step or a kink overrates the width, which the draws of a long window show.
	return min(math.Pow(draws/gradients, 0.25), max(1.5, 4000/float64(w.Count*w.Count))*math.Sqrt(draws))
}

// Fit returns the metric. It keeps the old scale of a coordinate that did not move.
func (w *Window) Fit(old Metric) Metric {
	m := Metric{Scale: slices.Clone(old.Scale)}
	n, count := len(m.Scale), float64(w.Count-1)
	for i := range m.Scale {
		if width := w.width(w.Draws.Squares[i]/count, w.Gradient.Squares[i]/count); width > 0 {
			m.Scale[i] = width
		}
	}
	kept := len(w.Draws.Latest) / n
	if n == 1 || kept < min(2*n+2, 24) {
		return m
	}
	draws, gradients := w.Draws.scaled(m.Scale, -1), w.Gradient.scaled(m.Scale, 1)
	rows := func(a *mat.Dense, from, to int) *mat.Dense { return a.Slice(from, to, 0, n).(*mat.Dense) }
	// With few draws some directions are noise, so other draws measure their widths.
	fitted, measured := kept, 0
	if kept >= 24 && kept < 8*n {
		fitted = kept * 3 / 4
		measured = fitted
	}
	directions := w.directions(rows(draws, 0, fitted), rows(gradients, 0, fitted))
	if directions == nil {
		return m
	}
	var alongDraws, alongGradients mat.Dense
	alongDraws.Mul(directions.T(), rows(draws, measured, kept).T())
	alongGradients.Mul(directions.T(), rows(gradients, measured, kept).T())
	least := math.Log(leastStretch) + 1/math.Sqrt(float64(kept-measured))
	for i := range directions.RawMatrix().Cols {
		width := w.width(stat.Variance(alongDraws.RawRowView(i), nil), stat.Variance(alongGradients.RawRowView(i), nil))
		if math.Abs(math.Log(width)) > least {
			m.Directions, m.Stretch = append(m.Directions, mat.Col(nil, i, directions)...), append(m.Stretch, width)
		}
	}
	return m
}

// directions returns, as columns, the eigenvectors of the Σ for which
// Σ cov(gradients) Σ = cov(draws), in the span of both. It is nil if there is none.
func (w *Window) directions(draws, gradients *mat.Dense) *mat.Dense {
	count, n := draws.Dims()
	if n > 2*count {
		var both, within, gradientsWithin, directions mat.Dense
		both.Stack(draws, gradients)
		q, _ := kernels.QR(both.T())
		span := q.Columns(2 * count)
		within.Mul(draws, span)
		gradientsWithin.Mul(gradients, span)
		inner := w.directions(&within, &gradientsWithin)
		if inner == nil {
			return nil
		}
		directions.Mul(span, inner)
		return &directions
	}
	ridge := 1e-14
	if count <= n {
		ridge = 1e-8
	}
	spread, stiffness := scatter(draws, ridge), scatter(gradients, ridge)
	if w.blind() {
		_, directions, _ := kernels.Eigen(spread)
		return directions
	}
	// With cov(gradients) = UᵀU and U cov(draws) Uᵀ = V Λ Vᵀ, Σ is the square of U⁻¹ V Λ^¼.
	u, ok := lapack64.Potrf(stiffness.RawSymmetric())
	if !ok {
		return nil
	}
	inner := mat.DenseCopyOf(spread).RawMatrix()
	blas64.Trmm(blas.Left, blas.NoTrans, 1, u, inner)
	blas64.Trmm(blas.Right, blas.Trans, 1, u, inner)
	values, root, err := kernels.Eigen(mat.NewSymDense(n, inner.Data))
	if err != nil {
		return nil
	}
	for j, value := range values {
		values[j] = math.Pow(max(value, 1e-16*values[n-1]), 0.25)
	}
	for i := range n {
		floats.Mul(root.RawRowView(i), values)
	}
	blas64.Trsm(blas.Left, blas.NoTrans, 1, u, root.RawMatrix())
	directions, _, _, _ := kernels.SVD(root)
	return directions
}

// scatter returns aᵀa, with a share of its mean diagonal added to the diagonal.
func scatter(a *mat.Dense, ridge float64) *mat.SymDense {
	var s mat.SymDense
	s.SymOuterK(1, a.T())
	n := s.SymmetricDim()
	ridge *= s.Trace() / float64(n)
	for i := range n {
		s.SetSym(i, i, s.At(i, i)+ridge)
	}
	return &s
}
