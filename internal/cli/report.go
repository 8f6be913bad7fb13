package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/export"
	"github.com/bip/bip/internal/folder"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/internal/report"
	"github.com/bip/bip/pkg/job"
)

// output is what a command that writes files was asked for.
type output struct {
	analysis.Revision
	// point is nil for the whole revision.
	point *int
	path  string
}

// writesFiles completes a command, whose write returns the path to show and the paths of all that it wrote.
func (a *app) writesFiles(command *cobra.Command, write func(output) (main string, all []string, _ error)) *cobra.Command {
	var revision revisionFlag
	flags := command.Flags()
	revision.declare(flags)
	point := flags.Int("point", 0, "take only point `N` of a sweep, counting from 0")
	out := flags.StringP("out", "o", "", "write into the folder `DIR` (default NAME-"+command.Name()+")")
	command.Args = takes(1, 1)
	command.RunE = a.onStore(func(ctx context.Context, c *client.Client, args []string) error {
		status, err := c.Status(ctx, args[0], int(revision))
		if err != nil {
			return err
		}
		o := output{path: folder.Names{}.New(status.Name)}
		if o.Revision, err = analysis.Load(ctx, c, status); err != nil {
			return err
		}
		if revision > 0 {
			o.path += fmt.Sprint("-revision-", revision)
		}
		if flags.Changed("point") {
			if _, err := o.Point(*point); err != nil {
				return err
			}
			o.point, o.path = point, fmt.Sprint(o.path, "-point-", *point)
		}
		o.path = cmp.Or(*out, o.path+"-"+command.Name())
		main, all, err := write(o)
		if err != nil {
			return err
		}
		if !status.Finished() {
			a.notef("%s is %s at %s, so this is only the best so far", status.Name, status.State, progressText(status))
		} else if status.State != job.Done {
			a.notef("the state of %s is %s", status.Name, status.State)
		}
		return a.print(render.Object{{Key: "path", Value: main}, {Key: "files", Value: all}}, "%s", main)
	})
	return command
}

func (a *app) reportCommand() *cobra.Command {
	return a.writesFiles(&cobra.Command{
		Use:     "report ID",
		Short:   "Write a result as one HTML file, with its figures also as SVG and PNG",
		Example: "  bipctl report o-rings\n  bipctl report o-rings --out o-rings.html    # the page alone",
	}, writeReport)
}

func writeReport(o output) (page string, all []string, err error) {
	var r *report.Report
	if o.point != nil {
		r, err = report.OfPoint(o.Revision, *o.point)
	} else {
		r, err = report.New(o.Revision)
	}
	if err != nil {
		return "", nil, err
	}
	if strings.EqualFold(filepath.Ext(o.path), ".html") {
		return o.path, []string{o.path}, writePage(o.path, r)
	}
	all, err = folder.Write(o.path, "report", r.WriteFiles)
	return filepath.Join(o.path, report.PageName), all, err
}

// writePage replaces no file but an earlier report.
func writePage(path string, r *report.Report) error {
	if old, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(old, []byte(report.Signature)) {
		return job.Invalidf("%s is in the way, and is not a report; move it, or choose another place with --out", path)
	}
	var page bytes.Buffer
	if err := cmp.Or(r.WritePage(&page), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

func (a *app) exportCommand() *cobra.Command {
	return a.writesFiles(&cobra.Command{
		Use:     "export ID",
		Short:   "Write a result as CSV, JSON and NumPy files, with the study that gave it",
		Example: "  bipctl export deblur\n  bipctl export deblur --revision 1 --out first",
	}, func(o output) (string, []string, error) {
		all, err := folder.Write(o.path, "export", func(f *folder.Folder) error {
			if o.point != nil {
				return export.WritePoint(f, o.Revision, *o.point)
			}
			return export.Write(f, o.Revision)
		})
		return o.path, all, err
	})
}
