// Package cli is the bipctl command. Results go to standard output, progress
// and errors to standard error, and [exitCode] alone chooses how it ends.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/internal/version"
	"github.com/bip/bip/pkg/job"
)

// app holds what every command shares.
type app struct {
	// out writes to stdout. It keeps its first error, which Main reports.
	out    *bufio.Writer
	stdout spool
	stderr io.Writer

	json           bool
	store, connect string
}

// Main runs bipctl with the given arguments and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: spool{out: stdout}, stderr: stderr}
	a.out = bufio.NewWriterSize(&a.stdout, 64<<10)
	root := a.root()
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(stderr)
	// An error before a command has begun is one of usage.
	begun := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := command.ValidateFlagGroups()
		// An unset shell variable must not lead to another store.
		if a.store == "" || a.connect == "" && command.Flags().Changed("connect") {
			err = errors.New("the path after --store or --connect is empty")
		}
		begun = err == nil
		return err
	}
	command, err := root.ExecuteC()
	if err != nil && !begun {
		err = job.Invalidf("%s; see `%s --help`", render.Formula(err.Error()), command.CommandPath())
	}
	if err = cmp.Or(err, a.out.Flush()); err != nil {
		a.notef("%s", err)
	}
	return exitCode(err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "bipctl",
		Short:         "Fits, posteriors, and posterior bounds over every prior that fits what you know",
		Example:       "  bipctl init o-rings\n  bipctl run o-rings.yaml\n  bipctl result o-rings --json",
		Version:       version.Long(analysis.Engine().Version, bus.Protocol),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.StringVar(&a.store, "store", ".bip", "the store's folder `DIR`")
	flags.StringVar(&a.connect, "connect", "", "reach a coordinator through its connect `FILE`")
	root.MarkFlagsMutuallyExclusive("store", "connect")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			a.completeArguments(command)
			root.AddCommand(command)
		}
	}
	group("Start work", a.initCommand(), a.runCommand(), a.checkCommand(), a.submitCommand(), a.adjustCommand(), a.schemaCommand())
	group("Steer a study", a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.deleteCommand(), a.waitCommand())
	group("Read results", a.resultCommand(), a.statusCommand(), a.listCommand(), a.queryCommand(), a.diffCommand(), a.reportCommand(), a.exportCommand())
	group("Look after workers and the store",
		a.dashboardCommand(), a.workersCommand(), a.drainCommand(), a.backupCommand(), a.verifyCommand(), a.reclaimCommand(), a.rotateCommand())
	root.AddCommand(cellCommand())
	return root
}

// notef writes a line to standard error.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, render.Safe(fmt.Sprintf(format, args...)))
}

// print writes value under --json, and otherwise the formatted line.
func (a *app) print(value any, format string, args ...any) error {
	if a.json {
		return render.JSON(a.out, value)
	}
	_, err := fmt.Fprintln(a.out, render.Safe(fmt.Sprintf(format, args...)))
	return err
}

// withClient connects to the store's owner, or else opens the store, for as long as use runs.
func (a *app) withClient(ctx context.Context, create bool, use func(*client.Client) error) error {
	c, err := client.Open(ctx, client.Options{
		Store: a.store, Connect: a.connect, Engine: analysis.Engine(), Create: create,
		Log: slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return err
	}
	a.stdout.locked = func() bool { return !c.Live() }
	return cmp.Or(use(c), c.Close(), a.stdout.release())
}

// action is the body of a command that needs a store.
type action func(ctx context.Context, c *client.Client, args []string) error

// onStore adapts an action to cobra. The store must exist.
func (a *app) onStore(act action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.withClient(ctx, false, func(c *client.Client) error { return act(ctx, c, args) })
	}
}

// takes checks that a command has from least to most arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing from `bipctl %s`", command.Use)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many for `bipctl %s`", args[most], command.Use)
		}
		return nil
	}
}

// orEmpty makes a nil list print as [] in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
