//go:build !amd64

package scatter

func (*centres) measureFours(_, _ []float64) (done int) { return 0 }
