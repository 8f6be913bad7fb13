//go:build !amd64

package simplex

func dotFours(_, _ []float64) (done int, sum, size float64) { return 0, 0, 0 }

func addFours(_, _ []float64, _ float64, _ []float64) (done int) { return 0 }
