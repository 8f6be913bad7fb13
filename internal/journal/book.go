package journal

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// maxIndexed is how many of a journal's calls a worker can find. Beyond that it forgets the older half.
const maxIndexed = 4 << 20

// book is a worker's view of one journal: where each saved call is. Outcomes are
// fetched a page at a time, so calls that come again in the same order cost little.
type book struct {
	library *Library
	id      job.Hash

	mu    sync.Mutex
	index map[key]place
	// listed holds the numbers of the pages that the coordinator has listed, in order.
	// foreign holds the first few that other workers have saved.
	listed, foreign []uint64
	// recent holds this worker's calls from when they begin until they are saved.
	recent map[key]*pending
	used   time.Time
	// trust is that of each sitting, or of them all under 0 if the model has a version.
	trust map[uint64]*trust

	// reading lets one slot at a time list the new pages, whose numbers begin at unread.
	reading sync.Mutex
	unread  uint64
}

type place struct {
	page uint64
	slot int
}

// pending is a call whose output is set, unless it has failed, before done is closed.
type pending struct {
	output []float64
	done   chan struct{}
}

func newBook(l *Library, id job.Hash) *book {
	return &book{library: l, id: id, index: map[key]place{}, recent: map[key]*pending{}, trust: map[uint64]*trust{}, used: time.Now()}
}

func (b *book) idle() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.recent) > 0 {
		return 0
	}
	return time.Since(b.used)
}

func (b *book) firstUnread() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unread
}

// catchUp learns of the pages that have been saved since it last did.
func (b *book) catchUp(ctx context.Context) error {
	b.reading.Lock()
	defer b.reading.Unlock()
	for {
		pages, err := bus.Pages.Call(ctx, b.library.caller, bus.PageRef{Journal: b.id, Number: b.unread})
		b.mu.Lock()
		b.used = time.Now()
		for _, page := range pages {
			b.listed, b.unread = append(b.listed, page.Number), page.Number+1
			if k := key(page.Keys); len(b.foreign) < samples && b.recent[k] == nil && b.index[k].page != page.Number {
				b.foreign = append(b.foreign, page.Number)
			}
			b.note(page.Number, page.Keys)
		}
		b.mu.Unlock()
		if len(pages) == 0 {
			return err
		}
	}
}

// note indexes a saved page. The caller holds mu.
func (b *book) note(page uint64, keys []byte) {
	if len(b.index) >= maxIndexed && len(b.listed) > 0 {
		b.listed = b.listed[len(b.listed)/2:]
		maps.DeleteFunc(b.index, func(_ key, p place) bool { return p.page < b.listed[0] })
	}
	for slot := range len(keys) / job.KeySize {
		b.index[key(keys[slot*job.KeySize:])] = place{page, slot}
	}
}

// saved moves a draft's calls from the recent ones to the index.
func (b *book) saved(d *draft, page uint64) {
	b.library.keep(bus.PageRef{Journal: b.id, Number: page}, d.entries)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = time.Now()
	b.note(page, d.keys)
	for k := range slices.Chunk(d.keys, job.KeySize) {
		delete(b.recent, key(k))
	}
}

func (l *Library) keep(page bus.PageRef, entries []entry) {
	size := 0
	for _, e := range entries {
		size += e.size()
	}
	l.pages.Put(page, entries, size)
	l.pages.Trim(page)
}

// read returns a page's entries, or none if it has been lost.
func (b *book) read(ctx context.Context, number uint64) (entries []entry, _ error) {
	page := bus.PageRef{Journal: b.id, Number: number}
	if entries, found := b.library.pages.Get(page); found {
		return entries, nil
	}
	body, err := bus.PageBody.Call(ctx, b.library.caller, page)
	if err == nil && len(body) > 0 {
		err = decoder.Unmarshal(body, &entries)
	}
	if err != nil {
		return nil, err
	}
	b.library.keep(page, entries)
	return entries, nil
}

// knows reports whether a call has probably been made, or is being made here.
func (b *book) knows(k key) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, saved := b.index[k]
	return saved || b.recent[k] != nil
}

// find returns a call's outcome, waiting if another slot is making the call. If there is
// none, it returns a claim instead, and the caller must make the call and settle that.
func (b *book) find(ctx context.Context, k key) (output []float64, claim *pending, _ error) {
	for {
		b.mu.Lock()
		p, saved := b.index[k]
		other := b.recent[k]
		if !saved && other == nil {
			claim = &pending{done: make(chan struct{})}
			b.recent[k] = claim
		}
		b.mu.Unlock()

		switch {
		case claim != nil:
			return nil, claim, nil
		case other != nil:
			select {
			case <-other.done:
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
			if other.output != nil {
				return other.output, nil, nil
			}
		default:
			entries, err := b.read(ctx, p.page)
			if err != nil {
				return nil, nil, err
			} else if p.slot < len(entries) {
				return entries[p.slot].Output, nil, nil
			}
			b.mu.Lock()
			delete(b.index, k)
			b.mu.Unlock()
		}
	}
}

// settle ends a claim with the call's outcome, or with nil if it failed.
func (b *book) settle(k key, claim *pending, output []float64) {
	if claim.output = output; output == nil {
		b.mu.Lock()
		delete(b.recent, k)
		b.mu.Unlock()
	}
	close(claim.done)
}
