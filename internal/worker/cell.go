package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
)

// A study that has cost a worker runs in cells: child processes that work on one bundle
// at a time. A task that ends its process then leaves the worker to say how.

const (
	// cellLife is how long a cell is kept without work.
	cellLife = 10 * time.Second
	// maxLastWords is how much of a dead cell's standard error is reported.
	maxLastWords = 400
)

// cell is a worker's end of a cell.
type cell struct {
	process *exec.Cmd
	encoder *gob.Encoder
	// messages is closed when the process has ended.
	messages chan fromCell
	stderr   lastWords
	// bundle is the one that it has been given.
	bundle *bundle
	used   time.Time
}

func (w *worker) startCell() (*cell, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &cell{process: exec.Command(program, w.CellArgs...), messages: make(chan fromCell, 1)}
	c.process.Stderr, c.stderr.echo = &c.stderr, w.CellLog
	in, err := c.process.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := c.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.process.Start(); err != nil {
		return nil, err
	}
	c.encoder = gob.NewEncoder(in)
	go func() {
		defer close(c.messages)
		for decoder := gob.NewDecoder(out); ; {
			var message fromCell
			if decoder.Decode(&message) != nil {
				break
			}
			c.messages <- message
		}
		in.Close()
		_ = c.process.Wait() // ProcessState tells
	}()
	if hello := <-c.messages; hello.Engine != w.Engine.Version {
		c.close()
		return nil, fmt.Errorf("%s is no longer this version of the program", program)
	}
	c.send(toCell{Name: w.Name, Models: w.Models})
	return c, nil
}

// send is safe for concurrent use, as gob's encoder is.
func (c *cell) send(message toCell) { _ = c.encoder.Encode(message) } // if it has ended, messages says so

// relay passes a request on to the coordinator, and the reply back.
func (c *cell) relay(w *worker, request relayed) {
	reply := relayed{ID: request.ID}
	var err error
	if reply.Data, err = w.Link.Exchange(w.reporting, request.Verb, bus.Pieces{request.Data}); err != nil {
		reply.Error = err.Error()
	}
	c.send(toCell{Reply: &reply})
}

func (c *cell) close() {
	_ = c.process.Process.Kill() // it may have ended
	for range c.messages {
		continue
	}
}

// work is [bundle.work] in the cell. If the process ends, the outcome says how.
func (c *cell) work(ctx context.Context, b *bundle, slice time.Duration) bus.Outcome {
	begin := toCell{Slice: slice}
	if c.bundle != b {
		c.bundle, begin.Offer, begin.Grant = b, &b.offer, bus.Grant{Tasks: b.granted, Sitting: b.sitting}
	}
	c.stderr.reset()
	c.send(begin)
	for stopped := ctx.Done(); ; {
		select {
		case <-stopped:
			stopped = nil
			c.send(toCell{Stop: true})
		case <-b.reporting.Done():
			c.close()
			c.bundle = nil
			return bus.Outcome{Worker: b.id, Bundle: b.offer.Bundle}
		case message, alive := <-c.messages:
			switch {
			case !alive:
				c.bundle = nil
				return bus.Outcome{Worker: b.id, Bundle: b.offer.Bundle, Crash: c.stderr.explain(c.process.ProcessState)}
			case message.Request != nil:
				go c.relay(b.worker, *message.Request)
			default:
				outcome := *message.Outcome
				outcome.Worker, outcome.Continue = b.id, outcome.Continue && ctx.Err() == nil
				return outcome
			}
		}
	}
}

// lastWords passes a cell's standard error on, and keeps the start of what it has
// written in this slice. That is where Go's runtime gives the cause of a crash.
type lastWords struct {
	echo io.Writer
	mu   sync.Mutex
	text []byte
}

func (l *lastWords) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, data[:min(len(data), maxLastWords-len(l.text))]...)
	if l.echo != nil {
		_, _ = l.echo.Write(data) // a log that cannot be written must not end the cell
	}
	return len(data), nil
}

func (l *lastWords) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = nil
}

// explain says how a process ended, once it has.
func (l *lastWords) explain(state *os.ProcessState) string {
	paragraph, _, _ := bytes.Cut(bytes.TrimSpace(l.text), []byte("\n\n"))
	switch {
	case len(paragraph) > 0:
		return fmt.Sprintf("%s (%s)", strings.ReplaceAll(string(paragraph), "\n", "; "), state)
	case state.String() == "signal: killed":
		return "its process was killed, most likely for lack of memory"
	}
	return state.String()
}

// cells holds a worker's cells that have no work.
type cells struct {
	mu   sync.Mutex
	idle []*cell
}

// takeCell returns a cell, or nil if none can be had.
func (w *worker) takeCell() *cell {
	if c := w.cells.take(); c != nil || len(w.CellArgs) == 0 {
		return c
	}
	c, err := w.startCell()
	if err != nil {
		w.Log.Warn("cannot start a process for a task that may crash, so it runs here", "error", err)
	}
	return c
}

func (p *cells) take() *cell {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c
}

// put keeps a cell that has worked on a bundle, unless it has died of it.
func (p *cells) put(c *cell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.bundle != nil {
		c.bundle, c.used = nil, time.Now()
		p.idle = append(p.idle, c)
	}
}

// closeIdle ends the cells that have had no work for so long.
func (p *cells) closeIdle(life time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *cell) bool {
		idle := time.Since(c.used) >= life
		if idle {
			c.close()
		}
		return idle
	})
}
