package field

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/operator"
)

// Besov returns the family besov(smoothness, scale). The field is a sum of Haar wavelets, orthonormal
// on [0, 1] or its square, with independent Laplace coefficients. At level j in d dimensions their
// scale is scale x 2^(-j (smoothness - d/2)), so a finer grid only adds detail to the same prior.
// Its Sparsifier is square.
func Besov(g Grid) Sparse {
	rows, cols := g.Dims()
	f := &besov{grid: g, level: make([]float64, g.Size)}
	// A wavelet cut short by the edge has the level that its area suggests.
	for k := 1; k < g.Size; k++ {
		i, j := k/cols, k%cols
		side := 2 << bits.TrailingZeros(uint(i|j))
		area := min(side, rows-i/side*side) * min(side, cols-j/side*side)
		f.level[k] = math.Log(float64(g.Size)/float64(area)) / float64(g.axes())
	}
	f.levels = floats.Sum(f.level)
	return f
}

type besov struct {
	grid   Grid
	level  []float64 // j log 2, for each coefficient
	levels float64   // their sum
}

func (*besov) Normalised() bool { return true }

// logWeight gives the logarithm of the weight of a discrete coefficient as base + slope x level.
func (f *besov) logWeight(params []float64) (base, slope float64, err error) {
	if !numeric.Finite(params[0]) {
		return 0, 0, fmt.Errorf("the smoothness of besov is %g; it must be finite", params[0])
	}
	base = -math.Log(params[1]) - math.Log(float64(f.grid.Size))/2
	return base, params[0] - float64(f.grid.axes())/2, checkPositive("besov", params[1:], "scale")
}

func (f *besov) weights(dst []float64, base, slope float64) {
	for k, level := range f.level {
		if k >= 2 && level == f.level[k-2] {
			dst[k] = dst[k-2]
		} else {
			dst[k] = math.Exp(base + slope*level)
		}
	}
}

func (f *besov) Sparsifier(params []float64) (operator.Linear, error) { return f.wavelets(params) }

func (f *besov) wavelets(params []float64) (wavelets, error) {
	base, slope, err := f.logWeight(params)
	w := wavelets{f.grid, make([]float64, f.grid.Size)}
	f.weights(w.weights, base, slope)
	return w, err
}

func (f *besov) LogDensity(u, params, du, dparams []float64) (float64, error) {
	base, slope, err := f.logWeight(params)
	if err != nil {
		return math.Inf(-1), nil //nolint:nilerr // such parameters have no density
	}
	n, room := float64(len(u)), borrow(2*len(u))
	defer scratch.Put(room)
	c, w := (*room)[:len(u)], wavelets{f.grid, (*room)[len(u):]}
	f.weights(w.weights, base, slope)
	w.Apply(c, u)
	var norm, byLevel float64
	for k, v := range c {
		norm += math.Abs(v)
		byLevel += math.Abs(v) * f.level[k]
		c[k] = -sign(v)
	}
	if du != nil {
		w.Adjoint(du, c)
	}
	copy(dparams, []float64{f.levels - byLevel, (norm - n) / params[1]})
	return n*(base-math.Ln2) + slope*f.levels - norm, nil
}

func (f *besov) Draw(u, params []float64, rng *rand.Rand) error {
	w, err := f.wavelets(params)
	if err != nil {
		return err
	}
	for k, weight := range w.weights {
		u[k] = (rng.ExpFloat64() - rng.ExpFloat64()) / weight
	}
	w.synthesise(u)
	return nil
}

// wavelets is the orthonormal Haar transform of a grid of any size, followed by weights. It works in
// place: a pass turns each two neighbouring means into their common mean and their contrast.
type wavelets struct {
	grid    Grid
	weights []float64
}

func (w wavelets) Dims() (rows, cols int) { return w.grid.Size, w.grid.Size }

func (w wavelets) Apply(dst, u []float64) {
	copy(dst, u)
	rows, cols := w.grid.Dims()
	for span := 1; span < max(rows, cols); span *= 2 {
		w.pass(dst, span)
	}
	floats.Mul(dst, w.weights)
}

func (w wavelets) Adjoint(dst, c []float64) { w.synthesise(floats.MulTo(dst, c, w.weights)) }

func (w wavelets) synthesise(x []float64) {
	rows, cols := w.grid.Dims()
	for span := 1 << bits.Len(uint(max(rows, cols)-1)) / 2; span > 0; span /= 2 {
		w.pass(x, span)
	}
}

// pass mixes the means of blocks of span cells a side. It is its own inverse.
func (w wavelets) pass(x []float64, span int) {
	mix := func(line []float64, n, stride int) {
		a, b := math.Sqrt2/2, math.Sqrt2/2
		for i := 0; i+span < n; i += 2 * span {
			if both := float64(n - i); i+2*span > n {
				a, b = math.Sqrt(float64(span)/both), math.Sqrt(float64(n-i-span)/both)
			}
			p, q := &line[i*stride], &line[(i+span)*stride]
			*p, *q = a**p+b**q, b**p-a**q
		}
	}
	rows, cols := w.grid.Dims()
	for i := 0; i < rows; i += span {
		mix(x[i*cols:], cols, 1)
	}
	for j := 0; j < cols && span < rows; j += span {
		mix(x[j:], rows, cols)
	}
}
