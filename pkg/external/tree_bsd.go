//go:build unix && !linux

package external

import (
	"os"
	"syscall"
)

// These systems do not hand orphans to the guard, so it reaches only the command's process group.

func self() (string, error)       { return os.Executable() }
func adopt() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
func killOrphans()                {}
func (*tree) starved() bool       { return false }
