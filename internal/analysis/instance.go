package analysis

import (
	"sync"

	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
)

// An instance is one point of a study, compiled on demand in either form. It
// serves one goroutine.
type instance struct {
	*model.Parsed
	// at holds the point's value on each axis of the sweep.
	at []float64
	// model returns the scalar form, which only a small study has.
	model func() (*model.Model, error)
	// joint returns the array form.
	joint func() (*model.Joint, error)
	// divided returns the form for bounds on fields and vectors, or nil if the scalar form serves.
	divided func() (*marginal.Study, error)
}

func newInstance(parsed *model.Parsed, at []float64) *instance {
	in := &instance{
		Parsed: parsed, at: at,
		model: sync.OnceValues(func() (*model.Model, error) { return parsed.CompileAt(at) }),
		joint: sync.OnceValues(func() (*model.Joint, error) { return parsed.Joint(at) }),
	}
	in.divided = sync.OnceValues(func() (*marginal.Study, error) { return divide(in) })
	return in
}

// onModel makes a check of an instance from one of its scalar form.
func onModel(check func(*model.Model) error) func(*instance) error {
	return func(in *instance) error {
		m, err := in.model()
		if err != nil {
			return err
		}
		return check(m)
	}
}
