package product

import "slices"

// combination is a choice of one image from each of a block's factors.
type combination struct {
	*system
	block  *block
	images [][]image
	count  int

	// x, weight and chosen are those of the combination last chosen. x has the block's variables.
	x, ones []float64
	weight  float64
	chosen  []*image
}

func (s *system) newCombination(b *block) combination {
	return combination{
		system: s, block: b, images: make([][]image, len(b.factors)), chosen: make([]*image, len(b.factors)),
		x: make([]float64, len(b.variables)), ones: slices.Repeat([]float64{1}, len(b.variables)),
	}
}

// combine returns the block's one combination, set to choose from the marginals.
func (s *system) combine(b *block, marginals []marginal) *combination {
	c := &b.combination
	c.count = 1
	for k, f := range b.factors {
		c.images[k] = s.images(c.images[k], f, marginals[f])
		c.count *= len(c.images[k])
	}
	return c
}

func (c *combination) choose(number int) {
	c.weight, c.x = 1, c.x[:0]
	for k, images := range c.images {
		count := uint32(len(images))
		im := &images[uint32(number)%count]
		number = int(uint32(number) / count)
		c.chosen[k], c.weight, c.x = im, c.weight*im.Weight, append(c.x, im.At...)
	}
}

// point returns x among all the variables.
func (c *combination) point() []float64 {
	x := make([]float64, len(c.axes))
	for j, i := range c.block.variables {
		x[i] = c.x[j]
	}
	return x
}
