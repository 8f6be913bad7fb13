package study

import (
	"slices"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
)

// A Setting is an option whose value is numbers. They are written in place, read
// from a file, or named: a setting that names data can be swept.
type Setting struct {
	// Datum holds the numbers, unless they are named. Its own name is the option's.
	Datum Datum `cbor:"1,keyasint,omitzero"`
	// Data names the data or the swept name that holds the numbers.
	Data string `cbor:"2,keyasint,omitempty"`
	// Rule names a way to choose the number, such as gcv.
	Rule string `cbor:"3,keyasint,omitempty"`
}

// IsZero reports whether the option was left out.
func (s Setting) IsZero() bool { return s.Datum.Name == "" }

// Resolve returns a setting's numbers where the axes of the sweep have the given
// values. The result has the setting's own place, and no values if the setting is a
// rule or was left out.
func (s *Study) Resolve(setting Setting, swept []float64) Datum {
	d := setting.Datum
	if i := find(s.Sweep, setting.Data); i >= 0 {
		d.Values, d.Scalar = []float64{swept[i]}, true
	} else if i := s.findData(setting.Data); i >= 0 {
		d = s.Data[i]
		d.Place = setting.Datum.Place
	}
	return d
}

// findData returns the index of the data that a formula would mean by name, or -1.
func (s *Study) findData(name string) int {
	if i := find(s.Data, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Data, func(d Datum) bool { return d.Heading && LooseName(d.Name) == LooseName(name) })
}

// settings returns every setting of s, in a fixed order. Those of a later version
// must come last, since the stored form of a study counts on the order.
func (s *Study) settings() []*Setting {
	var all []*Setting
	for i := range s.Models {
		all = append(all, &s.Models[i].Numbers)
	}
	for i := range s.Risk.Truth {
		all = append(all, &s.Risk.Truth[i])
	}
	for _, variant := range s.Stability.Against {
		for i := range variant.Models {
			all = append(all, &variant.Models[i].Numbers)
		}
	}
	return append(all, s.Fit.settings()...)
}

// NamedData returns the names of the data that options and models refer to.
func (s *Study) NamedData() []string {
	var names []string
	for _, setting := range s.settings() {
		if setting.Data != "" {
			names = append(names, setting.Data)
		}
	}
	return names
}

// setting reads a number, a list, a list of rows, a file, the name of data, or
// one of the rules. Null leaves the option out.
func (v value) setting(rules ...string) (s Setting, err *Error) {
	s.Datum = Datum{Name: v.key, Place: v.place}
	_, isNumber := v.asNumber()
	switch text := v.node.Value; {
	case v.isNull() && !v.isLeftBlank():
		return Setting{}, nil
	case v.isScalar() && slices.Contains(rules, text):
		s.Rule = text
	case v.isScalar() && !isNumber && syntax.IsName(text):
		s.Data = text
	default:
		var file *dataFile
		if s.Datum, file, err = v.datum(); file != nil {
			s.Datum, err = file.readSetting()
		}
	}
	return s, err
}

// checkSettings makes sure that the data that settings name exist.
func (b *builder) checkSettings() *Error {
	for _, setting := range b.settings() {
		switch i := b.findData(setting.Data); {
		case setting.Data == "" || find(b.Sweep, setting.Data) >= 0:
		case i < 0:
			choices := slices.Concat(names(b.Data), names(b.Sweep), settingRules[setting.Datum.Name])
			return setting.Datum.Place.Errorf("%s is %s, which is not a number or the name of data", setting.Datum.Name, suggest.Excerpt(setting.Data)).
				Fix("%s", suggest.Remedy(setting.Data, "names", choices))
		case b.Data[i].Fault != nil:
			return b.Data[i].Fault
		}
	}
	return nil
}
