package array_test

import (
	"fmt"

	"github.com/bip/bip/pkg/formula/array"
)

func Example() {
	all := array.Span{Len: 3}
	residuals := array.Sub(array.Input(0, all), array.Const(1, 2, 3))
	squares := array.Sum(array.Mul(residuals, residuals))
	program := array.Compile(
		array.Output{Node: squares, Array: 1, Stride: 1},
		array.Output{Node: array.Pull(squares, array.Const(1), all), Array: 2, Stride: 1},
	)
	value, gradient := make([]float64, 1), make([]float64, 3)
	program.Machine(nil).Run([]float64{2, 2, 0}, value, gradient)
	fmt.Println(value, gradient)
	// Output: [10] [2 0 -6]
}
