package product

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// A climb's coordinates are, for each atom of each marginal in turn, the relative
// change in its weight and then the change in each of its variables.

// chart finds an atom's coordinates.
type chart struct {
	first []int
	size  int
}

func (s *system) chart(marginals []marginal) chart {
	c := chart{first: make([]int, len(marginals))}
	for f, m := range marginals {
		c.first[f] = c.size
		c.size += len(m) * (1 + len(s.factors[f].variables))
	}
	return c
}

// combination is a choice of one image from each of a block's factors.
type combination struct {
	*system
	block  *block
	chart  chart
	images [][]image
	count  int

	// x and weight are those of the combination last chosen. weights holds the
	// coordinate of each of its atoms' weights.
	x, ones []float64
	weight  float64
	weights []int
	chosen  []*image
}

func (s *system) combine(b *block, marginals []marginal) *combination {
	c := &combination{
		system: s, block: b, chart: s.chart(marginals), count: 1, x: make([]float64, len(s.axes)),
		ones: slices.Repeat([]float64{1}, len(s.axes)), weights: make([]int, len(b.factors)), chosen: make([]*image, len(b.factors)),
	}
	for k, f := range b.factors {
		c.images = append(c.images, s.images(f, marginals[f]))
		c.count *= len(c.images[k])
	}
	return c
}

func (c *combination) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for number := range c.count {
			if !yield(number) {
				return
			}
		}
	}
}

func (c *combination) choose(number int) {
	c.weight = 1
	for k, f := range c.block.factors {
		count, variables := uint32(len(c.images[k])), c.factors[f].variables
		im := &c.images[k][uint32(number)%count]
		number = int(uint32(number) / count)
		c.chosen[k], c.weights[k] = im, c.chart.first[f]+im.of*(1+len(variables))
		c.weight *= im.Weight
		for j, i := range variables {
			c.x[i] = im.At[j]
		}
	}
}

// spread adds to slopes a multiple of a function's gradient at the combination, and
// the same amount for each of its weights. A slope that does not exist counts as 0.
func (c *combination) spread(slopes []float64, perWeight, by float64, gradient []float64) {
	for k, f := range c.block.factors {
		slopes[c.weights[k]] += perWeight
		if gradient == nil {
			continue
		}
		for j, i := range c.factors[f].variables {
			slope := by * gradient[i]
			if c.chosen[k].mirrored>>j&1 == 1 {
				slope = -slope
			}
			if math.Abs(slope) < largest {
				slopes[c.weights[k]+1+j] += slope
			}
		}
	}
}

// wall keeps one combination of atoms on its side of a comparison or a kink.
type wall struct {
	Block, Combination int
	Side               formula.Assumption
	// End is the end of the side that it guards, and Inward the direction from there.
	End, Inward float64
	// Room is the distance from the end, and Margin the least that is wanted.
	Room, Margin float64
	Slopes       []float64
}

// slopes are the first derivatives at a prior.
type slopes struct {
	Score []float64
	Rows  [][]float64
	Walls []wall
}

// differentiate returns the slopes of the rows and, if whole is set, those of the
// score and the nearest walls, for the variables of a span.
func (s *search) differentiate(p *prior, span set, whole bool) slopes {
	size := s.chart(p.Marginals).size
	d := slopes{Score: make([]float64, size), Rows: make([][]float64, len(s.rows))}
	for r := range d.Rows {
		d.Rows[r] = make([]float64, size)
	}
	sign := s.sign()
	var piece []formula.Assumption
	for k, b := range s.blocks {
		if b.span&span == 0 || !whole && len(b.rows) == 0 {
			continue
		}
		c, o := s.combine(b, p.Marginals), &p.Blocks[k]
		gradient := b.points.Gradient
		if b.flat {
			gradient = func(int) []float64 { return nil }
		}
		var walls []wall
		numbers, scored := c.all(), false
		if b.tail != nil {
			if band := c.sortHalves(); !math.IsNaN(band) {
				c.tailSlopes(d.Score, sign, o.Mean, band)
				numbers, scored = slices.Values(c.nearThreshold(band, sign)), true
			}
		}
		// Kinks that are dense smooth each other out.
		walled := b.jumps || b.switches && c.count <= 4*mostWalls
		for number := range numbers {
			c.choose(number)
			var out []float64
			if s.evaluations++; b.flat {
				out = b.points.At(c.x)
			} else {
				out = b.points.Expand(c.x, c.ones)
			}
			for n, r := range b.rows {
				c.spread(d.Rows[r], c.weight*(out[outRows+n]-o.Rows[r]), c.weight, gradient(outRows+n))
			}
			if !whole {
				continue
			}
			share, excess := c.weight, sign*(out[outQuantity]-o.Mean)
			if b.hasData {
				share *= elementary.Exp(out[outLogLikelihood] - o.LogEvidence)
			}
			switch {
			case scored:
			case !b.hasData:
				c.spread(d.Score, share*excess, share*sign, gradient(outQuantity))
			case sign == 0:
				c.spread(d.Score, share-c.weight, share, gradient(outLogLikelihood))
			case share > 0:
				c.spread(d.Score, share*excess, share*excess, gradient(outLogLikelihood))
				c.spread(d.Score, 0, share*sign, gradient(outQuantity))
			}
			// A combination whose quantity is as bad as can be has nothing to lose.
			if !walled || b.soleJumps && b.jumps && sign*out[outQuantity] == b.quantity.Scale(sign).Lo {
				continue
			}
			piece = b.points.Piece(piece[:0])
			for _, a := range piece {
				for n, end := range [2]float64{a.Within.Lo, a.Within.Hi} {
					if inward := float64(1 - 2*n); !math.IsInf(end, 0) {
						walls = append(walls, wall{Block: k, Combination: number, Side: a, End: end, Inward: inward, Room: inward * (b.points.Pivot(a) - end)})
					}
				}
			}
			if len(walls) > 8*mostWalls {
				walls = nearest(walls)
			}
		}
		d.Walls = append(d.Walls, nearest(walls)...)
	}
	s.measure(d.Walls, p.Marginals)
	return d
}

// mostWalls is the number of walls that a block keeps.
const mostWalls = 256

func nearest(walls []wall) []wall {
	if len(walls) <= mostWalls {
		return walls
	}
	slices.SortFunc(walls, func(a, b wall) int {
		return cmp.Or(cmp.Compare(a.Room, b.Room), cmp.Compare(a.Combination, b.Combination), cmp.Compare(a.Side.Pivot, b.Side.Pivot))
	})
	return walls[:mostWalls]
}

// sound finds the walls' room at the marginals, and reports whether all have enough.
func (s *system) sound(walls []wall, marginals []marginal) bool {
	enough := true
	s.atWalls(walls, marginals, func(c *combination) { c.block.points.At(c.x) }, func(c *combination, w *wall) {
		w.Room = w.Inward * (c.block.points.Pivot(w.Side) - w.End)
		enough = enough && w.Room >= w.Margin/2
	})
	return enough
}

// atWalls calls evaluate with each combination that has walls, and then visit with those.
func (s *system) atWalls(walls []wall, marginals []marginal, evaluate func(*combination), visit func(*combination, *wall)) {
	var c *combination
	for k := range walls {
		w := &walls[k]
		if b := s.blocks[w.Block]; c == nil || c.block != b {
			c = s.combine(b, marginals)
		}
		if k == 0 || w.Block != walls[k-1].Block || w.Combination != walls[k-1].Combination {
			c.choose(w.Combination)
			s.evaluations++
			evaluate(c)
		}
		visit(c, w)
	}
}

// measure finds the walls' room and slopes at the marginals, and the margin of new ones.
func (s *system) measure(walls []wall, marginals []marginal) {
	// clearance is the relative distance that no way of rounding a formula will cross.
	const clearance = 0x1p-43
	s.atWalls(walls, marginals, func(c *combination) { c.block.points.Expand(c.x, c.ones) }, func(c *combination, w *wall) {
		jet := c.block.points.PivotJet(w.Side)
		gradient := jet[1 : 1+len(c.x)]
		if w.Room = w.Inward * (jet[0] - w.End); w.Slopes == nil {
			size := math.Abs(w.End)
			for i, slope := range gradient {
				if term := math.Abs(slope) * (math.Abs(c.x[i]) + 0x1p-20*min(1, s.axes[i].unit)); term < largest {
					size += term
				}
			}
			w.Margin = min(clearance*size, w.Room)
		}
		w.Slopes = make([]float64, c.chart.size)
		c.spread(w.Slopes, 0, w.Inward, gradient)
	})
}
