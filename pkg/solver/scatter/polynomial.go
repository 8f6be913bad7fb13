// Package scatter approximates a function with any number of outputs from its values at
// scattered points of the cube [-1, 1]ⁿ.
//
// A [Polynomial] follows the trend, and is all that a smooth function needs. A [Fit] adds
// the cubic spline through what is left, so it can be made exact at any further point.
package scatter

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// A Sample is the function's value Y at X.
type Sample struct{ X, Y []float64 }

// A term is an earlier term times a Chebyshev polynomial in a later variable. Term 0 is 1.
type term struct{ parent, variable, degree, total int }

// A Polynomial is a least-squares fit.
type Polynomial struct {
	dim   int
	terms []term
	// coefs holds those of each output.
	coefs [][]float64
	// Errors holds, for each output, the least that any degree gave: the root mean square of the errors
	// in predicting each sample from the others, as a share of its greatest magnitude.
	Errors []float64
}

const (
	mostDegree = 64
	mostTerms  = 500
)

// termsFor returns all the terms up to the greatest total degree that some samples can bear.
func termsFor(dim, samples int) []term {
	terms := []term{{variable: -1}}
	for total := 1; total <= mostDegree; total++ {
		more := slices.Clip(terms)
		for i, parent := range terms {
			for variable := parent.variable + 1; variable < dim; variable++ {
				more = append(more, term{i, variable, total - parent.total, total})
			}
		}
		if len(more) > min(2*samples/5, mostTerms) {
			break
		}
		terms = more
	}
	return terms
}

// chebyshev holds each Chebyshev polynomial at each coordinate of a point, a row of stride for each.
type chebyshev struct {
	stride int
	// curves holds half the second derivatives.
	values, slopes, curves []float64
}

func (p *Polynomial) newChebyshev() chebyshev {
	stride := max(2, p.terms[len(p.terms)-1].total+1)
	size := p.dim * stride
	return chebyshev{stride, make([]float64, size), make([]float64, size), make([]float64, size)}
}

func (c *chebyshev) evaluate(x []float64) {
	for j, x := range x {
		now, next, values := 1.0, x, c.values[j*c.stride:][:c.stride]
		for k := range values {
			values[k], now, next = now, next, 2*x*next-now
		}
	}
}

// differentiate sets the slopes and the curves at the point that was last evaluated.
func (c *chebyshev) differentiate() {
	for at := 0; at < len(c.values); at += c.stride {
		values, slopes, curves := c.values[at:][:c.stride], c.slopes[at:][:c.stride], c.curves[at:][:c.stride]
		x := values[1]
		slopes[1] = 1
		for k := 2; k < len(values); k++ {
			slopes[k], curves[k] = 2*(x*slopes[k-1]+values[k-1])-slopes[k-2], 2*(x*curves[k-1]+slopes[k-1])-curves[k-2]
		}
	}
}

// basis sets the value of each term at x.
func (p *Polynomial) basis(values []float64, table *chebyshev, x []float64) {
	table.evaluate(x)
	factors, stride := table.values, table.stride
	values[0] = 1
	for i := 1; i < len(p.terms); i++ {
		t := &p.terms[i]
		values[i] = values[t.parent] * factors[t.variable*stride+t.degree]
	}
}

// tabulate returns each term's values at the samples.
func (p *Polynomial) tabulate(samples []Sample) [][]float64 {
	columns, row, table := matrix(len(p.terms), len(samples)), make([]float64, len(p.terms)), p.newChebyshev()
	for i, s := range samples {
		p.basis(row, &table, s.X)
		setColumn(columns, i, row)
	}
	return columns
}

// Zero returns the polynomial that is 0 in every output. A fit through it is a spline alone.
func Zero(dim, outputs int) *Polynomial {
	return &Polynomial{dim: dim, terms: termsFor(dim, 0), coefs: matrix(outputs, 1)}
}

// Vanishing returns the polynomial of a total degree that is nearest to 0 at some samples, for the length of
// its coefficients. It is nil if the samples are too few to show that.
func Vanishing(samples []Sample, degree int) *Polynomial {
	p := &Polynomial{dim: len(samples[0].X)}
	p.terms = slices.DeleteFunc(termsFor(p.dim, 2*len(samples)), func(t term) bool { return t.total > degree })
	if p.terms[len(p.terms)-1].total < degree {
		return nil
	}
	u, _, _, err := kernels.SVD(mat.NewDense(len(p.terms), len(samples), slices.Concat(p.tabulate(samples)...)))
	if err != nil {
		return nil
	}
	p.coefs = [][]float64{mat.Col(nil, len(p.terms)-1, u)}
	return p
}

// Scale multiplies every output.
func (p *Polynomial) Scale(by float64) {
	for _, coefs := range p.coefs {
		floats.Scale(by, coefs)
	}
}

// NewPolynomial fits one or more samples. Its total degree is the one that best predicts
// each sample from the others.
func NewPolynomial(samples []Sample) *Polynomial {
	n, dim := len(samples), len(samples[0].X)
	p := &Polynomial{dim: dim, terms: termsFor(dim, n), Errors: slices.Repeat([]float64{math.Inf(1)}, len(samples[0].Y))}
	columns, residuals := p.tabulate(samples), matrix(len(samples[0].Y), n)
	for i, s := range samples {
		setColumn(residuals, i, s.Y)
	}
	sizes := make([]float64, len(residuals))
	for k, y := range residuals {
		sizes[k] = max(floats.Norm(y, math.Inf(1)), math.SmallestNonzeroFloat64)
	}

	// Gram-Schmidt, a term at a time, gives the fit of every degree on its way.
	upper, leverage := matrix(len(columns), len(columns)), make([]float64, n)
	p.coefs = matrix(len(residuals), len(columns))
	best, leastError := 1, math.Inf(1)
	for j, column := range columns {
		if orthonormalise(column, columns[:j], upper[j]) {
			for i, q := range column {
				leverage[i] += q * q
			}
			for k, y := range residuals {
				p.coefs[k][j] = kernels.Dot(column, y)
				kernels.Axpy(-p.coefs[k][j], column, y)
			}
		}
		if j+1 < len(columns) && p.terms[j+1].total == p.terms[j].total {
			continue
		}
		// A degree must earn its place: where errors fall slowly, as at a kink, it only adds ripples.
		if e := p.leftOutError(residuals, sizes, leverage); e < leastError*math.Pow(0.85, float64(p.terms[j].total-p.terms[best-1].total)) {
			if best, leastError = j+1, e; e < 1e-15 {
				break
			}
		}
	}
	p.terms = p.terms[:best]
	for k, coefs := range p.coefs {
		p.coefs[k] = coefs[:best]
		for j := best - 1; j >= 0; j-- {
			if upper[j][j] != 0 {
				coefs[j] /= upper[j][j]
				floats.AddScaled(coefs[:j], -coefs[j], upper[j][:j])
			}
		}
	}
	return p
}

// orthonormalise takes the earlier columns out of a column, and records how much of each and
// what is left. It clears a column that they all but span, as powers of a flag are, and reports false.
func orthonormalise(column []float64, earlier [][]float64, shares []float64) bool {
	before := floats.Norm(column, 2)
	left := before
	for range 2 { // one pass is enough if little cancels
		for i, q := range earlier {
			share := kernels.Dot(q, column)
			kernels.Axpy(-share, q, column)
			shares[i] += share
		}
		if left = floats.Norm(column, 2); left > before/2 {
			break
		}
	}
	if left <= 1e-4*before {
		clear(column)
		return false
	}
	shares[len(earlier)] = left
	floats.Scale(1/left, column)
	return true
}

// leftOutError updates Errors with the present degree, and returns the root mean square over all outputs.
func (p *Polynomial) leftOutError(residuals [][]float64, sizes, leverage []float64) float64 {
	var total float64
	for k, y := range residuals {
		var sum float64
		for i, r := range y {
			e := r / sizes[k] / max(1-leverage[i], 1e-9)
			sum += e * e / float64(len(y))
		}
		p.Errors[k], total = min(p.Errors[k], math.Sqrt(sum)), total+sum
	}
	return math.Sqrt(total / float64(len(residuals)))
}

func matrix(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

func setColumn(m [][]float64, column int, values []float64) {
	for i, v := range values {
		m[i][column] = v
	}
}
