// Command bipctl runs robust Bayesian studies, and manages those in a store.
package main

import (
	"os"

	"github.com/bip/bip/internal/cli"
	"github.com/bip/bip/internal/machine"
)

func main() {
	machine.RelaxCollector()
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
