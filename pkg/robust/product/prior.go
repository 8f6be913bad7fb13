package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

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
