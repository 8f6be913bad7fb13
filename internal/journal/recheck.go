package journal

import (
	"errors"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/external"
)

// ErrChanged says that a model no longer gives what its journal holds. The coordinator
// has been told, and the task is no longer wanted.
var ErrChanged = errors.New("the model has changed")

// rounding is the relative difference that is put down to the order of a sum or to another CPU.
const rounding = 1e-12

// trust is what a worker knows of a model in one sitting.
type trust struct {
	// since is when it began. A process from before may be running an older program.
	since time.Time

	mu sync.Mutex
	// first says that the journal was empty then.
	first, checked, changed bool
}

func (b *book) trustIn(sitting uint64) *trust {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.trust[sitting] == nil {
		b.trust[sitting] = &trust{since: time.Now()}
	}
	return b.trust[sitting]
}

// recheck makes a few saved calls again, once for each sitting. If there are none at
// first, it is left until another worker has saved some.
func (s *simulator) recheck() error {
	t := s.trust
	t.mu.Lock()
	defer t.mu.Unlock()
	s.book.mu.Lock()
	pages := s.book.listed
	if t.first = t.first || len(pages) == 0; t.first {
		pages = s.book.foreign
	}
	s.book.mu.Unlock()
	if !t.checked && len(pages) > 0 {
		same, err := s.agrees(pages)
		if err != nil {
			return err
		}
		t.checked, t.changed = true, !same
	}
	if !t.changed {
		return nil
	}
	_, err := bus.Changed.Call(s.ctx, s.caller, bus.ChangeReport{Sitting: s.sitting, Model: s.Model})
	return errors.Join(ErrChanged, err)
}

func (s *simulator) agrees(pages []uint64) (bool, error) {
	var candidates []entry
	for _, page := range spread(pages) {
		entries, err := s.book.read(s.ctx, page)
		if err != nil {
			return false, err
		}
		candidates = append(candidates, slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.Input == nil })...)
	}
	for _, sample := range spread(candidates) {
		output, calls, err := s.model.Call(s.ctx, sample.call(), s.limits)
		s.charge(calls)
		if errors.Is(err, external.ErrNoDerivative) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if !floats.EqualFunc(output, sample.Output, func(a, b float64) bool { return scalar.EqualWithinRel(a, b, rounding) }) {
			return false, nil
		}
	}
	return true, nil
}

// spread picks as many values as there are to be samples, evenly from the first to the last.
func spread[T any](values []T) (picked []T) {
	if len(values) <= samples {
		return values
	}
	for i := range samples {
		picked = append(picked, values[i*(len(values)-1)/(samples-1)])
	}
	return picked
}
