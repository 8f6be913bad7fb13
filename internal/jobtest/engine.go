// Package jobtest is an engine for tests of the distributed system. Its tasks add up
// squares one step at a time, and can be told to wait, fail or crash. No shipped
// program links it.
package jobtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/bip/bip/internal/must"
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
	// Matrix is the size of a blob that every task is given, unless it is 0.
	Matrix int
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
	// Draws is the size of a blob that each task makes for the next stage or the answer,
	// and Padding lengthens its checkpoints and its result.
	Draws, Padding int
	// Model, if it has a name, is called for each square: in one batch, if Batch is set.
	Model job.Model
	Batch bool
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
	submission := job.Submission{Name: name, Key: job.NewBlob(spec).Hash, Spec: spec, Requires: requires}
	if s.Model.Name != "" {
		submission.Models = []job.Model{s.Model}
	}
	return submission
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

const tallySize = 32

// DrawsOf returns the blob of a task with some total.
func (s Sum) DrawsOf(total uint64) []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint64(nil, total), s.Draws/8)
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
	kernel := func(data []byte) (job.Problem, error) {
		p := &problem{watch: watch}
		return p, json.Unmarshal(data, &p.Sum)
	}
	return job.Engine{Version: "test", Plan: newPlan, Kernels: map[string]job.Kernel{"sum": kernel, "draws": kernel}}
}

type plan struct {
	study    Study
	problem  *job.Blob
	matrix   []*job.Blob
	previous *job.Previous
}

func newPlan(spec []byte, _ job.BlobReader, previous *job.Previous) (job.Plan, error) {
	p := &plan{previous: previous}
	if err := json.Unmarshal(spec, &p.study); err != nil {
		return nil, job.Invalidf("not a test study: %v", err)
	}
	if p.study.Matrix > 0 {
		p.matrix = []*job.Blob{job.NewBlob(make([]byte, p.study.Matrix))}
	}
	shared, err := json.Marshal(p.study.Sum)
	p.problem = job.NewBlob(shared)
	return p, err
}

func (p *plan) Points() int { return p.study.Points }

func (p *plan) Next(point int, results [][]byte) (job.Step, error) {
	task, value := job.Task{Kind: "sum", Problem: p.problem, Bulk: p.matrix}, p.study.value(point)
	var draws []*job.Blob
	if len(results) > 0 && p.study.Draws > 0 {
		draws = []*job.Blob{job.Stored(job.Hash(results[len(results)-1][tallySize:]))}
		task.Kind, task.Bulk = "draws", slices.Concat(p.matrix, draws)
	}
	if len(results) > p.study.Stages {
		return job.Step{Body: results[len(results)-1], Bulk: draws, Infeasible: p.study.Infeasible}, nil
	}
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

func (p *problem) Begin(input, start []byte, supplies job.Supplies) (job.Run, error) {
	r := &run{problem: p, tally: Tally{Value: binary.BigEndian.Uint64(input)}, model: supplies.Models[p.Model]}
	for _, data := range supplies.Bulk {
		if len(data) == 0 || len(data) == p.Draws && !bytes.Equal(data, p.DrawsOf(r.tally.Value)) {
			return nil, errors.New("the task was given the wrong blob")
		}
	}
	if len(start) > 0 {
		r.tally.Warm = Decode(start).Total
	}
	return r, nil
}

func (p *problem) Resume(_, checkpoint []byte, supplies job.Supplies) (job.Run, error) {
	return &run{problem: p, tally: Decode(checkpoint), model: supplies.Models[p.Model]}, nil
}

type run struct {
	*problem
	tally Tally
	model job.Simulator
	draws []*job.Blob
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
	square, err := r.square(t.Steps + 1)
	if err != nil {
		return false, err
	}
	t.Steps++
	if t.Total += t.Value * square; last && r.Draws > 0 {
		r.draws = []*job.Blob{job.NewBlob(r.DrawsOf(t.Total))}
	}
	return last, nil
}

func (r *run) square(n uint64) (uint64, error) {
	if r.model == nil {
		return n * n, nil
	}
	calls := []job.Call{{Input: []float64{float64(n)}, Outputs: 1}}
	for later := 2; r.Batch && n == 1 && later <= r.Steps; later++ {
		calls = append(calls, job.Call{Input: []float64{float64(later)}, Outputs: 1})
	}
	outputs, err := r.model.Call(calls...)
	if err != nil {
		return 0, err
	}
	return uint64(outputs[0][0]), nil
}

func (r *run) Result() ([]byte, error) {
	result := r.tally.encode()
	for _, blob := range r.draws {
		result = append(result, blob.Hash[:]...)
	}
	return append(result, make([]byte, r.Padding)...), nil
}

func (r *run) Checkpoint() ([]byte, error) { return r.Result() }
func (r *run) Bulk() []*job.Blob           { return r.draws }
func (r *run) Progress() float64           { return float64(r.tally.Steps) / float64(r.Steps) }
func (r *run) Evaluations() int64          { return int64(r.tally.Steps) }
