package averaged_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/averaged"
)

func TestSubclassesLieInside(t *testing.T) {
	s := spec{unknowns: "x -5 6", constraints: "E[x^2] <= 1.2", quantity: "P[x > 1]", prior: "x: normal(0, 1)", likelihood: "y ~ student(3, x, 0.5)", y: 1.3}
	lower, upper := -inf, inf
	for _, more := range []string{"contamination(0.6)", "unimodal(x, 0)", "symmetric(x, 0)", "E[abs(x)] >= 0.7"} {
		s.constraints += "; " + more
		r := s.solve(t)
		if !(r.Lower.Value >= lower && r.Upper.Value <= upper && r.Lower.Value < r.Upper.Value) {
			t.Errorf("with %s the range is [%v, %v], not within [%v, %v]", more, r.Lower.Value, r.Upper.Value, lower, upper)
		}
		lower, upper = r.Lower.Outer, r.Upper.Outer
	}
}

func TestResumingGivesTheSameBits(t *testing.T) {
	for _, s := range []spec{
		{unknowns: "x -5 5", constraints: "contamination(0.2); unimodal(x, 0); symmetric(x, 0); E[abs(x)] = 0.8", prior: "x: normal(0, 1)"},
		{unknowns: "x -inf inf; m -1 1", over: "m", constraints: "E[x] = 0.2", prior: "x: laplace(m, 1)"},
	} {
		s.quantity, s.likelihood, s.y = "P[x > 1]", "y ~ normal(x, 1)", 1.5
		want := s.solve(t)
		solver, err := averaged.New(s.problem(t), robust.Options{})
		for step, done := 0, false; !done && err == nil; step++ {
			if done, err = solver.Step(); step%5 == 0 && err == nil {
				data, _ := solver.MarshalBinary()
				solver, _ = averaged.New(s.problem(t), robust.Options{})
				err = solver.UnmarshalBinary(data)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		show := func(r robust.Range) []string {
			lower, upper := r.Lower.Description, r.Upper.Description
			r.Lower.Description, r.Upper.Description = nil, nil
			return []string{fmt.Sprint(r), fmt.Sprint(lower), fmt.Sprint(upper)}
		}
		if got, want := show(solver.Result()), show(want); !slices.Equal(got, want) {
			t.Errorf("resumed: %v\nstraight: %v", got, want)
		}
	}
}
