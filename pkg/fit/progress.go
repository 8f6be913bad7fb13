package fit

import (
	"slices"

	"github.com/bip/bip/pkg/solver/leastsq"
)

// Progress follows a fit. It may be read while the fit's trail is paused.
type Progress struct {
	// Share estimates how much of the work is done. It never falls.
	Share float64

	// The solve in hand takes Share from begun over so much.
	begun, part float64
	// whole is the Share at which the present stage ends.
	whole  float64
	fitter *fitter
	// best is a solver's own, and lasts only until its next step.
	best []float64
}

// SoFar returns the best estimate yet as an [Unfinished] result, or nil if there is none.
func (p *Progress) SoFar() *Result {
	f := p.fitter
	// The fit's own evaluator is in the midst of its work, and an external model is too costly to ask.
	if p.best == nil || len(f.joint.Supports) > 0 && (len(f.joint.Externals) > 0 || !f.joint.Evaluator().Supported(f.widen(p.best))) {
		return nil
	}
	if !leastsq.Within(p.best, f.problem.Low, f.problem.High) {
		return nil
	}
	r := newResult(f.Options)
	r.Status, r.Estimate, r.Notes = Unfinished, slices.Clone(p.best), []string{"The fit has not ended, and the estimate is only the best so far."}
	if f.aside != nil {
		f.expand(r)
	}
	return r
}

// allot gives the next solve a part of what is left of the stage.
func (p *Progress) allot(part float64) {
	p.begun, p.part = p.Share, part*max(p.whole-p.Share, 0)
}

// watch takes a solver's point, and the share of its own work that is done.
func (p *Progress) watch(x []float64, done float64) {
	if p.best = x; done > 0 {
		p.Share = max(p.Share, p.begun+p.part*min(done, 0.99))
	}
}
