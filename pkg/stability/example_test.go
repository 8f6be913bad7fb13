package stability_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/stability"
	"github.com/bip/bip/pkg/study"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The two posteriors are normal with variance ½, and their means are ½ apart, so d² = 1 - exp(-1/16).
func ExampleExactHellinger() {
	observing := func(y string) *model.Joint {
		s := check(study.Parse([]byte(`
unknowns: {x: {}}
likelihood: y ~ normal(x, 1)
prior: {x: "normal(0, 1)"}`), "shift.yaml", study.Changes{Set: []string{"data.y=" + y}}))
		return check(check(model.Parse(s)).Joint(nil))
	}
	d := check(stability.ExactHellinger(context.Background(), observing("1"), observing("2")))
	fmt.Printf("%.6f\n", d.Value)
	// Output: 0.246144
}
