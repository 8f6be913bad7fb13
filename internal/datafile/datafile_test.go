package datafile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
)

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var wantXY = map[string]bool{"x": true, "y": true}

// readY returns the column y of a table.
func readY(path, sheet string) ([]float64, *Error) {
	table, err := OpenTable(path, TableOptions{Sheet: sheet}, wantXY)
	if err != nil {
		return nil, err
	}
	a, err := table.Column("y")
	return a.Values, err
}

// sameAsStrconv holds a decimal number to the bits that the standard library gives it.
func sameAsStrconv(t *testing.T, text string) {
	t.Helper()
	want, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "D", "e", "d", "e").Replace(text), 64)
	if got, k, end := scanNumber(text, 0, ','); k != 0 && end == len(text) && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
		t.Errorf("%s is read as %v, not %v (%v)", text, got, want, err)
	}
}

func TestNumbersAreRoundedCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"-0", "9007199254740993", "18446744073709551617", "1e22", "1e23", "4.9e-324", "1e-400", "1.7976931348623157e308", ".5", "5.", "0.000000000000000000000012",
		"4503599627370496.5", "4503599627370497.5", "4503599627370496.501", "9999999999999999999e-27", "0e-25"}
	for range 50_000 {
		x := random.NormFloat64() * math.Pow(10, 12*random.NormFloat64())
		texts = append(texts, strconv.FormatFloat(x, "efg"[random.IntN(3)], random.IntN(22)-1, 64))
	}
	for _, text := range texts {
		for _, spelt := range []string{text, strings.Replace(strings.TrimSuffix(text, "."), ".", ",", 1), strings.Replace(text, "e", "D", 1)} {
			if sameAsStrconv(t, spelt); !IsNumber(spelt) {
				t.Errorf("%s is not read", spelt)
			}
		}
	}
	for _, text := range []string{"1e", "1e+", "e5", "-", "1e309", "0x10", "1_000", "1,", "1.2.3", "1-2", "--1", "1 2", "12 34,5", "1,234,5"} {
		if IsNumber(text) {
			t.Errorf("%s is taken for a number", text)
		}
	}
}

func TestRowsPastTheSampleAreHeldToTheSameRules(t *testing.T) {
	start := "x;y\n" + strings.Repeat("1;2\n", 2*sampleRecords)
	for last, words := range map[string]string{"1;\n": "empty", "1\n": "only 1", "1;2;3\n": "3 cells", "1;1,234\n": "could mean", "Total;7\n": "summary"} {
		if _, err := readY(write(t, "d.csv", start+last), ""); err == nil || err.Line != 2*sampleRecords+2 || !strings.Contains(err.Cause, words) {
			t.Errorf("%q: got %v", last, err)
		}
	}
	// Mixed line ends make more rows than there was room for.
	y, err := readY(write(t, "d.csv", "x,y\n"+strings.Repeat("1,2\r", 100)+"3,4\n"), "")
	if err != nil || !slices.Equal(y, append(slices.Repeat([]float64{2}, 100), 4)) {
		t.Errorf("got %v, %v", y, err)
	}
}

func TestTablesPastTheLimitsAreRefused(t *testing.T) {
	for words, text := range map[string]string{
		"more than 2000000 rows":   "y\n" + strings.Repeat("1\n", MaxRows+1),
		"more than 100000 columns": strings.Repeat("1,", 2*MaxColumns) + "1\n",
	} {
		if _, err := readY(write(t, "d.csv", text), ""); err == nil || !strings.Contains(err.Cause, words) {
			t.Errorf("got %v, want %s", err, words)
		}
	}
}

func TestSparseEntriesComeOutRowByRow(t *testing.T) {
	for rows, columns := range map[int]int{7: 9, 5000: 9, 8: 5000} {
		random := rand.New(rand.NewPCG(3, 4))
		const entries = 300
		text, want := fmt.Sprintf("%%%%MatrixMarket matrix coordinate integer general\n%d %d %d\n", rows, columns, entries), make([]float64, rows*columns)
		for k := range entries {
			i, j := random.IntN(rows), random.IntN(columns)
			text += fmt.Sprintln(i+1, j+1, k)
			want[i*columns+j] += float64(k)
		}
		a, err := ReadArray(write(t, "a.mtx", text))
		got := make([]float64, len(want))
		for k, cell := range a.Cells {
			got[int(cell)] = a.Values[k]
		}
		if err != nil || !slices.IsSorted(a.Cells) || !slices.Equal(got, want) {
			t.Errorf("%d rows: the matrix differs (%v)", rows, err)
		}
	}
}

func FuzzNumber(f *testing.F) {
	f.Add("-12,5D+03")
	f.Add("9007199254740993e-22")
	f.Fuzz(sameAsStrconv)
}

// wellFormed checks what every reader promises, whatever its input.
func wellFormed(t *testing.T, a Array, err *Error) {
	t.Helper()
	switch {
	case err != nil && err.Remedy == "":
		t.Errorf("no remedy: %v", err)
	case err != nil:
	case a.checkFinite("the result") != nil, a.SparseRows == 0 && (len(a.Values) == 0 || len(a.Values)%max(a.Columns, 1) != 0),
		a.SparseRows > 0 && (len(a.Cells) != len(a.Values) || !slices.IsSorted(a.Cells)):
		t.Errorf("malformed: %+v", a)
	}
}

func fuzzTable(t *testing.T, table *Table) {
	t.Helper()
	if table.numeric == nil {
		return
	}
	columns, _ := table.Columns()
	for _, c := range columns {
		if wellFormed(t, c.Array, c.Fault); c.Fault == nil && len(c.Values) != table.body.rows {
			t.Errorf("%s has %d of %d rows", c.Name, len(c.Values), table.body.rows)
		}
	}
	a, err := table.Matrix()
	if wellFormed(t, a, err); err == nil && len(a.Values) != a.Columns*table.body.rows {
		t.Errorf("%d values in %d rows and %d columns", len(a.Values), table.body.rows, a.Columns)
	}
	a, err = table.Find("z")
	wellFormed(t, a, err)
	a, err = table.Column("1")
	wellFormed(t, a, err)
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{"title\n# x;y\n\"1,5\";1.234\n;\nNA;2\n", "Data: x (s) y\n---\n1 2 # a\r\n3\t4", ",0,1\n0,1,2\n", "\"V1\" \"V2\"\n\"1\" 2 3\n", "1,2\n3,4"} {
		f.Add(seed)
	}
	f.Add("a,x,y,\n" + strings.Repeat("\"b\",1,2.5,\r\n", 5) + "# c,1,2.5,\nd,1,2.5,\nd,1,2.5,\nd,1,2.5,7\nd,1,2.5,\n")
	f.Add("x,y\n" + strings.Repeat("\"1\",\"2,5\"\n", 3) + "\"1\"\"\",\"\"\n\"1\",\"2,5\"x\n")
	f.Add("1 2 a\n1 2 a\n1 2 b\n1 2 \n1 2 3\n1 2 a\n1 2\n1 2\n1 2\n1 2 c\n")
	f.Fuzz(func(t *testing.T, text string) {
		table := &Table{layout: textLayout(text, wantXY), textFile: textFile{head: text, size: len(text)}}
		if fuzzTable(t, table); table.numeric == nil || len(text) > sampleRecords {
			return
		}
		// The rows of a sheet are added one by one, without addAlike.
		oneByOne := &Table{TableOptions: TableOptions{Header: new(false)}, layout: table.layout, sheet: sample(text, table.delimiter)}
		table.TableOptions = oneByOne.TableOptions
		for _, asMatrix := range []bool{false, true} {
			if got, want := outcome(table, asMatrix), outcome(oneByOne, asMatrix); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	})
}

func outcome(table *Table, asMatrix bool) string {
	var matrix *[]float64
	if asMatrix {
		matrix = new([]float64)
	}
	b, err := table.read(matrix)
	if err != nil {
		return fmt.Sprint(err.Line, err)
	}
	text, spoilt := fmt.Sprint(b.rows, b.runs), false
	for i := range b.columns {
		c := &b.columns[i]
		err := b.fault(c)
		if spoilt = spoilt || err != nil && c.values != nil; asMatrix {
			text += fmt.Sprint(c.seen, err)
		} else if text += fmt.Sprint(err); err == nil {
			text += fmt.Sprint(*c.values)
		}
	}
	if asMatrix && !spoilt {
		text += fmt.Sprint(*matrix)
	}
	return text
}

func fuzzArray(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ReadArray(write(t, name, text))
		wellFormed(t, a, err)
	})
}

func FuzzMatrixMarket(f *testing.F) {
	fuzzArray(f, "a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n% a\n2 2 2\n1 1 1\n2 1 -.5\n", "%%MatrixMarket matrix array real skew-symmetric\n2 2\n1\n")
}

func FuzzNumPy(f *testing.F) {
	fuzzArray(f, "a.npy", "\x93NUMPY\x01\x00\x33\x00{'descr':'>i2','fortran_order':True,'shape':(2,2)}\n12345678")
}

func BenchmarkMillionRows(b *testing.B) {
	for _, format := range []string{"%.3f", "%.6g", "%.17g"} {
		b.Run(format[1:], func(b *testing.B) {
			random, text := rand.New(rand.NewPCG(1, 1)), []byte("x,y\n")
			for range 1_000_000 {
				text = fmt.Appendf(text, format+","+format+"\n", random.NormFloat64(), random.NormFloat64())
			}
			path := write(b, "d.csv", string(text))
			for range cputime.Loop(b) {
				if _, err := readY(path, ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
