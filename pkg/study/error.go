package study

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// A Place is where something was written: a line of a file or, with Line 0, a
// whole file or a flag such as "--set data.y".
type Place struct {
	File string `cbor:"1,keyasint,omitempty"`
	Line int    `cbor:"2,keyasint,omitempty"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Errorf returns an error at p whose cause is the formatted text.
func (p Place) Errorf(format string, args ...any) *Error {
	return &Error{Place: p, Cause: fmt.Sprintf(format, args...)}
}

// An Error is a fault in the user's input. It reads "file:line: cause; remedy".
type Error struct {
	Place  Place  `cbor:"1,keyasint,omitzero"`
	Cause  string `cbor:"2,keyasint,omitempty"`
	Remedy string `cbor:"3,keyasint,omitempty"`
}

// Fix sets the remedy to the formatted text and returns e.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Remedy = fmt.Sprintf(format, args...)
	return e
}

// Error returns one line that is safe to show in a terminal: control
// characters in the user's text are escaped.
func (e *Error) Error() string {
	text := e.Cause
	if e.Place.File != "" {
		text = e.Place.String() + ": " + text
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	var line strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
