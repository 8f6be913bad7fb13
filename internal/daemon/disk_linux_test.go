package daemon_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
)

// A limit on the size of the coordinator's files stands in for a full disk.
func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat, "--http", ":0", "--log-format", "json")
	c := d.coordinator()
	w := d.worker(2)
	d.finish(small, d.submit(small, "before").ID)
	w.kill()
	large := jobtest.Study{Points: 30_000, Sum: jobtest.Sum{Steps: 2}}
	d.submit(large, "acknowledged")

	limit := func(size uint64) {
		must.Do(unix.Prlimit(c.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(uint64(must.Get(os.Stat(filepath.Join(d.dir, "bip.db"))).Size()))
	d.worker(2)
	jobtest.Until(t, "status names the cause", func() bool { return strings.Contains(d.status("acknowledged").Waiting, "cannot write to the store") })
	refused := jobtest.Study{Points: 1, Sum: jobtest.Sum{Steps: 1, Label: strings.Repeat("x", 4<<20)}}
	if _, err := d.Submit(d.ctx, refused.Submission("refused")); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Errorf("submitting gave %v", err)
	}
	if code, _ := get(c, "/healthz"); code != http.StatusServiceUnavailable {
		t.Errorf("/healthz gave %d", code)
	}
	d.finish(small, "before")
	must.Get(d.Backup(d.ctx, filepath.Join(t.TempDir(), "backup.tar")))

	limit(unix.RLIM_INFINITY)
	status := d.finish(large, "acknowledged")
	if audit := d.audit(); audit.Revisions != 2 || status.Work.Tasks != 30_000 || status.Work.Reused != 0 {
		t.Errorf("audit = %+v, work = %+v", audit, status.Work)
	}
}
