package cli

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/bip/bip/pkg/job"
)

const markov = `
unknowns:
  x: {range: [0, 1]}
data: {m: 0.1}
constraints:
  mean: E[x] = m
quantities:
  tail: |
    P[x >=
      0.5]
`

// inFolder moves the test to a new folder that holds study.yaml.
func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("study.yaml", []byte(markov), 0o600); err != nil {
		t.Fatal(err)
	}
}

// bipctl runs a command, and returns all that it printed.
func bipctl(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	var out strings.Builder
	if code := Main(args, &out, &out); code != wantCode {
		t.Fatalf("%q: exit %d, want %d\n%s", args, code, wantCode, &out)
	}
	return out.String()
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	inFolder(t)
	const hostile = "\x1b[2J\u009b\u202e\a"
	folder := "in" + hostile
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Skip("the file system refuses the name")
	}
	file := filepath.Join(folder, "study.yaml")
	if err := os.WriteFile(file, []byte(strings.Replace(markov, "0.1", "0.2", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	printed := bipctl(t, 0, "run", "study.yaml") + bipctl(t, 0, "adjust", "study", "--file", file)
	if !strings.Contains(printed, "tail = P[x >= 0.5]\n") {
		t.Errorf("the quantity is not on one line:\n%s", printed)
	}
	for _, format := range [][]string{nil, {"--json"}} {
		for _, c := range []struct {
			code int
			args []string
		}{
			{0, []string{"list"}},
			{0, []string{"status", "study"}},
			{0, []string{"submit", file, "--store", folder}},
			{0, []string{"backup", hostile + strings.Join(format, "")}},
			{2, []string{"result", hostile}},
			{2, []string{"query", `bounds["` + hostile + `"] > 1`}},
			{2, []string{"check", file, "--off", hostile}},
			{2, []string{"run", "study.yaml", "--" + hostile}},
			{2, []string{hostile}},
		} {
			got := bipctl(t, c.code, append(c.args, format...)...)
			if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || !strings.Contains(got, "[2J") {
				t.Errorf("%q %q printed %q", c.args, format, got)
			}
		}
	}
}

func TestANameIsNoFormulaInASpreadsheet(t *testing.T) {
	inFolder(t)
	bipctl(t, 0, "run", "study.yaml", "--set", "name==1+1")
	if got := bipctl(t, 0, "query", "--fields", "name", "--csv"); got != "name\n'=1+1\n" {
		t.Errorf("got %q", got)
	}
}

func TestAStalledPipeDoesNotLockTheStore(t *testing.T) {
	inFolder(t)
	bipctl(t, 0, "run", "study.yaml", "--set", "sweep.m={from: 0.1, to: 0.4, count: 1000}")
	want := bipctl(t, 0, "result", "study", "--json")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		Main([]string{"result", "study", "--json"}, writer, io.Discard)
	}()
	pipe := bufio.NewReader(reader)
	if _, err := pipe.Peek(1); err != nil {
		t.Fatal(err)
	}
	bipctl(t, 0, "status", "study")
	if got, err := io.ReadAll(pipe); err != nil || string(got) != want {
		t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
	}
}

func TestAStudyThatWasGivenUpIsPartialAndSaysSo(t *testing.T) {
	status := job.Status{
		Name: "sweep", State: job.Failed, Failure: &job.Error{Cause: "it crashed"},
		Progress: job.Progress{Done: 50, Total: 200, Failed: 10, Fraction: 0.25},
	}
	const want = "sweep was given up at 25% (50 of 200 points, 10 failed): it crashed"
	if err := verdict(status); status.Finished() || err.Error() != want || exitCode(err) != exitFailed {
		t.Errorf("finished: %v; verdict: %v", status.Finished(), err)
	}
}

func TestOnePointGivesItsOwnExitCode(t *testing.T) {
	inFolder(t)
	bipctl(t, 0, "run", "study.yaml", "--set", "sweep.m=[0.1, 2]")
	bipctl(t, 0, "result", "study", "--point", "0")
	bipctl(t, 1, "result", "study", "--point", "1")
}

func TestAdjustRefusesANewName(t *testing.T) {
	inFolder(t)
	bipctl(t, 0, "run", "study.yaml")
	if got := bipctl(t, 2, "adjust", "study", "--set", "name=other", "--set", "data.m=0.2"); !strings.Contains(got, "keeps its name") {
		t.Errorf("got %q", got)
	}
}

func TestTagsMayBeListedWithCommasAsForAWorker(t *testing.T) {
	inFolder(t)
	bipctl(t, 0, "run", "study.yaml", "--set", "requires=[a, b]", "--tag", "a,b")
}

func TestBarLine(t *testing.T) {
	sweep := job.Status{Progress: job.Progress{Done: 50, Total: 200, Failed: 1, Fraction: 0.25}}
	if got, want := barLine(sweep, 0.125, 10*time.Second), "[======                  ] 25% (50 of 200 points, 1 failed), about 1m0s left"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	single := job.Status{Progress: job.Progress{Total: 1, Fraction: 0.5}}
	if got, want := barLine(single, 0.5, 3*time.Second), "[============            ] 50%, 3s"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
