package sample

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
)

const (
	// mostImplied limits the limits that one element's walls pass on to those before it.
	// Leaving some out only lets a trajectory run into a dead end, where it stops.
	mostImplied = 16
	// A field keeps its modes, and bounces, if an inequality on it has at most so many rows.
	mostBounced = 4
)

// walls are the limits of one element, given the elements before it. They turn
// linear constraints, such as an ordering or a simplex, into ranges.
type walls struct {
	low, high float64
	// The element is above some rows and below others, or else equal to one.
	above, below []row
	equal        *row
}

func (w *walls) moving() bool { return len(w.above)+len(w.below) > 0 || w.equal != nil }

func (w *walls) fixed() bool { return w.equal != nil || w.low == w.high }

// value returns a fixed element.
func (w *walls) value(x []float64) float64 {
	if w.equal == nil {
		return w.low
	}
	return w.equal.at(x)
}

// A row is an affine function of x.
type row struct {
	terms  []term
	offset float64
}

type term struct {
	index  int
	weight float64
}

func (r *row) at(x []float64) float64 {
	sum := r.offset
	for _, t := range r.terms {
		sum += t.weight * x[t.index]
	}
	return sum
}

// pull adds a multiple of the row's gradient to adjoint. A nil row has none.
func (r *row) pull(adjoint []float64, weight float64) {
	if r != nil {
		for _, t := range r.terms {
			adjoint[t.index] += weight * t.weight
		}
	}
}

// minus returns r - other, without the terms that cancel.
func (r row) minus(other row) row {
	weights := map[int]float64{}
	for _, t := range r.terms {
		weights[t.index] = t.weight
	}
	for _, t := range other.terms {
		if weights[t.index] -= t.weight; math.Abs(weights[t.index]) <= 1e-12*math.Abs(t.weight) {
			delete(weights, t.index)
		}
	}
	difference := row{offset: r.offset - other.offset}
	if math.Abs(difference.offset) <= 1e-12*math.Abs(r.offset) {
		difference.offset = 0
	}
	for _, index := range slices.Sorted(maps.Keys(weights)) {
		difference.terms = append(difference.terms, term{index, weights[index]})
	}
	return difference
}

// An elimination gives each linear constraint to the last of its elements, and
// what the constraints then imply to those before, as Fourier and Motzkin did.
type elimination struct {
	// rank and walls are by index in x; walls is nil for an element that cannot have any.
	rank  []int
	walls []*walls
	// clash says that the constraints cannot all hold.
	clash bool
}

// buildWalls gives the unknowns the walls of the linear support constraints.
// Other inequalities are left to bounce from, and other equalities are refused.
func buildWalls(j *model.Joint, unknowns []*unknown) error {
	if len(j.Supports) == 0 {
		return nil
	}
	e := &elimination{rank: make([]int, j.Dim), walls: make([]*walls, j.Dim)}
	var order []int
	for _, u := range unknowns {
		for i := range u.walls {
			if e.rank[u.Offset+i] = len(order); !u.Integer && len(u.Prior.Atoms) == 0 {
				e.walls[u.Offset+i] = &u.walls[i]
			}
			order = append(order, u.Offset+i)
		}
	}
	for _, support := range j.Supports {
		for _, m := range support.Margins {
			for _, b := range m.G.Blocks() {
				// On the plane, a prior's spread t would gain a factor 1/t, which often has no finite integral.
				if block := j.Blocks[b]; m.Equal && len(block.Prior.Parents) > 0 {
					return support.Place.Errorf("the constraint %s is an equality on %s, whose prior has unknown parameters, so it would change their prior too", support.Name, block.Name).
						Fix("meet it by a definition instead, such as %[1]s - mean(%[1]s) for a sum of zero", block.Name)
				}
			}
			if !e.addMargin(j, m) && m.Equal {
				return support.Place.Errorf("the constraint %s is an equality, and a sampler can keep one only if it is linear in continuous unknowns", support.Name).
					Fix("solve it for one unknown and put that under define, or allow a margin, as in abs(f - c) <= 0.01")
			}
		}
	}
	for _, index := range slices.Backward(order) {
		if w := e.walls[index]; w != nil && w.moving() {
			e.passOn(w)
		}
	}
	if e.clash || slices.ContainsFunc(e.walls, func(w *walls) bool { return w != nil && w.low > w.high }) {
		return ErrClash
	}
	return nil
}

// addMargin adds the rows of a margin, if it is linear.
func (e *elimination) addMargin(j *model.Joint, m model.Margin) bool {
	blocks, columns := m.G.Blocks(), []int(nil)
	if len(blocks) == 0 || !m.G.Affine(blocks) {
		return false
	}
	for _, b := range blocks {
		block := j.Blocks[b]
		_, isField := fieldScales[block.Prior.Family]
		if e.walls[block.Offset] == nil || isField && !m.Equal && m.G.Len() <= mostBounced {
			return false
		}
		for i := range block.Len {
			columns = append(columns, block.Offset+i)
		}
	}
	linear, offsets := j.Evaluator().Affine(m.G, blocks, make([]float64, j.Dim))
	matrix := operator.ToSparse(linear)
	for i, offset := range offsets {
		r := row{offset: offset}
		indices, weights := matrix.Row(i)
		for k, index := range indices {
			if weights[k] != 0 {
				r.terms = append(r.terms, term{columns[index], weights[k]})
			}
		}
		e.add(r, m.Equal)
	}
	return true
}

// add asks that a row be at most zero, or equal to it.
func (e *elimination) add(r row, equal bool) {
	if len(r.terms) == 0 {
		e.clash = e.clash || r.offset > 0 || equal && r.offset != 0
		return
	}
	greatest := r.offset
	for _, t := range r.terms {
		greatest += max(t.weight*e.walls[t.index].low, t.weight*e.walls[t.index].high)
	}
	if !equal && greatest <= 0 {
		return
	}
	last := slices.MaxFunc(r.terms, func(a, b term) int { return cmp.Compare(e.rank[a.index], e.rank[b.index]) })
	w, limit := e.walls[last.index], row{offset: -r.offset / last.weight}
	for _, t := range r.terms {
		if t != last {
			limit.terms = append(limit.terms, term{t.index, -t.weight / last.weight})
		}
	}
	switch {
	case equal && w.equal != nil:
		e.add(limit.minus(*w.equal), true)
	case equal:
		w.equal = &limit
	case len(limit.terms) == 0 && last.weight > 0:
		w.high = min(w.high, limit.offset)
	case len(limit.terms) == 0:
		w.low = max(w.low, limit.offset)
	case last.weight > 0:
		w.below = append(w.below, limit)
	default:
		w.above = append(w.above, limit)
	}
}

// passOn asks the earlier elements to leave room between an element's walls.
func (e *elimination) passOn(w *walls) {
	above, below := slices.Clone(w.above), slices.Clone(w.below)
	if numeric.Finite(w.low) {
		above = append(above, row{offset: w.low})
	}
	if numeric.Finite(w.high) {
		below = append(below, row{offset: w.high})
	}
	if w.equal != nil {
		for _, r := range above {
			e.add(r.minus(*w.equal), false)
		}
		for _, r := range below {
			e.add(w.equal.minus(r), false)
		}
		return
	}
	for k := range min(len(above)*len(below), mostImplied) {
		e.add(above[k/len(below)].minus(below[k%len(below)]), false)
	}
}
