package leastsq

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// ErrCycling is the error of an active-set search that rounding keeps from ending.
var ErrCycling = errors.New("the search for the unknowns that lie on their bounds did not end")

// Bounded minimises ‖Ax − b‖ with low ≤ x ≤ high. An element that a bound holds equals
// it exactly. Of several solutions, it finds the one of least norm, to about six digits.
// free is what [System.Solve] gives.
func (s *System) Bounded(free *Solution, low, high []float64) ([]float64, error) {
	if Within(free.X, low, high) {
		return free.X, nil
	}
	if s.normal != nil && free.Rank == len(low) {
		if x := s.exchange(free.X, low, high); x != nil {
			return x, nil
		}
	}
	// The unbounded solution is a good guess, unless ill-conditioning has blown it up.
	var guess []float64
	if free.Rank == len(low) && 0 < free.Sensitivity && free.Sensitivity < 1e3*float64(len(low)) {
		guess = free.X
	}
	x, err := s.activeSet(guess, low, high)
	if err != nil || free.Rank == len(x) || free.Rank == 0 {
		return x, err
	}
	// All solutions have the same fitted values. A faint ridge picks the shortest that gives them.
	fitted := &System{R: s.R, C: make([]float64, len(s.C)), Tolerance: s.Tolerance}
	blas64.Gemv(blas.NoTrans, 1, s.R.RawMatrix(), vector(x), 0, vector(fitted.C))
	// They also agree in what a bound holds against a pull.
	low, high = slices.Clone(low), slices.Clone(high)
	norms, pulls := s.Norms(), (&System{R: s.R, C: floats.SubTo(make([]float64, len(s.C)), s.C, fitted.C)}).Pull()
	for i, pull := range pulls {
		if math.Abs(pull) > 1e-10*norms[i]*norm(s.C) {
			low[i], high[i] = x[i], x[i]
		}
	}
	shortest, err := fitted.Damped(1e-7*floats.Max(norms), slices.Repeat([]float64{1}, len(x))).activeSet(nil, low, high)
	if err == nil && s.Gain(shortest) >= s.Gain(x)*(1-1e-13) {
		x = shortest
	}
	return x, nil
}

// Within reports whether low ≤ x ≤ high.
func Within(x, low, high []float64) bool {
	for i, v := range x {
		if !(low[i] <= v && v <= high[i]) {
			return false
		}
	}
	return true
}

// Clamp moves x to the nearest point with low ≤ x ≤ high.
func Clamp(x, low, high []float64) {
	for i, v := range x {
		if v < low[i] {
			x[i] = low[i]
		} else if v > high[i] {
			x[i] = high[i]
		}
	}
}

// active is the state of Lawson and Hanson's search, with bounds on both sides. The
// first free columns of w form a triangle, and the other unknowns are held.
type active struct {
	w        *mat.Dense
	residual []float64
	// order gives the unknown of each column of w.
	order        []int
	free         int
	x, low, high []float64
	norms, work  []float64
}

// activeSet starts from a guess, which needs full rank, or else from zero.
func (s *System) activeSet(guess, low, high []float64) ([]float64, error) {
	k, n := s.R.Dims()
	a := &active{
		w: mat.DenseCopyOf(s.R), residual: slices.Clone(s.C), order: make([]int, n),
		x: make([]float64, n), low: low, high: high, norms: s.Norms(), work: make([]float64, n+k),
	}
	for j := range a.order {
		a.order[j] = j
	}
	copy(a.x, guess)
	Clamp(a.x, low, high)
	blas64.Gemv(blas.NoTrans, -1, a.w.RawMatrix(), vector(a.x), 1, vector(a.residual))
	exact := 4 * eps * max(norm(a.residual), norm(s.C))
	if guess != nil {
		a.releaseInside()
	}
	for range 30 * (n + 10) {
		j := a.entering(s.Tolerance, exact)
		if j < 0 {
			return a.x, nil
		}
		a.release(j)
		a.settle()
	}
	return nil, ErrCycling
}

// releaseInside frees all the unknowns that lie inside their bounds, by one factorisation.
func (a *active) releaseInside() {
	for j, x := range a.x {
		if a.low[j] < x && x < a.high[j] {
			a.order[a.free], a.order[j] = a.order[j], a.order[a.free]
			a.free++
		}
	}
	s := Reduce(picked(a.w, a.order), a.residual)
	a.w, a.residual = s.R, s.C
	a.settle()
}

// picked returns some columns of r.
func picked(r *mat.Dense, columns []int) *mat.Dense {
	p := mat.NewDense(r.RawMatrix().Rows, len(columns), nil)
	for i := range r.RawMatrix().Rows {
		from, to := r.RawRowView(i), p.RawRowView(i)
		for j, k := range columns {
			to[j] = from[k]
		}
	}
	return p
}

// held views the rows below the triangle, from a column on.
func (a *active) held(column int) blas64.General {
	raw := a.w.RawMatrix()
	return blas64.General{Rows: raw.Rows - a.free, Cols: raw.Cols - column, Stride: raw.Stride, Data: raw.Data[a.free*raw.Stride+column:]}
}

// entering returns the column of the held unknown that most wants to move and can, or -1.
// It leaves that column's part below the triangle at the end of work.
func (a *active) entering(tolerance, exact float64) int {
	rest := a.residual[a.free:]
	size := norm(rest)
	if size <= exact {
		return -1
	}
	pulls, column := a.work[:len(a.x)-a.free], a.work[len(a.x):][:len(rest)]
	blas64.Gemv(blas.Trans, 1, a.held(a.free), vector(rest), 0, vector(pulls))
	for {
		best, most := -1, 8*eps*size
		for j, pull := range pulls {
			i := a.order[a.free+j]
			if strength := math.Abs(pull) / a.norms[i]; strength > most && (pull > 0 && a.x[i] < a.high[i] || pull < 0 && a.x[i] > a.low[i]) {
				best, most = j, strength
			}
		}
		if best < 0 {
			return -1
		}
		copyColumn(column, a.w, a.free, a.free+best)
		if norm(column) > tolerance*a.norms[a.order[a.free+best]] {
			return a.free + best
		}
		pulls[best] = 0
	}
}

// release adds column j to the triangle by one reflection.
func (a *active) release(j int) {
	p, rest := a.free, a.residual[a.free:]
	a.order[p], a.order[j] = a.order[j], a.order[p]
	v := a.work[len(a.x):][:len(rest)]
	diagonal := -math.Copysign(norm(v), v[0])
	for i := range a.residual {
		row := a.w.RawRowView(i)
		if row[p], row[j] = row[j], row[p]; i == p {
			row[p] = diagonal
		} else if i > p {
			row[p] = 0
		}
	}
	v[0] -= diagonal
	factor := 1 / diagonal / v[0]
	kernels.Axpy(factor*kernels.Dot(v, rest), v, rest)
	if sums := a.work[:len(a.x)-p-1]; len(sums) > 0 {
		blas64.Gemv(blas.Trans, 1, a.held(p+1), vector(v), 0, vector(sums))
		blas64.Ger(factor, vector(v), vector(sums), a.held(p+1))
	}
	a.free++
}

// settle brings the free unknowns to their optimum, holding each that a bound stops.
func (a *active) settle() {
	for a.free > 0 {
		if !a.advance() {
			return
		}
	}
}

// advance moves the free unknowns toward their optimum. If a bound stops one, it holds
// that unknown and reports true.
func (a *active) advance() (stopped bool) {
	step := a.work[:a.free]
	copy(step, a.residual)
	blas64.Trsv(blas.NoTrans, upper(a.w, a.free), vector(step))
	share, first, edge := 1.0, -1, 0.0
	for j, d := range step {
		i := a.order[j]
		bound := a.high[i]
		if d < 0 {
			bound = a.low[i]
		}
		if room := (bound - a.x[i]) / d; d != 0 && room <= share {
			share, first, edge = room, j, bound
		}
	}
	for j, d := range step {
		i := a.order[j]
		a.x[i] = min(max(a.x[i]+share*d, a.low[i]), a.high[i])
	}
	floats.Scale(1-share, a.residual[:a.free])
	if first >= 0 {
		a.x[a.order[first]] = edge
		a.hold(first)
	}
	return first >= 0
}

// hold takes column j out of the triangle, and mends that by rotations.
func (a *active) hold(j int) {
	for i := range a.free {
		rotateLeft(a.w.RawRowView(i)[j:a.free])
	}
	rotateLeft(a.order[j:a.free])
	a.free--
	for i := j; i < a.free; i++ {
		above, below := a.w.RawRowView(i)[i:], a.w.RawRowView(i + 1)[i:]
		c, s, _, _ := blas64.Rotg(above[0], below[0])
		blas64.Rot(vector(above), vector(below), c, s)
		blas64.Rot(vector(a.residual[i:i+1]), vector(a.residual[i+1:i+2]), c, s)
		below[0] = 0
	}
}

func rotateLeft[T any](x []T) {
	first := x[0]
	x[copy(x, x[1:])] = first
}
