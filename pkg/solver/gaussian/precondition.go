package gaussian

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// iterative returns the side that conjugate gradients suit. That is the gain side if a prior is known
// best by products with its covariance.
func iterative(ctx context.Context, s *system) (side, error) {
	if err := need(12*together(s), max(s.m, s.n), "the vectors of the iterative solver"); err != nil {
		return nil, err
	}
	if s.flat <= fewFlat && !s.sparsePrior() {
		g := newGainSide(s)
		if err := g.iterate(ctx); err != nil {
			return nil, err
		}
		_, err := g.fitFlat(ctx)
		return g, err
	}
	p, err := newPrecisionSide(s)
	if err != nil {
		return nil, err
	}
	return p, p.iterate(ctx)
}

// together returns how many systems to solve at once. It pays where a stored matrix is then read less often.
func together(s *system) int {
	if operator.Cost(s.a) < operator.Entries(s.a) {
		return 1
	}
	return min(32, panelSize(max(s.m, s.n)))
}

// power estimates the diagonal of a matrix from vectors that have it as their covariance.
func power(ctx context.Context, n int, sample func(rng *rand.Rand) []float64) ([]float64, error) {
	const probes = 24
	rng, sum := rand.New(rand.NewPCG(3, 4)), make([]float64, n)
	for i := 0; i < probes && ctx.Err() == nil; i++ {
		floats.AddScaled(sum, 1.0/probes, squares(sample(rng), n))
	}
	return sum, ctx.Err()
}

// smooth averages a noisy spectrum over neighbouring frequencies.
func smooth(spectrum []float64, g field.Grid) []float64 {
	rows, cols := g.Dims()
	smoothed := make([]float64, g.Size)
	for k := range smoothed {
		for d := range 9 {
			i, j := min(max(k/cols+d/3-1, 0), rows-1), min(max(k%cols+d%3-1, 0), cols-1)
			smoothed[k] += spectrum[i*cols+j] / 9
		}
	}
	return smoothed
}

func (p *precisionSide) iterate(ctx context.Context) error {
	c := &conjugate{n: p.n, together: together(p.system), product: p.product, bound: p.pseudoInverse}
	p.inverse = c
	if b := p.asBlur(); b != nil && p.flat == 0 {
		m, err := p.blurPreconditioner(b)
		c.precondition = blockMap{m.inverse()}
		return err
	}
	diagonals, err := p.probeDiagonal(ctx)
	if err != nil {
		return err
	}
	var known []float64
	for k, m := range diagonals {
		if i := slices.IndexFunc(m.sd, func(sd float64) bool { return math.IsInf(sd, 0) }); i >= 0 {
			first, _ := p.lift[:k].dims()
			return &ImproperError{first + i}
		}
		z := probe(len(m.sd))
		m.divide(z)
		c.precondition, known = append(c.precondition, m.inverse()), append(known, z...)
	}
	if p.flat == 0 {
		return nil
	}
	// Under a flat prior nothing bounds the error, and a direction that the data hardly fix would get
	// too little variance. So every solve goes as far as it takes to recover a known vector.
	lost := -1
	for _, c.loosest = range []float64{1e-6, 1e-9, 1e-12} {
		found := make([]float64, p.n)
		p.product(1)(found, known)
		if err := c.solve(ctx, found, forDraws); err != nil {
			return err
		}
		if lost = p.misplaced(found, known); lost < 0 {
			return nil
		}
	}
	return &ImproperError{lost}
}

// misplaced returns an unknown with a flat prior that is far from its known value, or -1.
func (p *precisionSide) misplaced(found, known []float64) int {
	first := 0
	for _, b := range p.Prior {
		want := known[first:][:b.Size]
		misses := squares(floats.SubTo(make([]float64, b.Size), found[first:][:b.Size], want), b.Size)
		if i := floats.MaxIdx(misses); b.Covariance == nil && misses[i] > 1e-4*floats.Dot(want, want)/float64(b.Size) {
			return first + i
		}
		first += b.Size
	}
	return -1
}

// probeDiagonal returns, for each block, the diagonal of H in the basis in which its prior is diagonal.
func (p *precisionSide) probeDiagonal(ctx context.Context) ([]modes, error) {
	blocks, transform := make([]modes, len(p.Prior)), make(blockMap, len(p.Prior))
	for k, b := range p.Prior {
		transform[k] = square(p.precision[k].rows, identity)
		if markov, ok := b.Covariance.(*field.Markov); ok {
			sines := fft.NewSine(markov.Grid().Dims())
			blocks[k] = modes{grid: markov.Grid(), basis: sines}
			transform[k].apply = func(dst, x []float64) { copy(dst, x); sines.Forward(dst) }
		}
	}
	data, err := power(ctx, p.n, func(rng *rand.Rand) []float64 {
		return transform.of(p.pull(whiteNoise(p.m, rng)))
	})
	if err != nil {
		return nil, err
	}
	for k, b := range p.Prior {
		n := transform[k].rows
		diagonal := data[:n]
		if markov, ok := b.Covariance.(*field.Markov); ok {
			floats.AddTo(diagonal, smooth(diagonal, markov.Grid()), markov.Spectrum())
		} else {
			floats.Add(diagonal, p.precision[k:k+1].of(slices.Repeat([]float64{1}, n)))
		}
		blocks[k], data = newModes(blocks[k].grid, blocks[k].basis, diagonal), data[n:]
	}
	return blocks, nil
}

func (p *precisionSide) product(count int) func(dst, z []float64) {
	y, prior := make([]float64, count*p.m), make([]float64, count*p.n)
	return func(dst, z []float64) {
		if p.whitened {
			p.forward(y, p.lift.of(z))
			copy(dst, p.pull(y))
		} else {
			p.forward(y, z)
			p.backward(dst, y)
		}
		p.precision.apply(prior, z)
		kernels.Axpy(1, prior, dst)
	}
}

// iterate preconditions H with its diagonal in the cosine basis, if the data lie on the grid of a
// stationary field. Otherwise H is best left alone: it is the identity but for what the data inform.
func (g *gainSide) iterate(ctx context.Context) error {
	same := blockMap{square(g.m, identity)}
	c := &conjugate{n: g.m, together: together(g.system), precondition: same, bound: same}
	c.product = func(int) func(dst, w []float64) { return g.product }
	g.inverse = c
	k := slices.IndexFunc(g.Prior, func(b Block) bool {
		_, stationary := b.Covariance.(*field.Stationary)
		return stationary && b.Size == g.m
	})
	if k < 0 {
		return nil
	}
	colour, err := g.colour()
	if err != nil {
		return err
	}
	grid, even := g.Prior[k].Covariance.(*field.Stationary).Grid(), g.evening(k)
	cosines := fft.NewCosine(grid.Dims())
	_, sources := colour.dims()
	spectrum, err := power(ctx, g.m, func(rng *rand.Rand) []float64 {
		y := g.push(colour.of(whiteNoise(sources, rng)))
		floats.Mul(y, even)
		cosines.Forward(y)
		return y
	})
	if err != nil {
		return err
	}
	spectrum = smooth(spectrum, grid)
	floats.AddConst(floats.Dot(even, even)/float64(g.m), spectrum)
	m := newModes(grid, cosines, spectrum)
	c.precondition = blockMap{square(g.m, func(dst, r []float64) {
		copy(dst, r)
		multiplyEach(dst, even)
		m.divideAdjoint(dst)
		m.divide(dst)
		multiplyEach(dst, even)
	})}
	return nil
}

// evening returns weights on the data that make a block's constant field look constant, where a
// blur dims it toward the edges or the noise varies. The cosines then fit many times better.
func (g *gainSide) evening(block int) []float64 {
	first, _ := g.c[:block].dims()
	constant := make([]float64, g.n)
	floats.AddConst(1, constant[first:][:g.m])
	seen, ones := g.push(constant), slices.Repeat([]float64{1}, g.m)
	if low, high := floats.Min(seen), floats.Max(seen); low > high/100 && low > 0 || high < low/100 && high < 0 {
		floats.Div(ones, seen)
	}
	return ones
}
