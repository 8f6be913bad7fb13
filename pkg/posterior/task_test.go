package posterior

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/modeltest"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// movingCrew keeps outcomes as a store would, and moves each task to a new run after every step.
type movingCrew struct {
	*testing.T
	joint    *model.Joint
	kept     map[Ref][]byte
	outcomes map[string][]byte
	// drawn counts the draws that have been made.
	drawn int
}

func newMovingCrew(t *testing.T, j *model.Joint) *movingCrew {
	return &movingCrew{T: t, joint: j, kept: map[Ref][]byte{}, outcomes: map[string][]byte{}}
}

func (c *movingCrew) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *movingCrew) Ask(tasks ...Task) ([]Outcome, bool, error) {
	outcomes := make([]Outcome, len(tasks))
	for i, task := range tasks {
		key := fmt.Sprint(task)
		if c.outcomes[key] == nil {
			c.outcomes[key] = c.runFrom(task, nil)
		}
		c.must(cbor.Unmarshal(c.outcomes[key], &outcomes[i]))
	}
	return outcomes, true, nil
}

func (c *movingCrew) workspace(task Task) *Workspace {
	w := &Workspace{
		Joint: c.joint,
		Share: func(_ any, compute func() (any, error)) (any, error) { return compute() },
		Keep: func(data []byte) Ref {
			c.kept[sha256.Sum256(data)] = data
			return sha256.Sum256(data)
		},
	}
	for _, ref := range task.Inputs {
		w.Inputs = append(w.Inputs, c.kept[ref])
	}
	return w
}

func (c *movingCrew) runFrom(task Task, checkpoint []byte) []byte {
	for w := c.workspace(task); ; {
		run, err := Begin(w, task)
		if c.must(err); checkpoint != nil {
			c.must(run.UnmarshalBinary(checkpoint))
		}
		done, err := run.Step(c.Context())
		if c.must(err); done {
			if r, ok := run.(*drawRun); ok {
				c.drawn += r.end - r.stretch.From
			}
			outcome, _ := run.Result()
			return c.encode(outcome)
		}
		checkpoint, err = run.MarshalBinary()
		c.must(err)
	}
}

func (c *movingCrew) encode(value any) []byte {
	data, err := cbor.Marshal(value)
	c.must(err)
	return data
}

func (c *movingCrew) direct(o Options, earlier *Report) (*Report, *summary.Detail) {
	report, err := Direct(c, o, earlier)
	c.must(err)
	detail, err := report.Record.Detail(func(ref Ref) ([]byte, error) { return c.kept[ref], nil })
	c.must(err)
	return report, detail
}

const threeRates = `
unknowns: {r: {size: 3, range: [0, inf]}}
data: {y: [3, 0, 7]}
likelihood: y ~ poisson(r)
prior: {r: "gamma(2, 1)"}`

func TestMovedTasksGiveTheSameBits(t *testing.T) {
	for _, c := range []struct{ text, method string }{{threeRates, "nuts"}, {threeRates, "smc"}, {unequalModes, "metropolis"}} {
		j, o := modeltest.Joint(c.text), Options{Method: c.method, Draws: 2000, Chains: 2, Seed: 7}
		want, err := Solve(t.Context(), j, o)
		crew := newMovingCrew(t, j)
		crew.must(err)
		wantDetail, _ := want.Detail()
		got, detail := crew.direct(o, nil)
		if !reflect.DeepEqual(crew.encode(got.Summary), crew.encode(want.Summary)) || !reflect.DeepEqual(detail, wantDetail) {
			t.Errorf("%s: moved tasks give %+v, and unbroken ones %+v", c.method, got.Summary, want.Summary)
		}
		if len(detail.Chains) != 2 || len(detail.Chains[1].Values) != 3000 || len(detail.Chains[1].LogDensity) != 1000 {
			t.Errorf("%s: the draws are not two chains of 1000", c.method)
		}
	}
}

// endingContext ends once it has been asked so many times.
type endingContext struct {
	context.Context
	left int
}

func (c *endingContext) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAChainThatIsCutShortGivesTheSameBits(t *testing.T) {
	crew := newMovingCrew(t, modeltest.Joint(threeRates))
	chosen, _, _ := crew.Ask(Task{Kind: choosing, Method: "nuts"})
	task := Task{Kind: drawing, Method: "nuts", Segment: Segment{End: 40_000, Stride: 1}, Inputs: []Ref{*chosen[0].Kept}}
	whole, _, _ := crew.Ask(task)
	// The cut falls some steps after the last mark, which has draws before it.
	run, err := Begin(crew.workspace(task), task)
	for ctx := (&endingContext{t.Context(), 120_000}); err == nil; {
		_, err = run.Step(ctx)
	}
	if cut, _ := run.Result(); !errors.Is(err, context.Canceled) || cut.Tally.Draws == 0 || cut.Kept != nil {
		t.Fatalf("the run ended with %v after %d draws", err, cut.Tally.Draws)
	}
	checkpoint, err := run.MarshalBinary()
	crew.must(err)
	if got := crew.runFrom(task, checkpoint); !bytes.Equal(got, crew.encode(whole[0])) {
		t.Error("the chain that was cut short differs from the unbroken one")
	}
}

func TestMoreDrawsRepeatNone(t *testing.T) {
	for _, method := range []string{"metropolis", "smc"} {
		j := modeltest.Joint(threeRates)
		crew := newMovingCrew(t, j)
		first, _ := crew.direct(Options{Method: method, Draws: 8000}, nil)
		second, detail := crew.direct(Options{Method: method, Draws: 13000}, first)
		third, _ := crew.direct(Options{Method: method, Draws: 8000, Level: 0.5}, second)
		crew.direct(Options{Method: method, Draws: 13000}, third)
		if crew.drawn != 13000 {
			t.Errorf("%s made %d draws in all, want 13000", method, crew.drawn)
		}
		if _, whole := newMovingCrew(t, j).direct(Options{Method: method, Draws: 13000}, nil); method != "smc" && !reflect.DeepEqual(detail, whole) {
			t.Errorf("%s: where a chain is cut changes its draws", method)
		}
	}
}

func TestSegmentsJoinAtTheCoarserStride(t *testing.T) {
	part := func(from, end, stride int, divergent ...int) stretch {
		s := stretch{From: from, Stride: stride, Tally: tally{Draws: end, Mean: []float64{0}}, Draws: summary.Chain{Divergent: divergent}}
		for number := from + 1; number <= end; number++ {
			if number%stride == 0 {
				s.Draws.Values = append(s.Draws.Values, float64(number))
			}
		}
		return s
	}
	got := Layout{Chains: 1, Stride: 4, Length: 5}.join([]stretch{part(0, 5, 1, 4), part(5, 11, 2), part(11, 21, 4, 2)})
	if want := (summary.Chain{Values: []float64{4, 8, 12, 16, 20}, Divergent: []int{1, 4}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBudgetOutlastsALongWarmup(t *testing.T) {
	const first = 1_000_000
	if budget := (&choice{Size: 2 * 64 * 64}).budget(first); budget < 2*first {
		t.Errorf("a budget of %d leaves no second round", budget)
	}
}
