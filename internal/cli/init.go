package cli

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bip/bip/examples"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/job"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [EXAMPLE]",
		Short: "Write a commented starter study, or an example with its data",
		Long: "Write a commented starter study to study.yaml, or an example with its data, in this folder.\n" +
			"It overwrites nothing. The examples are:\n\n  " + strings.Join(examples.Names(), "\n  "),
		Example:   "  bipctl init\n  bipctl init deblur && bipctl run deblur.yaml",
		Args:      takes(0, 1),
		ValidArgs: examples.Names(),
		RunE: func(_ *cobra.Command, args []string) error {
			name, file := examples.Starter, "study.yaml"
			if len(args) > 0 {
				name = strings.TrimSuffix(args[0], ".yaml")
				file = name + ".yaml"
			}
			written, err := copyExample(name, file)
			if err != nil {
				return err
			}
			return a.print(render.Object{{Key: "study", Value: file}, {Key: "files", Value: written}}, "wrote %s; next: bipctl run %s", render.List(written), file)
		},
	}
}

// copyExample writes a study to file, and its data beside it. It writes nothing if
// any of them is there already with other contents.
func copyExample(name, file string) (paths []string, _ error) {
	text, err := examples.Files.ReadFile(name + ".yaml")
	if err != nil {
		return nil, job.Invalidf("there is no example %q; %s", suggest.Excerpt(name), suggest.Remedy(name, "examples", examples.Names()))
	}
	paths = append([]string{file}, examples.DataOf(text)...)
	contents := [][]byte{text}
	for i, path := range paths {
		if i > 0 {
			data, _ := examples.Files.ReadFile(path) // DataOf has found it.
			contents = append(contents, data)
		}
		if old, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && !bytes.Equal(old, contents[i]) {
			return nil, job.Invalidf("%s is already there; move it, or work in another folder", path)
		}
	}
	for i, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, contents[i], 0o666)); err != nil {
			return nil, err
		}
	}
	return paths, nil
}
