package datafile

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/suggest"
)

// A market is a Matrix Market file that is being read.
type market struct {
	scanner
	path                string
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
	m := market{path: path, scanner: scanner{delimiter: blanks}}
	var digest func() []byte
	if m.text, digest, err = readText(path); err != nil {
		return a, err
	}
	if err := cmp.Or(m.readBanner(), m.readSize()); err != nil {
		return a, err
	}
	if a.Columns = m.columns; m.coordinate {
		err = m.readSparse(&a)
	} else {
		err = m.readDense(&a)
	}
	if err == nil && m.nextLine() {
		err = errorAt(m.line, "the file has more than its %d entries", m.promised).fix("correct the line that gives its size")
	}
	a.Digest = digest()
	return a, err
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
		for _, c := range m.cells {
			banner = append(banner, strings.ToLower(c.text))
		}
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
	var texts []string
	for _, c := range cells {
		texts = append(texts, c.text)
	}
	return 0, errorAt(m.line, "row %d, column %d is %q, not a finite number", row+1, column+1, suggest.Excerpt(strings.Join(texts, " "))).fix("give its value")
}

// readDense reads the columns in turn or, if they are mirrored, their parts below the diagonal.
func (m *market) readDense(a *Array) *Error {
	if err := needRoom(m.rows*m.columns, m.path); err != nil {
		return err
	}
	if m.promised <= len(m.text) { // A shorter file fails below, and needs no room.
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

type marketEntry struct {
	row, column int32
	value       float64
}

func (m *market) readSparse(a *Array) *Error {
	room := min(m.promised, len(m.text)/4) << count(m.mirror != 0)
	if err := needRoom(4*room, m.path); err != nil {
		return err
	}
	entries := machine.Make[marketEntry](room)[:0]
	for range m.promised {
		if err := m.nextEntry(); err != nil {
			return err
		}
		row, column := m.whole(0)-1, m.whole(1)-1
		if row < 0 || row >= m.rows || column < 0 || column >= m.columns {
			return errorAt(m.line, "this entry is outside the matrix's %d rows and %d columns", m.rows, m.columns).fix("start the line with a row and a column, counted from 1")
		}
		value, err := m.value(m.cells[2:], row, column)
		if err != nil {
			return err
		}
		if entries = append(entries, marketEntry{int32(row), int32(column), value}); m.mirror == 0 || row == column {
			continue
		}
		if m.side == cmp.Compare(column, row) {
			return errorAt(m.line, "the matrix is declared symmetric, but has entries on both sides of its diagonal").fix("list one side, or declare it general")
		}
		m.side, entries = cmp.Compare(row, column), append(entries, marketEntry{int32(column), int32(row), float64(m.mirror) * value})
	}
	a.SparseRows = m.rows
	a.Cells, a.Values = m.ordered(entries)
	return a.checkFinite(m.path)
}

// ordered returns the entries row by row. Those that share a cell add up, as they do in SciPy.
func (m *market) ordered(entries []marketEntry) (cells, values []float64) {
	// A counting sort into bands of rows leaves little to do in a file that runs by rows or by columns.
	shift := bits.Len(uint(m.rows / (len(entries) + 1)))
	ends := make([]int, m.rows>>shift+2)
	for _, e := range entries {
		ends[e.row>>shift+1]++
	}
	for i := range ends[1:] {
		ends[i+1] += ends[i]
	}
	cells, values = machine.Make[float64](len(entries)), machine.Make[float64](len(entries))
	for _, e := range entries {
		at := &ends[e.row>>shift]
		cells[*at], values[*at] = float64(int(e.row)*m.columns+int(e.column)), e.value
		*at++
	}
	start, kept := 0, 0
	for _, end := range ends {
		if !slices.IsSorted(cells[start:end]) {
			sort.Stable(byCell{cells[start:end], values[start:end]})
		}
		start = end
	}
	for i, cell := range cells {
		if kept > 0 && cell == cells[kept-1] {
			values[kept-1] += values[i]
		} else {
			cells[kept], values[kept] = cell, values[i]
			kept++
		}
	}
	return cells[:kept], values[:kept]
}

type byCell struct{ cells, values []float64 }

func (b byCell) Len() int           { return len(b.cells) }
func (b byCell) Less(i, j int) bool { return b.cells[i] < b.cells[j] }
func (b byCell) Swap(i, j int) {
	b.cells[i], b.cells[j], b.values[i], b.values[j] = b.cells[j], b.cells[i], b.values[j], b.values[i]
}
