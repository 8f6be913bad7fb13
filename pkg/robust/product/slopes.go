package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval/elementary"
)

// A chart numbers a climb's coordinates. They are, for each atom of each marginal within a span,
// the relative change in its weight and then the change in each of its variables.
type chart struct {
	// first holds each marginal's first coordinate, or absent.
	first []int
	size  int
}

func (s *system) chart(marginals []marginal, span set) chart {
	c := chart{first: make([]int, len(marginals))}
	for f, m := range marginals {
		if c.first[f] = absent; s.groups[f]&span != 0 {
			c.first[f] = c.size
			c.size += len(m) * (1 + len(s.factors[f].variables))
		}
	}
	return c
}

// coordinate returns that of the weight of the combination's kth atom, or absent.
func (c *combination) coordinate(ch chart, k int) int {
	first := ch.first[c.block.factors[k]]
	if first == absent {
		return absent
	}
	return first + c.chosen[k].of*(1+len(c.chosen[k].At))
}

// spread adds to slopes a multiple of a function's gradient at the combination, and
// the same amount for each of its weights. A slope that does not exist counts as 0.
func (c *combination) spread(ch chart, slopes []float64, perWeight, by float64, gradient []float64) {
	next := 0
	for k, im := range c.chosen {
		at, from := c.coordinate(ch, k), next
		if next += len(im.At); at == absent {
			continue
		}
		if slopes[at] += perWeight; gradient == nil {
			continue
		}
		for j, slope := range gradient[from:next] {
			if slope *= by; im.mirrored>>j&1 == 1 {
				slope = -slope
			}
			if math.Abs(slope) < largest {
				slopes[at+1+j] += slope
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
	// Rows has none for a row that is not about the span.
	Rows  [][]float64
	Walls []wall
}

// differentiate returns the slopes of the rows and, if whole is set, those of the
// score and the nearest walls, for the variables of a span.
func (s *search) differentiate(p *prior, span set, whole bool) slopes {
	ch := s.chart(p.Marginals, span)
	d := slopes{Score: make([]float64, ch.size), Rows: make([][]float64, len(s.rows))}
	for r, row := range s.rows {
		if row.span&span != 0 {
			d.Rows[r] = make([]float64, ch.size)
		}
	}
	sign := s.sign()
	var piece []formula.Assumption
	for k, b := range s.blocks {
		if b.span&span == 0 || !whole && len(b.rows) == 0 {
			continue
		}
		c, o := s.combine(b, p.Marginals), p.Blocks[k]
		gradient := b.points.Gradient
		if b.flat {
			gradient = func(int) []float64 { return nil }
		}
		var walls []wall
		count, near, scored := c.count, []int(nil), false
		if b.tail != nil {
			if band := c.sortHalves(); !math.IsNaN(band) {
				c.tailSlopes(ch, d.Score, sign, o.Mean, band)
				near, scored = c.nearThreshold(band, sign), true
				count = len(near)
			}
		}
		// Kinks that are dense smooth each other out.
		walled := b.jumps || b.switches && c.count <= 4*mostWalls
		for number := range count {
			if scored {
				number = near[number]
			}
			c.choose(number)
			var out []float64
			if s.evaluations++; b.flat {
				out = b.points.At(c.x)
			} else {
				out = b.points.Expand(c.x, c.ones)
			}
			for n, r := range b.rows {
				c.spread(ch, d.Rows[r], c.weight*(out[outRows+n]-o.Rows[n]), c.weight, gradient(outRows+n))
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
				c.spread(ch, d.Score, share*excess, share*sign, gradient(outQuantity))
			case sign == 0:
				c.spread(ch, d.Score, share-c.weight, share, gradient(outLogLikelihood))
			case share > 0:
				c.spread(ch, d.Score, share*excess, share*excess, gradient(outLogLikelihood))
				c.spread(ch, d.Score, 0, share*sign, gradient(outQuantity))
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
	s.measure(d.Walls, p.Marginals, span)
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
func (s *system) measure(walls []wall, marginals []marginal, span set) {
	// clearance is the relative distance that no way of rounding a formula will cross.
	const clearance = 0x1p-43
	ch := s.chart(marginals, span)
	s.atWalls(walls, marginals, func(c *combination) { c.block.points.Expand(c.x, c.ones) }, func(c *combination, w *wall) {
		jet := c.block.points.PivotJet(w.Side)
		gradient := jet[1 : 1+len(c.x)]
		if w.Room = w.Inward * (jet[0] - w.End); w.Slopes == nil {
			size := math.Abs(w.End)
			for i, slope := range gradient {
				if term := math.Abs(slope) * (math.Abs(c.x[i]) + 0x1p-20*min(1, s.axes[c.block.variables[i]].unit)); term < largest {
					size += term
				}
			}
			w.Margin = min(clearance*size, w.Room)
		}
		w.Slopes = make([]float64, ch.size)
		c.spread(ch, w.Slopes, 0, w.Inward, gradient)
	})
}
