package datafile

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// scanNumber reads the finite number that starts at s[at], whose decimal mark is a point or
// else mark. Its kind is 0 if there is none. Most of a large file's time is spent here.
func scanNumber(s string, at int, mark byte) (value float64, k kind, end int) {
	if uint(at) >= uint(len(s)) {
		return 0, 0, at
	}
	negative := count(s[at] == '-')
	first := at + negative
	if s[at] == '+' {
		first++
	}
	end, mantissa := scanDigits(s, first, 0)
	whole, fraction, k := end-first, 0, unmarked
	if uint(end) < uint(len(s)) && (s[end] == '.' || s[end] == mark) {
		if k = point; s[end] != '.' {
			k = comma
		}
		// Fractions vary in length, which a loop over single digits would mispredict.
		size := uint(8)
		for end++; size == 8 && end+8 <= len(s); end += int(size) {
			word := digitsAt(s, end)
			size = countDigits(word)
			mantissa = wholePowers[size]*mantissa + joinDigits(word<<(64-8*size))
		}
		if size == 8 {
			end, mantissa = scanDigits(s, end, mantissa)
		}
		fraction = end - first - whole - 1
	}
	if fraction == 0 && (whole == 0 || k == comma) {
		return 0, 0, at
	}
	exponent := -fraction
	if end+1 < len(s) && (s[end]|0x20)-'d' < 2 { // e, E, or Fortran's d and D
		start := end + 1 + count(s[end+1] == '-') + count(s[end+1] == '+')
		stop, size := scanDigits(s, start, 0)
		if stop == start || stop > start+9 {
			return 0, 0, at
		}
		exponent, end = exponent+int(size)*(1-2*count(s[end+1] == '-')), stop
	} else if fraction == 3 && uint(whole-1) < 3 {
		k <<= 2 * uint(count(s[first] != '0')&1)
	}
	// Where the digits and the power of ten are both exact floats, one operation rounds correctly.
	switch fits, exact := whole+fraction <= 19, mantissa <= 1<<53; {
	case fits && exact && uint(-exponent) < uint(len(exactPowers)):
		value = float64(int64(mantissa)) / exactPowers[-exponent]
	case fits && exact && uint(exponent) < uint(len(exactPowers)):
		value = float64(int64(mantissa)) * exactPowers[exponent]
	case fits && uint(-exponent) < uint(len(powersOfFive)):
		value = divideByTens(mantissa, -exponent)
	default:
		if value = parseLong(s[first:end]); math.IsInf(value, 0) {
			return 0, 0, at
		}
	}
	return math.Float64frombits(math.Float64bits(value) | uint64(negative)<<63), k, end
}

const eachByte = 0x0101010101010101

// digitsAt returns the eight bytes from s[at] on, in which each digit has become its value.
func digitsAt(s string, at int) uint64 {
	return binary.LittleEndian.Uint64([]byte(s[at:at+8])) ^ '0'*eachByte
}

// countDigits returns how many digits start a word from digitsAt.
func countDigits(word uint64) uint {
	return uint(bits.TrailingZeros64((word|(word+6*eachByte))&(0xf0*eachByte))) / 8
}

// scanIndex reads up to eight digits from s[at] on. Near the end of s it reads none.
func scanIndex(s string, at int) (end int, n uint64) {
	if at+8 > len(s) {
		return at, 0
	}
	word := digitsAt(s, at)
	size := countDigits(word)
	return at + int(size), joinDigits(word << (64 - 8*size))
}

var wholePowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// joinDigits returns the number whose digits are the bytes of n, from the lowest, by joining them in pairs.
func joinDigits(n uint64) uint64 {
	n = (10*n + n>>8) & 0x00ff00ff00ff00ff
	n = (100*n + n>>16) & 0x0000ffff0000ffff
	return (10000*n + n>>32) & 0xffffffff
}

// powersOfFive holds those that fit in 64 bits.
var powersOfFive = func() (powers [28]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, 5*power {
		powers[i] = power
	}
	return powers
}()

// divideByTens rounds n/10^k correctly. Its quotient has at least 62 bits, and the last of them
// records a remainder, so converting it is the only rounding.
func divideByTens(n uint64, k int) float64 {
	up, down := bits.LeadingZeros64(n), bits.LeadingZeros64(powersOfFive[k])
	n <<= up
	quotient, remainder := bits.Div64(n>>2, n<<62, powersOfFive[k]<<down)
	return float64(int64(quotient)|int64(count(remainder != 0))) * math.Float64frombits(uint64(1023-62+down-up-k)<<52)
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

// parseLong rounds any well-formed number.
func parseLong(s string) float64 {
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
