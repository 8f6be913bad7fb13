// Package journal stands between a worker's tasks and its external models. It answers
// a call from the model's journal of saved evaluations if it can, shares the other calls
// among idle slots, and saves what they give.
package journal

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/cache"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

const (
	// pageCache is how many bytes of pages a worker keeps.
	pageCache = 64 << 20
	// idleLife is how long a journal's index and a command's process are kept without use.
	idleLife = 10 * time.Minute
)

// Library holds what the slots of one worker share.
type Library struct {
	caller bus.Caller
	// lasting bounds the attempts to save evaluations, which outlast their task.
	lasting context.Context
	// Offered names the models.
	Offered []job.Model
	models  []*external.Model
	pages   *cache.Cache[bus.PageRef, []entry]

	mu    sync.Mutex
	books map[job.Hash]*book
}

// NewLibrary starts nothing until it is called on. caller must keep trying until its context ends.
func NewLibrary(lasting context.Context, caller bus.Caller, offers []external.Offer) *Library {
	l := &Library{caller: caller, lasting: lasting, pages: cache.New[bus.PageRef, []entry](pageCache), books: map[job.Hash]*book{}}
	l.Offered = external.Models(offers)
	for _, offer := range offers {
		l.models = append(l.models, external.Open(offer))
	}
	return l
}

func (l *Library) book(id job.Hash) *book {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.books[id] == nil {
		l.books[id] = newBook(l, id)
	}
	return l.books[id]
}

// Tidy lets go of what has not been used for a while.
func (l *Library) Tidy() {
	for _, model := range l.models {
		model.CloseIdle(idleLife)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.books, func(_ job.Hash, b *book) bool { return b.idle() > idleLife })
}

// Close ends the models' processes, once no call is under way.
func (l *Library) Close() {
	for _, model := range l.models {
		model.Close()
	}
}
