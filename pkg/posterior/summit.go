package posterior

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

// peak is a point with its log-density.
type peak struct {
	at     []float64
	height float64
}

// joined reports whether the line between two peaks has no dip below the lower one.
func joined(logDensity func([]float64) float64, a, b peak, dip float64) bool {
	between := make([]float64, len(a.at))
	for _, share := range [...]float64{0.5, 0.25, 0.75, 0.1, 0.9, 0.02, 0.98} {
		floats.AddScaledTo(between, a.at, share, floats.SubTo(between, b.at, a.at))
		if !(logDensity(between) >= min(a.height, b.height)-dip) {
			return false
		}
	}
	return true
}

// summit is a mode that has been climbed.
type summit struct {
	summary.Mode
	height float64
}

// settleModes climbs from a point near each mode, joins those that turn out to be
// one, and gives a summary its modes and its MAP.
func (j *job) settleModes(ctx context.Context, s *summary.Summary, near []summary.Mode) error {
	evaluator := j.Joint.Evaluator()
	defer func() { j.evaluations += int64(evaluator.Evaluations) }()
	falling := func(a, b summary.Mode) int { return cmp.Compare(b.Mass, a.Mass) }
	slices.SortStableFunc(near, falling)

	var summits []summit
	var noMAP string
	var unfinished bool
	for _, mode := range near[:min(len(near), mostClimbs)] {
		found, err := polish(ctx, j.Joint, evaluator, mode.At)
		switch fault, refused := errors.AsType[*study.Error](err); {
		case refused:
			noMAP = fault.Cause
		case err != nil:
			return err
		case found.Status == fit.Unbounded:
			noMAP = "the joint density rises without limit"
		default:
			mode.At, unfinished = found.Estimate, unfinished || found.Status == fit.Stopped
		}
		summits = addSummit(j.Joint, evaluator, summits, mode)
	}
	if len(summits) == 0 {
		return nil
	}
	slices.SortStableFunc(summits, func(a, b summit) int { return cmp.Compare(b.height, a.height) })
	if ridge := countRidge(j.Joint, evaluator, summits, s.MAD); ridge >= ridgePeaks {
		for _, other := range summits[1:ridge] {
			summits[0].absorb(other)
		}
		summits = slices.Delete(summits, 1, ridge)
		s.Notes = append(s.Notes, "the density is highest all along a ridge, for which the MAP and one mode stand")
	}
	if s.MAP = summits[0].At; noMAP != "" {
		s.MAP, s.Notes = nil, append(s.Notes, "there is no MAP, since "+noMAP+"; a likely point stands for the mode")
	} else if unfinished {
		s.Notes = append(s.Notes, "the climb to the MAP or to a mode ran out of steps, so its top may lie further on")
	} else if far := outlying(j.Joint, s); far != nil && len(summits) == 1 {
		s.Notes = append(s.Notes, "the joint density peaks where there is little probability, so the MAP of "+some(far)+" lies far outside the interval; use the median")
	}
	for _, top := range summits {
		if top.Mass >= faintestMode {
			s.Modes = append(s.Modes, top.Mode)
		}
	}
	if slices.SortStableFunc(s.Modes, falling); len(s.Modes) == 1 {
		s.Modes[0].Mass, s.Modes[0].Error = 1, 0
	} else if len(s.Modes) > mostModes {
		s.Modes, s.Notes = s.Modes[:mostModes], append(s.Notes, fmt.Sprintf("only the %d most probable modes are listed", mostModes))
	}
	return evaluator.Err()
}

// outlying names the scalars whose MAP misses their interval by more than its width, as the precision of a field does.
func outlying(j *model.Joint, s *summary.Summary) (names []string) {
	for i, at := range s.MAP {
		if width := s.High[i] - s.Low[i]; width > 0 && (at < s.Low[i]-width || at > s.High[i]+width) {
			names = append(names, j.Name(i))
		}
	}
	return names
}

func (s *summit) absorb(other summit) {
	if s.Mass, s.Error = s.Mass+other.Mass, math.Hypot(s.Error, other.Error); other.height > s.height {
		s.At, s.height = other.At, other.height
	}
}

// addSummit appends a mode, or adds it to one from which no valley parts it.
func addSummit(j *model.Joint, evaluator *model.Evaluator, summits []summit, mode summary.Mode) []summit {
	const dip = 1e-4
	integers := integersOf(j)
	logDensity := func(x []float64) float64 {
		for _, i := range integers {
			x[i] = math.Round(x[i])
		}
		return evaluator.LogPosterior(x, nil)
	}
	top := summit{mode, logDensity(mode.At)}
	for i, other := range summits {
		if joined(logDensity, peak{top.At, top.height}, peak{other.At, other.height}, dip) {
			summits[i].absorb(top)
			return summits
		}
	}
	return append(summits, top)
}

// countRidge counts the first summits that are equally high, and level in some direction.
func countRidge(j *model.Joint, evaluator *model.Evaluator, summits []summit, widths []float64) int {
	if len(summits) < ridgePeaks || integersOf(j) != nil {
		return 0
	}
	hessian := mat.NewSymDense(j.Dim, nil)
	for i, top := range summits {
		if evaluator.Hessian(j.LogPosterior, top.At, hessian); top.height < summits[0].height-1e-6 || levelDirection(hessian, widths) == nil {
			return i
		}
	}
	return len(summits)
}

// integersOf lists the scalars that are whole numbers.
func integersOf(j *model.Joint) (integers []int) {
	for _, b := range j.Blocks {
		for i := 0; b.Integer && i < b.Len; i++ {
			integers = append(integers, b.Offset+i)
		}
	}
	return integers
}

// polish returns the local maximum of the density above a point. An integer moves by steps that
// grow while they help, with the other unknowns following.
func polish(ctx context.Context, j *model.Joint, evaluator *model.Evaluator, start []float64) (*fit.Result, error) {
	const mostIntegers = 16
	climb := func(from []float64) (*fit.Result, error) {
		return fit.Solve(ctx, j, fit.Options{Method: fit.MAP, Start: from, Brief: true, Evaluator: evaluator})
	}
	integers := integersOf(j)
	best, err := climb(start)
	for moved := len(integers) <= mostIntegers; moved && err == nil; {
		moved = false
		for _, i := range integers {
			for step := 1.0; err == nil; {
				next := slices.Clone(best.Estimate)
				var other *fit.Result
				if next[i] += step; evaluator.LogPosterior(next, nil) > math.Inf(-1) {
					other, err = climb(next)
				}
				if other != nil && other.LogPosterior > best.LogPosterior+1e-9 {
					best, step, moved = other, 2*step, true
				} else if step == 1 {
					step = -1
				} else {
					break
				}
			}
		}
	}
	return best, err
}
