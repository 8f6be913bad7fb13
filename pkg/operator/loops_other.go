//go:build !amd64

package operator

func combineWide(_ *float64, _ int, _, _ *float64, _ *int32, _, _ int) { panic("unreachable") }
func applyTile(_ *tile, _, _ *float64)                                 { panic("unreachable") }
func adjointTile(_ *tile, _, _ *float64)                               { panic("unreachable") }
func projectWide(_ *view, _ float64, _ []float64, _ *float64)          { panic("unreachable") }
func backProjectWide(_ *view, _ float64, _ []float64, _ *float64)      { panic("unreachable") }
