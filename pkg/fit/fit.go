// Package fit estimates the unknowns of a study: by least squares or maximum likelihood,
// with regularisation, or as the mode of the posterior. It also says how well the data
// determine them.
package fit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/minimise"
	"github.com/bip/bip/pkg/solver/resume"
	"github.com/bip/bip/pkg/study"
)

// fitter is one fit in progress.
type fitter struct {
	Options
	joint *model.Joint
	*view
	// problem has the ranges and constraints, and whichever objective is being minimised.
	problem minimise.Problem
	// data holds the residuals of the lines that have a centre. gaussian reports that their
	// squares are the whole likelihood, up to a common sd.
	data     *squares
	gaussian bool
	// unknownSDs counts the lines that leave their sd unknown.
	unknownSDs int
	// rough is set while solutions only serve to choose alpha, and so need fewer digits and no errors.
	rough bool
	// exhausted reports that the budget ran out before the rule had made its choice.
	exhausted bool
	result    *Result
}

// Check returns the error that [Solve] would, as far as it can be known without work.
func Check(j *model.Joint, o Options) error {
	f, err := prepare(j, o)
	if err == nil && len(j.Study.Models) == 0 { // A product with a large model is work.
		err = f.checkDefined()
	}
	if err == nil && f.Method == Landweber && f.Step > 0 {
		if a := f.linearised(f.data, f.firstStart()).a; operator.Cost(a) <= 1e6 {
			_, err = f.checkedStep(a)
		}
	}
	return err
}

// Solve fits a study. A fault of the study is a [*study.Error], which a [*ConflictError] may wrap.
func Solve(ctx context.Context, j *model.Joint, o Options) (*Result, error) {
	f, err := prepare(j, o)
	if err == nil {
		err = f.checkDefined()
	}
	if err != nil {
		return nil, err
	}
	// No step that a failed simulator has spoilt may reach a checkpoint.
	pause := f.Trail.Pause
	defer func() { f.Trail.Pause = pause }()
	f.Trail.Pause = func() error {
		if err := cmp.Or(f.Evaluator.Err(), ctx.Err()); err != nil || pause == nil {
			return err
		}
		return pause()
	}
	f.Progress.whole = 1 / float64(1+o.Draws)
	f.Progress.allot(1)
	switch f.Method {
	case Tikhonov:
		err = f.tikhonov()
	case TSVD:
		err = f.truncate()
	case Landweber, Kaczmarz, CGLS:
		err = f.iterate()
	default:
		err = f.maximise(ctx)
	}
	if err == nil && f.redraws() {
		err = f.redraw(ctx)
	}
	if err = cmp.Or(f.Evaluator.Err(), err); err != nil {
		return nil, err
	}
	if f.aside != nil {
		f.notef("No part of what this method fits, and so not estimated: %s.", render.List(f.aside))
		f.expand(f.result)
	}
	return f.result, nil
}

func prepare(j *model.Joint, o Options) (*fitter, error) {
	o.Method, o.Level = cmp.Or(o.Method, LeastSquares), cmp.Or(o.Level, 0.95)
	if o.Evaluator == nil {
		o.Evaluator = j.Evaluator()
	}
	if o.Trail == nil {
		o.Trail = new(resume.Trail)
	}
	if o.Progress == nil {
		o.Progress = new(Progress)
	}
	f := &fitter{Options: o, joint: j, result: newResult(o)}
	o.Progress.fitter, f.problem.Watch = f, o.Progress.watch
	if len(j.Lines) == 0 && o.Method != MAP {
		return nil, f.errorf("there is nothing to fit: the study has no likelihood").Fix("add one, as in likelihood: y ~ normal(a + b*x)")
	}
	if f.view = newView(j, o.Evaluator, f.concerns); f.dim == 0 {
		return nil, f.errorf("there is nothing to fit: the likelihood depends on no unknown").Fix("use the unknowns in it")
	}
	low, high := j.Ranges()
	f.problem.Low, f.problem.High = f.narrow(make([]float64, f.dim), low), f.narrow(make([]float64, f.dim), high)
	if !j.ExactGradients() {
		f.problem.Accuracy = 1e-6
	}
	for _, block := range f.blocks {
		f.problem.Groups = append(f.problem.Groups, block.Len)
	}
	for _, step := range []func() error{f.readLines, f.readSupports, f.checkIntegers, f.checkPriors, f.checkRegulariser, f.checkDraws} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// concerns reports whether the method estimates a block of the model.
func (f *fitter) concerns(block int) bool {
	inLine := func(line model.Line) bool {
		if f.leavesSD(line) {
			return line.Args[0].DependsOn(block)
		}
		return line.LogDensity.DependsOn(block)
	}
	inSupport := func(s model.Support) bool { return s.Event.DependsOn(block) }
	return f.Method == MAP || slices.ContainsFunc(f.joint.Lines, inLine) || slices.ContainsFunc(f.joint.Supports, inSupport)
}

// leavesSD reports whether a line's sd is to come from its residuals. Regularisation has no
// likelihood to maximise, and so also counts an sd that is a formula of unknowns of its own.
func (f *fitter) leavesSD(line model.Line) bool {
	if line.UnknownSD || f.Method.Parameter() == "" || line.Family != "normal" {
		return line.UnknownSD
	}
	sd := line.Args[1]
	return sd.IsScalar() && len(sd.Blocks()) > 0 && !line.Args[0].DependsOn(sd.Blocks()...)
}

// errorf returns a fault at the place of the study's options.
func (f *fitter) errorf(format string, args ...any) *study.Error {
	return cmp.Or(f.joint.Study.Fit.Place, f.joint.Study.Place).Errorf(format, args...)
}

func (f *fitter) notef(format string, args ...any) {
	f.result.Notes = append(f.result.Notes, fmt.Sprintf(format, args...))
}

// rows returns the number of observations, and at least 1.
func (f *fitter) rows() (rows int) {
	for _, line := range f.joint.Lines {
		rows += line.Len
	}
	return max(rows, 1)
}
