//go:build !linux

package machine

func ulimit() float64 { return 0 }
