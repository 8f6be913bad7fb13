// Package field has the priors of vectors and images.
//
// A Prior is a family of distributions with mean zero on a Grid, such as gmrf(precision). The
// Gaussian families also give their Covariance at given parameters, in a form that solvers can
// apply, factor and draw from without ever writing it out.
//
// Everything here is safe for concurrent use. A method that maps one vector to another also takes
// a batch: several vectors, end to end. Its two arguments must not overlap.
package field

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// Grid is the shape of a field: a vector of Size elements if Columns is 0, else a row-major image.
type Grid struct{ Size, Columns int }

// Dims returns the rows and columns. A vector is one row.
func (g Grid) Dims() (rows, cols int) {
	if g.Columns == 0 {
		return 1, g.Size
	}
	return g.Size / g.Columns, g.Columns
}

// Prior is a family of distributions of a field. Its parameters come in the order in which a study
// writes them.
type Prior interface {
	// LogDensity returns the logarithm of the density at u, and overwrites du, unless it is nil,
	// with its gradient. It overwrites dparams with the derivatives in as many of the first
	// parameters as fit. Parameters out of range give -Inf, and leave both alone.
	// An error says that the density cannot be computed on so large a grid.
	LogDensity(u, params, du, dparams []float64) (float64, error)
	// Normalised reports whether the density integrates to 1. If not, it is off by a factor that
	// depends on the grid alone.
	Normalised() bool
	// Draw overwrites u with an exact draw.
	Draw(u, params []float64, rng *rand.Rand) error
}

// Gaussian is a family of Gaussian fields. Its first parameter only scales the field.
type Gaussian interface {
	Prior
	// Covariance returns the covariance, or an error that names the parameter that is out of range.
	Covariance(params []float64) (Covariance, error)
	// Scale returns the factor by which the field grows when its first parameter goes from 1 to first.
	Scale(first float64) float64
}

// Covariance is the covariance matrix C of a Gaussian vector.
type Covariance interface {
	Size() int
	// Variances returns the diagonal of C.
	Variances() []float64
	// Times writes C x to dst.
	Times(dst, x []float64)
	// Root returns the root that is cheapest to draw with.
	Root() (Root, error)
	// Factor returns a square root that can be inverted. It may cost a dense factorisation, once.
	Factor() (Factor, error)
}

// Root is a matrix L with L Lᵀ = C. It turns white noise into a draw.
type Root interface {
	// Sources returns the number of columns of L, which is at least its number of rows.
	Sources() int
	// Colour writes L z to dst, and ColourAdjoint Lᵀ x.
	Colour(dst, z []float64)
	ColourAdjoint(dst, x []float64)
}

// Factor is a square Root.
type Factor interface {
	Root
	// Whiten writes L⁻¹ x to dst, and WhitenAdjoint L⁻ᵀ z. One after the other, they apply the precision.
	Whiten(dst, x []float64)
	WhitenAdjoint(dst, z []float64)
	// LogDet returns the logarithm of the determinant of C.
	LogDet() float64
}

// Draw overwrites u with a draw of mean zero.
func Draw(u []float64, c Covariance, rng *rand.Rand) error {
	root, err := c.Root()
	if err != nil {
		return err
	}
	z := borrow(root.Sources())
	defer scratch.Put(z)
	WhiteNoise(*z, rng)
	root.Colour(u, *z)
	return nil
}

// LogDensity returns the log-density at u of the Gaussian with mean zero and this factor, and
// overwrites du, unless it is nil, with its gradient.
func LogDensity(f Factor, u, du []float64) float64 {
	z := borrow(len(u))
	defer scratch.Put(z)
	f.Whiten(*z, u)
	squares := kernels.Dot(*z, *z)
	if du != nil {
		f.WhitenAdjoint(du, *z)
		floats.Scale(-1, du)
	}
	return -(squares + f.LogDet() + float64(len(u))*log2Pi) / 2
}

const log2Pi = 1.8378770664093454835606594728112

func drawGaussian(g Gaussian, u, params []float64, rng *rand.Rand) error {
	c, err := g.Covariance(params)
	if err != nil {
		return err
	}
	return Draw(u, c, rng)
}

// checkPositive returns an error for the first value that is not a positive, finite number.
func checkPositive(family string, values []float64, names ...string) error {
	for i, name := range names {
		if v := values[i]; !(v > 0 && v <= math.MaxFloat64) {
			return fmt.Errorf("the %s of %s is %g; it must be positive and finite", name, family, v)
		}
	}
	return nil
}

var scratch = sync.Pool{New: func() any { return new([]float64) }}

// borrow returns n numbers of any value, to be put back in scratch.
func borrow(n int) *[]float64 {
	s := scratch.Get().(*[]float64)
	if cap(*s) < n {
		*s = make([]float64, n)
	}
	*s = (*s)[:n]
	return s
}
