// Package daemon holds the command lines of the coordinator and the worker.
package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/version"
	"github.com/bip/bip/pkg/job"
)

// execute runs a program until it is done or signalled, and returns its exit code:
// 2 for bad usage and 1 for any other error. A second signal kills it.
func execute(command *cobra.Command, engine job.Engine, args []string, run func(context.Context, *slog.Logger) error) int {
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	context.AfterFunc(ctx, restoreSignals)

	format := command.Flags().String("log-format", "text", "write the log to stderr as `text` or json")
	var level slog.Level
	command.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	command.Version = version.Long(engine.Version, bus.Protocol)
	command.Args, command.SilenceErrors, command.SilenceUsage = cobra.NoArgs, true, true
	command.SetArgs(args)
	started := false
	command.RunE = func(*cobra.Command, []string) error {
		options := &slog.HandlerOptions{Level: level}
		handler, known := map[string]slog.Handler{
			"text": slog.NewTextHandler(os.Stderr, options),
			"json": slog.NewJSONHandler(os.Stderr, options),
		}[*format]
		if !known {
			return fmt.Errorf("--log-format %q is neither text nor json", *format)
		}
		started = true
		return run(ctx, slog.New(handler))
	}

	err := command.Execute()
	switch {
	case err == nil:
		return 0
	case !started:
		fmt.Fprintf(os.Stderr, "%s: %v; see --help\n", command.Name(), err)
		return 2
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", command.Name(), err)
	if job.AsError(err).Invalid {
		return 2
	}
	return 1
}
