package robust_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/studytest"
)

var problems = flag.Uint64("problems", 60, "how many random problems each property test tries")

// randomProblem is a moment problem whose limits come from a known prior.
type randomProblem struct {
	spec
	*rand.Rand
	member []robust.Atom
}

func newRandomProblem(t *testing.T, seed uint64) randomProblem {
	p := randomProblem{Rand: rand.New(rand.NewPCG(seed, 2))}
	names := []string{"x", "z", "u"}[:[]int{1, 1, 1, 2, 2, 3}[p.IntN(6)]]
	var unknowns []string
	for _, name := range names {
		if p.IntN(6) == 0 {
			unknowns = append(unknowns, name+" -4 7 integer")
		} else {
			unknowns = append(unknowns, fmt.Sprintf("%s %d %d", name, -1-p.IntN(3), 2+p.IntN(3)))
		}
	}
	p.unknowns = strings.Join(unknowns, "; ")
	fill := func(patterns ...string) string {
		c := fmt.Sprintf("%.1f", 2*p.Float64()-0.7)
		return strings.NewReplacer("A", names[p.IntN(len(names))], "B", names[p.IntN(len(names))], "C", c).Replace(patterns[p.IntN(len(patterns))])
	}
	statistic := func() string {
		return fill("E[A]", "E[A]", "E[A^2]", "E[A*B]", "E[A^3]", "E[abs(A - C)]", "E[exp(A/2)]", "E[sin(2*A + B)]", "E[max(A, B*C)]",
			"E[logistic(A - 2*B)]", "E[sqrt(A + 4)]", "P[A <= C]", "P[A > C]", "P[A + B >= C]", "P[A*B < C + 0.75]", "P[C < A <= 1.5]")
	}
	p.quantity = statistic()
	if p.IntN(3) > 0 {
		p.data = fmt.Sprintf("y: [%.2f, %.2f, %.2f], k: [0, 1, 1], t: [-1, 0.5, 2]", p.NormFloat64(), p.NormFloat64(), p.NormFloat64())
		p.likelihood = fill("y ~ normal(A, 2)", "y ~ normal(A + B*t, 1)", "y ~ normal(A, 0.1)", "y ~ laplace(A, 1)", "y ~ cauchy(A, exp(B/3))",
			"k ~ poisson(exp(A/2))", "k ~ bernoulli(logistic(A + B*t))")
	}
	g := p.problem(t).Graph
	var support formula.Node = -1
	var list []string
	if len(names) > 1 && p.IntN(3) == 0 {
		list = append(list, fill("x + z <= 2.5", "x^2 + z^2 <= 6", "x > z - 2"))
		s := spec{p.unknowns, list[0], "E[x]", "", ""}.problem(t)
		g, support = s.Graph, constraints.Of(s.Constraints).Support[0]
	}
	p.member = p.atoms(g, support, 40)
	for range 1 + p.IntN(4) {
		text := statistic()
		s := spec{p.unknowns, "", text, "", ""}.problem(t)
		value, _ := studytest.Mean(s.Graph, p.member, s.Quantity, s.LogLikelihood)
		if text[0] == 'P' && (value == 0 || value > 0.999) {
			continue
		}
		slack := 0.1 * p.Float64() * math.Abs(value)
		list = append(list, []string{
			fmt.Sprintf("%s = %v", text, value), fmt.Sprintf("%s = %v", text, value), fmt.Sprintf("%s <= %v", text, value+slack),
			fmt.Sprintf("%s >= %v", text, value-slack), fmt.Sprintf("%v <= %s <= %v", value-slack, text, value+slack),
		}[p.IntN(5)])
	}
	p.constraints = strings.Join(list, "; ")
	return p
}

// atoms draws equal atoms from the ranges, within the support unless it is negative.
func (p randomProblem) atoms(g *formula.Graph, support formula.Node, count int) []robust.Atom {
	var atoms []robust.Atom
	for len(atoms) < count {
		x := make([]float64, len(g.Domain()))
		for i, v := range g.Domain() {
			if x[i] = v.Range.Lo + p.Float64()*v.Range.Width(); v.Integer {
				x[i] = math.Round(x[i])
			}
		}
		if support < 0 || g.Tape(support).Evaluator().At(x)[0] == 1 {
			atoms = append(atoms, robust.Atom{Weight: 1 / float64(count), At: x})
		}
	}
	return atoms
}

func TestRandomProblemsAreCertified(t *testing.T) {
	for seed := range *problems {
		p := newRandomProblem(t, seed)
		r, problem := p.solve(t, robust.Options{Budget: 1_000_000}), p.problem(t)
		value, size := studytest.Mean(problem.Graph, p.member, problem.Quantity, problem.LogLikelihood)
		if r.Lower.Status != robust.Certified || r.Upper.Status != robust.Certified || value < r.Lower.Outer-1e-9*size || value > r.Upper.Outer+1e-9*size {
			t.Errorf("seed %d: got %+v, and a member has %v\n%v", seed, r, value, p.spec)
		}
	}
}

func TestAddingAConstraintNeverWidensARange(t *testing.T) {
	for seed := range *problems {
		p := newRandomProblem(t, 1<<32+seed)
		all := studytest.Split(p.constraints)
		var before robust.Range
		for count := range len(all) + 1 {
			p.constraints = strings.Join(all[:count], "; ")
			r := p.solve(t, robust.Options{Budget: 200_000})
			slack := 1e-12 * (1 + math.Abs(r.Upper.Value))
			if count > 0 && !(r.Lower.Value >= before.Lower.Outer-slack && r.Upper.Value <= before.Upper.Outer+slack) {
				t.Errorf("seed %d: the last constraint widens %+v to %+v\n%v", seed, before, r, p.spec)
			}
			before = r
		}
	}
}

func TestResumingFromAnyCheckpointGivesTheSameBits(t *testing.T) {
	specs := []spec{
		{"x 0 1", "E[x] = 0.1; Var[x] = 0.2; E[x^3] <= 0.9", "E[x]", "", ""},
		{"x -7 5", standard + "; E[x^4] = 1", "P[x >= 1]", "y ~ normal(x, 1)", "y: 0.5"},
		{"x -inf inf", standard, "E[x^4]", "", ""},
		{each("# 0 1", "; "), each("E[#] = 0.05", "; "), "E[x0*x1 + x2]", "", ""},
	}
	for seed := range *problems / 4 {
		specs = append(specs, newRandomProblem(t, 2<<32+seed).spec)
	}
	for _, s := range specs {
		options := robust.Options{Seed: 7, Budget: 50_000}
		want := s.solve(t, options)
		// Every step is taken by a new search, as if on another worker.
		var checkpoint []byte
		for done := false; !done; {
			search, err := robust.NewSearch(s.problem(t), options)
			if err == nil && checkpoint != nil {
				err = search.UnmarshalBinary(checkpoint)
			}
			if err == nil {
				done, err = search.Step()
			}
			if err == nil {
				checkpoint, err = search.MarshalBinary()
			}
			if err != nil {
				t.Fatalf("%v\n%v", err, s)
			}
			if got := search.Result(); done && bits(got) != bits(want) {
				t.Errorf("resumed: %s\nunbroken: %s\n%v", bits(got), bits(want), s)
			}
		}
	}
}

// bits prints a range so that different bits read differently.
func bits(r robust.Range) string {
	return fmt.Sprint(r.Lower, r.Upper, r.BestLogEvidence, r.Conflict, r.Evaluations)
}

func TestAWarmStartKeepsTheAnswer(t *testing.T) {
	s := spec{"x -10 10", standard, "E[x]", "y ~ normal(x, 1)", "y: 1.5"}
	cold := s.solve(t, robust.Options{})
	start := [][]float64{{11}, {1, 2}} // not points of this problem
	for _, a := range cold.Upper.Witness {
		start = append(start, a.At)
	}
	if warm := s.solve(t, robust.Options{Start: start}); warm.Upper.Status != robust.Certified || warm.Upper.Value > cold.Upper.Outer || warm.Upper.Outer < cold.Upper.Value {
		t.Errorf("warm: %+v\ncold: %+v", warm.Upper, cold.Upper)
	}
}
