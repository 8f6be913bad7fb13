package datafile

import (
	"slices"
	"strings"
)

// A layout is one way to read some records as a table.
type layout struct {
	delimiter byte
	width     int   // the number of cells in most rows
	numeric   []int // the columns that mostly hold numbers
	header    header
	// start is the line from which every row is data or a comment. Rows above it are titles.
	start int
	// share is the part of the sampled cells, from start on, that are plainly numbers.
	share float64
}

// outranks reports whether l is the more convincing: by the names that the study uses,
// then by having a header, and then by its share of numbers.
func (l layout) outranks(other layout) bool {
	rank := func(l layout) []float64 {
		return []float64{float64(count(l.numeric != nil)), float64(l.header.used), float64(count(l.header.isPlain())), l.share}
	}
	return slices.Compare(rank(l), rank(other)) > 0
}

// textLayout tries each delimiter. Its result has no numeric columns if the text has no numbers.
func textLayout(text string, wanted map[string]bool) (best layout) {
	start := text[:min(len(text), sampleBytes)]
	for _, delimiter := range []byte{'\t', ';', ',', '|', blanks, oneColumn} {
		if delimiter != oneColumn && strings.IndexByte(start, delimiter) < 0 && (delimiter != blanks || strings.IndexByte(start, '\t') < 0) {
			continue
		}
		l := findLayout(sample(text, delimiter), delimiter, wanted)
		if (l.width > 1 || delimiter == oneColumn) && l.outranks(best) {
			best = l
		}
	}
	return best
}

// findLayout takes the shape of the table from all the rows. A long preamble can outvote a
// short table, so the rows below the last line without numbers get a vote of their own,
// which wins only if it finds more of the names that the study uses.
func findLayout(rows []record, delimiter byte, wanted map[string]bool) layout {
	l := layout{delimiter: delimiter}
	l.fit(rows, rows, wanted)
	last := len(rows) - 1
	for last > 0 && (rows[last].count(number) == 0 || rows[last-1].count(number) > 0) {
		last--
	}
	if last <= 1 {
		return l
	}
	// Lines such as "Runs,4" are not data if a blank line and a header follow them.
	top := last - 1
	for top > 0 && (rows[top-1].line == rows[top].line-1 || rows[last-1].isComment()) {
		top--
	}
	tail := layout{delimiter: delimiter}
	if tail.fit(rows[top:], rows[last:], wanted); tail.header.used > l.header.used {
		return tail
	}
	return l
}

// fit finds the table in rows, with the shape that most of the voters have.
func (l *layout) fit(rows, voters []record, wanted map[string]bool) {
	if l.vote(voters); l.numeric == nil {
		return
	}
	lead := rows[:firstIndex(rows, func(row record) bool { return row.filled() <= l.width && len(row.cells) >= l.width && l.isData(row) })]
	// Only a convincing header may make titles of rows that look like damaged data.
	if l.header = l.findHeader(lead, rows, wanted); l.header.used == 0 && l.header.names < len(l.numeric) {
		lead = rows[:firstIndex(rows, l.resemblesData)]
		l.header = l.findHeader(lead, rows, wanted)
	}
	l.start = l.header.line + 1
	for i, row := range lead {
		switch {
		case l.header.line == 0 && l.isTitle(row, rows[i:min(len(lead)+1, len(rows))]), row.line > l.header.line && isDecoration(row):
			l.start = row.line + 1
		case row.line >= l.start && !row.isComment():
			l.measure(rows)
			return
		}
	}
	l.measure(rows)
}

func firstIndex[T any](list []T, is func(T) bool) int {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return i
	}
	return len(list)
}

func (l *layout) vote(rows []record) {
	byWidth := map[int][]record{}
	for _, row := range rows {
		if width := len(row.cells); !row.isComment() && row.count(number) > 0 {
			if byWidth[width] = append(byWidth[width], row); len(byWidth[width]) >= len(byWidth[l.width]) {
				l.width = width
			}
		}
	}
	for column := range l.width {
		numbers := 0
		for _, row := range byWidth[l.width] {
			numbers += count(row.cells[column].is(number))
		}
		if 2*numbers >= len(byWidth[l.width]) {
			l.numeric = append(l.numeric, column)
		}
	}
}

func (l *layout) measure(rows []record) {
	plain, all := 0, 0
	for _, row := range rows {
		if row.line < l.start || row.isComment() {
			continue
		}
		for _, c := range row.cells {
			// Split at its commas, "1,5 200,5" would have the number 5 200.
			plain += count(c.is(number) && (l.delimiter != ',' || c.quoted || !strings.Contains(c.text, " ")))
			all += count(!c.is(empty))
		}
	}
	l.share = float64(plain) / float64(max(all, 1))
}

// tally counts a row's cells of a kind in the numeric columns.
func (l *layout) tally(row record, k kind) (n int) {
	for _, column := range l.numeric {
		if column >= len(row.cells) {
			break
		}
		n += count(row.cells[column].is(k))
	}
	return n
}

// isData reports whether a row has numbers or gaps wherever the table has numbers.
func (l *layout) isData(row record) bool {
	return !row.isComment() && l.tally(row, words) == 0 && l.tally(row, number) > 0 && !isCountedHeader(row)
}

func (l *layout) resemblesData(row record) bool {
	return l.isData(row) || !row.isComment() && !isCountedHeader(row) && len(row.cells) == l.width && 2*l.tally(row, number) >= len(l.numeric)
}

// isTitle reports whether a row above a table without a header is prose, rather than data
// or a header that does not fit. Below holds the row and those after it, down to the data.
func (l *layout) isTitle(row record, below []record) bool {
	setOff := below[len(below)-1].line-row.line >= len(below)
	return (setOff || l.delimiter == blanks || row.filled() == 1) && len(l.numeric) > 1 &&
		slices.ContainsFunc(row.cells, func(c cell) bool { return c.is(words) && prose().MatchString(c.text) })
}

var (
	prose = pattern(`\pL\pL|^%`)
	// decoration matches a unit in brackets, or a rule.
	decoration = pattern(`^(\(\D.*\)|\[\D.*\]|[(\[]1/\pL.*[)\]]|[-=_:+|]{3,}[-=_:+| ]*)$`)
)

func isDecoration(row record) bool {
	for _, c := range row.cells {
		if !c.is(empty) && !decoration().MatchString(c.text) {
			return false
		}
	}
	return row.count(words) > 0
}
