//go:build unix

package external

import (
	"slices"
	"testing"
	"time"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

func TestABurstCountsOnlyIfEachInputHasItsLine(t *testing.T) {
	for name, c := range map[string]struct {
		atFour string
		good   bool
	}{
		"in step":       {"echo 16", true},
		"skips one":     {"echo", false},
		"swallows one":  {"read other; echo 16", false},
		"ends":          {"exit", false},
		"NaN":           {"echo NaN", false},
		"two numbers":   {"echo 16 16", false},
		"line too many": {`printf '16\n16\n25\n36\n'`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := openCommand(t, `while read x; do if [ $x = 4 ]; then `+c.atFour+`; else echo $((x * x)); fi; done`)
			var calls []job.Call
			for x := range 5 {
				calls = append(calls, job.Call{Input: []float64{float64(x + 2)}, Outputs: 1})
			}
			if outputs, made := m.Burst(t.Context(), calls, Limits{}); outputs != nil || made != 0 {
				t.Fatalf("a new process gave %v", outputs)
			}
			_, _, err := m.Call(t.Context(), at(1), Limits{})
			must.Do(err)
			outputs, made := m.Burst(t.Context(), calls, Limits{})
			if c.good && (made != 5 || !slices.Equal(slices.Concat(outputs...), []float64{4, 9, 16, 25, 36})) || !c.good && outputs != nil {
				t.Errorf("%d calls gave %v", made, outputs)
			}
			if output, made, err := m.Call(t.Context(), at(7), Limits{}); !slices.Equal(output, []float64{49}) || made != 1 {
				t.Errorf("afterwards %d calls gave %v, %v", made, output, err)
			}
		})
	}
}

func TestBurstsFollowThePaceOfTheCalls(t *testing.T) {
	var p pace
	for _, step := range []struct {
		calls int
		took  time.Duration
		want  int
	}{{7, 0, 1}, {1, 0, 4}, {1, time.Second, 1}, {1000, time.Millisecond, longestBurst}, {128, time.Second, 64}} {
		if p.note(step.calls, step.took); p.length() != step.want {
			t.Errorf("after %+v the length is %d", step, p.length())
		}
	}
	if p.fail(); p.length() != 1 {
		t.Errorf("after a failure the length is %d", p.length())
	}
}
