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

func (b *builder) setDatum(v value) (err *Error) {
	b.removeDatum(v.key)
	d := Datum{Name: v.key, Place: v.place}
	_, isNumber := v.asNumber()
	switch text := v.node.Value; {
	case v.isList():
		d.Values, err = v.numbers()
	case v.isMap():
		return b.setColumn(v)
	case isNumber || isMissing(strings.TrimPrefix(text, ".")) || v.isNull() || notAFile().MatchString(text):
		d.Values, d.Scalar = make([]float64, 1), true
		if d.Values[0], err = v.finite(); err != nil {
			return err.Fix("write a number such as 1.5, a list such as [1.5, 2], or a file's name")
		}
	default:
		b.files = append(b.files, dataFile{entry: v, path: v.path(), name: v.key})
		return nil
	}
	b.Data = append(b.Data, d)
	return err
}

func (b *builder) removeDatum(name string) {
	b.Data = remove(b.Data, name)
	b.files = slices.DeleteFunc(b.files, func(f dataFile) bool { return f.name == name })
}

// setColumn reads {file: f.csv, column: name}.
func (b *builder) setColumn(v value) *Error {
	example := v.key + ": {file: table.csv, column: height}"
	fields, err := v.fields(example)
	if err != nil {
		return err
	}
	f := dataFile{entry: v, name: v.key}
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
			return err
		}
	}
	if f.path == "" {
		return v.place.Errorf("%s names no file", v.key).Fix("write it like %s", example)
	}
	b.files = append(b.files, f)
	return nil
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
		if tables[f.path] == nil {
			t, err := readTable(f.path, f.entry.place, b.wanted(f.path))
			if err != nil {
				return err
			}
			tables[f.path] = t
		}
		data, err := f.take(tables[f.path])
		if err != nil {
			return err
		}
		b.Data = append(b.Data, data...)
	}
	b.files = nil
	return nil
}

func (f dataFile) take(t *table) ([]Datum, *Error) {
	var i int
	var err *Error
	switch place := f.entry.place; {
	case f.name == "":
		return t.all(place)
	case f.column == "":
		i, err = t.only(f.name, place)
	default:
		i, err = t.pick(f.column, place)
	}
	if err != nil {
		return nil, err
	}
	d := t.datum(i, f.name, f.entry.place)
	return []Datum{d}, d.Fault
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
	var words []string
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
	old := find(b.Data, v.key)
	if old < 0 {
		old = slices.IndexFunc(b.Data, func(d Datum) bool { return d.Heading && LooseName(d.Name) == LooseName(v.key) })
	}
	heading := false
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
