// Coordinator keeps studies in a store, and hands their tasks to workers.
// See docs/cluster.md.
package main

import (
	"os"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/internal/daemon"
	"github.com/bip/bip/internal/machine"
)

func main() {
	machine.RelaxCollector()
	os.Exit(daemon.Coordinator(analysis.Engine(), coordinator.DefaultBeat, os.Args[1:]))
}
