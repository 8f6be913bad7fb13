package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

func (a *app) checkCommand() *cobra.Command {
	var input studyFlags
	command := &cobra.Command{
		Use:     "check STUDY",
		Short:   "Validate a study, at every point of its sweep, and say what would run",
		Example: "  bipctl check study.yaml --set data.y=2",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			s, err := study.Load(args[0], input.Changes)
			if err == nil {
				err = analysis.CheckAll(s)
			}
			if err != nil {
				return err
			}
			return a.printOutline(s)
		},
	}
	input.declare(command.Flags())
	return command
}

func (a *app) printOutline(s *study.Study) error {
	names, tasks := analysis.Preview(s)
	points, models := s.Sweep.Count(), analysis.ExternalModels(s)
	if a.json {
		return render.JSON(a.out, render.Object{
			{Key: "name", Value: s.Name},
			{Key: "hash", Value: job.Hash(s.Hash())},
			{Key: "analyses", Value: names},
			{Key: "points", Value: points},
			{Key: "tasks", Value: points * len(tasks)},
			{Key: "tasks_per_point", Value: orEmpty(tasks)},
			{Key: "requires", Value: orEmpty(s.Requires)},
			{Key: "models", Value: orEmpty(models)},
		})
	}
	fmt.Fprintf(a.out, "%s is valid.\n\n%s\n", render.Safe(s.Name), analysis.Summary(s))
	if len(s.Requires) > 0 {
		fmt.Fprintf(a.out, "Workers must offer %s.\n", render.List(s.Requires))
	}
	if len(models) > 0 {
		fmt.Fprintf(a.out, "Workers must offer, with --model, %s.\n", render.Safe(modelsText(models)))
	}
	if len(tasks) == 0 {
		fmt.Fprintf(a.out, "\nIt would solve %s, with tasks that are chosen as results come in.\n", render.Count(points, "point"))
		return nil
	}
	fmt.Fprintf(a.out, "\nIt would run %s, less any that are stored", render.Count(points*len(tasks), "task"))
	if len(s.Sweep) > 0 {
		axes := make([]string, len(s.Sweep))
		for i, axis := range s.Sweep {
			axes[i] = fmt.Sprintf("%s of %s", render.Count(axis.Len(), "value"), render.Safe(axis.Name))
		}
		fmt.Fprintf(a.out, ". At each of %s (%s)", render.Count(points, "point"), strings.Join(axes, " by "))
	}
	fmt.Fprintln(a.out, ":")
	for _, task := range tasks {
		fmt.Fprintf(a.out, "  %s\n", render.Formula(task))
	}
	return nil
}
