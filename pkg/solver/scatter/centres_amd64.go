package scatter

import "github.com/bip/bip/internal/kernels/simd"

// measureFours is measure on the first so many centres.
func (c *centres) measureFours(cubes, x []float64) (done int) {
	if done = len(cubes) &^ 3; !simd.Enabled || done == 0 {
		return 0
	}
	measureAVX(&cubes[0], &c.distances[0], &c.offsets[0][0], &c.coordinates[0][0], &x[0], len(c.offsets), len(c.distances), done)
	return done
}

// measureAVX takes dim rows of offsets and of coordinates, stride apart. The count is a positive multiple of 4.
//
//go:noescape
func measureAVX(cubes, distances, offsets, coordinates, x *float64, dim, stride, count int)
