package diff

import (
	"iter"
	"math"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
)

// Results calls visit for each main result that differs, with the values of the
// axes at its point. Numbers differ only if the solver's tolerance cannot account
// for it. Points are paired by those values. Only the points of a that
// the two sweeps reach in a different order are held in memory.
func Results(a, b analysis.Revision, visit func(at render.Object, change Change) error) error {
	inA, inB := analysis.Counterparts(b.Study, a.Study), analysis.Counterparts(a.Study, b.Study)
	left, right := newSide(a), newSide(b)
	report := func(at render.Object, before, after *analysis.Point) error {
		for _, change := range compare(left.results(before), right.results(after)) {
			x, isNumber := render.Plain(change.A).(float64)
			if y, both := render.Plain(change.B).(float64); isNumber && both &&
				math.Abs(x-y) <= max(left.doubt(before, change.Path), right.doubt(after, change.Path)) {
				continue
			}
			if err := visit(at, sharpen(change)); err != nil {
				return err
			}
		}
		return nil
	}

	nextOfA, stop := iter.Pull2(a.Points())
	defer stop()
	held, unread := map[int]*analysis.Point{}, 0
	readA := func(end int) error {
		for ; unread < end; unread++ {
			point, err, _ := nextOfA()
			if err != nil {
				return err
			}
			if _, paired := inB(point.Index); paired {
				held[point.Index] = point
			} else if err := report(left.at(point), point, nil); err != nil {
				return err
			}
		}
		return nil
	}

	for point, err := range b.Points() {
		if err != nil {
			return err
		}
		var before *analysis.Point
		if other, paired := inA(point.Index); paired {
			if err := readA(other + 1); err != nil {
				return err
			}
			if before = held[other]; before == nil { // b names this point twice
				continue
			}
			delete(held, other)
		}
		if err := report(right.at(point), before, point); err != nil {
			return err
		}
	}
	return readA(a.Study.Sweep.Count())
}

// side reads the points of one revision.
type side struct{ axes, fields []analysis.Field }

func newSide(r analysis.Revision) side {
	return side{axes: analysis.AxisFields(r.Study), fields: analysis.ComparedFields(r.Study)}
}

func (s side) at(point *analysis.Point) render.Object {
	at := make(render.Object, len(s.axes))
	for i, axis := range s.axes {
		at[i] = render.Member{Key: axis.Heading, Value: axis.Value(point)}
	}
	return at
}

// results leaves out a best result so far, which is no result.
func (s side) results(point *analysis.Point) render.Object {
	if point == nil {
		return nil
	}
	results := render.Object{{Key: "state", Value: string(point.State)}}
	if point.Conflict != nil {
		results = append(results, render.Member{Key: "conflict", Value: point.Conflict.Error()})
	}
	if point.Partial {
		return results
	}
	for _, field := range s.fields {
		results = append(results, render.Member{Key: field.Path, Value: field.Value(point)})
	}
	return results
}

func (s side) doubt(point *analysis.Point, path string) float64 {
	for _, field := range s.fields {
		if field.Path == path && field.Doubt != nil {
			return field.Doubt(point)
		}
	}
	return 0
}

// sharpen gives two numbers enough digits to tell them apart.
func sharpen(change Change) Change {
	a, roundedA := change.A.(render.Rounded)
	b, roundedB := change.B.(render.Rounded)
	if roundedA && roundedB {
		shown := max(a.Digits, b.Digits)
		a.Digits = max(shown, render.Digits(a.Value, b.Value)-max(0, render.UsualDigits-shown))
		b.Digits = a.Digits
		change.A, change.B = a, b
	}
	return change
}
