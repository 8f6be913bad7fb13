package gaussian

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
	"github.com/bip/bip/pkg/field"
)

// Sketch is the posterior of a blur at any Scales, as if waves diagonalised it. That is wrong only
// near the edges, so a field that is standardised by it hardly depends on the scales. It is safe for
// concurrent use.
//
// In units of the noise the precision is H = BᵀB + ratio P, where ratio is the square of Scales.Noise
// over Scales.Prior. In the basis of the waves, the sketch puts diag(power) for BᵀB and diag(prior) for P.
type Sketch struct {
	system             *precisionSide
	newWaves           func() waves
	power, prior, pull []float64
	// anchors holds, by their numbers, functions that give what [Sketch.anchor] returns.
	anchors sync.Map
}

// waves is an orthonormal basis, such as sines, or those that wrap around if the blur does.
type waves interface {
	Forward(x []float64)
	Inverse(x []float64)
}

// NewSketch returns nil unless the problem is one convolution, with one level of noise, of a field
// that is Markov or white.
func NewSketch(p Problem) *Sketch {
	b := p.asBlur()
	if b == nil || b.prior == nil {
		return nil
	}
	s, err := newSystem(p)
	if err != nil {
		return nil
	}
	k := &Sketch{pull: s.back(s.residual)}
	if k.system, err = newPrecisionSide(s); err != nil {
		return nil
	}
	if b.periodic {
		k.newWaves = func() waves { return fft.NewHartley(b.grid.Dims()) }
		k.power, k.prior = b.wrappedSpectra()
	} else {
		sines := fft.NewSine(b.grid.Dims())
		k.newWaves, k.power, k.prior = func() waves { return sines }, b.power(), b.priorSpectrum()
	}
	k.newWaves().Forward(k.pull)
	return k
}

// wrappedSpectra returns the data's precision in the Hartley basis, and the prior's at the nearest sines.
func (b *blur) wrappedSpectra() (power, prior []float64) {
	rows, cols := b.grid.Dims()
	kernel, ofSines := make([]float64, b.grid.Size), b.priorSpectrum()
	for k, v := range b.kernel {
		kernel[k/b.size.Cols%rows*cols+k%b.size.Cols%cols] += v
	}
	fft.NewHartley(rows, cols).Forward(kernel)
	sine := func(frequency, n int) int { return max(2*min(frequency, n-frequency)-1, 0) }
	for k, v := range kernel {
		i, j := k/cols, k%cols
		opposite := kernel[(rows-i)%rows*cols+(cols-j)%cols]
		power = append(power, b.gain*float64(len(kernel))*(v*v+opposite*opposite)/2)
		prior = append(prior, ofSines[sine(i, rows)*cols+sine(j, cols)])
	}
	return power, prior
}

// The mean is solved for where the logarithm of the ratio is a multiple of anchorGap.
const anchorGap = 1.5

// anchor returns the sketch's precision times the true mean, which varies slowly with the ratio.
func (k *Sketch) anchor(number int) []float64 {
	const mostIterations, relative = 200, 1e-7
	solve, _ := k.anchors.LoadOrStore(number, sync.OnceValue(func() []float64 {
		f, mean := k.Field(), make([]float64, k.system.n)
		f.setRatio(math.Exp(anchorGap * float64(number)))
		f.solve(context.Background(), mean, slices.Clone(k.pull), relative*floats.Norm(k.pull, 2)/math.Sqrt(floats.Max(f.diagonal)), mostIterations)
		return floats.MulTo(mean, mean, f.diagonal)
	}))
	return solve.(func() []float64)()
}

// A SketchedField is a field that is kept as its departure from a [Sketch], and so follows the scales
// as they move. It is for one goroutine.
type SketchedField struct {
	*Sketch
	// Standard has the departure of each wave from the sketch's mean, over the sketch's sd.
	Standard []float64

	waves  waves
	scales Scales
	ratio  float64
	// diagonal is the sketch's precision in units of the noise, and logVolume the log of the product of its sds.
	diagonal, mean, sd []float64
	logVolume          float64
	vectors            [5][]float64
	data, pressure     []float64
}

// Field returns one that lies at the sketch's mean. Its scales must be set before any other use.
func (k *Sketch) Field() *SketchedField {
	vector := func() []float64 { return make([]float64, k.system.n) }
	f := &SketchedField{Sketch: k, waves: k.newWaves(), Standard: vector(), diagonal: vector(), mean: vector(), sd: vector(), pressure: vector(), data: make([]float64, k.system.m)}
	for i := range f.vectors {
		f.vectors[i] = vector()
	}
	return f
}

func (f *SketchedField) setRatio(ratio float64) {
	f.ratio = ratio
	floats.AddScaledTo(f.diagonal, f.power, ratio, f.prior)
}

// Rescale sets the scales, and returns the log of the Jacobian of the field in Standard.
// That is NaN, and nothing changes, if they are out of range.
func (f *SketchedField) Rescale(s Scales) (logJacobian float64) {
	const widest = 1e50
	if ratio := s.Noise / s.Prior; !(s.Noise > 0 && ratio > 1/widest && ratio < widest) {
		return math.NaN()
	} else if s == f.scales {
		return f.logVolume
	}
	f.scales = s
	f.setRatio(s.Noise / s.Prior * (s.Noise / s.Prior))
	number, share := math.Modf(math.Log(f.ratio) / anchorGap)
	near, far := f.anchor(int(number)), f.anchor(int(number+math.Copysign(1, share)))
	share = math.Abs(share)
	determinant := logProduct{0, 1}
	for i, h := range f.diagonal {
		inverse := 1 / h
		f.mean[i], f.sd[i] = (near[i]+share*(far[i]-near[i]))*inverse, s.Noise*math.Sqrt(inverse)
		determinant.times(h)
	}
	f.logVolume = float64(len(f.sd))*math.Log(s.Noise) - determinant.log()/2
	return f.logVolume
}

// Get writes the field to x.
func (f *SketchedField) Get(x []float64) {
	floats.Add(floats.MulTo(x, f.sd, f.Standard), f.mean)
	f.waves.Inverse(x)
	floats.Add(x, f.system.centre)
}

// Set undoes Get.
func (f *SketchedField) Set(x []float64) {
	f.waves.Forward(floats.SubTo(f.Standard, x, f.system.centre))
	floats.Sub(f.Standard, f.mean)
	floats.Div(f.Standard, f.sd)
}

// Draw replaces the field by an all but independent one, and returns the iterations that this took.
//
// It is randomise-then-optimise by conjugate gradients that stop early, with the Metropolis correction
// of Gilavert, Moussaoui and Idier, so it keeps the true posterior however rough the solve is.
func (f *SketchedField) Draw(ctx context.Context, rng *rand.Rand) (iterations int) {
	const mostIterations, tolerance = 1000, 0.05
	step, residual, offset, noise := f.vectors[0], f.vectors[1], f.vectors[2], f.scales.Noise
	// The solve is for the proposal plus the field, and starts at twice the mean, since the start must not depend on the field.
	floats.SubTo(offset, floats.MulTo(step, f.sd, f.Standard), f.mean)
	floats.Scale(-2, step)
	f.push(offset)
	for i, observed := range f.system.residual {
		f.data[i] += observed + noise*rng.NormFloat64()
	}
	field.WhiteNoise(residual, rng)
	f.system.sqrtAdjoint.apply(offset, residual)
	kernels.Axpy(noise/math.Sqrt(f.ratio), offset, f.pressure)
	f.pullBack(residual)
	iterations = f.solve(ctx, step, residual, tolerance*noise, mostIterations)
	if -rng.ExpFloat64() < kernels.Dot(residual, step)/(noise*noise) {
		floats.Add(f.Standard, floats.DivTo(step, step, f.sd))
	}
	return iterations
}

// push sets data to B v and pressure to P v.
func (f *SketchedField) push(v []float64) {
	cells := f.vectors[4]
	copy(cells, v)
	f.waves.Inverse(cells)
	f.system.precision.apply(f.pressure, cells)
	f.system.forward(f.data, cells)
}

// pullBack sets dst to Bᵀ data + ratio pressure, which after push is H v.
func (f *SketchedField) pullBack(dst []float64) {
	f.system.backward(dst, f.data)
	kernels.Axpy(f.ratio, f.pressure, dst)
	f.waves.Forward(dst)
}

// solve adds about H⁻¹ residual to x, and leaves what remains of the residual.
func (f *SketchedField) solve(ctx context.Context, x, residual []float64, tolerance float64, most int) (iterations int) {
	direction, image := f.vectors[2], f.vectors[3]
	size := kernels.Dot(residual, floats.DivTo(direction, residual, f.diagonal))
	for ; iterations < most && size > tolerance*tolerance && ctx.Err() == nil; iterations++ {
		f.push(direction)
		f.pullBack(image)
		length, before := size/kernels.Dot(direction, image), size
		kernels.Axpy(length, direction, x)
		kernels.Axpy(-length, image, residual)
		size = kernels.Dot(residual, floats.DivTo(image, residual, f.diagonal))
		kernels.Axpy(size/before, direction, image)
		direction, image = image, direction
	}
	return iterations
}
