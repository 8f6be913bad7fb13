package analysis

import (
	"slices"

	"github.com/bip/bip/pkg/study"
)

// Counterparts returns a function that finds, for a point of from, the point of
// to where every name that either of them sweeps has the same value.
func Counterparts(from, to *study.Study) func(point int) (int, bool) {
	if slices.EqualFunc(from.Sweep, to.Sweep, sameAxis) {
		return func(point int) (int, bool) { return point, true }
	}
	places := make([]map[float64]int, len(to.Sweep))
	for i, axis := range to.Sweep {
		places[i] = make(map[float64]int, axis.Len())
		for j := range axis.Len() {
			places[i][axis.Value(j)] = j
		}
	}
	return func(point int) (int, bool) {
		at, other := from.Sweep.At(point), 0
		for i, axis := range to.Sweep {
			value, known := scalarAt(from, at, axis.Name)
			place, found := places[i][value]
			if !known || !found {
				return 0, false
			}
			other = other*axis.Len() + place
		}
		otherAt := to.Sweep.At(other)
		for i, axis := range from.Sweep {
			if value, known := scalarAt(to, otherAt, axis.Name); !known || value != at[i] {
				return 0, false
			}
		}
		return other, true
	}
}

func sameAxis(a, b study.Axis) bool {
	return a.Name == b.Name && a.From == b.From && a.To == b.To && a.Count == b.Count && slices.Equal(a.List, b.List)
}

// scalarAt returns the number that a name stands for where the axes of s have the given values.
func scalarAt(s *study.Study, at []float64, name string) (float64, bool) {
	if i := axisIndex(s, name); i >= 0 {
		return at[i], true
	}
	if i := slices.IndexFunc(s.Data, func(d study.Datum) bool { return d.Name == name && d.Scalar }); i >= 0 {
		return s.Data[i].Values[0], true
	}
	return 0, false
}

func axisIndex(s *study.Study, name string) int {
	return slices.IndexFunc(s.Sweep, func(axis study.Axis) bool { return axis.Name == name })
}
