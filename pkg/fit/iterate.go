package fit

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/regularise"
)

// landweberStep returns the step on the weighted problem. The study's own is on the model
// as written, where all rows have the same noise.
func (f *fitter) landweberStep(norm float64) (float64, error) {
	variance := f.data.sd * f.data.sd
	limit := 2 / (norm * norm * variance)
	if norm == 0 {
		return 0, f.explain(regularise.ErrNoSignal)
	}
	if f.Step >= limit {
		return 0, f.errorf("Landweber's iteration diverges with a step of %g", f.Step).Fix("give one below %.4g, or leave it out for half of that", limit)
	}
	f.result.Step = cmp.Or(f.Step, limit/2)
	return f.result.Step * variance, nil
}

// checkedStep is landweberStep for a model. A bound on its norm is enough to accept most steps that a study gives.
func (f *fitter) checkedStep(a operator.Linear) (float64, error) {
	if f.Step > 0 {
		if step, err := f.landweberStep(operator.NormBound(a)); err == nil {
			return step, nil
		}
	}
	return f.landweberStep(operator.Norm(a))
}

// filterLandweber takes Landweber's iterations in closed form.
func (f *fitter) filterLandweber(spectrum *regularise.Spectrum) error {
	step, err := f.landweberStep(spectrum.Values[0])
	if err != nil {
		return err
	}
	choice := regularise.Choice{Point: regularise.Point{Amount: f.Amount}}
	if f.Rule == "" {
		choice.Curve = spectrum.StopCurve(int(f.Amount), step)
	} else if choice, err = spectrum.ChooseStop(f.Rule, cmp.Or(f.Budget, mostIterations), step); err != nil {
		return f.explain(err)
	}
	filter := regularise.Stopped(int(choice.Amount), step)
	f.reportFilter(spectrum, filter, choice, spectrum.Solve(filter))
	return nil
}

// iteration returns the method's steps on a linear problem.
func (f *fitter) iteration(a operator.Linear) (regularise.Iteration, error) {
	var low, high []float64
	if f.ranged() {
		low, high = f.problem.Low, f.problem.High
	}
	switch f.Method {
	case Landweber:
		step, err := f.checkedStep(a)
		return regularise.Landweber(a, step, low, high), err
	case Kaczmarz:
		if err := machine.Need(24*operator.Entries(a), fmt.Sprintf("the %d rows of the model, for Kaczmarz's method", f.rows())); err != nil {
			return regularise.Iteration{}, err
		}
		f.result.Step = cmp.Or(f.Step, 1)
		return regularise.Kaczmarz(a, f.result.Step, low, high), nil
	}
	return regularise.CGLS(a), nil
}

func (f *fitter) iterate() error {
	problem := f.linearised(f.data, f.firstStart())
	m, n := problem.a.Dims()
	small := isSmall(problem.a)
	if f.Method == Landweber && !f.ranged() && (small || f.Rule != "" || f.Amount > 200) {
		spectrum, err := f.decompose(problem, small || f.Rule != "")
		if err != nil {
			return err
		}
		if spectrum != nil {
			return f.filterLandweber(spectrum)
		}
	} else if small && !f.Brief {
		if err := f.diagnose(f.firstStart(), nil, nil); err != nil {
			return err
		}
	}
	it, err := f.iteration(problem.a)
	if err != nil {
		return err
	}
	choice := regularise.Choice{Point: regularise.Point{Amount: f.Amount}}
	if it.Watch = f.Progress.watch; f.Rule != "" {
		f.Progress.allot(0.8)
		if choice, err = it.Choose(f.Trail, f.Rule, problem.b, cmp.Or(f.Budget, 5000), f.joint.Study.Seed); err != nil {
			return f.explainChoice(choice, err)
		}
	}
	steps := int(choice.Amount)
	f.Progress.allot(1)
	var x []float64
	var curve []regularise.Point
	if f.Method == Landweber && it.Linear {
		x, curve, err = regularise.Leap(f.Trail, problem.a, problem.b, steps, f.result.Step*f.data.sd*f.data.sd)
	}
	if x == nil && err == nil {
		x, curve, err = it.Run(f.Trail, problem.b, steps)
	}
	if err != nil {
		return err
	}
	if !f.admits(x) {
		return f.outside()
	}
	if choice.Curve == nil {
		choice.Curve = curve
	}
	f.describeChoice(choice)
	var s *spread
	reason := "the estimate is not a linear function of the data"
	if f.Rule == regularise.GCV {
		f.result.Freedom = choice.Freedom
	}
	if it.Linear {
		if reason = tooLarge; float64(m)*float64(min(steps, 4))*(operator.Entries(problem.a)+float64(m+n)) <= 5e8 && min(m, n) <= 1000 {
			s = &spread{root: it.Root(steps)}
			var influence mat.Dense // whose sum is the trace of the model times the root
			influence.MulElem(s.root.T(), operator.View(problem.a))
			s.rank = min(mat.Sum(&influence), float64(m))
		}
	}
	f.report(finished(x, "iteration", int(curve[len(curve)-1].Amount)), s, reason)
	return nil
}
