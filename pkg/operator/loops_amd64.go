package operator

// combineWide is combine for at least 4 outputs and one term. It checks nothing.
//
//go:noescape
func combineWide(dst *float64, length int, src, weights *float64, index *int32, terms, stride int)

// projectWide and backProjectWide take a multiple of four pixels of a row, whose first shadow begins at edge.
//
//go:noescape
func projectWide(v *view, edge float64, pixels []float64, detectors *float64)

//go:noescape
func backProjectWide(v *view, edge float64, pixels []float64, detectors *float64)

// applyTile adds the tile times byCol to byRow, and adjointTile its transpose times byRow to byCol.
//
//go:noescape
func applyTile(t *tile, byRow, byCol *float64)

//go:noescape
func adjointTile(t *tile, byRow, byCol *float64)
