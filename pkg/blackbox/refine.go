package blackbox

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/solver/scatter"
)

// starStep is the distance of the samples that give an emulation its slopes at an atom.
const starStep = 0.01

// missed returns the samples that an emulation misses by more than one share of an output's greatest
// magnitude, and another of their own.
func (s *site) missed(samples []sample, guess []emulation, ofGreatest, ofOwn float64) []sample {
	sizes := scatter.Sizes(s.Survey)
	return slices.DeleteFunc(slices.Clone(samples), func(a sample) bool {
		for k, y := range a.Y {
			if math.Abs(guess[k].value(a.X)-y) > max(ofGreatest*sizes[k], ofOwn*math.Abs(y)) {
				return false
			}
		}
		return true
	})
}

// refine adds the samples that were taken at a witness's atoms to the table, with others around
// them. It reports whether those put the emulation's slopes in doubt, at some tolerance.
func (s *site) refine(atoms []sample, guess []emulation, tolerance float64, around bool) (doubted bool, _ error) {
	s.Local = slices.Concat(s.Local, s.missed(atoms, guess, fitRounding, s.Rounding/4))
	if s.smooth() && !around {
		return false, nil
	}
	level := func(a sample) bool {
		return !slices.ContainsFunc(guess, func(e emulation) bool { return e.pieces[e.piece(a.X)].patches != nil })
	}
	neighbours, err := s.sample(s.surround(slices.DeleteFunc(slices.Clone(atoms), level)))
	neighbours = made(neighbours)
	doubted = len(s.missed(neighbours, guess, 8*tolerance, 0)) > 0
	// Of samples that are too near each other a fit keeps the last, which should be the atoms.
	s.Local = slices.Concat(neighbours, s.Local)
	for _, e := range guess {
		for i := 0; i < len(e.borders) && err == nil; i++ {
			var found bool
			found, err = s.follow(e.breaks[i], e.borders[i], atoms, tolerance)
			doubted = doubted || found
		}
	}
	return doubted, err
}

// surround returns, for each atom, the widest star of points that the table lacks. The stars
// shrink for as long as an atom stays where it is, as it does on a kink.
func (s *site) surround(atoms []sample) (points [][]float64) {
	const mostPoints = 64
	known := slices.Concat(s.Survey, s.Local)
	for _, a := range atoms {
		for step, before := starStep, len(points); len(points) == before && before < mostPoints && step >= 2*s.gap(); step /= 4 {
			for _, u := range s.star(a.X, step) {
				if !crowded(known, u, 0.75*step) {
					points, known = append(points, u), append(known, sample{X: u})
				}
			}
		}
	}
	return points
}

// A probe looks for a break along a line, on both sides of where its border is.
type probe struct {
	from, direction []float64
	reach           float64
}

// follow finds the crossings of a break that are at or around the atoms on its border. It reports
// whether any was in a new place, or not where the border has it.
func (s *site) follow(index int, border *smooth, atoms []sample, tolerance float64) (bool, error) {
	b := s.Breaks[index]
	var known []sample
	for _, c := range b.Crossings {
		known = append(known, c[0])
	}
	var exact, rough []probe
	for _, a := range atoms {
		p, near := s.aim(border, a.X)
		if !near {
			continue
		}
		d, i := nearest(known, p.from)
		if d > 2*fineWidth || i < len(b.Crossings) && b.Crossings[i].width() > fineWidth {
			p.reach = max(4*fineWidth, min(d*d, d/100), b.Crossings[min(i, len(b.Crossings)-1)].width())
			exact, known = append(exact, p), append(known, sample{X: p.from})
		}
		for _, u := range s.star(p.from, 2*starStep) {
			if p, near := s.aim(border, u); near {
				if d, _ := nearest(known, p.from); d > starStep {
					p.reach = d / 100
					rough, known = append(rough, p), append(known, sample{X: p.from})
				}
			}
		}
	}
	before := len(b.Crossings)
	if err := s.probe(index, rough, roughWidth); err != nil {
		return false, err
	}
	after := len(s.Breaks[index].Crossings)
	err := s.probe(index, exact, fineWidth)
	missed := func(c crossing) bool { return math.Abs(border.Value(c[0].X)) > tolerance/32 }
	return after > before || slices.ContainsFunc(s.Breaks[index].Crossings[after:], missed), err
}

// aim returns a probe from the point of a border that is nearest to u, and reports whether that is near.
// It keeps to the faces of the cube that u is on, if it can.
func (s *site) aim(border *smooth, u []float64) (probe, bool) {
	p := probe{from: u}
	for range 4 {
		value, slope := border.patches.Gradient(p.from, 0)
		p.direction = make([]float64, len(u))
		for _, onFace := range [2]bool{true, false} {
			for j, a := range s.axes {
				if p.direction[j] = slope[j]; a.Integer || onFace && math.Abs(u[j]) > 1-1e-12 {
					p.direction[j] = 0
				}
			}
			if floats.Norm(p.direction, 2) > floats.Norm(slope, 2)/20 {
				break
			}
		}
		length := floats.Norm(p.direction, 2)
		if !(math.Abs(value) < 5*starStep*length) {
			return p, false
		}
		floats.Scale(1/length, p.direction)
		p.from = s.place(along(p.from, -value/length, p.direction))
	}
	return p, true
}

// probe reaches further along each line until it has a crossing, and narrows that.
func (s *site) probe(index int, probes []probe, width float64) error {
	const growth, furthest = 16, 1.0
	var list []crossing
	for b := s.Breaks[index]; len(probes) > 0; {
		var points [][]float64
		for _, p := range probes {
			points = append(points, along(p.from, -p.reach, p.direction), along(p.from, p.reach, p.direction))
		}
		samples, err := s.sample(points)
		if err != nil {
			return err
		}
		var open []probe
		for i, p := range probes {
			switch c := crossing(samples[2*i:]); {
			case c[0].Y == nil || c[1].Y == nil:
			case b.side(c[0]) == 0 && b.side(c[1]) == 1:
				list = append(list, c)
			case p.reach*growth < furthest:
				open = append(open, probe{p.from, p.direction, p.reach * growth})
			}
		}
		probes = open
	}
	return s.cross(index, list, width)
}
