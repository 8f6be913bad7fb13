package external

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bip/bip/pkg/job"
)

// A burst is several inputs that are written to a command at once. It spares a quick
// program the waiting between calls, which costs more than they do.
const (
	// quickCall is the time within which a call counts as quick.
	quickCall = 500 * time.Microsecond
	// A burst has from shortestBurst to longestBurst calls, and is given up after burstLimit.
	shortestBurst, longestBurst = 4, 128
	burstLimit                  = time.Second
)

// pace records how a command's calls have gone.
type pace struct {
	mu sync.Mutex
	// credit grows with each quick call, and is halved by a slow one.
	credit int
	// failed is set once a burst has gone wrong, as it does if the program drops what it has read ahead.
	failed bool
}

func (p *pace) note(calls int, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if took > time.Duration(calls)*quickCall {
		p.credit /= 2
	} else {
		p.credit = min(p.credit+calls, 2*longestBurst)
	}
}

func (p *pace) fail() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = true
}

func (p *pace) length() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failed || p.credit < 2*shortestBurst {
		return 1
	}
	return p.credit / 2
}

// BurstLength returns how many calls are worth a [Model.Burst]. It is 1 unless the model is a command that has been quick.
func (m *Model) BurstLength() int {
	if c, ok := m.backend.(*command); ok {
		return c.pace.length()
	}
	return 1
}

// Burst tries some calls at once, and returns their outcomes and the number of requests that it took.
// Only a line for each input shows which answers which, so after any fault there are no outcomes.
// The calls are then left to [Model.Call], which explains faults.
func (m *Model) Burst(ctx context.Context, calls []job.Call, limits Limits) (outputs [][]float64, made int) {
	c, ok := m.backend.(*command)
	if !ok || slices.ContainsFunc(calls, isDerivative) {
		return nil, 0
	}
	p, err := c.take(limits.Since)
	if err != nil {
		return nil, 0
	}
	if p.answers == 0 { // its start would count as a slow call
		c.put(p)
		return nil, 0
	}
	allowed, start := burstLimit, time.Now()
	if limits.Timeout > 0 {
		allowed = min(allowed, limits.Timeout)
	}
	if err = p.send(calls...); err == nil {
		outputs, err = p.collect(ctx, calls, allowed)
		made = min(len(outputs)+1, len(calls))
	}
	if err != nil {
		if p.kill(); ctx.Err() == nil {
			c.pace.fail()
		}
		return nil, made
	}
	c.pace.note(len(calls), time.Since(start))
	c.put(p)
	return outputs, made
}

var errOutOfStep = errors.New("its lines do not match the inputs")

// collect reads the answers to a burst. After an error it must be killed, and the outputs are those that came before.
func (p *process) collect(ctx context.Context, calls []job.Call, allowed time.Duration) (outputs [][]float64, _ error) {
	ctx, stop := context.WithTimeout(ctx, allowed)
	defer stop()
	for _, call := range calls {
		select {
		case line, open := <-p.lines:
			output, err := readNumbers(nil, line)
			if !open || err != nil || check(output, call.Outputs) != nil || unclosed(line) > 0 {
				return outputs, errOutOfStep
			}
			outputs = append(outputs, output)
		case <-ctx.Done():
			return outputs, ctx.Err()
		}
	}
	// After a line too many, the last answer is still to come.
	if _, more := p.next(2 * quickCall); more {
		return outputs, errOutOfStep
	}
	p.answers += len(calls)
	return outputs, nil
}
