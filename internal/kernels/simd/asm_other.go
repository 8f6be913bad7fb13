//go:build !amd64

package simd

// Enabled is false on these processors, so nothing calls the functions below.

func dot(_, _ []float64) float64                                { panic("unreachable") }
func axpy(_ float64, _, _ []float64)                            { panic("unreachable") }
func copyBlock(_ *float64, _ int, _ *float64, _, _, _ int)      { panic("unreachable") }
func transposeFours(_ *float64, _ int, _ *float64, _, _, _ int) { panic("unreachable") }
