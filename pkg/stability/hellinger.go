package stability

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// batches is how many runs of consecutive draws give a Monte Carlo error.
const batches = 20

// Hellinger estimates the distance between the posteriors of two [Comparable] studies
// from draws of each. It evaluates both densities at every draw.
//
// With t the log of the ratio of the two densities, d² is the mean of 1 - sech(t/2)
// under their equal mixture. That lies in [0, 1] and is small where t is, so the
// estimate holds up both for tiny distances and for posteriors that barely overlap.
func Hellinger(ctx context.Context, p, q *model.Joint, fromP, fromQ *summary.Detail) (Measure, error) {
	var ratios [2][]float64
	for i, detail := range []*summary.Detail{fromP, fromQ} {
		points := pointsOf(detail, p.Dim)
		if len(points) < batches {
			return none("there are too few draws"), nil
		}
		logP, errP := logDensities(ctx, p, points)
		logQ, errQ := logDensities(ctx, q, points)
		if err := errors.Join(errP, errQ); err != nil {
			return Measure{}, err
		}
		for k := range logQ {
			logQ[k] -= logP[k]
		}
		ratios[i] = logQ
	}
	parts := make([]float64, batches)
	for i := range parts {
		parts[i] = distance(batch(ratios[0], i), batch(ratios[1], i))
	}
	return Measure{Value: distance(ratios[0], ratios[1]), Error: stat.StdErr(stat.StdDev(parts, nil), batches)}, nil
}

func batch[T any](all []T, i int) []T { return all[i*len(all)/batches : (i+1)*len(all)/batches] }

// pointsOf returns the draws of one chain after another.
func pointsOf(detail *summary.Detail, dim int) (points [][]float64) {
	for _, chain := range detail.Chains {
		points = slices.AppendSeq(points, slices.Chunk([]float64(chain.Values), dim))
	}
	return points
}

// visit calls use at each point, having told any external model what e will ask of it.
func visit(ctx context.Context, v *model.Evaluator, e *model.Expr, points [][]float64, use func(x []float64)) error {
	const ahead = 256
	for some := range slices.Chunk(points, ahead) {
		v.Prefetch(e, some)
		for _, x := range some {
			use(x)
		}
		if err := errors.Join(ctx.Err(), v.Err()); err != nil {
			return err
		}
	}
	return nil
}

func logDensities(ctx context.Context, j *model.Joint, points [][]float64) (logs []float64, _ error) {
	v := j.Evaluator()
	err := visit(ctx, v, j.LogPosterior, points, func(x []float64) { logs = append(logs, v.LogPosterior(x, nil)) })
	return logs, err
}

// distance takes log(q/p), up to one constant, at draws of p and at draws of q.
func distance(atP, atQ []float64) float64 {
	shift := balance(atP, atQ)
	apart := func(ratio float64) float64 {
		t := math.Abs(ratio - shift)
		if !(t < 100) {
			return 1
		}
		return 2 * math.Pow(math.Sinh(t/4), 2) / math.Cosh(t/2)
	}
	return math.Sqrt((meanOf(atP, apart) + meanOf(atQ, apart)) / 2)
}

// balance finds the constant by bridge sampling: only at the right one do both sets
// of draws give the same estimate of ∫pq/(p + q). It is NaN if no draw is possible under both.
func balance(atP, atQ []float64) float64 {
	finite := slices.DeleteFunc(slices.Concat(atP, atQ), func(ratio float64) bool { return !numeric.Finite(ratio) })
	if len(finite) == 0 {
		return math.NaN()
	}
	// The excess falls as the constant rises, and is nearly straight where the posteriors are close.
	const margin = 40
	low, high := slices.Min(finite)-margin, slices.Max(finite)+margin
	shift := stat.Mean(finite, nil)
	for range 100 {
		var excess, slope float64
		for i, ratios := range [][]float64{atP, atQ} {
			for _, ratio := range ratios {
				share := 1 / (1 + math.Exp(shift-ratio))
				excess += (share - float64(i)) / float64(len(ratios))
				slope += share * (1 - share) / float64(len(ratios))
			}
		}
		if excess > 0 {
			low = shift
		} else {
			high = shift
		}
		next := shift + excess/slope
		if math.Abs(next-shift) <= 1e-13*(1+math.Abs(shift)) {
			break
		}
		if shift = next; !(low < next && next < high) {
			shift = (low + high) / 2
		}
	}
	return shift
}

func meanOf(values []float64, f func(float64) float64) (mean float64) {
	for _, x := range values {
		mean += f(x) / float64(len(values))
	}
	return mean
}
