package posterior

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
)

func properPrior(j *model.Joint) bool {
	return !slices.ContainsFunc(j.Blocks, func(b model.Block) bool { return !b.Prior.Proper })
}

// escape is a way out to infinity along which the posterior's mass does not die away.
type escape struct {
	// scalar is the one that moves furthest.
	scalar int
	// depth is how far below the peak the log-density lies out there.
	depth float64
}

// checkProper looks for an escape from a peak. It refuses a posterior that has one, or
// returns a warning if that lies so deep that the draws describe the peak all the same.
func (t *terrain) checkProper(top peak) (warnings []string, _ error) {
	const mostCoordinates, deep, mostDense = 64, 30, 100
	var found []escape
	for i := range t.Continuous() {
		if i >= mostCoordinates && i < t.Continuous()-mostCoordinates { // amid a large field
			continue
		}
		for _, sign := range [2]float64{1, -1} {
			if e, ok := t.escapeAlong(top, i, sign); ok {
				found = append(found, e)
			}
		}
	}
	if n := t.Dim(); n == t.Continuous() && n > 1 && n <= mostDense {
		found = append(found, t.escapeByRidge(top)...)
	}
	if err := t.err(); err != nil || found == nil {
		return nil, err
	}
	e := slices.MinFunc(found, func(a, b escape) int { return cmp.Compare(a.depth, b.depth) })
	cause := fmt.Sprintf("the posterior is improper: its mass does not die away as %s goes to an end of its range", t.joint.Name(e.scalar))
	if e.depth < deep {
		return nil, refuse(t.joint, "%s", cause).Fix("give a proper prior or a finite range")
	}
	return []string{cause + "; these numbers describe only its peak, so give a proper prior or a finite range"}, nil
}

// escapeAlong follows one coordinate until an unknown has grown by thirty orders of magnitude.
func (t *terrain) escapeAlong(top peak, coordinate int, sign float64) (escape, bool) {
	const growth, abyss = 1e30, 1e6
	z, x := slices.Clone(top.at), make([]float64, t.joint.Dim)
	t.ToX(x, z)
	farthest := growth * max(floats.Norm(x, math.Inf(1)), 1)
	var mass, before, height float64 // mass is the log of that within a doubling of the distance
	var last []float64
	steps := 0
	for distance := max(1e-6*math.Abs(z[coordinate]), 1); distance < farthest; distance *= 2 {
		z[coordinate] = top.at[coordinate] + sign*distance
		if t.ToX(x, z); !(floats.Norm(x, math.Inf(1)) < farthest) || slices.Equal(x, last) {
			break
		}
		if height = t.height(z); height < top.height-abyss {
			return escape{}, false
		}
		before, mass, last, steps = mass, height+math.Log(distance), append(last[:0], x...), steps+1
	}
	if steps < 3 || mass < before-0.01 {
		return escape{}, false
	}
	scalar, moved := t.furthest(top.at, last)
	return escape{scalar, top.height - height}, moved // A proper prior may be vague enough to look flat.
}

// escapeByRidge drags one coordinate along a level ridge, which may bend, to see whether that ever ends.
func (t *terrain) escapeByRidge(top peak) []escape {
	const far, level = 1e7, 1e-3
	widths := t.widths(top, t.Searched())
	direction := t.ridgeAt(top.at, widths)
	if direction == nil {
		return nil
	}
	shares := floats.DivTo(make([]float64, len(widths)), direction, widths)
	lead := floats.MaxIdx(floats.MulTo(shares, shares, shares))
	for _, sign := range [2]float64{1, -1} {
		stride := floats.ScaleTo(make([]float64, len(widths)), sign, direction)
		for here := top; here.height > top.height-level; {
			if math.Abs(stride[lead]) > far*widths[lead] {
				x := make([]float64, t.joint.Dim)
				t.ToX(x, here.at)
				if scalar, moved := t.furthest(top.at, x); moved {
					return []escape{{scalar: scalar}}
				}
				break
			}
			next, _ := t.climb(floats.AddTo(make([]float64, len(widths)), here.at, stride), lead)
			floats.Scale(2, floats.SubTo(stride, next.at, here.at))
			here = next
		}
	}
	return nil
}

// furthest returns the scalar without a proper prior in which x differs most from the point z, and whether it does much.
func (t *terrain) furthest(z, x []float64) (scalar int, differs bool) {
	moved := make([]float64, t.joint.Dim)
	t.ToX(moved, z)
	for _, b := range t.joint.Blocks {
		for i := b.Offset; i < b.Offset+b.Len; i++ {
			if moved[i] = math.Abs(x[i]-moved[i]) / max(math.Abs(moved[i]), 1); b.Prior.Proper {
				moved[i] = -1
			}
		}
	}
	return floats.MaxIdx(moved), floats.Max(moved) > 0.5
}
