package external

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// appendNumbers writes numbers so that they read back to the same bits, and whole ones
// so that they can be read as integers.
func appendNumbers(line []byte, numbers []float64) []byte {
	for i, x := range numbers {
		if i > 0 {
			line = append(line, ' ')
		}
		format := byte('g')
		if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
			format = 'f'
		}
		line = strconv.AppendFloat(line, x, format, -1, 64)
	}
	return line
}

var (
	// wrapper matches what NumPy puts around the numbers that it shows.
	wrapper = regexp.MustCompile(`\b(?:(?:np|numpy)\.(?:float|int)\d+|array)\(|\bdtype=\w+`)
	// fortranNumber matches an optional count of repeats, a mantissa, and an exponent
	// after any of Fortran's letters or, if it has three digits, after none.
	fortranNumber = regexp.MustCompile(`^(?:(\d{1,7})\*)?([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdDqQ]([-+]?\d+)|([-+]\d{3}))?$`)
)

func isSeparator(r rune) bool {
	switch r {
	case ' ', '\t', '\r', '\n', ',', ';', '[', ']', '(', ')', '\ufeff':
		return true
	}
	return false
}

// readNumbers appends the numbers of a line, as Fortran, C, Python and NumPy print them.
func readNumbers(numbers []float64, line string) ([]float64, error) {
	text := line
	if strings.ContainsAny(text, "(=") {
		text = wrapper.ReplaceAllString(text, " ")
	}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		x, count, err := readNumber(word)
		if err != nil {
			return nil, fmt.Errorf("it printed %s, in which %w", excerpt(line), err)
		}
		for range count {
			numbers = append(numbers, x)
		}
	}
	return numbers, nil
}

func readNumber(word string) (x float64, count int, _ error) {
	if x, err := strconv.ParseFloat(word, 64); err == nil {
		return x, 1, nil
	}
	if parts := fortranNumber.FindStringSubmatch(word); parts != nil && (parts[4] == "" || strings.Contains(parts[2], ".")) {
		count, _ = strconv.Atoi(cmp.Or(parts[1], "1"))
		if x, err := strconv.ParseFloat(parts[2]+"e"+cmp.Or(parts[3], parts[4], "0"), 64); err == nil {
			return x, count, nil
		}
	}
	switch {
	case strings.EqualFold(strings.TrimLeft(word, "+-"), "nan"): // C prints its sign
		return math.NaN(), 1, nil
	case strings.Contains(word, "**"):
		return 0, 0, errors.New("asterisks stand for a number that does not fit its Fortran format; widen the format")
	case word == "...":
		return 0, 0, errors.New("NumPy has left numbers out; print them all with print(*values)")
	}
	return 0, 0, fmt.Errorf("%s is not a number; print only the outputs on standard output, and all else on standard error", excerpt(word))
}

// excerpt quotes the start of what a model wrote.
func excerpt(text string) string {
	const shown = 200
	if text = strings.TrimSpace(text); len(text) > shown {
		return strconv.Quote(text[:shown]) + "..."
	}
	return strconv.Quote(text)
}
