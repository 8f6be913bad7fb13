package posterior

import (
	"testing"

	"github.com/bip/bip/internal/modeltest"
)

// BenchmarkSolve times whole analyses.
func BenchmarkSolve(b *testing.B) {
	const decay = `
data:
  t: [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5, 6]
  y: [23, 15, 10, 12, 12, 4, 3, 10, 2, 4, 2, 1]
unknowns: {a: {range: [0, inf]}, k: {}}
likelihood: y ~ poisson(a*exp(-k*t))
prior: {a: "normal(30, 5)", k: "normal(0.5, 0.1)"}`
	for name, c := range map[string]struct {
		text string
		Options
	}{
		"quadrature": {decay, Options{}},
		"nuts":       {decay, Options{Method: "nuts"}},
		"brief":      {decay, Options{Method: "nuts", Brief: true}},
		"modes":      {unequalModes, Options{}},
	} {
		b.Run(name, func(b *testing.B) {
			j := modeltest.Joint(c.text)
			for b.Loop() {
				if _, err := Solve(b.Context(), j, c.Options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
