package analysis

import (
	"context"
	"encoding"
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/job"
)

// operationKind is the kind of the tasks of every [operation]. Having one kind lets
// operations on the same template share a worker's parsed study and its memos.
const operationKind = "operation"

// An operation is a typed task of a [sequel]: a pure function of one point of a
// template's study, a small In and any bulk. In and Out travel as CBOR.
//
// Declare it as a package variable, and call [operation.ask] from the sequel:
//
//	var solveOperation = newStep("fit.solve", func(ctx context.Context, w *workspace, in options) (*result, error) { ... })
//
//	reply := solveOperation.ask(l, t, options{...})
//	if !reply.done {
//		return bestSoFar, nil // The sequel is run again once the task has ended.
//	}
//	found, err := reply.value()
//
// A [*study.Error] from an operation is the study's fault, and is stored. Any other
// error fails the point until it is resumed.
type operation[In, Out any] struct{ name string }

// A stepper is an operation in progress. Its binary form is its checkpoint, which is
// restored into a stepper that has just begun.
type stepper[Out any] interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
	// Step is as for [job.Run].
	Step(ctx context.Context) (done bool, err error)
	// Result returns the result, or the best so far if there is one that is worth
	// sending with each checkpoint.
	Result() (out Out, ok bool)
	Progress() float64
	Evaluations() int64
}

// operations holds what begins or resumes each operation, by name.
var operations = map[string]func(w *workspace, in, checkpoint []byte) (job.Run, error){}

// newOperation registers an operation that takes many steps.
func newOperation[In, Out any](name string, begin func(*workspace, In) (stepper[Out], error)) operation[In, Out] {
	operations[name] = func(w *workspace, encoded, checkpoint []byte) (job.Run, error) {
		var in In
		if err := decode(encoded, &in); err != nil {
			return nil, err
		}
		s, err := begin(w, in)
		if err == nil && len(checkpoint) > 0 {
			err = s.UnmarshalBinary(checkpoint)
		}
		return &operationRun[Out]{stepper: s}, err
	}
	return operation[In, Out]{name}
}

// newStep registers an operation that is one step, and so has nothing to checkpoint.
// It may count its work in [workspace.evaluations].
func newStep[In, Out any](name string, do func(context.Context, *workspace, In) (Out, error)) operation[In, Out] {
	return newOperation(name, func(w *workspace, in In) (stepper[Out], error) {
		return &oneStep[Out]{w: w, do: func(ctx context.Context) (Out, error) { return do(ctx, w, in) }}, nil
	})
}

type oneStep[Out any] struct {
	w    *workspace
	do   func(context.Context) (Out, error)
	out  Out
	done bool
}

func (s *oneStep[Out]) Step(ctx context.Context) (_ bool, err error) {
	s.out, err = s.do(ctx)
	s.done = err == nil
	return s.done, err
}

func (s *oneStep[Out]) Result() (Out, bool)          { return s.out, s.done }
func (*oneStep[Out]) MarshalBinary() ([]byte, error) { return nil, nil }
func (*oneStep[Out]) UnmarshalBinary([]byte) error   { return nil }
func (*oneStep[Out]) Progress() float64              { return 0 }
func (s *oneStep[Out]) Evaluations() int64           { return s.w.evaluations }

// The first byte of an operation's result, unless that is [faultMark].
const (
	partialMark = iota
	finalMark
)

// operationRun implements [job.Run].
type operationRun[Out any] struct {
	stepper[Out]
	done bool
}

func (r *operationRun[Out]) Step(ctx context.Context) (_ bool, err error) {
	r.done, err = r.stepper.Step(ctx)
	return r.done, err
}

func (r *operationRun[Out]) Checkpoint() ([]byte, error) { return r.MarshalBinary() }

func (r *operationRun[Out]) Result() ([]byte, error) {
	switch out, ok := r.stepper.Result(); {
	case r.done:
		return appendEncoded([]byte{finalMark}, out), nil
	case ok:
		return appendEncoded([]byte{partialMark}, out), nil
	}
	return nil, nil
}

// operationHead leads the input of an operation's task.
type operationHead struct {
	Name string `cbor:"1,keyasint"`
	In   []byte `cbor:"2,keyasint"`
	// Beside is the input of a second template's task.
	Beside []byte `cbor:"3,keyasint,omitempty"`
}

func beginOperation(w *workspace, head, _, checkpoint []byte) (job.Run, error) {
	var h operationHead
	if err := decode(head, &h); err != nil {
		return nil, err
	}
	if operations[h.Name] == nil {
		return nil, fmt.Errorf("this version has no operation %q", h.Name)
	}
	if h.Beside != nil {
		if err := w.openBeside(h.Beside); err != nil {
			return nil, err
		}
	}
	return operations[h.Name](w, h.In, checkpoint)
}

// A reply is what is known so far of an operation's result. It is decoded only on
// request, since a sequel is replayed often and a result may be large.
type reply[Out any] struct {
	// encoded is nil while there is not even a best result so far.
	encoded []byte
	done    bool
}

// value decodes the result or the best so far. It is zero if there is none.
func (r reply[Out]) value() (out Out, err error) {
	if r.encoded != nil {
		err = decode(r.encoded, &out)
	}
	return out, err
}

// ask returns what the operation gives on a template. If that is not yet done, its
// task is part of the next stage, with all else that the sequel asks for in this run.
// bulk names what earlier tasks have kept, which this one finds in [workspace.bulk].
func (o operation[In, Out]) ask(l *ledger, t *template, in In, bulk ...job.Hash) reply[Out] {
	return o.askBeside(l, t, nil, in, bulk...)
}

// askBeside is ask for an operation that finds a second study, unless that is nil, in [workspace.beside].
func (o operation[In, Out]) askBeside(l *ledger, t, beside *template, in In, bulk ...job.Hash) reply[Out] {
	type key struct {
		t, beside      *template
		name, in, bulk string
	}
	head := operationHead{Name: o.name, In: encode(in)}
	r, _ := ask(l, key{t, beside, o.name, string(head.In), string(encode(bulk))}, func() request[reply[Out]] {
		return request[reply[Out]]{count: 1, read: readReply[Out], tasks: func() []job.Task {
			var more []*job.Blob
			if beside != nil {
				head.Beside, more = beside.task(l.at).Input, append([]*job.Blob{beside.problem}, beside.lists...)
			}
			task := t.taskWith(encode(head), l.at)
			task.Bulk = slices.Concat(task.Bulk, more, stored(bulk))
			return []job.Task{task}
		}}
	})
	return r
}

func stored(hashes []job.Hash) (blobs []*job.Blob) {
	for _, hash := range hashes {
		blobs = append(blobs, job.Stored(hash))
	}
	return blobs
}

func readReply[Out any](results [][]byte) (reply[Out], error) {
	switch result := results[0]; {
	case len(result) == 0:
		return reply[Out]{}, nil
	case isFault(result):
		return reply[Out]{}, storedFault(result)
	default:
		return reply[Out]{result[1:], result[0] == finalMark}, nil
	}
}
