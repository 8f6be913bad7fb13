package external

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/job"
)

func at(input ...float64) job.Call { return job.Call{Input: input} }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want %q in it", err, part)
		}
	}
}

func TestReadNumbers(t *testing.T) {
	for line, want := range map[string][]float64{
		"1 -2.5e-3\t+.5\r": {1, -0.0025, 0.5},
		"   1.5000000000000000       -2.0000000000000000E-003": {1.5, -0.002},
		" 0.15D+01 -0.2d-02 1Q2":                               {1.5, -0.002, 100},
		"  0.1234-100  1.5+101":                                {0.1234e-100, 1.5e101},
		" 2*0.5, 7":                                            {0.5, 0.5, 7},
		"[1.0, 2]":                                             {1, 2},
		"(1.0,)":                                               {1},
		"[[1. 2.]]":                                            {1, 2},
		"[np.float64(1.5), np.int64(2)]":                       {1.5, 2},
		"array([1., 2.], dtype=float32)":                       {1, 2},
		"\ufeff3 -inf +Infinity":                               {3, math.Inf(-1), math.Inf(1)},
	} {
		if got, err := readNumbers(nil, line); !slices.Equal(got, want) {
			t.Errorf("%q is read as %v, %v", line, got, err)
		}
	}
	for line, want := range map[string]string{
		"1.0 ********":       "Fortran format",
		"[0. 1. ... 9.]":     "NumPy has left",
		"1.0E+00-2.0E+00":    "is not a number",
		"2024-001":           "is not a number",
		"y = 3":              `"y" is not a number`,
		"(1+2j)":             "is not a number",
		"\x1b[31merror\x00 ": `\x1b`,
	} {
		_, err := readNumbers(nil, line)
		wantError(t, err, want)
	}
	for _, line := range []string{"nan", "-nan", "NaN", "[np.float64(nan)]"} {
		numbers, _ := readNumbers(nil, line)
		wantError(t, check(numbers, 1), "NaN")
	}
}

func TestParseOffers(t *testing.T) {
	got, err := ParseOffers([]string{"heat=N=2 ./solve a@b", "heat@1.2=http://localhost:4242#forward"})
	if !slices.Equal(got, []Offer{{"heat", "", "N=2 ./solve a@b"}, {"heat", "1.2", "http://localhost:4242#forward"}}) {
		t.Errorf("got %q, %v", got, err)
	}
	for want, texts := range map[string][]string{
		"NAME=COMMAND":               {"./solve"},
		"NAME=URL":                   {"http://localhost:4242/?a=b"},
		"write NAME":                 {"heat@=./solve"},
		"not a URL":                  {"heat=http://"},
		"heat=http://localhost:4242": {"heat=localhost:4242"},
		"heat@1 is offered twice":    {"heat@1=a", "heat@1=b"},
	} {
		_, err := ParseOffers(texts)
		if wantError(t, err, want); err != nil && !job.AsError(err).Invalid {
			t.Errorf("%v does not blame the flag", err)
		}
	}
}
