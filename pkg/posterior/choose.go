package posterior

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/study"
)

// refuse returns a fault of the study's posterior.
func refuse(j *model.Joint, format string, args ...any) *study.Error {
	return cmp.Or(j.Study.Posterior.Place, j.Study.Place).Errorf(format, args...)
}

// Check quickly refuses, with a [*study.Error], a method that cannot find a posterior.
// Constraints that clash are no fault of the method, and are left to the first task.
func Check(j *model.Joint, o Options) error {
	m, err := linearModel(j, o.method())
	if m != nil {
		return m.Check(o.method())
	} else if err != nil {
		return err
	}
	failure := "the method " + o.Method + " cannot"
	switch method := o.method(); method {
	case Auto:
		if failure, err = "no method can", sample.Check(j, sample.Suggest(j)); err != nil {
			if _, obstacle := scalarForm(j); obstacle == nil {
				return nil
			}
		}
	case Quadrature:
		if !mayBeBell(j) { // which needs no scalar form
			_, err = scalarForm(j)
		}
	default:
		err = sample.Check(j, sample.Method(method))
	}
	if err == nil || errors.Is(err, sample.ErrClash) {
		return nil
	}
	if fault, placed := errors.AsType[*study.Error](err); placed {
		return fault.Place.Errorf("%s find this posterior: %s", failure, fault.Cause).Fix("%s", fault.Remedy)
	}
	return refuse(j, "%s find this posterior: %v", failure, err)
}

// integrable reports whether quadrature is worth a try. It compiles nothing unless there is a simulator.
func integrable(j *model.Joint) bool {
	if len(j.Externals) > 0 {
		_, err := scalarForm(j)
		return err == nil
	}
	return j.Dim <= mostIntegrated && equalityOf(j) == nil && !j.Altered
}

// sizeOf counts the unknowns and the observations, which stand for the cost of an evaluation.
func sizeOf(j *model.Joint) int {
	size := j.Dim
	for _, line := range j.Lines {
		size += len(line.Observed)
	}
	return size
}

// choice is a method, with what [Direct] must know of the study.
type choice struct {
	Method string `cbor:"1,keyasint"`
	Reason string `cbor:"2,keyasint,omitempty"`
	Dim    int    `cbor:"3,keyasint"`
	Size   int    `cbor:"4,keyasint"`
	// External is set if an evaluation calls a simulator.
	External bool `cbor:"5,keyasint,omitempty"`
	// Chains is their default number.
	Chains int `cbor:"6,keyasint"`
	// Tempers is set if SMC could serve too.
	Tempers bool `cbor:"7,keyasint,omitempty"`
	// Modes counts those between which the chains could jump, and Rough is that of the atlas.
	Modes int  `cbor:"8,keyasint,omitempty"`
	Rough bool `cbor:"9,keyasint,omitempty"`
	// Linear is set if the study is solved as linear and Gaussian.
	Linear bool `cbor:"20,keyasint,omitempty"`
}

// costly reports whether each draw takes so long that the least sound number of them must do.
func (c *choice) costly() bool { return c.External || c.Dim > 200 || c.Size > 20_000 }

// goal returns the ESS at which draws stop by themselves.
func (c *choice) goal(brief bool) float64 {
	if brief || c.costly() {
		return leastESS
	}
	return 10 * leastESS
}

// firstDraws returns the size of the first round of draws.
func (c *choice) firstDraws(brief bool) int {
	if brief || c.costly() {
		return 1000
	}
	return 8000
}

// budget returns the evaluations after which no further round begins, given those of the first.
func (c *choice) budget(first int64) int64 {
	const least, most, rounds = 200_000, 20_000_000, 6
	if c.External {
		return least
	}
	return max(most*200/int64(c.Size+200), least, rounds*first)
}

func (c *choice) leastParticles() int {
	if c.costly() {
		return 250
	}
	return 1000
}

// mostTempered is the most unknowns for which particles take over by themselves. Beyond, they would take hours.
const mostTempered = 500

// choose picks a method from the form of the study. It reports whether that needs the modes.
func choose(j *model.Joint, t Task) (c *choice, surveyed bool) {
	c = &choice{Method: t.Method, Chains: defaultChains, Dim: j.Dim, Size: sizeOf(j), External: len(j.Externals) > 0}
	m, _ := linearModel(j, t.Method)
	switch c.Linear = m != nil; {
	case c.Linear, t.Method != Auto:
	case !t.Sampled && integrable(j):
		c.Method, c.Reason = Quadrature, "there "+[...]string{1: "is only one unknown", 2: "are only two unknowns"}[j.Dim]
	default:
		method := sample.Suggest(j)
		c.Method, c.Reason = string(method), reasons[method]
		c.Tempers = !c.External && j.Dim <= mostTempered && sample.Check(j, sample.SMC) == nil
	}
	return c, c.Method != Quadrature && !c.Linear
}

var reasons = map[sample.Method]string{
	sample.Gibbs:      "the model is linear and Gaussian once a few other unknowns are given",
	sample.NUTS:       "the model has exact gradients",
	sample.PCN:        "the model has no useful gradients, and the prior is Gaussian",
	sample.Metropolis: "the model has no useful gradients",
}

// choiceRun implements [Run]. Each step is one climb of the survey, which is its checkpoint.
type choiceRun struct {
	*Workspace
	survey
	task   Task
	choice *choice
	// terrain is nil if the method needs no modes.
	terrain *terrain
	effort  effort
	kept    *Ref
}

func beginChoice(w *Workspace, t Task) (Run, error) {
	r := &choiceRun{Workspace: w, task: t}
	if m, _ := linearModel(w.Joint, t.Method); m == nil {
		w.Joint = w.Joint.Condensed()
	}
	var surveyed bool
	if r.choice, surveyed = choose(w.Joint, t); !surveyed {
		return r, nil
	}
	space, err := w.space(sample.Method(r.choice.Method))
	if err != nil {
		return nil, model.Placed(cmp.Or(w.Joint.Study.Posterior.Place, w.Joint.Study.Place), err)
	}
	r.terrain = newTerrain(context.Background(), w.Joint, space)
	if r.effort = r.terrain.effort(t.Brief); r.effort.most > 0 && (t.Lead != nil || !t.Brief) && !space.Integrates() {
		r.terrain.diver = newDiver(w.Joint, t.Lead != nil)
	}
	if t.Lead != nil && r.effort.most > 0 && !space.Integrates() {
		r.Leads = []summary.Numbers{t.Lead}
	}
	return r, nil
}

func (r *choiceRun) Step(ctx context.Context) (done bool, err error) {
	if r.terrain == nil {
		return true, nil
	}
	before := r.survey
	r.Hills, r.terrain.ctx, r.terrain.evaluations = slices.Clone(r.Hills), ctx, 0
	defer func() {
		if r.survey.Evaluations += r.terrain.evaluations; err != nil {
			r.survey = before
		}
	}()
	if !r.finished(r.effort) {
		return false, r.step(r.terrain, r.task.Seed)
	}
	found, err := r.conclude()
	if err == nil {
		r.kept, err = r.keep(found)
	}
	return err == nil, err
}

// conclude makes the atlas, and changes the choice where that calls for it.
func (r *choiceRun) conclude() (_ *atlas, err error) {
	found, c := r.survey.atlas(r.terrain), r.choice
	if found.Warnings, err = r.checkProper(); err != nil {
		return nil, err
	}
	if r.task.Lead != nil && r.Prospected && r.terrain.diver.exceeds(r.Unexplained, r.terrain, r.Hills) {
		found.Warnings = append(found.Warnings, "the density may have a peak too narrow for quadrature and for the search, which the chains would miss; give the unknowns finite ranges, or try the method quadrature")
	}
	switch found.Method = sample.Method(c.Method); {
	case r.onRidge(): // The chains start apart, and so show if it has separate parts.
		found.Hills, found.Rugged = nil, false
	case found.Rough:
		c.Rough, c.Chains = true, max(c.Chains, len(found.Hills))
	case found.Rugged && c.Tempers:
		c.Method, c.Reason = string(sample.SMC), fmt.Sprintf("climbs from %d starts found %d modes, and kept finding more", r.Climbs, len(r.Hills))
	}
	// A jump cannot carry a point mass along, and among rough hills it does not make up for those that are missing.
	if !hasPointMasses(r.Joint) && (!found.Rough || !found.Rugged) {
		c.Modes = len(found.Hills)
	}
	return found, r.terrain.err()
}

// checkProper looks for an escape from the highest peak, in coordinates that have all the unknowns.
func (r *choiceRun) checkProper() (warnings []string, _ error) {
	if properPrior(r.Joint) || r.choice.External { // a simulator is spared absurd inputs
		return nil, nil
	}
	t := r.terrain
	if t.Integrates() {
		space, err := sample.NewSpace(r.Joint)
		if err != nil {
			return nil, err
		}
		t = newTerrain(t.ctx, r.Joint, space)
	}
	top := peak{at: make([]float64, t.Dim())}
	if t == r.terrain && len(r.Hills) > 0 {
		copy(top.at, r.Hills[0].Centre)
	} else if err := t.scatter(top.at, r.task.Seed, 0); err != nil {
		return nil, err
	} else if !t.rough {
		top, _ = t.climb(top.at)
	}
	top.height = t.height(top.at)
	return t.checkProper(top)
}

func (r *choiceRun) Result() (Outcome, bool) { return Outcome{Choice: r.choice, Kept: r.kept}, false }
func (r *choiceRun) Progress() float64 {
	return float64(r.Climbs) / float64(max(r.Climbs, r.effort.least)+1)
}
func (r *choiceRun) Evaluations() int64 { return r.survey.Evaluations }

func (r *choiceRun) MarshalBinary() ([]byte, error) { return cbor.Marshal(r.survey) }
func (r *choiceRun) UnmarshalBinary(data []byte) error {
	r.survey = survey{}
	return decoder.Unmarshal(data, &r.survey)
}
