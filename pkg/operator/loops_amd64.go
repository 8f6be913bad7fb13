package operator

// combineWide is combine for at least 4 outputs and one term. It checks nothing.
//
//go:noescape
func combineWide(dst *float64, length int, src, weights *float64, index *int32, terms, stride int)

// sparseRows is [Sparse.Apply], given a start for each row and one more, and a value for each
// index. It reports false if a start or an index is out of range.
//
//go:noescape
func sparseRows(dst, x []float64, start []int, index []int32, value []float64) (ok bool)

// castWide is [view.shadow] for count pixels, four at a time, in a row whose first shadow begins at edge.
//
//go:noescape
func castWide(s *strip, v *view, edge, col float64, count int)
