package study

import (
	"encoding/csv"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/bip/bip/pkg/formula/syntax"
)

// oneColumn is the delimiter of a file that has none.
const oneColumn = '\x1f'

// A file is read up to one of these limits to find its layout.
const sampleRecords, sampleCells = 500, 500_000

// A record is one row of a file that is not blank.
type record struct {
	line  int
	cells []string
	// runaway reports that a quote was left open and swallowed later lines.
	runaway bool
}

// records yields the rows of text. A record's cells are valid until the next.
func records(text string, delimiter rune) iter.Seq[record] {
	newReader := func(text string) *csv.Reader {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
		return r
	}
	return func(yield func(record) bool) {
		r := newReader(text)
		r.LazyQuotes, r.ReuseRecord = true, true // 5" is a good cell
		for {
			start := r.InputOffset()
			cells, err := r.Read()
			if err != nil { // a lazy reader of a string fails only at the end
				return
			}
			row, raw := record{cells: cells}, strings.TrimSpace(text[start:r.InputOffset()])
			row.line, _ = r.FieldPos(0)
			if strings.Contains(raw, "\n") {
				_, err := newReader(raw).Read()
				row.runaway = err != nil
			}
			blank := true
			for i, cell := range cells {
				cells[i] = strings.TrimSpace(cell)
				blank = blank && cells[i] == ""
			}
			// A lone "" is how programs write a missing value in a single column.
			if (!blank || raw == `""`) && !yield(row) {
				return
			}
		}
	}
}

func (r record) isComment() bool {
	return strings.HasPrefix(r.cells[0], "#") && !spreadsheetError().MatchString(r.cells[0])
}

func (r record) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

func isNumeral(cell string) bool {
	_, ok := readNumeral(cell)
	return ok
}

// A layout is one way to read a file as a table.
type layout struct {
	delimiter rune
	width     int   // the number of cells in most rows
	numeric   []int // the columns that mostly hold numbers
	// header is the row of names; without one its line is 0. The rows above it
	// are titles, and every row below it is data.
	header record
	// wanted counts the header's names that the study uses.
	wanted int
}

// findLayout tries each delimiter and keeps the most convincing result. It
// fails if the file has no numbers. Wanted holds the names, as [LooseName]
// gives them, that the study hopes to find.
func findLayout(text string, wanted map[string]bool) (best layout, ok bool) {
	bestRank := 0
	for _, delimiter := range []rune{'\t', ';', ',', '|', ' ', oneColumn} {
		if delimiter != oneColumn && !strings.ContainsRune(text, delimiter) {
			continue
		}
		l := tryLayout(text, delimiter, wanted)
		if l.numeric == nil || l.width == 1 && delimiter != oneColumn {
			continue
		}
		rank := 1
		if l.header.line > 0 {
			rank = 2 + l.wanted
		}
		if rank > bestRank {
			best, bestRank = l, rank
		}
	}
	return best, bestRank > 0
}

func tryLayout(text string, delimiter rune, wanted map[string]bool) layout {
	l := layout{delimiter: delimiter}
	var sample []record
	var cells int
	byWidth := map[int][]record{}
	for row := range records(text, delimiter) {
		row.cells = slices.Clone(row.cells[:min(len(row.cells), MaxColumns+1)])
		if !row.isComment() && slices.ContainsFunc(row.cells, isNumeral) {
			width := len(row.cells)
			if byWidth[width] = append(byWidth[width], row); len(byWidth[width]) >= len(byWidth[l.width]) {
				l.width = width
			}
		}
		if sample, cells = append(sample, row), cells+len(row.cells); len(sample) == sampleRecords || cells > sampleCells {
			break
		}
	}
	for column := range l.width {
		numbers := 0
		for _, row := range byWidth[l.width] {
			if isNumeral(row.cells[column]) {
				numbers++
			}
		}
		if 2*numbers >= len(byWidth[l.width]) {
			l.numeric = append(l.numeric, column)
		}
	}
	if l.numeric == nil {
		return l
	}
	if first := slices.IndexFunc(sample, l.isData); first >= 0 {
		sample = sample[:first]
	}
	l.findHeader(sample, wanted)
	return l
}

// isData reports whether a row has numbers or gaps wherever the table has numbers.
func (l *layout) isData(row record) bool {
	numbers := 0
	for _, column := range l.numeric {
		if cell := row.cell(column); isNumeral(cell) {
			numbers++
		} else if !isMissing(cell) {
			return false
		}
	}
	return numbers > 0 && !row.isComment()
}

// findHeader picks the header among the rows above the data: the one with most
// names that the study uses, then with most names, then the last. It may be a
// comment, as NumPy writes it.
func (l *layout) findHeader(lead []record, wanted map[string]bool) {
	best := []int{0, 0, 0}
	for _, row := range lead {
		used, names, plain := 0, 0, 1
		if row.isComment() {
			plain, row.cells[0] = 0, strings.TrimLeft(row.cells[0], "# ")
			if row.cells[0] == "" && len(row.cells) > l.width {
				row.cells = row.cells[1:]
			}
		}
		if len(row.cells) <= slices.Max(l.numeric) {
			continue
		}
		for column, cell := range row.cells {
			name := columnName(cell)
			if name == "" || isNumeral(cell) {
				continue
			}
			if wanted[LooseName(name)] {
				used++
			} else if isMissing(cell) {
				continue
			}
			if slices.Contains(l.numeric, column) {
				names++
			}
		}
		if score := []int{used, plain, names}; used+names > 0 && slices.Compare(score, best) >= 0 {
			best, l.header, l.wanted = score, row, used
		}
	}
}

var trailingUnit = pattern(`\s*(\([^()]*\)|\[[^\[\]]*\])$`)

// columnName returns the name by which formulas know a heading: "Flow rate
// (l/s)" is Flow_rate. It is empty if the heading cannot be made a name.
func columnName(heading string) string {
	return joinWords(trailingUnit().ReplaceAllString(heading, ""))
}

func joinWords(heading string) string {
	name := strings.Join(syntax.Words(heading), "_")
	if !syntax.IsName(name) {
		return ""
	}
	return name
}

// LooseName is the same for all the ways in which a formula may spell a
// [Datum] whose name is a heading.
func LooseName(name string) string { return strings.Map(unicode.ToLower, syntax.Fold(name)) }
