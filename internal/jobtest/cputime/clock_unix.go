//go:build unix

package cputime

import (
	"syscall"

	"github.com/bip/bip/internal/must"
)

func nanoseconds() int64 {
	var usage syscall.Rusage
	must.Do(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
