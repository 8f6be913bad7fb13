package blackbox

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A breakLine is where one output passes a value at which no one smooth function can follow it:
// the edge of a plateau, such as max(0, ·) makes, or a jump. The output is fitted apart on each side.
// Any level set is a sound place for that, so a false alarm costs only calls.
type breakLine struct {
	Output int
	// Level is the greatest value on the lower side.
	Level     float64
	Crossings []crossing
	Root      root
}

// A crossing is a sample on the lower side of a break, and one on the upper.
type crossing [2]sample

func (b *breakLine) side(s sample) int {
	if s.Y[b.Output] > b.Level {
		return 1
	}
	return 0
}

func (c crossing) width() float64 { return distance(c[0].X, c[1].X) }

const (
	mostBreaks = 6
	// mostOutputs is the number of outputs, the first, whose form is examined.
	mostOutputs = 8
	// A crossing is narrowed to the first width for a survey in several variables, and otherwise to the second.
	roughWidth, fineWidth = 1e-8, 1e-11
)

// findBreaks looks for plateaus and then for jumps, in the first few outputs.
func (s *site) findBreaks() error {
	s.Breaks = nil
	for k := range min(len(s.call.Outputs), mostOutputs) {
		levels, err := s.plateaus(k)
		plateaus := len(levels)
		for err == nil && len(s.Breaks)+len(levels) < mostBreaks {
			var level []float64
			if level, err = s.jump(k, levels); level == nil {
				break
			}
			levels = append(levels, level...)
		}
		if err != nil {
			return err
		}
		if s.dim() > 1 && len(s.Breaks)+len(levels) == mostBreaks { // no few levels follow this jump
			levels = levels[:plateaus]
		}
		slices.Sort(levels)
		for _, level := range levels[:min(len(levels), mostBreaks-len(s.Breaks))] {
			s.Breaks = append(s.Breaks, breakLine{Output: k, Level: level})
		}
	}
	return nil
}

// plateaus returns levels that set apart the values which an output keeps over a region. If there
// are many, they are those of the least and the greatest.
func (s *site) plateaus(k int) (levels []float64, _ error) {
	ends := s.ends(k)
	least, greatest := ends[0], ends[1]
	// A small plateau may have one sample, in a corner.
	inwards, err := s.sample([][]float64{along(least.X, -1e-3, least.X), along(greatest.X, -1e-3, greatest.X)})
	counts := map[float64]int{}
	for i, end := range ends {
		if in := inwards[i]; in.Y != nil && in.Y[k] == end.Y[k] && distance(in.X, end.X) > 0 || math.IsInf(end.Y[k], 0) {
			counts[end.Y[k]] = len(s.Survey)
		}
	}
	for _, sample := range s.Survey {
		if !slices.ContainsFunc(sample.X, func(u float64) bool { return math.Abs(u) > 0.999 }) {
			counts[sample.Y[k]]++
		}
	}
	present := slices.Sorted(maps.Keys(counts))
	maps.DeleteFunc(counts, func(_ float64, count int) bool { return count < max(4, len(s.Survey)/100) })
	if len(counts) > mostBreaks/2+1 {
		maps.DeleteFunc(counts, func(y float64, _ int) bool { return y != least.Y[k] && y != greatest.Y[k] })
	}
	for i, y := range present {
		if counts[y] > 0 && y > least.Y[k] && (i == 0 || counts[present[i-1]] == 0) {
			levels = append(levels, math.Nextafter(y, math.Inf(-1)))
		}
		if counts[y] > 0 && y < greatest.Y[k] {
			levels = append(levels, y)
		}
	}
	return levels, err
}

// jump closes in on the steepest step between neighbours that no level parts. If it stays
// high, it returns the level halfway up.
func (s *site) jump(k int, levels []float64) ([]float64, error) {
	const halvings = 16
	steepest, found := s.steepest(k, levels)
	if !found {
		return nil, nil
	}
	var rises [2]float64
	list := []crossing{steepest}
	for i := range rises {
		width := list[0].width() / (1 << halvings)
		err := s.narrow(list, width, func(c crossing, s sample) int {
			return (&breakLine{Output: k, Level: c[0].Y[k]/2 + c[1].Y[k]/2}).side(s)
		})
		if rises[i] = list[0][1].Y[k] - list[0][0].Y[k]; err != nil || list[0].width() > width || rises[i] < (steepest[1].Y[k]-steepest[0].Y[k])/16 {
			return nil, err
		}
	}
	if rises[1] < rises[0]/2 {
		return nil, nil
	}
	return []float64{list[0][0].Y[k] + rises[1]/2}, nil
}

// steepest returns the two samples, of those that no level parts, between which an output rises most for the
// square root of their distance. That favours a high step over a slope between samples that are very close.
func (s *site) steepest(k int, levels []float64) (steepest crossing, found bool) {
	sorted := slices.SortedFunc(slices.Values(s.Survey), func(a, b sample) int { return cmp.Compare(a.X[0], b.X[0]) })
	places, values := make([]float64, len(sorted)), make([]float64, len(sorted))
	for i, a := range sorted {
		places[i], values[i] = a.X[0], a.Y[k]
	}
	slope := 0.0
	for i, y := range values {
		for j := i + 1; j < len(values); j++ {
			if run := (values[j] - y) / slope; !(run*run > places[j]-places[i]) {
				continue
			}
			a, b := sorted[i], sorted[j]
			if y > values[j] {
				a, b = b, a
			}
			if own := (b.Y[k] - a.Y[k]) / math.Sqrt(distance(a.X, b.X)); own > slope &&
				!slices.ContainsFunc(levels, func(level float64) bool { return a.Y[k] <= level && level < b.Y[k] }) {
				steepest, slope = crossing{a, b}, own
			}
		}
	}
	return steepest, slope > 0
}

// narrow halves some crossings side by side, until each is narrow enough or has no point between its ends.
func (s *site) narrow(list []crossing, width float64, side func(crossing, sample) int) error {
	for stuck := make([]bool, len(list)); ; {
		var open []int
		var middles [][]float64
		for i, c := range list {
			if !stuck[i] && c.width() > width {
				open, middles = append(open, i), append(middles, between(c[0].X, c[1].X))
			}
		}
		samples, err := s.sample(middles)
		if err != nil || open == nil {
			return err
		}
		for n, i := range open {
			c, middle := list[i], samples[n]
			if stuck[i] = middle.Y == nil || max(distance(middle.X, c[0].X), distance(middle.X, c[1].X)) >= c.width(); !stuck[i] {
				list[i][side(c, middle)] = middle
			}
		}
	}
}

// cross narrows some crossings of a break, and adds them to it.
func (s *site) cross(index int, list []crossing, width float64) error {
	b := s.Breaks[index]
	err := s.narrow(list, width, func(_ crossing, s sample) int { return b.side(s) })
	s.Breaks = slices.Clone(s.Breaks)
	s.Breaks[index].Crossings = slices.Concat(b.Crossings, list)
	return err
}

// traceBreaks finds crossings all along each break, between neighbours in the survey.
func (s *site) traceBreaks() error {
	for i, b := range s.Breaks {
		var sides [2][]sample
		for _, sample := range s.Survey {
			sides[b.side(sample)] = append(sides[b.side(sample)], sample)
		}
		var pairs []crossing
		for side := range sides {
			for _, from := range sides[side] {
				_, n := nearest(sides[1-side], from.X)
				to := sides[1-side][n]
				// A pair is of use if neither has a much nearer partner.
				if d, _ := nearest(sides[side], to.X); distance(from.X, to.X) <= d*min(1+float64(s.dim()-1)/2, 1.5) {
					var c crossing
					c[side], c[1-side] = from, to
					pairs = append(pairs, c)
				}
			}
		}
		width := roughWidth
		if s.dim() == 1 {
			width = fineWidth
		}
		err := s.cross(i, spread(pairs, b.Crossings, s.Drawn/16), width)
		if err == nil && b.Crossings == nil {
			s.Breaks[i].Root, err = s.findRoot(b, pairs[len(pairs)/2])
		}
		if err != nil {
			return err
		}
		// Without the ends of the crossings, a piece's polynomial could run wild on its way to them.
		var ends []sample
		for _, c := range s.Breaks[i].Crossings[len(b.Crossings):] {
			ends = append(ends, c[:]...)
		}
		s.Survey = append(ends, s.Survey...)
	}
	return nil
}

// spread picks up to count of some crossings, each the furthest from those known or picked.
func spread(from, known []crossing, count int) (picked []crossing) {
	room := slices.Repeat([]float64{math.Inf(1)}, len(from))
	take := func(taken crossing) {
		for i, c := range from {
			room[i] = min(room[i], distance(between(c[0].X, c[1].X), between(taken[0].X, taken[1].X))-c.width()/2)
		}
	}
	for _, c := range known {
		take(c)
	}
	for len(picked) < count && slices.Max(room) > 0 {
		picked = append(picked, from[slices.Index(room, slices.Max(room))])
		take(picked[len(picked)-1])
	}
	return picked
}
