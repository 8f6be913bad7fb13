package operator

import (
	"slices"
)

// tiled is a sparse matrix laid out for fast products, in both directions. It is cut into tiles
// so small that what one meets of both vectors stays in the cache. Within a tile the rows
// go eight at a time, in order of their length, so that the processor foresees where each ends.
type tiled []tile

// A tile counts its rows and columns from its corner.
type tile struct {
	row, col int
	// A group is eight rows with equally many entries. In index it has their length, the eight rows,
	// and then their columns in turn. A single entry has its row and its column there.
	groups, singles int
	index           []uint16
	value           []float64
}

const (
	groupRows, tileRows = 8, 2048
	// A tile is from 2¹² to 2¹⁵ columns wide: the least at which a row has about fullRun entries in it.
	leastTileBits, mostTileBits, fullRun = 12, 15, 16
)

func (m tiled) apply(dst, x []float64) {
	clear(dst)
	for i := range m {
		applyTile(&m[i], &dst[m[i].row], &x[m[i].col])
	}
}

func (m tiled) adjoint(dst, y []float64) {
	clear(dst)
	for i := range m {
		adjointTile(&m[i], &y[m[i].row], &dst[m[i].col])
	}
}

// roundTrip adds A x to y and sets back to Aᵀ y, for one band of rows at a time.
func (m tiled) roundTrip(x, y, back []float64) {
	clear(back)
	first := 0
	for i := range m {
		if applyTile(&m[i], &y[m[i].row], &x[m[i].col]); i+1 == len(m) || m[i+1].row != m[i].row {
			for ; first <= i; first++ {
				adjointTile(&m[first], &y[m[first].row], &back[m[first].col])
			}
		}
	}
}

// A run is the entries of one row that lie in one tile.
type run struct {
	first       int
	tile        uint32
	row, length uint16
}

// newTiled lays out s. It panics if s is malformed, for the products check nothing.
func newTiled(s *Sparse) (m tiled) {
	rows, cols := s.Dims()
	bits := leastTileBits
	for bits < mostTileBits && float64(len(s.Index))*float64(int(1)<<bits) < fullRun*float64(rows)*float64(cols) {
		bits++
	}
	var runs, spare []run
	// No entry takes more than two places of the index.
	index, value := make([]uint16, 2*len(s.Index)), make([]float64, len(s.Index))
	for top := 0; top < rows; top += tileRows {
		var longest int
		runs, longest = s.runs(runs, top, min(top+tileRows, rows), bits)
		spare = slices.Grow(spare[:0], len(runs))[:len(runs)]
		sortRuns(spare, runs, longest+1, func(r run) int { return longest - int(r.length) })
		starts := sortRuns(runs, spare, cols>>bits+1, func(r run) int { return int(r.tile) })
		for k, from := 0, 0; k < len(starts); k++ {
			if from < starts[k] {
				t := tile{row: top, col: k << bits, index: index, value: value}
				t.fill(s, runs[from:starts[k]])
				m, index, value, from = append(m, t), index[len(t.index):], value[len(t.value):], starts[k]
			}
		}
	}
	return m
}

// runs overwrites a list with the runs of the rows from top to before bottom.
func (s *Sparse) runs(runs []run, top, bottom, bits int) (_ []run, longest int) {
	count := s.Start[bottom] - s.Start[top]
	runs, last := slices.Grow(runs[:0], count)[:count], -1
	for i := top; i < bottom; i++ {
		index, _ := s.Row(i)
		before, length, at := int32(-1), 0, s.Start[i]
		for k, col := range index {
			if uint(col) >= uint(s.Cols) {
				panic("operator: an entry lies outside a sparse matrix")
			}
			same := 0 // a number, since a branch on it could not be foreseen
			if ((col^before)|int32(length))>>(bits&31) == 0 {
				same = 1
			}
			last, length = last+1-same, length&-same+1
			runs[last] = run{at + k + 1 - length, uint32(col >> (bits & 31)), uint16(i - top), uint16(length)}
			before, longest = col, max(longest, length)
		}
	}
	return runs[:last+1], longest
}

// sortRuns is a stable sort by a key below keys. It returns where each key's runs end.
func sortRuns(dst, runs []run, keys int, key func(run) int) []int {
	next, total := make([]int, keys), 0
	for _, r := range runs {
		next[key(r)]++
	}
	for k, count := range next {
		next[k], total = total, total+count
	}
	for _, r := range runs {
		k := key(r)
		dst[next[k]] = r
		next[k]++
	}
	return next
}

// fill stores runs that are sorted from long to short, and cuts t's arrays to what they take.
func (t *tile) fill(s *Sparse, runs []run) {
	entries, grouped := 0, 0
	for i, r := range runs {
		entries += int(r.length)
		if i%groupRows == groupRows-1 && r.length > 1 {
			t.groups, grouped = t.groups+1, grouped+groupRows*int(r.length)
		}
	}
	t.singles = entries - grouped
	t.index, t.value = t.index[:(1+groupRows)*t.groups+grouped+2*t.singles], t.value[:entries]
	index, value := t.index, t.value
	for g := range t.groups {
		group := runs[groupRows*g:][:groupRows]
		length := int(group[groupRows-1].length)
		index[0] = uint16(length)
		for lane := range group {
			r := &group[lane]
			index[1+lane] = r.row
			for k, col := range s.Index[r.first:][:length] {
				index[1+groupRows*(k+1)+lane], value[groupRows*k+lane] = uint16(int(col)-t.col), s.Value[r.first+k]
			}
			r.first, r.length = r.first+length, r.length-uint16(length)
		}
		index, value = index[1+groupRows*(length+1):], value[groupRows*length:]
	}
	at := 0
	for _, r := range runs {
		for k := r.first; k < r.first+int(r.length); k++ {
			index[2*at], index[2*at+1], value[at] = r.row, uint16(int(s.Index[k])-t.col), s.Value[k]
			at++
		}
	}
}
