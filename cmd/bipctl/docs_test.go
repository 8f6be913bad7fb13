package main

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// goShim lets the README's go commands work outside the checkout. `go test` is this very run.
const goShim = `set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
go() {
	case $1 in
	run) command go -C "$ROOT" build -o "$PWD/built" "$2" && ./built "${@:3}" ;;
	install) GOBIN=$PWD/installed command go -C "$ROOT" "$@" ;;
	test) command go -C "$ROOT" list "${@:2}" >/dev/null ;;
	*) return 1 ;;
	esac
}
`

var (
	fenced  = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$")
	numeral = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]?\d+)?`)
)

// TestTheDocsRun runs each page's sh blocks in one shell, and looks in what that prints for
// each line of the page's text blocks.
func TestTheDocsRun(t *testing.T) {
	root, err := filepath.Abs("../..")
	if _, noBash := exec.LookPath("bash"); err != nil || noBash != nil {
		t.Skip("the docs' commands need bash")
	}
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(root, page))
			if err != nil {
				t.Fatal(err)
			}
			blocks := map[string]string{}
			for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
				blocks[block[1]] += block[2]
			}
			shell := exec.CommandContext(t.Context(), "bash", "-c", goShim+blocks["sh"])
			var stderr bytes.Buffer
			shell.Dir, shell.Env, shell.Stderr = t.TempDir(), append(os.Environ(), "ROOT="+root), &stderr
			if err := os.CopyFS(filepath.Join(shell.Dir, "examples"), os.DirFS(filepath.Join(root, "examples"))); err != nil {
				t.Fatal(err)
			}
			out, err := shell.Output()
			if err != nil || blocks["sh"] == "" {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			printed := strings.Split(string(out), "\n")
			for shown := range strings.Lines(blocks["text"]) {
				if !slices.ContainsFunc(printed, func(line string) bool { return alike(line, shown) }) {
					t.Errorf("no command printed %q", shown)
				}
			}
		})
	}
}

// alike reports whether two lines differ only in their spacing and in the last digits of their numbers.
func alike(a, b string) bool {
	words := func(line string) []string { return strings.Fields(numeral.ReplaceAllString(line, "#")) }
	return slices.Equal(words(a), words(b)) && slices.EqualFunc(numeral.FindAllString(a, -1), numeral.FindAllString(b, -1), func(x, y string) bool {
		first, _ := strconv.ParseFloat(x, 64)
		second, _ := strconv.ParseFloat(y, 64)
		return math.Abs(first-second) <= 1e-3*math.Abs(second)
	})
}
