package sample

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

const halfLog2Pi = 0.918938533204672741780329736405617639861397473637783412817

// A centring maps coordinates z to values y whose priors have a centre and a
// spread that may depend on other unknowns.
//
// It treats what the data say about each y as a normal observation, which the
// warm-up estimates, and makes z the standard score of y given the prior and that
// observation. With weak data z is non-centred, with strong data it is centred, and
// it passes from one to the other as the spread changes, so neither has a funnel.
type centring struct {
	// The observation of each y has a Precision, and Pull is its value times that.
	Precision, Pull []float64
	// The sums are over the Seen draws of a round of the warm-up.
	Seen                          int
	SumCurvature, SumSlope, SumOf []float64

	s *Space
	u *unknown
	// centre and spread have one value, or one for each y.
	centre, spread []float64
	// width is dy/dz, and score is y's standard score under the prior.
	y, width, score []float64
	// The adjoints of y, the centre and the spread.
	dy, dCentre, dSpread []float64
}

func newCentring(s *Space, u *unknown, places int) centring {
	vector := func(n int) []float64 { return make([]float64, n) }
	n := u.count
	return centring{
		s: s, u: u, Precision: vector(n), Pull: vector(n), y: vector(n), width: vector(n), score: vector(n), dy: vector(n),
		centre: vector(places), spread: vector(places), dCentre: vector(places), dSpread: vector(places),
	}
}

// locate returns the standard score at z = 0 and its slope in z, for an element with this prior.
func (c *centring) locate(i int, centre, spread float64) (score, slope float64) {
	if c.Precision[i] == 0 {
		return 0, 1
	}
	share := 1 / (1 + c.Precision[i]*spread*spread)
	return share * spread * (c.Pull[i] - c.Precision[i]*centre), math.Sqrt(share)
}

// plain reports whether every y is the same fixed line of its z, so that whole vectors can be moved at once.
func (c *centring) plain() bool {
	return len(c.centre) == 1 && len(c.y) > 2 && len(c.u.Prior.Parents) == 0 && !c.u.spiked()
}

// toY sets y. It returns the log of the Jacobian and the normal log-density of y.
func (c *centring) toY(z []float64) (logJacobian, logNormal float64) {
	if z := c.u.of(z); c.plain() {
		for i, score := range z {
			c.y[i] = c.centre[0] + c.spread[0]*score
		}
		copy(c.score, z)
		n := float64(len(z))
		logJacobian = n * math.Log(c.spread[0])
		return logJacobian, -kernels.Dot(z, z)/2 - n*halfLog2Pi - logJacobian
	}
	spreads, slopes, product := logProduct{product: 1}, logProduct{product: 1}, 1.0
	for _, spread := range c.spread {
		spreads.times(spread)
	}
	z, stride := c.u.of(z), c.stride()
	y, width, scores := c.y[:len(z)], c.width[:len(z)], c.score[:len(z)]
	for i, z := range z {
		centre, spread := c.centre[i*stride], c.spread[i*stride]
		score, slope := c.locate(i, centre, spread)
		score += slope * z
		y[i], width[i], scores[i] = centre+spread*score, spread*slope, score
		if product *= slope; product < 1e-100 { // No slope is above 1.
			slopes.times(product)
			product = 1
		}
	}
	slopes.times(product)
	logSpreads := spreads.log()
	if stride == 0 {
		logSpreads *= float64(len(z))
	}
	return logSpreads + slopes.log(), -kernels.Dot(scores, scores)/2 - float64(len(z))*halfLog2Pi - logSpreads
}

// stride is 1 if each y has a centre and a spread of its own, and 0 if they share one.
func (c *centring) stride() int { return min(len(c.centre)-1, 1) }

func (c *centring) toZ(z []float64) {
	for i, y := range c.y {
		centre, spread := at(c.centre, i), at(c.spread, i)
		score, slope := c.locate(i, centre, spread)
		c.u.of(z)[i] = ((y-centre)/spread - score) / slope
	}
}

// pullBack moves dy to grad, dCentre and dSpread. If own, it adds the gradients
// of the Jacobian and, for a standard unknown, of the normal density.
func (c *centring) pullBack(grad []float64, own bool) {
	clear(c.dCentre)
	clear(c.dSpread)
	if grad = c.u.of(grad); c.plain() {
		if floats.ScaleTo(grad, c.spread[0], c.dy); own && c.u.standard {
			floats.Sub(grad, c.score)
		}
		return
	}
	stride := c.stride()
	for i, dy := range c.dy {
		place := i * stride
		centre, spread, precision := c.centre[place], c.spread[place], c.Precision[i]
		slope := c.width[i] / spread
		share := slope * slope
		// As y = centre + spread × score, these are the derivatives of the score.
		byCentre := -share * spread * precision
		bySpread := share * (share*(c.Pull[i]-precision*centre) - precision*spread*c.score[i])
		dScore, dSpread := dy*spread, dy*c.score[i]
		if own && c.u.standard {
			dScore, dSpread = dScore-c.score[i], dSpread+byCentre
		} else if own {
			dSpread += share / spread
		}
		grad[i] = dScore * slope
		c.dCentre[place] += dy + dScore*byCentre
		c.dSpread[place] += dSpread + dScore*bySpread
	}
}

// observe measures the slope and the curvature that the data give each y, by one
// difference along random signs.
func (c *centring) observe(z []float64, rng *rand.Rand) {
	if len(c.u.Prior.Parents) == 0 || !c.s.joint.ExactGradients() {
		return
	}
	// A long difference sees the curvature of a kink, but needs widths that are about right.
	step := 1e-4
	if c.SumOf == nil {
		c.SumCurvature, c.SumSlope, c.SumOf = make([]float64, c.u.count), make([]float64, c.u.count), make([]float64, c.u.count)
	} else if slices.Max(c.Precision) > 0 || c.Seen%2 == 1 && slices.Max(c.SumCurvature) <= 0 {
		step = 0.3
	}
	moved, there, here := slices.Clone(z), make([]float64, len(z)), make([]float64, len(z))
	for i := range c.u.count {
		c.u.of(moved)[i] += step * float64(2*rng.IntN(2)-1)
	}
	if !c.s.informing(c.u, moved, there) || !c.s.informing(c.u, z, here) {
		return
	}
	c.Seen++
	for i, width := range c.width {
		k := c.u.first + i
		c.SumCurvature[i] += (here[k] - there[k]) / (moved[k] - z[k]) / (width * width)
		c.SumSlope[i] += here[k] / width
		c.SumOf[i] += c.y[i]
	}
}

func (c *centring) learn() {
	if c.Seen == 0 {
		return
	}
	seen := float64(c.Seen)
	for i := range c.Precision {
		if precision := max(0, c.SumCurvature[i]/seen); numeric.Finite(precision) {
			// An observation more than a few standard deviations away is no normal one.
			most := 3 * math.Sqrt(precision)
			c.Precision[i], c.Pull[i] = precision, precision*c.SumOf[i]/seen+min(max(c.SumSlope[i]/seen, -most), most)
		}
	}
	c.Seen, c.SumCurvature, c.SumSlope, c.SumOf = 0, nil, nil, nil
}

// A logProduct sums logarithms while taking few of them.
type logProduct struct{ product, sum float64 }

func (p *logProduct) times(factor float64) {
	if product := p.product * factor; product > 1e-150 && product < 1e150 {
		p.product = product
	} else {
		p.sum += math.Log(factor)
		p.sum, p.product = p.log(), 1
	}
}

func (p *logProduct) log() float64 {
	if p.product == 1 {
		return p.sum
	}
	return p.sum + math.Log(p.product)
}
