package datafile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/suggest"
)

// A market is a Matrix Market file that is being read.
type market struct {
	*scanner
	textFile
	coordinate, pattern bool
	// mirror is the sign with which an entry stands across the diagonal too, or 0.
	mirror        int
	rows, columns int
	// promised and read count the lines of entries.
	promised, read int
	// side is the sign of row less column, in the entries so far that are off the diagonal.
	side int
}

var marketMirrors = map[string]int{"general": 0, "symmetric": 1, "skew-symmetric": -1}

func readMatrixMarket(path string) (a Array, err *Error) {
	var m market
	if m.textFile, err = openText(path); err != nil {
		return a, err
	}
	err = m.scan(blanks, func(s *scanner) *Error {
		m.scanner = s
		return m.readMatrix(&a)
	})
	a.Digest = m.digest
	return a, err
}

func (m *market) readMatrix(a *Array) (err *Error) {
	if err := cmp.Or(m.readBanner(), m.readSize()); err != nil {
		return err
	}
	if a.Columns = m.columns; m.coordinate {
		err = m.readSparse(a)
	} else {
		err = m.readDense(a)
	}
	if err == nil && m.nextLine() {
		err = errorAt(m.line, "the file has more than its %d entries", m.promised).fix("correct the line that gives its size")
	}
	return err
}

func (m *market) nextLine() bool {
	for m.next() {
		if !m.cells[0].is(words) || m.cells[0].text[0] != '%' {
			return true
		}
	}
	return false
}

func (m *market) readBanner() *Error {
	var banner []string
	if m.next() {
		banner = strings.Fields(strings.ToLower(strings.Join(m.texts(), " ")))
	}
	if len(banner) != 5 || banner[0] != "%%matrixmarket" || banner[1] != "matrix" || banner[2] != "coordinate" && banner[2] != "array" {
		return errorAt(1, "this is not the first line of a Matrix Market file").fix("start with %%%%MatrixMarket matrix coordinate real general")
	}
	m.coordinate = banner[2] == "coordinate"
	m.pattern = banner[3] == "pattern" && m.coordinate
	var known bool
	if m.mirror, known = marketMirrors[banner[4]]; !known || !m.pattern && !slices.Contains([]string{"real", "double", "integer", "unsigned-integer"}, banner[3]) {
		return errorAt(m.line, "the matrix is %s and %s", suggest.Excerpt(banner[3]), suggest.Excerpt(banner[4])).fix("save a matrix of real numbers")
	}
	return nil
}

// whole returns cell i as a whole number, which is at most MaxValues+1, or else -1.
func (m *market) whole(i int) int {
	c := m.cell(i)
	if n := int(min(c.value, MaxValues+1)); c.is(unmarked) && c.value >= 0 && (float64(n) == c.value || n > MaxValues) {
		return n
	}
	return -1
}

func (m *market) readSize() *Error {
	form := "ROWS COLUMNS" + strings.Repeat(" ENTRIES", count(m.coordinate))
	found := m.nextLine()
	m.rows, m.columns, m.promised = m.whole(0), m.whole(1), m.whole(2)
	if !m.coordinate {
		if m.promised = m.rows * m.columns; m.mirror != 0 {
			m.promised = m.rows * (m.rows + m.mirror) / 2
		}
	}
	switch {
	case !found || len(m.cells) != 2+count(m.coordinate) || m.rows < 1 || m.columns < 1 || m.promised < 0 || m.mirror != 0 && m.rows != m.columns:
		return errorAt(max(m.line, 1), "this line is not the matrix's size").fix("write %s; a symmetric matrix is square", form)
	case max(m.rows, m.columns, m.promised, m.rows*m.columns*count(!m.coordinate)) > MaxValues:
		return errorAt(m.line, "the matrix has more than %d entries, rows or columns", MaxValues).fix("use a coarser model")
	}
	return nil
}

// nextEntry moves to the next line of an entry.
func (m *market) nextEntry() *Error {
	if !m.nextLine() {
		return errorAt(m.line, "the file ends after %d of its %d entries", m.read, m.promised).fix("save or copy it again")
	}
	m.read++
	return nil
}

// value reads the number that is all of cells.
func (m *market) value(cells []cell, row, column int) (float64, *Error) {
	if m.pattern && len(cells) == 0 {
		return 1, nil
	}
	if len(cells) == 1 && cells[0].is(unmarked|point|maybePoint) {
		return cells[0].value, nil
	}
	texts := record{cells: cells}.texts()
	return 0, errorAt(m.line, "row %d, column %d is %q, not a finite number", row+1, column+1, suggest.Excerpt(strings.Join(texts, " "))).fix("give its value")
}

// readDense reads the columns in turn or, if they are mirrored, their parts below the diagonal.
func (m *market) readDense(a *Array) *Error {
	if err := needRoom(m.rows*m.columns, m.path); err != nil {
		return err
	}
	if m.promised <= m.size { // A shorter file fails below, and needs no room.
		a.Values = machine.Make[float64](m.rows * m.columns)
	}
	for column := range m.columns {
		for row := count(m.mirror != 0) * (column + count(m.mirror < 0)); row < m.rows; row++ {
			if err := m.nextEntry(); err != nil {
				return err
			}
			value, err := m.value(m.cells, row, column)
			if err != nil {
				return err
			}
			if a.Values == nil {
				continue
			}
			if a.Values[row*m.columns+column] = value; m.mirror != 0 {
				a.Values[column*m.columns+row] = float64(m.mirror) * value
			}
		}
	}
	return nil
}

func (m *market) readSparse(a *Array) *Error {
	room := min(m.promised, m.size/4) << count(m.mirror != 0)
	if err := needRoom(4*room, m.path); err != nil {
		return err
	}
	e := entries{machine.Make[float64](room)[:0], machine.Make[float64](room)[:0]}
	byColumns, lastColumn := true, 0
	for range m.promised {
		row, column, value, ok := m.plainEntry()
		if !ok {
			var err *Error
			if row, column, value, err = m.anyEntry(); err != nil {
				return err
			}
		}
		byColumns, lastColumn = byColumns && column >= lastColumn, column
		if e.add(row*m.columns+column, value); m.mirror == 0 || row == column {
			continue
		}
		if m.side == cmp.Compare(column, row) {
			return errorAt(m.line, "the matrix is declared symmetric, but has entries on both sides of its diagonal").fix("list one side, or declare it general")
		}
		m.side = cmp.Compare(row, column)
		e.add(column*m.columns+row, float64(m.mirror)*value)
	}
	e = e.sorted(m.rows, m.columns, byColumns).merged()
	a.SparseRows, a.Cells, a.Values = m.rows, e.cells, e.values
	return a.checkFinite(m.path)
}

// anyEntry reads the next entry, and counts its row and its column from 0.
func (m *market) anyEntry() (row, column int, value float64, err *Error) {
	if err := m.nextEntry(); err != nil {
		return 0, 0, 0, err
	}
	row, column = m.whole(0)-1, m.whole(1)-1
	if row < 0 || row >= m.rows || column < 0 || column >= m.columns {
		return 0, 0, 0, errorAt(m.line, "this entry is outside the matrix's %d rows and %d columns", m.rows, m.columns).fix("start the line with a row and a column, counted from 1")
	}
	value, err = m.value(m.cells[2:], row, column)
	return row, column, value, err
}

// plainEntry is anyEntry for a sound line as programs write it. It leaves any other alone.
func (m *market) plainEntry() (row, column int, value float64, ok bool) {
	text, at := m.text, m.at
	var place [2]int
	for i, most := range [...]int{m.rows, m.columns} {
		end, n := scanIndex(text, skipBlanks(text, at, blanks))
		if n-1 >= uint64(most) || end >= len(text) || text[end] != ' ' {
			return 0, 0, 0, false
		}
		place[i], at = int(n-1), end+1
	}
	value, k, end := scanNumber(text, skipBlanks(text, at, blanks), '.')
	if end += count(strings.HasPrefix(text[end:], "\r\n")); k == 0 || end == len(text) || text[end] != '\n' {
		return 0, 0, 0, false
	}
	m.at, m.ends, m.line, m.read = end+1, m.ends+1, m.ends+1, m.read+1
	return place[0], place[1], value, true
}
