//go:build !linux

package durable

import "os"

func writeUncached(*os.File, []byte) (written int) { return 0 }
