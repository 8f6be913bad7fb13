package field

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/bip/bip/internal/kernels"
)

// mixture is the Matérn correlation as a mean of Gaussian ones: ρ(r) = E exp(-r²/(2 length² g)), where
// g has the gamma distribution with shape nu and mean 1. The trapezoid rule in log g converges to
// rounding for every nu, and its positive weights keep the correlation positive definite.
type mixture []component

type component struct {
	// It adds weight exp(-rate r²). score is the derivative of log weight in nu.
	weight, rate, score float64
}

// newMixture leaves out what has died away within the distance least. That adds to ρ(0) = 1 alone.
func newMixture(length, nu, least float64) mixture {
	const negligible = 42 // in logarithms
	// The density of t = log g is exp(peak + nu (1 + t - eᵗ)).
	peak := math.Log(nu/(2*math.Pi))/2 - stirlingError(nu)
	step, shift := 1/math.Sqrt(25+3*nu), math.Log(nu)-mathext.Digamma(nu)
	var m mixture
	for _, direction := range []float64{1, -1} {
		for k := min(direction, 0); ; k += direction {
			t := k * step
			fall, rate := math.Expm1(t)-t, math.Exp(-t)/(2*length*length)
			if nu*fall > negligible || direction < 0 && rate*least*least > negligible {
				break
			}
			m = append(m, component{step * math.Exp(peak-nu*fall), rate, shift - fall})
		}
	}
	return m
}

// stirlingError returns log Γ(x) less Stirling's approximation of it.
func stirlingError(x float64) float64 {
	if x < 15 {
		lgamma, _ := math.Lgamma(x)
		return lgamma - (x-0.5)*math.Log(x) + x - log2Pi/2
	}
	y := 1 / (x * x)
	return (1./12 - y*(1./360-y*(1./1260-y*(1./1680-y/1188)))) / x
}

// table returns the sum of the components at the first rows x cols lags between the cells of a
// grid, with the weights that weigh gives them. At lag zero it has atZero.
func (m mixture) table(g Grid, rows, cols int, atZero float64, weigh func(component) float64) []float64 {
	height, width := g.Dims()
	table, across := make([]float64, rows*cols), make([]float64, 0, cols)
	gaussian := func(rate float64, lag, cells int) float64 {
		r := float64(lag) / float64(cells)
		return math.Exp(-rate * r * r)
	}
	const negligible = 1e-40
	for _, c := range m {
		across = across[:0]
		for j, v := 0, 1.0; j < cols && v > negligible; j++ {
			v = gaussian(c.rate, j, width)
			across = append(across, v)
		}
		for i, v := 0, 1.0; i < rows && v > negligible; i++ {
			v = gaussian(c.rate, i, height)
			kernels.Axpy(weigh(c)*v, across, table[i*cols:][:len(across)])
		}
	}
	table[0] = atZero
	return table
}

// correlations returns ρ at the first rows x cols lags.
func (m mixture) correlations(g Grid, rows, cols int) []float64 {
	return m.table(g, rows, cols, 1, func(c component) float64 { return c.weight })
}

// derivatives returns those of ρ in the length and in nu, at every lag of the grid.
func (m mixture) derivatives(g Grid, length float64) (byLength, byNu []float64) {
	rows, cols := g.Dims()
	byLength = m.table(g, rows, cols, 0, func(c component) float64 { return 2 * c.weight * c.rate / length })
	for k := range byLength {
		down, across := float64(k/cols)/float64(rows), float64(k%cols)/float64(cols)
		byLength[k] *= down*down + across*across
	}
	return byLength, m.table(g, rows, cols, 0, func(c component) float64 { return c.weight * c.score })
}

// eachLag visits each pair of cells i <= j, with the index of their lag in a table.
func (g Grid) eachLag(visit func(i, j, lag int)) {
	rows, cols := g.Dims()
	for i := range g.Size {
		row, col := i/cols, i%cols
		for r, c, j := row, col, i; r < rows; r, c = r+1, 0 {
			for ; c < cols; c, j = c+1, j+1 {
				visit(i, j, (r-row)*cols+max(c-col, col-c))
			}
		}
	}
}
