package blackbox

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bip/bip/pkg/solver/scatter"
)

const (
	// smoothError is the relative error at which a survey need go no further.
	smoothError = 1e-10
	// mostDrawn limits a survey that is widened.
	mostDrawn = 2048
)

// smooth reports whether the survey has predicted its last points as well as the outputs are printed.
func (s *site) smooth() bool { return s.Error <= max(smoothError, 4*s.Rounding) }

// ample reports whether the survey need not be doubled.
func (s *site) ample() bool { return s.smooth() || s.Drawn >= min(256*s.dim(), 1024) }

// surveyed reports whether the survey is enough to start from.
func (s *site) surveyed() bool { return s.ample() && s.Scouted }

// widen takes the survey one stage further. Once it is enough, it traces the breaks of a model that is not smooth.
func (s *site) widen() error {
	before, stage := s.surveyed(), s.double
	if s.Drawn > 0 && s.ample() && !s.Scouted {
		stage = s.scout
	}
	if err := stage(); err != nil || s.smooth() || !s.surveyed() {
		return err
	}
	if !before || len(s.Breaks) == 0 {
		if err := s.findBreaks(); err != nil {
			return err
		}
	}
	return s.traceBreaks()
}

// golden is Roberts's sequence, which fills the unit cube evenly at every length. It holds each axis's step.
type golden []float64

func newGolden(dim int) golden {
	steps, root := make(golden, dim), 2.0
	for range 60 { // the generalised golden ratio
		root = math.Pow(1+root, 1/float64(dim+1))
	}
	for j := range steps {
		steps[j] = math.Pow(root, -float64(j+1))
	}
	return steps
}

func (g golden) point(k int) []float64 {
	shares := make([]float64, len(g))
	for j, step := range g {
		_, shares[j] = math.Modf(0.5 + float64(float64(k)*step))
	}
	return shares
}

// draw returns point k of a sequence that fills the cube. It starts with the corners, if they are few.
// The rest crowd towards the faces, as polynomials need, and some lie on them, as extreme priors do.
func (s *site) draw(k int) []float64 {
	u := s.sequence.point(k)
	for j, share := range u {
		if u[j] = 1.02 * math.Cos(math.Pi*share); len(u) <= 6 && k < 1<<len(u) {
			u[j] = float64(k>>j&1*2 - 1)
		}
	}
	return s.place(u)
}

// double draws as many points again.
func (s *site) double() error {
	const mostTries = 64
	count := max(s.Drawn, 32*min(s.dim(), 4))
	points := s.doubts()
	for k := s.Drawn; k < s.Drawn+count; k++ {
		for try := range mostTries { // later stretches of the sequence replace points outside the support
			if u := s.draw(k + try*mostDrawn); s.admits(s.lift(u)) {
				points = append(points, u)
				break
			}
		}
	}
	var wanted []sample
	for _, u := range points {
		if !crowded(s.Survey, u, s.gap()) && !crowded(wanted, u, s.gap()) {
			wanted = append(wanted, sample{X: u})
		}
	}
	fresh, err := s.sample(pointsOf(wanted))
	if err != nil {
		return err
	}
	if fresh = made(fresh); len(s.Survey)+len(fresh) == 0 {
		return s.call.Model.Place.Errorf("no point was found at which to call %s: the support constraints leave too little of the ranges", s.call.Model.Name).
			Fix("narrow the ranges, or solve an equality for one unknown")
	}
	if len(s.Survey) > 0 {
		s.Error = s.rank(fresh)
	}
	s.Survey, s.Drawn, s.Fresh = append(slices.Clip(s.Survey), fresh...), s.Drawn+count, len(fresh)
	s.Rounding = rounding(s.Survey)
	if !slices.ContainsFunc(s.Survey, func(other sample) bool { return !slices.Equal(other.Y, s.Survey[0].Y) }) {
		s.Error = 1 // all that matters of the model is yet to be found
	}
	return nil
}

func pointsOf(samples []sample) [][]float64 {
	points := make([][]float64, len(samples))
	for i, s := range samples {
		points[i] = s.X
	}
	return points
}

// A miss is a sample, with the greatest error of any output's prediction as a share of that output's size.
type miss struct {
	sample
	error float64
}

// judge returns a function that gives an emulation's misses, the worst first. The outputs' sizes are those of some samples.
func judge(guess []emulation, known ...[]sample) func([]sample) []miss {
	sizes := scatter.Sizes(known...)
	return func(samples []sample) []miss {
		// The bits of errors are in their order, and a sample's place in the last few settles ties.
		const places = 1<<16 - 1
		errors, order, misses := make([]float64, len(samples)), make([]uint64, len(samples)), make([]miss, len(samples))
		for i, f := range samples {
			for k, y := range f.Y {
				if v := guess[k].value(f.X); v != y {
					errors[i] = max(errors[i], math.Abs(v-y)/sizes[k])
				}
			}
			order[i] = ^math.Float64bits(errors[i])&^places | uint64(i)
		}
		slices.Sort(order)
		for rank, key := range order {
			misses[rank] = miss{samples[key&places], errors[key&places]}
		}
		return misses
	}
}

// rank sorts new samples by how badly the survey predicts them, the worst first, and returns that error.
func (s *site) rank(fresh []sample) (worst float64) {
	for i, m := range judge(s.emulate(2*s.Rounding+fitRounding), s.Survey, fresh)(fresh) {
		fresh[i], worst = m.sample, max(worst, m.error)
	}
	return worst
}

// doubts returns points around those that were last predicted worst.
func (s *site) doubts() (points [][]float64) {
	if s.Fresh == len(s.Survey) || s.smooth() {
		return nil
	}
	for i := len(s.Survey) - s.Fresh; i < len(s.Survey) && len(points) < s.Drawn/4; i++ {
		u := s.Survey[i].X
		before, _ := nearest(s.Survey[:i], u)
		after, _ := nearest(s.Survey[i+1:], u)
		points = append(points, s.star(u, min(before, after, 0.5)/2)...)
	}
	return points
}

// rounding returns the relative error that printing the outputs may have caused. Numbers
// that all have three digits or fewer are taken to be exact, as counts and flags are.
func rounding(samples []sample) float64 {
	digits := 0
	for _, sample := range samples[:min(len(samples), 256)] {
		for _, y := range sample.Y[:min(len(sample.Y), 16)] {
			if mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(y), 'e', -1, 64), "e"); y != math.Round(y) {
				digits = max(digits, len(mantissa)-1)
			}
		}
	}
	if digits <= 3 {
		return 0
	}
	return 5 * math.Pow10(-digits)
}

// gap returns the least distance between the samples of a fit, below which their difference is mostly rounding.
func (s *site) gap() float64 { return min(max(2e-5, 100*s.Rounding), 5e-3) }
