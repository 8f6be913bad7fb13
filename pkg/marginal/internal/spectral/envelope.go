package spectral

import (
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// A stretch is the indices from one up to another.
type stretch struct{ from, to int }

func (s stretch) len() int { return max(0, s.to-s.from) }

// strip is the number of a product's rows, or columns, that are taken together.
const strip = 128

// An envelope says where one factor of a product may be other than 0. A banded model and a
// triangular root leave most of a product's work undone.
type envelope struct {
	// outer counts its rows, or columns if it is summed down them, and inner the terms of a sum.
	outer, inner int
	downwards    bool
	// used holds, for each strip, the terms that count.
	used []stretch
}

func newEnvelope(x *mat.Dense, downwards bool) envelope {
	rows, cols := x.Dims()
	e := envelope{outer: rows, inner: cols, downwards: downwards}
	if downwards {
		e.outer, e.inner = cols, rows
	}
	e.used = slices.Repeat([]stretch{{e.inner, 0}}, (e.outer+strip-1)/strip)
	for i := range rows {
		row := x.RawRowView(i)
		first, end := slices.IndexFunc(row, isNotZero), cols
		if first < 0 {
			continue
		}
		for row[end-1] == 0 {
			end--
		}
		outer, inner := stretch{i, i + 1}, stretch{first, end}
		if downwards {
			outer, inner = inner, outer
		}
		for k := outer.from / strip; k*strip < outer.to; k++ {
			e.used[k] = stretch{min(e.used[k].from, inner.from), max(e.used[k].to, inner.to)}
		}
	}
	return e
}

func (e envelope) strip(k int) stretch { return stretch{k * strip, min((k+1)*strip, e.outer)} }

// part returns a block of a matrix that has the factor's shape.
func (e envelope) part(x *mat.Dense, outer, inner stretch) blas64.General {
	if e.downwards {
		outer, inner = inner, outer
	}
	return x.Slice(outer.from, outer.to, inner.from, inner.to).(*mat.Dense).RawMatrix()
}

// A tile is a block of a product, and the terms that it needs.
type tile struct{ rows, cols, inner stretch }

// tiles covers all of a product that may be other than 0. One tile is quicker unless they save much.
func tiles(left, right envelope) (all []tile) {
	work := 0
	for i, a := range left.used {
		for j, b := range right.used {
			if t := (tile{left.strip(i), right.strip(j), stretch{max(a.from, b.from), min(a.to, b.to)}}); t.inner.len() > 0 {
				all, work = append(all, t), work+t.rows.len()*t.cols.len()*t.inner.len()
			}
		}
	}
	if 2*work > left.outer*right.outer*left.inner {
		return []tile{{stretch{0, left.outer}, stretch{0, right.outer}, stretch{0, left.inner}}}
	}
	return all
}
