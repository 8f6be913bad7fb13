package study_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/study"
)

// column reads the file through a data entry, and returns the column called y.
func column(t *testing.T, entry, file string) (study.Datum, error) {
	t.Helper()
	write(t, "d.csv", file)
	s, err := study.Parse([]byte("unknowns: {a: {}}\nlikelihood: y ~ normal(a*x, 1)\ndata: "+entry), "s.yaml", study.Changes{})
	if err != nil {
		return study.Datum{}, err
	}
	for _, d := range s.Data {
		if study.LooseName(d.Name) == "y" {
			if d.Fault != nil {
				return d, d.Fault
			}
			return d, nil
		}
	}
	return study.Datum{}, fmt.Errorf("no column y in %+v", s.Data)
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	want := []float64{0.5, -1200.25, 3}
	const clean = "x,y\n1,0.5\n2,-1200.25\n3,3\n"
	for form, file := range map[string]string{
		"clean":                 clean,
		"no last line end":      strings.TrimSpace(clean),
		"mark and CRLF":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                    strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs":      utf16(strings.ReplaceAll(clean, ",", "\t")),
		"bars":                  strings.ReplaceAll(clean, ",", " | "),
		"aligned with spaces":   "  x        y\n  1      0.5 \n  2 -1200.25\n  3        3\n",
		"decimal commas":        "sep=;\nx;y\n1;0,5\n2;-1.200,25\n3;3\n",
		"quoted decimal commas": "x,y\n1,\"0,5\"\n2,\"-1200,25\"\n3,3\n",
		"thousands":             "x,y\n1,0.5\n2,\"-1,200.25\"\n3,3\n",
		"typeset":               "x;y\n1;5E−1\n2;−1\u202f200,25\n3;+3\n",
		"Fortran":               "x y\n1 5.0D-01\n2 -1.20025D+03\n3 3.\n",
		"quoted":                "\"x\", \"y\"\n\"1\", \"0.5\"\n\"2\", \"-1200.25\"\n\"3\", \"3\"\n",
		"blank rows":            "\n\nx,y\n\n1,0.5\n,\n2,-1200.25\n  \n3,3\n,\n\n",
		"titles":                "Trial 7, run by us\nExported,\nYear,2024 AD\n\n" + clean,
		"comments":              "# a \"note\", 1, 2\nx,y\n1,0.5\n# 9,9\n2,-1200.25\n3,3\n# end\n",
		"header in a comment":   "# made by savetxt\n# x y\n1 0.5\n2 -1200.25\n3 3\n",
		"case and units":        " X (\xb0F) , Y [m/s] \n1,0.5\n2,-1200.25\n3,3\n",
		"index column":          ",x,y\n0,1,0.5\n1,2,-1200.25\n2,3,3\n",
		"numbered rows":         "#,x,y\n1,1,0.5\n2,2,-1200.25\n3,3,3\n",
		"trailing commas":       "x,y,\n1,0.5,\n2,-1200.25,\n3,3,\n",
		"text columns":          "a,y,note,gaps\nann,0.5,\"one, two;\nthree\",NA\nbob,-1200.25,5\" pipe,1\ncy,3,,\n",
		"notes left off":        "x,y,note\n1,0.5\n2,-1200.25,odd\n3,3\n",
		"one column":            "y\n0.5\n-1200.25\n3\n",
		"one column of commas":  "y\n0,5\n-1200,25\n3\n",
	} {
		for _, entry := range []string{"d.csv", "{y: d.csv}", `{y: {file: .\d.csv, column: y}}`} {
			if d, err := column(t, entry, file); err != nil || !slices.Equal(d.Values, want) {
				t.Errorf("%s, as %s: got %v, %v", form, entry, d.Values, err)
			}
		}
	}
	for _, c := range []struct{ entry, file string }{
		{"{y: d.csv}", "0.5\n-1200.25\n3\n"},
		{"{y: d.csv}", "0,5\n-1200,25\n3\n4\n5\n"},
		{"{y: d.csv}", "name,height\nann,0.5\nbob,-1200.25\ncy,3\n"},
		{"{y: {file: d.csv, column: flow rate}}", "x,Flow Rate (l/s)\n1,0.5\n2,-1200.25\n3,3\n"},
		{"{y: {file: d.csv, column: v (m/s)}}", "v (km/h),v (m/s)\n1,0.5\n2,-1200.25\n3,3\n"},
	} {
		if d, err := column(t, c.entry, c.file); err != nil || !slices.Equal(d.Values[:3], want) {
			t.Errorf("%q, as %s: got %v, %v", c.file, c.entry, d.Values, err)
		}
	}
}

func TestAMarkBeforeThreeDigitsIsSettledByTheOtherCells(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{
		"x,y\n1,1.234\n", "x;y\n1;1,234\n2;0,5\n", "x;y\n0,25;1,234\n", "x;y\n0.25;1.234\n",
	} {
		if d, err := column(t, "d.csv", file); err != nil || d.Values[0] != 1.234 {
			t.Errorf("%q: got %v, %v", file, d.Values, err)
		}
	}
}

func TestNoRowIsDroppedOrGuessed(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		file  string
		line  int
		words string
	}{
		{"x,y\n1,2\n\n3,\n", 4, "row 2 of column y is empty"},
		{"x,y\n1,\n2,3\n", 2, "row 1 of column y is empty"},
		{"y\n1\n\"\"\n2\n", 3, "row 2 of column y is empty"},
		{"x,y\n1,2\n3,NaN\n", 3, "row 2 of column y is NaN"},
		{"x,y\nNA,NA\n3,4\n", 2, "row 1 of column y is NA"},
		{"y,x\n1,2\n#DIV/0!,4\n", 3, "#DIV/0!"},
		{"x,y\n1,2\n3,1e999\n", 3, "1e999"},
		{"y\nlow\n1\n2\n", 2, `"low", not a number`},
		{"x,y\n1,<0.1\n3,4\n5,6\n", 2, `"<0.1"`},
		{"x,y\n1,2\n3,5%\n", 3, `"5%"`},
		{"x,y\nkg,m\n1,2\n", 2, "put # before"},
		{"x,y\n1,2\nx,y\n3,4\n", 3, `"y", not a number`},
		{"x,y\n1,2\n3\n4,5\n", 3, "only 1 of the table's 2 cells"},
		{"x,y\n1,2\n3,4,5\n6,7\n", 3, "has 3 cells"},
		{"x,y\n1,2\n3,4\nSource: us\n", 4, "put # before"},
		{"id,y\na,2\nb,4\nTotal,6\n", 4, "summary"},
		{"id,y\na,2\n#2,4\n", 3, "label or the start of a comment"},
		{"y,note\n1,\"open\n2,b\n3,\"c\"\n", 2, "quote"},
		{"x;y\n1;1,234\n", 2, "could mean 1.234 or 1234"},
		{"x;y\n1;7\n1;1.234\n", 3, "could mean 1.234 or 1234"},
		{"x\ty\n0,5\t1.200\n", 2, "could mean 1.2 or 1200"},
		{"x,y\n0.5,\"1,200\"\n", 2, "could mean 1.2 or 1200"},
		{"y,y\n1,2\n", 1, "two columns are called y"},
		{"1,2.5\n3,4.5\n", 1, "no line above the numbers"},
		{"x,y\n1,5,2,5\n3,5,4,5\n", 1, "decimal commas"},
		{"PK\x03\x04\x00\x00", 1, "CSV UTF-8"},
	} {
		for _, entry := range []string{"d.csv", "{y: {file: d.csv, column: y}}"} {
			_, err := column(t, entry, c.file)
			wantError(t, c.file, err, fmt.Sprint("d.csv:", c.line), c.words)
		}
	}
	for _, c := range []struct{ entry, file, place, words string }{
		{"{y: d.csv}", "NA\n1\n2\n", "d.csv:1", "row 1"},
		{"{y: d.csv}", "1,2\n3,4\n", "d.csv:1", "could part two columns or be decimal marks"},
		{"{y: d.csv}", "p,q\n1,2\n", "s.yaml:3", "column: NAME"},
		{"{y: {file: d.csv, column: hieght}}", "height,q\n1,2\n", "s.yaml:3", "did you mean height?"},
		{"d.csv", "x,y\n", "s.yaml:3", "no rows of numbers"},
		{"d.csv", "a,y\n1,2\n", "s.yaml:3", "a is a column of d.csv here and an unknown"},
	} {
		_, err := column(t, c.entry, c.file)
		wantError(t, c.file, err, c.place, c.words)
	}
}

func TestRowsRememberTheirLines(t *testing.T) {
	t.Chdir(t.TempDir())
	d, err := column(t, "d.csv", "title\ny,note\n1,a\n2,\"b\nc\"\n3,d\n\n# gap\n4,e\n5,f\n")
	if err != nil {
		t.Fatal(err)
	}
	for row, line := range []int{3, 4, 6, 9, 10} {
		if got := d.RowPlace(row); got != (study.Place{File: "d.csv", Line: line}) {
			t.Errorf("row %d is at %v, want line %d", row, got, line)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("title\n# x;y\n\"1,5\";1.234\n;\nNA;2\n")
	f.Fuzz(func(t *testing.T, file string) {
		dir := t.TempDir()
		write(t, dir+"/d.csv", file)
		s, err := study.Parse([]byte("unknowns: {u_: {}}\ndata: d.csv"), dir+"/s.yaml", study.Changes{})
		if err != nil {
			return
		}
		rows := 0
		for _, d := range s.Data {
			if d.Fault == nil && (len(d.Values) == 0 || rows > 0 && len(d.Values) != rows) {
				t.Errorf("column %s has %d rows, another %d", d.Name, len(d.Values), rows)
			}
			rows = max(rows, len(d.Values))
		}
	})
}

func BenchmarkLoadMillionRows(b *testing.B) {
	b.Chdir(b.TempDir())
	random := rand.New(rand.NewPCG(1, 1))
	file := []byte("x,y\n")
	for range 1_000_000 {
		file = fmt.Appendf(file, "%.3f,%.6g\n", 10*random.Float64(), random.NormFloat64())
	}
	write(b, "d.csv", string(file))
	for b.Loop() {
		parse(b, "unknowns: {a: {}}\ndata: d.csv")
	}
}
