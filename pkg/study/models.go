package study

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/suggest"
)

// A ModelKind is a kind of forward model. It is the key that declares one.
type ModelKind string

// The kinds of models.
const (
	Matrix      ModelKind = "matrix"
	Convolution ModelKind = "convolution"
	Radon       ModelKind = "radon"
	External    ModelKind = "external"
)

// A Model is a forward model that formulas can call.
type Model struct {
	Name  string    `cbor:"1,keyasint"`
	Place Place     `cbor:"2,keyasint,omitzero"`
	Kind  ModelKind `cbor:"3,keyasint"`
	// Numbers holds a matrix, which may be sparse; a convolution's kernel; or the
	// angles of a projector, as a list in degrees or as one number that counts them.
	Numbers Setting `cbor:"4,keyasint,omitzero"`
	// Periodic makes a convolution wrap around. Otherwise it sees zeros outside.
	Periodic bool `cbor:"5,keyasint,omitempty"`
	// Detectors is the number of rays at each angle; 0 leaves it to the image's size.
	Detectors int `cbor:"6,keyasint,omitempty"`
	// External is the name under which workers offer the model.
	External string `cbor:"7,keyasint,omitempty"`
	// Version, if set, promises that equal inputs always give equal outputs.
	Version string `cbor:"8,keyasint,omitempty"`
	// Outputs is the length of an external model's result; 0 leaves it to its use.
	Outputs int `cbor:"9,keyasint,omitempty"`
	// Timeout limits one call of an external model, in seconds; 0 is the default limit.
	Timeout float64 `cbor:"10,keyasint,omitempty"`
}

func (m Model) label() (string, Place) { return m.Name, m.Place }

const modelExample = "G: {matrix: g.csv}"

// modelKeys holds the keys that each kind of model may have.
var modelKeys = map[ModelKind][]string{
	Matrix: {"matrix"}, Convolution: {"convolution", "boundary"}, Radon: {"radon"},
	External: {"external", "version", "outputs", "timeout"},
}

var modelKinds = []string{string(Matrix), string(Convolution), string(Radon), string(External)}

func (b *builder) setModel(v value) *Error {
	fields, err := v.fields(modelExample)
	if err != nil {
		return err
	}
	m := Model{Name: v.key, Place: v.place}
	switch i := slices.IndexFunc(fields, func(field value) bool { return slices.Contains(modelKinds, field.key) }); {
	case i >= 0:
		m.Kind = ModelKind(fields[i].key)
	case len(fields) > 0:
		return fields[0].unknownKey(modelKinds...)
	default:
		return v.place.Errorf("the model %s is empty", v.key).Fix("write it like %s", modelExample)
	}
	for _, field := range fields {
		if err := m.set(field); err != nil {
			return err
		}
	}
	b.Models = put(b.Models, m)
	return nil
}

func (m *Model) set(v value) (err *Error) {
	if part, ok := m.radonPart(v); ok { // from --set
		return m.setRadonPart(part)
	}
	if !slices.Contains(modelKeys[m.Kind], v.key) {
		if slices.Contains(modelKinds, v.key) {
			return v.place.Errorf("%s cannot be both %s and %s", m.Name, m.Kind, v.key).Fix("declare two models, and call one on the other's result")
		}
		return v.unknownKey(modelKeys[m.Kind]...)
	}
	switch v.key {
	case "matrix", "convolution":
		return m.setNumbers(v)
	case "boundary":
		var boundary string
		boundary, err = v.choice("zero", "periodic")
		m.Periodic = boundary == "periodic"
	case "radon":
		return m.setRadon(v)
	case "external":
		m.External, err = v.tag("a model's name", "external: heat")
	case "version":
		if m.Version = ""; !v.isNull() {
			m.Version, err = v.tag("a version", `version: "1.2"`)
		}
	case "outputs":
		m.Outputs, err = v.count(MaxSize)
	case "timeout":
		m.Timeout, err = v.positive()
	}
	return err
}

func (m *Model) setNumbers(v value) (err *Error) {
	if m.Numbers, err = v.setting(); err != nil {
		return err
	}
	if m.Numbers.IsZero() {
		return v.place.Errorf("%s has no values", v.key).Fix("give a list, a file or the name of data")
	}
	if m.Kind != Matrix {
		return m.Numbers.Datum.fill()
	}
	return nil
}

const radonExample = "radon: {angles: 30, detectors: 64}"

func (m *Model) setRadon(v value) *Error {
	fields, err := v.fields(radonExample)
	m.Numbers, m.Detectors = Setting{}, 0
	for _, field := range fields {
		if err := m.setRadonPart(field); err != nil {
			return err
		}
	}
	if err == nil && m.Numbers.IsZero() {
		return v.place.Errorf("%s has no angles", m.Name).Fix("count them or list them in degrees, as in %s", radonExample)
	}
	return err
}

func (m *Model) radonPart(v value) (value, bool) {
	part, ok := v.under("radon")
	return part, ok && m.Kind == Radon
}

func (m *Model) setRadonPart(v value) (err *Error) {
	switch v.key {
	case "angles":
		return m.setNumbers(v)
	case "detectors":
		m.Detectors, err = v.count(MaxSize)
		return err
	}
	return v.unknownKey("angles", "detectors")
}

// checkModels refuses numbers of the wrong shape. Swept ones are left to the compiler.
func (b *builder) checkModels() *Error {
	for _, m := range b.Models {
		if find(b.Sweep, m.Numbers.Data) >= 0 {
			continue
		}
		d := b.Resolve(m.Numbers, nil)
		switch rows, columns := d.Shape(); {
		case m.Kind == Convolution && (rows%2 == 0 || columns%2 == 0):
			return d.Place.Errorf("the kernel of %s has %s, so no element is its centre", m.Name, d.ShapeText()).Fix("give it an odd size, if need be by adding a 0")
		case m.Kind == Radon && d.Scalar && (d.Values[0] < 1 || d.Values[0] > MaxSize || d.Values[0] != math.Floor(d.Values[0])):
			return d.Place.Errorf("%s cannot have %g angles", m.Name, d.Values[0]).Fix("give a whole number to count them, or list them in degrees, as in [%g]", d.Values[0])
		case m.Kind == Radon && rows > 1 && columns > 1:
			return d.Place.Errorf("the angles of %s have %s", suggest.Excerpt(m.Name), d.ShapeText()).Fix("give one list")
		}
	}
	return nil
}
