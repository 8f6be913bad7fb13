package study_test

import (
	"fmt"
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

// These have the layouts of NIST's reference data sets, and of a pair distribution function.
const (
	reportAbove = `Series:  Trial 7     (trial7.dat)
         Values      (lines 8 to 11)
Data:    1 Response  (y = extension)
         3 Observations

         y = a*x  +  e
         Guess     Estimate
  a =    500       2.38E+02  2.7E+00
  b =    0.1       5.50E-04  7.2E-06
  c =    3         1.00E+00  1.1E-01
  d =    7         4.00E+00  3.0E-01
Degrees of Freedom:    1

Data:   y           x
      5.0E-1      1
  -1200.25E0      2
      3.          3
`
	logAbove = `Written: 1 July
##### Setup
title=Foil at 300K, "as rolled
det#  used  xcol  ycol  xmin  xmax
  0    1    0    1    0.00000    35.0000
#L name sample blank can rim
width  6    6    6    6
##### start data
#S 1    Y(x)
#L x    Y(x)    d_x    d_Yx
   1.000000e+00    5.000000e-01    -1.4e-02     3.1e-02
   2.000000e+00   -1.200250e+03    -2.8e-02     6.0e-02
   3.000000e+00    3.000000e+00    -4.1e-02     8.5e-02
`
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	want := []float64{0.5, -1200.25, 3}
	const clean = "x,y\n1,0.5\n2,-1200.25\n3,3\n"
	for form, file := range map[string]string{
		"clean":                   clean,
		"no last line end":        strings.TrimSpace(clean),
		"mark and CRLF":           "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                      strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs":        utf16(strings.ReplaceAll(clean, ",", "\t")),
		"bars":                    strings.ReplaceAll(clean, ",", " | "),
		"aligned with spaces":     "  x        y\n  1      0.5 \n  2 -1200.25\n  3        3\n",
		"decimal commas":          "sep=;\nx;y\n1;0,5\n2;-1.200,25\n3;3\n",
		"quoted decimal commas":   "x,y\n1,\"0,5\"\n2,\"-1200,25\"\n3,3\n",
		"thousands":               "x,y\n1,0.5\n2,\"-1,200.25\"\n3,3\n",
		"typeset":                 "x;y\n1;5E−1\n2;−1\u202f200,25\n3;+3\n",
		"Fortran":                 "x y\n1 5.0D-01\n2 -1.20025D+03\n3 3.\n",
		"quoted":                  "\"x\", \"y\"\n\"1\", \"0.5\"\n\"2\", \"-1200.25\"\n\"3\", \"3\"\n",
		"blank rows":              "\n\nx,y\n\n1,0.5\n,\n2,-1200.25\n  \n3,3\n,\n\n",
		"titles":                  "Trial 7, run by us\nExported,\nYear,2024 AD\n\n" + clean,
		"comments":                "# a \"note\", 1, 2\nx,y\n1,0.5\n# 9,9\n2,-1200.25\n3,3\n# end\n",
		"header in a comment":     "# made by savetxt\n# x y\n1 0.5\n2 -1200.25\n3 3\n",
		"case and units":          " X (\xb0F) , Y [m/s] \n1,0.5\n2,-1200.25\n3,3\n",
		"index column":            ",x,y\n0,1,0.5\n1,2,-1200.25\n2,3,3\n",
		"numbered rows":           "#,x,y\n1,1,0.5\n2,2,-1200.25\n3,3,3\n",
		"trailing commas":         "x,y,\n1,0.5,\n2,-1200.25,\n3,3,\n",
		"text columns":            "a,y,note,gaps\nann,0.5,\"one, two;\nthree\",NA\nbob,-1200.25,5\" pipe,1\ncy,3,,\n",
		"notes left off":          "x,y,note\n1,0.5\n2,-1200.25,odd\n3,3\n",
		"unclosed quote":          "y,note\n0.5,\"open\n-1200.25,b\n3,\"c\"\n",
		"ditto marks":             "y,note\n0.5,dry\n-1200.25,\"\n3,\"\n",
		"NUL in a note":           "y,note\n0.5,dry\x00\n-1200.25,b\n3,c\n",
		"tabs for alignment":      "x\ty\n1\t\t0.5\n2\t\t-1200.25\n3 \t\t3\n",
		"spaces, decimal comma":   "x y\n1,5 0,5\n2,5 -1200,25\n3,5 3\n",
		"spaces and units":        "x (deg C) y [m s-1]\n1 0.5\n2 -1200.25\n3 3\n",
		"spaces in a heading":     "run no   y\n1 0.5\n2 -1200.25\n3 3\n",
		"comments after rows":     "x y\n1 0.5 # cold\n2 -1200.25\n3 3 # 4\n",
		"row of units":            "x,y\n(s),[m/s]\n1,0.5\n2,-1200.25\n3,3\n",
		"Markdown":                "| x | y |\n|---|--:|\n| 1 | 0.5 |\n| 2 | -1200.25 |\n| 3 | 3 |\n",
		"R's write.table":         "\"x\" \"y\"\n\"1\" 7 0.5\n\"2\" 8 -1200.25\n\"3\" 9 3\n",
		"header after %":          "% Model: beam\n% x y\n1 0.5\n2 -1200.25\n3 3\n",
		"settings above":          "Gain,2\nStep,0.1\nRuns,4\nSeed,5\n" + clean,
		"settings like rows":      "Runs,4\n\nname,y\nann,0.5\nbob,-1200.25\ncy,3\n",
		"report above":            reportAbove,
		"instrument's log":        logAbove,
		"no end after a note":     "note,y\na,0.5\nb,-1200.25\nc,3",
		"full-width digits":       "x,y\n1,０．５\n2,－１２００．２５\n3,３\n",
		"labels like a summary's": "grade,y\nAverage,0.5\nGood,-1200.25\nMax,3\n",
		"one column":              "y\n0.5\n-1200.25\n3\n",
		"one column of commas":    "y\n0,5\n-1200,25\n3\n",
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
		{"{y: d.csv}", "date,height,note,\n2024-03-01,0.5,NA,\n2024-03-02,-1200.25,odd,\n2024-03-03,3,,\n"},
		{"{y: d.csv}", ",0\n0,0.5\n1,-1200.25\n2,3.0\n"},
		{"{y: d.csv}", "\"\",\"x\"\n\"1\",0.5\n\"2\",-1200.25\n\"3\",3\n"},
		{"{y: {file: d.csv, column: 2}}", "1 0.5 NA\n2 -1200.25 7\n3 3 8\n"},
		{"{y: {file: d.csv, column: 2}}", logAbove},
		{"{y: {file: d.csv, column: 1}}", "p,q\n0.5,1\n-1200.25,2\n3,3\n"},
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
		{"x,y\n1,2\n3,5%\n", 3, `"5%", a percentage`},
		{"x,y\nkg,m\n1,2\n", 2, "put # before"},
		{"x,y\n1,2\nx,y\n3,4\n", 3, `"y", not a number`},
		{"x,y\n1,2\n3\n4,5\n", 3, "only 1 of the table's 2 cells"},
		{"x,y\n1,2\n3,4,5\n6,7\n", 3, "has 3 cells"},
		{"x,y\n1,2\n3,4\nSource: us\n", 4, "put # before"},
		{"id,y\na,2\nb,4\nTotal,6\n", 4, "summary"},
		{"id,y\na,2\nb,4\nMean,3\nStd. dev.,1.4\nN,2\n", 4, "summary"},
		{"id,y\na,0.1\nb,0.2\nc,0.3\nd,0.4\nSumme,1\n", 6, "sum of the other rows"},
		{"x,y\n,10\n1,1\n2,2\n3,3\n4,4\n", 2, "sum of the other rows"},
		{"id,y\n#ff0000,2\nred,4\n", 2, "label or the start of a comment"},
		{"id,y\na,2\n#2,4\n", 3, "label or the start of a comment"},
		{"y,note\n\"1,a\n2,b\n3,\"c\"\n", 2, "not a number"},
		{"x,y\n1,2024-03-01\n2,3\n3,4\n", 2, "a date"},
		{"x,y\n1,2,\n3,4,5\n6,7,\n", 3, "has 3 cells"},
		{"x,y\n1,2\n\nx,y\n3,4\n5,6\n", 4, `"y", not a number`},
		{"1,2.5\nx,y\n3,4\n5,6\n", 1, "no line above the numbers"},
		{"x\ty\tz\n1\t\t3\n4\t5\t6\n", 2, "row 1 of column y is empty"},
		{"x y z\n1 2 3\n4   6\n7 8 9\n", 3, "only 2 of the table's 3 cells"},
		{"run no y x\n1 2 3\n4 5 6\n", 2, "no line above the numbers"},
		{"```\nx,y\n1,2\n```\n", 4, "Markdown fence"},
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
		{"{y: d.csv}", "day,heat\n1,5 °C\n2,6 °C\n", "d.csv:2", "without a unit"},
		{"{y: d.csv}", "day,flow\n1,\n2,\n3,\n4,0.5\n", "d.csv:2", "column: 1"},
		{"{y: d.csv}", "[1, 2, 3]\n", "d.csv:1", "in brackets"},
		{"{y: d.csv}", "ND\n1\n2\n", "d.csv:1", "row 1"},
		{"{y: [0.5 -1.5]}", "", "s.yaml:3", "not a finite number"},
		{"{y: d.csv}", "NA\n1\n2\n", "d.csv:1", "row 1"},
		{"{y: d.csv}", "1,2\n3,4\n", "d.csv:1", "could part two columns or be decimal marks"},
		{"{y: {file: d.csv, column: 1}}", "1,2\n3,4\n", "d.csv:1", "decimal marks"},
		{"{y: {file: d.csv, column: 0}}", "1 2\n3 4\n", "s.yaml:3", "from 1 to 2"},
		{"{y: {file: d.csv, sheet: Results}}", "1\n2\n", "s.yaml:3", "has no sheets"},
		{"{y: d.csv}", "1,2.5\nx,y\n3,4\n5,6\n", "d.csv:2", "not a number"},
		{"{y: d.csv}", "#DIV/0!\n1\n2\n", "d.csv:1", "row 1"},
		{"{y: d.csv}", "about 5\n1\n2\n", "d.csv:1", "not a number"},
		{"{y: d.csv}", "<0.1\n1\n2\n", "d.csv:1", "not a number"},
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

func TestColumnNumbersAreNeverTakenForARow(t *testing.T) {
	t.Chdir(t.TempDir())
	for file, rest := range map[string][]float64{
		"0\n1.5\n2.0\n":               {1.5, 2},
		"0\r\n3\r\n1\r\n":             {3, 1},
		"0\n1.5\n1e-05\n":             {1.5, 1e-5},
		"0\nTrue\nFalse\n":            {1, 0},
		"0,1\n1,2.5\n2,4.0\n":         {1, 2.5, 2, 4},
		"0;1\n1;2,5\n2;4,0\n":         {1, 2.5, 2, 4},
		"\"0\"\t\"1\"\n1\t2\n":        {1, 2},
		"0,1,2\n0,1,2\n3,4,5\n":       {0, 1, 2, 3, 4, 5},
		"# a\n0 1 2 3 4\n1 2 3 4 5\n": {1, 2, 3, 4, 5},
	} {
		for _, entry := range []string{"{y: d.csv}", "{y: {file: d.csv, column: 1}}"} {
			_, err := column(t, entry, file)
			wantError(t, file, err, fmt.Sprint("d.csv:", 1+strings.Count(file, "#")), "header: false")
		}
		if d, err := column(t, "{y: {file: d.csv, header: true}}", file); err != nil || !slices.Equal(d.Values, rest) {
			t.Errorf("%q with a header: got %v, %v", file, d.Values, err)
		}
		if d, err := column(t, "{y: {file: d.csv, header: false}}", file); err != nil || d.Values[0] != 0 || !slices.Equal(d.Values[max(d.Columns, 1):], rest) {
			t.Errorf("%q without a header: got %v, %v", file, d.Values, err)
		}
	}
	for _, file := range []string{"date,0\n2020-01-01,7\n", "t,400\n0.1,7\n", "country,2020\na,7.0\nb,1.5\nc,2.5\n"} {
		_, err := column(t, "{y: {file: d.csv, column: 2}}", file)
		wantError(t, file, err, "d.csv:1", "header: false")
		if d, err := column(t, "{y: {file: d.csv, column: 2, header: true}}", file); err != nil || d.Values[0] != 7 {
			t.Errorf("%q with a header: got %v, %v", file, d.Values, err)
		}
	}
	for file, want := range map[string][]float64{
		"a,3\nb,1.5\nc,2\nd,1\n": {3, 1.5, 2, 1},
		"0\n":                    {0},
		"0.0\n1.5\n":             {0, 1.5},
		"0\n0.5\n1\n":            {0, 0.5, 1},
		"y\n0\n1\n":              {0, 1},
		"# counts\n0\n1\n":       {0, 1},
		"0, 1\n2, 3\n":           {0, 1, 2, 3},
		"0,1\n0.5,0.6\n1,.4\n":   {0, 1, 0.5, 0.6, 1, 0.4},
		",0,1\n0,5,6\n1,7,8\n":   {5, 6, 7, 8},
	} {
		if d, err := column(t, "{y: d.csv}", file); err != nil || !slices.Equal(d.Values, want) {
			t.Errorf("%q: got %v, %v", file, d.Values, err)
		}
	}
}

func TestOtherDataOfTheSameLengthVouchForAFirstRow(t *testing.T) {
	t.Chdir(t.TempDir())
	const file = "0\n1\n1\n"
	if d, err := column(t, "{y: d.csv, x: [4, 5, 6]}", file); err != nil || !slices.Equal(d.Values, []float64{0, 1, 1}) {
		t.Errorf("got %v, %v", d.Values, err)
	}
	for _, entry := range []string{"{y: d.csv, x: [4, 5]}", "{y: d.csv, x: d.csv}"} {
		_, err := column(t, entry, file)
		wantError(t, entry, err, "d.csv:1", "header: false")
	}
}
