package field

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
)

// Diagonal is the covariance of independent elements. It is its own Factor.
type Diagonal struct{ sd []float64 }

// NewDiagonal returns the covariance of n elements with these standard deviations: one each, or one for all.
func NewDiagonal(n int, sd ...float64) (*Diagonal, error) {
	if len(sd) != 1 && len(sd) != n {
		return nil, fmt.Errorf("there are %d standard deviations for %d elements; give one, or one each", len(sd), n)
	}
	for i, s := range sd {
		if s > 0 && s <= math.MaxFloat64 {
			continue
		}
		if len(sd) > 1 {
			return nil, fmt.Errorf("the standard deviation of element %d is %g; it must be positive and finite", i, s)
		}
		return nil, fmt.Errorf("the standard deviation is %g; it must be positive and finite", s)
	}
	return &Diagonal{slices.Repeat(sd, n/len(sd))}, nil
}

// SD returns the standard deviations, which must not be changed.
func (d *Diagonal) SD() []float64 { return d.sd }

// Size implements Covariance.
func (d *Diagonal) Size() int { return len(d.sd) }

// Variances implements Covariance.
func (d *Diagonal) Variances() []float64 { return floats.MulTo(make([]float64, len(d.sd)), d.sd, d.sd) }

// Times implements Covariance.
func (d *Diagonal) Times(dst, x []float64) {
	d.Colour(dst, x)
	d.Colour(dst, dst)
}

// Root implements Covariance.
func (d *Diagonal) Root() (Root, error) { return d, nil }

// Factor implements Covariance.
func (d *Diagonal) Factor() (Factor, error) { return d, nil }

// Sources implements Root.
func (d *Diagonal) Sources() int { return len(d.sd) }

// Colour implements Root.
func (d *Diagonal) Colour(dst, z []float64) { multiplyEach(dst, z, d.sd) }

// ColourAdjoint implements Root.
func (d *Diagonal) ColourAdjoint(dst, x []float64) { d.Colour(dst, x) }

// Whiten implements Factor.
func (d *Diagonal) Whiten(dst, x []float64) { divideEach(dst, x, d.sd) }

// WhitenAdjoint implements Factor.
func (d *Diagonal) WhitenAdjoint(dst, z []float64) { d.Whiten(dst, z) }

// LogDet implements Factor.
func (d *Diagonal) LogDet() float64 { return 2 * sumLogs(d.sd) }

func multiplyEach(dst, batch, by []float64) {
	for i, n := 0, len(by); i < len(batch); i += n {
		kernels.Mul(dst[i:i+n], batch[i:i+n], by)
	}
}

func divideEach(dst, batch, by []float64) {
	for i, n := 0, len(by); i < len(batch); i += n {
		floats.DivTo(dst[i:i+n], batch[i:i+n], by)
	}
}

// sumLogs takes one logarithm for each run of equal values.
func sumLogs(x []float64) (sum float64) {
	start := 0
	for i, v := range x {
		if i+1 == len(x) || x[i+1] != v {
			sum += float64(i+1-start) * math.Log(v)
			start = i + 1
		}
	}
	return sum
}
