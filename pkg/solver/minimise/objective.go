package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/solver/leastsq"
)

// An objective is a problem with each term replaced by a smooth penalty.
type objective struct {
	*Problem
	penalties []penalty
	// tolerance is the relative step at which L-BFGS has converged.
	tolerance float64

	// residuals and jacobian are those of Squares at the last value and the last model.
	residuals        []float64
	jacobian         *mat.Dense
	pull, slopes     []float64
	trial, trialGrad []float64
	// ahead is the point of both, if the last value came with its Jacobian, and else empty.
	ahead []float64
}

// A penalty stands in for a term.
type penalty struct {
	// Stiffness is that of the augmented Lagrangian.
	Stiffness   float64
	Multipliers []float64
	// Barrier, if positive, is the weight of a logarithmic barrier that serves in its place.
	Barrier float64
}

// at returns the penalty on value t of row i, and its first two derivatives.
func (p *penalty) at(kind Kind, i int, t float64) (value, slope, curvature float64) {
	if p.Barrier > 0 {
		return -p.Barrier * math.Log(-t), -p.Barrier / t, p.Barrier / (t * t)
	}
	old := p.Multipliers[i]
	slope, curvature = old+p.Stiffness*t, p.Stiffness
	switch {
	case kind == AtMostZero && slope < 0:
		slope, curvature = 0, 0
	case kind == Absolute && math.Abs(slope) > 1:
		// A trace of curvature keeps Newton's step finite where no row is at its kink.
		slope, curvature = math.Copysign(1, slope), 1e-7*p.Stiffness/math.Abs(slope)
	}
	return slope*t - (slope-old)*(slope-old)/(2*p.Stiffness), slope, curvature
}

// value is +Inf where the objective is undefined. It sets grad unless that is nil.
func (o *objective) value(x, grad []float64) (value float64) {
	if o.Wall != nil && !o.Wall(x) {
		return math.Inf(1)
	}
	if o.Squares != nil {
		o.residuals, o.ahead = o.Squares.Value(x), o.ahead[:0]
		if value = kernels.Dot(o.residuals, o.residuals) / 2; grad != nil {
			o.Squares.Pull(x, o.residuals, grad)
		}
	} else {
		value = o.Smooth.Value(x, grad)
	}
	for k := range o.penalties {
		term, p := o.Terms[k], &o.penalties[k]
		o.slopes = append(o.slopes[:0], term.Value(x)...)
		for i, t := range o.slopes {
			v, slope, _ := p.at(term.Kind, i, t)
			value, o.slopes[i] = value+v, slope
		}
		if grad != nil {
			o.pull = slices.Grow(o.pull[:0], len(x))[:len(x)]
			term.Pull(x, o.slopes, o.pull)
			floats.Add(grad, o.pull)
		}
	}
	if math.IsNaN(value) {
		return math.Inf(1)
	}
	return value
}

// valueAhead is tryValue at a point that is all but sure to be the next. Least squares then takes the
// Jacobian at once, which gives the residuals too.
func (o *objective) valueAhead(x []float64) float64 {
	if o.Squares == nil || len(o.penalties) > 0 || o.Wall != nil || o.Accuracy > 0 {
		return o.tryValue(x)
	}
	o.residuals, o.jacobian = o.transposed(o.Squares, x, o.jacobian)
	o.ahead = append(o.ahead[:0], x...)
	if value := kernels.Dot(o.residuals, o.residuals) / 2; !math.IsNaN(value) {
		return value
	}
	return math.Inf(1)
}

// Unit is the size of a change of the objective that would plainly matter, near a value.
func (p *Problem) Unit(value float64) float64 {
	if p.Squares != nil {
		return math.Abs(value)
	}
	return 1
}

// transposed returns a map's value and transposed Jacobian, without the rows of fixed unknowns.
func (p *Problem) transposed(m Map, x []float64, dst *mat.Dense) ([]float64, *mat.Dense) {
	if dst == nil {
		dst = mat.NewDense(len(x), m.Len(), nil)
	}
	value := m.Jacobian(x, dst)
	for j := range x {
		if p.Low[j] == p.High[j] {
			clear(dst.RawRowView(j))
		}
	}
	return value, dst
}

// model returns a convex quadratic model: a step p lowers the objective by about half the
// system's gain at −p. It is nil where the derivatives are not finite.
func (o *objective) model(x []float64, c *curvature) (s *leastsq.System) {
	if o.Squares != nil {
		s = o.gaussNewton(x)
	} else {
		s = o.newton(x, c)
	}
	if s == nil || !numeric.Finite(floats.Sum(s.C)+mat.Sum(s.R)) {
		return nil
	}
	s.Tolerance = max(s.Tolerance, o.Accuracy)
	return s
}

// linearised returns the penalty of term k as rows of least squares, transposed, and its slopes.
func (o *objective) linearised(k int, x []float64) (rows *mat.Dense, residuals, slopes []float64) {
	term := o.Terms[k]
	values, rows := o.transposed(term, x, nil)
	residuals, slopes = make([]float64, len(values)), make([]float64, len(values))
	weights := make([]float64, len(values))
	for i, t := range values {
		var curvature float64
		if _, slopes[i], curvature = o.penalties[k].at(term.Kind, i, t); curvature > 0 {
			weights[i] = math.Sqrt(curvature)
			residuals[i] = slopes[i] / weights[i]
		}
	}
	for j := range x {
		floats.Mul(rows.RawRowView(j), weights)
	}
	return rows, residuals, slopes
}

func (o *objective) gaussNewton(x []float64) *leastsq.System {
	if !slices.Equal(x, o.ahead) {
		o.residuals, o.jacobian = o.transposed(o.Squares, x, o.jacobian)
	}
	o.ahead = o.ahead[:0]
	s := leastsq.ReduceQuickly(o.jacobian.T(), o.residuals)
	for k := range o.penalties {
		rows, residuals, slopes := o.linearised(k, x)
		if s = s.With(rows.T(), residuals); !o.Terms[k].Affine {
			bend := mat.NewSymDense(len(x), nil)
			o.AddCurvature(bend, o.Terms[k], x, slopes)
			root, _ := spectralRoot(bend, func(value float64) float64 { return max(value, 0) })
			if root == nil {
				return nil
			}
			s = s.With(root, nil)
		}
	}
	return s
}
