package external

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a command with all that it starts. They share a job object, which kills them
// when its handle is closed, as it is when this process ends.
type tree struct {
	cmd *exec.Cmd
	// cut starts to kill the tree.
	cut func()
}

func shell(text string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /D /S /C "` + text + `"`, CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{cmd, sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.cut()
		return nil, err
	}
	var assigned error
	err = cmd.Process.WithHandle(func(process uintptr) { assigned = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err = errors.Join(err, assigned); err != nil {
		t.cut()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return t, nil
}

// wait returns how the command ended, or nothing if it succeeded.
func (t *tree) wait() string {
	defer t.cut()
	if _ = t.cmd.Wait(); !t.cmd.ProcessState.Success() {
		return t.cmd.ProcessState.String()
	}
	return ""
}

func (*tree) starved() bool { return false }
