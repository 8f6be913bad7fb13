package risk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/study"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The posterior mean is y/2, so its bias is -3/2 and its variance ¼.
func ExampleExact() {
	s := check(study.Parse([]byte(`
unknowns: {x: {}}
data: {y: 0}
likelihood: y ~ normal(x, 1)
prior: {x: "normal(0, 1)"}
analyses: {risk: {truth: {x: 3}}}`), "shrinkage.yaml", study.Changes{}))
	joint := check(check(model.Parse(s)).Joint(nil))
	for estimator, r := range check(risk.Exact(context.Background(), joint, check(risk.OptionsOf(joint)))) {
		fmt.Printf("%s: MSE %.2f\n", risk.Estimator(estimator), r.MSE)
	}
	// Output:
	// least_squares: MSE 1.00
	// map: MSE 2.50
	// posterior_mean: MSE 2.50
}
