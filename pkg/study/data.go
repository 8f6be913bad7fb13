package study

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A dataFile is a data entry that names a file.
type dataFile struct {
	entry value
	path  string
	// name is empty for a table, all of whose columns become names.
	name, column string
}

// path returns the file that a scalar names. A study written on Windows finds
// its files elsewhere too.
func (v value) path() string {
	path := filepath.FromSlash(strings.ReplaceAll(v.node.Value, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.dir, path)
}

// notAFile matches values that were meant as numbers: 1,5 and "1 2 3", say.
var notAFile = pattern(`^[-+−\d.,][-+−\d.,;_ %eE]*$`)

func (b *builder) setDatum(v value) *Error {
	b.removeDatum(v.key)
	d, file, err := v.datum()
	if file != nil {
		b.files = append(b.files, *file)
	} else {
		b.Data = append(b.Data, d)
	}
	return err
}

// datum returns the numbers that v holds, or else the file that it names.
func (v value) datum() (d Datum, file *dataFile, err *Error) {
	d = Datum{Name: v.key, Place: v.place}
	_, isNumber := v.asNumber()
	switch text := v.node.Value; {
	case v.isList() && len(v.node.Content) > 0 && v.child(v.node.Content[0], "", 0).isList():
		d.Values, d.Columns, err = v.rows()
	case v.isList():
		d.Values, err = v.numbers("row")
	case v.isMap():
		file, err = v.column()
	case isNumber || isMissing(strings.TrimPrefix(text, ".")) || v.isNull() || notAFile().MatchString(text):
		d.Values, d.Scalar = make([]float64, 1), true
		if d.Values[0], err = v.finite(); err != nil {
			err = err.Fix("write a number such as 1.5, a list such as [1.5, 2], or a file's name")
		}
	default:
		file = &dataFile{entry: v, path: v.path(), name: v.key}
	}
	return d, file, err
}

func (b *builder) removeDatum(name string) {
	b.Data = remove(b.Data, name)
	b.files = slices.DeleteFunc(b.files, func(f dataFile) bool { return f.name == name })
}

// column reads {file: f.csv, column: name}.
func (v value) column() (*dataFile, *Error) {
	example := v.key + ": {file: table.csv, column: height}"
	fields, err := v.fields(example)
	if err != nil {
		return nil, err
	}
	f := &dataFile{entry: v, name: v.key}
	for _, field := range fields {
		switch field.key {
		case "file":
			_, err = field.text("a file's name", example)
			f.path = field.path()
		case "column":
			f.column, err = field.text("a column's name", example)
		default:
			err = field.unknownKey("file", "column")
		}
		if err != nil {
			return nil, err
		}
	}
	if f.path == "" {
		return nil, v.place.Errorf("%s names no file", v.key).Fix("write it like %s", example)
	}
	return f, nil
}

// readFiles reads each data file once, then makes the changes to single names.
func (b *builder) readFiles() *Error {
	if err := b.readPending(); err != nil {
		return err
	}
	for _, v := range b.setData {
		if err := b.changeDatum(v); err != nil {
			return err
		}
	}
	// The order of data means nothing, so it must not change a study's hash.
	slices.SortStableFunc(b.Data, func(x, y Datum) int { return strings.Compare(x.Name, y.Name) })
	return nil
}

func (b *builder) readPending() *Error {
	tables := map[string]*table{}
	for _, f := range b.files {
		data, err := b.read(f, tables)
		for i := 0; err == nil && i < len(data); i++ {
			err = data[i].fill()
		}
		if err != nil {
			return err
		}
		b.Data = append(b.Data, data...)
	}
	b.files = nil
	return nil
}

// read returns the data of one entry. tables holds the files that have been read.
func (b *builder) read(f dataFile, tables map[string]*table) (_ []Datum, err *Error) {
	if f.isArray() {
		d, err := f.readArray()
		return []Datum{d}, err
	}
	if tables[f.path] == nil {
		if tables[f.path], err = readTable(f.path, f.entry.place, b.wanted(f.path)); err != nil {
			return nil, err
		}
	}
	if f.name == "" {
		return tables[f.path].all(f.entry.place)
	}
	d, err := f.takeOne(tables[f.path])
	return []Datum{d}, err
}

// takeOne returns the column that the entry means or, without a header, all of them.
func (f dataFile) takeOne(t *table) (Datum, *Error) {
	var i int
	var err *Error
	switch place := f.entry.place; {
	case f.column != "":
		i, err = t.pick(f.column, place)
	case t.header.line == 0 && len(t.numeric) > 1:
		return t.matrix(f.name, place)
	default:
		i, err = t.only(f.name, place)
	}
	if err != nil {
		return Datum{}, err
	}
	d := t.datum(i, f.name, f.entry.place)
	return d, d.Fault
}

// wanted returns the names that the study may look for in a file's header.
func (b *builder) wanted(path string) map[string]bool {
	wanted := map[string]bool{}
	for _, f := range b.files {
		switch {
		case f.path != path:
		case f.name == "":
			for _, word := range b.words() {
				wanted[LooseName(word)] = true
			}
		case f.column == "":
			wanted[LooseName(f.name)] = true
		default:
			wanted[LooseName(columnName(f.column))] = true
		}
	}
	return wanted
}

// words returns the words of all formulas.
func (b *builder) words() []string {
	words := b.NamedData()
	for _, entry := range slices.Concat(b.Defines, b.Likelihood, b.Prior, b.Quantities, b.NextExperiment.Candidates) {
		words = append(words, syntax.Words(entry.Text)...)
	}
	for _, c := range b.Constraints {
		words = append(words, syntax.Words(c.Text)...)
	}
	return words
}

// changeDatum carries out --set data.NAME=VALUE. It refuses a change that
// would have no effect.
func (b *builder) changeDatum(v value) *Error {
	if find(b.Sweep, v.key) >= 0 && !v.isNull() {
		return v.place.Errorf("%s is swept, so the sweep would override this value", v.key).Fix("use --set sweep.%s=VALUE", v.key)
	}
	old, heading := b.findData(v.key), false
	switch {
	case old >= 0:
		v.key, heading = b.Data[old].Name, b.Data[old].Heading
	case v.isNull() || !slices.Contains(b.words(), v.key):
		return v.place.Errorf("no data are called %s", suggest.Excerpt(v.key)).Fix("%s", suggest.Remedy(v.key, "data", names(b.Data)))
	}
	if v.isNull() {
		b.removeDatum(v.key)
		return nil
	}
	if err := b.setEntry("data", v); err != nil {
		return err
	}
	if err := b.readPending(); err != nil {
		return err
	}
	b.Data[find(b.Data, v.key)].Heading = heading
	return nil
}
