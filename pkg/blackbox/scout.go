package blackbox

import "slices"

// A survey ends as soon as it predicts its own new points, which a few dozen of a simple trend do.
// Scouting then looks between them for a resonance or a window that they have stepped over.

// scouts returns the number of points that are spread evenly over so many variables.
func scouts(dim int) int { return [...]int{1, 256, 1280, 2560, 1024}[min(dim, 4)] }

// scout makes calls all over the ranges, and climbs whatever stands out from the trend. Only the samples
// that the emulator misses join the survey, so a smooth model's stays small.
func (s *site) scout() error {
	if !s.smooth() {
		if s.Root = choosePower(s.Survey); s.Root != (root{}) {
			s.Error = 0 // it was that of the outputs as they are
		}
	}
	found, err := s.sample(s.lattice())
	if err != nil {
		return err
	}
	// A miss is a surprise if it is well beyond those that the survey has had.
	usual := min(4*s.Error, 1e-3)
	s.Scouted, found = true, made(found)
	worst := s.rank(found)
	if s.Error = max(s.Error, worst); s.smooth() {
		return nil
	}
	climbed, err := s.climb(slices.Concat(s.Survey, found))
	if climbed = made(climbed); worst <= usual && s.rank(climbed) <= usual {
		return err
	}
	found = append(found, climbed...)
	// A spline through a few samples of a narrow feature makes it too wide, and so misses its neighbours next.
	for pass := 0; pass < 2 && s.rank(found) > usual; pass++ {
		missed := found[:min(len(found), 24*min(s.dim(), 3))]
		s.Survey, found = append(slices.Clone(missed), s.Survey...), found[len(missed):]
	}
	return err
}

// lattice returns the scouts' points. They are even in the variables themselves and, if any axis is
// logarithmic, half as many more are even in the cube.
func (s *site) lattice() [][]float64 {
	count, warped := scouts(s.dim()), slices.ContainsFunc(s.axes, func(a axis) bool { return a.logarithmic })
	points, cube := make([][]float64, 0, count), make([]float64, s.dim())
	for k := range count {
		plain := s.sequence.point(k)
		for j, a := range s.axes {
			share := plain[j]
			plain[j], cube[j] = a.coordinate(a.Range.Lo*(1-share)+a.Range.Hi*share), 2*share-1
		}
		if points = append(points, plain); warped && k < count/2 {
			points = append(points, slices.Clone(cube))
		}
	}
	return points
}

// A climber seeks the place nearby where the model is furthest from its trend.
type climber struct {
	miss
	step float64
}

// climb runs compass searches, side by side, from the samples that are furthest from the trend and apart
// from each other. The foot of a peak leads to its top. It returns the samples that it takes.
func (s *site) climb(from []sample) (taken []sample, _ error) {
	const mostClimbers, mostRounds, apart, firstStep = 6, 24, 0.2, 0.04
	offTrend := judge(s.emulate(trendOnly), from)
	var climbers []climber
	for _, m := range offTrend(from) {
		if len(climbers) < mostClimbers && !slices.ContainsFunc(climbers, func(c climber) bool { return distance(c.X, m.X) < apart }) {
			climbers = append(climbers, climber{m, firstStep})
		}
	}
	for round := 0; round < mostRounds && len(climbers) > 0; round++ {
		var points [][]float64
		for _, c := range climbers {
			points = append(points, s.star(c.X, c.step)...)
		}
		stars, err := s.sample(points)
		if err != nil {
			return nil, err
		}
		taken = append(taken, stars...)
		var going []climber
		for i, c := range climbers {
			around := offTrend(made(slices.Clone(stars[2*s.dim()*i:][:2*s.dim()])))
			switch {
			case len(around) > 0 && around[0].error > 1.25*c.error:
				going = append(going, climber{around[0], c.step})
			case len(around) > 0 && around[len(around)-1].error < c.error/2 && c.step > firstStep/16: // the top is not resolved yet
				going = append(going, climber{c.miss, c.step / 2})
			}
		}
		climbers = going
	}
	return taken, nil
}
