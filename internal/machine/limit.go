package machine

import "runtime/debug"

// Limit returns the bytes of memory that this process may use.
func Limit() float64 {
	return systemLimit().least(float64(debug.SetMemoryLimit(-1)), "GOMEMLIMIT").bytes
}

// Heap returns the bytes that its objects take, with those that are yet to be collected.
func Heap() float64 { return heap() }
