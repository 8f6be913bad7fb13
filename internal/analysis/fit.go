package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/resume"
	"github.com/bip/bip/pkg/study"
)

const fitName = "fit"

var fitAnalysis = analysis{
	name:       fitName,
	asked:      func(s *study.Study) bool { return s.Fit.Listed },
	check:      checkFit,
	summary:    fitSummary,
	follow:     followFit,
	newFinding: func() finding { return new(fitFinding) },
	fields:     fitFields,
}

type fitFinding struct {
	Result *fit.Result `cbor:"1,keyasint"`
}

// Fit returns what the fit analysis found, or nil.
func (p *Point) Fit() *fit.Result {
	if found, ok := p.find(fitName).(*fitFinding); ok {
		return found.Result
	}
	return nil
}

func checkFit(in *instance) error {
	j, err := in.joint()
	if err != nil {
		return err
	}
	options, err := fit.OptionsOf(in.Study, in.at)
	if err != nil {
		return err
	}
	return fit.Check(j, options)
}

var methodNames = map[fit.Method]string{
	fit.LeastSquares: "least squares or maximum likelihood", fit.MAP: "the mode of the posterior",
	fit.Tikhonov: "Tikhonov regularisation", fit.TSVD: "truncated singular values",
	fit.Landweber: "Landweber's iteration", fit.Kaczmarz: "Kaczmarz's iteration", fit.CGLS: "conjugate gradients, stopped early",
}

func fitSummary(s *study.Study) string {
	return fmt.Sprintf("An estimate of the unknowns by %s.", methodNames[fit.MethodOf(s)])
}

func followFit(s *study.Study, shared blobs) sequel {
	needed := jointStudy(s)
	needed.Fit, needed.Quantities = s.Fit, s.Quantities
	needed.Fit.Listed = true
	t := shared.operations(needed)
	return func(l *ledger) (finding, error) {
		outcome, err := fitOperation.ask(l, t, struct{}{}).value()
		switch {
		case outcome.Conflict != nil:
			return nil, askProof(l, t, outcome.Conflict)
		case outcome.Result == nil:
			return nil, err
		}
		return &fitFinding{outcome.Result}, err
	}
}

// A fitOutcome is an estimate, or else the names of the constraints that allowed none.
type fitOutcome struct {
	Result   *fit.Result `cbor:"1,keyasint,omitempty"`
	Conflict []string    `cbor:"2,keyasint,omitempty"`
}

var fitOperation = newOperation("fit.estimate", func(w *workspace, _ struct{}) (stepper[fitOutcome], error) {
	j, err := w.joint()
	if err != nil {
		return nil, err
	}
	options, err := fit.OptionsOf(w.Study, w.at)
	return &fitting{joint: j, options: options, progress: new(fit.Progress)}, err
})

// fitting steps a fit, which runs as a coroutine from one of its pauses to the next.
type fitting struct {
	joint   *model.Joint
	options fit.Options
	// saved is where the next coroutine begins.
	saved   fitCheckpoint
	running *fitRun
	// progress outlasts a coroutine that is interrupted.
	progress *fit.Progress
	outcome  *fitOutcome
}

type fitCheckpoint struct {
	Trail       []byte `cbor:"1,keyasint,omitempty"`
	Evaluations int64  `cbor:"2,keyasint,omitempty"`
}

// fitRun is a coroutine of [fit.Solve]. It does not refer to its [fitting], so that it
// can be ended when a worker drops that.
type fitRun struct {
	trail     resume.Trail
	evaluator *model.Evaluator
	// earlier counts the evaluations before it began.
	earlier int64
	next    func() (struct{}, bool)
	cancel  context.CancelFunc
	result  *fit.Result
	err     error
}

var errDropped = errors.New("the fit was dropped")

func (f *fitting) start() error {
	ctx, cancel := context.WithCancel(context.Background())
	r := &fitRun{evaluator: f.joint.Evaluator(), earlier: f.saved.Evaluations, cancel: cancel}
	if f.saved.Trail != nil {
		if err := r.trail.UnmarshalBinary(f.saved.Trail); err != nil {
			return err
		}
	}
	joint, options := f.joint, f.options
	options.Trail, options.Progress, options.Evaluator = &r.trail, f.progress, r.evaluator
	var stop func()
	r.next, stop = iter.Pull(func(yield func(struct{}) bool) {
		r.trail.Pause = func() error {
			if !yield(struct{}{}) {
				return errDropped
			}
			return nil
		}
		r.result, r.err = fit.Solve(ctx, joint, options)
	})
	runtime.AddCleanup(f, func(stop func()) { stop() }, stop)
	f.running = r
	return nil
}

func (f *fitting) Step(ctx context.Context) (done bool, err error) {
	if f.running == nil {
		if err := f.start(); err != nil {
			return false, err
		}
	}
	r := f.running
	stop := context.AfterFunc(ctx, r.cancel)
	_, paused := r.next()
	interrupted := !stop()
	if conflict, ok := errors.AsType[*fit.ConflictError](r.err); ok {
		f.outcome = &fitOutcome{Conflict: conflict.Names}
		return true, nil
	}
	if !paused && r.err == nil {
		f.outcome = &fitOutcome{Result: r.result}
		return true, nil
	}
	// An external call that fails in mid-step spoils the trail, so there each sound state is saved.
	if external := len(f.joint.Externals) > 0; external && paused || !external && interrupted {
		err = f.save()
	}
	if paused && !interrupted {
		return false, err
	}
	f.running = nil
	return false, cmp.Or(err, ctx.Err(), r.err)
}

func (f *fitting) save() (err error) {
	f.saved.Evaluations = f.Evaluations()
	f.saved.Trail, err = f.running.trail.MarshalBinary()
	return err
}

func (f *fitting) MarshalBinary() (_ []byte, err error) {
	if f.running != nil {
		err = f.save()
	}
	return encode(f.saved), err
}

func (f *fitting) UnmarshalBinary(data []byte) error { return decode(data, &f.saved) }

func (f *fitting) Progress() float64 { return f.progress.Share }

func (f *fitting) Result() (fitOutcome, bool) {
	if f.outcome != nil {
		return *f.outcome, true
	}
	soFar := f.progress.SoFar()
	return fitOutcome{Result: soFar}, soFar != nil
}

func (f *fitting) Evaluations() int64 {
	if f.running == nil {
		return f.saved.Evaluations
	}
	return f.running.earlier + int64(f.running.evaluator.Evaluations)
}
