//go:build unix

package external

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// A process that is killed cannot end its children, so each command has a guard for a
// parent. The guard reads a pipe that only we hold open, and when that ends, or the
// command does, it kills whatever the command has started.

// guardName is the name under which this program is a guard.
const guardName = "bip-model-guard"

// The guard's files, after the command's standard three.
const (
	lifelineFile = 3 + iota
	statusFile
)

func init() {
	if len(os.Args) == 2 && os.Args[0] == guardName {
		guard(os.Args[1])
		os.Exit(0)
	}
}

// tree is a command with all that it starts.
type tree struct {
	guard            *exec.Cmd
	lifeline, report *os.File
}

func shell(text string) *exec.Cmd {
	program, err := self()
	return &exec.Cmd{Path: program, Err: err, Args: []string{guardName, text}}
}

// startTree puts the guard in a group of its own, out of the reach of Ctrl-C and of a signal to ours.
func startTree(cmd *exec.Cmd) (*tree, error) {
	held, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	report, status, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	defer status.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{held, status}, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), report.Close())
	}
	return &tree{cmd, lifeline, report}, nil
}

// cut starts to kill the tree.
func (t *tree) cut() { t.lifeline.Close() }

// wait returns how the command ended, or nothing if it succeeded.
func (t *tree) wait() string {
	defer t.report.Close()
	status, _ := io.ReadAll(t.report) // failing that, the guard's own status tells
	if _ = t.guard.Wait(); len(status) == 0 && !t.guard.ProcessState.Success() {
		return t.guard.ProcessState.String()
	}
	return string(status)
}

func guard(text string) {
	syscall.CloseOnExec(lifelineFile)
	syscall.CloseOnExec(statusFile)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	status := os.NewFile(statusFile, "status")
	cmd := exec.Command("/bin/sh", "-c", text)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, adopt()
	if err := cmd.Start(); err != nil {
		fmt.Fprint(status, err)
		return
	}
	os.Stdin.Close()
	os.Stdout.Close()
	killGroup := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it may be empty
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFile, "lifeline"))
		killGroup()
		_ = cmd.Process.Kill() // in case it has left its group
	}()
	failure := waitFor(cmd.Process.Pid)
	killGroup()
	killOrphans()
	fmt.Fprint(status, failure)
}

// waitFor says how a child ended, or nothing if it succeeded. Meanwhile it reaps the orphans that end.
func waitFor(child int) string {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case pid != child && (err == nil || errors.Is(err, syscall.EINTR)):
		case err != nil:
			return err.Error()
		case status.Signaled():
			return fmt.Sprintf("the signal %q", status.Signal())
		case status.ExitStatus() != 0:
			return fmt.Sprintf("exit status %d", status.ExitStatus())
		default:
			return ""
		}
	}
}
