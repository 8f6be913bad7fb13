package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/cli"
	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/internal/daemon"
	"github.com/bip/bip/internal/must"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		// Scripts can tell only success from failure, so a failure's code goes to stderr.
		"bipctl": func() {
			code := cli.Main(os.Args[1:], os.Stdout, os.Stderr)
			if code != 0 {
				fmt.Fprintf(os.Stderr, "[exit %d]\n", code)
			}
			os.Exit(code)
		},
		"line":        line,
		"coordinator": func() { os.Exit(daemon.Coordinator(analysis.Engine(), coordinator.DefaultBeat, os.Args[1:])) },
		"worker":      func() { os.Exit(daemon.Worker(analysis.Engine(), os.Args[1:])) },
	})
}

// line is an external model: a + bt at t = 0, 1 and 2, times the factor in the file of
// that name. It adds a line to the file calls for each call, and dies outside b <= 5.
// While there is a file named hold, a call with b > 4 writes the file held and never returns.
func line() {
	factor := must.Get(strconv.ParseFloat(strings.TrimSpace(string(must.Get(os.ReadFile("factor")))), 64))
	calls := must.Get(os.OpenFile("calls", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var a, b float64
		must.Get(fmt.Sscan(input.Text(), &a, &b))
		if fmt.Fprintln(calls, a, b); b > 5 {
			fmt.Fprintln(os.Stderr, "too steep")
			os.Exit(4)
		}
		if _, err := os.Stat("hold"); err == nil && b > 4 {
			must.Do(os.WriteFile("held", nil, 0o600))
			input.Scan() // until it is stopped
			return
		}
		fmt.Println(factor*a, factor*(a+b), factor*(a+2*b))
	}
}

// TestScripts runs each file in testdata, with real processes.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			// Under -race, each process would otherwise linger for a second.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"json": checkJSON, "keep": keep, "await": await, "build": build, "restore": restore},
	})
}

// build is "build NAME": it compiles one of the examples' programs into the script's folder.
func build(ts *testscript.TestScript, _ bool, args []string) {
	if output, err := exec.Command("go", "build", "-o", ts.MkAbs(args[0]), "../../examples/"+args[0]).CombinedOutput(); err != nil {
		ts.Fatalf("%v: %s", err, output)
	}
}

// checkJSON is "json PATH WANT [TOLERANCE]", on the last standard output. WANT is JSON, a
// bare word, >NUMBER or <NUMBER. The tolerance is relative, and absolute where WANT is 0.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if got := lookUp(ts.ReadFile("stdout"), args[0]); matches(got, args[1:]) == negated {
		ts.Fatalf("%s is %v", args[0], got)
	}
}

// keep is "keep NAME PATH": it puts a value of the last standard output in the environment.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], fmt.Sprint(lookUp(ts.ReadFile("stdout"), args[1])))
}

// await is "await FILE": it waits for another process to write a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(4 * time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("gave up waiting")
}

// restore is "restore NAME": it makes the store .bip from testdata/NAME.db.gz.
func restore(ts *testscript.TestScript, _ bool, args []string) {
	packed := bytes.NewReader(must.Get(os.ReadFile("testdata/" + args[0] + ".db.gz")))
	ts.Check(os.Mkdir(ts.MkAbs(".bip"), 0o700))
	ts.Check(os.WriteFile(ts.MkAbs(".bip/bip.db"), must.Get(io.ReadAll(must.Get(gzip.NewReader(packed)))), 0o600))
}

// lookUp follows a path of keys and indices, in which a list has the key "length". Where that
// fails it returns an error, which matches nothing.
func lookUp(text, path string) (value any) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		list, isList := value.([]any)
		index, err := strconv.Atoi(key)
		member, found := object[key]
		switch {
		case found:
			value = member
		case isList && key == "length":
			value = float64(len(list))
		case err == nil && index < len(list):
			value = list[index]
		default:
			return fmt.Errorf("missing at %s", key)
		}
	}
	return value
}

func matches(got any, args []string) bool {
	number := func(text string) float64 {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return math.NaN()
		}
		return x
	}
	x := number(fmt.Sprint(got))
	switch want := args[0]; {
	case len(args) == 2 && number(want) == 0:
		return math.Abs(x) <= number(args[1])
	case len(args) == 2:
		return math.Abs(x/number(want)-1) <= number(args[1])
	case want[0] == '>':
		return x > number(want[1:])
	case want[0] == '<':
		return x < number(want[1:])
	}
	var want any
	if json.Unmarshal([]byte(args[0]), &want) != nil {
		want = args[0]
	}
	return reflect.DeepEqual(got, want)
}
