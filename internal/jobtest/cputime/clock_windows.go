package cputime

import (
	"syscall"

	"github.com/bip/bip/internal/must"
)

func nanoseconds() int64 {
	var creation, exit, kernel, user syscall.Filetime
	must.Do(syscall.GetProcessTimes(must.Get(syscall.GetCurrentProcess()), &creation, &exit, &kernel, &user))
	ticks := func(t syscall.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return 100 * (ticks(kernel) + ticks(user))
}
