package posterior

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/diagnose"
)

const (
	// faintestMode is the least probability of a mode that is listed, and mostModes limits the list.
	faintestMode = 1e-4
	mostModes    = 64
	mostClimbs   = 4 * mostModes

	pointMassNote = "there is no MAP and no list of modes, since a point mass cannot be compared with a density"
)

func hasPointMasses(j *model.Joint) bool {
	return slices.ContainsFunc(j.Blocks, func(b model.Block) bool { return b.Prior.Atoms != nil })
}

// findModes sorts the draws by mode, and climbs from the likeliest of each.
func (s *summariser) findModes(ctx context.Context) error {
	if hasPointMasses(s.Joint) {
		s.summary.Notes = append(s.summary.Notes, pointMassNote)
		return nil
	}
	if s.atlas.Rugged && s.atlas.Rough {
		return s.countModes(ctx)
	}
	label, err := s.labeller()
	if err != nil {
		return err
	}
	labels, best := make([]int, s.kept()), map[int]int{}
	for i := range labels {
		labels[i] = label(s.draw(i))
		if other, seen := best[labels[i]]; !seen || s.height(i) > s.height(other) {
			best[labels[i]] = i
		}
	}
	const expected = 0.05
	var unvisited float64
	for hill, share := range s.atlas.shares() {
		if _, seen := best[hill]; !seen && len(s.atlas.Hills) > 1 {
			unvisited += share
		}
	}
	if unvisited > expected {
		s.summary.Warnings = append(s.summary.Warnings, fmt.Sprintf("no draw lies near modes that seem to hold %.0f%% of the probability", 100*unvisited))
	}
	if s.atlas.Rugged {
		return s.countModes(ctx)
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

// countModes is findModes where the atlas lacks many. It sees where the climbs from some of the draws end.
func (s *summariser) countModes(ctx context.Context) error {
	count, best := min(mostClimbs-1, s.kept()), 0
	for i := range s.kept() {
		if s.height(i) > s.height(best) {
			best = i
		}
	}
	near := []summary.Mode{{At: slices.Clone(s.draw(best))}}
	for i := range count {
		near = append(near, summary.Mode{At: slices.Clone(s.draw(i * s.kept() / count)), Mass: 1 / float64(count), Error: 1 / float64(count)})
	}
	s.summary.Notes = append(s.summary.Notes, fmt.Sprintf("there are too many modes to find them all; those listed are where climbs from %d draws ended", count))
	return s.settleModes(ctx, s.summary, near)
}

// labeller returns what tells the mode of a draw: the hill that claims it or, short
// of several hills, its interval in the HPD set that has most.
func (s *summariser) labeller() (func(x []float64) int, error) {
	if len(s.atlas.Hills) > 1 {
		return s.claimant()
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

// claimant returns what tells the hill that has the greatest claim to a draw, or 0 if there is only one.
func (s *summariser) claimant() (func(x []float64) int, error) {
	hills := s.atlas.Hills
	if len(hills) < 2 {
		return func([]float64) int { return 0 }, nil
	}
	space, err := s.space(s.atlas.Method)
	z, scratch, claims := make([]float64, len(hills[0].Centre)), make([]float64, len(hills[0].Centre)), make([]float64, len(hills))
	return func(x []float64) int {
		space.ToZ(z, x)
		s.atlas.claims(claims, z, scratch)
		return floats.MaxIdx(claims)
	}, err
}
