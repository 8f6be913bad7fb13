package analysis

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// Given w, the mean of a cell is w times its datum. No prior on w is ruled out by the data.
const shrinking = `
unknowns: {u: {size: [2, 5]}, w: {range: [0.1, 0.9]}}
data: {y: [[1, 2, 3, 4, 5], [-1, -2, -3, -4, -5]], top: 0.6}
likelihood: y ~ normal(u, 1)
prior:
  u: normal(0, sqrt(w/(1 - w)))
constraints: {cap: w <= top, idle: "E[w] <= 0.8"}
quantities: {signal: "E[u]", corner: "E[u[0][1]]"}
`

// divided runs a point whose tasks keep bulk. If broken, each is resumed after every step.
func (s *solving) divided(broken bool, visit func(tasks []job.Task, results [][]byte)) *Point {
	var results [][]byte
	kept := map[job.Hash][]byte{}
	for {
		step, err := s.Next(0, results)
		if must(s, step, err).Tasks == nil {
			point, err := readAnswer(s.study, job.Answer{State: job.Done, Body: step.Body})
			return must(s, point, err)
		}
		visit(step.Tasks, results)
		for _, task := range step.Tasks {
			var supplies job.Supplies
			for _, blob := range task.Bulk {
				supplies.Bulk = append(supplies.Bulk, slices.Concat(blob.Data, kept[blob.Hash]))
			}
			run, err := s.problem(task).Begin(task.Input, nil, supplies)
			for run = must(s, run, err); ; {
				if done, err := run.Step(s.Context()); must(s, done, err) {
					break
				}
				if broken {
					checkpoint, err := run.Checkpoint()
					run, err = s.problem(task).Resume(task.Input, must(s, checkpoint, err), supplies)
					run = must(s, run, err)
				}
			}
			for _, blob := range run.(job.BulkyRun).Bulk() {
				kept[blob.Hash] = blob.Data
			}
			result, err := run.Result()
			results = append(results, must(s, result, err))
		}
	}
}

func dividedJSON(t *testing.T, text string, broken bool, settings ...string) []byte {
	s := parse(t, text, settings...)
	if err := CheckAll(s); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := render.JSON(&out, solve(t, s, nil).divided(broken, func([]job.Task, [][]byte) {}).Members()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// checkPaths compares the values at some paths of a JSON result: numbers to 1e-5, and the rest exactly.
func checkPaths(t *testing.T, result []byte, want map[string]any) {
	t.Helper()
	for path, want := range want {
		var got any
		if err := json.Unmarshal(result, &got); err != nil {
			t.Fatal(err)
		}
		for key := range strings.SplitSeq(path, ".") {
			if index, err := strconv.Atoi(key); err == nil {
				got = got.([]any)[index]
			} else {
				got = got.(map[string]any)[key]
			}
		}
		x, isNumber := got.(float64)
		if y, _ := want.(float64); got != want && !(isNumber && math.Abs(x-y) <= 1e-5*math.Abs(y)) {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
}

func TestAnImageHasABand(t *testing.T) {
	checkPaths(t, dividedJSON(t, shrinking, false, "analyses=[binding]"), map[string]any{
		"bounds.signal.lower.value.0.2": 0.3, "bounds.signal.upper.value.0.2": 1.8, "bounds.signal.lower.value.1.4": -3.0,
		"bounds.signal.status": "certified", "bounds.signal.mean_width": 1.5, "bounds.signal.greatest_width": 2.5,
		"bounds.signal.upper.witness.0.0.0.at.w": 0.6, "bounds.signal.upper.witness.0.0.0.at.u": nil, "bounds.corner.upper.value": 1.2,
		"binding.signal.cap.upper.binding": true, "binding.signal.idle.upper.binding": false,
	})
}

func TestAVectorWithoutAFieldHasABand(t *testing.T) {
	checkPaths(t, dividedJSON(t, `
unknowns: {x: {range: [0, 10]}}
data: {edge: [2, 4, 8]}
constraints: {mean: "E[x] = 1"}
quantities: {tails: "P[x >= edge]"}`, false, "analyses=[binding]"), map[string]any{ // Markov's inequality
		"bounds.tails.upper.value.0": 0.5, "bounds.tails.upper.value.2": 0.125, "bounds.tails.upper.status.1": "certified", "bounds.tails.reference.1": nil,
		"binding.tails.mean.upper.price": (0.5 + 0.25 + 0.125) / 3,
	})
}

func TestADividedStudyCanBeInfeasible(t *testing.T) {
	checkPaths(t, dividedJSON(t, shrinking, false, "constraints.idle=E[w] >= 0.7"), map[string]any{"conflict.0": "cap", "conflict.1": "idle", "conflict_proven": true, "bounds": nil})
}

const looks = `analyses={next_experiment: {quantity: corner, candidates: {elsewhere: "normal(u[1, 0:3], 0.01)", there: "normal(u[0, 0:3], 0.01)", one: "normal(u[0][1], 0.1)", ` +
	`known: "P[w > 0.5]", direct: "normal(w*y[0], 3)"}}}`

func TestTheBestScanSeesTheQuantity(t *testing.T) {
	whole := dividedJSON(t, shrinking, false, looks, "constraints.cap=E[w] = 0.5")
	checkPaths(t, whole, map[string]any{"next_experiment.best": "there", "next_experiment.candidates.one.rank": 2.0, "next_experiment.candidates.there.draws": 59.0, "next_experiment.candidates.direct.caveat": nil})
}

func TestChunksGiveTheSameBitsAfterEveryCheckpoint(t *testing.T) {
	const scan = `analyses={next_experiment: {quantity: corner, candidates: {there: "normal(u[0, 0:3], 0.01)"}}}`
	if !bytes.Equal(dividedJSON(t, shrinking, false, scan), dividedJSON(t, shrinking, true, scan)) {
		t.Error("the answers differ")
	}
}

func TestEveryStageOfABandHasABestSoFar(t *testing.T) {
	s := solve(t, parse(t, shrinking, "analyses=[binding]"), nil)
	s.divided(false, func(tasks []job.Task, results [][]byte) {
		body, err := s.Partial(0, slices.Concat(results, make([][]byte, len(tasks))))
		point, err := readAnswer(s.study, job.Answer{State: job.Running, Body: must(t, body, err)})
		var text strings.Builder
		if err := must(t, point, err).Write(&text); err != nil || strings.Contains(text.String(), "NaN") {
			t.Errorf("%v\n%s", err, &text)
		}
		if err := render.JSON(&text, point.Members()); err != nil {
			t.Error(err)
		}
	})
}

func TestTheReductionOutlivesTheConstraints(t *testing.T) {
	first := func(settings ...string) job.Hash {
		return solve(t, parse(t, shrinking, settings...), nil).tasks(0)[0].ID(job.Hash{})
	}
	if first() != first("data.top=0.7", "constraints.idle=E[w^2] <= 0.3", "seed=2") || first() == first("unknowns.w.range=[0.2, 0.9]") {
		t.Error("the reduction must change with the ranges, and not with the constraints")
	}
}
