package export

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/study"
)

// again writes a study back into an empty folder, and reads it from there.
func again(t *testing.T, s *study.Study) (*study.Study, string) {
	t.Helper()
	written, dir := StudyOf(s), t.TempDir()
	for _, file := range written.Files {
		var contents bytes.Buffer
		must.Do(file.Write(&contents))
		must.Do(os.WriteFile(filepath.Join(dir, file.Name), contents.Bytes(), 0o600))
	}
	off := slices.DeleteFunc(written.Flags, func(word string) bool { return word == "--off" })
	read, err := study.Parse([]byte(written.YAML), filepath.Join(dir, "study.yaml"), study.Changes{Off: off})
	if err != nil {
		t.Fatalf("%v in\n%s", err, written.YAML)
	}
	return read, written.YAML
}

// expectSame allows a table to have become the columns that are used.
func expectSame(t *testing.T, s *study.Study) {
	t.Helper()
	got, text := again(t, s)
	want := s.Content()
	want.Data = slices.DeleteFunc(want.Data, func(d study.Datum) bool {
		return d.Heading && !slices.ContainsFunc(got.Data, func(kept study.Datum) bool { return study.LooseName(kept.Name) == study.LooseName(d.Name) })
	})
	for i, d := range want.Data {
		if k := slices.IndexFunc(got.Data, func(kept study.Datum) bool { return study.LooseName(kept.Name) == study.LooseName(d.Name) }); d.Heading {
			want.Data[i].Name, want.Data[i].Heading = got.Data[k].Name, false
		}
	}
	slices.SortFunc(want.Data, func(a, b study.Datum) int { return strings.Compare(a.Name, b.Name) })
	if got.Content().Hash() != want.Hash() || got.Name != s.Name || !slices.Equal(got.Requires, s.Requires) {
		t.Errorf("%s came back as another study:\n%s", s.Name, text)
	}
}

func TestExamplesComeBackTheSame(t *testing.T) {
	for _, path := range must.Get(filepath.Glob("../../examples/*.yaml")) {
		expectSame(t, must.Get(study.Load(path, study.Changes{})))
	}
}

const everything = `
name: 'a "name": #θ'
unknowns:
  x: {range: [-inf, 0.30000000000000004], start: -1}
  n: {range: [0, 9], integer: true}
  u: {size: [2, 3], start: [1, 2, 3, 4, 5, 6]}
  v: {size: 2000, start: long.csv}
  free: {}
data: {y: long.csv, one: [3], a: 1.5e-300, rows: [[1, 2], [3, 4]], tall: [[1], [2]], z: {file: table.csv, column: Flow rate (l/s)}}
define:
  "true": "[x, n][0]"
  minus: "- x"
  folded: |
    x +
      1
models:
  A: {matrix: sparse.mtx}
  B: {convolution: [1, 2, 1], boundary: periodic}
  C: {radon: {angles: 3, detectors: 5}}
  D: {external: heat, version: "1.10", outputs: 2, timeout: 0.5}
  F: {matrix: rows}
likelihood: ["y ~ normal(v, 1)", {log: "-x^2"}]
prior: {x: "normal(0, 1)"}
constraints: {"null": "0 <= E[x] <= 1", "a: b": "E[u[0:2]] = 0", "12": "x ≤ 0"}
quantities: {m: "E[x]"}
analyses:
  fit: {method: tikhonov, alpha: a, rank: gcv, iterations: 3, step: 0.1, order: 1, matrix: [[1, 0]], toward: long.csv, enforce: project, level: 0.9, starts: 2, budget: 7}
  posterior: {method: nuts, draws: 100000000, chains: 2, level: 0.5, budget: 9007199254740992}
  bounds: {tolerance: 1e-9, over: [x, "u[0][1]"], budget: 10}
  binding:
  next_experiment: {quantity: m, candidates: {c: "E[x^2]"}}
  stability:
    draws: 5
    against:
      w: {prior.x: "normal(0, 2)", unknowns.x.range: [-5, 0], constraints.null: null, data.one: [4], models.B.boundary: zero, define.minus: "[x][0]"}
  risk: {replicates: 3, truth: {x: -1, v: long.csv}, sizes: [1, 2], level: 0.8}
sweep: {a: [1, 0.1], b: {from: 0, to: 1, count: 3}}
seed: 18446744073709551615
requires: [gpu, "1"]
`

func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"long.csv":   strings.Repeat("0.1\n", 2000),
		"table.csv":  "Flow rate (l/s),secret,who,X2\n1,77,Ada,5\n2,78,Bo,6\n",
		"sparse.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 1 0.1\n3 2 -4\n",
	} {
		must.Do(os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestEveryKeyComesBackTheSame(t *testing.T) {
	inFolder(t)
	expectSame(t, must.Get(study.Parse([]byte(everything), "study.yaml", study.Changes{Off: []string{"a: b"}, Set: []string{"data.one=[5]"}})))
}

func TestATableKeepsTheColumnsInUseAsTheyAreSpelled(t *testing.T) {
	inFolder(t)
	s := must.Get(study.Parse([]byte("unknowns: {x2: {}}\ndata: table.csv\nlikelihood: FLOW_RATE ~ normal(x2*X2, flow_rate)"), "study.yaml", study.Changes{}))
	got, text := again(t, s)
	var names []string
	for _, d := range got.Data {
		names = append(names, d.Name)
	}
	if !slices.Equal(names, []string{"FLOW_RATE", "X2", "flow_rate"}) || !strings.Contains(text, `# from "table.csv", SHA-256 `) {
		t.Errorf("the study is\n%s", text)
	}
}

func TestNumPyArraysReadBack(t *testing.T) {
	for _, shape := range [][]int{{24000}, {2, 12000}, {2, 3, 40, 100}} {
		var file bytes.Buffer
		want, got := figure.Indices(24000), []float64(nil)
		must.Do(writeNumPy(&file, shape, want[:5], want[5:]))
		header := file.Len() - 8*len(want)
		reader := must.Get(npy.NewReader(&file))
		if must.Do(reader.Read(&got)); header%64 != 0 || !slices.Equal(reader.Header.Descr.Shape, shape) || !slices.Equal(got, want) {
			t.Errorf("%v came back as %v, after a header of %d bytes", shape, reader.Header, header)
		}
	}
}
