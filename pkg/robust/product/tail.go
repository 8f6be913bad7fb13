package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// tail is the form of a block that asks only whether a sum, with a term for each factor,
// passes a threshold. Its probability comes from the sorted sums of two halves of the
// factors, which takes about the square root of the work of visiting every combination.
type tail struct {
	// terms has one for each factor. The event holds where their sum is above the threshold.
	terms     []*formula.Evaluator
	threshold float64
	halves    [2][]partial
	spare     []partial
	// beyond is scratch for the weight of the sums from each one on.
	beyond []float64
}

// partial is a combination of the images of some factors. The numbers of two that
// have no factor in common add up to that of their combination.
type partial struct {
	sum, weight float64
	number      int
}

// findTail returns the block's form as a tail, or nil if it has none or is small.
func (s *system) findTail(b *block) *tail {
	g, q := s.Graph, b.nodes[outQuantity]
	if s.countCombinations(b.span) < 200 || !g.IsEvent(q) || len(b.rows) > 0 || b.hasData || b.nodes[outSupport] != g.Const(1) {
		return nil
	}
	switches := g.Switches(q)
	last := switches[len(switches)-1]
	is := func(r formula.Relation) bool { return q == g.Compare(r, last.Pivot, g.Const(last.Threshold)) }
	sign := 1.0
	if is(formula.Less) || is(formula.LessOrEqual) {
		sign = -1
	} else if !is(formula.Greater) && !is(formula.GreaterOrEqual) {
		return nil
	}
	constant, terms := g.Linear(last.Pivot)
	t, placed := &tail{threshold: sign * (last.Threshold - constant.Coef)}, 0
	for _, f := range b.factors {
		var own []formula.Node
		for _, term := range terms {
			if g.Variables(term.Node)&^s.groups[f] == 0 {
				own = append(own, g.Mul(g.Const(sign*term.Coef), term.Node))
			}
		}
		if placed += len(own); len(g.Switches(own...)) > 0 {
			return nil
		}
		alone, adopt := s.isolate(s.factors[f].variables)
		t.terms = append(t.terms, alone.Tape(adopt(g.Sum(own))...).Evaluator())
	}
	if placed != len(terms) {
		return nil
	}
	return t
}

// sortHalves lists the sums of both halves in order. Within the returned band of the
// threshold, only the formula as written can tell. It is NaN if some term is not finite.
func (c *combination) sortHalves() (band float64) {
	t, stride := c.block.tail, 1
	size := math.Abs(t.threshold)
	for h := range t.halves {
		t.halves[h] = append(t.halves[h][:0], partial{weight: 1})
	}
	for k := range c.images {
		half, most := &t.halves[c.half(k)], 0.0
		from := append(t.spare[:0], *half...)
		*half, t.spare = (*half)[:0], from
		for n, im := range c.images[k] {
			term := t.terms[k].At(im.At)[0]
			most = max(most, math.Abs(term))
			// Merge the shifted list in, from the back.
			i := len(*half) - 1
			*half = append(*half, from...)
			for j, to := len(from)-1, len(*half)-1; j >= 0; to-- {
				if p := from[j]; i >= 0 && (*half)[i].sum > p.sum+term {
					(*half)[to], i = (*half)[i], i-1
				} else {
					(*half)[to], j = partial{p.sum + term, p.weight * im.Weight, p.number + n*stride}, j-1
				}
			}
		}
		size, stride = size+most, stride*len(c.images[k])
	}
	c.evaluations += int64(len(t.halves[0]) + len(t.halves[1]))
	if !(size < largest) {
		return math.NaN()
	}
	return 64 * epsilon * size
}

func (c *combination) half(k int) int { return 2 * k / len(c.block.factors) }

// cross calls visit with each sum of half h, and the stretch of the other half's that
// brings it within the band.
func (t *tail) cross(h int, band float64, visit func(p partial, from, to int)) {
	other := t.halves[1-h]
	from, to := len(other), len(other)
	for _, p := range t.halves[h] {
		for to > 0 && p.sum+other[to-1].sum > t.threshold+band {
			to--
		}
		for from > 0 && p.sum+other[from-1].sum >= t.threshold-band {
			from--
		}
		visit(p, from, to)
	}
}

// chances calls visit with each sum of half h and the event's probability given it.
func (c *combination) chances(h int, band float64, visit func(p partial, chance float64)) {
	t := c.block.tail
	other := t.halves[1-h]
	t.beyond = resized(t.beyond, len(other)+1)
	t.beyond[len(other)] = 0
	for j, p := range slices.Backward(other) {
		t.beyond[j] = t.beyond[j+1] + p.weight
	}
	t.cross(h, band, func(p partial, from, to int) {
		chance := t.beyond[to]
		for _, tie := range other[from:to] {
			c.choose(p.number + tie.number)
			c.evaluations++
			chance += tie.weight * c.block.points.At(c.x)[outQuantity]
		}
		visit(p, chance/t.beyond[0])
	})
}

// averageTail sets o to a tail's outcome, and reports whether it could.
func (c *combination) averageTail(o *outcome) bool {
	band := c.sortHalves()
	if math.IsNaN(band) {
		return false
	}
	var sum, total float64
	c.chances(0, band, func(p partial, chance float64) { sum, total = sum+p.weight*chance, total+p.weight })
	*o = outcome{Mean: sum / total, MeanSize: sum / total}
	return true
}

// tailSlopes adds the slopes of a multiple of the probability, which is given.
func (c *combination) tailSlopes(ch chart, slopes []float64, by, mean, band float64) {
	for h := range c.block.tail.halves {
		c.chances(h, band, func(p partial, chance float64) {
			c.choose(p.number)
			for k := range c.images {
				if at := c.coordinate(ch, k); at != absent && c.half(k) == h {
					slopes[at] += by * p.weight * (chance - mean)
				}
			}
		})
	}
}

// nearThreshold returns the numbers of the combinations within the band, and of the
// nearest ones beyond it in the given direction, which may be 0.
func (c *combination) nearThreshold(band, direction float64) (numbers []int) {
	const each = 8
	t := c.block.tail
	var near []partial
	t.cross(0, band, func(p partial, from, to int) {
		if direction > 0 {
			to = min(to+each, len(t.halves[1]))
		} else if direction < 0 {
			from = max(from-each, 0)
		}
		for _, other := range t.halves[1][from:to] {
			near = append(near, partial{sum: math.Abs(p.sum + other.sum - t.threshold), number: p.number + other.number})
		}
	})
	slices.SortFunc(near, func(a, b partial) int { return cmp.Or(cmp.Compare(a.sum, b.sum), cmp.Compare(a.number, b.number)) })
	for k, p := range near {
		if k < mostWalls || p.sum <= 2*band {
			numbers = append(numbers, p.number)
		}
	}
	return numbers
}
