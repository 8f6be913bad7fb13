package spectral

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// bandwidth returns that of the posterior precision.
func (p Problem) bandwidth() int {
	width := operator.Bandwidth(p.Model)
	for _, b := range p.Prior {
		if markov, ok := b.Covariance.(*field.Markov); ok {
			width = max(width, markov.Bandwidth())
		}
	}
	return width
}

// tableWork returns that of so many factorisations, which is infinite if they do not fit in memory.
// Work counts multiply-adds at the speed of a large product.
func (p Problem) tableWork(count int) float64 {
	const streaming, overhead = 12, 2e5
	rows, cols := p.Model.Dims()
	m, n, width, entries := float64(rows), float64(cols), float64(p.bandwidth()), operator.Entries(p.Model)
	loads := p.loadCount()
	padded := width + 64
	each := overhead + n*padded*padded*(1-2*width/(3*n)) + streaming*loads*(entries+2*n*padded+loads*(m+n))
	if machine.Need(8*(4*n*width+3*entries+8*loads*(m+n)), "a table") != nil {
		return math.Inf(1)
	}
	return entries*min(width, entries/m)/2 + float64(count)*each
}

// loadCount returns the number of residuals and functionals.
func (p Problem) loadCount() float64 {
	count := p.Mix.RawMatrix().Rows
	for _, set := range p.Functionals {
		size, _ := set.Dims()
		count += size
	}
	return float64(count)
}

// fill finds the values, and reports whether their errors are small enough.
func (t *Table) fill(ctx context.Context, p Problem, tolerance float64) (ok bool, _ error) {
	products := &multiplier{proving: true}
	noise, err := products.roots(p.Noise)
	if err != nil {
		return false, err
	}
	pencil, logDetPrior := newPencil(p)
	loads := t.loads(p, pencil, noise)
	m, n := p.Model.Dims()
	residuals, solutions := p.Mix.RawMatrix().Rows, make([]solution, len(loads))
	t.Rank = min(m, n)
	allowed := min(max(tolerance/5, p.spectralDoubt(pencil, t.Roots[len(t.Roots)/2])), 1e-4)
	for _, s := range t.Roots {
		logDet, ok := pencil.moveTo(s)
		if err := ctx.Err(); !ok || err != nil {
			return false, err
		}
		values, errors := make([]float64, between(len(loads), 0)), make([]float64, between(len(loads), 0))
		values[0], errors[0] = logDet.Add(noise.logDet).Add(logDetPrior).MidRad()
		worst := errors[0]
		for i, l := range loads {
			solutions[i] = pencil.solve(l)
			for j := range i + 1 {
				factor := 1.0
				if j >= residuals {
					factor = -s * s
				} else if i >= residuals {
					factor = -1
				}
				value, doubt := form(l, loads[j], solutions[i], solutions[j])
				values[between(i, j)], errors[between(i, j)] = factor*value, math.Abs(factor)*(doubt+2*roundoff*math.Abs(value))
			}
			if own := between(i, i); !t.Zero[i] { // where the data are likely, the misfit is about their count
				worst = max(worst, float64(m)*errors[own]/math.Abs(values[own]))
			}
		}
		if !(magnification*worst <= allowed) {
			return false, nil
		}
		t.Values, t.Errors = append(t.Values, values), append(t.Errors, errors)
	}
	return true, nil
}

// magnification is about what the two interpolations make of an error in the table.
const magnification = 10

// spectralDoubt estimates the error that a decomposition of this size may leave in the log evidence at
// the square of s. That grows with the greatest singular value, for which the prior's variances are a fair vector.
func (p Problem) spectralDoubt(pencil *pencil, s float64) float64 {
	m, n := p.Model.Dims()
	smooth, seen, steps := make([]float64, 0, n), make([]float64, m), make([]float64, len(pencil.prior.weights))
	for _, b := range p.Prior {
		smooth = append(smooth, b.Variances()...)
	}
	pencil.data.apply(seen, smooth)
	pencil.prior.apply(steps, smooth)
	return 3 * roundoff * float64(m) * float64(min(m, n)) * length(seen) / length(steps) / s
}

// loads returns those of the residuals and then of the functionals, and notes their places.
func (t *Table) loads(p Problem, pencil *pencil, noise *roots) (loads []load) {
	m, n := p.Model.Dims()
	prior, none, zeros := pencil.prior, make([]float64, m+len(pencil.prior.weights)), make([]float64, n)
	data := noise.whiten(noise.times(blas.NoTrans, exact(p.Mix), blas.NoTrans, exact(p.Data)))
	means := noise.times(blas.NoTrans, exact(p.Mix), blas.NoTrans, exact(p.Means))
	greatest := blas64.Vector{N: n, Inc: prior.gram.Stride, Data: prior.gram.Data}
	gain := generous * math.Sqrt(prior.overlap*greatest.Data[greatest.Inc*blas64.Iamax(greatest)])
	for i := range p.Mix.RawMatrix().Rows {
		target, mean := slices.Clone(none), means.RawRowView(i)
		copy(target, data.RawRowView(i))
		prior.apply(target[m:], mean)
		loads = append(loads, load{
			target: target, force: zeros, fixed: pencil.data.adjoint(target[:m]), rising: prior.adjoint(target[m:]),
			dataRadius: data.radius, meanRadius: gain * (means.radius + rounding(prior.across)*length(mean)),
		})
	}
	for _, set := range p.Functionals {
		t.First = append(t.First, len(loads))
		for rows := range batches(set) {
			for force := range slices.Chunk(rows.RawMatrix().Data, n) {
				loads = append(loads, load{target: none, force: force, fixed: force, rising: zeros})
			}
		}
	}
	for _, l := range loads {
		t.Zero = append(t.Zero, floats.Norm(l.target, 1)+floats.Norm(l.force, 1) == 0)
	}
	return loads
}
