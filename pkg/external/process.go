package external

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxLine is the length of the longest answer.
	maxLine = 256 << 20
	// maxStderr is how much of the end of a process's standard error is kept.
	maxStderr = 2000
	// farewell is how long a process has to end by itself, once its input has.
	farewell = time.Second
)

// unbuffered keeps Python and gfortran from holding an answer back in a pipe.
var unbuffered = []string{"PYTHONUNBUFFERED=1", "GFORTRAN_UNBUFFERED_PRECONNECTED=y"}

// process is a running command. It serves one call at a time.
type process struct {
	*tree
	started, used time.Time
	answers       int

	stdin    io.Closer
	requests chan []byte
	// lines has those of its output that are not blank. unreadable is set before it is closed.
	lines      chan string
	unreadable error

	// exited is closed when it has ended. status, which is empty for success, and stderr are then set.
	exited chan struct{}
	status string
	stderr tail
	// kill ends it and its descendants, and waits for that.
	kill func()
}

func startProcess(text string) (*process, error) {
	p := &process{started: time.Now(), requests: make(chan []byte, 1), lines: make(chan string, 1), exited: make(chan struct{})}
	cmd := shell(text)
	// The user's own settings come last, and so win.
	cmd.Env, cmd.Stderr, cmd.WaitDelay = slices.Concat(unbuffered, os.Environ()), &p.stderr, farewell
	// Wait would close a StdoutPipe before its last line is read.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	stdin, err := cmd.StdinPipe()
	if err == nil {
		p.tree, err = startTree(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	p.stdin = stdin
	p.kill = sync.OnceFunc(func() {
		p.cut()
		<-p.exited
		close(p.requests)
		stdout.Close()
		for range p.lines {
			continue
		}
	})
	go func() {
		defer close(p.exited)
		p.status = p.wait()
	}()
	go func() {
		for request := range p.requests {
			_, _ = stdin.Write(request) // if it has ended, lines says so
		}
	}()
	go p.read(stdout)
	return p, nil
}

func (p *process) read(stdout io.Reader) {
	defer close(p.lines)
	scanner := bufio.NewScanner(stdout)
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	for scanner.Scan() {
		if line := scanner.Text(); strings.TrimSpace(line) != "" {
			p.lines <- line
		}
	}
	p.unreadable = scanner.Err()
}

// close is kill, after a chance to end by itself.
func (p *process) close() {
	p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(farewell):
	}
	p.kill()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-maxStderr, 0):]
	return len(data), nil
}
