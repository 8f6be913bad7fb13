package taylor_test

import (
	"fmt"

	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
)

// On [-0.1, 0.1], exp(x) is within 0.1³·exp(0.1)/6 of 1 + x + x²/2.
func Example() {
	space, side := taylor.NewSpace(1), interval.Interval{Lo: -0.1, Hi: 0.1}
	models := space.Models(2)
	x, exp := &models[0], &models[1]
	space.Variable(x, 0, side)
	space.Exp(exp, x, side)
	fmt.Printf("%.3g ± %.3g\n", exp.Poly, exp.Rem)
	// Output: [1 0.1 0.005] ± 0.000184
}
