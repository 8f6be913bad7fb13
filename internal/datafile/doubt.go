package datafile

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// firstRowMayBeHeader reports a first row with numbers that is unlike the rows below.
func (b *body) firstRowMayBeHeader() bool {
	if b.Header != nil || b.header.isPlain() || b.rows < 2 {
		return false
	}
	labels := firstIndex(b.first, func(c cell) bool { return !c.is(words) })
	numbers, below := b.first[labels:], b.columns[labels:]
	switch {
	case b.tally(record{cells: b.first}, words) > 0: // t,400,450
		return true
	case len(numbers) == 0:
		return false
	case countsFromZero(numbers): // From five columns on, that is too unlikely for any row.
		return len(numbers) >= 5 || b.startsAsPandasDoes() && !slices.ContainsFunc(below, column.isMixed)
	}
	// country,2019,2020 above nothing but decimals
	return labels > 0 && b.rows > 3 && (record{cells: numbers}).count(unmarked) == len(numbers) &&
		!slices.ContainsFunc(below, func(c column) bool { return c.seen&unmarked != 0 })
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
	return errorAt(b.runs[0][1], "this line could be the first row, or a header, such as the column numbers that pandas writes").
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

// numberWithUnit matches 5%, 3.2 kg, $4 and <0.1.
var numberWithUnit = pattern(`^[<>$€£]? ?[-+]?\d+([.,]\d+)? ?(%|°.*|[\pL/$€£]{1,4})?$`)

// mayBeSpoiltNumbers reports a column that is not numbers, and may have been meant to be.
func (c *column) mayBeSpoiltNumbers() bool {
	if i := slices.IndexFunc(c.firsts, func(first placedCell) bool { return first.is(words) }); i >= 0 {
		return numberWithUnit().MatchString(c.firsts[i].text)
	}
	return c.seen&missing != 0 || c.seen&empty != 0 && c.seen&number != 0
}

// checkTotal refuses a column, of a table with labels, whose first or last value is the sum of
// at least four positive others. That finds a total in any language.
func (b *body) checkTotal(c *column) *Error {
	if !slices.ContainsFunc(b.columns, func(other column) bool { return other.seen&(words|empty) != 0 && other.seen != empty }) {
		return nil
	}
	values := *c.values
	half := floats.Sum(values) / 2
	for _, end := range [...]struct{ row, line int }{{b.rows - 1, b.last}, {0, b.runs[0][1]}} {
		if math.Abs(values[end.row]-half) < 1e-12*half && floats.Min(values) >= 0 && floats.Count(func(x float64) bool { return x > 0 }, values) > 4 {
			return errorAt(end.line, "row %d of %s is the sum of the other rows, so it looks like a total and not an observation", end.row+1, b.title(c)).
				fix("remove it or put # before it; if it is an observation, move it between other rows")
		}
	}
	return nil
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
