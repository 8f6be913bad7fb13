package jobtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
)

// Script is an external model in the shell's language, which logs its starts and its inputs.
type Script struct{ dir string }

// Square is the body of the model that test studies expect.
const Square = `echo $((x * x))`

// NewScript returns a script that runs body for each input x.
func NewScript(t testing.TB, body string) Script {
	s := Script{t.TempDir()}
	s.Edit(body)
	return s
}

// Edit changes the body for the processes that start from now on.
func (s Script) Edit(body string) {
	text := "cd '" + s.dir + "'; echo $$ >>starts; while read x; do echo $x >>inputs; " + body + "\ndone\n"
	must.Do(os.WriteFile(s.Path("draft"), []byte(text), 0o600))
	must.Do(os.Rename(s.Path("draft"), s.Path("model.sh")))
}

// Path returns the path of a file in the folder that the script runs in.
func (s Script) Path(name string) string { return filepath.Join(s.dir, name) }

// Command returns what runs the script.
func (s Script) Command() string { return "sh '" + s.Path("model.sh") + "'" }

// Words returns those of a file that the script has written, such as starts or inputs.
func (s Script) Words(name string) []string {
	text, _ := os.ReadFile(s.Path(name)) // it may have written none
	return strings.Fields(string(text))
}

// Calls counts the inputs that it has read.
func (s Script) Calls() int { return len(s.Words("inputs")) }
