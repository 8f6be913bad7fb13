package datafile

import (
	"math"
	"strconv"
	"strings"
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

var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// scanNumber reads the finite number that starts at s[at], whose decimal mark is a point or
// else mark. Its kind is 0 if there is none. Nearly all of a large file's time is spent here.
func scanNumber(s string, at int, mark byte) (value float64, k kind, end int) {
	if at >= len(s) {
		return 0, 0, at
	}
	negative := count(s[at] == '-')
	first := at + (negative | count(s[at] == '+'))
	end, mantissa := scanDigits(s, first, 0)
	whole, fraction, k := end-first, 0, unmarked
	if end < len(s) && (s[end] == '.' || s[end] == mark) {
		k = point << count(s[end] != '.')
		end, mantissa = scanDigits(s, end+1, mantissa)
		fraction = end - first - whole - 1
	}
	if whole+fraction == 0 || k == comma && fraction == 0 {
		return 0, 0, at
	}
	exponent, plain := 0, k != comma
	if end+1 < len(s) && (s[end]|0x20)-'d' < 2 { // e, E, or Fortran's d and D
		start := end + 1 + count(s[end+1] == '-' || s[end+1] == '+')
		stop, size := scanDigits(s, start, 0)
		if stop == start || stop > start+9 {
			return 0, 0, at
		}
		exponent, plain = int(size)*(1-2*count(s[end+1] == '-')), plain && s[end]|0x20 == 'e'
		end = stop
	} else if fraction == 3 && 1 <= whole && whole <= 3 {
		k <<= 2 * count(s[first] != '0')
	}
	// Where the digits and the power of ten are both exact floats, one operation rounds correctly.
	switch exponent -= fraction; {
	case whole+fraction > 19 || mantissa > 1<<53 || exponent <= -len(exactPowers) || exponent >= len(exactPowers):
		if value = parseLong(s[first:end], plain); math.IsInf(value, 0) {
			return 0, 0, at
		}
	case exponent < 0:
		value = float64(int64(mantissa)) / exactPowers[-exponent]
	default:
		value = float64(int64(mantissa)) * exactPowers[exponent]
	}
	return math.Float64frombits(math.Float64bits(value) | uint64(negative)<<63), k, end
}

// count is 1 for true. It compiles to no branch, which signs and digits would mispredict.
func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// scanDigits appends the digits that start at s[at] to n, which may overflow.
func scanDigits(s string, at int, n uint64) (end int, _ uint64) {
	for ; uint(at) < uint(len(s)) && s[at]-'0' <= 9; at++ {
		n = 10*n + uint64(s[at]-'0')
	}
	return at, n
}

// parseLong rounds a well-formed number, which is plain if strconv knows its spelling.
func parseLong(s string, plain bool) float64 {
	if plain {
		value, _ := strconv.ParseFloat(s, 64)
		return value
	}
	spelt := append(make([]byte, 0, 32), s...)
	if i := strings.IndexByte(s, ','); i >= 0 {
		spelt[i] = '.'
	}
	for i := max(len(s)-11, 0); i < len(s); i++ {
		if s[i] > '9' {
			spelt[i] = 'e'
		}
	}
	value, _ := strconv.ParseFloat(string(spelt), 64)
	return value
}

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
		if text = plainSigns.Replace(text); !c.read(text) {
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
	case "", "-", "--", "—", "–", ".", "?", "na", "n/a", "n.a.", "n.d.", "nan", "-nan", "null", "none", "missing",
		"inf", "-inf", "+inf", "infinity", "-infinity":
		return true
	}
	return text[0] == '#' && spreadsheetError().MatchString(text)
}

// spreadsheetError matches #N/A, #DIV/0!, #NAME? and the like.
var spreadsheetError = pattern(`^#(N/A|NV|N/D|[A-Z/0]+[!?])$`)
