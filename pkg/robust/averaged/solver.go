package averaged

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/robust"
)

// gaps records the points that the search passed over because an integral failed.
type gaps struct {
	// Far counts only points on the fringe of a range, and Near the others.
	Near, Far bool
	Reason    string
}

func (g *gaps) note(far bool, reason string) {
	g.Near, g.Far, g.Reason = g.Near || !far, g.Far || far, cmp.Or(g.Reason, reason)
}

// distant is where the far part of an endless range begins.
const distant = 500

// onFringe reports whether x is far out on an endless range, or next to an end, where
// a scale may vanish.
func onFringe(v formula.Variable, x float64) bool {
	r := v.Range
	return math.IsInf(r.Mag(), 1) && math.Abs(x) > distant*(1+r.Mig()) || !v.Integer && min(x-r.Lo, r.Hi-x) <= 1e-6*min(1, r.Width())
}

// solver is the search of a reduced problem, with its results in the terms of the original.
type solver struct {
	*robust.Search
	plan
	problem Problem
	// landmarks and memo are for the reduction.
	landmarks [][]float64
	memo      *Memo
	domain    []formula.Variable
	// own encloses the quantity.
	own span
	// unproven is set if some integral is only estimated.
	unproven    bool
	gaps        gaps
	evaluations int64
}

func (s *solver) Step() (done bool, err error) {
	done, err = s.Search.Step()
	if done && (s.gaps.Near || s.gaps.Far) {
		r := s.Search.Result()
		if err != nil || s.gaps.Near && r.Conflict != nil && !r.Conflict.Proven || r.Conflict == nil && math.IsNaN(r.BestLogEvidence) {
			err = errors.New("an integral over the prior cannot be computed: " + s.gaps.Reason)
		}
	}
	return done, err
}

func (s *solver) Result() robust.Range {
	r := s.Search.Result()
	r.Lower, r.Upper = s.bound(r.Lower, s.own.Lo), s.bound(r.Upper, s.own.Hi)
	for _, b := range [2]*robust.Bound{&r.Lower, &r.Upper} {
		// A value that sinks towards a 0 which no prior attains never stops moving.
		if b.Status == robust.Stopped && math.Abs(b.Outer-b.Value) < 1e-20*(r.Upper.Value-r.Lower.Value) {
			b.Status = robust.Converged
		}
	}
	r.Evaluations += s.evaluations
	if r.Conflict != nil {
		r.Conflict = &robust.Conflict{Proven: r.Conflict.Proven && !s.unproven}
	}
	return r
}

// bound restates one end of the range, given that end of the quantity's own.
func (s *solver) bound(b robust.Bound, end float64) robust.Bound {
	b.Value, b.Outer = s.own.Clamp(b.Value), s.own.Clamp(b.Outer)
	if s.unproven {
		if b.Outer = end; math.IsInf(end, 0) {
			b.Outer = math.NaN()
		}
	}
	outlying := slices.ContainsFunc(b.Witness, func(a robust.Atom) bool {
		for i, x := range a.At {
			if v := s.domain[i]; onFringe(v, x) && x != v.Range.Lo && x != v.Range.Hi {
				return true
			}
		}
		return false
	})
	switch {
	case b.Status == robust.Certified && s.unproven:
		b.Status = robust.Converged
	case b.Status == robust.Converged && (s.gaps.Near || s.gaps.Far && outlying):
		b.Status = robust.Stopped
	}
	if b.Witness == nil {
		return b
	}
	var tracked float64
	discrete := s.eps == 1 && s.ray == nil && len(s.kept) == 0
	if s.problem.Tracked != nil && !discrete && b.Status != robust.Searching {
		tracked = s.track(b.Witness)
	}
	if s.eps == 0 {
		b.Witness, b.Description = nil, &robust.Description{Text: "the study's prior", Base: 1, TrackedMean: tracked}
		return b
	}
	for _, mirror := range s.mirrors {
		b.Witness = mirror.pairs(b.Witness)
	}
	slices.SortStableFunc(b.Witness, func(a, b robust.Atom) int { return slices.Compare(a.At, b.At) })
	if !discrete {
		b.Witness, b.Description = nil, s.describe(b.Witness)
		b.Description.TrackedMean = tracked
	}
	return b
}

func (s *solver) describe(atoms []robust.Atom) *robust.Description {
	d := &robust.Description{Text: "point masses at the atoms", Base: 1 - s.eps, Atoms: atoms}
	if s.ray != nil {
		d.Text = fmt.Sprintf("uniform distributions of %s, each from the mode %v to an atom", s.domain[s.ray.variable].Name, s.ray.mode)
	}
	var kept []string
	for _, i := range s.kept {
		if !slices.Contains(s.hidden, i) {
			kept = append(kept, s.domain[i].Name)
		}
		for _, a := range atoms {
			a.At[i] = math.NaN()
		}
	}
	if kept != nil {
		d.Text += ", with the study's prior for " + strings.Join(kept, ", ")
	}
	if s.eps < 1 {
		d.Text = "the study's prior, with weight base, mixed with " + d.Text
	}
	for i := range atoms {
		atoms[i].Weight *= s.eps
	}
	return d
}

type checkpoint struct {
	Search []byte
	Gaps   gaps
}

func (s *solver) MarshalBinary() ([]byte, error) {
	search, err := s.Search.MarshalBinary()
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	err = gob.NewEncoder(&data).Encode(checkpoint{search, s.gaps})
	return data.Bytes(), err
}

func (s *solver) UnmarshalBinary(data []byte) error {
	var c checkpoint
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&c); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	err := s.Search.UnmarshalBinary(c.Search)
	s.gaps = c.Gaps
	return err
}
