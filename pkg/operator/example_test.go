package operator_test

import (
	"fmt"

	"github.com/bip/bip/pkg/operator"
)

func Example() {
	blur, err := operator.NewConvolution([]float64{1, 2, 3}, operator.Vector(3), operator.Vector(5), operator.Zero)
	if err != nil {
		panic(err)
	}
	slopes := operator.Multiply(operator.Differences{Shape: operator.Vector(5), Order: 1}, blur)

	spike := []float64{0, 0, 1, 0, 0}
	blurred, steps := make([]float64, 5), make([]float64, 4)
	blur.Apply(blurred, spike)
	slopes.Apply(steps, spike)
	fmt.Println(blurred, steps)
	// Output: [0 1 2 3 0] [1 1 1 -3]
}
