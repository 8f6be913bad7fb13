package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// errInterrupted is wrapped by the error of a command that Ctrl-C has ended.
var errInterrupted = errors.New("interrupted")

func exitCode(err error) int {
	_, badStudy := errors.AsType[*study.Error](err)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errInterrupted) || errors.Is(err, context.Canceled):
		return exitInterrupted
	case badStudy || job.AsError(err).Invalid:
		return exitBadInput
	}
	return exitFailed
}

// interruptible returns a context that the first Ctrl-C or SIGTERM ends. A
// second one, or one after stop, ends the process at once.
func interruptible(parent context.Context) (ctx context.Context, stop context.CancelFunc) {
	ctx, stop = signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// verdict returns the error that a revision's state amounts to, for a command
// that was to see it through.
func verdict(status job.Status) error {
	progress := status.Progress
	switch {
	case status.State == job.Infeasible:
		return fmt.Errorf("%s is infeasible; loosen the constraints, or switch one off with --off NAME", status.Name)
	case status.State == job.Failed && progress.Done < progress.Total:
		return fmt.Errorf("%s was given up at %s: %s", status.Name, progressText(status), status.Failure.Cause)
	case status.State == job.Failed && progress.Failed > 0 && progress.Failed < progress.Total:
		return fmt.Errorf("%d of %d points failed; the first: %s", progress.Failed, progress.Total, status.Failure.Cause)
	case status.State == job.Failed:
		return status.Failure
	case status.State == job.Paused || status.State == job.Cancelled:
		return fmt.Errorf("%s is %s; `bipctl resume %s` continues it", status.Name, status.State, status.ID)
	}
	return nil
}
