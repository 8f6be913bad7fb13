package operator

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/bip/bip/internal/kernels/simd"
)

// Sparse is a matrix in compressed rows: row i has Value[k] in column Index[k], for k from
// Start[i] up to Start[i+1]. Columns rise along a row.
//
// Its first product may lay out a second copy for speed, so it must not be changed after that.
type Sparse struct {
	Cols  int
	Start []int
	Index []int32
	Value []float64

	layOut sync.Once
	tiles  tiled
}

// Entry is one entry of a matrix, counted from 0.
type Entry struct {
	Row, Col int
	Value    float64
}

// NewSparse returns the matrix with the given entries, in any order. Repeated entries add up.
func NewSparse(rows, cols int, entries []Entry) (*Sparse, error) {
	if rows < 0 || cols < 0 || cols > math.MaxInt32 {
		return nil, fmt.Errorf("a sparse matrix cannot be %d × %d", rows, cols)
	}
	for _, e := range entries {
		if e.Row < 0 || e.Row >= rows || e.Col < 0 || e.Col >= cols {
			return nil, fmt.Errorf("entry (%d, %d) is outside a %d × %d matrix", e.Row, e.Col, rows, cols)
		}
	}
	sorted := slices.Clone(entries)
	slices.SortStableFunc(sorted, func(a, b Entry) int { return cmp.Compare(a.Row, b.Row) })
	return byRows(rows, cols, func(i int, add func(int, float64)) {
		for ; len(sorted) > 0 && sorted[0].Row == i; sorted = sorted[1:] {
			add(sorted[0].Col, sorted[0].Value)
		}
	}), nil
}

// byRows builds a matrix from the terms of each row in turn. Terms in one column add up, and
// zeros are left out.
func byRows(rows, cols int, row func(i int, add func(col int, value float64))) *Sparse {
	s := &Sparse{Cols: cols, Start: make([]int, rows+1)}
	sums, seen := make([]float64, cols), make([]bool, cols)
	var used []int32
	add := func(col int, value float64) {
		if !seen[col] {
			seen[col], used = true, append(used, int32(col))
		}
		sums[col] += value
	}
	for i := range rows {
		row(i, add)
		slices.Sort(used)
		for _, col := range used {
			if sums[col] != 0 {
				s.Index, s.Value = append(s.Index, col), append(s.Value, sums[col])
			}
			sums[col], seen[col] = 0, false
		}
		s.Start[i+1], used = len(s.Index), used[:0]
	}
	return s
}

// Dims returns the size of the matrix.
func (s *Sparse) Dims() (rows, cols int) { return len(s.Start) - 1, s.Cols }

// Row returns the columns and values stored for row i. They are the matrix's own.
func (s *Sparse) Row(i int) (index []int32, value []float64) {
	from, to := s.Start[i], s.Start[i+1]
	return s.Index[from:to], s.Value[from:to]
}

func (s *Sparse) tiled() tiled {
	s.layOut.Do(func() { s.tiles = newTiled(s) })
	return s.tiles
}

// Apply sets dst to A x.
func (s *Sparse) Apply(dst, x []float64) {
	mustFit(len(s.Start)-1, s.Cols, dst, x)
	if simd.Enabled {
		s.tiled().apply(dst, x)
		return
	}
	for i := range dst {
		index, value := s.Row(i)
		sum := 0.0
		for k, col := range index {
			sum += value[k] * x[col]
		}
		dst[i] = sum
	}
}

// Adjoint sets dst to Aᵀ y.
func (s *Sparse) Adjoint(dst, y []float64) {
	mustFit(len(s.Start)-1, s.Cols, y, dst)
	if simd.Enabled {
		s.tiled().adjoint(dst, y)
		return
	}
	clear(dst)
	for i, weight := range y {
		index, value := s.Row(i)
		for k, col := range index {
			dst[col] += weight * value[k]
		}
	}
}

// Transposed returns Aᵀ, stored by its own rows.
func (s *Sparse) Transposed() *Sparse {
	rows, cols := s.Dims()
	t := &Sparse{Cols: rows, Start: make([]int, cols+1), Index: make([]int32, len(s.Index)), Value: make([]float64, len(s.Value))}
	for _, col := range s.Index {
		t.Start[col+1]++
	}
	for j := range cols {
		t.Start[j+1] += t.Start[j]
	}
	next := slices.Clone(t.Start)
	for i := range rows {
		index, value := s.Row(i)
		for k, col := range index {
			t.Index[next[col]], t.Value[next[col]] = int32(i), value[k]
			next[col]++
		}
	}
	return t
}

// addRow passes on the terms of row i, each times a factor.
func (s *Sparse) addRow(i int, factor float64, add func(int, float64)) {
	index, value := s.Row(i)
	for k, col := range index {
		add(int(col), factor*value[k])
	}
}
