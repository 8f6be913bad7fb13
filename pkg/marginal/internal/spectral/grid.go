package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/interval"
)

// MostAxes is the most axes that a grid can have.
const MostAxes = 3

// A Grid holds the spectra of a family of problems at the Chebyshev points of a cube, the last
// axis running fastest. With no axes it is one spectrum, or a table in its place.
type Grid struct {
	// Points is the number of points along each axis.
	Points  []int
	Spectra []Spectrum
	Table   *Table
}

// NewGrid returns a coarse grid, whose spectra are yet to be filled in.
func NewGrid(axes int) *Grid {
	const first = 9
	g := &Grid{Points: slices.Repeat([]int{first}, axes)}
	g.Spectra = make([]Spectrum, g.size(0))
	return g
}

// size returns the number of points of the axes from one on.
func (g *Grid) size(from int) int {
	size := 1
	for _, points := range g.Points[from:] {
		size *= points
	}
	return size
}

// Missing lists the spectra that are yet to be filled in.
func (g *Grid) Missing() (missing []int) {
	for i := range g.Spectra {
		if g.Spectra[i].Values == nil {
			missing = append(missing, i)
		}
	}
	return missing
}

// IsZero reports whether a functional has no weight on the field.
func (g *Grid) IsZero(r Row) bool {
	if g.Table != nil {
		return g.Table.Zero[g.Table.place(r)]
	}
	return floats.Norm(g.Spectra[0].row(r), 1) == 0
}

// Ratios returns those at which the sums can be had. Below a spectrum's, rounding hides the singular
// values; above them, the data no longer count.
func (g *Grid) Ratios() interval.Interval {
	if g.Table != nil {
		return g.Table.Ratios
	}
	return interval.Interval{Lo: 1e-24 * g.Scale(), Hi: 1e12 * g.Scale()}
}

// Proves reports whether the errors are bounded, and small enough to be of use, at ratios from least up.
func (g *Grid) Proves(least float64) bool {
	return g.Table != nil || g.Spectra[0].Proven && g.Spectra[0].Distance < 1e-5*math.Sqrt(least) && g.Spectra[0].Tail < mostSkew*least
}

// Place returns the coordinates, from 1 down to −1, of a spectrum.
func (g *Grid) Place(index int) []float64 {
	place := make([]float64, len(g.Points))
	for axis, points := range g.Points {
		place[axis] = math.Cos(math.Pi * float64(index/g.size(axis+1)%points) / float64(points-1))
	}
	return place
}

// Refine puts a point, whose spectrum is yet to be filled in, between each two along an axis.
func (g *Grid) Refine(axis int) {
	run, points := g.size(axis+1), g.Points[axis]
	var finer []Spectrum
	for i := range len(g.Spectra) / run {
		if i%points > 0 {
			finer = append(finer, make([]Spectrum, run)...)
		}
		finer = append(finer, g.Spectra[i*run:][:run]...)
	}
	g.Points[axis], g.Spectra = 2*points-1, finer
}

// Scale is the greatest [Spectrum.Scale].
func (g *Grid) Scale() (scale float64) {
	for _, s := range g.Spectra {
		scale = max(scale, s.Scale())
	}
	return scale
}

// cosines returns, for each axis, the matrix that turns values into Chebyshev coefficients.
func (g *Grid) cosines() []*mat.Dense {
	matrices := make([]*mat.Dense, len(g.Points))
	for axis, n := range g.Points {
		weight := func(i int) float64 { return float64(min(i, n-1-i, 1)+1) / 2 }
		matrices[axis] = mat.NewDense(n, n, nil)
		matrices[axis].Apply(func(k, i int, _ float64) float64 {
			return 2 * weight(k) * weight(i) * math.Cos(math.Pi*float64(k*i%(2*n-2))/float64(n-1)) / float64(n-1)
		}, matrices[axis])
	}
	return matrices
}

// transform returns the Chebyshev coefficients of values, of which each point may have several.
func transform(cosines []*mat.Dense, values []float64) []float64 {
	run := len(values)
	for _, c := range cosines {
		n, _ := c.Dims()
		coefs := make([]float64, len(values))
		for first := 0; first < len(values); first += run {
			mat.NewDense(n, run/n, coefs[first:][:run]).Mul(c, mat.NewDense(n, run/n, values[first:][:run]))
		}
		values, run = coefs, run/n
	}
	return values
}

// Errors estimates, for each axis, the greatest error of interpolation in the log evidence and the
// relative one in any functional's mean or variance, at the ratios given. count is the number of data.
func (g *Grid) Errors(ratios []float64, count int) []float64 {
	errors, values, cosines := make([]float64, len(g.Points)), make([]float64, len(g.Spectra)), g.cosines()
	first := &g.Spectra[0]
	for _, ratio := range ratios {
		// No finer grid could do better than the spectra themselves.
		noise := 16 * roundoff * g.Scale() / ratio
		sample := func(sum Sum) []float64 {
			for i := range values {
				values[i] = g.Spectra[i].At(sum, ratio)
			}
			return values
		}
		// judge takes the error from the last two coefficients along each axis.
		judge := func(values []float64, unit, noise float64) {
			for i, c := range transform(cosines, values) {
				for axis, points := range g.Points {
					if excess := math.Abs(c)/unit - noise; i/g.size(axis+1)%points >= points-2 && excess > errors[axis] {
						errors[axis] = excess
					}
				}
			}
		}
		judge(sample(LogDet()), 2, noise*float64(len(first.Values)))
		for r := range first.Residuals.Len() { // where the data are likely, the misfit is about their count
			misfits := sample(Product(Residual(r), Residual(r)))
			judge(misfits, 2*typical(misfits)/float64(count), noise*float64(count))
		}
		for set, functionals := range first.Functionals {
			for i := range functionals.Len() {
				variances := sample(Product(Row{set, i}, Row{set, i}))
				judge(variances, typical(variances), noise)
				for r := range first.Residuals.Len() {
					means := sample(Mean(Row{set, i}, Residual(r)))
					judge(means, floats.Norm(means, math.Inf(1))+1e-4*first.reach(Row{set, i}, Residual(r), ratio), noise)
				}
			}
		}
	}
	return errors
}

// typical returns the least of some positive values, unless that is lost beside the greatest.
func typical(values []float64) float64 {
	return floats.Min(values) + 1e-4*floats.Max(values) + underflow
}

// reach bounds how far a residual moves a functional's mean. It gives a scale to a mean that is 0 by symmetry.
func (s *Spectrum) reach(functional, residual Row, ratio float64) float64 {
	return math.Sqrt(s.At(Product(functional, functional), ratio)*s.At(Product(residual, residual), ratio)/ratio) + underflow
}
