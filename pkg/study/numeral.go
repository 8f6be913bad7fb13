package study

import (
	"math"
	"strconv"
	"strings"
)

// A numeral is a number as a cell of a data file spells it.
type numeral struct {
	value float64
	// mark is the decimal mark that the spelling implies: '.', ',' or 0 for neither.
	mark byte
	// unsure reports a spelling such as 1,234, whose mark could also separate
	// thousands. The value reads it as a decimal mark.
	unsure bool
}

var (
	plainSigns = strings.NewReplacer("−", "-", "–", "-", "D", "e", "d", "e", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")
	// groupedDigits matches 1,234.5 and its kin. It captures the first group,
	// the other groups and the fraction.
	groupedDigits = pattern(`^([-+]?[1-9]\d{0,2})((?:,\d{3})+|(?:\.\d{3})+|(?: \d{3})+|(?:'\d{3})+)([.,]\d+)?$`)
)

// readNumeral reads a cell that holds a finite number, or true or false.
func readNumeral(cell string) (numeral, bool) {
	if n, ok := readPlain(cell, '.'); ok {
		return n, true
	}
	switch {
	case strings.EqualFold(cell, "true"):
		return numeral{value: 1}, true
	case strings.EqualFold(cell, "false"):
		return numeral{}, true
	}
	cell = plainSigns.Replace(cell)
	if n, ok := readPlain(cell, '.'); ok {
		return n, true
	}
	if n, ok := readPlain(strings.Replace(cell, ",", ".", 1), ','); ok {
		return n, true
	}
	parts := groupedDigits().FindStringSubmatch(cell)
	if parts == nil {
		return numeral{}, false
	}
	separator, fraction := parts[2][:1], parts[3]
	mark := map[string]byte{",": '.', ".": ','}[separator]
	if fraction != "" {
		if fraction[:1] == separator {
			return numeral{}, false
		}
		mark, fraction = fraction[0], "."+fraction[1:]
	}
	value, err := strconv.ParseFloat(parts[1]+strings.ReplaceAll(parts[2], separator, "")+fraction, 64)
	return numeral{value: value, mark: mark}, err == nil
}

// readPlain reads a decimal number whose point, if it has one, was written as mark.
func readPlain(cell string, mark byte) (numeral, bool) {
	value, err := strconv.ParseFloat(cell, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || strings.ContainsAny(cell, "xX_") {
		return numeral{}, false
	}
	whole, fraction, pointed := strings.Cut(strings.TrimLeft(cell, "+-"), ".")
	if !pointed {
		return numeral{value: value}, true
	}
	unsure := len(fraction) == 3 && whole != "" && len(whole) <= 3 && whole[0] != '0' && !strings.ContainsAny(fraction, "eE")
	return numeral{value, mark, unsure}, true
}

// isMissing reports whether a cell is empty or says that it has no value.
func isMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "--", "—", "–", ".", "?", "na", "n/a", "n.a.", "n.d.", "nan", "-nan", "null", "none", "missing",
		"inf", "-inf", "+inf", "infinity", "-infinity":
		return true
	}
	return spreadsheetError().MatchString(cell)
}

// spreadsheetError matches #N/A, #DIV/0!, #NAME? and the like.
var spreadsheetError = pattern(`^#(N/A|NV|N/D|[A-Z/0]+[!?])$`)

// marks records which decimal marks some numerals prove to be in use.
type marks struct{ point, comma bool }

func (m *marks) add(n numeral) {
	m.point = m.point || n.mark == '.' && !n.unsure
	m.comma = m.comma || n.mark == ',' && !n.unsure
}

// decimal returns the one mark in use, or 0.
func (m marks) decimal() byte {
	switch {
	case m.point == m.comma:
		return 0
	case m.point:
		return '.'
	}
	return ','
}
