package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/interval"
)

// A pencil is the matrices H = KᵀK, where K stacks the data's tier on s times the prior's. It
// factors them for rising s. Its bounds are for H scaled to a unit diagonal.
//
// They rest on the usual bounds for sums of products in any order, and for Cholesky's method.
type pencil struct {
	data, prior *tier
	s           float64
	factor      blas64.TriangularBand
	// scales holds the roots of H's diagonal.
	scales []float64
	// least is at most its least eigenvalue. It was last proven afresh at the root checked, to be floor.
	least, floor, checked float64
	// weak is at least the trace of its inverse, times least.
	weak float64
}

// newPencil also returns the log-determinant of the prior's covariance.
func newPencil(p Problem) (_ *pencil, logDetPrior interval.Interval) {
	_, n := p.Model.Dims()
	var weights []float64
	for _, b := range p.Noise {
		weights = append(weights, b.weights()...)
	}
	width := p.bandwidth()
	prior, logDetPrior := precisionTier(p.Prior, n, width)
	factor := blas64.TriangularBand{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, K: width, Stride: width + 1, Data: make([]float64, n*(width+1))}
	return &pencil{data: newTier(p.Model, weights, width), prior: prior, factor: factor, scales: make([]float64, n), floor: 1}, logDetPrior
}

// cholesky factors H less a share of its diagonal, and reports whether it could.
func (p *pencil) cholesky(share float64) bool {
	r := p.factor
	for j := range p.scales {
		first, end := j*r.Stride, j*r.Stride+min(r.K+1, r.N-j)
		floats.AddScaledTo(r.Data[first:end], p.data.gram.Data[first:end], p.s*p.s, p.prior.gram.Data[first:end])
		p.scales[j] = math.Sqrt(r.Data[j*r.Stride])
		r.Data[j*r.Stride] *= 1 - share
	}
	_, ok := lapack64.Pbtrf(blas64.SymmetricBand{Uplo: r.Uplo, N: r.N, K: r.K, Stride: r.Stride, Data: r.Data})
	return ok && floats.Min(p.scales) > 1e-50 && floats.Max(p.scales) < 1e50
}

// backwardError bounds the norm of RᵀR less the true matrix, and the length of any of its rows.
func (p *pencil) backwardError() (norm, row float64) {
	r, units, sums := p.factor, make([]float64, p.factor.N), make([]float64, p.factor.N)
	for j, scale := range p.scales {
		units[j] = 1 / scale
	}
	work := make([]float64, r.K+1)
	for i := range r.N {
		addOverlap(sums[i:], 1, r.Data[i*r.Stride:][:min(r.K+1, r.N-i)], units[i:], work)
	}
	floats.Mul(sums, units)
	// No entry of |R|ᵀ|R| or of |K|ᵀ|K| exceeds 1.
	own, stacked := generous*floats.Max(sums), p.overlap()
	factoring, forming := rounding(kernels.BandAdditions(r.K)), rounding(max(p.data.forming, p.prior.forming)+4)
	return factoring*own + forming*stacked, factoring*math.Sqrt(own) + forming*math.Sqrt(stacked)
}

func (p *pencil) overlap() float64 { return p.data.overlap + p.prior.overlap }

// logDet encloses that of RᵀR/s².
func (p *pencil) logDet() interval.Interval {
	pivots := make([]float64, p.factor.N)
	for j := range pivots {
		pivots[j] = p.factor.Data[j*p.factor.Stride] / p.s
	}
	return logOfProduct(pivots).Scale(2).Add(around(0, generous*roundoff*float64(len(pivots))))
}

// moveTo factors H at the next root, and encloses the log-determinant of H/s². It fails if H is ill-conditioned.
func (p *pencil) moveTo(s float64) (logDet interval.Interval, ok bool) {
	const stale, hopeless = 2, 1e-7
	var lowered interval.Interval
	if p.s = s; s > stale*p.checked {
		share := min(4*p.floor, 0.5)
		for ; !p.cholesky(share); share /= 3 {
			if share < hopeless {
				return logDet, false
			}
		}
		norm, _ := p.backwardError()
		p.floor, p.checked, lowered = share/generous-norm, s, p.logDet()
	}
	// H has not fallen since, and its diagonal has risen no faster than the ratio.
	if p.least = p.floor * (p.checked / s) * (p.checked / s); !p.cholesky(0) {
		return logDet, false
	}
	norm, row := p.backwardError()
	logDet, n := p.logDet(), float64(p.factor.N)
	if p.checked == s { // Each eigenvalue λ, when lowered by the floor, takes at least floor/λ from the log-determinant.
		p.weak = min(n, logDet.Hi+n*mostSkew-lowered.Lo)
	}
	return logDet.Add(around(0, generous*min(p.weak*norm, math.Sqrt(p.weak*n)*row)/p.least)), norm < mostSkew*p.least
}

// A load is a right-hand side Kᵀ target + force: a residual has only the first, and a functional only the second.
type load struct {
	// target has the whitened data, and then the prior's tier times its mean. Those are within their radii.
	target, force          []float64
	dataRadius, meanRadius float64
	// The right-hand side is about fixed + s² rising.
	fixed, rising []float64
}

// A solution is an approximate x = H⁻¹ load. Its misfit, target − K x, is within radius of the true one,
// and energy bounds its error in the norm of H.
type solution struct {
	x, misfit      []float64
	radius, energy float64
}

func (p *pencil) solve(l load) solution {
	m, n := len(p.data.weights), len(p.scales)
	target := slices.Clone(l.target)
	floats.Scale(p.s, target[m:])
	x := floats.AddScaledTo(make([]float64, n), l.fixed, p.s*p.s, l.rising)
	lapack64.Pbtrs(p.factor, blas64.General{Rows: n, Cols: 1, Stride: 1, Data: x})
	misfit, gradient := slices.Clone(target), slices.Clone(l.force)
	p.data.explain(misfit[:m], gradient, 1, x)
	p.prior.explain(misfit[m:], gradient, p.s, x)
	gain, scaled := math.Sqrt(p.overlap()), make([]float64, n)
	radius := l.dataRadius + p.s*l.meanRadius + roundoff*(length(target[m:])+length(misfit)) +
		rounding(max(p.data.across, p.prior.across))*gain*length(floats.MulTo(scaled, x, p.scales))
	floats.Div(gradient, p.scales)
	steepest := length(gradient) + rounding(max(p.data.down, p.prior.down))*gain*length(misfit) + roundoff*length(floats.DivTo(scaled, l.force, p.scales))
	return solution{x, misfit, generous * radius, generous * (radius + steepest/math.Sqrt(p.least))}
}

// form returns the product of two targets less that of their loads under H⁻¹, and a bound on its error. It is
// written so that the errors of the solutions enter only as their product.
func form(a, b load, u, v solution) (value, doubt float64) {
	value, doubt = carefulDot(u.misfit, v.misfit)
	for _, pair := range [][2][]float64{{a.force, v.x}, {b.force, u.x}} {
		product, lost := carefulDot(pair[0], pair[1])
		value, doubt = value-product, doubt+lost
	}
	return value, generous * (doubt + u.radius*length(v.misfit) + v.radius*length(u.misfit) + u.radius*v.radius + u.energy*v.energy)
}

// carefulDot sums in runs, so that the bound on its rounding grows only as the root of the length. That
// bound allows for a few more additions.
func carefulDot(x, y []float64) (sum, lost float64) {
	size := int(math.Sqrt(float64(len(x)))) + 1
	return dotInRuns(x, y, size), roundoff * float64(size+4) * length(x) * length(y)
}

func dotInRuns(x, y []float64, size int) (sum float64) {
	for first := 0; first < len(x); first += size {
		end := min(first+size, len(x))
		sum += kernels.Dot(x[first:end], y[first:end])
	}
	return sum
}
