// Package taylor computes with second-order Taylor polynomials in a few
// variables: plain ones, which carry derivatives at a point, and models, which
// add a proven remainder over the cube -1 <= t[i] <= 1. Curves are models of
// high order in one variable.
//
// Rounding is covered by error bounds rather than by directed rounding. They
// hold whether or not the compiler fuses products with sums.
package taylor

// Quadratic holds a polynomial's constant, its linear coefficients, and then the
// coefficient of t[i]*t[j] for each i <= j, row by row.
type Quadratic []float64

// Space is the polynomials in a given number of variables.
type Space struct{ dim, size int }

// NewSpace returns the space of polynomials in dim variables.
func NewSpace(dim int) Space { return Space{dim, (dim + 1) * (dim + 2) / 2} }

// Dim returns the number of variables.
func (s Space) Dim() int { return s.dim }

// Size returns the length of a Quadratic.
func (s Space) Size() int { return s.size }

// Linear returns p's linear coefficients, sharing its memory.
func (s Space) Linear(p Quadratic) []float64 { return p[1 : 1+s.dim] }

// AddScaled adds k*q to p.
func (p Quadratic) AddScaled(k float64, q Quadratic) {
	for i, c := range q[:len(p)] {
		p[i] += k * c
	}
}

// Product sets p to a*b, less the terms beyond the second order.
func (s Space) Product(p, a, b Quadratic) {
	a0, b0 := a[0], b[0]
	a, b = a[:len(p)], b[:len(p)]
	for i := range p {
		p[i] = a0*b[i] + b0*a[i]
	}
	p[0] = a0 * b0
	at := 1 + s.dim
	for i := 1; i <= s.dim; i++ {
		ai, bi := a[i], b[i]
		p[at] += ai * bi
		at++
		for j := i + 1; j <= s.dim; j++ {
			p[at] += ai*b[j] + bi*a[j]
			at++
		}
	}
}

// Compose sets p to f[0] + f[1]*e + f[2]*e², where e is a less its constant,
// without the terms beyond the second order.
func (s Space) Compose(p, a Quadratic, f [3]float64) {
	a = a[:len(p)]
	for i := range p {
		p[i] = f[1] * a[i]
	}
	p[0] = f[0]
	at := 1 + s.dim
	for i := 1; i <= s.dim; i++ {
		curved := f[2] * a[i]
		p[at] += curved * a[i]
		at++
		for j := i + 1; j <= s.dim; j++ {
			p[at] += 2 * curved * a[j]
			at++
		}
	}
}

// Value returns p at t.
func (s Space) Value(p Quadratic, t []float64) float64 {
	value, at := p[0], 1+s.dim
	for i, ti := range t {
		row := p[1+i]
		for _, tj := range t[i:] {
			row += p[at] * tj
			at++
		}
		value += ti * row
	}
	return value
}

// Hessian writes p's second derivatives to the row-major square matrix h.
func (s Space) Hessian(h []float64, p Quadratic) {
	at := 1 + s.dim
	for i := range s.dim {
		h[i*s.dim+i] = 2 * p[at]
		at++
		for j := i + 1; j < s.dim; j++ {
			h[i*s.dim+j], h[j*s.dim+i] = p[at], p[at]
			at++
		}
	}
}

// Gradient writes p's first derivatives at t to g.
func (s Space) Gradient(g []float64, p Quadratic, t []float64) {
	copy(g, s.Linear(p))
	at := 1 + s.dim
	for i := range s.dim {
		for j := i; j < s.dim; j++ {
			g[i] += p[at] * t[j]
			g[j] += p[at] * t[i]
			at++
		}
	}
}
