package study

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/datafile"
	"github.com/bip/bip/internal/suggest"
)

// A value is a piece of YAML with the key that it stands under. Scalars are
// read from their text, by what the key calls for, so that no YAML version's
// rules can turn a name into a boolean or 010 into 8.
type value struct {
	node  *yaml.Node
	key   string
	place Place
	// dir is the folder that paths are relative to.
	dir string
}

// child returns a node inside v, placed at the given line.
func (v value) child(node *yaml.Node, key string, line int) value {
	v.node, v.key = node, key
	if v.place.Line > 0 { // a flag has no lines
		v.place.Line = line
	}
	return v
}

func (v value) isScalar() bool { return v.node.Kind == yaml.ScalarNode }
func (v value) isList() bool   { return v.node.Kind == yaml.SequenceNode }
func (v value) isMap() bool    { return v.node.Kind == yaml.MappingNode }
func (v value) isNull() bool   { return v.isScalar() && v.node.ShortTag() == "!!null" }

// isLeftBlank tells a key with nothing after it from one that says null.
func (v value) isLeftBlank() bool { return v.isNull() && v.node.Value == "" && v.node != nullNode }

// shown describes v for a message.
func (v value) shown() string {
	switch {
	case v.isList():
		return "a list"
	case v.isMap():
		return "a map"
	case v.isNull():
		return "empty"
	}
	return strconv.Quote(suggest.Excerpt(v.node.Value))
}

// mismatch reports that v is not the kind of thing that example shows.
func (v value) mismatch(kind, example string) *Error {
	if v.isScalar() && tightColon().MatchString(v.node.Value) {
		return v.place.Errorf("%s has no space after its colon", v.shown()).Fix(spaceAfterColon)
	}
	return v.place.Errorf("%s is %s, not %s", v.key, v.shown(), kind).Fix("write it like %s", example)
}

// items returns the items of a list. Anything else is a list of one, or of
// none if it is empty.
func (v value) items() []value {
	if v.isNull() {
		return nil
	}
	if !v.isList() {
		return []value{v}
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(node, v.key, node.Line)
	}
	return items
}

// fields returns the entries of a map like example. An empty value has none.
func (v value) fields(example string) ([]value, *Error) {
	if v.isNull() {
		return nil, nil
	}
	if !v.isMap() {
		return nil, v.mismatch("a map of names to values", example)
	}
	if len(v.node.Content) > 2*MaxEntries {
		return nil, v.place.Errorf("%s has more than %d entries", v.key, MaxEntries).Fix("split the study")
	}
	var fields []value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := v.child(pair[0], "a key under "+v.key, pair[0].Line)
		if !key.isScalar() {
			return nil, key.mismatch("a name", example)
		}
		field := v.child(pair[1], key.node.Value, pair[0].Line)
		if field.isNull() && tightColon().MatchString(field.key) {
			return nil, key.mismatch("a name", example)
		}
		if field.isNull() && v.node.Style&yaml.FlowStyle != 0 && datafile.IsNumber(field.key) {
			return nil, field.place.Errorf("%s stands alone after a comma", field.key).Fix("write numbers with a decimal point and no thousands separators")
		}
		if err := field.checkWhole(v); err != nil {
			return nil, err
		}
		if first, repeated := lines[field.key]; repeated {
			return nil, field.place.Errorf("%s is repeated from line %d", suggest.Excerpt(field.key), first).Fix("rename or remove one of them")
		}
		lines[field.key] = pair[0].Line
		fields = append(fields, field)
	}
	return fields, nil
}

// checkWhole refuses a formula that YAML cut at a comma because its parent is
// written in brackets, as in {x: normal(0, 1)}.
func (v value) checkWhole(parent value) *Error {
	text := v.node.Value
	if parent.node.Style&yaml.FlowStyle == 0 || v.node.Style != 0 || strings.Count(text, "(") <= strings.Count(text, ")") {
		return nil
	}
	return v.place.Errorf("the formula is cut short at %s, because a comma ends an entry inside { } or [ ]", v.shown()).
		Fix(`put the formula in quotes, as in "%s, ...)", or on a line of its own`, suggest.Excerpt(text))
}

// unknownKey reports that v stands under a key that is not one of keys.
func (v value) unknownKey(keys ...string) *Error {
	return v.place.Errorf("unknown key %q", suggest.Excerpt(v.key)).Fix("%s", suggest.Remedy(v.key, "keys here", keys))
}

// text returns a scalar that is not empty.
func (v value) text(kind, example string) (string, *Error) {
	if tag := v.node.Tag; v.node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(tag, "!!") {
		return "", v.place.Errorf("YAML reads %s as a tag", suggest.Excerpt(tag)).Fix("write not in place of !")
	}
	text := strings.TrimSpace(v.node.Value)
	if !v.isScalar() || v.isNull() || text == "" {
		return "", v.mismatch(kind, example)
	}
	return text, nil
}

func (v value) boolean() (bool, *Error) {
	text := strings.ToLower(v.node.Value)
	if text != "true" && text != "false" {
		return false, v.place.Errorf("%s is %s", v.key, v.shown()).Fix("write true or false")
	}
	return text == "true", nil
}
