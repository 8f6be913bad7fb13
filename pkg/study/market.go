package study

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// A market is a Matrix Market file that is being read.
type market struct {
	coordinate, pattern bool
	// mirror is the sign with which an entry stands across the diagonal too, or 0.
	mirror        float64
	rows, columns int
	// promised and read count the lines of entries.
	promised, read int
	// row and column are those of the next entry of a dense file.
	row, column int
	entries     []marketEntry
}

type marketEntry struct{ cell, value float64 }

var marketMirrors = map[string]float64{"general": 0, "symmetric": 1, "skew-symmetric": -1}

func readMatrixMarket(raw []byte, path string) (Datum, *Error) {
	text, err := decodeText(raw, path)
	if err != nil {
		return Datum{}, err
	}
	var m market
	var fields []string
	place := Place{File: path}
	for line := range strings.Lines(text) {
		place.Line++
		switch fields = slices.AppendSeq(fields[:0], strings.FieldsSeq(line)); {
		case place.Line == 1:
			err = m.readBanner(strings.Fields(strings.ToLower(line)), place)
		case len(fields) == 0 || fields[0][0] == '%':
		case m.rows == 0:
			err = m.readSize(fields, place)
		default:
			err = m.readEntry(fields, place)
		}
		if err != nil {
			return Datum{}, err
		}
	}
	if m.rows == 0 || m.read < m.promised {
		return Datum{}, place.Errorf("the file ends after %d of its %d entries", m.read, m.promised).Fix("save or copy it again")
	}
	return m.datum(), nil
}

func (m *market) readBanner(words []string, place Place) *Error {
	if len(words) != 5 || words[0] != "%%matrixmarket" || words[1] != "matrix" || words[2] != "coordinate" && words[2] != "array" {
		return place.Errorf("this is not the first line of a Matrix Market file").Fix("start with %%%%MatrixMarket matrix coordinate real general")
	}
	mirror, known := marketMirrors[words[4]]
	if !known || !slices.Contains([]string{"real", "double", "integer", "pattern"}, words[3]) {
		return place.Errorf("the matrix is %s and %s", suggest.Excerpt(words[3]), suggest.Excerpt(words[4])).Fix("save a matrix of real numbers")
	}
	m.coordinate, m.pattern, m.mirror = words[2] == "coordinate", words[3] == "pattern", mirror
	return nil
}

func (m *market) readSize(fields []string, place Place) *Error {
	sizes, form := make([]int, 2, 3), "ROWS COLUMNS"
	if m.coordinate {
		sizes, form = sizes[:3], form+" ENTRIES"
	}
	if len(fields) != len(sizes) || !readWholes(sizes, fields) || sizes[0] < 1 || sizes[1] < 1 || m.mirror != 0 && sizes[0] != sizes[1] {
		return place.Errorf("this line is not the matrix's size").Fix("write %s; a symmetric matrix is square", form)
	}
	m.rows, m.columns = sizes[0], sizes[1]
	switch {
	case max(m.rows, m.columns) > MaxValues:
		m.promised = MaxValues + 1
	case m.coordinate:
		m.promised = sizes[2]
	case m.mirror == 0:
		m.promised = m.rows * m.columns
	default:
		m.promised, m.row = m.rows*(m.rows+int(m.mirror))/2, m.firstRow()
	}
	if m.promised > MaxValues {
		return place.Errorf("the matrix has more than %d entries, rows or columns", MaxValues).Fix("use a coarser model")
	}
	return nil
}

func readWholes(numbers []int, fields []string) bool {
	for i := range numbers {
		var err error
		if numbers[i], err = strconv.Atoi(fields[i]); err != nil || numbers[i] < 0 {
			return false
		}
	}
	return true
}

// firstRow returns the first row that a dense file lists of the current column.
func (m *market) firstRow() int {
	switch m.mirror {
	case 1:
		return m.column
	case -1:
		return m.column + 1
	}
	return 0
}

func (m *market) readEntry(fields []string, place Place) *Error {
	if m.read++; m.read > m.promised {
		return place.Errorf("the file has more than its %d entries", m.promised).Fix("correct the line that gives its size")
	}
	at := [2]int{m.row + 1, m.column + 1}
	if m.coordinate {
		if len(fields) < 2 || !readWholes(at[:], fields) || at[0] < 1 || at[0] > m.rows || at[1] < 1 || at[1] > m.columns {
			return place.Errorf("this entry is outside the matrix's %d rows and %d columns", m.rows, m.columns).Fix("start the line with a row and a column, counted from 1")
		}
		fields = fields[2:]
	} else if m.row++; m.row == m.rows {
		m.column++
		m.row = m.firstRow()
	}
	value := 1.0
	if !m.pattern {
		var err error
		if value, err = strconv.ParseFloat(plainSigns.Replace(strings.Join(fields, " ")), 64); err != nil || math.IsNaN(value-value) {
			return place.Errorf("row %d, column %d is %q, not a finite number", at[0], at[1], suggest.Excerpt(strings.Join(fields, " "))).Fix("give its value")
		}
	}
	row, column := at[0]-1, at[1]-1
	if m.entries = append(m.entries, marketEntry{float64(row*m.columns + column), value}); m.mirror != 0 && row != column {
		m.entries = append(m.entries, marketEntry{float64(column*m.columns + row), m.mirror * value})
	}
	return nil
}

// datum returns the matrix. Entries that share a cell add up, as they do in SciPy.
func (m *market) datum() Datum {
	d := Datum{Columns: m.columns}
	if !m.coordinate {
		d.Values = make([]float64, m.rows*m.columns)
		for _, entry := range m.entries {
			d.Values[int(entry.cell)] = entry.value
		}
		return d
	}
	slices.SortStableFunc(m.entries, func(a, b marketEntry) int { return cmp.Compare(a.cell, b.cell) })
	d.Sparse = &Sparse{Rows: m.rows}
	for i, entry := range m.entries {
		if i > 0 && entry.cell == m.entries[i-1].cell {
			d.Values[len(d.Values)-1] += entry.value
		} else {
			d.Values, d.Sparse.Cells = append(d.Values, entry.value), append(d.Sparse.Cells, entry.cell)
		}
	}
	return d
}
