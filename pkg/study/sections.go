package study

import (
	"slices"
	"strconv"

	"github.com/bip/bip/internal/datafile"
)

const (
	defaultSeed     = 1
	unknownsExample = "unknowns: {x: {range: [0, 1]}}"
)

var sectionKeys = []string{
	"name", "unknowns", "data", "define", "models", "likelihood", "prior", "constraints", "quantities", "analyses", "sweep", "seed", "requires",
}

// entryExamples shows an entry of each section that maps names to values.
var entryExamples = map[string]string{
	"unknowns": "x: {range: [0, 1]}", "data": "y: [1.2, 0.7]", "define": "area: pi*r^2", "prior": "x: normal(0, 1)",
	"constraints": "mean: E[x] = 0", "quantities": "tail: P[x > 1]", "sweep": "k: [2, 3, 4]", "models": modelExample,
}

// setSection replaces what stands under a top-level key.
func (b *builder) setSection(v value) *Error {
	switch v.key {
	case "$schema": // for editors
		return nil
	case "name":
		return b.setName(v)
	case "likelihood":
		return b.setLikelihood(v)
	case "analyses":
		return b.setAnalyses(v)
	case "seed":
		return b.setSeed(v)
	case "requires":
		return b.setRequires(v)
	case "models":
		b.Models = nil
	case "unknowns":
		b.Unknowns = nil
	case "data":
		b.Data, b.files, b.setData = nil, nil, nil
		if v.isScalar() && !v.isNull() {
			b.files = []dataFile{{entry: v, path: v.path()}}
			return nil
		}
		if file, err := v.file(); err == nil && file.Sheet != "" && file.column == "" && datafile.IsWorkbook(file.path) {
			file.name = ""
			b.files = []dataFile{*file}
			return nil
		}
	case "define":
		b.Defines = nil
	case "prior":
		b.Prior = nil
	case "constraints":
		b.Constraints = nil
	case "quantities":
		b.Quantities = nil
	case "sweep":
		b.Sweep = nil
	default:
		return v.unknownKey(sectionKeys...)
	}
	entries, err := v.fields(entryExamples[v.key] + " on an indented line below " + v.key + ":")
	for _, entry := range entries {
		if err := b.setEntry(v.key, entry); err != nil {
			return err
		}
	}
	return err
}

// setEntry adds or replaces one entry of a section that maps names to values.
func (b *builder) setEntry(section string, v value) *Error {
	if err := checkLabel(v.key, v.place); err != nil {
		return err
	}
	switch section {
	case "unknowns":
		return b.setUnknown(v)
	case "data":
		return b.setDatum(v)
	case "models":
		return b.setModel(v)
	case "sweep":
		return b.setAxis(v)
	}
	text, err := v.text("a formula", entryExamples[section])
	entry := Entry{Name: v.key, Text: text, Place: v.place}
	switch section {
	case "define":
		b.Defines = put(b.Defines, entry)
	case "prior":
		b.Prior = put(b.Prior, entry)
	case "constraints":
		b.Constraints = put(b.Constraints, Constraint{Entry: entry})
	case "quantities":
		b.Quantities = put(b.Quantities, entry)
	}
	return err
}

func (b *builder) setName(v value) (err *Error) {
	if b.Name, err = v.text("a name", "name: o-rings"); err != nil {
		return err
	}
	return checkLabel(b.Name, v.place)
}

func (b *builder) setSeed(v value) *Error {
	if seed, err := strconv.ParseUint(v.node.Value, 10, 64); err == nil {
		b.Seed = seed
		return nil
	}
	seed, err := v.whole(0, 1<<53)
	b.Seed = uint64(seed)
	return err
}

func (b *builder) setRequires(v value) *Error {
	b.Requires = nil
	for _, item := range v.items() {
		tag, err := item.tag("a tag", "requires: [big-memory]")
		if err != nil {
			return err
		}
		b.Requires = append(b.Requires, tag)
	}
	slices.Sort(b.Requires)
	b.Requires = slices.Compact(b.Requires)
	return nil
}

func (b *builder) setLikelihood(v value) *Error {
	if v.isLeftBlank() {
		return v.place.Errorf("the likelihood is empty").Fix("write data ~ distribution, or remove the key for bounds under the prior")
	}
	b.Likelihood = nil
	for _, item := range v.items() {
		line, err := likelihoodLine(item, v)
		if err != nil {
			return err
		}
		b.Likelihood = append(b.Likelihood, line)
	}
	if len(b.Likelihood) > MaxEntries {
		return b.Likelihood[MaxEntries].Place.Errorf("the likelihood has more than %d lines", MaxEntries).Fix("put observations of one kind in a column")
	}
	return nil
}

func likelihoodLine(item, parent value) (Entry, *Error) {
	if !item.isMap() || len(item.node.Content) == 0 || item.node.Content[0].Value != LogFormula {
		text, err := item.text("data ~ distribution", "likelihood: y ~ normal(mu, 1), or {log: formula}")
		if err == nil {
			err = item.checkWhole(parent)
		}
		return Entry{Text: text, Place: item.place}, err
	}
	const example = "log: -(y - mu)^2/2"
	fields, err := item.fields(example)
	if err != nil {
		return Entry{}, err
	}
	if len(fields) > 1 {
		return Entry{}, fields[1].place.Errorf("log has another key beside it").Fix("make the likelihood a list, with - before each line")
	}
	text, err := fields[0].text("a formula", example)
	return Entry{Name: LogFormula, Text: text, Place: fields[0].place}, err
}
