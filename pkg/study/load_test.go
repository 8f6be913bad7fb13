package study_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/bip/bip/pkg/study"
)

func parse(t testing.TB, text string, settings ...string) *study.Study {
	t.Helper()
	s, err := study.Parse([]byte(text), "s.yaml", study.Changes{Set: settings})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// write puts a file in the working directory, which must be temporary.
func write(t testing.TB, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

// wantError checks that err is bad input at a place, with a remedy and some words.
func wantError(t *testing.T, input string, err error, place, words string) {
	t.Helper()
	fault, ok := errors.AsType[*study.Error](err)
	if !ok || fault.Place.String() != place || fault.Remedy == "" || !strings.Contains(err.Error(), words) {
		t.Errorf("%.200q:\ngot  %v\nwant %s: ... %s", input, err, place, words)
	}
}

const whole = `name: whole
unknowns:
  y: {range: [-1.5e11, 1e-4], start: -3}
  n: {range: [0.5, inf], integer: true}
  on:
  no: {range: [-pi, 2*pi]}
data:
  k: 010
  t: [1, −2.5, 1/4, true]
define:
  twice: 2*y
likelihood:
  - t ~ normal(y, 1)
  - k ~ poisson(n)
prior:
  y: normal(0, 1)
constraints:
  mean: -1 <= E[y] <= 0
quantities:
  tail: P[y > -k]
analyses:
  - bounds: {tolerance: 1e-8, over: [y, n], budget: 1e6}
sweep:
  k: {from: 0, to: 1, count: 11}
seed: 18446744073709551615
requires: [gpu, big-memory, gpu]
`

func TestEveryKeyIsRead(t *testing.T) {
	at := func(line int) study.Place { return study.Place{File: "s.yaml", Line: line} }
	inf := math.Inf(1)
	want := &study.Study{
		Name: "whole", Place: at(1),
		Unknowns: []study.Unknown{
			{Name: "y", Place: at(3), Low: -1.5e11, High: 1e-4, Start: new(-3.0)},
			{Name: "n", Place: at(4), Low: 1, High: inf, Integer: true},
			{Name: "on", Place: at(5), Low: -inf, High: inf},
			{Name: "no", Place: at(6), Low: -math.Pi, High: 2 * math.Pi},
		},
		Data: []study.Datum{
			{Name: "k", Place: at(8), Values: []float64{10}, Scalar: true},
			{Name: "t", Place: at(9), Values: []float64{1, -2.5, 0.25, 1}},
		},
		Defines:     []study.Entry{{Name: "twice", Text: "2*y", Place: at(11)}},
		Likelihood:  []study.Entry{{Text: "t ~ normal(y, 1)", Place: at(13)}, {Text: "k ~ poisson(n)", Place: at(14)}},
		Prior:       []study.Entry{{Name: "y", Text: "normal(0, 1)", Place: at(16)}},
		Constraints: []study.Constraint{{Entry: study.Entry{Name: "mean", Text: "-1 <= E[y] <= 0", Place: at(18)}}},
		Quantities:  []study.Entry{{Name: "tail", Text: "P[y > -k]", Place: at(20)}},
		Bounds:      study.Bounds{Listed: true, Place: at(22), Tolerance: 1e-8, Over: []string{"y", "n"}, Budget: 1e6},
		Sweep:       study.Sweep{{Name: "k", Place: at(24), To: 1, Count: 11}},
		Seed:        math.MaxUint64,
		Requires:    []string{"big-memory", "gpu"},
	}
	if got := parse(t, whole); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefaults(t *testing.T) {
	s := parse(t, "unknowns: {x: {}}")
	if s.Name != "s" || s.Seed != 1 || s.Bounds.Tolerance != 1e-6 || s.Bounds.Listed || s.Sweep.Count() != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestTheWayAStudyIsSavedDoesNotMatter(t *testing.T) {
	const clean = "unknowns:\n  θ: {range: [0, inf]}\nconstraints:\n  mean: E[θ] = 1\n"
	want := parse(t, clean).Hash()
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for form, text := range map[string]string{
		"CRLF":            windows,
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"byte-order mark": "\ufeff" + windows,
		"UTF-16":          utf16(windows),
		"no-break spaces": strings.ReplaceAll(clean, " ", "\u00a0"),
		"markers":         "%YAML 1.2\n---\n# a comment\nname: other\n" + clean + "...\n---\n",
		"YAML's infinity": strings.ReplaceAll(clean, "inf", ".inf"),
		"JSON":            "{\n\t\"constraints\":{\"mean\":\"E[\\u03b8] = 1\"},\n\t\"unknowns\":{\"θ\":{\"range\":[0,\"inf\"]}}\n}",
		"block style":     "unknowns:\n  θ:\n    range:\n    - 0\n    - ∞\nconstraints:\n  mean: >\n    E[θ]\n    = 1\n",
	} {
		if parse(t, text).Hash() != want {
			t.Errorf("%s changes the study", form)
		}
	}
}

func TestBadStudies(t *testing.T) {
	t.Chdir(t.TempDir())
	const x = "unknowns:\n  x: {range: [0, 1]}\n"
	for _, c := range []struct {
		text  string
		line  int
		words string
	}{
		{"", 1, "empty"},
		{"- a\n- b\n", 1, "not a map"},
		{"name: a\n", 1, "no unknowns"},
		{x + "constrains:\n", 3, "did you mean constraints?"},
		{x + "seed: 1\nseed: 2\n", 4, "repeated from line 3"},
		{x + "---\n" + x, 3, "second document"},
		{x + "name: \"a\\e[2J\"\n", 3, `"a\x1b[2J" has a control character`},
		{x + "likelihood:\nseed: 1\n", 3, "likelihood is empty"},
		{"unknowns:\n  x:\n    range:\n", 3, "two numbers"},
		{x + "seed: -1\n", 3, "whole number"},
		{x + "requires: [a b]\n", 3, "not a tag"},

		{x + "constraints: {mean: E[x] = 0}\n", 3, `{mean: "E[x] = 0"}`},
		{x + "constraints:\n\tmean: E[x] = 0\n", 4, "indent with spaces"},
		{x + "define:\n  z: - x + 1  # why\n", 4, `z: "- x + 1"`},
		{x + "define:\n  z: [1, 2][0]*x\n", 4, `z: "[1, 2][0]*x"`},
		{x + "define:\n  z: u[1: 3]\n", 4, `z: "u[1: 3]"`},
		{x + "constraints:\n  c: |x| <= 1\n", 4, "abs(x)"},
		{x + "constraints:\n  c: !(x > 1)\n", 4, "write not"},
		{x + "constraints:\n  a:E[x] = 0\n  b: x > 0\n", 4, "key: value"},
		{x + "constraints:\n  a:E[x] = 0\n", 3, "key: value"},
		{x + "constraints:\n  - E[x] = 0\n", 3, "mean: E[x] = 0"},
		{x + "constraints:\n  a: x > 0\n   b: x < 1\n", 5, "indent"},
		{x + "constraints:\n  a: x > 0\n b: x < 1\n", 5, "indent"},
		{x + "constraints:\n  a: x > 0\n  x < 1\nseed: 1\n", 5, "no colon"},
		{x + "constraints:\n  a:\n", 4, "a is empty"},
		{x + "prior: {x: normal(0, 1)}\n", 3, "in quotes"},
		{x + "likelihood: [y ~ normal(x, 1)]\n", 3, "in quotes"},
		{x + "data: \"C:\\Users\\me\\y.csv\"\n", 3, "write paths with /"},
		{x + "name: \"open\nseed: 1\n", 3, "not closed"},
		{x + "name: a\x01\n", 3, "control character"},
		{"unknowns:\n  x: {range: [0, 1}\n", 2, "not closed"},
		{"unknowns:\n  x: {range:[0,1]}\n", 2, "key: value"},

		{"unknowns:\n  x: [0, 1]\n", 2, "x: {range: [0, 1]}"},
		{"unknowns:\n  x: {rnage: [0, 1]}\n", 2, "did you mean range?"},
		{"unknowns:\n  x: {range: [1, 0]}\n", 2, "backwards"},
		{"unknowns:\n  x: {range: [0, 1,5]}\n", 2, "decimal points"},
		{"unknowns:\n  x: {range: [0, .nan]}\n", 2, "not a number"},
		{"unknowns:\n  x: {range: [inf, inf]}\n", 2, "no finite number"},
		{"unknowns:\n  x: {range: [0.2, 0.8], integer: true}\n", 2, "no integer"},
		{"unknowns:\n  x: {range: [0, 1], start: 2}\n", 2, "start"},
		{"unknowns:\n  x: {integer: yes}\n", 2, "true or false"},
		{"unknowns:\n  flow-rate: {}\n", 2, "flow_rate"},
		{x + "define:\n  x: 1\n", 4, "an unknown at s.yaml:2"},
		{x + "prior:\n  X: normal(0, 1)\n", 4, "did you mean x?"},

		{x + "data: absent.csv\n", 3, "absent.csv"},
		{x + "data: {y: 1,5}\n", 3, "decimal point"},
		{x + "data:\n  y: 1,5\n", 4, "such as 1.5"},
		{x + "data:\n  y: [1,5, 2,25]\n", 4, "decimal point"},
		{x + "data:\n  y: [1, , 3]\n", 4, "missing"},
		{x + "data:\n  y: [1, null, 3]\n", 4, "row 2 of y is empty"},
		{x + "data:\n  y:\n  - 1\n  - .nan\n", 6, "row 2 of y"},
		{x + "data:\n  y: [2024-01-02]\n", 4, "row 1 of y"},
		{x + "data:\n  y: .inf\n", 4, "finite"},
		{x + "data:\n  y: []\n", 4, "no values"},
		{x + "data:\n  y: {column: a}\n", 4, "no file"},

		{x + "data: {k: [1, 2]}\nsweep: {k: [1, 2]}\n", 4, "is a column"},
		{x + "sweep: {x: [1, 2]}\n", 3, "an unknown"},
		{x + "sweep: {k: {from: 1, to: 2}}\n", 3, "count"},
		{x + "sweep:\n  a: {from: 0, to: 1, count: 1000}\n  b: {from: 0, to: 1, count: 1001}\n", 5, "more than 1000000 points"},
		{x + "analyses: [bound]\n", 3, "did you mean bounds?"},
		{x + "analyses: {bounds: {tolerance: 0}}\n", 3, "tolerance"},
		{x + "analyses: {bounds: {over: [z]}}\n", 3, "z is not one of the unknowns"},

		{x + "analyses: [bindng]\n", 3, "did you mean binding?"},
		{x + "analyses: [binding, binding]\n", 3, "listed twice"},
		{x + "analyses: {binding: {tolerance: 1}}\n", 3, "binding has no option"},
		{x + "analyses: [next_experiment]\n", 3, "no candidates"},
		{x + "analyses:\n  next_experiment:\n    candidates: {c: a}\n    quantity: q\n", 6, "q is not one of the quantities"},
		{x + "quantities: {p: a, q: b}\nanalyses: {next_experiment: {candidates: {c: a}}}\n", 4, "one of p, q"},
		{x + "analyses:\n  next_experiment:\n    candidates: {c: normal(x, 1)}\n", 5, "cut short"},
		{x + "analyses: {bounds: {over: [\"x[0]\"]}}\n", 3, "x[0] is not one of the unknowns"},
		{x + "likelihood: {log: -max(x, 1)}\n", 3, "cut short"},
		{x + "likelihood:\n  log: x\n  and: x\n", 5, "another key"},
		{"unknowns:\n  u: {size: 5000000}\n", 2, "from 1 to 4194304"},
		{"unknowns:\n  u: {size: 0}\n", 2, "from 1 to 4194304"},
	} {
		_, err := study.Parse([]byte(c.text), "s.yaml", study.Changes{})
		wantError(t, c.text, err, fmt.Sprint("s.yaml:", c.line), c.words)
	}
}

func TestBombsAreRefused(t *testing.T) {
	laughs, columns := "a0: &a0 [1, 1]\n", "data:\n  y: &y ["+strings.Repeat("1, ", 20_000)+"1]\n"
	for i := range 29 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for i := range 900 {
		columns += fmt.Sprintf("  y%d: *y\n", i)
	}
	for text, words := range map[string]string{
		laughs: "aliases written out", columns: "aliases written out",
		"data: {y: [" + strings.Repeat("1,", 3*study.MaxRows) + "1]}": "more than 2000000 values",
		"data: &a [*a]": "nested more than 32",
		"data: " + strings.Repeat("[", 50) + strings.Repeat("]", 50): "nested more than 32",
		"data: " + strings.Repeat("[", 100_000):                      "nested more than 32",
		"data:\n" + strings.Repeat("- ", 100_000):                    "nested more than 32",
	} {
		if _, err := study.Parse([]byte(text), "s.yaml", study.Changes{}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.40q: got %v, want %s", text, err, words)
		}
	}
}

func TestAliasesStandForTheirValuesEverywhere(t *testing.T) {
	s := parse(t, "$schema: study.schema.json\nunknowns: {x: &unit {range: [0, &top 7]}, z: *unit}\nanalyses: {stability: {against: {low: {unknowns.x.range: [-1, *top]}}}}")
	varied, err := s.Varied(s.Stability.Against[0])
	if err != nil || s.Unknowns[1].High != 7 || varied.Unknowns[0].Low != -1 || varied.Unknowns[0].High != 7 {
		t.Errorf("got %+v, %v", varied, err)
	}
}

func TestOversizedFilesAreRefusedUnread(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "big", "")
	if err := os.Truncate("big", study.MaxDataBytes+1); err != nil {
		t.Fatal(err)
	}
	_, err := study.Load("big", study.Changes{})
	wantError(t, "a big study", err, "", "larger than 16 MB")
	_, err = study.Parse([]byte("unknowns: {x: {}}\ndata: big"), "s.yaml", study.Changes{})
	wantError(t, "big data", err, "s.yaml:2", "larger than 1024 MB")
}

func TestSweepPoints(t *testing.T) {
	s := parse(t, "unknowns: {x: {}}\ndata: {a: 0}\nsweep:\n  a: [5, 7]\n  b: {from: 0.1, to: 0.7, count: 7}\n")
	if s.Sweep.Count() != 14 {
		t.Fatalf("%d points", s.Sweep.Count())
	}
	for point := range 14 {
		want := []float64{[]float64{5, 7}[point/7], []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}[point%7]}
		if got := s.Sweep.At(point); !reflect.DeepEqual(got, want) {
			t.Errorf("point %d is %v, want %v", point, got, want)
		}
	}
	if got := s.Sweep.Describe(9); got != "a = 7, b = 0.3" {
		t.Errorf("point 9 is described as %q", got)
	}
	fine := study.Axis{From: 1, To: 1 + 0x1p-48, Count: 5}
	if got := fine.Value(1); got != 1+0x1p-50 {
		t.Errorf("a fine step was rounded to %v", got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(whole)
	f.Add(strings.ReplaceAll(inverse, "other.csv", "&a [1]"))
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.NewReplacer("/", "*", `\`, "").Replace(text) // no data file outside the empty folder
		_, err := study.Parse([]byte(text), t.TempDir()+"/s.yaml", study.Changes{})
		if fault, ok := errors.AsType[*study.Error](err); err != nil && (!ok || fault.Place.Line < 1 || fault.Remedy == "") {
			t.Errorf("an error without a place or a remedy: %v", err)
		}
	})
}

func FuzzSet(f *testing.F) {
	for _, seed := range []string{
		"data.y=[[1, 2]]", "unknowns.u.size=[2, 3]", "sweep.strength={from: 0, to: 1, count: 3}", "models.R.radon.angles=guess", "risk.truth.u=null",
		"stability.against.a={unknowns.u.range: [0, 9]}", `next_experiment.candidates.c="E[u]"`,
	} {
		f.Add(seed)
	}
	s := parse(f, strings.ReplaceAll(inverse, "other.csv", "[1]"))
	before := s.Hash()
	f.Fuzz(func(t *testing.T, setting string) {
		setting = strings.NewReplacer("/", "*", `\`, "").Replace(setting) // no data file outside this folder
		changed, err := s.Apply(study.Changes{Set: []string{setting}})
		if fault, ok := errors.AsType[*study.Error](err); err != nil && (!ok || fault.Place.File == "" || fault.Remedy == "") {
			t.Errorf("an error without a place or a remedy: %v", err)
		}
		if s.Hash() != before {
			t.Error("the original was changed")
		}
		if err == nil {
			if _, err := study.Decode(changed.Encode()); err != nil {
				t.Error(err)
			}
		}
	})
}

func ExampleParse() {
	text := []byte(`
unknowns:
  theta: {range: [-10, 10]}
data: {y: 1.5}
likelihood: y ~ normal(theta, 1)
`)
	s, _ := study.Parse(text, "mean.yaml", study.Changes{Set: []string{"data.y=[1.5, 2]"}})
	fmt.Println(s.Name, s.Data[0].Values, s.Likelihood[0].Place)

	_, err := s.Apply(study.Changes{Set: []string{"unknowns.theta.range=[1, 0]"}})
	fmt.Println(err)
	// Output:
	// mean [1.5 2] mean.yaml:5
	// --set unknowns.theta.range: the range [1, 0] of theta is backwards; write [0, 1]
}
