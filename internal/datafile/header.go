package datafile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bip/bip/pkg/formula/syntax"
)

// A header is the row that names a table's columns. Without one, its line is 0.
type header struct {
	line     int
	headings []string
	// comment reports that it starts with #, as NumPy writes it.
	comment bool
	// names counts the numeric columns that it names, and used its names that the study uses.
	names, used int
}

// isPlain tells a header from none, and from a comment that may be about anything.
func (h header) isPlain() bool { return h.line > 0 && (!h.comment || h.used > 0) }

// findHeader picks the header among the lead of rows: the one with most names that the
// study uses, then one that is no comment, then the one with most names, then the last.
func (l *layout) findHeader(lead, rows []record, wanted map[string]bool) (best header) {
	score := func(h header) []int { return []int{h.used, count(h.line > 0 && !h.comment), h.names} }
	widest, first := l.width, rows[min(len(lead), len(rows)-1)]
	for _, row := range rows[len(lead):] {
		widest = max(widest, len(row.cells)*count(l.isData(row)))
	}
	for _, row := range lead {
		h := header{line: row.line, comment: row.isComment(), headings: l.headings(row, widest)}
		if first.cells[0].quoted && row.cells[0].quoted && len(h.headings) == l.width-1 { // R's write.table
			h.headings = slices.Insert(h.headings, 0, "")
		}
		// Above a row such as 3,4 the line x,y names two columns.
		isPair := l.delimiter == oneColumn && strings.Contains(row.raw, ",") && strings.Contains(first.raw, ",")
		if isPair || len(h.headings) <= l.numeric[len(l.numeric)-1] {
			continue
		}
		counted := isCountedHeader(row)
		for column, heading := range h.headings {
			name := ColumnName(heading)
			isWanted := name != "" && wanted[LooseName(name)]
			_, numeric := slices.BinarySearch(l.numeric, column)
			h.used += count(isWanted)
			h.names += count(numeric && (isWanted || counted || name != "" && !IsMissing(heading) && !IsNumber(heading) && !roughNumber(heading)))
		}
		// A spreadsheet pads a title to the table's width.
		isTitle := h.used == 0 && row.filled() == 1 && len(l.numeric) > 1
		if h.used+h.names > 0 && !isTitle && slices.Compare(score(h), score(best)) >= 0 {
			best = h
		}
	}
	return best
}

// headings returns a row's cells without a comment sign. Where blanks part the cells, a word
// too many would move every name after it, so there are none unless they fit the rows.
func (l *layout) headings(row record, widest int) (headings []string) {
	if headings = row.texts(); l.delimiter == blanks {
		headings = joinUnits(headings)
		if len(headings) > l.width && headerLabel().MatchString(headings[0]) {
			headings = headings[1:]
		}
		if len(headings) > widest {
			headings = l.joinByGaps(row)
		}
		if len(headings) == 0 || len(headings) > widest || slices.ContainsFunc(headings, isAssignment) {
			return nil
		}
	}
	if row.isComment() {
		headings[0] = strings.TrimLeft(headings[0], "# ")
	}
	return headings
}

// roughNumber reports a cell such as "about 5", which is spoilt data and not a heading.
func roughNumber(text string) bool {
	word, rest, _ := strings.Cut(text, " ")
	word = strings.ToLower(strings.TrimSuffix(word, "."))
	return slices.Contains([]string{"about", "approx", "approximately", "around", "ca", "circa", "over", "under", "above", "below"}, word) && IsNumber(rest)
}

func isAssignment(word string) bool { return word == "=" || strings.HasSuffix(word, ":") }

// headerLabel matches what introduces a header: a comment sign, SPEC's #L, or a word such as Data:.
var headerLabel = pattern(`^([#%!;/]+|#L|.*:)$`)

// joinUnits puts each unit in brackets back with the word before it.
func joinUnits(words []string) (joined []string) {
	open := false
	for _, word := range words {
		if last := len(joined) - 1; last >= 0 && (open || strings.IndexAny(word, "([") == 0) && len(joined[last]) < 100 {
			joined[last] += " " + word
			open = !strings.ContainsAny(word, ")]")
		} else {
			joined, open = append(joined, word), false
		}
	}
	return joined
}

// joinByGaps returns the headings of an aligned table, within which words are one space apart.
func (l *layout) joinByGaps(row record) []string {
	headings := wideGap().Split(strings.TrimSpace(row.raw), l.width+2)
	if len(headings) > 1 && headerLabel().MatchString(headings[0]) {
		headings = headings[1:]
	}
	if len(headings) != l.width {
		return nil
	}
	return headings
}

var wideGap = pattern(`\s{2,}|\t`)

// isCountedHeader reports the header that pandas gives a matrix: a gap above the index, then 0, 1, 2, ...
func isCountedHeader(row record) bool {
	return len(row.cells) > 1 && isIndex(row.cells[0].text) && countsFromZero(row.cells[1:])
}

func countsFromZero(cells []cell) bool {
	for i, c := range cells {
		if c.text != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// hasIndex reports whether the first column has no name, and so labels the rows.
func (h header) hasIndex() bool {
	return h.line > 0 && !h.comment && len(h.headings) > 1 && isIndex(h.headings[0])
}

func isIndex(heading string) bool { return heading == "" || heading == "Unnamed: 0" }

// isNumbering reports headings such as V1, V2, V3, which programs give to the columns of a matrix.
func (h header) isNumbering() bool {
	headings := h.headings[count(h.hasIndex()):]
	stem := strings.TrimRight(headings[0], "0123456789")
	first, err := strconv.Atoi(headings[0][len(stem):])
	for i, heading := range headings {
		if heading != stem+strconv.Itoa(first+i) {
			return false
		}
	}
	return err == nil && first <= 1
}

var trailingUnit = pattern(`\s*(\([^()]*\)|\[[^\[\]]*\])$`)

// ColumnName returns the name by which formulas know a heading: "Flow rate
// (l/s)" is Flow_rate. It is empty if the heading cannot be made a name.
func ColumnName(heading string) string {
	if strings.ContainsAny(heading, ")]") {
		heading = trailingUnit().ReplaceAllString(heading, "")
	}
	return syntax.JoinWords(heading)
}

// LooseName is the same for all the ways in which a formula may spell a heading's name.
func LooseName(name string) string { return strings.Map(unicode.ToLower, syntax.Fold(name)) }
