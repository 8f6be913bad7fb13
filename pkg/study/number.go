package study

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/syntax"
)

// asNumber reads a number, which may be infinite, or arithmetic on numbers such as 2*pi.
func (v value) asNumber() (float64, bool) {
	if !v.isScalar() {
		return 0, false
	}
	text := strings.Replace(strings.ToLower(v.node.Value), ".inf", "inf", 1)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number, !math.IsNaN(number)
	}
	e, err := syntax.Parse(v.node.Value)
	if err != nil || notArithmetic().MatchString(text) {
		return 0, false
	}
	number := arithmetic(e)
	return number, !math.IsNaN(number)
}

// notArithmetic matches dates, spans such as 10-20, and numbers such as 1 -2 that lack a comma.
var notArithmetic = pattern(`^\d+(/\d+/\d+|([-–]\d+)+)$|[\d.]\s+[-+−][\d.]`)

// arithmetic returns the value of e, or NaN if it has more than numbers in it.
func arithmetic(e syntax.Expr) float64 {
	switch e := e.(type) {
	case *syntax.Number:
		return e.Value
	case *syntax.Name:
		if constant, ok := syntax.Constants[e.Name]; ok {
			return constant
		}
	case *syntax.Unary:
		if e.Op == syntax.Sub {
			return -arithmetic(e.X)
		}
	case *syntax.Binary:
		return e.Op.Apply(arithmetic(e.X), arithmetic(e.Y))
	}
	return math.NaN()
}

const finiteExample = "1.5 or 2e-3"

func (v value) finite() (float64, *Error) {
	number, ok := v.asNumber()
	if !ok || math.IsInf(number, 0) {
		return 0, v.mismatch("a finite number", finiteExample)
	}
	return number, nil
}

// whole returns a whole number from least to most.
func (v value) whole(least, most int64) (int64, *Error) {
	number, ok := v.asNumber()
	if !ok || number != math.Floor(number) || number < float64(least) || number > float64(most) {
		return 0, v.place.Errorf("%s is %s", v.key, v.shown()).Fix("give a whole number from %d to %d", least, most)
	}
	return int64(number), nil
}

// numbers returns a list of finite numbers that is not empty. Messages call each a noun.
func (v value) numbers(noun string) ([]float64, *Error) {
	items := v.items()
	switch {
	case len(items) == 0:
		return nil, v.place.Errorf("%s has no values", v.key).Fix("give at least one number")
	case hasDecimalCommas(v.node.Content):
		return nil, v.place.Errorf("the commas in %s could be separators or parts of numbers", v.key).
			Fix("write numbers with a decimal point, and put a space after each comma")
	}
	numbers := make([]float64, 0, len(items))
	for _, item := range items {
		if item.node.Kind == runKind {
			numbers = append(numbers, numeric.Floats([]byte(item.node.Value))...)
			continue
		}
		switch number, ok := item.asNumber(); {
		case ok && !math.IsInf(number, 0):
			numbers = append(numbers, number)
		case strings.EqualFold(item.node.Value, "true"):
			numbers = append(numbers, 1)
		case strings.EqualFold(item.node.Value, "false"):
			numbers = append(numbers, 0)
		default:
			item.key = noun + " " + strconv.Itoa(len(numbers)+1) + " of " + v.key
			return nil, item.mismatch("a finite number", finiteExample)
		}
	}
	if len(numbers) > MaxRows {
		return nil, v.place.Errorf("%s has more than %d values", v.key, MaxRows).Fix("summarise the data, for example as counts")
	}
	return numbers, nil
}

// rows reads a list of rows of equal length.
func (v value) rows() (values []float64, columns int, _ *Error) {
	for i, row := range v.items() {
		if row.key = "row " + strconv.Itoa(i+1) + " of " + v.key; !row.isList() {
			return nil, 0, row.mismatch("a list", "[[1, 2], [3, 4]]")
		}
		numbers, err := row.numbers("value")
		if err != nil {
			return nil, 0, err
		}
		if i > 0 && len(numbers) != columns {
			return nil, 0, row.place.Errorf("%s has %d values but row 1 has %d", row.key, len(numbers), columns).Fix("give every row the same length")
		}
		if values, columns = append(values, numbers...), len(numbers); len(values) > MaxRows {
			return nil, 0, v.place.Errorf("%s has more than %d values", v.key, MaxRows).Fix("put it in a file")
		}
	}
	return values, columns, nil
}

// hasDecimalCommas reports a list like [1,5, 2, 3,25]: on one line, commas
// without a space join pairs of whole numbers, and commas with one part them.
func hasDecimalCommas(items []*yaml.Node) bool {
	pairs, spaced, joined := 0, false, false
	for i := 1; i < len(items); i++ {
		a, b := items[i-1], items[i]
		tight := a.Line == b.Line && b.Column == a.Column+len(a.Value)+1
		if tight && (joined || strings.Trim(strings.TrimPrefix(a.Value, "-")+b.Value, "0123456789") != "") {
			return false
		}
		if joined = tight; tight {
			pairs++
		}
		spaced = spaced || !tight && a.Line == b.Line
	}
	return pairs > 0 && spaced
}
