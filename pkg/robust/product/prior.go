package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
	"github.com/bip/bip/pkg/robust"
)

// marginal is a discrete distribution of one group's variables. Its positions are
// shared, and never changed in place.
type marginal []robust.Atom

// with adds an atom to m, or its weight to one at the same place.
func (m marginal) with(a robust.Atom) marginal {
	k := slices.IndexFunc(m, func(b robust.Atom) bool { return slices.Equal(a.At, b.At) })
	if k < 0 {
		return append(m, a)
	}
	m[k].Weight += a.Weight
	return m
}

// normalised returns m without its empty atoms, with weights that sum to 1.
func (m marginal) normalised() marginal {
	m = slices.DeleteFunc(m, func(a robust.Atom) bool { return !(a.Weight > 0) })
	var total float64
	for _, a := range m {
		total += a.Weight
	}
	for k := range m {
		m[k].Weight /= total
	}
	return m
}

func (m marginal) heaviest() robust.Atom {
	return slices.MaxFunc(m, func(a, b robust.Atom) int { return cmp.Compare(a.Weight, b.Weight) })
}

// spread returns the mean of coordinate j, and its mean distance from that.
func (m marginal) spread(j int) (mean, distance float64) {
	for _, a := range m {
		mean += a.Weight * a.At[j]
	}
	for _, a := range m {
		distance += a.Weight * math.Abs(a.At[j]-mean)
	}
	return mean, distance
}

// image is an atom, or one of its mirror images.
type image struct {
	robust.Atom
	of int
	// mirrored has a bit for each of the group's variables.
	mirrored uint64
}

// images returns the points that a marginal of factor f stands for.
func (s *system) images(f int, m marginal) []image {
	list := make([]image, len(m))
	for k, a := range m {
		list[k] = image{Atom: a, of: k}
	}
	for j, i := range s.factors[f].variables {
		if !s.axes[i].symmetric {
			continue
		}
		for k := range list {
			list[k].Weight /= 2
			other := list[k]
			other.At, other.mirrored = slices.Clone(other.At), other.mirrored|1<<j
			other.At[j] = s.axes[i].mirror(other.At[j])
			list = append(list, other)
		}
	}
	return list
}

// outcome is what a prior makes of some blocks.
type outcome struct {
	// Mean and MeanSize are the posterior means of the quantity and its magnitude.
	Mean, MeanSize, LogEvidence float64
	// Fault is the mass that is off the support, or where a formula has no usable value.
	Fault float64
	// Rows and Sizes are the prior means of the rows and their magnitudes.
	Rows, Sizes []float64
}

func (s *system) newOutcome() outcome {
	n := len(s.rows)
	storage := make([]float64, 2*n)
	return outcome{Rows: storage[:n:n], Sizes: storage[n:]}
}

// add includes the outcome of other blocks.
func (o *outcome) add(other *outcome) {
	o.Mean, o.MeanSize = o.Mean+other.Mean, o.MeanSize+other.MeanSize
	o.LogEvidence, o.Fault = o.LogEvidence+other.LogEvidence, o.Fault+other.Fault
	for r := range o.Rows {
		o.Rows[r] += other.Rows[r]
		o.Sizes[r] += other.Sizes[r]
	}
}

// met reports whether row r holds to the given share of its rounding.
func (s *system) met(o *outcome, r int, share float64) bool {
	row, miss := &s.rows[r], o.Rows[r]
	if row.equal {
		miss = math.Abs(miss)
	}
	return miss <= share*(row.slack*o.Sizes[r]+8*epsilon*row.limit)
}

// blurred reports whether a row is met only by terms so large that its limit is lost.
func (s *system) blurred(o *outcome) bool {
	for r, row := range s.rows {
		if row.blur > 0 && o.Sizes[r] > row.blur && o.Rows[r] > -1e-6*o.Sizes[r] {
			return true
		}
	}
	return false
}

func (s *system) admissible(o *outcome) bool {
	for r := range s.rows {
		if !s.met(o, r, 1) {
			return false
		}
	}
	return o.Fault == 0
}

// prior is a product of marginals, with its outcome in all and for each block.
type prior struct {
	Marginals []marginal
	Total     outcome
	Blocks    []outcome
}

// assess evaluates a product.
func (s *system) assess(marginals []marginal) *prior {
	return s.reassess(nil, marginals, func(*block) bool { return true })
}

// reassess evaluates some blocks of a product, and takes the rest from another.
func (s *system) reassess(old *prior, marginals []marginal, afresh func(*block) bool) *prior {
	p := &prior{Marginals: marginals, Total: s.newOutcome(), Blocks: make([]outcome, len(s.blocks))}
	for k, b := range s.blocks {
		if afresh(b) {
			p.Blocks[k] = s.newOutcome()
			s.include(b, marginals, &p.Blocks[k])
		} else {
			p.Blocks[k] = old.Blocks[k]
		}
		p.Total.add(&p.Blocks[k])
	}
	return p
}

// include adds a block's outcome under a product to o.
func (s *system) include(b *block, marginals []marginal, o *outcome) {
	if b.tail == nil || !s.combine(b, marginals).averageTail(o) {
		s.lay(b, marginals)
		s.average(b, o)
	}
}

// touching returns a test for the blocks that depend on some of the variables.
func touching(variables set) func(*block) bool {
	return func(b *block) bool { return b.span&variables != 0 }
}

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

// doubtful returns a point of the prior, with the variables that it is about, at which
// rounding may have decided an event or swamped the quantity. It returns nil if there
// is none in the blocks that have changed.
func (s *system) doubtful(p *prior, changed set) ([]float64, set) {
	const mostEnclosed = 64
	for k, b := range s.blocks {
		if b.span&changed == 0 {
			continue
		}
		c := s.combine(b, p.Marginals)
		smooth := !b.quantity.IsPoint() && !s.Graph.IsEvent(b.nodes[outQuantity]) && c.count <= mostEnclosed
		if !b.jumps && !smooth {
			continue
		}
		numbers := c.all()
		if b.tail != nil {
			if band := c.sortHalves(); !math.IsNaN(band) {
				numbers = slices.Values(c.nearThreshold(band, 0))
			}
		}
		for number := range numbers {
			c.choose(number)
			if s.evaluations++; !smooth {
				if b.points.At(c.x); !b.points.Borderline() {
					continue
				}
				s.evaluations++
			}
			if !b.boxes.Enclose(formula.PointBox(c.x)) || b.jumps && !b.boxes.Decided() {
				return c.x, b.span
			}
			q := b.boxes.Range(outQuantity)
			if smooth && q.Width() > 1e-9*(q.Mig()+p.Blocks[k].MeanSize)+1e-13*s.typical && b.boxes.Range(outLogLikelihood).Hi >= -largest {
				return c.x, b.span
			}
		}
	}
	return nil, 0
}
