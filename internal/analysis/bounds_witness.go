package analysis

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/study"
)

// atomRows returns atoms as rows of a weight and then a value for each of the names.
// Unknowns that are integrated out have no value, and are left out.
func atomRows(s *study.Study, atoms packed) (names []string, rows [][]float64) {
	names = unknownNames(s)
	rows = slices.Collect(slices.Chunk(atoms.values(), 1+len(names)))
	for i := len(names) - 1; i >= 0 && len(rows) > 0; i-- {
		if math.IsNaN(rows[0][1+i]) {
			names = slices.Delete(names, i, i+1)
			for k := range rows {
				rows[k] = slices.Delete(rows[k], 1+i, 2+i)
			}
		}
	}
	return names, rows
}

func atomList(s *study.Study, atoms packed) []any {
	names, rows := atomRows(s, atoms)
	list := make([]any, len(rows))
	for i, row := range rows {
		at := make(render.Object, len(names))
		for j, name := range names {
			at[j] = render.Member{Key: name, Value: row[1+j]}
		}
		list[i] = render.Object{{Key: "weight", Value: row[0]}, {Key: "at", Value: at}}
	}
	return list
}

// witness returns the extreme prior for JSON: a list of atoms, an object that describes it, or nil.
func (e *end) witness(s *study.Study) any {
	d := e.Description
	if len(e.Atoms) > 0 {
		return atomList(s, e.Atoms)
	}
	if d == nil {
		return nil
	}
	object := render.Object{{Key: "description", Value: d.Text}}
	if d.Base > 0 {
		object = append(object, render.Member{Key: "base", Value: d.Base})
	}
	if len(d.Atoms) > 0 {
		object = append(object, render.Member{Key: "atoms", Value: atomList(s, d.Atoms)})
	}
	if len(d.Raised) > 0 {
		var raised []any
		for _, stretch := range d.Raised {
			raised = append(raised, []any{stretch[0], stretch[1]})
		}
		object = append(object, render.Member{Key: "raised", Value: raised})
	}
	for _, name := range slices.Sorted(maps.Keys(d.Numbers)) {
		object = append(object, render.Member{Key: name, Value: d.Numbers[name]})
	}
	return object
}

func writeWitness(out io.Writer, s *study.Study, name string, e *end) error {
	if !e.hasWitness() {
		return nil
	}
	number := func(x float64) string { return render.Number(x, render.UsualDigits) }
	evidence := ""
	if len(s.Likelihood) > 0 {
		evidence = fmt.Sprintf(" (log evidence %s)", number(e.LogEvidence))
	}
	fmt.Fprintf(out, "\n  The prior at the %s end%s:\n", name, evidence)
	d := e.Description
	if d == nil {
		return writeAtoms(out, s, e.Atoms)
	}
	fmt.Fprintf(out, "    %s\n", render.Formula(d.Text))
	if d.Base > 0 {
		fmt.Fprintf(out, "    base: %s\n", number(d.Base))
	}
	for _, stretch := range d.Raised {
		fmt.Fprintf(out, "    raised: [%s, %s]\n", number(stretch[0]), number(stretch[1]))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Numbers)) {
		fmt.Fprintf(out, "    %s: %s\n", render.Formula(name), number(d.Numbers[name]))
	}
	return writeAtoms(out, s, d.Atoms)
}

func writeAtoms(out io.Writer, s *study.Study, atoms packed) error {
	const most = 64
	names, rows := atomRows(s, atoms)
	if len(rows) == 0 {
		return nil
	}
	if len(rows) > most {
		fmt.Fprintf(out, "    The heaviest %d of its %d atoms; --json has them all.\n", most, len(rows))
		slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(b[0], a[0]) })
		rows = rows[:most]
	}
	slices.SortFunc(rows, func(a, b []float64) int { return slices.Compare(a[1:], b[1:]) })
	digits := make([]int, len(names))
	for i := range digits {
		digits[i] = columnDigits(rows, 1+i)
	}
	table := render.NewTable(out, "    ", append([]string{"weight"}, names...)...)
	for _, atom := range rows {
		row := []any{render.Number(atom[0], render.UsualDigits)}
		for i, x := range atom[1:] {
			row = append(row, render.Position(x, digits[i]))
		}
		if err := table.Add(row...); err != nil {
			return err
		}
	}
	return table.Close()
}

// columnDigits returns enough digits to show the spread of one column.
func columnDigits(rows [][]float64, column int) int {
	byColumn := func(a, b []float64) int { return cmp.Compare(a[column], b[column]) }
	return render.Digits(slices.MinFunc(rows, byColumn)[column], slices.MaxFunc(rows, byColumn)[column])
}
