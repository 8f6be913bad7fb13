package insight_test

import (
	"fmt"

	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Markov's bound on P[x >= 4] is the mean over 4. The second moment adds nothing to it.
func Example() {
	s, _ := study.Parse([]byte(`
unknowns: {x: {range: [0, 10]}}
constraints: {mean: "E[x] <= 1", square: "E[x^2] <= 9"}
quantities: {tail: "P[x >= 4]"}
`), "markov.yaml", study.Changes{})
	m, _ := model.Compile(s)
	now, solve, _ := insight.Direct(m, 0)
	limits, _ := insight.Limits(m)
	for i, effect := range insight.Binding(now, limits, solve) {
		upper := effect.Ends[1]
		fmt.Printf("%s: binding %v, price %.3f, without %.4f\n", s.Constraints[i].Name, upper.Binding, upper.Price().Slope, effect.Without.Ends[1].Value)
	}
	// Output:
	// mean: binding true, price 0.250, without 0.5625
	// square: binding false, price 0.000, without 0.2500
}
