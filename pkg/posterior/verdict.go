package posterior

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
)

// Chains have converged once R-hat is at most worstRHat, and each ESS is at least leastESS.
const (
	worstRHat = 1.01
	leastESS  = 400
)

// limits returns the R-hat and the ESS to ask of some draws. Where they are thinned
// to very few, even independent ones would fail the usual limits somewhere in a large field.
func limits(s *summary.Sampling, dim int, ess float64) (float64, float64) {
	if s.Kept*2 > s.Draws {
		return worstRHat, ess
	}
	halves := float64(2 * s.Chains)
	byChance := distuv.ChiSquared{K: halves - 1}.Quantile(1-0.01/float64(dim))/(halves-1) - 1
	return max(worstRHat, 1+byChance*halves/float64(s.Kept)), min(ess, float64(s.Kept)/8)
}

// judge returns the factor by which draws must grow to converge with an ESS, or 0 if they have.
func judge(s *summary.Sampling, dim int, goal float64) float64 {
	rhat, ess := limits(s, dim, goal)
	if s.RHat <= rhat && min(s.BulkESS, s.TailESS) >= ess {
		return 0
	}
	if shortfall := max((s.RHat-1)/(rhat-1), ess/min(s.BulkESS, s.TailESS)); shortfall > 1 {
		return shortfall
	}
	return math.Inf(1)
}

// diagnose finds the worst of the scalars' diagnostics.
func (s *summariser) diagnose() {
	all, moved := s.summary.Sampling, false
	all.RHat, all.BulkESS, all.TailESS = 0, math.Inf(1), math.Inf(1)
	for _, scalar := range s.scalars {
		if scalar.fixed {
			continue
		}
		if moved = true; scalar.Stuck > 0 {
			scalar.BulkESS, scalar.TailESS = 0, 0
		}
		all.RHat, all.BulkESS, all.TailESS = max(all.RHat, scalar.RHat), min(all.BulkESS, scalar.BulkESS), min(all.TailESS, scalar.TailESS)
	}
	if !moved {
		all.RHat, all.BulkESS, all.TailESS = math.Inf(1), 0, 0
	}
}

// where names the scalars of which something holds.
func (s *summariser) where(holds func(scalarReport) bool) (names []string) {
	for i, scalar := range s.scalars {
		if !scalar.fixed && holds(scalar) {
			names = append(names, s.Joint.Name(i))
		}
	}
	return names
}

// warn says in plain words what is wrong with the draws.
func (s *summariser) warn() {
	r, all := s.summary, s.summary.Sampling
	warn := func(format string, args ...any) { r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...)) }
	r.Warnings = append(r.Warnings, s.atlas.Warnings...)
	rhat, ess := limits(all, s.Joint.Dim, leastESS)
	stuck := s.where(func(c scalarReport) bool { return c.Stuck > 0 })
	apart := s.where(func(c scalarReport) bool { return c.RHat > rhat })
	switch {
	case math.IsNaN(all.RHat):
		warn("chains of %s are too short to tell whether they have converged", render.Count(s.Length, "draw"))
	case stuck != nil:
		warn("a chain is stuck: it never moved %s", some(stuck))
	case all.BulkESS == 0:
		warn("the chains are stuck: all draws are the same")
	case apart != nil:
		warn("the chains have not converged: they disagree on %s (R-hat is %.3f, and should be at most %.3g)", some(apart), all.RHat, rhat)
	case min(all.BulkESS, all.TailESS) < ess:
		warn("the draws of %s are worth as few as %.0f independent ones, and should be worth %.0f",
			some(s.where(func(c scalarReport) bool { return min(c.BulkESS, c.TailESS) < ess })), min(all.BulkESS, all.TailESS), ess)
	}
	if all.RHat > 1.1 && !properPrior(s.Joint) {
		warn("the posterior may be improper, since some unknown has no proper prior; give it one, or a finite range")
	}
	if all.Divergences > 0 {
		warn("%d of %d trajectories diverged, so the chains may have missed a narrow part of the posterior; write the model with other unknowns, or give tighter priors",
			all.Divergences, all.Draws)
	}
	if s.atlas.Rugged && r.Method != string(sample.SMC) {
		warn("the search kept finding new modes, so the chains may have missed some; give every unknown a proper prior, and use the method smc")
	}
	var fixed []string
	for i, scalar := range s.scalars {
		if scalar.fixed {
			fixed = append(fixed, s.Joint.Name(i))
		}
	}
	if fixed != nil {
		r.Notes = append(r.Notes, "R-hat and ESS leave out "+some(fixed)+", for which all draws agree")
	}
	if s.all.Saturated*10 > all.Draws {
		r.Notes = append(r.Notes, fmt.Sprintf("%d of %d trajectories were cut short, which slows the chains but does not bias them", s.all.Saturated, all.Draws))
	}
	if s.Stride > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("means and sds use all draws; the rest, with R-hat and ESS, uses one in %d", s.Stride))
	}
}
