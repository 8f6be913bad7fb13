//go:build unix

package daemon_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// scripts/faults raises these.
var (
	faultCount = flag.Int("faults", 0, "faults in each fault test; by default one of each kind")
	faultSeed  = flag.Uint64("seed", 1, "seed of the faults and the studies")
	faultBeat  = flag.Duration("beat", quickBeat, "time between heartbeats in the fault tests")
)

// storm keeps a deployment busy and does it harm.
type storm struct {
	*deployment
	random  *rand.Rand
	leader  *process
	workers []*process
	// frozen holds the workers that are stopped, and when each is to go on.
	frozen  map[*process]time.Time
	servers []*natsServer
}

func newStorm(t *testing.T) *storm {
	t.Parallel()
	return &storm{deployment: newDeployment(t, *faultBeat), random: rand.New(rand.NewPCG(*faultSeed, 1)), frozen: map[*process]time.Time{}}
}

// pause lets the deployment run for up to so many beats.
func (s *storm) pause(beats float64) {
	time.Sleep(time.Duration(s.random.Float64() * beats * float64(s.beat)))
	for w, until := range s.frozen {
		if time.Now().After(until) {
			w.signal(syscall.SIGCONT)
			delete(s.frozen, w)
		}
	}
}

func (s *storm) replaceWorker(signal syscall.Signal) {
	i := s.random.IntN(len(s.workers))
	s.workers[i].signal(signal)
	s.workers[i] = s.worker(2)
}

func (s *storm) restartCoordinator(meanwhile func()) {
	s.leader.kill()
	meanwhile()
	s.pause(1)
	s.leader = s.coordinator()
}

func (s *storm) commonFaults() map[string]func() {
	return map[string]func(){
		"kill -9 of a worker":        func() { s.replaceWorker(syscall.SIGKILL) },
		"SIGTERM of a worker":        func() { s.replaceWorker(syscall.SIGTERM) },
		"kill -9 of the coordinator": func() { s.restartCoordinator(func() {}) },
		"SIGSTOP of a worker past the ack deadline and its lease": func() {
			w := s.workers[s.random.IntN(len(s.workers))]
			w.signal(syscall.SIGSTOP)
			s.frozen[w] = time.Now().Add(max(bus.AckWait, 7*s.beat) + s.beat)
		},
		"SIGSTOP of the coordinator past the ack deadline": func() {
			s.leader.signal(syscall.SIGSTOP)
			time.Sleep(bus.AckWait + s.beat)
			s.leader.signal(syscall.SIGCONT)
		},
	}
}

func TestFaultsWithEmbeddedNATS(t *testing.T) {
	s := newStorm(t)
	faults := s.commonFaults()
	wipe := func() { must.Do(os.RemoveAll(filepath.Join(s.dir, "jetstream"))) }
	faults["JetStream folder wiped in use"] = wipe
	faults["JetStream folder wiped after kill -9"] = func() { s.restartCoordinator(wipe) }
	s.rage(faults)
}

func TestFaultsWithAnExternalCluster(t *testing.T) {
	s := newStorm(t)
	s.servers = s.natsServers(3, "")
	s.flags = []string{"--nats", s.servers[0].url + "," + s.servers[1].url + "," + s.servers[2].url}
	lose := func(wipe bool, down float64, servers ...*natsServer) {
		for _, server := range servers {
			if server.kill(); wipe {
				must.Do(os.RemoveAll(server.folder))
			}
		}
		s.pause(down)
		for _, server := range servers {
			s.startNATS(server)
		}
	}
	faults := s.commonFaults()
	faults["a NATS server lost"] = func() { lose(false, 10, s.servers[s.random.IntN(3)]) }
	faults["a NATS server lost with its folder"] = func() { lose(true, 10, s.servers[s.random.IntN(3)]) }
	faults["all NATS servers lost with their folders"] = func() { lose(true, 1, s.servers...) }
	s.rage(faults)
}

func TestWorkGoesOnWhileANATSServerStaysLost(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	servers := d.natsServers(3, "")
	d.flags = []string{"--nats", servers[0].url}
	d.coordinator()
	d.worker(2)
	study := jobtest.Study{Points: 400, Sum: jobtest.Sum{Steps: 1, Wait: 5 * time.Millisecond}}
	d.submit(study, "study")
	jobtest.Until(t, "work has begun", func() bool { return d.status("study").Progress.Done > 0 })
	servers[0].kill()
	d.finish(study, "study")
}

// trial is a study for the storm.
type trial struct {
	// undisturbed has the same answers as submission, but never waits.
	submission, undisturbed job.Submission
	// sums is nil for a real study.
	sums *jobtest.Study
}

const realStudy = `
unknowns:
  theta: {range: [-10, 10]}
data: {y: 1.5}
likelihood: y ~ normal(theta, 1)
constraints:
  centred: E[theta] = 0
  spread: E[theta^2] = %v
quantities:
  mean: E[theta]
  positive: P[theta > 0]
sweep:
  y: %s
`

// randomTrial is many quick tasks, some slower ones in stages, a few that need several
// checkpoints, or a sweep of real bounds. Each is at most a few beats of work.
func randomTrial(random *rand.Rand, beat time.Duration, name string) trial {
	sums := jobtest.Study{First: 1 + random.IntN(1000), Sum: jobtest.Sum{Label: name, Steps: 2 + random.IntN(5)}}
	switch random.IntN(4) {
	case 0:
		sums.Points = 1 + random.IntN(5000)
	case 1:
		sums.Points, sums.Stages, sums.Wait = 1+random.IntN(30), 2, beat/100
	case 2:
		sums.Points, sums.Steps, sums.Wait = 1+random.IntN(2), 100+random.IntN(200), beat/100
	default:
		values := make([]float64, 1+random.IntN(int(beat/(10*time.Millisecond))))
		for i := range values {
			values[i] = 3 * random.Float64()
		}
		text := fmt.Appendf(nil, realStudy, 1+random.Float64(), must.Get(json.Marshal(values)))
		submission := analysis.Submission(must.Get(study.Parse(text, name+".yaml", study.Changes{})))
		return trial{submission: submission, undisturbed: submission}
	}
	quick := sums
	quick.Wait = 0
	return trial{submission: sums.Submission(name), undisturbed: quick.Submission(name), sums: &sums}
}

// supply keeps a few studies active until stop is closed. It returns all that it
// sent, and the names of those that were acknowledged.
func (s *storm) supply(stop <-chan struct{}) (sent map[string]trial, acknowledged []string) {
	c, random := s.connect(), rand.New(rand.NewPCG(*faultSeed, 2))
	sent = map[string]trial{}
	for {
		select {
		case <-stop:
			return sent, acknowledged
		case <-time.After(s.beat / 10):
		}
		list, err := c.List(s.ctx)
		if err != nil || len(slices.DeleteFunc(list, func(status job.Status) bool { return !status.State.Active() })) >= 8 {
			continue
		}
		name := fmt.Sprint("study-", len(sent))
		sent[name] = randomTrial(random, s.beat, name)
		if _, err := c.Submit(s.ctx, sent[name].submission); err == nil {
			acknowledged = append(acknowledged, name)
		}
	}
}

// moving waits until some more work has been saved, so that each fault hits work in flight.
func (s *storm) moving() {
	done := func() (sum float64) {
		list, _ := s.List(s.ctx)
		for _, status := range list {
			sum += status.Progress.Fraction
		}
		return sum
	}
	before := done()
	jobtest.Until(s.t, "work moves on", func() bool { s.pause(0.2); return done() > before })
}

func (s *storm) rage(faults map[string]func()) {
	s.leader = s.coordinator()
	s.workers = []*process{s.worker(2), s.worker(2), s.worker(2)}
	var sent map[string]trial
	var acknowledged []string
	var supplier sync.WaitGroup
	stop := make(chan struct{})
	supplier.Go(func() { sent, acknowledged = s.supply(stop) })
	endSupply := sync.OnceFunc(func() { close(stop); supplier.Wait() })
	defer endSupply()

	kinds, counts := slices.Sorted(maps.Keys(faults)), map[string]int{}
	var slowest time.Duration
	total := max(*faultCount, len(kinds))
	for i := range total {
		if i%len(kinds) == 0 {
			s.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind := kinds[i%len(kinds)]
		s.pause(1)
		faults[kind]()
		counts[kind]++
		struck := time.Now()
		s.moving()
		slowest = max(slowest, time.Since(struck))
		if time.Since(struck) > 10*time.Second {
			s.t.Logf("fault %d, %s: work stood still for %v", i, kind, time.Since(struck))
		}
	}
	endSupply()
	for w := range s.frozen {
		w.signal(syscall.SIGCONT)
	}

	tasks := s.checkStudies(sent, acknowledged)
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		s.t.Logf("%3d × %s", counts[kind], kind)
	}
	s.t.Logf("%d faults, %d studies acknowledged, %d tasks each recorded once; work stood still for at most %v",
		total, len(acknowledged), tasks, slowest.Round(time.Millisecond))
}

// checkStudies holds every stored study against an undisturbed run, and against the
// closed form where there is one. It returns the number of distinct tasks.
func (s *storm) checkStudies(sent map[string]trial, acknowledged []string) (tasks int) {
	for _, name := range acknowledged {
		s.status(name)
	}
	calm := must.Get(client.Open(s.ctx, client.Options{Store: s.t.TempDir(), Create: true, Engine: bothEngines()}))
	defer calm.Close()
	for _, stored := range must.Get(s.List(s.ctx)) {
		trial, status := sent[stored.Name], s.settle(stored.ID)
		if trial.sums != nil {
			s.finish(*trial.sums, stored.ID)
		}
		want := must.Get(calm.Run(s.ctx, trial.undisturbed, client.RunOptions{}))
		want.Work.Seconds = status.Work.Seconds
		if status.State != job.Done || status.Revisions != 1 || status.Progress != want.Progress || status.Work != want.Work {
			s.t.Errorf("%s ended as %+v, %v, and undisturbed as %+v", stored.Name, status, status.Failure, want)
		}
		if !bytes.Equal(bodies(s.deployment, s.Client, status.ID), bodies(s.deployment, calm, want.ID)) {
			s.t.Errorf("the answers of %s differ from an undisturbed run's", stored.Name)
		}
	}
	tasks = must.Get(calm.Verify(s.ctx)).Results
	if recorded := s.audit().Results; recorded != tasks {
		s.t.Errorf("%d results are recorded, for %d distinct tasks", recorded, tasks)
	}
	return tasks
}

func bodies(d *deployment, c *client.Client, id string) (all []byte) {
	for answer, err := range c.Answers(d.ctx, id, 1) {
		all = append(all, must.Get(answer, err).Body...)
	}
	return all
}
