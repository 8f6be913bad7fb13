package analysis

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// The line through these points is 3 + 2x, with a residual sum of squares of 2.
const curvedFit = `
unknowns: {a: {}, b: {}, idle: {size: 2}}
data: {x: [-1, 0, 1, 0], y: [1, 2, 5, 4]}
likelihood: y ~ normal(exp(a) + b*x)
quantities: {level: "E[exp(a)]"}
`

func TestAFitIsShownAsJSONTextAndFields(t *testing.T) {
	p := solve(t, parse(t, curvedFit), nil).point(0)
	for path, want := range map[string]float64{
		"fit.estimate.a": math.Log(3), "fit.std_error.b": math.Sqrt(0.5), "fit.residual_sum_squares": 2, "fit.quantities.level.std_error": 0.5,
	} {
		checkNear(t, p, path, want, 1e-8)
	}
	var text, encoded bytes.Buffer
	if err := p.Write(&text); err != nil || !strings.Contains(text.String(), "not estimated: idle") {
		t.Errorf("%v in %s", err, &text)
	}
	var result struct {
		Fit struct {
			Status   string
			Rank     int
			Interval struct{ B, Idle []any }
			Lines    []struct{ Residuals []float64 }
		}
	}
	if err := render.JSON(&encoded, p.Members()); err != nil {
		t.Fatal(err)
	}
	err := json.Unmarshal(encoded.Bytes(), &result)
	if f := must(t, result, err).Fit; f.Status != "converged" || f.Rank != 2 || f.Interval.B[0] == nil || f.Interval.Idle[0] != nil || math.Abs(f.Lines[0].Residuals[1]+1) > 1e-8 {
		t.Errorf("got %s", &encoded)
	}
}

func TestAFitGivesTheSameBitsAfterCheckpointsAndInterruptions(t *testing.T) {
	s := solve(t, parse(t, curvedFit, "analyses.fit.starts=2"), nil)
	task := s.tasks(0)[0]
	want, _ := s.run(task, nil)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	steps := 0
	got, _ := s.run(task, func(run job.Run) job.Run {
		if steps++; steps%2 == 0 {
			_, _ = run.Step(ended)
		}
		checkpoint, err := run.Checkpoint()
		run, err = s.problem(task).Resume(task.Input, must(t, checkpoint, err), supplies(task))
		return must(t, run, err)
	})
	if !bytes.Equal(got, want) || steps < 5 {
		t.Errorf("the results differ after %d steps", steps)
	}
}

func TestAFitNamesTheConstraintsThatClash(t *testing.T) {
	for size, proven := range map[string]bool{"3": true, "300": false} {
		s := solve(t, parse(t, `
unknowns: {u: {size: 3}}
data: {y: 1}
likelihood: y ~ normal(mean(u), 1)
constraints: {total: mean(u) >= least, idle: "u[0] >= -7", each: u <= 0.5}
sweep: {least: [0.2, 0.8]}`, "unknowns.u.size="+size), nil)
		if s.point(0).Fit() == nil {
			t.Error("constraints that can be met gave no fit")
		}
		if c := s.point(1).Conflict; c == nil || strings.Join(c.Names, " ") != "each total" || c.Proven != proven {
			t.Errorf("%s elements: the conflict is %v", size, c)
		}
	}
}

func TestAPosteriorNamesTheConstraintsThatClash(t *testing.T) {
	for _, size := range []string{"2", "3"} {
		for _, total := range []string{"mean(u) >= 2", "mean(u^2) >= 2"} {
			s := solve(t, parse(t, `
unknowns: {u: {size: `+size+`, range: [0, 5]}}
prior: {u: "normal(0, 1)"}
constraints: {total: `+total+`, idle: "u[0] <= 4", each: u <= 0.5}`), nil)
			if c := s.point(0).Conflict; c == nil || strings.Join(c.Names, " ") != "each total" {
				t.Errorf("%s elements and %s: the conflict is %v", size, total, c)
			}
		}
	}
}
