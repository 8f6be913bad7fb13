package insight

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// A witness is an extreme prior that is discrete.
type witness struct {
	*formula.Graph
	robust.Bound
}

// average returns the prior means of a formula and of its magnitude.
func (w witness) average(f formula.Node) (mean, size float64) {
	points := w.Tape(f).Evaluator()
	for _, a := range w.Witness {
		y := a.Weight * points.At(a.At)[0]
		mean, size = mean+y, size+math.Abs(y)
	}
	return mean, size
}

// A multiplier is the derivative of an end with respect to the mean of a formula.
type multiplier struct{ value, error float64 }

// multipliers returns those of the formulas whose means the witness holds at a limit, to within a
// share miss of their size. It is nil unless the witness determines them all. That is a kink's mark:
// a solver's duals are then only one choice among many.
func (w witness) multipliers(quantity, logLikelihood formula.Node, support, held []formula.Node, miss float64) []multiplier {
	const safety, rounding = 10, 1e-14
	a, gains, sizes := w.stationarity(quantity, logLikelihood, support, held)
	if len(gains) < len(held) || !numeric.AllFinite(gains) {
		return nil
	}
	u, values, v, err := kernels.SVD(a)
	if err != nil {
		return nil
	}
	// The atoms are as far from their places as the misses, over the least singular value.
	astray := (miss + rounding) / values[len(values)-1]
	if !(safety*astray < values[len(values)-1]) {
		return nil
	}
	for r := range held {
		floats.Div(v.RawRowView(r), values)
	}
	var along, y, residual mat.VecDense
	b := mat.NewVecDense(len(gains), gains)
	along.MulVec(u.T(), b)
	y.MulVec(v, &along)
	residual.MulVec(a, &y)
	residual.SubVec(&residual, b)
	doubt := safety * (residual.Norm(2) + astray*y.Norm(2))
	found := make([]multiplier, len(held))
	for r, size := range sizes {
		found[r] = multiplier{y.AtVec(r) / size, doubt * floats.Norm(v.RawRowView(r), 2) / size}
	}
	return found
}

// stationarity returns linear equations in the multipliers, each times its size. At every atom, the
// gain (q - value)·L/evidence equals the sum of the multipliers times their formulas less their means.
// So does its slope, along any variable in which the atom is free to move.
func (w witness) stationarity(quantity, logLikelihood formula.Node, support, held []formula.Node) (a *mat.Dense, gains, sizes []float64) {
	const firmer = 100 // an atom's distance from its place spoils its slopes, but only its square the gain
	nodes := append(slices.Clip(held), quantity, logLikelihood)
	formulas, scale, q, logL := w.Tape(nodes...).Differentiator(), w.extent(), len(held), len(held)+1
	free := w.freedom(append(nodes, support...), scale)
	var entries []float64
	means := make([]float64, len(held))
	sizes = make([]float64, len(held))
	for r, f := range held {
		means[r], _ = w.average(f)
	}
	for _, atom := range w.Witness {
		out, root := formulas.Expand(atom.At, scale), math.Sqrt(atom.Weight)
		excess, likelihood := out[q]-w.Value, root*math.Exp(out[logL]-w.LogEvidence)
		for r, mean := range means {
			entries, sizes[r] = append(entries, firmer*root*(out[r]-mean)), math.Hypot(sizes[r], root*out[r])
		}
		gains = append(gains, firmer*excess*likelihood)
		for i := range atom.At {
			if !free(atom.At, i) {
				continue
			}
			for r := range held {
				slope := root * formulas.Gradient(r)[i]
				entries, sizes[r] = append(entries, slope), math.Hypot(sizes[r], slope)
			}
			gains = append(gains, (formulas.Gradient(q)[i]+excess*formulas.Gradient(logL)[i])*likelihood)
		}
	}
	for row := range slices.Chunk(entries, len(held)) {
		floats.Div(row, sizes)
	}
	return mat.NewDense(len(gains), len(held), entries), gains, sizes
}

// extent returns the distance over which the atoms lie along each variable or, if none, their size.
func (w witness) extent() []float64 {
	extent := make([]float64, len(w.Domain()))
	for i := range extent {
		low, high := math.Inf(1), math.Inf(-1)
		for _, a := range w.Witness {
			low, high = min(low, a.At[i]), max(high, a.At[i])
		}
		if extent[i] = high - low; low == high {
			extent[i] = math.Abs(low)
		}
	}
	return extent
}

// freedom returns a test that a point can move a little both ways along a variable, and meet neither
// the end of its range nor a jump or kink of any formula.
func (w witness) freedom(formulas []formula.Node, scale []float64) func(x []float64, i int) bool {
	const little = 1e-4
	var pivots []formula.Node
	switches := w.Switches(formulas...)
	for _, s := range switches {
		pivots = append(pivots, s.Pivot)
	}
	points := w.Tape(pivots...).Evaluator()
	return func(x []float64, i int) bool {
		variable, step := w.Domain()[i], little*scale[i]
		here, moved := slices.Clone(points.At(x)), slices.Clone(x)
		for _, moved[i] = range [2]float64{x[i] - step, x[i] + step} {
			if variable.Integer || moved[i] == x[i] || !variable.Range.Contains(moved[i]) {
				return false
			}
			for k, there := range points.At(moved) {
				if edge := switches[k].Threshold; there != here[k] && !(min(there, here[k]) > edge || max(there, here[k]) < edge) {
					return false
				}
			}
		}
		return true
	}
}
