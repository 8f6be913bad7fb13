package operator

import "github.com/bip/bip/internal/kernels/simd"

// lanes is the number of elements in a register of the assembly.
const lanes = 4

// combine sets dst[i] to the sum of weights[k]·src[index[k]·stride + i]. The indices rise.
func combine(dst, src, weights []float64, index []int32, stride int) {
	if !simd.Enabled || len(dst) < lanes || len(index) == 0 {
		clear(dst)
		for k, at := range index {
			simd.Axpy(weights[k], src[int(at)*stride:][:len(dst)], dst)
		}
		return
	}
	_, _, _ = src[index[0]], src[int(index[len(index)-1])*stride+len(dst)-1], weights[len(index)-1]
	combineWide(&dst[0], len(dst), &src[0], &weights[0], &index[0], len(index), stride)
}
