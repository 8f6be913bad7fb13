package analysis

import (
	"errors"

	"github.com/fxamacker/cbor/v2"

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

// explain meets a task's fault again in the whole study, where it has a place.
func (p *plan) explain(point int, result []byte) error {
	var f fault
	if err := cbor.Unmarshal(result[1:], &f); err != nil {
		return err
	}
	parsed, err := p.parsed()
	if err != nil {
		return err
	}
	m, err := checkPoint(p.study, parsed, point)
	switch {
	case err != nil:
	case f.At != nil:
		err = constraints.Explain(m, &formula.UndefinedError{Variables: m.Graph.Domain(), At: f.At})
	default:
		err = p.study.Place.Errorf("%s", f.Cause)
	}
	return job.Invalidf("%v", atPoint(p.study, point, err))
}
