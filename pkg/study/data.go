package study

import (
	"slices"
	"strings"

	"github.com/bip/bip/internal/datafile"
	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
)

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
		file, err = v.file()
	case isNumber || datafile.IsMissing(strings.TrimPrefix(text, ".")) || v.isNull() || notAFile().MatchString(text):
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
	return b.settleDoubts()
}

func (b *builder) readPending() *Error {
	tables := map[tableKey]*datafile.Table{}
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

// settleDoubts refuses data whose first row may be a header, unless other data that are
// beyond doubt have just as many rows.
func (b *builder) settleDoubts() *Error {
	sure := map[int]bool{}
	for _, d := range b.arrays() {
		if rows, _ := d.Shape(); d.doubt == nil {
			sure[rows] = true
		}
	}
	for _, d := range b.arrays() {
		if rows, _ := d.Shape(); d.doubt != nil && !sure[rows] {
			return d.doubt
		}
		d.doubt = nil
	}
	return nil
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
