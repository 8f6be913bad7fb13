// Package simplex solves the small dense linear programs of column generation:
// maximise cost·x subject to A x = b and x >= 0, from a known feasible basis.
//
// Each quantity is compared with a bound on its
// own rounding error, so the scale of a row or a column does not matter and a
// weight of 1e-14 keeps its digits.
package simplex

import "math"

const (
	epsilon = 0x1p-52
	// noise is the relative rounding error allowed for in a short sum of products.
	noise = 8 * epsilon
	// slight is the greatest weight that may be taken for 0, however ill-conditioned
	// the basis. Columns are expected to have a greatest entry near 1.
	slight = 1e-10
)

// Program is a linear program with its current basis. Its first row sums the
// weights; each other row i is some g less a limit of magnitude Limits[i].
type Program struct {
	rows    int
	columns []float64

	// Target is b.
	Target []float64
	// Limits tell how much of a row's entries may be the rounding of its data.
	Limits []float64
	// Cost has an entry for each column.
	Cost []float64
	// Barred columns never enter the basis, and leave it rather than gain weight.
	Barred []bool
	// Basis lists the basic columns.
	Basis []int

	// Values are the basic columns' weights, and Duals the rows' prices. Those
	// that are within rounding error of zero are exactly zero.
	Values, Duals []float64
	// Pivots counts the basis changes so far.
	Pivots int64

	factor
	valueNoise, step, stepNoise, basicCost, dualNoise []float64
	// basicSize holds the size that Reduced gives for each basic column.
	basicSize []float64
	// negative is a position whose weight is below 0 by more than its error, or -1.
	negative int
	passed   []bool
	// priced lists the rows whose duals are not 0.
	priced []int
}

// New returns a program with no columns, whose weights must sum to 1.
func New(rows int) *Program {
	storage := make([]float64, 15*rows+3*rows*rows)
	indices := make([]int, 4*rows)
	take := func(n int) []float64 {
		part := storage[:n:n]
		storage = storage[n:]
		return part
	}
	usual := 64 + 5*rows // a slack and an artificial for each row, and a few times as many points
	p := &Program{
		rows: rows, columns: make([]float64, 0, usual*rows), Cost: make([]float64, 0, usual), Barred: make([]bool, 0, usual),
		Target: take(rows), Limits: take(rows), Basis: make([]int, rows), Values: take(rows), Duals: take(rows),
		valueNoise: take(rows), step: take(rows), stepNoise: take(rows), basicCost: take(rows), dualNoise: take(rows), basicSize: take(rows),
		priced: indices[3*rows:][:0],
		factor: factor{
			matrix: square{take(rows * rows), indices[:rows]}, inverse: square{take(rows * rows), indices[rows : 2*rows]}, work: take(rows * rows), holder: indices[2*rows : 3*rows],
			residual: take(rows), size: take(rows), doubt: take(rows),
		},
	}
	p.Target[0] = 1
	return p
}

// Len returns the number of columns.
func (p *Program) Len() int { return len(p.Cost) }

// Column returns column j, sharing its memory.
func (p *Program) Column(j int) []float64 { return p.columns[j*p.rows:][:p.rows] }

// Append adds a column of zeros, and returns it to be filled in.
func (p *Program) Append() []float64 {
	p.columns = append(p.columns, make([]float64, p.rows)...)
	p.Cost = append(p.Cost, 0)
	p.Barred = append(p.Barred, false)
	return p.Column(p.Len() - 1)
}

// Truncate drops the columns from n on.
func (p *Program) Truncate(n int) {
	p.columns, p.Cost, p.Barred = p.columns[:n*p.rows], p.Cost[:n], p.Barred[:n]
}

// Reduced returns column j's cost less its price at the current duals, and the
// sum of the magnitudes of those terms.
func (p *Program) Reduced(j int) (gain, size float64) {
	price, size := dotSized(p.Duals, p.Column(j))
	return p.Cost[j] - price, size + math.Abs(p.Cost[j])
}

// price returns column j's price at the current duals.
func (p *Program) price(j int) (price float64) {
	column, duals := p.Column(j), p.Duals
	if len(p.priced) > max(long, p.rows/8) {
		return dot(duals, column)
	}
	for _, i := range p.priced {
		price += duals[i] * column[i]
	}
	return price
}

// Solve pivots to the optimum, as far as rounding and a limit on stalling allow.
// It reports false if the basis has become singular or infeasible. Its course
// depends only on the exported fields.
func (p *Program) Solve() bool {
	// Small bases are inverted afresh at each pivot, and large ones updated in between.
	const smallBasis, mostUpdates = 10, 24
	if !p.refresh(true) {
		return false
	}
	p.passed = append(p.passed[:0], make([]bool, p.Len())...)
	stalled, updates := 0, 0
	for range 40*p.rows + 2*p.Len() {
		entering := p.choose(stalled)
		if entering < 0 {
			break
		}
		leaving := p.ratioTest(entering)
		if leaving < 0 {
			p.passed[entering] = true
			continue
		}
		if stalled++; p.Values[leaving] != 0 {
			stalled = 0
		}
		if updates++; p.rows <= smallBasis || updates > mostUpdates {
			updates = 0
		}
		if p.pivot(entering, leaving, updates == 0) {
			p.Pivots++
			clear(p.passed)
			continue
		}
		p.passed[entering], updates = true, 0
		if !p.refresh(true) {
			return false
		}
	}
	return updates == 0 || p.refresh(true)
}

// pivot puts the entering column in the basis, and reports whether that is
// feasible. If not, the basis is as before but must be refreshed.
func (p *Program) pivot(entering, leaving int, invert bool) bool {
	// Ratios that differ by 1e-20 look tied. A weight that turns negative shows
	// which was the least.
	for retries := 2; ; retries-- {
		left := p.Basis[leaving]
		if p.Basis[leaving] = entering; !invert {
			p.replace(leaving, p.Column(entering), p.step)
		}
		ok := p.refresh(invert)
		if retries == 0 || p.negative < 0 || p.negative == leaving || p.step[p.negative] <= p.stepNoise[p.negative] {
			if !ok {
				p.Basis[leaving] = left
			}
			return ok
		}
		p.Basis[leaving], leaving, invert = left, p.negative, true
	}
}

// refresh computes the values and duals of the basis, and reports whether it is
// feasible to rounding.
func (p *Program) refresh(invert bool) bool {
	for i, j := range p.Basis {
		if p.basicCost[i] = p.Cost[j]; invert {
			p.matrix.set(i, p.Column(j))
		}
	}
	if p.negative = -1; invert && !p.invert() {
		return false
	}
	p.solve(p.Values, p.valueNoise, p.Target)
	for i, x := range p.Values {
		if -x > 4*p.valueNoise[i] && !p.Barred[p.Basis[i]] {
			p.negative = i
		}
	}
	for i, x := range p.Values {
		if !(x > -slight) || -x > 64*p.valueNoise[i] && -x > 64*p.dataNoise(i, p.Values, p.valueNoise, 1) {
			return false
		}
	}
	for i, x := range p.Values {
		if x <= min(p.valueNoise[i], slight) || p.Barred[p.Basis[i]] {
			p.Values[i] = 0
		}
	}
	p.solveTransposed(p.Duals, p.dualNoise, p.basicCost)
	copy(p.basicSize, p.size)
	p.priced = p.priced[:0]
	for i, y := range p.Duals {
		if math.Abs(y) <= p.dualNoise[i]/8 {
			p.Duals[i] = 0
		} else {
			p.priced = append(p.priced, i)
		}
	}
	return true
}

// dataNoise adds, to the arithmetic error of entry i of a solution, what the
// rounding of the limits may cause. mass is the first entry of its right side.
func (p *Program) dataNoise(i int, solution, arithmetic []float64, mass float64) float64 {
	for k, x := range solution {
		mass += math.Abs(x) * p.matrix.column(k)[0]
	}
	var sum float64
	for k, limit := range p.Limits {
		sum += math.Abs(p.inverse.column(k)[i]) * limit
	}
	return arithmetic[i] + 2*epsilon*mass*sum
}

// Doubt returns how far Values[i] might move if the data were rounded otherwise.
func (p *Program) Doubt(i int) float64 { return p.dataNoise(i, p.Values, p.valueNoise, 1) }

// choose returns the column with the greatest gain, or -1. After a long stall it
// takes gaining columns in a rotating order instead, which breaks cycles.
func (p *Program) choose(stalled int) int {
	best, most := -1, 0.0
	n := p.Len()
	j, rotate := 0, stalled > 2*p.rows
	if rotate {
		j = stalled * 7919 % n
	}
	for range n {
		if !p.Barred[j] && !p.passed[j] && p.Cost[j]-p.price(j) > most {
			if gain, size := p.Reduced(j); gain > most && gain > 2*noise*size {
				if best, most = j, gain; rotate {
					break
				}
			}
		}
		if j++; j == n {
			j = 0
		}
	}
	return best
}

// ratioTest returns the position that the column takes in the basis, or -1 if
// its gain turns out to be rounding error.
func (p *Program) ratioTest(entering int) int {
	column := p.Column(entering)
	p.solve(p.step, p.stepNoise, column)
	gain, doubt := p.Cost[entering], noise*math.Abs(p.Cost[entering])
	leaving, least, clearest := -1, math.Inf(1), 0.0
	for i, u := range p.step {
		if p.Basis[i] == entering {
			return -1
		}
		doubt += noise * math.Abs(u) * p.basicSize[i]
		floor := p.stepNoise[i]
		if math.Abs(u) <= floor {
			continue
		}
		gain -= u * p.basicCost[i]
		if p.Barred[p.Basis[i]] {
			u, floor = math.Abs(u), 4*p.dataNoise(i, p.step, p.stepNoise, column[0])
		}
		if u <= floor {
			continue
		}
		if ratio := p.Values[i] / u; ratio < least || ratio == least && u/floor > clearest {
			leaving, least, clearest = i, ratio, u/floor
		}
	}
	if !(gain > doubt) {
		return -1
	}
	return leaving
}
