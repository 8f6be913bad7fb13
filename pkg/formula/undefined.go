package formula

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bip/bip/pkg/interval"
)

// UndefinedError reports a point at which a formula has no value.
type UndefinedError struct {
	// Node is the formula, as it was given to the search that met the point.
	Node      Node
	Variables []Variable
	At        []float64
}

// Place returns the point as "x = 1, z = 2".
func (e *UndefinedError) Place() string {
	parts := make([]string, len(e.At))
	for i, x := range e.At {
		parts[i] = fmt.Sprintf("%s = %v", e.Variables[i].Name, x)
	}
	return strings.Join(parts, ", ")
}

func (e *UndefinedError) Error() string { return "a formula is undefined at " + e.Place() }

// PointBox returns the box that holds x alone.
func PointBox(x []float64) Box {
	box := Box{Sides: make([]interval.Interval, len(x))}
	for j, v := range x {
		box.Sides[j] = interval.Point(v)
	}
	return box
}

// Undefined reports whether output i has no value at the point x in exact
// arithmetic. A NaN that comes only from overflow or rounding does not count.
func (e *Encloser) Undefined(x []float64, i int) bool {
	return e.Enclose(PointBox(x)) && e.Range(i).IsEmpty()
}

// FindUndefined searches the ranges for a point where the event support is
// undefined, or holds while one of the nodes is undefined. Interval arithmetic
// guides it, so narrow gaps are found too. It returns nil if it proves that
// there is no such point, or finds none within a fixed amount of work.
func (g *Graph) FindUndefined(support Node, nodes ...Node) *UndefinedError {
	suspects := []Node{support}
	for _, n := range nodes {
		if !g.Total(n) {
			suspects = append(suspects, n)
		}
	}
	if len(suspects) == 1 && g.Total(support) {
		return nil
	}
	const mostBoxes, mostWork = 1500, 1 << 22
	t := g.Tape(suspects...)
	values, e := t.Evaluator(), t.Encloser()
	x := make([]float64, len(t.variables))
	queue := []Box{t.Whole()}
	for left := min(mostBoxes, 8+mostWork/t.cost); left > 0 && len(queue) > 0; left-- {
		box := queue[0]
		queue = queue[1:]
		if !e.Enclose(box) || zero(e.Range(0)) && e.Total(0) {
			continue
		}
		doubtful := e.doubtfulVariables()
		if doubtful == 0 && allTotal(e) {
			continue
		}
		queue = e.subdivide(queue, box, doubtful)
		for _, pick := range []func(span) float64{simplest, lowEnd, highEnd} {
			for i, side := range box.Sides {
				if x[i] = pick(side); t.variables[i].Integer {
					x[i] = math.Round(x[i])
				}
			}
			outputs := values.At(x)
			for i, v := range outputs {
				if math.IsNaN(v) && (i == 0 || outputs[0] == 1) && e.Undefined(x, i) && (i == 0 || e.Range(0) == one) {
					return &UndefinedError{suspects[i], g.variables, x}
				}
			}
		}
	}
	return nil
}

func allTotal(e *Encloser) bool {
	for i := range e.tape.outputs {
		if !e.Total(i) {
			return false
		}
	}
	return true
}

// doubtfulVariables returns the variables that decide whether the outputs are
// defined within the last box.
func (e *Encloser) doubtfulVariables() VariableSet {
	e.markLive()
	var set VariableSet
	for n := range e.tape.code {
		if !e.live[n] || e.flags[n]&partial == 0 {
			continue
		}
		s, first := &e.tape.code[n], true
		s.operands(func(operand Node) { first = first && e.flags[operand]&partial == 0 })
		if first {
			set |= e.tape.depends[n]
		} else if s.op == OpWhere {
			set |= e.tape.depends[s.c]
		}
	}
	if support := e.tape.outputs[0]; set != 0 && !e.ranges[support].IsPoint() {
		set |= e.tape.depends[support]
	}
	return set
}

// subdivide appends parts that cover the last box: its forks, or else its halves
// across the variable in the set that has been cut least.
func (e *Encloser) subdivide(queue []Box, box Box, among VariableSet) []Box {
	if forks := e.Fork(); forks != nil {
		for _, a := range forks {
			queue = append(queue, box.Assuming(a))
		}
		return queue
	}
	var halves []Box
	widest := -1.0
	for i, side := range box.Sides {
		share := side.Width() / e.tape.variables[i].Range.Width()
		if !(share > 0) { // an endless range is measured as an angle
			share = (math.Atan(side.Hi) - math.Atan(side.Lo)) / math.Pi
		}
		if among.Has(i) && share > widest {
			if low, high, ok := e.tape.Bisect(box, i); ok {
				halves, widest = []Box{low, high}, share
			}
		}
	}
	return append(queue, halves...)
}

func lowEnd(side span) float64 {
	if math.IsInf(side.Lo, 0) {
		return Middle(side)
	}
	return side.Lo
}

func highEnd(side span) float64 { return 0 - lowEnd(side.Neg()) }

// simplest returns a member of the side with few decimal digits: where a formula
// is undefined at a single point, that is the likeliest one.
func simplest(side span) float64 {
	if side.Contains(0) {
		return 0
	}
	middle := Middle(side)
	for digits := range 17 {
		if x, _ := strconv.ParseFloat(strconv.FormatFloat(middle, 'e', digits, 64), 64); side.Contains(x) {
			return x
		}
	}
	return middle
}
