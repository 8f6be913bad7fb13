package interval_test

import (
	"fmt"

	"github.com/bip/bip/pkg/interval"
)

func Example() {
	x := interval.Interval{Lo: -1, Hi: 6}
	fmt.Println(x.Sqr())                      // exact where float64 allows
	fmt.Println(interval.Point(3).Recip())    // rounded outward where not
	fmt.Println(x.Sin())                      // extremes inside count
	fmt.Println(x.Shift(-5).Log())            // the part inside the domain
	fmt.Println(x.Shift(-7).Sqrt().IsEmpty()) // none of it is
	// Output:
	// {0 36}
	// {0.3333333333333333 0.33333333333333337}
	// {-1 1}
	// {-Inf 0}
	// true
}
