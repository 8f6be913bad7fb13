//go:build unix

package external

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// hostVariable makes the test binary call a command, and so stand in for a worker.
const hostVariable = "BIP_TEST_COMMAND"

func TestMain(m *testing.M) {
	if command := os.Getenv(hostVariable); command != "" {
		_, _, err := Open(Offer{Target: command}).Call(context.Background(), at(1), Limits{Timeout: time.Minute})
		panic(err)
	}
	os.Exit(m.Run())
}

func Example() {
	offers, _ := ParseOffers([]string{`area=while read a b; do echo $((a * b)); done`})
	model := Open(offers[0])
	defer model.Close()
	fmt.Println(model.Call(context.Background(), job.Call{Input: []float64{6, 7}}, Limits{}))
	// Output: [42] 1 <nil>
}

func openCommand(t *testing.T, command string) *Model {
	m := Open(Offer{Name: "heat", Target: command})
	t.Cleanup(m.Close)
	return m
}

func TestOneProcessAnswersEveryCallWithTheSameBits(t *testing.T) {
	t.Parallel()
	script := jobtest.NewScript(t, `echo "$x"`)
	m := openCommand(t, script.Command())
	for _, input := range [][]float64{{0.1, -1e-310, math.MaxFloat64}, {1e6, 1 << 60, math.Pi}, slices.Repeat([]float64{1.0 / 3}, 10_000)} {
		if output, calls, err := m.Call(t.Context(), at(input...), Limits{}); !slices.Equal(output, input) || calls != 1 {
			t.Errorf("%d calls gave %.3v, %v", calls, output, err)
		}
	}
	if !slices.Contains(script.Words("inputs"), "1000000") || len(script.Words("starts")) != 1 {
		t.Errorf("the processes %v read %.40q", script.Words("starts"), script.Words("inputs")[:6])
	}
	if _, _, err := m.Call(t.Context(), at(1), Limits{Since: time.Now()}); err != nil || len(script.Words("starts")) != 2 {
		t.Errorf("an old process was used, or: %v", err)
	}
}

func TestAnswersAsTheyAreReallyPrinted(t *testing.T) {
	for name, c := range map[string]struct {
		body    string
		outputs int
	}{
		"blank lines":     {`printf '\n 1 2 3\r\n\n'`, 0},
		"NumPy wraps":     {`printf '[1. 2.\n 3.]\n'`, 0},
		"Fortran wraps":   {`printf '  1.0 2.0\n'; sleep 0.05; printf '  3.0\n'`, 3},
		"ends after each": {`echo 1 2 3; exit`, 3},
		"no line end":     {`printf '1 2 3'; exit`, 3},
		"talks meanwhile": {`yes | head -n 100000 >&2; echo 1 2 3`, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := openCommand(t, jobtest.NewScript(t, c.body).Command())
			for range 3 {
				output, calls, err := m.Call(t.Context(), job.Call{Input: []float64{0}, Outputs: c.outputs}, Limits{})
				if !slices.Equal(output, []float64{1, 2, 3}) || calls != 1 {
					t.Fatalf("%d calls gave %v, %v", calls, output, err)
				}
			}
		})
	}
}

func TestAFaultIsTriedAgainAndThenExplained(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"exit":      {`exit 3`, "exit status 3"},
		"signal":    {`kill -SEGV $$`, ""},
		"silence":   {`exit`, "ended without printing an answer"},
		"banner":    {`echo "Solver 2.1"; echo 1`, `"Solver" is not a number`},
		"NaN":       {`echo NaN`, "NaN as number 1 of 1"},
		"too long":  {`echo 1 2`, "is 2, and the study expects 1"},
		"two lines": {`printf '1\n2\n'`, "more than one line"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := jobtest.NewScript(t, `echo "last words" >&2; `+c.body)
			_, calls, err := openCommand(t, script.Command()).
				Call(t.Context(), job.Call{Input: []float64{0.5, 2}, Outputs: 1}, Limits{})
			wantError(t, err, "heat failed 3 times at the input [0.5 2]", c.want, "last words")
			if calls != 3 || len(script.Words("starts")) != 3 {
				t.Errorf("%d calls by the processes %v", calls, script.Words("starts"))
			}
		})
	}
}

func TestAHangIsTriedAgainAndThenExplained(t *testing.T) {
	t.Parallel()
	_, calls, err := openCommand(t, "sleep 60").Call(t.Context(), at(1), Limits{Timeout: 100 * time.Millisecond})
	if wantError(t, err, "heat failed 3 times at the input [1]", "no answer within 100ms"); calls != 3 {
		t.Errorf("%d calls", calls)
	}
}

func TestAPassingFaultCostsOneMoreCall(t *testing.T) {
	t.Parallel()
	script := jobtest.NewScript(t, `[ -e once ] || { touch once; exit 1; }; `+jobtest.Square)
	if output, calls, err := openCommand(t, script.Command()).Call(t.Context(), at(3), Limits{}); !slices.Equal(output, []float64{9}) || calls != 2 {
		t.Errorf("%d calls gave %v, %v", calls, output, err)
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	t.Parallel()
	_, _, err := openCommand(t, "./no-such-solver").Call(t.Context(), at(1), Limits{})
	wantError(t, err, "exit status 127", "no-such-solver")
}

func TestBufferingIsNamed(t *testing.T) {
	t.Parallel()
	limits := Limits{Timeout: 300 * time.Millisecond}
	if runtime.GOOS == "linux" { // which can see that it waits for input
		limits.Timeout = time.Minute
	}
	start := time.Now()
	_, calls, err := openCommand(t, "cat | sed s/1/2/").Call(t.Context(), at(1), limits)
	if wantError(t, err, "buffers its output", "flush"); calls != 1 || time.Since(start) >= time.Minute {
		t.Errorf("it took %d calls and %s", calls, time.Since(start))
	}
}

func TestASlowProgramBehindAPipeIsNotTakenForOneThatBuffers(t *testing.T) {
	t.Parallel()
	command := "cat | " + jobtest.NewScript(t, "sleep 1.3; echo 4").Command()
	if output, calls, err := openCommand(t, command).Call(t.Context(), at(1), Limits{}); !slices.Equal(output, []float64{4}) || calls != 1 {
		t.Errorf("%d calls gave %v, %v", calls, output, err)
	}
}

// family is a model that hangs, with a grandchild and, on Linux, an orphan in a session of its own.
func family(t *testing.T) (script jobtest.Script, ready, gone func() bool) {
	body, members := `sleep 60 & echo $! >>starts; `, 2
	if runtime.GOOS == "linux" {
		body, members = body+`(setsid sleep 60 & echo $! >>starts); `, 3
	}
	script = jobtest.NewScript(t, body+"wait")
	return script, func() bool { return len(script.Words("starts")) == members }, func() bool {
		return !slices.ContainsFunc(script.Words("starts"), func(pid string) bool { return syscall.Kill(must.Get(strconv.Atoi(pid)), 0) == nil })
	}
}

func TestStoppingACallEndsTheWholeFamily(t *testing.T) {
	t.Parallel()
	script, ready, gone := family(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, _, err := openCommand(t, script.Command()).Call(ctx, at(1), Limits{})
		ended <- err
	}()
	jobtest.Until(t, "all have started", ready)
	if stop(); !errors.Is(<-ended, context.Canceled) {
		t.Error("the call did not end as cancelled")
	}
	jobtest.Until(t, "all have ended", gone)
}

func TestNoDescendantOutlivesAKilledWorker(t *testing.T) {
	t.Parallel()
	script, ready, gone := family(t)
	host := exec.Command(os.Args[0])
	host.Env = append(os.Environ(), hostVariable+"="+script.Command())
	must.Do(host.Start())
	jobtest.Until(t, "all have started", ready)
	killed := time.Now()
	must.Do(host.Process.Kill())
	if err := host.Wait(); !strings.Contains(err.Error(), "killed") {
		t.Errorf("the worker ended with %v", err)
	}
	if jobtest.Until(t, "all have ended", gone); time.Since(killed) > 50*time.Second {
		t.Error("they ended only by themselves")
	}
}
