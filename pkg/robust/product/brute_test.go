package product_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/product"
)

var trials = flag.Int("trials", 15, "the number of random studies that are checked by brute force")

// With only the means fixed, each extreme marginal has two atoms. Trying them all on a
// grid gives the range for integers, and an inner bound otherwise.
func TestAgainstBruteForce(t *testing.T) {
	const top = 8
	for trial := range *trials {
		random := rand.New(rand.NewPCG(uint64(trial), 1))
		pick := func(list ...string) string {
			text := list[random.IntN(len(list))]
			for strings.Contains(text, "?") {
				text = strings.Replace(text, "?", fmt.Sprintf("%.3f", 0.2+random.Float64()), 1)
			}
			return text
		}
		kind, means := pick("", "", " integer"), [3]float64{}
		s := many(3, fmt.Sprint("0 ", top, kind), "x# >= 0", pick(
			"P[?*x1 + ?*x2 + ?*x3 >= 9*?]", "P[x1*x2 - ?*x3^2 > 9*?]", "E[sin(?*x1 + ?*x2)*cos(?*x3 - x1)]", "E[max(?*x1, ?*x2) - abs(x3 - ?*x1)]",
			"P[abs(x1 - x2) <= ? and x3 > 5*?]", "E[exp(-?*(x1 - x2)^2)*sqrt(1 + x3)]", "E[x1 - x2]"))
		for i := range means {
			means[i] = float64(9+2*random.IntN(20)) / 8
			s.constraints += fmt.Sprintf("; E[x%d] = %v", i+1, means[i])
		}
		s.constraints += pick("", "", "; x1 + x2 <= 12.5 + ?")
		s.likelihood, s.data = pick("", "", "y ~ normal(x1 + ?*x3, 2*?)", "y ~ normal(x2*?, 0.05*?)", "y ~ poisson(0.1 + x1*x2*?)"), "y: 4"
		p := s.problem(t)
		r := solve(t, p, robust.Options{})
		lower, upper := bruteForce(p, means, top)
		slack := 1e-5 * max(math.Abs(lower), math.Abs(upper))
		if !(r.Lower.Value <= lower+slack && r.Upper.Value >= upper-slack) || r.Lower.Outer > lower+slack/1e4 || r.Upper.Outer < upper-slack/1e4 ||
			kind != "" && (r.Lower.Value < lower-slack || r.Upper.Value > upper+slack) {
			t.Errorf("trial %d: got %v (%s) to %v (%s); brute force gives %v to %v\n%v", trial, r.Lower.Value, r.Lower.Status, r.Upper.Value, r.Upper.Status, lower, upper, s)
		}
	}
}

func bruteForce(p product.Problem, means [3]float64, top int) (lower, upper float64) {
	type pair struct{ at, weight [2]float64 }
	var pairs [3][]pair
	for i, mean := range means {
		for low := 0.0; low < mean; low++ {
			for high := float64(top); high > mean; high-- {
				pairs[i] = append(pairs[i], pair{[2]float64{low, high}, [2]float64{(high - mean) / (high - low), (mean - low) / (high - low)}})
			}
		}
	}
	support := p.Graph.All(p.Class.Support)
	f := p.Graph.Tape(support, p.Quantity, p.LogLikelihood).Evaluator()
	lower, upper = math.Inf(1), math.Inf(-1)
	for _, a := range pairs[0] {
		for _, b := range pairs[1] {
			for _, c := range pairs[2] {
				sum, total, shift, allowed := 0.0, 0.0, math.Inf(-1), true
				for k := range 8 {
					out := f.At([]float64{a.at[k&1], b.at[k>>1&1], c.at[k>>2]})
					if allowed = allowed && out[0] == 1; out[2] > shift {
						sum, total, shift = sum*math.Exp(shift-out[2]), total*math.Exp(shift-out[2]), out[2]
					}
					w := a.weight[k&1] * b.weight[k>>1&1] * c.weight[k>>2] * math.Exp(out[2]-shift)
					sum, total = sum+w*out[1], total+w
				}
				if allowed {
					lower, upper = min(lower, sum/total), max(upper, sum/total)
				}
			}
		}
	}
	return lower, upper
}
