package simplex

import "github.com/bip/bip/internal/kernels/simd"

// dotFours is dotSized on the first so many entries.
func dotFours(a, b []float64) (done int, sum, size float64) {
	if done = len(a) &^ 3; !simd.Enabled {
		return 0, 0, 0
	}
	sum, size = dotAVX(&a[0], &b[0], done)
	return done, sum, size
}

// addFours is addSized on the first so many entries.
func addFours(sum, size []float64, by float64, line []float64) (done int) {
	if done = len(line) &^ 3; !simd.Enabled {
		return 0
	}
	addAVX(&sum[0], &size[0], &line[0], by, done)
	return done
}

// The counts are positive multiples of 4.

//go:noescape
func dotAVX(a, b *float64, count int) (sum, size float64)

//go:noescape
func addAVX(sum, size, line *float64, by float64, count int)
