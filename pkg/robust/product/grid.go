package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

// grid lists combinations of images, variable by variable. The first factor's
// image changes fastest.
type grid struct {
	x, out [][]float64
	weight []float64
}

func resized(list []float64, n int) []float64 { return slices.Grow(list[:0], n)[:n] }

// lay fills a block's grid from the marginals.
func (s *system) lay(b *block, marginals []marginal) {
	g, count := &b.grid, 1
	lists := make([][]image, len(b.factors))
	for k, e := range b.factors {
		lists[k] = s.images(e, marginals[e])
		count *= len(lists[k])
	}
	for i := range g.x {
		g.x[i] = resized(g.x[i], count)
	}
	for i := range g.out {
		g.out[i] = resized(g.out[i], count)
	}
	g.weight = resized(g.weight, count)
	g.weight[0] = 1
	run := 1
	for k, e := range b.factors {
		for n, im := range slices.Backward(lists[k]) {
			for c, w := range g.weight[:run] {
				g.weight[n*run+c] = max(w*im.Weight, 1/largest)
			}
		}
		s.fill(g, e, lists[k], run)
		run *= len(lists[k])
	}
}

// fill writes factor f's images into a grid, each for a run of combinations.
func (s *system) fill(g *grid, f int, images []image, run int) {
	for j, i := range s.factors[f].variables {
		column := g.x[i]
		for n, im := range images {
			for c := range run {
				column[n*run+c] = im.At[j]
			}
		}
		for done := run * len(images); done < len(column); done *= 2 {
			copy(column[done:], column[:done])
		}
	}
}

// average adds a block's outcome on its grid to o.
func (s *system) average(b *block, o *outcome) {
	g := &b.grid
	s.evaluations += int64(len(g.weight))
	b.points.Batch(g.x, g.out)
	q, logL := g.out[outQuantity], g.out[outLogLikelihood]
	top := math.Inf(-1)
	for c, w := range g.weight {
		if logL[c] < -largest {
			q[c] = 0
		}
		usable := g.out[outSupport][c] == 1 && logL[c] <= largest
		for _, h := range g.out[outRows:] {
			usable = usable && math.Abs(h[c]) <= largest
		}
		if !usable || !(math.Abs(q[c]) <= largest) {
			s.overflowed = s.overflowed || usable && math.Abs(q[c]) > largest
			o.Fault += w
			for _, column := range g.out {
				if !(math.Abs(column[c]) <= largest) {
					column[c] = 0
				}
			}
		}
		if logL[c] > top {
			top = logL[c]
		}
	}
	var total, sum, size float64
	for c, w := range g.weight {
		if logL[c] != top {
			w *= elementary.Exp(logL[c] - top)
		}
		total, sum, size = total+w, sum+w*q[c], size+w*math.Abs(q[c])
	}
	o.Mean, o.MeanSize, o.LogEvidence = o.Mean+sum/total, o.MeanSize+size/total, o.LogEvidence+top
	if b.hasData {
		o.LogEvidence += elementary.Log(total)
	}
	for k, r := range b.rows {
		sum, size = 0, 0
		for c, h := range g.out[outRows+k] {
			sum, size = sum+g.weight[c]*h, size+g.weight[c]*math.Abs(h)
		}
		o.Rows[r] += sum
		o.Sizes[r] += size
	}
}
