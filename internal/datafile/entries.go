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

// sorted returns the entries row by row, and may reuse their memory. That is quicker if they
// run by columns.
func (e entries) sorted(rows, columns int, byColumns bool) entries {
	if slices.IsSorted(e.cells) {
		return e
	}
	spare := entries{machine.Make[float64](e.Len()), machine.Make[float64](e.Len())}
	if !byColumns {
		e.spread(spare, columns, func(cell float64) int { return int(cell) % columns })
		e, spare = spare, e
	}
	// That leaves each band in order, unless it has several rows.
	start := int32(0)
	for _, end := range e.spread(spare, rows, func(cell float64) int { return int(cell) / columns }) {
		if !slices.IsSorted(spare.cells[start:end]) {
			sort.Stable(entries{spare.cells[start:end], spare.values[start:end]})
		}
		start = end
	}
	return spare
}

// spread is a counting sort by a key below keys, and returns where each band ends. A band is
// one key, or several if there are more keys than entries.
func (e entries) spread(to entries, keys int, key func(cell float64) int) (ends []int32) {
	shift := bits.Len(uint(keys / (e.Len() + 1)))
	ends = make([]int32, keys>>shift+2)
	for _, cell := range e.cells {
		ends[key(cell)>>shift+1]++
	}
	for i := range ends[1:] {
		ends[i+1] += ends[i]
	}
	for i, cell := range e.cells {
		at := &ends[key(cell)>>shift]
		to.cells[*at], to.values[*at] = cell, e.values[i]
		*at++
	}
	return ends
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
