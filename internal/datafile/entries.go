package datafile

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/bip/bip/internal/machine"
)

// entries are those of a sparse matrix, with cells as in an [Array].
type entries struct{ cells, values []float64 }

func (e *entries) add(cell int, value float64) {
	e.cells = append(e.cells, float64(cell))
	e.values = append(e.values, value)
}

// sorted returns the entries row by row.
func (e entries) sorted(rows, columns int) entries {
	if slices.IsSorted(e.cells) {
		return e
	}
	// A counting sort into bands of rows leaves little to do in a file that runs by columns.
	shift := bits.Len(uint(rows / (e.Len() + 1)))
	scale := 1 / float64(columns<<shift)
	band := func(cell float64) int { return int((cell + 0.5) * scale) }
	ends := make([]int32, rows>>shift+3)
	for _, cell := range e.cells {
		ends[band(cell)+1]++
	}
	for i := range ends[1:] {
		ends[i+1] += ends[i]
	}
	to := entries{machine.Make[float64](e.Len()), machine.Make[float64](e.Len())}
	for i, cell := range e.cells {
		at := &ends[band(cell)]
		to.cells[*at], to.values[*at] = cell, e.values[i]
		*at++
	}
	start := int32(0)
	for _, end := range ends {
		if !slices.IsSorted(to.cells[start:end]) {
			sort.Stable(entries{to.cells[start:end], to.values[start:end]})
		}
		start = end
	}
	return to
}

// merged adds up the sorted entries that share a cell, as SciPy does.
func (e entries) merged() entries {
	kept := 0
	for i, cell := range e.cells {
		if kept > 0 && cell == e.cells[kept-1] {
			e.values[kept-1] += e.values[i]
		} else {
			e.cells[kept], e.values[kept] = cell, e.values[i]
			kept++
		}
	}
	return entries{e.cells[:kept], e.values[:kept]}
}

func (e entries) Len() int           { return len(e.cells) }
func (e entries) Less(i, j int) bool { return e.cells[i] < e.cells[j] }
func (e entries) Swap(i, j int) {
	e.cells[i], e.cells[j], e.values[i], e.values[j] = e.cells[j], e.cells[i], e.values[j], e.values[i]
}
