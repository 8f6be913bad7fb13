package fit

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
)

func hasStart(b model.Block) bool { return b.Start != nil || b.Starts != nil }

// isLong reports whether an unknown is a field rather than a few parameters.
func isLong(b model.Block) bool { return b.Len > 20 }

// started reports whether the study says where every unknown begins. A long vector needs no start.
func (f *fitter) started() bool {
	return !slices.ContainsFunc(f.blocks, func(b model.Block) bool { return !hasStart(b) && !b.Integer && !isLong(b) })
}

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
