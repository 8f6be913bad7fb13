// Package machine tells numerical code what this process may use: how much memory, and how many
// idle slots. Neither may change a result, only whether it is refused and how soon it comes.
package machine

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// MemoryError says that something does not fit in this process's memory.
type MemoryError struct {
	What string
	// Needed, Used and Limit are in bytes.
	Needed, Used, Limit float64
	// Source names what sets Limit.
	Source string
}

func (e *MemoryError) Error() string {
	size := func(bytes float64) string { return humanize.SIWithDigits(bytes, 1, "B") }
	room := fmt.Sprintf("%s is %s", e.Source, size(e.Limit))
	if e.Needed <= e.Limit {
		room += fmt.Sprintf(", of which %s is in use", size(e.Used))
	}
	return fmt.Sprintf("%s needs %s of memory, but %s; make the problem smaller, or run it with more memory", e.What, size(e.Needed), room)
}

// Need returns a *MemoryError if so many more bytes do not fit in this process. Call it before a
// large allocation, with a noun phrase such as "the 50000 x 50000 covariance". It reserves nothing.
func Need[N int | int64 | float64](bytes N, what string) error {
	needed := float64(bytes)
	if needed < 1<<20 {
		return nil
	}
	limit := lowestLimit()
	if needed <= limit.bytes && needed+Heap() > limit.bytes {
		runtime.GC() // some of the heap may be garbage
	}
	if used := Heap(); needed+used > limit.bytes {
		return &MemoryError{What: what, Needed: needed, Used: used, Limit: limit.bytes, Source: limit.source}
	}
	return nil
}

// Limit returns the bytes of memory that this process may use.
func Limit() float64 { return lowestLimit().bytes }

// Heap returns the bytes that its objects take, with those that are yet to be collected.
func Heap() float64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

type limit struct {
	bytes  float64
	source string
}

// least returns the lower of two limits, where 0 bytes stands for none.
func (l limit) least(bytes float64, source string) limit {
	if bytes > 0 && bytes < l.bytes {
		return limit{bytes, source}
	}
	return l
}

func lowestLimit() limit {
	return systemLimit().least(float64(debug.SetMemoryLimit(-1)), "GOMEMLIMIT")
}

var systemLimit = sync.OnceValue(func() limit {
	// Both give 0 with an error, which means that they know of no limit.
	installed, _ := memlimit.FromSystem()
	cgroup, _ := memlimit.FromCgroup()
	return limit{bytes: math.Inf(1)}.
		least(float64(installed), "this machine's memory").
		least(float64(cgroup), "the limit of this process's container").
		least(ulimit(), "this process's ulimit")
})

// Shed gives back the memory of large files and arrays that are no longer needed. The
// collector would otherwise let the next copy of a large study lie beside them.
func Shed() {
	const large = 128 << 20
	if Heap() > large {
		debug.FreeOSMemory()
	}
}
