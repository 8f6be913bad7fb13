// Package study reads study files into plain, self-contained data.
//
// A [Study] holds the contents of its data files and the place of every entry,
// so it can be stored, sent to a worker and adjusted without the files it came
// from. Only [Load], [Parse] and [Study.Apply] open files. Formulas stay text
// here; package model compiles them.
package study

import (
	"strconv"
)

// The numbers in the cbor tags of this package are the stored format: never
// renumber or reuse one.

// A Study is the validated contents of a study file. Lists keep the order in
// which they were written. Treat a Study as immutable: the copies that its
// methods return share memory with it.
type Study struct {
	// Name defaults to the file's name without its extension.
	Name string `cbor:"1,keyasint,omitempty"`
	// Place is the start of the file, for faults that belong to no one entry.
	Place    Place     `cbor:"2,keyasint,omitzero"`
	Unknowns []Unknown `cbor:"3,keyasint,omitempty"`
	Data     []Datum   `cbor:"4,keyasint,omitempty"`
	Defines  []Entry   `cbor:"5,keyasint,omitempty"`
	// Likelihood holds one unnamed entry for each line "y ~ distribution", and one
	// named [LogFormula] for each formula of a log-likelihood.
	Likelihood []Entry `cbor:"6,keyasint,omitempty"`
	// Prior holds a distribution under the name of each unknown that has one.
	Prior []Entry `cbor:"7,keyasint,omitempty"`
	// Constraints includes those that are switched off.
	Constraints []Constraint `cbor:"8,keyasint,omitempty"`
	Quantities  []Entry      `cbor:"9,keyasint,omitempty"`
	Bounds      Bounds       `cbor:"10,keyasint,omitzero"`
	Sweep       Sweep        `cbor:"11,keyasint,omitempty"`
	Seed        uint64       `cbor:"12,keyasint,omitempty"`
	// Requires lists the tags that a worker must offer, sorted.
	Requires []string `cbor:"13,keyasint,omitempty"`

	Binding        Binding        `cbor:"14,keyasint,omitzero"`
	NextExperiment NextExperiment `cbor:"15,keyasint,omitzero"`

	Models    []Model   `cbor:"16,keyasint,omitempty"`
	Fit       Fit       `cbor:"17,keyasint,omitzero"`
	Posterior Posterior `cbor:"18,keyasint,omitzero"`
	Stability Stability `cbor:"19,keyasint,omitzero"`
	Risk      Risk      `cbor:"20,keyasint,omitzero"`
}

// LogFormula is the name of a line of the likelihood that gives its log.
const LogFormula = "log"

// An Entry is a named formula.
type Entry struct {
	Name  string `cbor:"1,keyasint,omitempty"`
	Text  string `cbor:"2,keyasint,omitempty"`
	Place Place  `cbor:"3,keyasint,omitzero"`
}

// A Constraint is one piece of prior information.
type Constraint struct {
	Entry
	Off bool `cbor:"4,keyasint,omitempty"`
}

// An Unknown is a scalar, a vector or an image, whose elements have the closed range
// [Low, High]. An end may be infinite. The finite ends of an integer unknown are integers.
type Unknown struct {
	Name    string   `cbor:"1,keyasint"`
	Place   Place    `cbor:"2,keyasint,omitzero"`
	Low     float64  `cbor:"3,keyasint"`
	High    float64  `cbor:"4,keyasint"`
	Integer bool     `cbor:"5,keyasint,omitempty"`
	Start   *float64 `cbor:"6,keyasint,omitempty"`
	// Size is the number of elements of a vector or an image, and 0 for a scalar.
	Size int `cbor:"7,keyasint,omitempty"`
	// Columns is the width of an image, whose elements are counted row by row.
	Columns int `cbor:"8,keyasint,omitempty"`
	// Starts stands in place of Start where each element has its own.
	Starts []float64 `cbor:"9,keyasint,omitempty"`
}

// ElementName returns the name of element i, such as u[3] or u[0][3], or that of a scalar.
func (u Unknown) ElementName(i int) string {
	switch {
	case u.Size == 0:
		return u.Name
	case u.Columns > 0:
		return u.Name + "[" + strconv.Itoa(i/u.Columns) + "][" + strconv.Itoa(i%u.Columns) + "]"
	}
	return u.Name + "[" + strconv.Itoa(i) + "]"
}

// Scalars returns u itself or, for a vector or an image, its elements.
func (u Unknown) Scalars() []Unknown {
	if u.Size == 0 {
		return []Unknown{u}
	}
	elements := make([]Unknown, u.Size)
	for i := range elements {
		elements[i] = Unknown{Name: u.ElementName(i), Place: u.Place, Low: u.Low, High: u.High, Integer: u.Integer, Start: u.Start}
		if u.Starts != nil {
			elements[i].Start = &u.Starts[i]
		}
	}
	return elements
}

// Scalars returns the unknowns in order, with each vector replaced by its elements.
func (s *Study) Scalars() []Unknown {
	scalars := make([]Unknown, 0, len(s.Unknowns))
	for _, u := range s.Unknowns {
		scalars = append(scalars, u.Scalars()...)
	}
	return scalars
}

// A Datum is a named number, column or matrix of finite numbers.
type Datum struct {
	Name   string    `cbor:"1,keyasint"`
	Place  Place     `cbor:"2,keyasint,omitzero"`
	Values []float64 `cbor:"3,keyasint,omitempty"`
	// Scalar tells the number 3 from the column [3].
	Scalar bool `cbor:"4,keyasint,omitempty"`
	// Heading reports that Name comes from a file's header, so that formulas
	// may write it in another letter case.
	Heading bool `cbor:"5,keyasint,omitempty"`
	// Fault says why a column of a table holds no numbers: it has text, say, or
	// an empty cell. That is an error only once a formula uses the column.
	Fault  *Error `cbor:"6,keyasint,omitempty"`
	Source Source `cbor:"7,keyasint,omitzero"`
	// Columns is the width of a matrix or an image, whose values run row by row.
	Columns int `cbor:"8,keyasint,omitempty"`
	// Sparse is set where Values leaves out zeros. Only an option called matrix can be sparse.
	Sparse *Sparse `cbor:"9,keyasint,omitempty"`
}

// Sparse tells where the values of a sparse matrix stand.
type Sparse struct {
	Rows int `cbor:"1,keyasint"`
	// Cells holds row*columns + column for each value, in rising order. They are
	// whole numbers, kept as floats so that they are stored like any long list.
	Cells []float64 `cbor:"2,keyasint,omitempty"`
}
