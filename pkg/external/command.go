package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bip/bip/pkg/job"
)

const (
	// settling is how long a new process is watched for more than one line of answer.
	settling = 10 * time.Millisecond
	// wrapWait is how long the rest of an answer may take, once it has begun.
	wrapWait = time.Second
	// starvedCheck is the time between checks that a process is not waiting for us.
	starvedCheck = 500 * time.Millisecond
)

// command is a model that is a program, with its processes that have no call.
type command struct {
	text    string
	mu      sync.Mutex
	idle    []*process
	closing sync.WaitGroup
}

func (*command) derivatives(context.Context, Limits) (job.Derivatives, error) {
	return job.Derivatives{}, nil
}

// errRetired says that a process ended in good order between two calls.
var errRetired = errors.New("it ended without an answer")

func (c *command) try(ctx context.Context, call job.Call, limits Limits) ([]float64, int, error) {
	if call.Weights != nil || call.Direction != nil {
		return nil, 0, lasting{ErrNoDerivative}
	}
	for {
		p, err := c.take(limits.Since)
		if err != nil {
			return nil, 0, err
		}
		output, err := p.ask(ctx, call, limits)
		if err == nil {
			c.put(p)
			return output, 1, nil
		}
		if p.kill(); !errors.Is(err, errRetired) {
			return nil, 1, p.explain(err)
		}
	}
}

// take returns a process that was started since some time.
func (c *command) take(since time.Time) (*process, error) {
	c.mu.Lock()
	c.closeIf(func(p *process) bool { return p.started.Before(since) })
	if last := len(c.idle) - 1; last >= 0 {
		defer c.mu.Unlock()
		p := c.idle[last]
		c.idle = c.idle[:last]
		return p, nil
	}
	c.mu.Unlock()
	p, err := startProcess(c.text)
	if err != nil {
		return nil, fmt.Errorf("it cannot be started: %w", err)
	}
	return p, nil
}

func (c *command) put(p *process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.used, c.idle = time.Now(), append(c.idle, p)
}

// closeIf starts to end some of the idle processes. The caller holds mu.
func (c *command) closeIf(unwanted func(*process) bool) {
	c.idle = slices.DeleteFunc(c.idle, func(p *process) bool {
		if !unwanted(p) {
			return false
		}
		c.closing.Go(p.close)
		return true
	})
}

func (c *command) closeIdle(life time.Duration) (wait func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIf(func(p *process) bool { return time.Since(p.used) >= life })
	return c.closing.Wait
}

// ask has a process evaluate one input. After an error it must be killed.
func (p *process) ask(ctx context.Context, call job.Call, limits Limits) ([]float64, error) {
	select {
	case line, open := <-p.lines:
		if !open {
			return nil, p.ended()
		}
		return nil, surplus(line)
	default:
	}
	p.requests <- append(appendNumbers(make([]byte, 0, 24*len(call.Input)+1), call.Input), '\n')
	line, err := p.await(ctx, limits)
	if err != nil {
		return nil, err
	}
	output, err := p.readAnswer(line, call.Outputs)
	if err != nil {
		return nil, err
	}
	if err := check(output, call.Outputs); err != nil {
		return nil, err
	}
	// A second line would otherwise be taken for the answer to the next input.
	if p.answers++; p.answers == 1 {
		if line, more := p.next(settling); more {
			return nil, surplus(line)
		}
	}
	return output, nil
}

func surplus(line string) error {
	return fmt.Errorf("it printed more than one line for one input, the next being %s; print one line, "+
		"or if the numbers wrap, give their count as the model's `outputs` in the study", excerpt(line))
}

// await returns the first line of an answer.
func (p *process) await(ctx context.Context, limits Limits) (string, error) {
	deadline := time.Now().Add(limits.Timeout)
	timer := time.NewTimer(min(starvedCheck, limits.Timeout))
	defer timer.Stop()
	for wasStarved := false; ; timer.Reset(min(starvedCheck, time.Until(deadline))) {
		select {
		case line, open := <-p.lines:
			if !open {
				return "", p.ended()
			}
			return line, nil
		case <-ctx.Done():
			return "", ctx.Err()
		case <-timer.C:
		}
		starved := p.starved()
		if starved && wasStarved {
			return "", cmp.Or(p.withholding(), errors.New("it printed nothing, and waits for more input; it must print one line for each line that it reads"))
		}
		if wasStarved = starved; !time.Now().Before(deadline) {
			return "", cmp.Or(p.withholding(), limits.late())
		}
	}
}

// withholding returns an error if a silent process answers as soon as its input ends.
func (p *process) withholding() error {
	const prompt = 200 * time.Millisecond
	if p.answers > 0 {
		return nil
	}
	p.stdin.Close()
	if _, answered := p.next(prompt); !answered {
		return nil
	}
	return lasting{errors.New("it buffers its output, and answers only when its input ends; have it read one line at a time " +
		"and flush after each answer: print(..., flush=True) in Python, flush(6) in Fortran, fflush(stdout) in C, " +
		"fflush() in awk; mawk also needs -W interactive")}
}

// readAnswer reads on where a line has wrapped: while a bracket is open, as NumPy leaves
// it, or while there are fewer numbers than the study expects, as from some Fortran compilers.
func (p *process) readAnswer(line string, outputs int) (numbers []float64, err error) {
	for open, more := 0, true; more; line, more = p.next(wrapWait) {
		if numbers, err = readNumbers(numbers, line); err != nil {
			return nil, err
		}
		if open += strings.Count(line, "[") - strings.Count(line, "]"); open <= 0 && len(numbers) >= outputs {
			break
		}
	}
	return numbers, nil
}

// next returns a line, if one comes in time.
func (p *process) next(wait time.Duration) (line string, came bool) {
	select {
	case line, came = <-p.lines:
	case <-time.After(wait):
	}
	return line, came
}

// ended says why a process has no more to say.
func (p *process) ended() error {
	if p.unreadable != nil {
		return fmt.Errorf("its output cannot be read: %w", p.unreadable)
	}
	p.close()
	switch {
	case p.status != "":
		return fmt.Errorf("it ended with %s", p.status)
	case p.answers > 0:
		return errRetired
	}
	return errors.New("it ended without printing an answer")
}

// explain adds to a fault what a process that has ended wrote to its standard error.
func (p *process) explain(fault error) error {
	if text := strings.TrimSpace(strings.ToValidUTF8(string(p.stderr), "?")); text != "" {
		return fmt.Errorf("%w; its standard error ends: %s", fault, text)
	}
	return fault
}
