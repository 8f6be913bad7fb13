package marginal_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/marginal"
)

// blurred returns a study of a blurred box, with one row or as many rows as columns.
func blurred(rows, cols int, quantity string) string {
	random := rand.New(rand.NewPCG(1, 1))
	edge := func(i, n int) float64 { return (math.Erf(float64(i-n/4)/2) - math.Erf(float64(i-n/2)/2)) / 2 }
	y := make([]float64, rows*cols)
	for i := range y {
		if y[i] = edge(i%cols, cols); rows > 1 {
			y[i] *= edge(i/cols, rows)
		}
		y[i] += 0.05 * random.NormFloat64()
	}
	size, kernel := fmt.Sprint(cols), "[0.06, 0.24, 0.4, 0.24, 0.06]"
	if rows > 1 {
		size, kernel = fmt.Sprintf("[%d, %d]", rows, cols), "[[0.05, 0.12, 0.05], [0.12, 0.32, 0.12], [0.05, 0.12, 0.05]]"
	}
	return strings.NewReplacer("SIZE", size, "KERNEL", kernel, "DATA", list(y), "QUANTITY", quantity).Replace(`
unknowns: {u: {size: SIZE}, delta: {range: [1, 10000]}}
models: {G: {convolution: KERNEL}}
data: {y: DATA}
likelihood: y ~ normal(G(u), 0.05)
prior: {u: gmrf(delta)}
constraints: {scale: "E[log10(delta)] = 2", spread: "E[(log10(delta) - 2)^2] <= 0.04"}
quantities: {q: "QUANTITY"}`)
}

func BenchmarkBand(b *testing.B) {
	for _, c := range []struct {
		rows, cols int
		quantity   string
	}{{1, 128, "E[u]"}, {1, 128, "P[u > 0.5]"}, {1, 128, "SD[u]"}, {1, 128, "quantile(u, 0.95)"}, {32, 32, "E[u]"}} {
		b.Run(fmt.Sprintf("%dx%d %s", c.rows, c.cols, c.quantity), func(b *testing.B) {
			for b.Loop() {
				s := divide(b, blurred(c.rows, c.cols, c.quantity))
				band := must.Get(s.Band(0, must.Get(s.Reduce(b.Context())), marginal.Variation{}))
				certified := 0.0
				for i := range c.rows * c.cols {
					if r := must.Get(bounds.Solve(band.Question(i), band.Options)); r.Lower.Status == "certified" && r.Upper.Status == "certified" {
						certified++
					}
				}
				b.ReportMetric(certified/float64(c.rows*c.cols), "certified")
			}
		})
	}
}
