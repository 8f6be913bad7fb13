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
	"gonum.org/v1/gonum/mat"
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
		value, _ := mean(s.Graph, p.member, s.Quantity, s.LogLikelihood)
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

// wander calls visit with admissible priors, found without the solver. From a
// start, it brings in a point near one of the atoms, or anywhere, and shifts weight
// as far as it can in the direction that keeps each moment as it is. It prefers
// priors that are further out on the given side.
func (p randomProblem) wander(problem robust.Problem, start []robust.Atom, sign float64, visit func([]robust.Atom, float64)) {
	g, class := problem.Graph, constraints.Of(problem.Constraints)
	outputs := []formula.Node{g.Const(1)}
	for _, m := range class.Moments {
		outputs = append(outputs, m.F)
	}
	support := append(class.Support, g.Const(1))[0]
	moments, inside := g.Tape(outputs...).Evaluator(), g.Tape(support).Evaluator()
	best, _ := mean(g, start, problem.Quantity, problem.LogLikelihood)
	for range 60 {
		atoms := append([]robust.Atom(nil), start...)
		for len(atoms) < len(start)+1 || len(atoms) <= len(outputs) {
			x := p.atoms(g, support, 1)[0].At
			near, reach := start[p.IntN(len(start))].At, math.Pow(10, -float64(p.IntN(5)))
			for i, v := range g.Domain() {
				if !v.Integer && reach < 1 {
					x[i] = max(v.Range.Lo, min(v.Range.Hi, near[i]+reach*p.NormFloat64()))
				}
			}
			if inside.At(x)[0] == 1 {
				atoms = append(atoms, robust.Atom{At: x})
			}
		}
		p.Shuffle(len(atoms), func(i, j int) { atoms[i], atoms[j] = atoms[j], atoms[i] })
		values := mat.NewDense(len(outputs), len(outputs)+1, nil)
		for j := range len(outputs) + 1 {
			values.SetCol(j, moments.At(atoms[j].At))
		}
		var svd mat.SVD
		var v mat.Dense
		svd.Factorize(values, mat.SVDFull)
		svd.VTo(&v)
		direction, stride := mat.Col(nil, len(outputs), &v), math.Inf(1)
		flip := float64(2*p.IntN(2) - 1)
		for j, d := range direction {
			if flip*d < 0 {
				stride = min(stride, atoms[j].Weight/(-flip*d))
			}
		}
		for j, d := range direction { // short of the end, where rounding would decide a weight
			atoms[j].Weight += 0.999 * stride * flip * d
		}
		var kept []robust.Atom
		for _, a := range atoms {
			if a.Weight > 1e-12 || a.Weight > 0 && stride == 0 {
				kept = append(kept, a)
			}
		}
		value, _ := mean(g, kept, problem.Quantity, problem.LogLikelihood)
		if witnessFault(problem, robust.Bound{Witness: normalised(kept), Value: value}) != "" {
			continue
		}
		if visit(kept, value); sign*value > sign*best {
			start, best = kept, value
		}
	}
}

func normalised(atoms []robust.Atom) []robust.Atom {
	var total float64
	for _, a := range atoms {
		total += a.Weight
	}
	for i := range atoms {
		atoms[i].Weight /= total
	}
	return atoms
}

func TestNoSampledPriorPassesOuter(t *testing.T) {
	sampled := 0
	for seed := range *problems {
		p := newRandomProblem(t, seed)
		r, problem := p.solve(t, robust.Options{Budget: 1_000_000}), p.problem(t)
		for i, b := range []robust.Bound{r.Lower, r.Upper} {
			sign := float64(2*i - 1)
			if b.Status != robust.Certified {
				t.Errorf("seed %d: got %+v, conflict %v\n%v", seed, b, r.Conflict, p.spec)
				continue
			}
			for _, start := range [][]robust.Atom{p.member, b.Witness} {
				p.wander(problem, start, sign, func(atoms []robust.Atom, value float64) {
					if sampled++; sign*(value-b.Outer) > 1e-9*math.Abs(value)+1e-14 {
						t.Fatalf("seed %d: %v reaches %v, beyond %+v\n%v", seed, atoms, value, b, p.spec)
					}
				})
			}
		}
	}
	if sampled < 100*int(*problems) {
		t.Errorf("only %d priors were sampled", sampled)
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
