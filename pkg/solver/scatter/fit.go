package scatter

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula/taylor"
)

// A Fit is a polynomial plus a multiple of |x - c|³ for each of some centres c. It keeps its
// work at the last point, which all its outputs share, so it serves one goroutine.
type Fit struct {
	Polynomial
	samples []Sample
	// centres is nil if there are none.
	centres *centres
	// lines takes the place of the centres in one variable, with a spline for each output.
	lines []line

	// values holds the basis at valuesAt.
	values, valuesAt []float64
	basis            basis
	// jets holds the derivatives of each output that has been expanded, and lower what finds them.
	jets  [][][]float64
	lower [][]lowering
}

// Through returns a fit that passes through some samples, which must be well apart. It is the
// polynomial alone if that misses none by more than a share of its output's greatest magnitude.
func (p *Polynomial) Through(samples []Sample, share float64) *Fit {
	f := newFit(*p, samples, nil)
	n, tail, outputs := len(samples), 1+p.dim, len(p.coefs)
	misses, near := mat.NewDense(n+tail, outputs, nil), true
	sizes := Sizes(samples)
	for i, s := range samples {
		for k, y := range s.Y {
			misses.Set(i, k, y-f.Value(s.X, k))
			near = near && math.Abs(misses.At(i, k)) <= share*sizes[k]
		}
	}
	if near {
		return f
	}

	if p.dim == 1 && n > mostCubes {
		f.lines = newLines(samples, misses)
		return f
	}

	// The spline needs a linear part, so the polynomial must have one.
	if len(f.terms) < tail {
		f.terms = termsFor(p.dim, 3*tail)[:tail]
	}
	f = newFit(f.Polynomial, samples, samples)
	system := mat.NewDense(n+tail, n+tail, nil)
	for i, s := range samples {
		f.evaluate(s.X)
		row := system.RawRowView(i)
		copy(row[copy(row, f.values[len(f.terms):]):], f.values[:tail])
		row[i] = 1e-17
		for j := range tail {
			system.Set(n+j, i, f.values[j])
			system.Set(n+j, n+j, -1e-13) // the samples may lie in a plane
		}
	}
	pivots := make([]int, n+tail)
	if !lapack64.Getrf(system.RawMatrix(), pivots) {
		return newFit(*p, samples, nil)
	}
	lapack64.Getrs(blas.NoTrans, system.RawMatrix(), misses.RawMatrix(), pivots)
	f.coefs = matrix(outputs, len(f.values))
	for k, coefs := range f.coefs {
		solution := mat.Col(nil, k, misses)
		copy(coefs, p.coefs[k])
		copy(coefs[len(f.terms):], solution[:n])
		floats.Add(coefs[:tail], solution[n:])
	}
	return f
}

// Sizes returns the greatest finite magnitude of each output in some lists, of which the first has a sample.
func Sizes(lists ...[]Sample) []float64 {
	sizes := make([]float64, len(lists[0][0].Y))
	for _, samples := range lists {
		for i := range samples {
			for k, y := range samples[i].Y {
				if y = math.Abs(y); y > sizes[k] && y < math.Inf(1) {
					sizes[k] = y
				}
			}
		}
	}
	return sizes
}

// Alone returns the fit that has no spline.
func (p *Polynomial) Alone() *Fit { return newFit(*p, nil, nil) }

func newFit(p Polynomial, samples, centres []Sample) *Fit {
	f := &Fit{Polynomial: p, samples: samples, basis: p.newBasis(), values: make([]float64, len(p.terms)+len(centres))}
	if len(centres) > 0 {
		f.centres = newCentres(centres)
	}
	return f
}

// Samples returns those that it was made to pass through.
func (f *Fit) Samples() []Sample { return f.samples }

// Cost weighs the work of one value, as for a step of a formula.
func (f *Fit) Cost() int { return 20 + len(f.terms)/2 + len(f.values) - len(f.terms) }

// Value returns one output at x.
func (f *Fit) Value(x []float64, output int) float64 {
	if !slices.Equal(x, f.valuesAt) {
		f.evaluate(x)
	}
	value := kernels.Dot(f.coefs[output], f.values)
	if f.lines != nil {
		value += f.lines[output].Predict(x[0])
	}
	return value
}

func (f *Fit) evaluate(x []float64) {
	f.valuesAt = append(f.valuesAt[:0], x...)
	f.basis.evaluate(f.values, x)
	if f.centres != nil {
		f.centres.measure(f.values[len(f.terms):], x)
	}
}

// Expand sets jet to one output's Taylor polynomial at x.
func (f *Fit) Expand(jet taylor.Quadratic, x []float64, output int) {
	jet[0] = f.Value(x, output)
	for i, coefs := range f.derivatives(output) {
		jet[1+i] = kernels.Dot(coefs, f.values[:len(coefs)])
	}
	if f.centres != nil {
		f.centres.addSlopes(jet, f.coefs[output][len(f.terms):])
	}
	if f.lines != nil {
		f.lines[output].addSlopes(jet, x[0])
	}
}

// Gradient returns one output's value and slopes at x.
func (f *Fit) Gradient(x []float64, output int) (value float64, slopes []float64) {
	space := taylor.NewSpace(f.dim)
	jet := make(taylor.Quadratic, space.Size())
	f.Expand(jet, x, output)
	return jet[0], space.Linear(jet)
}
