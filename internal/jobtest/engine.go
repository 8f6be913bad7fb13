// Package jobtest is an engine for tests of the distributed system. Its tasks add up
// squares one step at a time, and can be told to wait, fail or crash. No shipped
// program links it.
package jobtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/bip/bip/internal/jobtest/must"
	"github.com/bip/bip/pkg/job"
)

// Study is a sweep over the values First, First+1, and so on. For a value v, a task
// finds v(1² + 2² + ... + Steps²), and each later stage does the same for the last
// stage's result.
type Study struct {
	First, Points int
	// Period, unless it is 0, has the values start again after so many points.
	Period int
	// Stages is the number of stages after the first.
	Stages int
	// Infeasible makes every answer say so.
	Infeasible bool
	Sum
}

// Sum is what the tasks of a study share.
type Sum struct {
	Steps int
	// Wait is how long each step takes.
	Wait time.Duration
	// Fault befalls the task of the value Victim, or every task if that is negative, at its last step.
	Fault  Fault
	Victim int
	// Label changes the tasks' hashes and nothing else.
	Label string
}

// Fault is a way for a task to go wrong.
type Fault string

// The faults.
const (
	Error Fault = "error"
	Panic Fault = "panic"
	Exit  Fault = "exit"
	// Kill is what the system does to a process that takes too much memory.
	Kill Fault = "kill"
)

// Submission returns the study under a name.
func (s Study) Submission(name string, requires ...string) job.Submission {
	spec, _ := json.Marshal(s) // plain fields always marshal
	return job.Submission{Name: name, Key: job.NewBlob(spec).Hash, Spec: spec, Requires: requires}
}

func (s Study) value(point int) uint64 {
	return uint64(s.First + point%cmp.Or(s.Period, job.MaxPoints))
}

// Want returns a point's answer by the closed form for a sum of squares.
func (s Study) Want(point int) uint64 {
	n, want := uint64(s.Steps), s.value(point)
	for range s.Stages + 1 {
		want *= n * (n + 1) * (2*n + 1) / 6
	}
	return want
}

// Tally is a task's state, its result, and a point's answer.
type Tally struct {
	Value, Steps, Total uint64
	// Warm is the Total of the answer that the task started from.
	Warm uint64
}

func (t Tally) encode() []byte {
	var data []byte
	for _, field := range [...]uint64{t.Value, t.Steps, t.Total, t.Warm} {
		data = binary.BigEndian.AppendUint64(data, field)
	}
	return data
}

// Decode reads the body of an answer.
func Decode(body []byte) Tally {
	field := func(i int) uint64 { return binary.BigEndian.Uint64(body[8*i:]) }
	return Tally{Value: field(0), Steps: field(1), Total: field(2), Warm: field(3)}
}

// Watcher is called before each step. If it returns an error, so does the step.
type Watcher func(ctx context.Context, sum Sum, before Tally) error

// Engine returns the engine. watch may be nil.
func Engine(watch Watcher) job.Engine {
	return job.Engine{Version: "test", Plan: newPlan, Kernels: map[string]job.Kernel{
		"sum": func(data []byte) (job.Problem, error) {
			p := &problem{watch: watch}
			return p, json.Unmarshal(data, &p.Sum)
		},
	}}
}

type plan struct {
	study    Study
	problem  *job.Blob
	previous *job.Previous
}

func newPlan(spec []byte, previous *job.Previous) (job.Plan, error) {
	p := &plan{previous: previous}
	if err := json.Unmarshal(spec, &p.study); err != nil {
		return nil, job.Invalidf("not a test study: %v", err)
	}
	shared, err := json.Marshal(p.study.Sum)
	p.problem = job.NewBlob(shared)
	return p, err
}

func (p *plan) Points() int { return p.study.Points }

func (p *plan) Next(point int, results [][]byte) (job.Step, error) {
	if len(results) > p.study.Stages {
		return job.Step{Body: results[len(results)-1], Infeasible: p.study.Infeasible}, nil
	}
	task, value := job.Task{Kind: "sum", Problem: p.problem}, p.study.value(point)
	if len(results) > 0 {
		value = Decode(results[len(results)-1]).Total
	} else if p.previous != nil {
		task.Start = p.previous.Answer(point)
	}
	task.Input = binary.BigEndian.AppendUint64(nil, value)
	return job.Step{Tasks: []job.Task{task}}, nil
}

func (p *plan) Partial(_ int, results [][]byte) ([]byte, error) {
	if last := results[len(results)-1]; last != nil {
		return last, nil
	}
	return results[len(results)-2], nil
}

type problem struct {
	Sum
	watch Watcher
}

func (p *problem) Begin(input, start []byte, _ job.Supplies) (job.Run, error) {
	r := &run{problem: p, tally: Tally{Value: binary.BigEndian.Uint64(input)}}
	if len(start) > 0 {
		r.tally.Warm = Decode(start).Total
	}
	return r, nil
}

func (p *problem) Resume(_, checkpoint []byte, _ job.Supplies) (job.Run, error) {
	return &run{problem: p, tally: Decode(checkpoint)}, nil
}

type run struct {
	*problem
	tally Tally
}

func (r *run) Step(ctx context.Context) (bool, error) {
	t := &r.tally
	if r.watch != nil {
		if err := r.watch(ctx, r.Sum, *t); err != nil {
			return false, err
		}
	}
	if r.Wait > 0 {
		select {
		case <-time.After(r.Wait):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	last := int(t.Steps)+1 >= r.Steps
	if last && (r.Victim < 0 || t.Value == uint64(r.Victim)) {
		switch r.Fault {
		case Error:
			return false, errors.New("the task failed as it was told to")
		case Panic:
			panic("the task panicked as it was told to")
		case Exit:
			fmt.Fprintln(os.Stderr, "the task ends its process as it was told to")
			os.Exit(3)
		case Kill:
			_ = must.Get(os.FindProcess(os.Getpid())).Kill()
			select {}
		}
	}
	t.Steps++
	t.Total += t.Value * t.Steps * t.Steps
	return last, nil
}

func (r *run) Checkpoint() ([]byte, error) { return r.tally.encode(), nil }
func (r *run) Result() ([]byte, error)     { return r.tally.encode(), nil }
func (r *run) Progress() float64           { return float64(r.tally.Steps) / float64(r.Steps) }
func (r *run) Evaluations() int64          { return int64(r.tally.Steps) }
