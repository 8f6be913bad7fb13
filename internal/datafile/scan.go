package datafile

import (
	"slices"
	"strings"
)

// A record is one row of a file that is not blank.
type record struct {
	line  int
	cells []cell
	// raw is the row's text, in a sample.
	raw string
}

func (r record) isComment() bool {
	return r.cells[0].is(words) && r.cells[0].text[0] == '#'
}

func (r record) cell(column int) cell {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return cell{kind: empty}
}

func (r record) texts() []string {
	texts := make([]string, len(r.cells))
	for i, c := range r.cells {
		texts[i] = c.text
	}
	return texts
}

// filled counts the cells up to the last that is not empty.
func (r record) filled() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].is(empty) {
		n--
	}
	return n
}

func (r record) count(k kind) (n int) {
	for _, c := range r.cells {
		n += count(c.is(k))
	}
	return n
}

// These delimiters stand for more than themselves.
const (
	// blanks is any run of spaces and tabs.
	blanks = ' '
	// oneColumn is the delimiter of a file that has none.
	oneColumn = '\n'
)

// A scanner splits text into records, and reads each number as it passes. It stands in
// for encoding/csv, which alone takes longer than the whole of this package.
type scanner struct {
	text      string
	delimiter byte
	// window, if not nil, has the text that follows. unclosed then reports that a quote may be closed there.
	window   *window
	unclosed bool
	// at is the offset of the next byte, and ends counts the line ends before it.
	at, ends int
	// record is the last that was read. Its cells are valid until the next.
	record
}

// next reads a record, unless the text has ended.
func (s *scanner) next() bool {
	for s.at < len(s.text) || s.slide() {
		at, ends := s.at, s.ends
		s.line, s.unclosed = ends+1, false
		if isRecord := s.readLine(); s.unclosed {
			s.at, s.ends = at, ends
			s.slide()
		} else if isRecord {
			return true
		}
	}
	return false
}

func (s *scanner) hasMore() bool { return s.window != nil && s.window.left > 0 }

// slide brings more of the text into view, if there is more.
func (s *scanner) slide() bool {
	if s.hasMore() {
		s.text, s.at = s.window.slide(len(s.text)-s.at), 0
	}
	return s.at < len(s.text)
}

// readLine reads up to a line end that is not in quotes, and reports whether that was a record.
func (s *scanner) readLine() bool {
	text, delimiter, cells, at := s.text, s.delimiter, s.cells[:0], s.at
	mark := s.mark()
	var seen kind
	for {
		at = skipBlanks(text, at, delimiter)
		value, k, end := scanNumber(text, at, mark)
		if k != 0 && end < len(text) && (text[end] == delimiter || isLineEnd(text[end])) {
			cells = append(cells, cell{text: text[at:end], value: value, kind: k})
		} else if end = s.skipRest(at, cells); end < 0 {
			var c cell
			c, end = s.readAny(at, len(cells) > 0 && record{cells: cells}.isComment())
			cells, k = append(cells, c), c.kind
		} else {
			k = empty
		}
		if seen, at = seen|k, end+1; end == len(text) || isLineEnd(text[end]) {
			break
		}
		cells = cells[:min(len(cells), MaxColumns+1)]
	}
	if at < len(text) && text[at] == '\n' && text[at-1] == '\r' {
		at++
	}
	s.at, s.ends, s.cells = min(at, len(text)), s.ends+1, cells
	// A lone "" is how programs write a missing value in a single column.
	return seen != empty || len(cells) == 1 && cells[0].quoted
}

// mark returns the decimal mark that a bare number may have besides a point.
func (s *scanner) mark() byte {
	if s.delimiter == ',' {
		return '.'
	}
	return ','
}

// skipBlanks passes the spaces around a cell, and tabs unless they part the cells.
func skipBlanks(text string, at int, delimiter byte) int {
	for uint(at) < uint(len(text)) && (text[at] == ' ' || text[at] == '\t' && delimiter != '\t') {
		at++
	}
	return at
}

func isBlank(b byte) bool   { return b == ' ' || b == '\t' }
func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

func (s *scanner) endsCell(at int) bool {
	return at == len(s.text) || s.text[at] == s.delimiter || isLineEnd(s.text[at]) || s.delimiter == blanks && s.text[at] == '\t'
}

// skipRest returns the end of the line if blanks part the cells and no more of them follow,
// but at most a comment after a number. Otherwise it returns -1.
func (s *scanner) skipRest(at int, before []cell) int {
	switch rest := s.text[at:]; {
	case s.delimiter != blanks:
	case rest == "" || isLineEnd(rest[0]):
		return at
	case strings.HasPrefix(rest, "# ") && len(before) > 0 && before[len(before)-1].is(number):
		if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
			return at + end
		}
		return len(s.text)
	}
	return -1
}

// readAny reads the cell that starts at an offset, and returns the offset of what ends it.
func (s *scanner) readAny(at int, inComment bool) (c cell, end int) {
	if inner, end, ok := s.readQuoted(at); ok {
		if ends := countLineEnds(inner); ends == 0 || !inComment && !s.holdsRows(inner) {
			c = readCell(strings.ReplaceAll(inner, `""`, `"`))
			c.quoted, s.ends = true, s.ends+ends
			return c, end
		}
	}
	end = s.endOfCell(at)
	return readCell(s.text[at:end]), end
}

func (s *scanner) endOfCell(at int) int {
	for !s.endsCell(at) {
		at++
	}
	return at
}

// readQuoted fails unless a quote opens the cell and another closes it. Any other quote is
// just text, as in 5", and so swallows nothing.
func (s *scanner) readQuoted(at int) (inner string, end int, ok bool) {
	if !strings.HasPrefix(s.text[at:], `"`) {
		return "", 0, false
	}
	for end = at + 1; ; end++ {
		next := strings.IndexByte(s.text[end:], '"')
		if next < 0 {
			s.unclosed = s.hasMore()
			return "", 0, false
		}
		if end += next + 1; !strings.HasPrefix(s.text[end:], `"`) {
			break
		}
	}
	inner = s.text[at+1 : end-1]
	for !s.endsCell(end) && isBlank(s.text[end]) {
		end++
	}
	return inner, end, s.endsCell(end)
}

// holdsRows reports that two quotes on different lines are ditto marks, each alone in its cell.
func (s *scanner) holdsRows(inner string) bool {
	return (isLineEnd(inner[0]) || inner[0] == s.delimiter) && (inner[len(inner)-1] == s.delimiter || isLineEnd(inner[len(inner)-1])) &&
		strings.ContainsAny(inner, "0123456789")
}

func countLineEnds(text string) int {
	if strings.IndexByte(text, '\r') < 0 {
		return strings.Count(text, "\n")
	}
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

// The layout is found from this many records or, if they are long, from the fewest.
const sampleRecords, sampleBytes, fewestRecords = 1000, 256 << 10, 8

// sample returns the first records of text.
func sample(text string, delimiter byte) (rows []record) {
	s := scanner{text: text, delimiter: delimiter}
	for start := 0; len(rows) < sampleRecords && (start < sampleBytes || len(rows) < fewestRecords) && s.next(); start = s.at {
		rows = append(rows, record{s.line, slices.Clone(s.cells), text[start:s.at]})
	}
	return rows
}
