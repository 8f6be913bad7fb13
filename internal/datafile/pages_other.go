//go:build !linux

package datafile

func makeLarge[T any](n int) []T { return make([]T, n) }
