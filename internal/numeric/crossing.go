package numeric

import "math"

// Crossing returns the first point on the way from start to end at which a rising f is at least 0,
// to about 14 digits of that stretch, or end if there is none. f may jump, be level or be infinite.
// It interpolates where f looks smooth and halves elsewhere, by Chandrupatla's test.
func Crossing(start, end float64, f func(float64) float64) float64 {
	a, fa := start, f(start)
	if fa >= 0 {
		return start
	}
	b, fb := end, f(end)
	if !(fb >= 0) {
		return end
	}
	tolerance := max(0x1p-47*math.Abs(end-start), 0x1p-52*max(math.Abs(start), math.Abs(end)), math.SmallestNonzeroFloat64)
	// a is the latest point, b the other end of the bracket, and c the point that a replaced.
	for share := 0.5; math.Abs(b-a) > 2*tolerance; {
		least := tolerance / math.Abs(b-a)
		c, fc := a, fa
		a += min(max(share, least), 1-least) * (b - a)
		if fa = f(a); (fa >= 0) != (fc >= 0) {
			b, fb, c, fc = c, fc, b, fb
		}
		along, rise := (a-b)/(c-b), (fa-fb)/(fc-fb)
		if share = 0.5; rise*rise < along && (1-rise)*(1-rise) < 1-along {
			share = fa/(fb-fa)*fc/(fb-fc) + (c-a)/(b-a)*fa/(fc-fa)*fb/(fc-fb)
		}
	}
	if fa >= 0 {
		return a
	}
	return b
}
