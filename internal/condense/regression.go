package condense

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
)

const (
	fewestRows, mostColumns = 8, 12
	// largest bounds the numbers for which the bounds on rounding allow for overflow and underflow.
	largest = 1e30
	// batch is the number of rows that are worked on together.
	batch = 128
	ulp   = 0x1p-52
)

// regression is a [formula.StandIn] for the sum over rows of c φ(s (w₀ + w·x)), with c > 0.
// Its arguments are x and then, if it is scaled, s. It works on whole columns, and bounds
// rounding once for a row, not once for each step.
type regression struct {
	profile profile
	scaled  bool
	domain  []formula.Variable
	c       []float64
	// doubt bounds the relative error of c.
	doubt   float64
	offset  column
	columns []column

	original *formula.Encloser
	// A point or a box is often asked about twice running.
	lastPoint     []float64
	lastValue     float64
	lastBox       []span
	lastExpansion expansion
	// These hold a batch: w₀ + w·x, φ's argument, how far that may be out by rounding, how far
	// it moves within a box, and what is derived from them.
	line, u, noise, reach, first, second, spare, other [batch]float64
	models                                             []taylor.Model
}

// column holds one weight of each row, its magnitude, and a bound on its error that also covers
// its share of the rounding of a line.
type column struct{ weight, size, doubt []float64 }

func newRegression(p profile, rows []row, args []formula.Node) *regression {
	n := len(rows)
	r, columns := &regression{profile: p, c: make([]float64, n)}, make([]column, 1+len(args))
	for j := range columns {
		columns[j] = column{make([]float64, n), make([]float64, n), make([]float64, n)}
	}
	for i, row := range rows {
		set := func(c column, weight span) {
			mid, radius := weight.Mul(row.factor).MidRad()
			c.weight[i], c.size[i], c.doubt[i] = mid, math.Abs(mid), radius+float64(len(args)+3)*ulp/2*math.Abs(mid)
		}
		set(columns[0], row.offset)
		for _, t := range row.line {
			set(columns[1+slices.Index(args, t.Node)], t.Bounds)
		}
		r.c[i] = math.Abs(row.Coef)
		r.doubt = max(r.doubt, row.Bounds.Shift(-row.Coef).Mag()/r.c[i])
	}
	r.offset, r.columns = columns[0], columns[1:]
	return r
}

func (r *regression) Singular() bool { return false }

func (r *regression) Cost() int { return 8 + len(r.c)*len(r.domain)/4 }

// Original returns an encloser of the rows as a formula.
func (r *regression) Original() *formula.Encloser {
	if r.original != nil {
		return r.original
	}
	g, rows := formula.NewGraph(r.domain), make([]formula.Node, len(r.c))
	number := func(mid, radius float64) formula.Node { return g.Enclosed(mid, within(radius).Shift(mid)) }
	for i, c := range r.c {
		u := number(r.offset.weight[i], r.offset.doubt[i])
		for j, column := range r.columns {
			u = g.Add(u, g.Mul(number(column.weight[i], column.doubt[i]), g.Var(j)))
		}
		if r.scaled {
			u = g.Mul(u, g.Var(len(r.columns)))
		}
		rows[i] = g.Mul(number(c, 2*c*r.doubt), r.profile.node(g, u))
	}
	r.original = g.Tape(g.Sum(rows)).Encloser()
	return r.original
}

// batches sets line and u at the arguments for each batch of rows, and yields the batch's
// first row and its c.
func (r *regression) batches(args []float64, yield func(from int, c []float64)) {
	for from := 0; from < len(r.c); from += batch {
		n := min(batch, len(r.c)-from)
		line := r.u[:n]
		if r.scaled {
			line = r.line[:n]
		}
		copy(line, r.offset.weight[from:])
		for j, c := range r.columns {
			kernels.Axpy(args[j], c.weight[from:][:n], line)
		}
		if r.scaled {
			clear(r.u[:n])
			kernels.Axpy(args[len(r.columns)], line, r.u[:n])
		}
		yield(from, r.c[from:][:n])
	}
}

func (r *regression) Value(args []float64) float64 {
	if r.lastPoint == nil || !slices.Equal(args, r.lastPoint) {
		var sum tally
		r.batches(args, func(_ int, c []float64) { sum = sum.plus(r.profile.total(c, r.u[:len(c)])) })
		r.lastPoint, r.lastValue = append(r.lastPoint[:0], args...), sum.value()
	}
	return r.lastValue
}

// A series is the part of the sum's Taylor polynomial beyond the constant. Its variables are the
// moves from a centre: s (x - x₀) and then s - s₀, in which each row's argument is exactly linear.
type series struct {
	first []float64
	// second holds the coefficient of each product of moves j <= k, row by row.
	second []float64
}

func (r *regression) newSeries() series {
	n := len(r.domain)
	both := make([]float64, n*(n+3)/2)
	return series{both[:n], both[n:]}
}

// addSlopes adds a batch to s, and leaves the profile's slopes in first and second. It returns the batch's total.
func (r *regression) addSlopes(s series, from int, c []float64) tally {
	n, at := len(c), 0
	weights := func(j int) []float64 {
		if j == len(r.columns) {
			return r.line[:n]
		}
		return r.columns[j].weight[from:][:n]
	}
	first, second, sloped, curved := r.first[:n], r.second[:n], r.spare[:n], r.other[:n]
	total := r.profile.slopes(first, second, c, r.u[:n])
	for j := range s.first {
		for i, w := range weights(j)[:n] {
			w *= c[i]
			sloped[i], curved[i] = w*first[i], w*second[i]
		}
		s.first[j] += kernels.Dot(sloped, ones[:n])
		s.second[at] += kernels.Dot(curved, weights(j))
		at++
		for k := j + 1; k < len(s.first); k++ {
			s.second[at] += 2 * kernels.Dot(curved, weights(k))
			at++
		}
	}
	return total
}

var ones = slices.Repeat([]float64{1}, batch)

func (r *regression) Expand(space taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	n, size := len(args), space.Size()
	centre, storage := make([]float64, n), make(taylor.Quadratic, (n+2)*size)
	move := func(j int) taylor.Quadratic { return storage[j*size:][:size] }
	factor, product := move(n), move(n+1)
	for j, arg := range args {
		centre[j] = arg[0]
		copy(move(j)[1:], arg[1:])
		if r.scaled && j < n-1 {
			space.Product(product, move(j), args[n-1])
			copy(move(j), product)
		}
	}
	s := r.newSeries()
	r.batches(centre, func(from int, c []float64) { r.addSlopes(s, from, c) })
	clear(jet)
	for j, slope := range s.first {
		clear(factor)
		factor[0] = slope
		for k := j; k < n; k++ {
			factor.AddScaled(s.second[0], move(k))
			s.second = s.second[1:]
		}
		space.Product(product, move(j), factor)
		jet.AddScaled(1, product)
	}
}
