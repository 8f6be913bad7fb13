package product

import (
	"math"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// outcome is what a prior makes of some blocks.
type outcome struct {
	// Mean and MeanSize are the posterior means of the quantity and its magnitude.
	Mean, MeanSize, LogEvidence float64
	// Fault is the mass that is off the support, or where a formula has no usable value.
	Fault float64
	// Rows and Sizes are the prior means of some rows and their magnitudes: of a block's, of a program's or of all.
	Rows, Sizes []float64
}

// newOutcome returns an empty outcome that keeps its rows in storage, which has two zeros for each.
func newOutcome(storage []float64) outcome {
	n := len(storage) / 2
	return outcome{Rows: storage[:n:n], Sizes: storage[n:]}
}

// absent is the place of something that is left out of a list.
const absent = -1

// add includes the outcome of other blocks, given the places of its rows among o's.
func (o *outcome) add(other *outcome, places []int) {
	o.Mean, o.MeanSize = o.Mean+other.Mean, o.MeanSize+other.MeanSize
	o.LogEvidence, o.Fault = o.LogEvidence+other.LogEvidence, o.Fault+other.Fault
	for k, r := range places {
		if r != absent {
			o.Rows[r] += other.Rows[k]
			o.Sizes[r] += other.Sizes[k]
		}
	}
}

// met reports whether the row, which is an outcome's kth, holds to the given share of its rounding.
func (r *row) met(o *outcome, k int, share float64) bool {
	miss := o.Rows[k]
	if r.equal {
		miss = math.Abs(miss)
	}
	return miss <= share*(r.slack*o.Sizes[k]+8*epsilon*r.limit)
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
		if !s.rows[r].met(o, r, 1) {
			return false
		}
	}
	return o.Fault == 0
}

// prior is a product of marginals, with its outcome in all and for each block.
type prior struct {
	Marginals []marginal
	Total     outcome
	Blocks    []*outcome
}

// assess evaluates a product.
func (s *system) assess(marginals []marginal) *prior {
	return s.reassess(nil, marginals, func(*block) bool { return true })
}

// reassess evaluates some blocks of a product, and takes the rest from another.
func (s *system) reassess(old *prior, marginals []marginal, afresh func(*block) bool) *prior {
	count, rows := 0, len(s.rows)
	for _, b := range s.blocks {
		if afresh(b) {
			count, rows = count+1, rows+len(b.rows)
		}
	}
	fresh, storage := make([]outcome, count), make([]float64, 2*rows)
	take := func(rows int) (o outcome) {
		o, storage = newOutcome(storage[:2*rows]), storage[2*rows:]
		return o
	}
	p := &prior{Marginals: marginals, Total: take(len(s.rows)), Blocks: make([]*outcome, len(s.blocks))}
	for k, b := range s.blocks {
		if afresh(b) {
			fresh[0] = take(len(b.rows))
			p.Blocks[k], fresh = &fresh[0], fresh[1:]
			s.expect(b, marginals, p.Blocks[k])
		} else {
			p.Blocks[k] = old.Blocks[k]
		}
		p.Total.add(p.Blocks[k], b.rows)
	}
	return p
}

// expect sets o to a block's outcome under a product.
func (s *system) expect(b *block, marginals []marginal, o *outcome) {
	if b.tail == nil || !s.combine(b, marginals).averageTail(o) {
		s.lay(b, marginals)
		s.evaluate(b, 1)
		s.average(b, 0, o)
	}
}

// touching returns a test for the blocks that depend on some of the variables.
func touching(variables set) func(*block) bool {
	return func(b *block) bool { return b.span&variables != 0 }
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
		count, near := c.count, []int(nil)
		if b.tail != nil {
			if band := c.sortHalves(); !math.IsNaN(band) {
				near = c.nearThreshold(band, 0)
				count = len(near)
			}
		}
		for number := range count {
			if near != nil {
				number = near[number]
			}
			c.choose(number)
			if s.evaluations++; !smooth {
				if b.points.At(c.x); !b.points.Borderline() {
					continue
				}
				s.evaluations++
			}
			box := formula.Box{Sides: b.sides}
			for j, x := range c.x {
				b.sides[j] = interval.Point(x)
			}
			if !b.checks.Enclose(box) || b.jumps && !b.checks.Decided() {
				return c.point(), b.span
			}
			q := b.checks.Range(outQuantity)
			if smooth && q.Width() > 1e-9*(q.Mig()+p.Blocks[k].MeanSize)+1e-13*s.typical && b.boxes.Enclose(box) && b.boxes.Range(outLogLikelihood).Hi >= -largest {
				return c.point(), b.span
			}
		}
	}
	return nil, 0
}
