package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/field"
)

// Draws are repeated so often, at most, to find one within a vector's range or within the
// supports. mostIntegers limits a range whose integers are weighed one by one.
const (
	mostAttempts = 100_000
	mostIntegers = 100_000
)

// DrawPrior sets x to a draw from the prior, within the ranges and the supports. A
// fault of the study, such as an improper prior, is a [*study.Error].
func (v *Evaluator) DrawPrior(rng *rand.Rand, x []float64) error {
	j := v.joint
	for range attempts(j.Dim) {
		for _, block := range j.Order {
			if err := v.DrawBlock(rng, block, x); err != nil {
				return err
			}
		}
		if v.Supported(x) || v.err != nil {
			return v.err
		}
	}
	s := j.Supports[0]
	if i := v.unsupported(x); i >= 0 {
		s = j.Supports[i]
	}
	return s.Place.Errorf("none of %d draws from the prior meets the constraint %s", attempts(j.Dim), s.Name).
		Fix("write it as a range or a definition, or choose a prior that meets it more often")
}

// attempts returns how many draws of n numbers are worth making.
func attempts(n int) int { return min(mostAttempts, max(10, 100*mostAttempts/n)) }

// DrawBlock sets one block of x to a draw from its prior, given its parents in x.
func (v *Evaluator) DrawBlock(rng *rand.Rand, block int, x []float64) error {
	b := &v.joint.Blocks[block]
	switch p, dst := &b.Prior, b.Of(x); {
	case !p.Proper:
		return b.Place.Errorf("%s has no prior and an endless range, so it cannot be drawn", b.Name).Fix("give it a prior, or a range with two finite ends")
	case b.Low == b.High:
		fill(dst, b.Low)
	case p.Family == Flat:
		for i := range dst {
			if dst[i] = b.Low + (b.High-b.Low)*rng.Float64(); b.Integer {
				dst[i] = min(b.High, b.Low+math.Floor((b.High-b.Low+1)*rng.Float64()))
			}
		}
	case p.elements != nil:
		return v.drawIntegers(rng, b, x)
	case p.Mean == nil:
		return v.drawRows(rng, &p.Law, x, dst, b.Low, b.High)
	default:
		for range attempts(b.Len) {
			if err := v.Draw(rng, &p.Law, x, dst); err != nil || b.holds(dst) {
				return err
			}
		}
		return p.Entry.Place.Errorf("none of %d draws from the prior of %s lies within its range", attempts(b.Len), b.Name).
			Fix("widen the range, or choose a method that does not draw from the prior")
	}
	return nil
}

// drawIntegers draws each element in proportion to its density at the integers of its range.
func (v *Evaluator) drawIntegers(rng *rand.Rand, b *Block, x []float64) error {
	if !(b.High-b.Low < mostIntegers) {
		return b.Prior.Entry.Place.Errorf("%s cannot be drawn, for its prior is continuous and its range holds more than %d integers", b.Name, mostIntegers).
			Fix("narrow the range, or use poisson or binomial")
	}
	// The first of some exponential clocks to ring is each one in proportion to its rate.
	best, draws := make([]float64, b.Len), make([]float64, b.Len)
	fill(best, math.Inf(-1))
	for k := range int(b.High-b.Low) + 1 {
		fill(b.Of(x), b.Low+float64(k))
		for i, logDensity := range v.Value(b.Prior.elements, x) {
			if score := logDensity - math.Log(rng.ExpFloat64()); score > best[i] {
				best[i], draws[i] = score, b.Low+float64(k)
			}
		}
	}
	if copy(b.Of(x), draws); math.IsInf(floats.Min(best), -1) {
		return v.cannotDraw(&b.Prior.Law)
	}
	return nil
}

// Draw sets dst, of length law.Len, to an outcome of the law at x, with no truncation.
func (v *Evaluator) Draw(rng *rand.Rand, law *Law, x, dst []float64) (err error) {
	switch {
	case law.family == nil || len(law.Args) < len(law.family.parameters):
		return law.entry.Place.Errorf("nothing can be drawn from %s", suggest.Excerpt(law.entry.Text)).Fix("write a distribution with all its parameters, such as normal(mean, sd)")
	case law.Mean == nil:
		return v.drawRows(rng, law, x, dst, math.Inf(-1), math.Inf(1))
	case law.Field != nil:
		p := make([]float64, len(law.Args))
		for i, arg := range law.Args {
			p[i] = v.Value(arg, x)[0]
		}
		err = law.Field.Draw(dst, p, rng)
	default:
		err = field.Draw(dst, law.Covariance.Scaled(math.Sqrt(v.Value(law.Args[1], x)[0])), rng)
	}
	if err != nil {
		return Placed(law.entry.Place, err)
	}
	if mean := v.Value(law.Mean, x); len(mean) == 1 {
		floats.AddConst(mean[0], dst)
	} else {
		floats.Add(dst, mean)
	}
	if !numeric.AllFinite(dst) {
		return v.cannotDraw(law)
	}
	return nil
}

// Simulate returns data drawn from the likelihood at x, for [Joint.WithData].
func (v *Evaluator) Simulate(rng *rand.Rand, x []float64) ([][]float64, error) {
	data := make([][]float64, len(v.joint.Lines))
	for i := range data {
		line := &v.joint.Lines[i]
		if line.Censored != nil {
			return nil, line.Entry.Place.Errorf("censored data cannot be simulated, for the study does not say when the other rows would have been cut off").Fix("remove censored(...)")
		}
		data[i] = make([]float64, line.Len)
		if err := v.Draw(rng, &line.Law, x, data[i]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (v *Evaluator) cannotDraw(law *Law) error {
	if v.err != nil {
		return v.err
	}
	return law.entry.Place.Errorf("%s cannot be drawn from, for at some values of the unknowns its parameters are invalid or leave no probability in range", suggest.Excerpt(law.entry.Text)).
		Fix("give the unknowns ranges that keep them valid, such as [0, inf] for a scale")
}

// drawRows draws independent elements within [low, high].
func (v *Evaluator) drawRows(rng *rand.Rand, law *Law, x, dst []float64, low, high float64) error {
	v.columns = v.columns[:0]
	v.gatherArguments(law, x)
	v.row = append(v.row[:0], make([]float64, len(v.columns))...)
	for i := range dst {
		rowOf(v.row, v.columns, i)
		if dst[i] = law.drawWithin(rng, v.row, low, high); !reals.holds(dst[i]) {
			return v.cannotDraw(law)
		}
	}
	return nil
}

// gatherArguments lists the values of a law's arguments, and then those of its parts.
func (v *Evaluator) gatherArguments(law *Law, x []float64) {
	for _, arg := range law.Args {
		v.columns = append(v.columns, v.Value(arg, x))
	}
	for _, part := range law.Parts {
		v.gatherArguments(part, x)
	}
}

// size returns the number of those arguments.
func (l *Law) size() int {
	if l.Parts == nil {
		return len(l.Args)
	}
	return 1 + l.Parts[0].size() + l.Parts[1].size()
}

// draw returns one outcome given one row of those arguments, or NaN if they are invalid.
func (l *Law) draw(rng *rand.Rand, p []float64) float64 {
	switch {
	case !l.family.accepts(p):
		return math.NaN()
	case l.family == pointFamily:
		return p[0]
	case l.Parts == nil:
		return l.family.draw(rng, p)
	case rng.Float64() < p[0]:
		return l.Parts[0].draw(rng, p[1:])
	}
	return l.Parts[1].draw(rng, p[1+l.Parts[0].size():])
}

func (l *Law) tails(x float64, p []float64) tails {
	switch {
	case !l.family.accepts(p):
		return tails{math.NaN(), math.NaN()}
	case l.family == pointFamily:
		return symmetric(x-p[0], math.Inf(-1))
	case l.Parts == nil:
		return l.family.tailsAt(x, p)
	}
	return l.Parts[0].tails(x, p[1:]).mixedWith(l.Parts[1].tails(x, p[1+l.Parts[0].size():]), p[0])
}

// drawWithin draws until an outcome falls within [low, high]. If none soon does, it
// inverts the distribution function.
func (l *Law) drawWithin(rng *rand.Rand, p []float64, low, high float64) float64 {
	const tries = 32
	for range tries {
		if x := l.draw(rng, p); x >= low && x <= high || math.IsNaN(x) {
			return x
		}
	}
	from, to := rank(max(low, -math.MaxFloat64))-1, rank(min(high, math.MaxFloat64))
	start := l.tails(ranked(from), p)
	logMass := start.upTo(l.tails(high, p))
	if !(logMass > math.Inf(-1)) {
		return math.NaN()
	}
	target := logMass + math.Log1p(-rng.Float64())
	for to-from > 1 {
		if middle := from + (to-from)/2; start.upTo(l.tails(ranked(middle), p)) >= target {
			to = middle
		} else {
			from = middle
		}
	}
	return ranked(to)
}

// rank numbers the floats in rising order, with one zero, and ranked is its inverse.
func rank(x float64) uint64 {
	if x < 0 {
		return 1<<63 - math.Float64bits(-x)
	}
	return 1<<63 + math.Float64bits(math.Abs(x))
}

func ranked(r uint64) float64 {
	if r < 1<<63 {
		return -math.Float64frombits(1<<63 - r)
	}
	return math.Float64frombits(r - 1<<63)
}
