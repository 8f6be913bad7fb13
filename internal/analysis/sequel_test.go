package analysis

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

const bothSequels = `analyses={binding: {}, next_experiment: {quantity: mean, candidates: {third: "E[theta^3]", again: "normal(theta, width)"}}}`

// stages runs a point to its answer. It calls visit with each stage's tasks, and the results before them.
func (s *solving) stages(between func(job.Task, job.Run) job.Run, visit func(tasks []job.Task, results [][]byte)) []byte {
	var results [][]byte
	for {
		step, err := s.Next(0, results)
		if len(must(s, step, err).Tasks) == 0 {
			return step.Body
		}
		visit(step.Tasks, results)
		for _, task := range step.Tasks {
			result, _ := s.run(task, func(run job.Run) job.Run { return between(task, run) })
			results = append(results, result)
		}
	}
}

func unbroken(_ job.Task, run job.Run) job.Run { return run }

func TestSequelsGiveTheSameBitsAfterEveryCheckpoint(t *testing.T) {
	s, seen := solve(t, parse(t, normalMean, bothSequels), nil), map[job.Hash]bool{}
	want := s.stages(unbroken, func(tasks []job.Task, _ [][]byte) {
		for _, task := range tasks {
			if id := task.ID(job.Hash{}); seen[id] {
				t.Errorf("a task of kind %s is asked for twice", task.Kind)
			} else {
				seen[id] = true
			}
		}
	})
	got := s.stages(func(task job.Task, run job.Run) job.Run {
		checkpoint, err := run.Checkpoint()
		run, err = s.problem(task).Resume(task.Input, must(t, checkpoint, err), supplies(task))
		return must(t, run, err)
	}, func([]job.Task, [][]byte) {})
	if !bytes.Equal(got, want) {
		t.Error("the answers differ")
	}
}

func TestEveryStageHasABestSoFar(t *testing.T) {
	s, stages := solve(t, parse(t, normalMean, bothSequels), nil), 0
	s.stages(unbroken, func(tasks []job.Task, results [][]byte) {
		stages++
		half := make([][]byte, len(tasks))
		for i := range len(tasks) / 2 {
			half[i], _ = s.run(tasks[i], nil)
		}
		body, err := s.Partial(0, slices.Concat(results, half))
		point, err := readAnswer(s.study, job.Answer{State: job.Running, Body: must(t, body, err)})
		var text strings.Builder
		if err := must(t, point, err).Write(&text); err != nil || !strings.Contains(text.String(), "BEST SO FAR") || strings.Contains(text.String(), "NaN") {
			t.Errorf("stage %d: %v\n%s", stages, err, &text)
		}
		if err := render.JSON(&text, point.Members()); err != nil {
			t.Error(err)
		}
		if best := field(point, "next_experiment.best"); best != nil {
			t.Errorf("stage %d names %v as the best before the scans are over", stages, best)
		}
	})
	if stages < 3 {
		t.Errorf("there are only %d stages", stages)
	}
}
