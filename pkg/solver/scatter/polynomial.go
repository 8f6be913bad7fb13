// Package scatter approximates a function with any number of outputs from its values at
// scattered points of the cube [-1, 1]ⁿ.
//
// A [Polynomial] follows the trend, and is all that a smooth function needs. A [Fit] adds
// the cubic spline through what is left, so it can be made exact at any further point.
package scatter

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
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
		more := terms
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

// A basis evaluates the terms.
type basis struct {
	// factors holds each Chebyshev polynomial at each coordinate of a point, a row of stride for each.
	factors []float64
	stride  int
	// products holds the places of each later term's parent and factor, in its upper and lower half.
	products []uint32
}

func (p *Polynomial) newBasis() basis {
	stride := p.terms[len(p.terms)-1].total + 1
	b := basis{make([]float64, p.dim*stride), stride, make([]uint32, len(p.terms)-1)}
	for i, t := range p.terms[1:] {
		b.products[i] = uint32(t.parent<<16 | (t.variable*stride + t.degree))
	}
	return b
}

// evaluate sets the value of each term at x.
func (b *basis) evaluate(values, x []float64) {
	factors := b.factors
	for j, x := range x {
		now, next, row := 1.0, x, factors[j*b.stride:][:b.stride]
		for k := range row {
			row[k], now, next = now, next, 2*x*next-now
		}
	}
	values[0] = 1
	multiply(values, factors, b.products)
}

// multiply is apart from its caller, so that its loop has the registers to itself.
//
//go:noinline
func multiply(values, factors []float64, products []uint32) {
	later := values[1:][:len(products)]
	for i, places := range products {
		later[i] = values[places>>16] * factors[places&0xffff]
	}
}

// tabulate returns each term's values at the samples, a row for each term.
func (p *Polynomial) tabulate(samples []Sample) blas64.General {
	n := len(samples)
	table, chebyshev := make([]float64, len(p.terms)*n), matrix(p.terms[len(p.terms)-1].total+2, n)
	floats.AddConst(1, table[:n])
	floats.AddConst(1, chebyshev[0])
	for variable := range p.dim {
		for i, s := range samples {
			chebyshev[1][i] = s.X[variable]
		}
		for k := 2; k < len(chebyshev); k++ {
			for i, x := range chebyshev[1] {
				chebyshev[k][i] = 2*x*chebyshev[k-1][i] - chebyshev[k-2][i]
			}
		}
		for j, t := range p.terms {
			if t.variable == variable {
				floats.MulTo(table[j*n:][:n], table[t.parent*n:][:n], chebyshev[t.degree])
			}
		}
	}
	return blas64.General{Rows: len(p.terms), Cols: n, Stride: n, Data: table}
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
	u, _, _, err := kernels.SVD(mat.NewDense(len(p.terms), len(samples), p.tabulate(samples).Data))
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
	o, residuals := newOrthogonaliser(p.tabulate(samples)), matrix(len(samples[0].Y), n)
	for i, s := range samples {
		setColumn(residuals, i, s.Y)
	}
	sizes := make([]float64, len(residuals))
	for k, y := range residuals {
		sizes[k] = max(floats.Norm(y, math.Inf(1)), math.SmallestNonzeroFloat64)
	}

	// Gram-Schmidt, a term at a time, gives the fit of every degree on its way.
	columns, upper, leverage := o.columns, o.shares, make([]float64, n)
	p.coefs = matrix(len(residuals), len(columns))
	best, leastError := 1, math.Inf(1)
	for j, column := range columns {
		if o.take(j) {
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
