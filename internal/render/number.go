package render

import (
	"math"
	"strconv"
	"strings"
)

const (
	// UsualDigits is the number of significant digits shown where nothing calls for more.
	UsualDigits = 7
	// AllDigits asks for the shortest text that reads back as the same number.
	AllDigits = 16
	// widthDigits is how many digits of a range's width its ends must show.
	widthDigits = 4
)

// Number returns x rounded to the nearest number with that many significant digits.
func Number(x float64, digits int) string {
	return string(appendNumber(make([]byte, 0, 32), x, digits))
}

func appendNumber(text []byte, x float64, digits int) []byte {
	switch {
	case x == 0:
		return append(text, '0')
	case math.IsInf(x, 1):
		return append(text, "inf"...)
	case math.IsInf(x, -1):
		return append(text, "-inf"...)
	case digits < AllDigits:
		return strconv.AppendFloat(text, x, 'g', digits, 64)
	case math.Abs(x) >= 1 && math.Abs(x) < 1e15:
		return strconv.AppendFloat(text, x, 'f', -1, 64)
	}
	return strconv.AppendFloat(text, x, 'g', -1, 64)
}

// Ceiling is like [Number], but what it returns never reads back as less than x.
func Ceiling(x float64, digits int) string { return directed(x, digits, 1) }

// Floor is like [Number], but what it returns never reads back as more than x.
func Floor(x float64, digits int) string { return directed(x, digits, -1) }

func directed(x float64, digits int, direction float64) string {
	text := Number(x, digits)
	nearest := readBack(text)
	if !(direction*(nearest-x) < 0) {
		return text
	}
	_, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
	lastPlace := readBack("1e"+exponent) / math.Pow10(digits-1)
	if text = Number(nearest+direction*lastPlace, digits); direction*(readBack(text)-x) >= 0 {
		return text
	}
	return Number(x, AllDigits) // at the ends of the float64 range
}

// Position is like [Number], except that a point a hair from a round number
// keeps all its digits: it may lie just across the edge of an event.
func Position(x float64, digits int) string {
	text := Number(x, digits)
	if gap := math.Abs(readBack(text) - x); gap > 0 && gap < 1e-12*math.Abs(x) {
		return Number(x, AllDigits)
	}
	return text
}

// readBack parses what [Number] wrote. Overflow gives an infinity.
func readBack(text string) float64 {
	x, _ := strconv.ParseFloat(text, 64)
	return x
}

// Digits returns how many significant digits a and b need to show their distance.
func Digits(a, b float64) int {
	lost := math.Ceil(math.Log10(max(math.Abs(a), math.Abs(b)) / math.Abs(a-b)))
	if !(lost < math.Inf(1)) {
		return UsualDigits
	}
	return min(max(int(lost)+widthDigits, UsualDigits), AllDigits)
}
