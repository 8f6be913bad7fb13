package job

import (
	"errors"
	"fmt"
)

// Error is an error that keeps its meaning on the wire and in the store.
type Error struct {
	Cause string `json:"cause"`
	// Invalid means that the study or the request is at fault, not the system.
	Invalid bool `json:"invalid,omitempty"`
}

func (e *Error) Error() string { return e.Cause }

// Invalidf returns an error that blames the study or the request.
func Invalidf(format string, args ...any) error {
	return &Error{Cause: fmt.Sprintf(format, args...), Invalid: true}
}

// AsError flattens err, which is not nil. The result is Invalid if err wraps an
// Error that is.
func AsError(err error) *Error {
	var inner *Error
	return &Error{Cause: err.Error(), Invalid: errors.As(err, &inner) && inner.Invalid}
}
