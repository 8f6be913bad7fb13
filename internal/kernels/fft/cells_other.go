//go:build !amd64

package fft

// simd.Enabled is false on these processors, so nothing calls the functions below.

func (*pass) runVectors(_, _ *float64)                               { panic("unreachable") }
func mixVectors(_ int, _, _, _ *float64, _ *weights, _, _, _, _ int) { panic("unreachable") }
func mulVectors(_ int, _, _, _, _, _, _ *float64, _ int, _ bool)     { panic("unreachable") }
