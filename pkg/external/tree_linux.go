package external

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// self names this program even if its file has been replaced.
func self() (string, error) { return "/proc/self/exe", nil }

// adopt makes the guard the parent of every orphan below it, whatever its group or
// session, and returns how to start the command.
func adopt() *syscall.SysProcAttr {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // failing that, the group is still killed
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killOrphans kills this process's children, and then those that it inherits from them.
func killOrphans() {
	for orphans := children(os.Getpid()); len(orphans) > 0; orphans = children(os.Getpid()) {
		reaped := false
		for _, pid := range orphans {
			if syscall.Kill(pid, syscall.SIGKILL) == nil {
				_, _ = syscall.Wait4(pid, nil, 0, nil) // it is listed again if this is interrupted
				reaped = true
			}
		}
		if !reaped { // they are another user's
			return
		}
	}
}

// perThread returns the words of a file that /proc has for each thread of a process.
func perThread(pid int, name string) (threads [][]string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name)) // the pattern is sound
	for _, path := range paths {
		text, _ := os.ReadFile(path) // the thread may have ended
		threads = append(threads, strings.Fields(string(text)))
	}
	return threads
}

func children(parent int) (pids []int) {
	for _, words := range perThread(parent, "children") {
		for _, word := range words {
			if pid, err := strconv.Atoi(word); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// starved reports whether nothing but more input could wake the command: one of its
// threads is reading standard input, and each other is too, or waits with no time limit
// for a child or a lock.
func (t *tree) starved() (reading bool) {
	for pids := children(t.guard.Process.Pid); len(pids) > 0; pids = append(pids[1:], children(pids[0])...) {
		for _, call := range perThread(pids[0], "syscall") {
			if len(call) < 5 {
				return false
			}
			switch number, _ := strconv.Atoi(call[0]); {
			case number == unix.SYS_READ && call[1] == "0x0":
				reading = true
			case number == unix.SYS_WAIT4, number == unix.SYS_WAITID, number == unix.SYS_FUTEX && call[4] == "0x0":
			default:
				return false
			}
		}
	}
	return reading
}
