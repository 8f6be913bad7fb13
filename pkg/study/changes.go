package study

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/suggest"
)

// Changes holds the values of the flags that alter a study. They take effect
// in the order of the fields.
type Changes struct {
	// Set holds PATH=VALUE. The path is keys joined by dots, as in data.y. The
	// value is a formula or YAML, as in the file; null removes the entry. Files
	// are found relative to the working directory.
	Set []string
	// Off and On name constraints to switch off and on.
	Off, On []string
}

// Flags returns the changes as the words of a command line.
func (c Changes) Flags() (words []string) {
	add := func(flag string, values []string) {
		for _, value := range values {
			words = append(words, flag, value)
		}
	}
	add("--set", c.Set)
	add("--off", c.Off)
	add("--on", c.On)
	return words
}

// Apply returns a copy of s with the changes made. Its error is an [*Error].
func (s *Study) Apply(changes Changes) (*Study, error) {
	b := builder{Study: s.clone()}
	return b.result(changes)
}

var nullNode = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}

func (b *builder) change(changes Changes) *Error {
	for _, setting := range changes.Set {
		if err := b.set(setting); err != nil {
			return err
		}
	}
	for i, name := range slices.Concat(changes.Off, changes.On) {
		off, place := i < len(changes.Off), Place{File: "--on " + suggest.Excerpt(name)}
		if off {
			place.File = "--off " + suggest.Excerpt(name)
		}
		at, err := lookUp(b.Constraints, name, "constraints", place)
		if err != nil {
			return err
		}
		if off && slices.Contains(changes.On, name) {
			return place.Errorf("%s is switched both off and on", name).Fix("drop one of the flags")
		}
		b.Constraints[at].Off = off
	}
	return nil
}

func (b *builder) set(setting string) *Error {
	path, text, _ := strings.Cut(setting, "=")
	path, text = strings.TrimSpace(path), strings.TrimSpace(text)
	place := Place{File: "--set " + suggest.Excerpt(path)}
	if text == "" {
		return place.Errorf("there is no value").Fix("write PATH=VALUE, as in data.y=1.5, or PATH=null to remove an entry")
	}
	v := value{key: path, place: place, node: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}}
	if isYAMLValue(text) {
		node, err := parseYAML(text, "")
		if err != nil {
			err.Place = place
			return err
		}
		if v.node = node; node == nil {
			v.node = nullNode
		}
	}
	return b.setPath(v)
}

// isYAMLValue reports whether the value of --set is read as YAML. Anything else is
// taken as it stands, so a formula needs no quoting.
func isYAMLValue(text string) bool { return text == "null" || strings.IndexAny(text, `[{"'`) == 0 }

// setPath makes the change whose path is v's key.
func (b *builder) setPath(v value) *Error {
	path, place := v.key, v.place
	section, rest, _ := strings.Cut(path, ".")
	switch v.key = rest; {
	case rest == "":
		v.key = section
		return b.setSection(v)
	case section == "analyses" || slices.Contains(analysisNames, section):
		return b.setOption(strings.TrimPrefix(path, "analyses."), v)
	case section == "data":
		return b.setDataLater(v)
	case entryExamples[section] != "":
		return b.changeEntry(section, v)
	case slices.Contains(sectionKeys, section):
		return place.Errorf("%s has no named parts", section).Fix("set the whole of it with --set %s=VALUE", section)
	}
	v.key = section
	return b.setSection(v) // refuses the key
}

func (b *builder) setDataLater(v value) *Error {
	if name, _, dotted := strings.Cut(v.key, "."); dotted {
		return v.place.Errorf("data are stored as numbers, without their file or column").
			Fix("set the whole entry, as in --set 'data.%s={file: table.csv, column: height}'", name)
	}
	// A file that the study names and the flag replaces need not exist.
	if i := slices.IndexFunc(b.files, func(f dataFile) bool { return f.name == v.key }); i >= 0 {
		b.removeDatum(v.key)
		b.Data = append(b.Data, Datum{Name: v.key})
	}
	b.setData = append(b.setData, v)
	return nil
}

// setOption sets or removes an analysis, or one of its options such as bounds.tolerance.
func (b *builder) setOption(path string, v value) *Error {
	analysis, option, dotted := strings.Cut(path, ".")
	if err := checkAnalysis(analysis, v.place); err != nil {
		return err
	}
	switch v.key = analysis; {
	case dotted:
		if v.key = option; !*b.listing(analysis).listed {
			b.listing(analysis).list(v.place)
		}
		return b.setAnalysisOption(analysis, v)
	case v.isNull():
		b.resetAnalysis(analysis)
		return nil
	}
	return b.setAnalysis(v)
}

// changeEntry sets or removes an entry, or sets a part of an unknown, a model or an axis.
func (b *builder) changeEntry(section string, v value) *Error {
	name, part, dotted := strings.Cut(v.key, ".")
	switch {
	case dotted && section == "unknowns":
		i, err := lookUp(b.Unknowns, name, section, v.place)
		if err != nil {
			return err
		}
		v.key, b.Unknowns[i].Place = part, v.place
		return b.Unknowns[i].set(v)
	case dotted && section == "models":
		i, err := lookUp(b.Models, name, section, v.place)
		if err != nil {
			return err
		}
		v.key, b.Models[i].Place = part, v.place
		return b.Models[i].set(v)
	case dotted && section == "sweep":
		i, err := lookUp(b.Sweep, name, "swept names", v.place)
		if err != nil {
			return err
		}
		if b.Sweep[i].List != nil {
			return v.place.Errorf("%s is swept over a list", name).Fix("set the whole of it with --set sweep.%s=VALUE", name)
		}
		v.key, b.Sweep[i].Place = part, v.place
		return b.Sweep[i].set(v)
	case !v.isNull():
		return b.setEntry(section, v)
	case section == "unknowns":
		return drop(&b.Unknowns, section, v)
	case section == "models":
		return drop(&b.Models, section, v)
	case section == "define":
		return drop(&b.Defines, "defined names", v)
	case section == "prior":
		return drop(&b.Prior, "priors", v)
	case section == "constraints":
		return drop(&b.Constraints, section, v)
	case section == "quantities":
		return drop(&b.Quantities, section, v)
	}
	return drop((*[]Axis)(&b.Sweep), "swept names", v)
}

// drop removes the item that v names from a list of things called plural.
func drop[T named](list *[]T, plural string, v value) *Error {
	_, err := lookUp(*list, v.key, plural, v.place)
	*list = remove(*list, v.key)
	return err
}
