package render_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/bip/bip/internal/render"
)

func TestSafeEscapesWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"θ ≤ 1":        "θ ≤ 1",
		"a\x1b[2Jb":    `a\x1b[2Jb`,
		"one\ntwo\t":   `one\ntwo\t`,
		"\u009b\u202e": `\u009b\u202e`,
		"bad\xff\x7f":  `bad\xff\x7f`,
	} {
		if got := render.Safe(text); got != want {
			t.Errorf("Safe(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestRoundingOutward(t *testing.T) {
	for _, c := range []struct {
		x              float64
		floor, ceiling string
	}{
		{1.0 / 36, "0.02777777", "0.02777778"},
		{-1.0 / 3, "-0.3333334", "-0.3333333"},
		{0.1, "0.1", "0.1"},
		{0.99999999, "0.9999999", "1"},
		{1.00000001e-14, "1e-14", "1.000001e-14"},
		{math.Inf(1), "inf", "inf"},
	} {
		if floor, ceiling := render.Floor(c.x, 7), render.Ceiling(c.x, 7); floor != c.floor || ceiling != c.ceiling {
			t.Errorf("%v lies in [%s, %s], want [%s, %s]", c.x, floor, ceiling, c.floor, c.ceiling)
		}
	}
}

func TestRoundingOutwardEnclosesEveryFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64, 3e-320}
	for range 20000 {
		values = append(values, math.Float64frombits(random.Uint64()))
	}
	for _, x := range values {
		digits := 1 + random.IntN(render.AllDigits)
		floor, _ := strconv.ParseFloat(render.Floor(x, digits), 64)
		ceiling, _ := strconv.ParseFloat(render.Ceiling(x, digits), 64)
		if floor > x || ceiling < x {
			t.Fatalf("%v is outside [%v, %v] at %d digits", x, floor, ceiling, digits)
		}
	}
}

func TestNarrowRangesGetMoreDigits(t *testing.T) {
	low, high := 1.5e11+0.25, 1.5e11+12.5
	digits := render.Digits(low, high)
	if a, b := render.Number(low, digits), render.Number(high, digits); a != "150000000000.25" || b != "150000000012.5" {
		t.Errorf("got [%s, %s]", a, b)
	}
	for _, ends := range [][2]float64{{0, 0}, {2, 2}, {0, 1}, {-1, 1}, {1, math.Inf(1)}, {math.NaN(), 1}} {
		if got := render.Digits(ends[0], ends[1]); got != render.UsualDigits {
			t.Errorf("Digits(%v) = %d", ends, got)
		}
	}
}

func TestPositionShowsWhichSideOfAnEdge(t *testing.T) {
	if got := render.Position(math.Nextafter(6, 0), 7); got != "5.999999999999999" {
		t.Errorf("got %s", got)
	}
	if got := render.Position(-1.0/6, 7); got != "-0.1666667" {
		t.Errorf("got %s", got)
	}
}

func TestTableAlignsAndStreams(t *testing.T) {
	var out strings.Builder
	table := render.NewTable(&out, "  ", "θ", "value", "note")
	third := render.Rounded{Value: 1.0 / 3, Text: render.Ceiling, Digits: 2}
	if err := errors.Join(table.Add("long\a", third, ""), table.Add(12, nil, true), table.Close()); err != nil {
		t.Fatal(err)
	}
	if want := "  θ       value  note\n  long\\a  0.34\n  12      -      true\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
	for range 5000 {
		_ = table.Add(1, 2, 3)
	}
	if lines := strings.Count(out.String(), "\n"); lines < 4000 {
		t.Errorf("only %d lines were written before Close", lines)
	}
}

func TestCSVKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	file := render.NewCSV(&out, "=name", "b", "c", "d", "e", "f")
	third := render.Rounded{Value: 1.0 / 3, Text: render.Number, Digits: 2}
	if err := errors.Join(file.Add(" @SUM(A1)", -1.5, nil, third, "a-b,\"c\"\r", "x;=1+1"), file.Close()); err != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	want := [][]string{
		{"'=name", "b", "c", "d", "e", "f"},
		{"' @SUM(A1)", "-1.5", "", "0.3333333333333333", `a-b,"c"\r`, "x;'=1+1"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestJSONIsValidOrderedAndInert(t *testing.T) {
	const name = "θ\"\x1b\x7f\u009b\U000e0001"
	var out strings.Builder
	err := render.JSON(&out, render.Object{
		{"z", []any{math.NaN(), math.Inf(1), 2.0, 1e-14, nil}},
		{name, []string{name}},
		{"a", render.Stream(func(add func(any) error) error { return errors.Join(add(1), add(render.Object{})) })},
	})
	const escaped = `"θ\"\u001b\u007f\u009b\udb40\udc01"`
	if want := `{"z":[null,null,2,1e-14,null],` + escaped + `:[` + escaped + "],\"a\":[\n1,\n{}\n]}\n"; err != nil || out.String() != want {
		t.Fatalf("got %s, %v", &out, err)
	}
	var back map[string]any
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back[name] == nil {
		t.Errorf("read back %v, %v", back, err)
	}
}

func TestJSONOfABrokenStreamIsNotClosed(t *testing.T) {
	var out strings.Builder
	lost := errors.New("lost")
	err := render.JSON(&out, render.Stream(func(add func(any) error) error { return errors.Join(add(1), lost) }))
	if !errors.Is(err, lost) || json.Valid([]byte(out.String())) {
		t.Errorf("got %q, %v", &out, err)
	}
}
