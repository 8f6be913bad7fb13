package datafile

import (
	"path/filepath"
	"slices"
	"strings"
)

// suspectFirstRow notes a first row of 0, 1, 2, ..., and then keeps the kinds of its cells
// apart from those of the rows below.
func (b *body) suspectFirstRow(cells []cell) {
	if b.mayBeHeader = b.Header == nil && !b.header.isPlain() && countsFromZero(cells); b.mayBeHeader {
		for i := range cells {
			b.columns[i].seen, b.columns[i].firsts = 0, nil
		}
	}
}

// judgeFirstRow clears the first row if the file shows that pandas did not write it. From five
// columns on, such a row is too unlikely to be cleared.
func (b *body) judgeFirstRow() {
	if !b.mayBeHeader {
		return
	}
	b.mayBeHeader = b.rows > 1 && (len(b.first) >= 5 || b.startsAsPandasDoes() && !slices.ContainsFunc(b.columns, column.isMixed))
	for i := range b.first {
		b.columns[i].seen |= unmarked
	}
}

// startsAsPandasDoes reports that the first row has nothing above it, and no padding.
func (b *body) startsAsPandasDoes() bool {
	line := strings.Join(record{cells: b.first}.texts(), string(b.delimiter))
	rest, found := strings.CutPrefix(strings.TrimLeft(b.head, "\r\n"), line)
	return b.sheet != nil || b.first[0].quoted || found && rest != "" && isLineEnd(rest[0])
}

// isMixed reports both 2 and 2.5 in a column. pandas would write 2.0, though it writes 1e-05.
func (c column) isMixed() bool {
	return c.seen&number&^unmarked != 0 && slices.ContainsFunc(c.firsts, func(first placedCell) bool {
		return first.is(unmarked) && !strings.ContainsAny(first.text, "eE")
	})
}

func (b *body) rowOrHeader() *Error {
	return errorAt(b.runs[0][1], "this line could be the first row, or the column numbers that pandas writes").
		fix("say which in the study: {file: %s, header: false} keeps it as a row, and header: true skips it", filepath.Base(b.path))
}

// commasMayBeMarks reports lines such as 12,5, in a file whose start shows no other way to read them.
func (b *body) commasMayBeMarks() bool {
	if b.header.isPlain() || b.delimiter != ',' || len(b.columns) != 2 || b.columns[0].seen|b.columns[1].seen != unmarked {
		return false
	}
	first := strings.Index(b.head, b.first[0].text+","+b.first[1].text)
	return first >= 0 && !strings.Contains(b.head[first:], ",-") && !strings.Contains(b.head[first:], ", ")
}

func (b *body) markOrSeparator() *Error {
	return errorAt(b.runs[0][1], "the commas could part two columns or be decimal marks").
		fix("put a space after each comma for two columns, or a line with the column's name above one")
}

// noteSummary keeps track of whether the table, so far, ends in a summary.
func (b *body) noteSummary(row *record) {
	for _, c := range row.cells {
		switch {
		case !c.is(words):
		case b.summary.line > 0 && (isSummaryLabel(c.text) || statisticLabel().MatchString(c.text)):
			return
		case isSummaryLabel(c.text):
			b.summary = placedCell{cell: cell{text: strings.Clone(c.text)}, line: row.line}
			return
		}
	}
	b.summary.line = 0
}

func isSummaryLabel(text string) bool {
	text = strings.TrimSuffix(text, ":")
	for _, label := range [...]string{"total", "totals", "grand total", "grand totals", "sum", "mean", "average", "avg"} {
		if len(text) == len(label) && strings.EqualFold(text, label) {
			return true
		}
	}
	return false
}

// statisticLabel matches what may follow the first row of a summary. Alone, SD or Max could be a name.
var statisticLabel = pattern(`(?i)^(n|count|median|mode|range|(min|max)(imum)?|var(iance)?|cv|r?s\.?[de]\.?m?|(std?|standard)\.? ?(dev|deviation|err|error)?)[.:]?$`)
