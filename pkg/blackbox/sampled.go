package blackbox

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust"
)

// useSamples gives the sides that have not settled the best priors on the points of the real calls. A
// spline rings beside a jump that no border follows, and may have drawn every round away from the jump itself.
// It needs one call that takes all the variables, and a class in which atoms can be placed singly.
func (s *search) useSamples() error {
	class, site := constraints.Of(s.question.Constraints), s.emulator.sites[0]
	if len(s.emulator.sites) > 1 || site.dim() < site.all || !s.question.Discrete() || class.Independence != nil || class.Shapes != nil {
		return nil
	}
	samples := slices.Concat(site.Survey, site.Local)
	points := make([][]float64, len(samples))
	for i, known := range samples {
		points[i] = site.lift(known.X)
	}

	// The only variable is the number of a sample.
	g := formula.NewGraph([]formula.Variable{{Name: "sample", Range: interval.Interval{Hi: float64(len(samples) - 1)}, Integer: true}})
	replaced := map[formula.Node]formula.Node{}
	tabulate := func(n formula.Node, at func(sample int) float64) {
		values := make(column, len(samples))
		for i := range values {
			values[i] = at(i)
		}
		replaced[n] = g.Call(&values, g.Var(0))
	}
	for j := range site.all {
		tabulate(s.question.Graph.Var(j), func(i int) float64 { return points[i][j] })
	}
	for k, output := range site.call.Outputs {
		tabulate(output, func(i int) float64 { return samples[i].Y[k] })
	}
	options := bounds.Options{Options: robust.Options{Tolerance: s.tolerance(), Seed: s.options.Seed, Only: s.open(), TrustCalls: true}}
	found, err := bounds.Solve(newProxy(s.question, g, replaced, false).Question, options)
	if err != nil || found.Conflict != nil {
		return nil //nolint:nilerr // the sides keep what they have
	}
	for i, claim := range [2]robust.Bound{found.Lower, found.Upper} {
		for n, a := range claim.Witness {
			claim.Witness[n].At = points[int(a.At[0])]
		}
		if e := &s.Ends[i]; !e.Done && claim.Witness != nil {
			claim.Outer = math.NaN()
			if actual, admissible := confirm(s.question, claim, s.LogThreshold, s.slack(e)); admissible && !(float64(2*i-1)*(actual.Value-e.Best.Value) < 0) {
				e.Best = actual
			}
		}
	}
	return s.model.Err()
}

// A column is a [formula.Function] of a whole number, which picks one of its values.
type column []float64

func (c *column) Value(args []float64) float64 { return (*c)[int(math.Round(args[0]))] }

func (*column) Expand(_ taylor.Space, jet taylor.Quadratic, _ []taylor.Quadratic) { clear(jet) }

func (c *column) Enclose(args []interval.Interval) interval.Interval {
	picked := args[0].Intersect(interval.Interval{Hi: float64(len(*c) - 1)})
	if picked.IsEmpty() {
		return picked
	}
	values := (*c)[int(math.Round(picked.Lo)) : int(math.Round(picked.Hi))+1]
	return interval.Interval{Lo: floats.Min(values), Hi: floats.Max(values)}
}

func (c *column) Model(_ taylor.Space, _ *taylor.Model, _ []*taylor.Model, ranges []interval.Interval) interval.Interval {
	return c.Enclose(ranges)
}

func (*column) Singular() bool { return false }

func (*column) Cost() int { return 1 }
