package study_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/bip/bip/pkg/study"
)

// numPy returns a .npy file as the format's specification lays it out.
func numPy(kind, fortran, shape string, order binary.ByteOrder, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", kind, fortran, shape)
	file := bytes.NewBufferString("\x93NUMPY\x01\x00")
	_ = binary.Write(file, binary.LittleEndian, uint16(len(header)))
	file.WriteString(header)
	_ = binary.Write(file, order, values)
	return file.String()
}

const withMatrix = "unknowns: {u: {size: 3}}\ndata: {A: %s}\nmodels: {G: {matrix: %[1]s}}\n"

func TestEveryFormOfAMatrixIsTheSame(t *testing.T) {
	t.Chdir(t.TempDir())
	want := []float64{1, 0, 3, -4, 5, 0}
	for name, text := range map[string]string{
		"[[1, 0, 3], [-4, 5, 0]]": "",
		"commas.csv":              "1,0,3\r\n-4,5,0\r\n",
		"semicolons.csv":          "1,0;0;3,0;\n-4;5;0;\n",
		"spaces.txt":              "# saved\n 1.0e+00 0 3\n-4 5 0\n",
		"pandas.csv":              ",0,1,2\n0,1.0,0.0,3.0\n1,-4.0,5.0,0.0\n",
		"pandas-twice.csv":        "Unnamed: 0,0,1,2\n0,1,0,3\n1,-4,5,0\n",
		"write.csv":               "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,0,3\n\"2\",-4,5,0\n",
		"write.csv2":              "\"\";\"V1\";\"V2\";\"V3\"\n\"top\";1,0;0;3\n\"low\";-4;5;0\n",
		"write.table":             "\"V1\" \"V2\" \"V3\"\n\"1\" 1 0 3\n\"2\" -4 5 0\n",
		"writetable.csv":          "Var1,Var2,Var3\n1,0,3\n-4,5,0\n",
		"matlab.txt":              "% saved row by row\n   1.0000000e+00   0.0000000e+00   3.0000000e+00\r\n  -4.0000000e+00   5.0000000e+00   0.0000000e+00\r\n",
		"matlab-tabs.txt":         "   1.0000000e+00\t   0.0000000e+00\t   3.0000000e+00\t\n  -4.0000000e+00\t   5.0000000e+00\t   0.0000000e+00\t\n",
		"octave.mat":              "# Created by Octave\n# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1 0 3\n -4 5 0\n\n\n",
		"savetxt.txt":             "# the blur matrix\n1.000000000000000000e+00 0.000000000000000000e+00 3.000000000000000000e+00\n-4.000000000000000000e+00 5 0\n",
		"titled.csv":              "Blur matrix,,\n,,\n1,0,3\n-4,5,0\n",
		"exported.csv":            "Exported,2024-03-01\nBy,the lab\n\n1,0,3\n-4,5,0\n",
		"decimal-commas.txt":      "1,0 0,0 3,0\n-4,0 5,0 0,0\n",
		"rows.npy":                numPy("<f8", "False", "(2, 3)", binary.LittleEndian, want),
		"columns.npy":             numPy(">f4", "True", "(2, 3)", binary.BigEndian, []float32{1, -4, 0, 5, 3, 0}),
		"whole.NPY":               numPy("<i2", "False", "(2, 3)", binary.LittleEndian, []int16{1, 0, 3, -4, 5, 0}),
		"dense.mtx":               "%%MatrixMarket matrix array real general\n% note\n2 3\n1\n-4\n0\n5\n3\n0\n",
		"sparse.mtx":              "%%MatrixMarket matrix coordinate real general\r\n2 3 5\r\n2 2 2\r\n1 1 1\r\n2 1 -4\r\n\r\n1 3 0.3D+01\r\n2 2 3\r\n",
	} {
		if text != "" {
			write(t, name, text)
		}
		s := parse(t, fmt.Sprintf(withMatrix, name))
		if d := s.Data[0]; d.Columns != 3 || !reflect.DeepEqual(d.Values, want) {
			t.Errorf("%s as data: %d columns of %v", name, d.Columns, d.Values)
		}
		d := s.Resolve(s.Models[0].Numbers, nil)
		if name == "sparse.mtx" {
			if !reflect.DeepEqual(d.Sparse, &study.Sparse{Rows: 2, Cells: []float64{0, 2, 3, 4}}) || !reflect.DeepEqual(d.Values, []float64{1, 3, -4, 5}) {
				t.Errorf("sparse: %v at %v", d.Values, d.Sparse)
			}
		} else if d.Columns != 3 || !reflect.DeepEqual(d.Values, want) {
			t.Errorf("%s as a model: %d columns of %v", name, d.Columns, d.Values)
		}
	}
}

func TestAColumnOfAnArrayIsChosenByNumber(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.npy", numPy("<f8", "False", "(2, 3)", binary.LittleEndian, []float64{1, 2, 3, 4, 5, 6}))
	if d := parse(t, "unknowns: {u: {}}\ndata: {y: {file: a.npy, column: 3}}").Data[0]; d.Columns != 0 || !reflect.DeepEqual(d.Values, []float64{3, 6}) {
		t.Errorf("got %d columns of %v", d.Columns, d.Values)
	}
}

func TestHalfOfASymmetricMatrixIsMirrored(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string][]float64{
		"array real symmetric\n2 2\n1\n2\n3\n":            {1, 2, 2, 3},
		"array real skew-symmetric\n3 3\n1\n2\n3\n":       {0, -1, -2, 1, 0, -3, 2, 3, 0},
		"coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n": {1, 1, 1, 0},
	} {
		write(t, "a.mtx", "%%MatrixMarket matrix "+text)
		if got := parse(t, fmt.Sprintf(withMatrix, "a.mtx")).Data[0].Values; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestBadArrays(t *testing.T) {
	t.Chdir(t.TempDir())
	const banner = "%%MatrixMarket matrix coordinate real general\n"
	for _, c := range []struct{ name, text, place, words string }{
		{"[[1, 2], [3]]", "", "s.yaml:3", "row 2 of matrix has 1 values but row 1 has 2"},
		{"a.csv", "1.5,2\n3,NaN\n", "a.csv:2", "row 2"},
		{"a.csv", "1.5,2,3\n3,,4\n", "a.csv:2", "empty"},
		{"a.npy", numPy("<f8", "False", "(2, 2)", binary.LittleEndian, []float64{1, 2, math.NaN(), 4}), "s.yaml:3", "row 2, column 1 is NaN"},
		{"a.npy", numPy("<f8", "False", "(2, 2)", binary.LittleEndian, []float64{1, 2, 3}), "s.yaml:3", "promises 32 bytes"},
		{"a.npy", numPy("<f8", "False", "(99999999, 99999999)", binary.LittleEndian, 1.0), "s.yaml:3", "more than"},
		{"a.npy", numPy("<c16", "False", "(1,)", binary.LittleEndian, []float64{1, 2}), "s.yaml:3", "not a real number"},
		{"a.npy", numPy("|O", "False", "(1,)", binary.LittleEndian, 1.0), "s.yaml:3", "not a real number"},
		{"a.npy", "\x93NUMPY\x01\x00\x02\x00{}", "s.yaml:3", "damaged"},
		{"a.mtx", banner + "2 2 2\n1 1 1\n", "a.mtx:3", "ends after 1 of its 2"},
		{"a.mtx", banner + "2 2 1\n1 1 1\n2 2 1\n", "a.mtx:4", "more than its 1"},
		{"a.mtx", banner + "2 2 1\n0 1 1\n", "a.mtx:3", "counted from 1"},
		{"a.mtx", banner + "2 2 1\n2 1 nan\n", "a.mtx:3", "row 2, column 1"},
		{"a.csv", "1.5,,3\n3,,4\n", "a.csv:1", "row 1 of column 2 is empty"},
		{"a.csv", "p,q,r\n1,NA,3\n3,NA,4\n", "a.csv:2", "row 1 of column q is NA"},
		{"a.csv", "p,q\n1,low\n3,high\n4,5\n", "a.csv:2", `"low"`},
		{"a.csv", "1,two,3\n4,5,6\n7,8,9\n", "a.csv:1", `"two"`},
		{"a.csv", "1,2,3,4\n4,5,6\n7,8,9\n", "a.csv:1", "4 cells"},
		{"a.csv", "1 2\n4 5 6\n7 8 9\n", "a.csv:1", "2 cells"},
		{"a.csv", ",1,2\n4,5,6\n7,8,9\n", "a.csv:1", "empty"},
		{"a.csv", "0,1,2\n0.5,1.0,2.5\n", "a.csv:1", "header: false"},
		{"a.csv", "0,1,2,3,4\n17,200,3,3,90\n", "a.csv:1", "header: false"},
		{"a.xls", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00\x00", "a.xls:1", "save the sheet as .xlsx"},
		{"a.ods", "PK\x03\x04\x14\x00\x00", "a.ods:1", "save the sheet as .xlsx"},
		{"a.npz", "PK\x03\x04\x14\x00\x00", "a.npz:1", "numpy.save"},
		{"a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "a.mtx:4", "both sides"},
		{"a.mtx", banner + "2 2 1\n2 1 1,5\n", "a.mtx:3", "1,5"},
		{"a.mtx", banner + "2 2 2\n2 1 1e308\n2 1 1e308\n", "s.yaml:3", "row 2, column 1 is +Inf"},
		{"a.mtx", "%%MatrixMarket matrix array real general\n9999 9999\n", "a.mtx:2", "more than"},
		{"a.mtx", "1 2\n", "a.mtx:1", "first line"},
	} {
		if c.text != "" {
			write(t, c.name, c.text)
		}
		_, err := study.Parse([]byte("unknowns: {u: {size: 2}}\nmodels:\n  G: {matrix: "+c.name+"}\n"), "s.yaml", study.Changes{})
		wantError(t, c.text, err, c.place, c.words)
	}
}

const inverse = `unknowns:
  u: {size: [2, 3], start: [[1, 2, 3], [4, 5, 6]]}
data: {y: [1, 2], guess: 0.5}
sweep: {strength: [1, 2]}
models:
  G: {convolution: [1, 2, 1], boundary: periodic}
  R: {radon: {angles: [0, 45], detectors: 8}}
  heat: {external: heat-2d, version: 1.10, outputs: 4, timeout: 30}
prior: {u: "gmrf(1)"}
analyses:
  fit: {method: tikhonov, alpha: strength, rank: gcv, toward: guess}
  risk: {truth: {u: 1}, sizes: [1, 10]}
  stability:
    against:
      other: {prior.u: "gmrf(2)", data.y: other.csv, models.G.boundary: zero, unknowns.u.range: [0, 9]}
`

func TestOptionsSurviveStorageAndAdjustment(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "other.csv", "7\n8\n")
	stored, err := study.Decode(parse(t, inverse).Encode())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir()) // The file is gone.
	s, err := stored.Apply(study.Changes{Set: []string{"data.guess=3", "models.R.radon.detectors=16", "analyses.risk.truth.u=guess"}})
	if err != nil {
		t.Fatal(err)
	}
	varied, fault := s.Varied(s.Stability.Against[0])
	if fault != nil {
		t.Fatal(fault)
	}
	at := s.Sweep.At(1)
	got := fmt.Sprint(s.Resolve(s.Fit.Alpha, at).Values, s.Fit.Rank.Rule, s.Resolve(s.Risk.Truth[0], at).Values, s.Scalars()[4].Name, *s.Scalars()[4].Start, " ",
		s.Models[1].Detectors, " ", s.Models[2].Version, " ", s.Models[0].Periodic, varied.Models[0].Periodic, varied.Prior[0].Text, varied.Data[0].Values, varied.Data[1].Values, varied.Unknowns[0].High)
	if want := "[2]gcv[3]u[1][1]5 16 1.10 true falsegmrf(2)[3] [7 8] 9"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "other.csv", "7\n8\n")
	for setting, words := range map[string]string{
		"fit.alpha=gvc":                          "did you mean gcv?",
		"fit.level=95":                           "below 1",
		"risk.truth.v=1":                         "not one of the unknowns",
		"models.G.convolution=[1, 1]":            "odd size",
		"models.G.matrix=[[1]]":                  "cannot be both",
		"models.R.radon.angles=22.5":             "[22.5]",
		"models.y={matrix: [[1]]}":               "",
		"models.heat.external=rm -rf":            "not a model's name",
		"unknowns.u.start=[1, 2]":                "6 elements but its start has 2",
		"stability.against.other={seed: 2}":      "cannot move the posterior",
		"stability.against.other={prior.v: one}": "under other, v is not one of the unknowns",
	} {
		_, err := study.Parse([]byte(inverse), "s.yaml", study.Changes{Set: []string{setting}})
		place := "--set " + setting[:bytes.IndexByte([]byte(setting), '=')]
		if words == "" {
			place, words = "s.yaml:3", "a model at"
		}
		wantError(t, setting, err, place, words)
	}
}

func TestAFilesDigestIsItsSHA256(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"plain.npy":     numPy("<f8", "False", "(2, 2)", binary.LittleEndian, []float64{1, 2, 3, 4}),
		"converted.npy": numPy("<f4", "False", "(2, 2)", binary.LittleEndian, []float32{1, 2, 3, 4}),
		"table.txt":     "1 2\n3 4\n",
	} {
		write(t, name, text)
		want := sha256.Sum256([]byte(text))
		for _, entry := range []string{name, "{file: " + name + ", column: 2}"} {
			s, err := study.Decode(parse(t, "unknowns: {u: {}}\ndata: {y: "+entry+"}").Encode())
			if err != nil || !bytes.Equal(s.Sources()[0].Digest, want[:]) {
				t.Errorf("%s has another digest (%v)", entry, err)
			}
		}
	}
}
