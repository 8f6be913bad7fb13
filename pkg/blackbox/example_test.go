package blackbox_test

import (
	"fmt"
	"log"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

type shortfall struct{}

func (shortfall) Evaluate(args [][]float64) ([]float64, error) {
	return []float64{max(args[0][0]-120, 0)}, nil
}

// Scarf's bound is (√(20² + 20²) − 20)/2.
func Example() {
	s, err := study.Parse([]byte(`
unknowns: {demand: {range: [0, 1000]}}
models: {unmet: {external: warehouse}}
constraints: {mean: "E[demand] = 100", spread: "SD[demand] = 20"}
quantities: {shortfall: "E[unmet(demand)]"}`), "stock.yaml", study.Changes{})
	if err != nil {
		log.Fatal(err)
	}
	m, err := model.Compile(s)
	if err != nil {
		log.Fatal(err)
	}
	m.Use(map[string]model.Simulator{"unmet": shortfall{}})
	question, options, err := bounds.FromModel(m, 0)
	if err != nil {
		log.Fatal(err)
	}
	found, err := blackbox.Solve(m, question, options)
	fmt.Printf("%.4f %s %v\n", found.Upper.Value, found.Upper.Status, err)
	// Output: 4.1421 converged <nil>
}
