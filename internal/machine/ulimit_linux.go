package machine

import "syscall"

// ulimit returns the lower of `ulimit -v` and `ulimit -d` in bytes, or 0 if they cannot be read.
func ulimit() float64 {
	var space, data syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &space) != nil || syscall.Getrlimit(syscall.RLIMIT_DATA, &data) != nil {
		return 0
	}
	return float64(min(space.Cur, data.Cur))
}
