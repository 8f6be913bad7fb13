package analysis

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/study"
)

// FieldType is the type of a [Field]'s values.
type FieldType int

// The types of fields.
const (
	Numeric FieldType = iota
	Whole
	Text
	Logical
)

// Field is one value of a point. Tables, filters and comparisons are made from
// fields, and so need to know nothing of any analysis.
type Field struct {
	// Path is where the value stands in the point's JSON, such as "bounds.tail.upper.value".
	Path string
	Type FieldType
	// Heading names its column in the table of a sweep. It is empty for a detail.
	Heading string
	// Value returns a cell for package render, or nil where the value does not exist.
	Value func(*Point) any
	// Doubt, if set, returns how far from Value a repeat of the work might land.
	// It is called only where Value exists.
	Doubt func(*Point) float64
}

// AxisFields returns the fields that say where in its sweep a point lies.
func AxisFields(s *study.Study) []Field {
	fields := make([]Field, len(s.Sweep))
	for i, axis := range s.Sweep {
		fields[i] = Field{Path: "at." + axis.Name, Heading: axis.Name, Value: func(p *Point) any { return p.At()[i] }}
	}
	return fields
}

// ResultFields returns the fields that the study's analyses fill.
func ResultFields(s *study.Study) []Field {
	var fields []Field
	for _, a := range analysesOf(s) {
		fields = append(fields, a.fields(s)...)
	}
	return fields
}

// MainFields returns those of [ResultFields] that have a heading.
func MainFields(s *study.Study) []Field {
	return slices.DeleteFunc(ResultFields(s), func(field Field) bool { return field.Heading == "" })
}

// ComparedFields returns the main fields, and the details that say how far they may differ by chance.
func ComparedFields(s *study.Study) []Field {
	return slices.DeleteFunc(ResultFields(s), func(field Field) bool { return field.Heading == "" && field.Doubt == nil })
}

// estimateField returns the main field, at a path within an analysis, of a number with a standard error.
func estimateField[F finding](analysis, path string, read func(F) (value, doubt float64)) Field {
	at := func(p *Point) (value, doubt float64) {
		if found, ok := p.find(analysis).(F); ok {
			return read(found)
		}
		return math.NaN(), math.NaN()
	}
	return Field{
		Path: analysis + "." + path, Heading: path,
		Value: func(p *Point) any {
			value, _ := at(p)
			return cell(value, render.Number, render.UsualDigits)
		},
		Doubt: func(p *Point) float64 {
			const errors, rounding = 3, 1e-9
			value, doubt := at(p)
			return errors*doubt + rounding*math.Abs(value)
		},
	}
}
