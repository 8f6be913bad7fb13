//go:build !amd64

package array

var assembly map[operation]kernel

const accelerated = false
