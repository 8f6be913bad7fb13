package cli

import (
	"errors"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/worker"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// studyFlags say how a study differs from its file, or from its last revision.
type studyFlags struct {
	study.Changes
	fresh bool
}

func (f *studyFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Set, "set", nil, "change one entry with `PATH=VALUE`, such as data.y=2")
	flags.StringArrayVar(&f.Off, "off", nil, "switch off the constraint `NAME`")
}

func (f *studyFlags) declareFresh(flags *pflag.FlagSet) {
	flags.BoolVar(&f.fresh, "fresh", false, "recompute what is stored")
}

// load reads and checks a study file. It touches no store.
func (f *studyFlags) load(path string) (job.Submission, error) {
	s, err := study.Load(path, f.Changes)
	if err != nil {
		return job.Submission{}, err
	}
	defer machine.Shed()
	flags := f.Flags()
	if f.fresh {
		flags = append(flags, "--fresh")
	}
	submission, err := analysis.Prepare(s, flags...)
	submission.Fresh = f.fresh
	return submission, err
}

// slotFlags describe this process as a worker.
type slotFlags struct {
	client.RunOptions
	models []string
}

func (f *slotFlags) declare(flags *pflag.FlagSet) {
	flags.IntVar(&f.Slots, "slots", runtime.GOMAXPROCS(0), "work on `N` tasks at once")
	flags.StringSliceVar(&f.Tags, "tag", nil, "offer `TAG` to a study that requires it")
	flags.StringArrayVar(&f.models, "model", nil, "offer an external model, as `NAME[@VERSION]=COMMAND` or =URL")
}

// check also reads the offers of models.
func (f *slotFlags) check() (err error) {
	if f.Slots < 1 || f.Slots > worker.MaxSlots {
		return job.Invalidf("--slots is %d; give a number from 1 to %d", f.Slots, worker.MaxSlots)
	}
	f.Models, err = external.ParseOffers(f.models)
	return err
}

// lacking returns an error if these slots cannot take the submission's tasks.
func (f *slotFlags) lacking(submission job.Submission) error {
	if lack := f.Lacks(submission.Requires, submission.Models); lack != nil {
		return job.Invalidf("%s requires %s, and no coordinator is running; %s", submission.Name, lack.What, lack.Remedy)
	}
	return nil
}

// hereFlags let a command that queues work also do it.
type hereFlags struct {
	slotFlags
	run bool
}

func (f *hereFlags) declare(command *cobra.Command) {
	command.Flags().BoolVar(&f.run, "run", false, "also solve it here and print the result, as run does")
	f.slotFlags.declare(command.Flags())
}

// check refuses a model that nothing would call.
func (f *hereFlags) check() error {
	if len(f.models) > 0 && !f.run {
		return job.Invalidf("--model offers a model to this process's slots; add --run, or give it to a worker")
	}
	return f.slotFlags.check()
}

// revisionFlag is the number of a revision, or 0 for the newest.
type revisionFlag int

func (r *revisionFlag) declare(flags *pflag.FlagSet) {
	flags.Func("revision", "read revision `N` instead of the newest", r.parse)
}

func (r *revisionFlag) parse(text string) error {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return errors.New("revisions are numbered from 1")
	}
	*r = revisionFlag(number)
	return nil
}
