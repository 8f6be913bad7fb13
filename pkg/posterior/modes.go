package posterior

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/diagnose"
	"github.com/bip/bip/pkg/study"
)

const (
	// faintestMode is the least probability of a mode that is listed, and mostModes limits the list.
	faintestMode = 1e-4
	mostModes    = 64

	pointMassNote = "there is no MAP and no list of modes, since a point mass cannot be compared with a density"
)

func hasPointMasses(j *model.Joint) bool {
	return slices.ContainsFunc(j.Blocks, func(b model.Block) bool { return b.Prior.Atoms != nil })
}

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

// findModes sorts the draws by mode, and climbs from the likeliest of each.
func (s *summariser) findModes(ctx context.Context) error {
	if hasPointMasses(s.Joint) {
		s.summary.Notes = append(s.summary.Notes, pointMassNote)
		return nil
	}
	label, err := s.labeller()
	if err != nil {
		return err
	}
	labels, best := make([]int, s.kept()), map[int]int{}
	height := func(i int) float64 { return s.chains[i/s.Length].LogDensity[i%s.Length] }
	for i := range labels {
		labels[i] = label(s.draw(i))
		if other, seen := best[labels[i]]; !seen || height(i) > height(other) {
			best[labels[i]] = i
		}
	}
	const expected = 0.05
	for hill, share := range s.atlas.shares() {
		if _, seen := best[hill]; !seen && share > expected && len(s.atlas.Hills) > 1 {
			s.summary.Warnings = append(s.summary.Warnings, fmt.Sprintf("no draw lies near a mode that seems to hold %.0f%% of the probability", 100*share))
		}
	}
	var near []summary.Mode
	series, inside := diagnose.NewSeries(s.Chains, s.Length), make([]float64, len(labels))
	for _, mode := range slices.Sorted(maps.Keys(best)) {
		clear(inside)
		for i, label := range labels {
			if label == mode {
				inside[i] = 1
			}
		}
		series.Load(inside)
		mass, doubt := series.Mean()
		near = append(near, summary.Mode{At: slices.Clone(s.draw(best[mode])), Mass: mass, Error: doubt})
	}
	return s.settleModes(ctx, s.summary, near)
}

// labeller returns what tells the mode of a draw: the hill that claims it or, short
// of several hills, its interval in the HPD set that has most.
func (s *summariser) labeller() (func(x []float64) int, error) {
	if len(s.atlas.Hills) > 1 {
		space, err := sample.NewSpace(s.Joint)
		z, scratch := make([]float64, len(s.atlas.Hills[0].Centre)), make([]float64, len(s.atlas.Hills[0].Centre))
		return func(x []float64) int {
			space.ToZ(z, x)
			return s.atlas.owner(z, scratch)
		}, err
	}
	var split summary.Split
	for _, other := range s.summary.HPD.Split {
		if len(other.Intervals) > len(split.Intervals) {
			split = other
		}
	}
	return func(x []float64) (label int) {
		for set := split.Intervals; label+1 < len(set) && x[split.Scalar] > (set[label][1]+set[label+1][0])/2; {
			label++
		}
		return label
	}, nil
}

// settleModes climbs from a point near each mode, joins those that turn out to be
// one, and gives a summary its modes and its MAP.
func (j *job) settleModes(ctx context.Context, s *summary.Summary, near []summary.Mode) error {
	const mostClimbs, dip = 4 * mostModes, 1e-4
	evaluator := j.Joint.Evaluator()
	defer func() { j.evaluations += int64(evaluator.Evaluations) }()
	logDensity := func(x []float64) float64 {
		for _, b := range j.Joint.Blocks {
			for i := 0; b.Integer && i < b.Len; i++ {
				x[b.Offset+i] = math.Round(x[b.Offset+i])
			}
		}
		return evaluator.LogPosterior(x, nil)
	}
	byMass := func(a, b summary.Mode) int { return cmp.Compare(b.Mass, a.Mass) }
	slices.SortStableFunc(near, byMass)

	var peaks []peak
	var endless, unfinished bool
	for _, mode := range near[:min(len(near), mostClimbs)] {
		found, err := polish(ctx, j.Joint, evaluator, mode.At)
		at := mode.At
		switch _, refused := errors.AsType[*study.Error](err); {
		case refused || err == nil && found.Status == fit.Unbounded:
			endless = true
		case err != nil:
			return err
		default:
			at, unfinished = found.Estimate, unfinished || found.Status == fit.Stopped
		}
		top := peak{at, logDensity(at)}
		i := slices.IndexFunc(peaks, func(other peak) bool { return joined(logDensity, top, other, dip) })
		if i < 0 {
			i, peaks, s.Modes = len(peaks), append(peaks, top), append(s.Modes, summary.Mode{At: at})
		} else if top.height > peaks[i].height {
			peaks[i], s.Modes[i].At = top, at
		}
		s.Modes[i].Mass, s.Modes[i].Error = s.Modes[i].Mass+mode.Mass, math.Hypot(s.Modes[i].Error, mode.Error)
	}
	if unfinished {
		s.Notes = append(s.Notes, "the climb to the MAP or to a mode ran out of steps, so its top may lie further on")
	}
	if endless {
		s.Notes = append(s.Notes, "there is no MAP, since the joint density rises without limit, as it does where a scale can shrink to 0; a mode is given by a likely point near it")
	} else if len(peaks) > 0 {
		s.MAP = slices.MaxFunc(peaks, func(a, b peak) int { return cmp.Compare(a.height, b.height) }).at
	}
	s.Modes = slices.DeleteFunc(s.Modes, func(mode summary.Mode) bool { return mode.Mass < faintestMode })
	if slices.SortStableFunc(s.Modes, byMass); len(s.Modes) == 1 {
		s.Modes[0].Mass, s.Modes[0].Error = 1, 0
	} else if len(s.Modes) > mostModes {
		s.Modes = s.Modes[:mostModes]
		s.Notes = append(s.Notes, fmt.Sprintf("only the %d most probable modes are listed; so many may be points along one ridge", mostModes))
	}
	return evaluator.Err()
}

// polish returns the local maximum of the density above a point. An integer moves by steps that
// grow while they help, with the other unknowns following.
func polish(ctx context.Context, j *model.Joint, evaluator *model.Evaluator, start []float64) (*fit.Result, error) {
	const mostIntegers = 16
	climb := func(from []float64) (*fit.Result, error) {
		return fit.Solve(ctx, j, fit.Options{Method: fit.MAP, Start: from, Brief: true, Evaluator: evaluator})
	}
	var integers []int
	for _, b := range j.Blocks {
		for i := 0; b.Integer && i < b.Len; i++ {
			integers = append(integers, b.Offset+i)
		}
	}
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
