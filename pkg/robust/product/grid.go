package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

// grid lists combinations of images, variable by variable. The first factor's image changes fastest.
// It may hold several copies of the combinations, which then differ in one factor.
type grid struct {
	x, out [][]float64
	// weight has an entry for each combination of one copy.
	weight []float64
}

func resized(list []float64, n int) []float64 { return slices.Grow(list[:0], n)[:n] }

// lay fills a block's grid from the marginals.
func (s *system) lay(b *block, marginals []marginal) {
	g, c := &b.grid, s.combine(b, marginals)
	for i := range g.x {
		g.x[i] = resized(g.x[i], c.count)
	}
	g.weight = resized(g.weight, c.count)
	g.weight[0] = 1
	run := 1
	for k, images := range c.images {
		for n, im := range slices.Backward(images) {
			for j, w := range g.weight[:run] {
				g.weight[n*run+j] = max(w*im.Weight, 1/largest)
			}
		}
		b.fill(0, k, images)
		run *= len(images)
	}
}

// fill writes images of a block's kth factor into one copy of its grid.
func (b *block) fill(number, k int, images []image) {
	run, first, count := 1, 0, len(b.grid.weight)
	for _, earlier := range b.combination.images[:k] {
		run, first = run*len(earlier), first+len(earlier[0].At)
	}
	for j := range images[0].At {
		column := b.grid.x[first+j][number*count:][:count]
		if len(images) == 1 {
			for c := range column {
				column[c] = images[0].At[j]
			}
			continue
		}
		for len(column) > 0 {
			for n := range images {
				for c := range column[:run] {
					column[c] = images[n].At[j]
				}
				column = column[run:]
			}
		}
	}
}

// repeat gives the grid a number of copies.
func (g *grid) repeat(copies int) {
	count := len(g.weight)
	for i, column := range g.x {
		for len(column) < copies*count {
			column = append(column, column[:min(len(column), copies*count-len(column))]...)
		}
		g.x[i] = column[:copies*count]
	}
}

// evaluate computes a block's outputs on the copies of its grid.
func (s *system) evaluate(b *block, copies int) {
	g := &b.grid
	for i := range g.out {
		g.out[i] = resized(g.out[i], copies*len(g.weight))
	}
	s.evaluations += int64(len(g.out[0]))
	b.points.Batch(g.x, g.out)
}

// average sets o to a block's outcome on one copy of its evaluated grid.
func (s *system) average(b *block, number int, o *outcome) {
	g := &b.grid
	from := number * len(g.weight)
	q, logL := g.out[outQuantity][from:], g.out[outLogLikelihood][from:]
	top := math.Inf(-1)
	o.Fault = 0
	for c, w := range g.weight {
		if logL[c] < -largest {
			q[c] = 0
		}
		usable := g.out[outSupport][from+c] == 1 && logL[c] <= largest
		for _, h := range g.out[outRows:] {
			usable = usable && math.Abs(h[from+c]) <= largest
		}
		if !usable || !(math.Abs(q[c]) <= largest) {
			s.overflowed = s.overflowed || usable && math.Abs(q[c]) > largest
			o.Fault += w
			for _, column := range g.out {
				if !(math.Abs(column[from+c]) <= largest) {
					column[from+c] = 0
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
	if o.Mean, o.MeanSize, o.LogEvidence = sum/total, size/total, top; b.hasData {
		o.LogEvidence += elementary.Log(total)
	}
	for k, h := range g.out[outRows:] {
		sum, size = 0, 0
		for c, w := range g.weight {
			sum, size = sum+w*h[from+c], size+w*math.Abs(h[from+c])
		}
		o.Rows[k], o.Sizes[k] = sum, size
	}
}
