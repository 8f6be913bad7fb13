package model

import (
	"context"
	"errors"
	"strings"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/study"
)

// Placed makes an error that reads "cause; remedy" the study's fault. It leaves alone nil, and an
// error of the machine or the context, which another run may not meet.
func Placed(place study.Place, err error) error {
	if err == nil || errors.As(err, new(*study.Error)) || errors.As(err, new(*machine.MemoryError)) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	cause, remedy, _ := strings.Cut(err.Error(), "; ")
	return &study.Error{Place: place, Cause: cause, Remedy: remedy}
}
