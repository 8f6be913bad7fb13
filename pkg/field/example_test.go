package field_test

import (
	"fmt"
	"log"

	"github.com/bip/bip/pkg/field"
)

// A GMRF on a line is a random walk that is tied to zero at both ends.
func Example() {
	c, err := field.GMRF(field.Grid{Size: 3}).Covariance([]float64{1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Variances())
	// Output: [0.75 1 0.75]
}
