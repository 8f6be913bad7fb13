package study

import (
	"path/filepath"
	"strings"

	"github.com/bip/bip/internal/datafile"
)

// Load reads the study file at path and the data files that it names, then
// makes the changes. Its error is an [*Error].
func Load(path string, changes Changes) (*Study, error) {
	raw, err := datafile.ReadBytes(path, MaxStudyBytes)
	if err != nil {
		return nil, &Error{Cause: err.Cause, Remedy: err.Remedy}
	}
	return Parse(raw, path, changes)
}

// Parse is [Load] for a file's contents. The path appears in messages, and
// data files are found relative to it.
func Parse(contents []byte, path string, changes Changes) (*Study, error) {
	b := builder{Study: &Study{
		Name:   strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)),
		Place:  Place{File: path, Line: 1},
		Bounds: Bounds{Tolerance: DefaultTolerance},
		Seed:   defaultSeed,
	}}
	if err := b.readDocument(contents, path); err != nil {
		return nil, err
	}
	return b.result(changes)
}

func (b *builder) readDocument(contents []byte, path string) *Error {
	if len(contents) > MaxStudyBytes {
		return b.Place.Errorf("the study is larger than %d MB", MaxStudyBytes>>20).Fix("put long columns in a data file")
	}
	text, err := decodeText(contents, path)
	if err != nil {
		return err
	}
	root, err := parseAbridged(text, path)
	if err != nil {
		return err
	}
	if root == nil {
		return b.Place.Errorf("the study is empty").Fix("start with %s", unknownsExample)
	}
	document := value{node: root, key: "the study", place: Place{path, root.Line}, dir: filepath.Dir(path)}
	sections, err := document.fields(unknownsExample)
	if err != nil {
		return err
	}
	for _, section := range sections {
		if err := b.setSection(section); err != nil {
			return err
		}
	}
	return nil
}

// A builder fills in a study from a file and from flags.
type builder struct {
	*Study
	// files holds the data entries that name a file. They are read last, when
	// no flag can replace them and the names that formulas use are known.
	files []dataFile
	// setData holds the entries of --set data.NAME, which win over a table's columns.
	setData []value
	// variants holds the entries under stability.against that have yet to be read.
	variants []value
}

func (b *builder) result(changes Changes) (*Study, error) {
	if err := b.finish(changes); err != nil {
		return nil, err
	}
	return b.Study, nil
}

func (b *builder) finish(changes Changes) *Error {
	for _, step := range []func() *Error{
		func() *Error { return b.change(changes) }, b.readFiles, b.checkNames, b.checkUnknowns, b.checkBounds, b.checkSweep,
		b.checkSettings, b.checkModels, b.checkTruth, b.readVariants,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
