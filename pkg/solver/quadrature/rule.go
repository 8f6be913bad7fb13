package quadrature

import (
	"math"
	"sync"
)

// points is the number of nodes of the rule. It is a closed rule, so a feature
// on the boundary between two panels shows in both.
const (
	points = 29
	last   = points - 1
)

type column = [points]float64

// lobatto is the Gauss-Lobatto rule on [0, 1].
type lobatto struct {
	nodes, weights column
	// legendre gives each Legendre coefficient of the interpolant. The last is too
	// large by a factor of (2·last + 1)/last.
	legendre [points]column
}

var rule = sync.OnceValue(func() *lobatto {
	r := new(lobatto)
	for i := range points {
		// The nodes on [-1, 1] are the zeros of x·P(last) - P(last-1).
		var p column
		x := -math.Cos(math.Pi * float64(i) / last)
		for range 8 {
			polynomials(p[:], x)
			x -= (x*p[last] - p[last-1]) / (points * p[last])
		}
		r.nodes[i] = (1 + x) / 2
		r.weights[i] = 1 / (points * last * p[last] * p[last])
		for k := range r.legendre {
			r.legendre[k][i] = float64(2*k+1) * r.weights[i] * p[k]
		}
	}
	return r
})

// polynomials fills p with the Legendre polynomials at x.
func polynomials(p []float64, x float64) {
	before, latest := 1.0, x
	p[0], p[1] = before, latest
	for k := 2; k < len(p); k++ {
		share := float64(k-1) / float64(k) // apart, so that no step waits for a division
		before, latest = latest, (1+share)*x*latest-share*before
		p[k] = latest
	}
}

func dot(a, b *column) float64 {
	sum := 0.0
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// error estimates the rule's error from the interpolant's last coefficients,
// taken in pairs since symmetry can cancel every other one. The rule is exact to
// nearly twice their degree, so if they fall steadily it is far better than that.
func (r *lobatto) error(values *column) float64 {
	var pairs [3]float64
	for j := range 2 * len(pairs) {
		pairs[j/2] += math.Abs(dot(&r.legendre[last-j], values))
	}
	const steadily = 0.3
	if pairs[0] < steadily*pairs[1] && pairs[1] < steadily*pairs[2] {
		return pairs[0] * max(pairs[0]/pairs[1], pairs[1]/pairs[2], 0.02) / 2
	}
	return max(pairs[0], pairs[1]) / 2
}

// resample takes values at places that rounding has moved off the nodes, and
// replaces them with their interpolant's at the nodes. It reports false if the
// places have moved too far for that.
func (r *lobatto) resample(places, values *column) bool {
	var weights column
	for i, s := range places {
		if math.Abs(s-r.nodes[i]) > r.nodes[1]/3 {
			return false
		}
		product := 1.0
		for j, other := range places {
			if j != i {
				product *= s - other
			}
		}
		weights[i] = 1 / product
	}
	given := *values
	for i, s := range r.nodes {
		if s == places[i] {
			continue
		}
		var above, below float64
		for j, w := range weights {
			w /= s - places[j]
			above, below = above+w*given[j], below+w
		}
		values[i] = above / below
	}
	return true
}
