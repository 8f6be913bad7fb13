//go:build !linux

package machine

// Make is make for a slice that may be large, and all of which will be used.
func Make[T any](n int) []T { return make([]T, n) }
