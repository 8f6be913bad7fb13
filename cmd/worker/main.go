// Worker computes a coordinator's tasks. See docs/cluster.md.
package main

import (
	"os"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/daemon"
	"github.com/bip/bip/internal/machine"
)

func main() {
	machine.RelaxCollector()
	os.Exit(daemon.Worker(analysis.Engine(), os.Args[1:]))
}
