//go:build !amd64

package simd

import "gonum.org/v1/gonum/blas/blas64"

// Enabled is false on these processors, so nothing calls the functions below.

func roundTrip(_ blas64.General, _, _, _ []float64) bool        { panic("unreachable") }
func dot(_, _ []float64) float64                                { panic("unreachable") }
func axpy(_ float64, _, _ []float64)                            { panic("unreachable") }
func mul(_, _, _ []float64)                                     { panic("unreachable") }
func copyBlock(_ *float64, _ int, _ *float64, _, _, _ int)      { panic("unreachable") }
func transposeFours(_ *float64, _ int, _ *float64, _, _, _ int) { panic("unreachable") }
