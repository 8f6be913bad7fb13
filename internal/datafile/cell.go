package datafile

import (
	"strings"

	"github.com/bip/bip/pkg/formula/syntax"
)

// A kind says what a cell holds and, for a number, what it shows of the file's decimal
// mark. Kinds are bits, so that a set of them is a kind too.
type kind uint8

const (
	unmarked kind = 1 << iota // 12
	point                     // 0.5
	comma                     // 0,5
	// In 1.234 and 1,234 the mark could also separate thousands. The value takes it as decimal.
	maybePoint
	maybeComma
	empty
	missing // NA
	words

	number = unmarked | point | comma | maybePoint | maybeComma
)

type cell struct {
	text  string
	value float64
	kind  kind
	// quoted reports that the text stood between quotes.
	quoted bool
}

func (c cell) is(k kind) bool { return c.kind&k != 0 }

var (
	plainSigns = strings.NewReplacer("−", "-", "–", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")
	// groupedDigits matches 1,234.5 and its kin. It captures the first group,
	// the other groups and the fraction.
	groupedDigits = pattern(`^([-+]?[1-9]\d{0,2})((?:,\d{3})+|(?:\.\d{3})+|(?: \d{3})+|(?:'\d{3})+)([.,]\d+)?$`)
)

// readCell reads a cell however it is spelt. True and false are numbers.
func readCell(text string) cell {
	c := cell{text: strings.TrimSpace(text), kind: words}
	switch text = c.text; {
	case text == "":
		c.kind = empty
	case c.read(text):
	case strings.EqualFold(text, "true"):
		c.value, c.kind = 1, unmarked
	case strings.EqualFold(text, "false"):
		c.kind = unmarked
	case IsMissing(text):
		c.kind = missing
	case mayBeTypeset(text):
		if text = plainSigns.Replace(strings.Map(syntax.Narrow, text)); !c.read(text) {
			c.readGrouped(text)
		}
	}
	return c
}

// mayBeTypeset spares names, dates and times the slow ways to read a number.
func mayBeTypeset(text string) bool {
	for i := range len(text) {
		if b := text[i]; b == ':' || b == '/' || 'A' <= b && b <= 'z' && (i == 0 || (b|0x20)-'d' >= 2) || b == '-' && i > 0 && text[i-1] <= '9' {
			return false
		}
	}
	return len(text) < 100
}

func (c *cell) read(text string) bool {
	value, k, end := scanNumber(text, 0, ',')
	if k == 0 || end < len(text) {
		return false
	}
	c.value, c.kind = value, k
	return true
}

func (c *cell) readGrouped(text string) {
	parts := groupedDigits().FindStringSubmatch(text)
	if parts == nil || strings.HasPrefix(parts[3], parts[2][:1]) {
		return
	}
	separator, fraction := parts[2][:1], parts[3]
	c.read(parts[1] + strings.ReplaceAll(parts[2], separator, "") + fraction)
	switch {
	case separator == "," || strings.HasPrefix(fraction, "."):
		c.kind = point
	case separator == "." || fraction != "":
		c.kind = comma
	}
}

// IsNumber reports whether a cell with this text would be read as a number.
func IsNumber(text string) bool { return readCell(text).is(number) }

// IsMissing reports whether a cell is empty or says that it has no value.
func IsMissing(text string) bool {
	if len(text) > len("-infinity") {
		return false
	}
	switch strings.ToLower(text) {
	case "", "-", "--", "—", "–", ".", "?", "na", "n/a", "n.a.", "n.d.", "nan", "-nan", "null", "none", "missing", "bdl",
		"inf", "-inf", "+inf", "infinity", "-infinity":
		return true
	}
	return text == "ND" || text[0] == '#' && spreadsheetError().MatchString(text)
}

// spreadsheetError matches #N/A, #DIV/0!, #NAME? and the like.
var spreadsheetError = pattern(`^#(N/A|NV|N/D|[A-Z/0]+[!?])$`)
