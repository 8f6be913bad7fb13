package journal

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	// A batch asks for idle slots once it has taken firstAsk, and then ever less often, up to lastAsk.
	firstAsk = 5 * time.Millisecond
	lastAsk  = 500 * time.Millisecond
	// maxErrand is how many numbers of input an errand may hold, unless it is one call.
	maxErrand = 1 << 20
)

// errand is some calls that a task has passed on to another slot.
type errand struct {
	Model job.Model
	Calls []job.Call
}

// RunErrand makes the calls that another task has passed on, and returns their outcomes.
func (a *Account) RunErrand(encoded []byte) ([]byte, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	var e errand
	if err := decoder.Unmarshal(encoded, &e); err != nil {
		return nil, err
	}
	s, outputs := a.Simulators[e.Model].(*simulator), make([][]float64, len(e.Calls))
	for i, call := range e.Calls {
		var err error
		if outputs[i], err = s.call(keyOf(call), call); err != nil {
			return nil, err
		}
	}
	return encode(outputs), nil
}

// batch is a list of calls in progress. The task's own slot takes them one at a time from
// the front, and each idle slot takes a share of what is left from the back.
type batch struct {
	*simulator
	calls   []job.Call
	outputs [][]float64

	mu sync.Mutex
	// left holds the places of the calls that nobody is making.
	left []int
	// errands counts those under way, helped says that one has succeeded, and returned
	// signals the end of one.
	errands  int
	helped   bool
	returned sync.Cond
	failure  error
}

// share makes each different call once.
func (s *simulator) share(calls []job.Call) ([][]float64, error) {
	b := &batch{simulator: s, calls: calls, outputs: make([][]float64, len(calls))}
	b.returned.L = &b.mu
	keys, first := make([]key, len(calls)), map[key]int{}
	for i, call := range calls {
		keys[i] = keyOf(call)
		if _, repeated := first[keys[i]]; !repeated {
			if first[keys[i]] = i; !s.book.knows(keys[i]) {
				b.left = append(b.left, i)
			}
		}
	}
	if err := b.run(keys); err != nil {
		return nil, err
	}
	if b.helped { // what the helpers have saved may be asked for again
		if err := s.catchUp(0); err != nil {
			return nil, err
		}
	}
	for i, k := range keys {
		if b.outputs[i] = b.outputs[first[k]]; b.outputs[i] == nil {
			var err error
			if b.outputs[i], err = s.call(k, calls[i]); err != nil {
				return nil, err
			}
		}
	}
	return b.outputs, nil
}

// run makes the calls that are left.
func (b *batch) run(keys []key) error {
	ctx, stop := context.WithCancel(b.ctx)
	defer stop()
	defer time.AfterFunc(firstAsk, func() { b.recruit(ctx) }).Stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.failure == nil && (len(b.left) > 0 || b.errands > 0) {
		if len(b.left) == 0 {
			b.returned.Wait()
			continue
		}
		i := b.left[0]
		b.left = b.left[1:]
		b.mu.Unlock()
		output, err := b.call(keys[i], b.calls[i])
		b.mu.Lock()
		b.outputs[i], b.failure = output, cmp.Or(b.failure, err)
	}
	return b.failure
}

// recruit hands shares to idle slots until ctx ends. Half of what is left is kept back,
// for the slots that turn out to be quickest.
func (b *batch) recruit(ctx context.Context) {
	for pause := firstAsk; ctx.Err() == nil; pause = min(2*pause, lastAsk) {
		spare, _ := bus.Spare.Call(ctx, b.caller, b.bundle) // only the end of ctx is an error
		b.mu.Lock()
		slots := 1 + b.errands + spare
		for ; spare > 0 && len(b.left) > 0; spare-- {
			b.errands++
			share := b.takeShare(slots)
			go b.delegate(ctx, share)
		}
		b.mu.Unlock()
		bus.Sleep(ctx, pause)
	}
}

// takeShare removes one slot's share from what is left. The caller holds mu.
func (b *batch) takeShare(slots int) []int {
	count := max(1, min(len(b.left)/(2*slots), maxErrand/max(1, len(b.calls[b.left[0]].Input))))
	rest := len(b.left) - count
	share := b.left[rest:]
	b.left = b.left[:rest:rest]
	return share
}

// delegate has other slots make a share of the calls, and further shares while they will.
func (b *batch) delegate(ctx context.Context, share []int) {
	for share != nil {
		outputs, err := b.sendErrand(ctx, share)
		b.mu.Lock()
		b.failure = cmp.Or(b.failure, err)
		for i, output := range outputs {
			b.outputs[share[i]] = output
		}
		if b.helped = b.helped || outputs != nil; outputs == nil {
			b.left = append(b.left, share...)
		}
		if share = nil; outputs != nil && len(b.left) > 0 && ctx.Err() == nil {
			share = b.takeShare(1 + b.errands)
		} else {
			b.errands--
		}
		b.returned.Broadcast()
		b.mu.Unlock()
	}
}

// sendErrand returns no outputs if no slot has made the calls.
func (b *batch) sendErrand(ctx context.Context, share []int) (outputs [][]float64, _ error) {
	e := errand{Model: b.Model}
	b.mu.Lock()
	if b.failure == nil { // otherwise the calls may be their task's again
		for _, i := range share {
			e.Calls = append(e.Calls, b.calls[i])
		}
	}
	request := bus.DelegateRequest{Bundle: b.bundle, Calls: encode(e)}
	b.mu.Unlock()
	if e.Calls == nil {
		return nil, nil
	}
	reply, err := bus.Delegate.Call(ctx, b.caller, request)
	switch {
	case err != nil:
		return nil, err
	case reply.Failure != nil:
		return nil, reply.Failure
	case len(reply.Outputs) == 0:
		return nil, nil
	}
	if err := decoder.Unmarshal(reply.Outputs, &outputs); err != nil || len(outputs) != len(share) {
		return nil, fmt.Errorf("another worker sent unreadable outcomes of the model %s", b.Model)
	}
	return outputs, nil
}
