package machine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage a small heap may gather between collections. Go's own
// 4 MB has a sweep of quick tasks spend a third of its time in the collector.
const headroom = 16 << 20

// RelaxCollector makes collections rarer while the heap is small, unless GOGC is set. A large
// heap is collected as usual. It governs the whole process, and so is for main to call.
func RelaxCollector() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
}

// pace suits the collector to what the last collection kept, and does so again after the next.
func pace(percent uint64) {
	const usual, leastHeap = 100, 4 << 20 // Go's defaults
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	suited := max(usual, usual*headroom/max(live[0].Value.Uint64(), leastHeap))
	if suited != percent {
		debug.SetGCPercent(int(suited))
	}
	runtime.AddCleanup(new(*int), pace, suited)
}
