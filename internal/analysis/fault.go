package analysis

import (
	"errors"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// fault is an error in the study that a task has met. A task knows neither the
// names nor the places of the study's entries, so it returns the fault as its
// result, and the plan puts it in the user's terms.
type fault struct {
	Cause string `cbor:"1,keyasint"`
	// At is the point at which a formula is undefined, if that is the cause.
	At []float64 `cbor:"2,keyasint,omitempty"`
}

// faultMark begins a result that is a fault. No CBOR value begins with it.
const faultMark = 0xff

// faultResult returns err as a task's result, or nil if the study is not at fault.
func faultResult(err error) []byte {
	var f fault
	if undefined, ok := errors.AsType[*formula.UndefinedError](err); ok {
		f.At = undefined.At
	} else if _, ok := errors.AsType[*study.Error](err); !ok {
		return nil
	}
	f.Cause = err.Error()
	return append([]byte{faultMark}, encode(f)...)
}

func isFault(result []byte) bool { return len(result) > 0 && result[0] == faultMark }

// valueOf returns a result, or nil if it is a fault.
func valueOf(result []byte) []byte {
	if isFault(result) {
		return nil
	}
	return result
}

func (f *fault) Error() string { return f.Cause }

// storedFault returns the [*fault] in a result that is one.
func storedFault(result []byte) error {
	f := new(fault)
	if err := decode(result[1:], f); err != nil {
		return err
	}
	return f
}

// explain puts an error that a point has met in the user's terms. It meets a task's
// fault again in the whole study, where that has a place.
func (p *plan) explain(point int, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		err = p.locate(point, f)
	}
	if _, ok := errors.AsType[*study.Error](err); ok {
		return job.Invalidf("%v", atPoint(p.study, point, err))
	}
	return err
}

func (p *plan) locate(point int, f *fault) error {
	parsed, err := p.parsed()
	if err != nil {
		return err
	}
	in := newInstance(parsed, p.study.Sweep.At(point))
	if err := checkInstance(analysesOf(p.study), in); err != nil {
		return err
	}
	if f.At != nil {
		if m, err := in.model(); err == nil {
			return constraints.Explain(m, &formula.UndefinedError{Variables: m.Graph.Domain(), At: f.At})
		}
	}
	return p.study.Place.Errorf("%s", f.Cause)
}
