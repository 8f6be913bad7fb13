package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

const (
	maxProblems = 1024
	// problemLife is how long a prepared problem is kept after its last use. It may hold
	// a factorisation, so crowdedLife applies while the heap is larger than the cache.
	problemLife = 5 * time.Minute
	crowdedLife = 5 * time.Second
)

// problems keeps prepared problems, so that each is prepared once.
type problems struct {
	mu      sync.Mutex
	entries map[bus.Problem]*preparation
}

type preparation struct {
	// problems.mu guards these. users counts the bundles at work on it, and common
	// holds the bulk that all its tasks have begun with, which it may be holding on to.
	users  int
	used   time.Time
	common []job.Hash

	mu      sync.Mutex
	problem job.Problem
}

// take returns a problem's entry, for a task with some bulk. Pass it to leave afterwards.
func (p *problems) take(key bus.Problem, bulk []job.Hash) *preparation {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.entries[key]
	if entry == nil {
		if p.entries == nil || len(p.entries) >= maxProblems {
			p.entries = map[bus.Problem]*preparation{}
		}
		entry = &preparation{common: bulk}
		p.entries[key] = entry
	}
	for i, hash := range entry.common {
		if i == len(bulk) || bulk[i] != hash {
			entry.common = entry.common[:i]
			break
		}
	}
	entry.users++
	return entry
}

func (p *problems) leave(entry *preparation) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry.users--
	entry.used = time.Now()
}

// forget drops the problems that would keep some blobs in memory.
func (p *problems) forget(blobs []job.Hash) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, hash := range blobs {
		maps.DeleteFunc(p.entries, func(_ bus.Problem, entry *preparation) bool { return slices.Contains(entry.common, hash) })
	}
}

func (p *problems) forgetUnused() {
	life := problemLife
	if machine.Heap() > float64(cacheSize()) {
		life = crowdedLife
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.entries, func(_ bus.Problem, entry *preparation) bool { return entry.users == 0 && time.Since(entry.used) > life })
}

// prepare returns an entry's problem, fetching it if it is new.
func (b *bundle) prepare(ctx context.Context, entry *preparation, key bus.Problem) (job.Problem, error) {
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.problem != nil {
		return entry.problem, nil
	}
	kernel := b.Engine.Kernels[key.Kind]
	if kernel == nil {
		return nil, fmt.Errorf("worker %s cannot run tasks of kind %q", b.Name, key.Kind)
	}
	data, err := b.blob(ctx, key.Blob)
	if err != nil {
		return nil, err
	}
	problem, err := kernel(data)
	if err == nil {
		entry.problem = problem
	}
	return problem, err
}
