// Package study reads study files into plain, self-contained data.
//
// A [Study] holds the contents of its data files and the place of every entry,
// so it can be stored, sent to a worker and adjusted without the files it came
// from. Only [Load], [Parse] and [Study.Apply] open files. Formulas stay text
// here; package model compiles them.
package study

import ()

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
