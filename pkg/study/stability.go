package study

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/must"
)

// Stability holds the options of the stability analysis. A zero option has its default.
type Stability struct {
	Listed  bool      `cbor:"1,keyasint,omitempty"`
	Place   Place     `cbor:"2,keyasint,omitzero"`
	Against []Variant `cbor:"3,keyasint,omitempty"`
	// Draws is the number from each posterior, where there is no closed form.
	Draws int `cbor:"4,keyasint,omitempty"`
}

// A Variant is some changes to a study. It holds the contents of the files that
// they name, and is made afresh whenever the study itself is adjusted.
type Variant struct {
	Name  string `cbor:"1,keyasint"`
	Place Place  `cbor:"2,keyasint,omitzero"`
	// Set holds the changes that read no file, as for [Changes].
	Set []string `cbor:"3,keyasint,omitempty"`
	// Data and Models replace those of the same names.
	Data   []Datum `cbor:"4,keyasint,omitempty"`
	Models []Model `cbor:"5,keyasint,omitempty"`
}

func (v Variant) label() (string, Place) { return v.Name, v.Place }

// Varied returns s with a variant's changes, and with no variants of its own.
func (s *Study) Varied(v Variant) (*Study, *Error) {
	b := builder{Study: s.clone()}
	b.Stability.Against = nil
	for _, d := range v.Data {
		b.Data = put(b.Data, d)
	}
	for _, m := range v.Models {
		b.Models = put(b.Models, m)
	}
	if err := b.finish(Changes{Set: v.Set}); err != nil {
		return nil, v.Blame(err)
	}
	return b.Study, nil
}

// Blame places a fault of the varied study at the variant.
func (v Variant) Blame(err *Error) *Error {
	return &Error{Place: v.Place, Cause: "under " + v.Name + ", " + err.Cause, Remedy: err.Remedy}
}

const variantExample = `wider: {prior.x: "normal(0, 2)"}`

func (b *builder) setStability(v value) (err *Error) {
	if variant, ok := v.under("against"); ok {
		if b.variants = slices.DeleteFunc(b.variants, func(v value) bool { return v.key == variant.key }); variant.isNull() {
			return drop(&b.Stability.Against, "variants", variant)
		}
		return b.setVariant(variant)
	}
	switch v.key {
	case "draws":
		b.Stability.Draws, err = v.count(MaxDraws)
		return err
	case "against":
		b.Stability.Against, b.variants = nil, nil
		variants, err := v.fields(variantExample + " on an indented line below against:")
		for _, variant := range variants {
			if err := b.setVariant(variant); err != nil {
				return err
			}
		}
		return err
	}
	return v.unknownKey("against", "draws")
}

func (b *builder) setVariant(v value) *Error {
	b.Stability.Against, b.variants = put(b.Stability.Against, Variant{Name: v.key, Place: v.place}), append(b.variants, v)
	return checkLabel(v.key, v.place)
}

// readVariants comes last, since a variant's changes are made to the finished study.
func (b *builder) readVariants() *Error {
	for _, v := range b.variants {
		variant, err := b.readVariant(v)
		if err != nil {
			return err
		}
		b.Stability.Against = put(b.Stability.Against, variant)
	}
	for _, variant := range b.Stability.Against {
		if _, err := b.Varied(variant); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) readVariant(v value) (Variant, *Error) {
	variant := Variant{Name: v.key, Place: v.place}
	changes, err := v.fields(variantExample)
	if err != nil {
		return variant, err
	}
	if len(changes) == 0 {
		return variant, v.place.Errorf("%s changes nothing", v.key).Fix("write it like %s", variantExample)
	}
	varied := builder{Study: b.clone()}
	for _, change := range changes {
		switch section, _, _ := strings.Cut(change.key, "."); section {
		case "unknowns", "define", "likelihood", "prior", "constraints":
			variant.Set = append(variant.Set, change.key+"="+change.flagText())
		case "data", "models":
		default:
			if slices.Contains(sectionKeys, section) {
				return variant, change.place.Errorf("a change to %s cannot move the posterior", section).Fix("change the data, a model, the likelihood or a prior")
			}
		}
		if err := varied.setPath(change); err != nil {
			return variant, err
		}
	}
	if err := varied.readFiles(); err != nil {
		return variant, err
	}
	variant.Data, variant.Models = changed(varied.Data, b.Data), changed(varied.Models, b.Models)
	return variant, nil
}

// changed returns the items of a list that its earlier form lacks.
func changed[T named](list, earlier []T) []T {
	return slices.DeleteFunc(list, func(item T) bool {
		name, _ := item.label()
		i := find(earlier, name)
		return i >= 0 && reflect.DeepEqual(item, earlier[i])
	})
}

// flagText returns v as --set would take it.
func (v value) flagText() string {
	if v.isNull() {
		return "null"
	}
	if v.isScalar() && !isYAMLValue(v.node.Value) {
		return v.node.Value
	}
	return flowText(v.node)
}

func flowText(node *yaml.Node) string {
	flow := *node
	if flow.Style = yaml.FlowStyle; node.Kind == yaml.ScalarNode {
		flow.Style = yaml.DoubleQuotedStyle
	}
	return strings.TrimSpace(string(must.Get(yaml.Marshal(&flow))))
}
