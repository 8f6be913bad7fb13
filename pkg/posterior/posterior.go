// Package posterior finds and summarises the posterior of any study.
//
// [Solve] does it in one call. The same work can be spread over machines: [Direct]
// asks a [Crew] for the outcomes of tasks, and [Begin] runs one task in short steps.
// Both ways give the same bits.
package posterior

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

// The methods, besides those of package sample. RTO is one of those too, for a
// study that is not linear and Gaussian.
const (
	Auto       = linear.Auto
	Exact      = linear.Exact
	Quadrature = "quadrature"
	Cholesky   = linear.Cholesky
	RTO        = linear.RTO
)

// Options are those of a study's posterior analysis. A zero option has its default.
type Options struct {
	Method string
	// Draws is how many to make, in all chains together. By default they go on until
	// the chains have converged, or Budget evaluations of the model are spent.
	Draws, Chains int
	Budget        int64
	Level         float64
	Seed          uint64
	// Sampled keeps [Auto] to methods that give draws.
	Sampled bool
	// Brief is for callers that solve many studies. It shortens the search for modes
	// and the warm-up, and gives only the moments, quantiles and diagnostics.
	Brief bool
}

// OptionsOf returns the options that a study gives.
func OptionsOf(s *study.Study) Options {
	o := s.Posterior
	return Options{Method: o.Method, Draws: o.Draws, Chains: o.Chains, Budget: o.Budget, Level: o.Level, Seed: s.Seed}
}

func (o Options) method() string { return cmp.Or(o.Method, Auto) }
func (o Options) level() float64 { return cmp.Or(o.Level, study.DefaultLevel) }

// Result is a summary, with the way to the draws or densities behind it.
type Result struct {
	Summary *summary.Summary
	// Evaluations counts those of the model.
	Evaluations int64

	record Record
	crew   *localCrew
}

// Detail returns the kept draws, or the marginal densities of quadrature.
func (r *Result) Detail() (*summary.Detail, error) {
	return r.record.Detail(func(ref Ref) ([]byte, error) { return r.crew.kept[ref], nil })
}

// Solve finds the posterior in this process. An error that is the study's fault,
// such as an improper posterior, is a [*study.Error], which a [*ConflictError] may wrap.
func Solve(ctx context.Context, j *model.Joint, o Options) (*Result, error) {
	if m, _ := linearModel(j, o.method()); m == nil { // A linear solve makes its own checks.
		if err := Check(j, o); err != nil {
			return nil, err
		}
	}
	crew := &localCrew{ctx: ctx, joint: j, kept: map[Ref][]byte{}}
	report, err := Direct(crew, o, nil)
	if err != nil {
		return nil, err
	}
	return &Result{Summary: report.Summary, Evaluations: crew.evaluations, record: report.Record, crew: crew}, nil
}

// SolveStudy is [Solve] for a study with no external model. Of a sweep, it solves the first point.
func SolveStudy(ctx context.Context, s *study.Study) (*Result, error) {
	parsed, err := model.Parse(s)
	if err != nil {
		return nil, err
	}
	j, err := parsed.Joint(s.Sweep.At(0))
	if err != nil {
		return nil, err
	}
	return Solve(ctx, j, OptionsOf(s))
}

// localCrew runs tasks as they are asked for, on idle slots.
type localCrew struct {
	ctx    context.Context
	joint  *model.Joint
	shared sync.Map

	mu          sync.Mutex
	kept        map[Ref][]byte
	evaluations int64
}

func (c *localCrew) Ask(tasks ...Task) ([]Outcome, bool, error) {
	outcomes, errs := make([]Outcome, len(tasks)), make([]error, len(tasks))
	run := func(i int) { outcomes[i], errs[i] = c.run(tasks[i]) }
	if len(c.joint.Externals) == 0 {
		machine.Parallel(len(tasks), run)
	} else { // a simulator serves one caller
		for i := 0; i < len(tasks) && errors.Join(errs...) == nil; i++ {
			run(i)
		}
	}
	return outcomes, true, cmp.Or(errs...)
}

func (c *localCrew) run(t Task) (Outcome, error) {
	w := &Workspace{Joint: c.joint, Keep: c.keep, Share: func(key any, compute func() (any, error)) (any, error) {
		once, _ := c.shared.LoadOrStore(key, sync.OnceValues(compute))
		return once.(func() (any, error))()
	}}
	c.mu.Lock()
	for _, ref := range t.Inputs {
		w.Inputs = append(w.Inputs, c.kept[ref])
	}
	c.mu.Unlock()
	run, err := Begin(w, t)
	for done := false; !done && err == nil; {
		if err = c.ctx.Err(); err == nil {
			done, err = run.Step(c.ctx)
		}
	}
	if err != nil {
		return Outcome{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evaluations += run.Evaluations()
	outcome, _ := run.Result()
	return outcome, nil
}

func (c *localCrew) keep(data []byte) (ref Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	binary.LittleEndian.PutUint64(ref[:], uint64(len(c.kept)))
	c.kept[ref] = data
	return ref
}
