package sample

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/num/dual"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
)

// elements is the link that maps each coordinate to one element: by a centring to
// y, and by an exponential or a logistic function to between the element's walls.
type elements struct {
	centring
	Spikes *spikes

	// args place the prior. Their values, adjoints and effects on the centre and spread follow.
	args                               []*model.Expr
	values, adjoints, centres, spreads [3][]float64
	// free lists the elements that have a coordinate.
	free  []int
	spans []span
	// open is set if no element has a wall or a point mass, so that x is y.
	open bool
}

// A span is where an element had room in the last forward pass.
type span struct {
	low, high bound
	// slope is dx/dy, and share is how far x is from low to high.
	slope, share float64
}

// A bound is an end of a span. It is constant, or set by a row or by an argument of uniform.
type bound struct {
	value float64
	row   *row
	arg   []float64 // the argument's adjoint
}

func newElements(s *Space, u *unknown) *elements {
	l := &elements{spans: make([]span, u.Len)}
	places := 1
	for i, w := range u.walls {
		if !w.fixed() {
			l.free = append(l.free, i)
		}
		if w.low != u.walls[0].low || w.high != u.walls[0].high || w.moving() {
			places = u.count
		}
	}
	l.args = shapers(u.law)
	for k, arg := range l.args {
		if l.adjoints[k] = make([]float64, arg.Len()); arg.Len() > 1 {
			places = u.count
		}
	}
	l.centring = newCentring(s, u, min(places, u.count))
	for k := range l.args {
		l.centres[k], l.spreads[k] = make([]float64, places), make([]float64, places)
	}
	l.open = !u.spiked() && u.law.Family != "uniform" &&
		!slices.ContainsFunc(u.walls, func(w walls) bool { return w.moving() || numeric.Finite(w.low) || numeric.Finite(w.high) })
	if u.spiked() {
		l.Spikes = newSpikes(u.Len)
	}
	if len(u.Prior.Parents) == 0 {
		l.place()
	}
	return l
}

// place sets the centring's centre and spread from the parents.
func (l *elements) place() {
	for k, arg := range l.args {
		l.values[k] = l.s.eval.Value(arg, l.s.x)
	}
	for p := range l.centre {
		i := l.free[p]
		w := &l.u.walls[i]
		if l.centre[p], l.spread[p] = 0, 1; w.moving() {
			continue
		}
		var args [3]dual.Number
		for k := range l.args {
			args[k].Real = at(l.values[k], i)
		}
		for k, arg := range l.args {
			if k == 0 || len(arg.Blocks()) > 0 {
				args[k].Emag = 1
				centre, spread := place(l.u.law.Family, args, w.low, w.high)
				l.centre[p], l.spread[p], l.centres[k][p], l.spreads[k][p], args[k].Emag = centre.Real, spread.Real, centre.Emag, spread.Emag, 0
			}
		}
	}
}

// span finds the room that the earlier unknowns leave an element.
func (l *elements) span(i int) *span {
	w, s := &l.u.walls[i], &l.spans[i]
	s.low, s.high = bound{value: w.low}, bound{value: w.high}
	for k := range w.above {
		if value := w.above[k].at(l.s.x); value > s.low.value {
			s.low = bound{value: value, row: &w.above[k]}
		}
	}
	for k := range w.below {
		if value := w.below[k].at(l.s.x); value < s.high.value {
			s.high = bound{value: value, row: &w.below[k]}
		}
	}
	if len(l.u.Prior.Parents) > 0 && l.u.law.Family == "uniform" {
		if value := at(l.values[0], i); value > s.low.value {
			s.low = bound{value: value, arg: l.adjoints[0]}
		}
		if value := at(l.values[1], i); value < s.high.value {
			s.high = bound{value: value, arg: l.adjoints[1]}
		}
	}
	return s
}

// fill returns x for y, and sets the slope and the share.
func (s *span) fill(y float64) float64 {
	low, high := s.low.value, s.high.value
	switch {
	case math.IsInf(low, 0) && math.IsInf(high, 0):
		s.slope, s.share = 1, 0.5
		return y
	case math.IsInf(high, 0):
		s.slope, s.share = math.Exp(y), 0
		return low + s.slope
	case math.IsInf(low, 0):
		s.slope, s.share = math.Exp(-y), 1
		return high - s.slope
	}
	// x is measured from the nearest of the ends and the middle, to keep its digits in a wide range.
	half, near := high/2-low/2, 1/(1+math.Exp(math.Abs(y)))
	s.slope, s.share = 2*near*(1-near)*half, near
	if y > 0 {
		s.share = 1 - near
	}
	switch {
	case y < -1:
		return low + 2*near*half
	case y > 1:
		return high - 2*near*half
	}
	return low/2 + high/2 + half*math.Tanh(y/2)
}

// free undoes fill. An x on a wall is taken to be just inside it.
func (s *span) free(x float64) float64 {
	low, high := s.low.value, s.high.value
	distance := func(d float64) float64 {
		if d > 0 {
			return d
		}
		return 1e-9 * min(max(1, math.Abs(x)), high-low)
	}
	switch t := (x - (low/2 + high/2)) / (high/2 - low/2); {
	case math.IsInf(low, 0) && math.IsInf(high, 0):
		return x
	case math.IsInf(high, 0):
		return math.Log(distance(x - low))
	case math.IsInf(low, 0):
		return -math.Log(distance(high - x))
	case math.Abs(t) < 0.5:
		return 2 * math.Atanh(t)
	}
	return math.Log(distance(x-low)) - math.Log(distance(high-x))
}

func (l *elements) forward(z []float64) (logJacobian, logPrior float64) {
	if len(l.u.Prior.Parents) > 0 {
		l.place()
	}
	logJacobian, logPrior = l.toY(z)
	x, slopes, k := l.u.Of(l.s.x), logProduct{product: 1}, -1
	if l.open {
		x = x[copy(x, l.y):]
	}
	for i := range x {
		if w := &l.u.walls[i]; w.fixed() {
			x[i] = w.value(l.s.x)
			continue
		}
		k++
		if atom := l.Spikes.atom(l.u, z, i); l.Spikes != nil && (atom < -1 || atom >= len(l.u.atoms[i])) {
			return math.NaN(), 0
		} else if atom >= 0 {
			// The coordinate is idle, and has a density of its own in place of the Jacobian.
			x[i] = l.u.atoms[i][atom]
			slopes.times(1 / l.width[k])
			logJacobian += l.Spikes.idle(i, l.u.of(z)[k])
			continue
		}
		s := l.span(i)
		// A value that falls on a point mass by chance would be given its probability as a density.
		if x[i] = s.fill(l.y[k]); !(x[i] > s.low.value && x[i] < s.high.value) || l.Spikes != nil && slices.Contains(l.u.atoms[i], x[i]) {
			return math.NaN(), 0
		}
		slopes.times(s.slope)
	}
	logSlopes := slopes.log()
	if !l.u.standard {
		return logJacobian + logSlopes, 0
	}
	return logJacobian + logSlopes, logPrior - logSlopes
}

func (l *elements) backward(grad []float64, own bool) {
	for k := range l.args {
		clear(l.adjoints[k])
	}
	adjoint, k := l.u.Of(l.s.adjoint), len(l.free)
	if l.open {
		adjoint = adjoint[copy(l.dy, adjoint):]
	}
	for i := len(adjoint) - 1; i >= 0; i-- {
		if w := &l.u.walls[i]; w.fixed() {
			w.equal.pull(l.s.adjoint, adjoint[i])
			continue
		}
		if k--; l.Spikes.resting(i) {
			l.dy[k] = 0
			continue
		}
		s, byWidth := &l.spans[i], 0.0
		if l.dy[k] = adjoint[i] * s.slope; own && !l.u.standard {
			l.dy[k] += 1 - 2*s.share
			byWidth = 1 / (s.high.value - s.low.value)
		}
		s.low.pull(l.s.adjoint, i, adjoint[i]*(1-s.share)-byWidth)
		s.high.pull(l.s.adjoint, i, adjoint[i]*s.share+byWidth)
	}
	l.pullBack(grad, own)
	for k, i := range l.free {
		if !own || l.Spikes == nil {
			break
		}
		if l.Spikes.resting(i) {
			l.u.of(grad)[k] = l.Spikes.slope[i]
			l.dSpread[min(k, len(l.dSpread)-1)] -= 1 / at(l.spread, k)
		}
	}
	if len(l.u.Prior.Parents) == 0 {
		return
	}
	for k, arg := range l.args {
		for p := range l.centre {
			l.adjoints[k][min(l.free[p], arg.Len()-1)] += l.dCentre[p]*l.centres[k][p] + l.dSpread[p]*l.spreads[k][p]
		}
		l.s.pull(arg, l.adjoints[k])
	}
}

func (b *bound) pull(adjoint []float64, element int, weight float64) {
	if b.row.pull(adjoint, weight); b.arg != nil {
		b.arg[min(element, len(b.arg)-1)] += weight
	}
}

func (l *elements) inverse(z []float64) {
	l.place()
	before := slices.Clone(l.u.of(z))
	for k, i := range l.free {
		l.y[k] = l.span(i).free(l.u.Of(l.s.x)[i])
	}
	l.toZ(z)
	if l.Spikes == nil {
		return
	}
	for k, i := range l.free {
		atom := slices.Index(l.u.atoms[i], l.u.Of(l.s.x)[i])
		if z[l.u.firstWhole+i] = float64(atom + 1); atom >= 0 {
			l.u.of(z)[k] = before[k]
		}
	}
}

func (l *elements) observe(z []float64, rng *rand.Rand) {
	if l.Spikes == nil {
		l.centring.observe(z, rng)
		return
	}
	for k, i := range l.free {
		if z[l.u.firstWhole+i] == 0 {
			l.Spikes.add(i, l.u.of(z)[k])
		}
	}
}

func (l *elements) learn() {
	l.centring.learn()
	l.Spikes.learn()
}
