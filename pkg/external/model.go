// Package external calls users' own simulators: commands that read a line of numbers and
// print another, and servers that speak UM-Bridge 1.0. docs/external.md describes both.
//
// A command runs under a guard, which ends it and its descendants once this process has
// gone. On Unix the guard is this program, started again under another name, which this
// package's init function recognises.
package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bip/bip/pkg/job"
)

// DefaultTimeout limits a call whose [Limits] do not.
const DefaultTimeout = time.Hour

// attempts is how often a call is tried.
const attempts = 3

// ErrNoDerivative is the cause of a call for a derivative that the model does not offer.
var ErrNoDerivative = errors.New("it does not offer this derivative; offer the same model on every worker")

// Limits says how a call may be made.
type Limits struct {
	// Timeout is for one attempt, and is DefaultTimeout if zero.
	Timeout time.Duration
	// Since rules out a process that was started before, and so may run an older program.
	Since time.Time
}

// Model is an offered model. It is safe for concurrent use, and a command is started
// once for each call that is under way at the same time.
type Model struct {
	offer Offer
	backend
}

type backend interface {
	derivatives(context.Context, Limits) (job.Derivatives, error)
	// try makes one attempt, and reports how many requests reached the model.
	try(context.Context, job.Call, Limits) (output []float64, calls int, err error)
	// closeIdle lets go of what has had no call for so long, and returns what waits for its end.
	closeIdle(time.Duration) (wait func())
}

// lasting marks a fault that another attempt would only repeat.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// Open returns the model of an offer. It starts nothing until it is called.
func Open(offer Offer) *Model {
	if offer.isURL() {
		return &Model{offer, newServer(offer)}
	}
	return &Model{offer, &command{text: offer.Target}}
}

// Derivatives says which derivatives the model offers.
func (m *Model) Derivatives(ctx context.Context, limits Limits) (offered job.Derivatives, err error) {
	err = retry(ctx, func() (err error) {
		offered, err = m.derivatives(ctx, limits)
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the model %s cannot be used: %w", m.offer.Model(), err)
	}
	return offered, err
}

// Call returns the outcome of a call, which has no NaN, and the number of requests that
// it took. A fault is tried again, and the last is returned with the call's input.
func (m *Model) Call(ctx context.Context, call job.Call, limits Limits) (output []float64, calls int, err error) {
	limits.Timeout = cmp.Or(limits.Timeout, DefaultTimeout)
	tries := 0
	err = retry(ctx, func() (err error) {
		var made int
		output, made, err = m.try(ctx, call, limits)
		calls, tries = calls+made, tries+1
		return err
	})
	switch {
	case err == nil:
		return output, calls, nil
	case ctx.Err() != nil:
		return nil, calls, ctx.Err()
	case tries > 1:
		return nil, calls, fmt.Errorf("the model %s failed %d times at the input %s: %w", m.offer.Model(), tries, showInput(call.Input), err)
	}
	return nil, calls, fmt.Errorf("the model %s failed at the input %s: %w", m.offer.Model(), showInput(call.Input), err)
}

// retry pauses between attempts, for a server that is restarting or a file that is busy.
func retry(ctx context.Context, try func() error) error {
	for attempt, pause := 1, 50*time.Millisecond; ; attempt, pause = attempt+1, 10*pause {
		err := try()
		if _, hopeless := errors.AsType[lasting](err); err == nil || hopeless || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// check refuses an output that has NaN, or another length than the one given, unless that is 0.
func check(output []float64, length int) error {
	if i := slices.IndexFunc(output, math.IsNaN); i >= 0 {
		return fmt.Errorf("it returned NaN as number %d of %d; narrow the unknowns' ranges to where the model is defined", i+1, len(output))
	}
	if len(output) == 0 || length > 0 && len(output) != length {
		return fmt.Errorf("the length of its output is %d, and the study expects %d; correct the model or, if it is right, "+
			"give it `outputs: %[1]d` in the study", len(output), max(length, 1))
	}
	return nil
}

func (l Limits) late() error {
	return fmt.Errorf("it gave no answer within %s; if it needs longer, give the model a larger `timeout` in the study", l.Timeout)
}

// showInput gives an input as a command reads it, cut short if it is very long.
func showInput(input []float64) string {
	const shown = 200
	text := string(appendNumbers(nil, input[:min(len(input), shown)]))
	if len(input) > shown {
		text += fmt.Sprintf(" ... (%d numbers)", len(input))
	}
	return "[" + text + "]"
}

// CloseIdle starts to end the processes that have had no call for so long.
func (m *Model) CloseIdle(life time.Duration) { m.closeIdle(life) }

// Close ends the model's processes, once no call is under way.
func (m *Model) Close() { m.closeIdle(0)() }
