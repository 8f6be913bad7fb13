package elementary_test

import (
	"fmt"

	"github.com/bip/bip/pkg/interval/elementary"
)

// The kernels keep their relative accuracy at the ends of float64's range.
func Example() {
	fmt.Printf("%.6g\n", elementary.Exp(709.7))
	fmt.Printf("%.6g\n", elementary.Log(1e-310))
	fmt.Printf("%.6g\n", elementary.Softplus(-700))
	// Output:
	// 1.65498e+308
	// -713.801
	// 9.85968e-305
}
