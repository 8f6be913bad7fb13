package study

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/datafile"
	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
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

// The library reads YAML 1.2 but refuses the directive that says so.
var versionDirective = pattern(`(?m)^%YAML 1\.2\b`)

// parseYAML returns the one document in text, or nil if it is empty.
func parseYAML(text, file string) (*yaml.Node, *Error) {
	line := 1
	for entry := range strings.SplitSeq(text, ":") { // Parsing so long a list would take seconds and gigabytes.
		if strings.Count(entry, ",") > MaxRows {
			return nil, Place{file, line}.Errorf("this list has more than %d values", MaxRows).Fix("put a matrix in a file, or summarise the data, for example as counts")
		}
		line += strings.Count(entry, "\n")
	}
	decoder := yaml.NewDecoder(strings.NewReader(versionDirective().ReplaceAllString(text, "%YAML 1.1")))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, resolveAliases(root, file)
		case err != nil:
			return nil, explainYAML(err, text, file)
		case len(document.Content) == 0 || (value{node: document.Content[0]}).isNull():
		case root != nil:
			return nil, Place{file, document.Line}.Errorf("a second document starts here").Fix("remove the --- line, or keep each study in its own file")
		default:
			root = document.Content[0]
		}
	}
}

// resolveAliases puts in place of each alias what it stands for. It refuses a document that
// would pass the limits if it were written out, as a few aliases of aliases can.
func resolveAliases(root *yaml.Node, file string) *Error {
	left := MaxStudyBytes
	var walk func(node *yaml.Node, line, depth int) *Error
	walk = func(node *yaml.Node, line, depth int) *Error {
		if depth > MaxNesting {
			return tooDeep(Place{file, line})
		}
		if left -= 1 + len(node.Value); left < 0 {
			return Place{file, line}.Errorf("with its aliases written out, the study is larger than %d MB", MaxStudyBytes>>20).Fix("name shared numbers under data, and shared formulas under define")
		}
		for i, child := range node.Content {
			if child.Kind == yaml.AliasNode {
				target := *child.Alias
				target.Anchor, target.Line, target.Column = "", child.Line, child.Column
				node.Content[i] = &target
			}
			if err := walk(node.Content[i], max(line, child.Line), depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if root == nil {
		return nil
	}
	return walk(root, root.Line, 0)
}

func tooDeep(place Place) *Error {
	return place.Errorf("lists and maps are nested more than %d deep", MaxNesting).Fix("check the brackets and aliases")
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

// asNumber reads a number, which may be infinite, or arithmetic on numbers such as 2*pi.
func (v value) asNumber() (float64, bool) {
	if !v.isScalar() {
		return 0, false
	}
	text := strings.Replace(strings.ToLower(v.node.Value), ".inf", "inf", 1)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number, !math.IsNaN(number)
	}
	e, err := syntax.Parse(v.node.Value)
	if err != nil || notArithmetic().MatchString(text) {
		return 0, false
	}
	number := arithmetic(e)
	return number, !math.IsNaN(number)
}

// notArithmetic matches dates, spans such as 10-20, and numbers such as 1 -2 that lack a comma.
var notArithmetic = pattern(`^\d+(/\d+/\d+|([-–]\d+)+)$|[\d.]\s+[-+−][\d.]`)

// arithmetic returns the value of e, or NaN if it has more than numbers in it.
func arithmetic(e syntax.Expr) float64 {
	switch e := e.(type) {
	case *syntax.Number:
		return e.Value
	case *syntax.Name:
		if constant, ok := syntax.Constants[e.Name]; ok {
			return constant
		}
	case *syntax.Unary:
		if e.Op == syntax.Sub {
			return -arithmetic(e.X)
		}
	case *syntax.Binary:
		return e.Op.Apply(arithmetic(e.X), arithmetic(e.Y))
	}
	return math.NaN()
}

const finiteExample = "1.5 or 2e-3"

func (v value) finite() (float64, *Error) {
	number, ok := v.asNumber()
	if !ok || math.IsInf(number, 0) {
		return 0, v.mismatch("a finite number", finiteExample)
	}
	return number, nil
}

// whole returns a whole number from least to most.
func (v value) whole(least, most int64) (int64, *Error) {
	number, ok := v.asNumber()
	if !ok || number != math.Floor(number) || number < float64(least) || number > float64(most) {
		return 0, v.place.Errorf("%s is %s", v.key, v.shown()).Fix("give a whole number from %d to %d", least, most)
	}
	return int64(number), nil
}

func (v value) boolean() (bool, *Error) {
	text := strings.ToLower(v.node.Value)
	if text != "true" && text != "false" {
		return false, v.place.Errorf("%s is %s", v.key, v.shown()).Fix("write true or false")
	}
	return text == "true", nil
}

// numbers returns a list of finite numbers that is not empty. Messages call each a noun.
func (v value) numbers(noun string) ([]float64, *Error) {
	items := v.items()
	switch {
	case len(items) == 0:
		return nil, v.place.Errorf("%s has no values", v.key).Fix("give at least one number")
	case len(items) > MaxRows:
		return nil, v.place.Errorf("%s has more than %d values", v.key, MaxRows).Fix("summarise the data, for example as counts")
	case hasDecimalCommas(v.node.Content):
		return nil, v.place.Errorf("the commas in %s could be separators or parts of numbers", v.key).
			Fix("write numbers with a decimal point, and put a space after each comma")
	}
	numbers := make([]float64, len(items))
	for i, item := range items {
		number, ok := item.asNumber()
		switch {
		case ok && !math.IsInf(number, 0):
			numbers[i] = number
		case strings.EqualFold(item.node.Value, "true"):
			numbers[i] = 1
		case strings.EqualFold(item.node.Value, "false"):
		default:
			item.key = noun + " " + strconv.Itoa(i+1) + " of " + v.key
			return nil, item.mismatch("a finite number", finiteExample)
		}
	}
	return numbers, nil
}

// hasDecimalCommas reports a list like [1,5, 2, 3,25]: on one line, commas
// without a space join pairs of whole numbers, and commas with one part them.
func hasDecimalCommas(items []*yaml.Node) bool {
	pairs, spaced, joined := 0, false, false
	for i := 1; i < len(items); i++ {
		a, b := items[i-1], items[i]
		tight := a.Line == b.Line && b.Column == a.Column+len(a.Value)+1
		if tight && (joined || strings.Trim(strings.TrimPrefix(a.Value, "-")+b.Value, "0123456789") != "") {
			return false
		}
		if joined = tight; tight {
			pairs++
		}
		spaced = spaced || !tight && a.Line == b.Line
	}
	return pairs > 0 && spaced
}
