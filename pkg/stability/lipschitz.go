package stability

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// The draws are thinned until they have at most mostScores slopes, but no further than to fewestDraws.
const mostScores, fewestDraws = 1 << 24, 400

// Lipschitz estimates, from draws of the posterior, the least C for which a small change
// of the data, of Euclidean length e, moves the posterior by at most C e.
//
// C² is ⅛ of the greatest posterior variance of the log-likelihood's slope along any
// unit change of the data. A direction chosen from some draws flatters those and
// falls short on the others, so the estimate lies between the two and its error spans them.
func Lipschitz(ctx context.Context, j *model.Joint, detail *summary.Detail) (Measure, error) {
	scores, reason, err := scoresOf(ctx, j, pointsOf(detail, j.Dim))
	if scores == nil {
		return none(reason), err
	}
	draws, observations := scores.Dims()
	mean := make([]float64, observations)
	for i := range draws {
		floats.AddScaled(mean, 1/float64(draws), scores.RawRowView(i))
	}
	for i := range draws {
		floats.Sub(scores.RawRowView(i), mean)
	}
	halves := []mat.Matrix{scores.Slice(0, draws/2, 0, observations), scores.Slice(draws/2, draws, 0, observations)}
	var own, other []float64
	for i, half := range halves {
		direction, err := leadingDirection(ctx, half)
		if err != nil {
			return Measure{}, err
		}
		own, other = append(own, along(half, direction)...), append(other, along(halves[1-i], direction)...)
	}
	constant := func(slopes []float64) float64 { return floats.Norm(slopes, 2) / math.Sqrt(8*float64(len(slopes))) }
	parts := make([]float64, batches)
	for i := range parts {
		parts[i] = constant(batch(other, i))
	}
	high, low := constant(own), constant(other)
	return Measure{Value: (high + low) / 2, Error: math.Hypot(stat.StdErr(stat.StdDev(parts, nil), batches), (high-low)/2)}, nil
}

// scoresOf returns, for each draw, the log-likelihood's slope in each observation.
// If there are none it says why.
func scoresOf(ctx context.Context, j *model.Joint, points [][]float64) (_ *mat.Dense, reason string, _ error) {
	observations := 0
	for _, line := range j.Lines {
		observations += len(line.Observed)
	}
	draws := min(len(points), max(mostScores/max(observations, 1), fewestDraws))
	if draws < batches {
		return nil, "there are too few draws", nil
	}
	if err := machine.Need(8*int64(draws)*int64(observations), "the Lipschitz constant"); err != nil {
		return nil, "", err
	}
	thinned := make([][]float64, draws)
	for i := range thinned {
		thinned[i] = points[i*len(points)/draws]
	}
	v, values, smooth := j.Evaluator(), make([]float64, draws*observations), observations > 0
	rest := values
	err := visit(ctx, v, j.LogLikelihood, thinned, func(x []float64) {
		for i, line := range j.Lines {
			smooth = smooth && v.DataGradient(i, x, rest[:len(line.Observed)])
			rest = rest[len(line.Observed):]
		}
	})
	if err != nil || !smooth || !numeric.AllFinite(values) {
		return nil, "the likelihood has no slope in the data", err
	}
	return mat.NewDense(draws, observations, values), "", nil
}

func along(scores mat.Matrix, direction *mat.VecDense) []float64 {
	var slopes mat.VecDense
	slopes.MulVec(scores, direction)
	return slopes.RawVector().Data
}

// leadingDirection is the power method. It stops once the gain is far below any Monte Carlo error.
func leadingDirection(ctx context.Context, scores mat.Matrix) (*mat.VecDense, error) {
	draws, observations := scores.Dims()
	direction, weights := mat.NewVecDense(observations, nil), make([]float64, draws)
	for i := range weights {
		weights[i] = math.Sin(float64(i * i))
	}
	for last, round := 0.0, 0; round < 200 && ctx.Err() == nil; round++ {
		direction.MulVec(scores.T(), mat.NewVecDense(draws, weights))
		length := direction.Norm(2)
		if length == 0 {
			break
		}
		direction.ScaleVec(1/length, direction)
		weights = along(scores, direction)
		size := floats.Norm(weights, 2)
		if size-last < 1e-5*size {
			break
		}
		last = size
	}
	return direction, ctx.Err()
}
