package datafile

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxSheetCells limits the rows of a sheet that are not blank times its columns.
const maxSheetCells = 20_000_000

// uncomputed stands for a formula that was saved without its value.
const uncomputed = "=?"

type sheetRow struct {
	Number int         `xml:"r,attr"`
	Cells  []sheetCell `xml:"c"`
}

type sheetCell struct {
	Place   string    `xml:"r,attr"`
	Type    string    `xml:"t,attr"`
	Style   int       `xml:"s,attr"`
	Value   string    `xml:"v"`
	Formula *struct{} `xml:"f"`
	Inline  *richText `xml:"is"`
}

// readSheet returns the rows that are not blank, all of one length, with their numbers as lines.
func (w *workbook) readSheet(part string) (rows []record, err error) {
	line, width := 0, 0
	err = w.read(part, func(d *xml.Decoder) error {
		for {
			token, err := d.Token()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			start, ok := token.(xml.StartElement)
			if !ok || start.Name.Local != "row" {
				continue
			}
			var row sheetRow
			if err := d.DecodeElement(&row, &start); err != nil {
				return err
			}
			cells, err := w.readRow(row.Cells)
			if line = max(line+1, min(row.Number, MaxRows)); err != nil {
				return err
			}
			if cells != nil {
				rows, width = append(rows, record{line: line, cells: cells}), max(width, len(cells))
			}
			if len(rows)*width > maxSheetCells {
				return errBomb
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for i := range rows {
		rows[i].cells = padded(rows[i].cells, width)
	}
	return rows, nil
}

func padded(cells []cell, length int) []cell {
	return append(cells, slices.Repeat([]cell{{kind: empty}}, length-len(cells))...)
}

func (w *workbook) readRow(stored []sheetCell) (cells []cell, _ error) {
	column := 0
	for _, s := range stored {
		if letters := strings.TrimRight(s.Place, "0123456789"); letters == "" {
			column++
		} else {
			column = 0
			for _, letter := range letters[:min(len(letters), 4)] {
				column = 26*column + int(letter-'A'+1)
			}
		}
		c, ok := w.readCell(s)
		if !ok || column <= len(cells) || column > MaxColumns {
			return nil, errors.New("the cell " + s.Place + " cannot be read")
		}
		if !c.is(empty) {
			cells = append(padded(cells, column-1), c)
		}
	}
	return cells, nil
}

// readCell returns the stored value, whatever digits or percent sign the cell shows. A date
// becomes text, as it would in a CSV file.
func (w *workbook) readCell(s sheetCell) (_ cell, ok bool) {
	switch {
	case s.Inline != nil:
		return s.Inline.cell(), true
	case s.Value == "" && s.Formula != nil && s.Type != "str":
		return cell{text: uncomputed, kind: words}, true
	case s.Value == "" || s.Type == "str" || s.Type == "d":
		return readCell(s.Value), true
	case s.Type == "e":
		return cell{text: s.Value, kind: missing}, true
	case s.Type == "s":
		i, err := strconv.Atoi(s.Value)
		if err != nil || i < 0 || i >= len(w.strings) {
			return cell{}, false
		}
		return w.strings[i], true
	}
	c := readCell(s.Value)
	if !c.is(unmarked | point | maybePoint) {
		return c, !c.is(number)
	}
	if c.kind = unmarked; 0 <= s.Style && s.Style < len(w.isDate) && w.isDate[s.Style] {
		days, part := math.Modf(c.value + 1462*float64(count(w.Settings.Date1904)))
		moment := time.Date(1899, 12, 30+int(days), 0, 0, int(math.Round(86400*part)), 0, time.UTC).Format(time.DateTime)
		return cell{text: strings.TrimPrefix(strings.TrimSuffix(moment, " 00:00:00"), "1899-12-30 "), kind: words}, true
	}
	return c, true
}
