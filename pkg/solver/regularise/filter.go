package regularise

import (
	"cmp"
	"math"
	"slices"
)

// A Filter says how much of each singular component a solution keeps.
type Filter struct {
	amount float64
	// shares returns the part of component i, with singular value s, that is kept and
	// the part that is lost. They add up to 1, and each is accurate where it is small.
	shares func(i int, s float64) (kept, lost float64)
}

// Tikhonov is the filter of min ‖Ax − b‖² + alpha·‖Lx‖².
func Tikhonov(alpha float64) Filter {
	return Filter{alpha, func(_ int, s float64) (kept, lost float64) {
		ratio := alpha / (s * s)
		kept = 1 / (1 + ratio)
		return kept, ratio * kept
	}}
}

// Truncated keeps the first rank components.
func Truncated(rank int) Filter {
	return Filter{float64(rank), func(i int, _ float64) (kept, lost float64) {
		if i < rank {
			return 1, 0
		}
		return 0, 1
	}}
}

// Stopped is the filter of so many of Landweber's iterations.
func Stopped(iterations int, step float64) Filter {
	k := float64(iterations)
	return Filter{k, func(_ int, s float64) (kept, lost float64) {
		if shrink := step * s * s; shrink < 0.5 {
			kept = -math.Expm1(k * math.Log1p(-shrink))
			return kept, 1 - kept
		}
		lost = math.Pow(1-step*s*s, k)
		return 1 - lost, lost
	}}
}

// At sums up a filter's solution without forming it.
func (s *Spectrum) At(f Filter) Point {
	p := Point{Amount: f.amount, Residual: s.Rest, Freedom: float64(s.Rows - len(s.Values))}
	for i, value := range s.Values {
		kept, lost := f.shares(i, value)
		left, size := lost*s.Coefficients[i], kept*s.Coefficients[i]/value
		p.Residual, p.Penalty, p.Freedom = p.Residual+left*left, p.Penalty+size*size, p.Freedom+lost
	}
	return p
}

// alphas returns a search that has tried every alpha that matters.
func (s *Spectrum) alphas(rule Rule) (*search, []Point) {
	const perDecade = 8
	finite := s.Values
	for len(finite) > 0 && math.IsInf(finite[0], 1) {
		finite = finite[1:]
	}
	most, least := 1.0, 1.0
	if len(finite) > 0 {
		most, least = finite[0], finite[len(finite)-1]
	}
	beyond := 6.0 * perDecade
	if rule == LCurve {
		beyond = perDecade // further down the curve only creeps to its end
	}
	found := &search{
		rule: rule, rows: s.Rows, origin: 2 * math.Log(most), stride: math.Ln10 / perDecade, tolerance: 1e-12,
		low: math.Floor(2*perDecade*math.Log10(least/most) - beyond), high: beyond,
		solve: func(alpha float64) (Point, error) { return s.At(Tikhonov(alpha)), nil },
	}
	var curve []Point
	for t := found.high; t >= found.low; t-- {
		curve = append(curve, found.at(t))
	}
	return found, curve
}

// AlphaCurve returns Tikhonov's points across the spectrum.
func (s *Spectrum) AlphaCurve() []Point {
	_, curve := s.alphas(LCurve)
	return curve
}

// ChooseAlpha applies a rule to [Tikhonov].
func (s *Spectrum) ChooseAlpha(rule Rule) (Choice, error) {
	found, curve := s.alphas(rule)
	best := found.high
	switch rule {
	case GCV:
		best -= float64(leastGCV(curve, s.Rows))
	case LCurve:
		for t := best; t >= found.low; t-- {
			// A bend that the curve makes while it hardly moves is no corner.
			moves := math.Abs(math.Log(found.at(t-1).Penalty/found.at(t+1).Penalty)) > 1e-3
			if moves && found.score(t, 1) < found.score(best, 1) {
				best = t
			}
		}
	}
	return found.finish(best, 8)
}

// RankCurve returns the point of every rank from 1.
func (s *Spectrum) RankCurve() []Point {
	curve := make([]Point, len(s.Values))
	residual, penalty := s.Rest, 0.0
	for i, c := range slices.Backward(s.Coefficients) {
		curve[i] = Point{Amount: float64(i + 1), Residual: residual, Freedom: float64(s.Rows - i - 1)}
		residual += c * c
	}
	for i, c := range s.Coefficients {
		penalty += c * c / (s.Values[i] * s.Values[i])
		curve[i].Penalty = penalty
	}
	return curve
}

// ChooseRank applies a rule to [Truncated].
func (s *Spectrum) ChooseRank(rule Rule) (Choice, error) {
	curve := s.RankCurve()
	i, err := rule.pick(curve, s.Rows)
	return rule.choice(curve, i), err
}

// StopCurve returns Landweber's points up to most iterations, at ever wider gaps.
func (s *Spectrum) StopCurve(most int, step float64) (curve []Point) {
	for k := 1; k < most; k += 1 + k/6 {
		curve = append(curve, s.At(Stopped(k, step)))
	}
	return append(curve, s.At(Stopped(most, step)))
}

// ChooseStop applies a rule to [Stopped], with up to most iterations.
func (s *Spectrum) ChooseStop(rule Rule, most int, step float64) (Choice, error) {
	for curve := s.StopCurve(most, step); ; {
		i, err := rule.pick(curve, s.Rows)
		known := len(curve)
		for _, j := range []int{i - 1, i + 1} {
			if j >= 0 && j < known && math.Abs(curve[j].Amount-curve[i].Amount) > 1 {
				curve = append(curve, s.At(Stopped(int(curve[j].Amount+curve[i].Amount)/2, step)))
			}
		}
		if err != nil || len(curve) == known {
			return rule.choice(curve[:known], i), err
		}
		slices.SortFunc(curve, func(a, b Point) int { return cmp.Compare(a.Amount, b.Amount) })
	}
}
