package journal

import (
	"fmt"
	"time"

	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

// maxUnaware is how much time may be spent in calls between looks at what other workers have saved.
const maxUnaware = 100 * time.Millisecond

// simulator implements [job.Simulator] for one model of an account.
type simulator struct {
	*Account
	job.Model
	model  *external.Model
	limits external.Limits
	book   *book
	trust  *trust
	// unaware is the time spent in calls since it last caught up. The account's calling guards it.
	unaware time.Duration
}

func (s *simulator) Derivatives() (job.Derivatives, error) {
	offered, err := s.model.Derivatives(s.ctx, s.limits)
	return offered, s.noting(err)
}

func (s *simulator) Journal() job.Hash { return s.book.id }

func (s *simulator) Call(calls ...job.Call) ([][]float64, error) {
	if len(calls) == 1 {
		output, err := s.call(keyOf(calls[0]), calls[0])
		return [][]float64{output}, s.noting(err)
	}
	outputs, err := s.share(calls)
	return outputs, s.noting(err)
}

// catchUp learns what other workers have saved, and whether to believe it, unless less
// than some time has been spent in calls since it last did.
func (s *simulator) catchUp(after time.Duration) error {
	s.calling.Lock()
	defer s.calling.Unlock()
	if s.unaware < after {
		return nil
	}
	s.unaware = 0
	if err := s.book.catchUp(s.ctx); err != nil || s.Version != "" {
		return err
	}
	return s.recheck()
}

// call answers from the journal, or else makes the call in this slot.
func (s *simulator) call(k key, call job.Call) ([]float64, error) {
	if err := s.catchUp(maxUnaware); err != nil {
		return nil, err
	}
	s.calling.Lock()
	defer s.calling.Unlock()
	output, claim, err := s.book.find(s.ctx, k)
	if claim == nil && err == nil && call.Outputs > 0 && len(output) != call.Outputs {
		return nil, fmt.Errorf("the model %s has given %d numbers for this input before, and the study expects %d; "+
			"if the model has changed, give it a new version", s.Model, len(output), call.Outputs)
	} else if claim == nil {
		return output, err
	}
	start := time.Now()
	output, calls, err := s.model.Call(s.ctx, call, s.limits)
	took := time.Since(start)
	s.unaware += took
	s.book.settle(k, claim, output)
	if s.charge(calls); err == nil {
		s.enter(s.book, k, call, output, took)
	}
	return output, err
}
