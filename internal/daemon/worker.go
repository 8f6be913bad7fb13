package daemon

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

// cellFlag makes the program a child process of a worker.
const cellFlag = "cell"

// Worker runs the worker program, and returns its exit code.
func Worker(engine job.Engine, args []string) int {
	command := &cobra.Command{
		Use:   "worker --connect FILE",
		Short: "Compute a coordinator's tasks",
		Long: "A worker computes a coordinator's tasks. It may start before the coordinator, and waits\n" +
			"for it whenever it is away. On SIGTERM or Ctrl-C it saves checkpoints and hands its tasks back.",
		Example: "  worker --connect .bip/worker.json\n  worker --connect worker.json --slots 16 --tag bigmem --model heat=./solver",
	}
	options := worker.Options{Engine: engine}
	flags := command.Flags()
	connect := flags.String("connect", "", "the connect `FILE`: worker.json from the coordinator's store")
	flags.IntVar(&options.Slots, "slots", runtime.GOMAXPROCS(0), "how many tasks to run at once")
	flags.StringSliceVar(&options.Tags, "tag", nil, "offer a `TAG` that studies may require; repeat for more")
	models := flags.StringArray("model", nil, "offer an external model, as `NAME[@VERSION]=COMMAND` or =URL; repeat for more")
	flags.StringVar(&options.Name, "name", "", "the `NAME` that bipctl workers and bipctl drain use (default HOST-PID)")
	cell := flags.Bool(cellFlag, false, "")
	flags.Lookup(cellFlag).Hidden = true

	return execute(command, engine, args, func(ctx context.Context, log *slog.Logger) error {
		if *cell {
			return worker.RunCell(engine, log)
		}
		if *connect == "" {
			return job.Invalidf("--connect is missing; give it worker.json from the coordinator's store")
		}
		if options.Slots < 1 || options.Slots > worker.MaxSlots {
			return job.Invalidf("--slots must be from 1 to %d", worker.MaxSlots)
		}
		if _, err := bus.ReadEndpoint(*connect); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return job.Invalidf("%v", err)
		}
		var err error
		if options.Models, err = external.ParseOffers(*models); err != nil {
			return err
		}
		options.Link, options.Log = bus.FileLink(*connect), log
		options.CellArgs, options.CellLog = append([]string{"--" + cellFlag}, args...), os.Stderr
		return worker.Run(ctx, options)
	})
}
