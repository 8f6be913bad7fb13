//go:build !amd64

package array

var assembly map[kind]kernel

const accelerated = false

func prefetch([]float64) {}

func whereAVX(_, _, _, _ []float64) { panic("unreachable") }

func scaledAddAVX(_, _, _ []float64, _ float64) { panic("unreachable") }
