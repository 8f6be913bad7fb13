package fit

import (
	"math"
	"math/rand/v2"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
)

func hasStart(b model.Block) bool { return b.Start != nil || b.Starts != nil }

// firstStart returns the study's start. Where it has none, a scalar starts at 1 and a
// vector at 0, or else well inside the range.
func (f *fitter) firstStart() []float64 {
	if f.Start != nil {
		return f.narrow(make([]float64, f.dim), f.Start)
	}
	x := make([]float64, f.dim)
	for _, b := range f.blocks {
		for i := range b.Len {
			k := b.Offset + i
			switch low, high := f.problem.Low[k], f.problem.High[k]; {
			case b.Starts != nil:
				x[k] = b.Starts[i]
			case b.Start != nil:
				x[k] = *b.Start
			case b.Size > 0 && low < 0 && 0 < high:
			case low < 1 && 1 < high:
				x[k] = 1
			case math.IsInf(high, 0):
				x[k] = 2 * low
			case math.IsInf(low, 0):
				x[k] = high - max(1, math.Abs(high))
			default:
				x[k] = low/2 + high/2
			}
		}
	}
	leastsq.Clamp(x, f.problem.Low, f.problem.High)
	return x
}

// scatteredStart returns the best of a few random points. Unless everywhere is set, it
// keeps the starts that the study gives.
func (f *fitter) scatteredStart(attempt int, everywhere bool) (best []float64) {
	rng := rand.New(rand.NewPCG(f.joint.Study.Seed, uint64(attempt)))
	draws := 1 + min(100_000/f.rows(), 30)
	if len(f.joint.Externals) > 0 {
		draws = 3
	}
	least := math.Inf(1)
	for range draws {
		x := f.firstStart()
		for k, b := range f.blocks {
			switch own := b.Of(x); {
			case hasStart(b) && !everywhere:
			case !hasStart(b) && b.Prior.Proper && b.Prior.Family != model.Flat && rng.IntN(2) == 0 && f.drawBlock(rng, k, x):
			default:
				for i := range own {
					if hasStart(b) && own[i] != 0 && rng.IntN(4) > 0 {
						own[i] *= math.Exp(2 * rng.NormFloat64())
					} else {
						own[i] = f.guess(rng, f.problem.Low[b.Offset+i], f.problem.High[b.Offset+i])
					}
				}
			}
		}
		leastsq.Clamp(x, f.problem.Low, f.problem.High)
		value := math.Inf(1)
		if f.problem.Wall == nil || f.problem.Wall(x) {
			value = f.problem.Value(x)
		}
		if best == nil || value < least {
			best, least = x, value
		}
	}
	return best
}

// guess returns a value in a range. Amplitudes, positions and rates tend to be of the size
// of some datum, or of its inverse.
func (f *fitter) guess(rng *rand.Rand, low, high float64) float64 {
	value := math.Pow(10, 1.5*rng.NormFloat64())
	if data := f.joint.Study.Data; len(data) > 0 && rng.IntN(3) > 0 {
		if values := data[rng.IntN(len(data))].Values; len(values) > 0 {
			one, other := values[rng.IntN(len(values))], values[rng.IntN(len(values))]
			value = []float64{one, one, math.Abs(one-other) / 3, 1 / math.Abs(one)}[rng.IntN(4)]
		}
	}
	if rng.IntN(5) == 0 {
		value = -value
	}
	switch bounded := !math.IsInf(high-low, 0); {
	case low < value && value < high && (!bounded || rng.IntN(3) == 0):
		return value
	case bounded:
		return low + (high-low)*rng.Float64()
	case math.IsInf(low, 0):
		return min(high, 0) - rng.ExpFloat64()
	}
	return low + rng.ExpFloat64()*max(1, math.Abs(low))
}

// rows returns the number of observations, and at least 1.
func (f *fitter) rows() (rows int) {
	for _, line := range f.joint.Lines {
		rows += line.Len
	}
	return max(rows, 1)
}
