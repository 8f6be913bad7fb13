package diff

import (
	"iter"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
)

// Results calls visit for each main result that differs, with the values of the
// axes at its point. Points are paired by those values. Only the points of a that
// the two sweeps reach in a different order are held in memory.
func Results(a, b analysis.Revision, visit func(at render.Object, change Change) error) error {
	inA, inB := analysis.Counterparts(b.Study, a.Study), analysis.Counterparts(a.Study, b.Study)
	left, right := newSide(a), newSide(b)
	report := func(at render.Object, before, after render.Object) error {
		for _, change := range compare(before, after) {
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
			} else if err := report(left.at(point), left.results(point), nil); err != nil {
				return err
			}
		}
		return nil
	}

	for point, err := range b.Points() {
		if err != nil {
			return err
		}
		var before render.Object
		if other, paired := inA(point.Index); paired {
			if err := readA(other + 1); err != nil {
				return err
			}
			if held[other] == nil { // b names this point twice
				continue
			}
			before = left.results(held[other])
			delete(held, other)
		}
		if err := report(right.at(point), before, right.results(point)); err != nil {
			return err
		}
	}
	return readA(a.Study.Sweep.Count())
}

// side reads the points of one revision.
type side struct{ axes, fields []analysis.Field }

func newSide(r analysis.Revision) side {
	return side{axes: analysis.AxisFields(r.Study), fields: analysis.MainFields(r.Study)}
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

// sharpen gives two numbers enough digits to tell them apart.
func sharpen(change Change) Change {
	a, roundedA := change.A.(render.Rounded)
	b, roundedB := change.B.(render.Rounded)
	if roundedA && roundedB {
		a.Digits = max(a.Digits, b.Digits, render.Digits(a.Value, b.Value))
		b.Digits = a.Digits
		change.A, change.B = a, b
	}
	return change
}
