package study

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bip/bip/pkg/formula/syntax"
)

func badName(name string, place Place) *Error {
	example := syntax.JoinWords(name)
	if example == "" {
		example = "x1"
	}
	return place.Errorf("a formula cannot refer to the name %q", name).
		Fix("start with a letter and use letters, digits and _, as in %s", example)
}

// checkNames makes sure that each name that formulas can use means one thing.
func (b *builder) checkNames() *Error {
	type meaning struct {
		kind  string
		place Place
	}
	taken := map[string]meaning{}
	claim := func(kind string, item named) *Error {
		name, place := item.label()
		if !syntax.IsName(name) {
			return badName(name, place)
		}
		if first, ok := taken[syntax.Fold(name)]; ok {
			return place.Errorf("%s is %s here and %s at %s", name, kind, first.kind, first.place).Fix("rename one of them")
		}
		taken[syntax.Fold(name)] = meaning{kind, place}
		return nil
	}
	for _, u := range b.Unknowns {
		if err := claim("an unknown", u); err != nil {
			return err
		}
	}
	for _, d := range b.Defines {
		if err := claim("a definition", d); err != nil {
			return err
		}
	}
	for _, m := range b.Models {
		if err := claim("a model", m); err != nil {
			return err
		}
	}
	// A column of text gives way to a name that the study declares.
	b.Data = slices.DeleteFunc(b.Data, func(d Datum) bool {
		_, declared := taken[syntax.Fold(d.Name)]
		return d.Fault != nil && declared
	})
	for _, d := range b.Data {
		kind := "data"
		if d.Heading {
			kind = strings.TrimSuffix("a column of "+d.Source.File, " of ")
		}
		if err := claim(kind, d); err != nil {
			return err
		}
	}
	for _, axis := range b.Sweep {
		if find(b.Data, axis.Name) >= 0 {
			continue
		}
		if err := claim("swept as data", axis); err != nil {
			return err
		}
	}
	return nil
}

// checkLabel refuses a name that could not be shown or typed.
func checkLabel(name string, place Place) *Error {
	switch {
	case name == "":
		return place.Errorf("a name is empty").Fix("give one")
	case len(name) > MaxNameBytes:
		return place.Errorf("a name is longer than %d bytes", MaxNameBytes).Fix("shorten it")
	case strings.ContainsRune(name, utf8.RuneError):
		return place.Errorf("the name %s is not valid UTF-8", name).Fix("save the file as UTF-8")
	case strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }):
		return place.Errorf("the name %q has a control character", name).Fix("retype it")
	}
	return nil
}
