package minimise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// restore returns a point near x that meets the constraints. If inside is set, it meets the
// inequalities strictly.
func (p *Problem) restore(x []float64, o Options, inside bool) ([]float64, error) {
	v := &violation{}
	for _, term := range p.Terms {
		if term.Kind != Absolute {
			v.terms = append(v.terms, term)
		}
	}
	if (!inside || v.terms == nil) && !slices.ContainsFunc(v.terms, func(t Term) bool { return t.Kind == Zero }) && p.Holds(x) {
		return slices.Clone(x), nil
	}
	if v.terms == nil {
		return nil, ErrInfeasible
	}
	// First the unknowns on their bounds stay there, and the margin is a few roundings.
	pinned := &Problem{Squares: v, Low: slices.Clone(p.Low), High: slices.Clone(p.High), Groups: p.Groups}
	for i := range x {
		if x[i] == p.Low[i] || x[i] == p.High[i] {
			pinned.Low[i], pinned.High[i] = x[i], x[i]
		}
	}
	free := &Problem{Squares: v, Low: p.Low, High: p.High, Groups: p.Groups}
	margins := []float64{2 * eps, 2 * eps, 0, 1e-14, 1e-12, 1e-10}
	if inside {
		margins = []float64{1e-3, 1e-3, 1e-6, 1e-9, 1e-12}
	}
	for attempt := 0; ; attempt++ {
		v.sizes = v.sizes[:0]
		for _, term := range v.terms {
			size := p.size(term, x)
			if size == 0 {
				size = 1
			}
			v.sizes = append(v.sizes, size)
		}
		if p.Holds(x) && v.met(x, inside) {
			break
		}
		if attempt == len(margins) {
			return nil, ErrInfeasible
		}
		search := free
		if v.margin = margins[attempt]; attempt == 0 {
			search = pinned
		}
		found, err := (&objective{Problem: search, tolerance: eps}).descend(o.Trail, x, min(search.budget(), 2000))
		if err != nil {
			return nil, err
		}
		x = found.X
	}
	return slices.Clone(x), nil
}

// violation is the [Map] of how far each constraint is from holding with a margin, relative
// to its size.
type violation struct {
	terms  []Term
	sizes  []float64
	margin float64
	values []float64
}

// met reports whether the equalities hold to rounding and, if inside is set, the inequalities strictly.
func (v *violation) met(x []float64, inside bool) bool {
	for k, term := range v.terms {
		values := term.Value(x)
		if term.Kind == Zero && !(floats.Norm(values, math.Inf(1)) <= 64*eps*math.Sqrt(float64(len(x)))*v.sizes[k]) {
			return false
		}
		if term.Kind == AtMostZero && inside && floats.Max(values) >= 0 {
			return false
		}
	}
	return true
}

func (v *violation) Len() (rows int) {
	for _, term := range v.terms {
		rows += term.Len()
	}
	return rows
}

func (v *violation) Value(x []float64) []float64 {
	v.values = v.values[:0]
	for k, term := range v.terms {
		for _, t := range term.Value(x) {
			if t /= v.sizes[k]; term.Kind == AtMostZero {
				t = max(t+v.margin, 0)
			}
			v.values = append(v.values, t)
		}
	}
	return v.values
}

// each calls do with each term, its first row, and the derivative of each of its
// violations by its value.
func (v *violation) each(x []float64, do func(term Term, first int, slopes []float64)) {
	values, first := v.Value(x), 0
	for k, term := range v.terms {
		slopes := make([]float64, term.Len())
		for i := range slopes {
			if term.Kind == Zero || values[first+i] > 0 {
				slopes[i] = 1 / v.sizes[k]
			}
		}
		do(term, first, slopes)
		first += len(slopes)
	}
}

func (v *violation) Pull(x, weights, grad []float64) {
	clear(grad)
	part := make([]float64, len(x))
	v.each(x, func(term Term, first int, slopes []float64) {
		floats.Mul(slopes, weights[first:][:len(slopes)])
		term.Pull(x, slopes, part)
		floats.Add(grad, part)
	})
}

func (v *violation) Jacobian(x []float64, dst *mat.Dense) []float64 {
	v.each(x, func(term Term, first int, slopes []float64) {
		part := dst.Slice(0, len(x), first, first+len(slopes)).(*mat.Dense)
		term.Jacobian(x, part)
		for j := range x {
			floats.Mul(part.RawRowView(j), slopes)
		}
	})
	return v.values
}
