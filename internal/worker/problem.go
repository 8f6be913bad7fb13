package worker

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	maxProblems = 1024
	// problemLife is how long a prepared problem is kept after its last use.
	problemLife = 5 * time.Minute
)

// problems keeps prepared problems, so that each is fetched and prepared once.
type problems struct {
	mu      sync.Mutex
	entries map[bus.Problem]*preparation
}

type preparation struct {
	used time.Time // guarded by problems.mu

	mu      sync.Mutex
	problem job.Problem
}

func (p *problems) entry(key bus.Problem) *preparation {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry := p.entries[key]
	if entry == nil {
		if p.entries == nil || len(p.entries) >= maxProblems {
			p.entries = map[bus.Problem]*preparation{}
		}
		entry = &preparation{}
		p.entries[key] = entry
	}
	entry.used = time.Now()
	return entry
}

func (p *problems) forgetUnused() {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.entries, func(_ bus.Problem, entry *preparation) bool { return time.Since(entry.used) > problemLife })
}

// problem returns a prepared problem, fetching it if it is new.
func (b *bundle) problem(ctx context.Context, key bus.Problem) (job.Problem, error) {
	entry := b.problems.entry(key)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.problem != nil {
		return entry.problem, nil
	}
	kernel := b.Engine.Kernels[key.Kind]
	if kernel == nil {
		return nil, fmt.Errorf("worker %s cannot run tasks of kind %q", b.Name, key.Kind)
	}
	data, err := b.fetch(ctx, bus.FetchRequest{Bundle: b.offer.Bundle, Blob: key.Blob})
	if err != nil || job.NewBlob(data).Hash != key.Blob {
		return nil, errInterrupted
	}
	problem, err := kernel(data)
	if err == nil {
		entry.problem = problem
	}
	return problem, err
}
