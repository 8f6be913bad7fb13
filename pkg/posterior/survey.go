package posterior

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/posterior/summary"
)

// The streams of random numbers that this package takes from a seed, each with room for an index.
const (
	surveyStream = (0x706f00 + iota) << 32
	startStream
	jumpStream
	bridgeStream
)

// survey is a search for modes, by climbs from scattered starts.
type survey struct {
	Climbs int    `cbor:"1,keyasint"`
	Hills  []hill `cbor:"2,keyasint,omitempty"`
	// Evaluations counts those of the model.
	Evaluations int64 `cbor:"3,keyasint"`
	// Summit is a new highest top whose mirror images are yet to be tried, or nil.
	Summit summary.Numbers `cbor:"4,keyasint,omitempty"`
	// Leads are points, in the study's unknowns, that are yet to be climbed from. Prospected is set once
	// a diver has added its own, and Unexplained bounds the log-density where it gave up.
	Prospected  bool              `cbor:"5,keyasint,omitempty"`
	Leads       []summary.Numbers `cbor:"6,keyasint,omitempty"`
	Unexplained float64           `cbor:"7,keyasint,omitempty"`
}

// effort is the least and the most climbs that a survey makes, and the utmost while it is lost.
type effort struct{ least, most, utmost int }

func (t *terrain) effort(brief bool) effort {
	switch n := t.Dim(); {
	case n == 0 || t.rough && (brief || t.joint.LogConcave()):
		return effort{}
	case brief:
		return effort{8, 32, 32}
	case len(t.joint.Externals) > 0 || t.Differenced() || sizeOf(t.joint) > 20_000:
		return effort{12, 32, min(64, 1<<21/n)}
	case n > 40:
		return effort{16, 32, min(512, 1<<21/n)} // whose tops are all kept
	case n > 12 || t.rough:
		return effort{24, 128, 512}
	}
	return effort{48, 1024, 1024}
}

// onRidge reports whether the highest peaks are points along a ridge. Jumps between those would only slow a chain.
func (s *survey) onRidge() bool {
	top, level := math.Inf(-1), 0
	for _, h := range s.Hills {
		top = max(top, h.height())
	}
	for _, h := range s.Hills {
		if h.Level && h.height() > top-1e-6 {
			level++
		}
	}
	return level >= ridgePeaks
}

// census counts the tops, those that only one climb has found, and the climbs that found the highest.
func (s *survey) census() (tops, lone, best int) {
	highest := math.Inf(-1)
	for _, h := range s.Hills {
		if h.Slope {
			continue
		}
		if tops++; h.Hits == 1 {
			lone++
		}
		if h.height() > highest {
			highest, best = h.height(), h.Hits
		}
	}
	return tops, lone, best
}

// lost reports whether climbs keep ending on new tops, and seldom on the highest, so that a higher one may well be missing.
func (s *survey) lost() bool {
	tops, lone, best := s.census()
	return tops > 2 && 50*lone > s.Climbs && 8*best < s.Climbs && !s.onRidge()
}

// finished reports whether one more climb is unlikely to find a new mode, or would cost too much. That
// chance is about the share of the climbs that found a mode which no other did.
// Each mode that is known hints at more, and so calls for some climbs of its own.
func (s *survey) finished(e effort) bool {
	const unlikely = 0.01
	tops, lone, _ := s.census()
	switch {
	case s.Climbs < e.least || s.Summit != nil || len(s.Leads) > 0:
		return false
	case s.Climbs >= e.most:
		return s.Climbs >= e.utmost || !s.lost()
	}
	return s.onRidge() || float64(lone) <= unlikely*float64(s.Climbs) && s.Climbs >= e.least*(tops+1)/2
}

// If sureHits climbs have found a mode, a higher one with as wide a basin would seldom have been missed.
const sureHits = 4

// mostRough is the most hills that are kept of rough terrain, where each gets a chain.
const mostRough = 8

// step makes one climb, from the mirror image of a new summit, from a lead or from a random start.
func (s *survey) step(t *terrain, seed uint64) error {
	if t.diver != nil && !s.Prospected {
		leads, unexplained := t.diver.prospect()
		s.Prospected, s.Leads, s.Unexplained = true, append(leads, s.Leads...), unexplained
		return nil
	}
	var z []float64
	if s.Summit != nil {
		z, s.Summit = t.mirror(s.Summit), nil
	}
	hits := 1
	if z == nil && len(s.Leads) > 0 {
		z = make([]float64, t.Dim())
		t.ToZ(z, s.Leads[0])
		if t.diver != nil && t.diver.height(s.Leads[0]) > s.Unexplained { // no other peak as high has been missed
			hits = sureHits
		}
		s.Leads = s.Leads[1:]
	}
	if z == nil {
		z = make([]float64, t.Dim())
		if err := t.scatter(z, seed, s.Climbs); err != nil {
			return err
		}
		s.Climbs++
	}
	top, ended := t.climb(z)
	highest := math.Inf(-1)
	for _, h := range s.Hills {
		highest = max(highest, h.height())
	}
	if math.IsInf(top.height, 0) || !ended && !t.rough && highest > top.height {
		return t.err()
	}
	if top.height > highest+1 {
		s.Summit = top.at
	}
	s.add(t, top, ended, hits)
	return t.err()
}

// add counts a top as hits on the hill that it belongs to, which may be new.
func (s *survey) add(t *terrain, top peak, ended bool, hits int) {
	const near, neighbours = 0.1, 4
	dip, scratch := 0.1, make([]float64, t.Dim())
	distance := func(h hill) float64 { return h.whiten(scratch, top.at) }
	if t.rough {
		dip, distance = 2, func(h hill) float64 { return floats.Distance(h.Centre, top.at, 2) }
	}
	slices.SortStableFunc(s.Hills, func(a, b hill) int { return cmp.Compare(distance(a), distance(b)) })
	i := slices.IndexFunc(s.Hills[:min(len(s.Hills), neighbours)], func(h hill) bool {
		return !t.rough && distance(h) < near*near && math.Abs(h.height()-top.height) < dip || t.joins(top, peak{h.Centre, h.height()}, dip)
	})
	if i < 0 {
		i, s.Hills = len(s.Hills), append(s.Hills, t.measure(top, ended))
	} else if before := s.Hills[i].Hits; top.height > s.Hills[i].height()+0.1 {
		s.Hills[i] = t.measure(top, ended)
		s.Hills[i].Hits = before
	}
	s.Hills[i].Hits += hits
}

func byMass(a, b hill) int { return cmp.Compare(b.LogMass, a.LogMass) }

// atlas keeps the hills that may have mass. Rough ones are measured only now, and only if there are several.
func (s *survey) atlas(t *terrain) *atlas {
	const doubtful = 0.1
	slices.SortStableFunc(s.Hills, byMass)
	a := &atlas{Hills: slices.DeleteFunc(slices.Clone(s.Hills), func(h hill) bool { return h.Slope }), Rough: t.rough}
	// A Gaussian can misjudge the mass of a skewed mode many times over, and more so in many dimensions.
	depth, most, lost := math.Log(1e5), mostModes, s.lost()
	if t.Carries() { // The sketch misjudges the edges of the field.
		depth += math.Sqrt(float64(t.joint.Dim))
	}
	if t.rough {
		n := float64(t.Dim())
		switch most = mostRough; {
		case len(a.Hills) < 2: // The chains start apart, which tests the search once more.
			return &atlas{Rough: true}
		case lost && a.Hills[0].Hits < sureHits: // Only chains that join up from all these tops would show them to be no modes.
			return &atlas{Hills: a.Hills[:min(len(a.Hills), most)], Rough: true, Rugged: true}
		}
		if a.Hills = slices.DeleteFunc(a.Hills, func(h hill) bool { return h.LogMass < s.Hills[0].LogMass-50-2*n }); len(a.Hills) > 1 {
			axes := a.measure(t, most+1)
			depth += math.Sqrt(n) + (n-float64(axes))/4
		}
	}
	count, lone := 0, 0.0
	for i, share := range a.shares() {
		if a.Hills[i].LogMass > a.Hills[0].LogMass-depth {
			count++
		}
		if hits := a.Hills[i].Hits; hits == 1 && !t.rough || hits < sureHits && lost || i >= most {
			lone += share
		}
	}
	a.Rugged = lone > doubtful && len(a.Hills) > 2 || t.rough && count > most
	a.Hills = a.Hills[:min(count, most)]
	return a
}

// measure keeps so many of the highest hills, fits a Gaussian to each, and returns the number of its axes.
func (a *atlas) measure(t *terrain, count int) int {
	a.Hills = a.Hills[:min(len(a.Hills), count)]
	axes := t.telling(a.Hills)
	for i, h := range a.Hills {
		top := peak{h.Centre, h.height()}
		a.Hills[i] = t.gaussianAt(top, axes, t.widths(top, axes))
		a.Hills[i].Hits = h.Hits
	}
	slices.SortStableFunc(a.Hills, byMass)
	return len(axes)
}
