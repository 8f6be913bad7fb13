package posterior

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/diagnose"
)

// findQuantities estimates each quantity that the summary still lacks.
func (s *summariser) findQuantities(ctx context.Context) (err error) {
	r, evaluator := s.summary, s.Joint.Evaluator()
	defer func() { s.evaluations += int64(evaluator.Evaluations) }()
	if r.Quantities == nil {
		r.Quantities = make([]summary.Quantity, len(s.Joint.Quantities))
	}
	for i, statistic := range s.Joint.Quantities {
		switch {
		case !unsolved(r.Quantities[i]):
		case statistic.Kind == model.Evidence:
			r.Quantities[i] = evidenceQuantity(s.Joint, r.LogEvidence)
		default:
			if r.Quantities[i], err = s.quantity(ctx, evaluator, statistic); err != nil {
				return err
			}
			if err = s.refine(ctx, statistic, &r.Quantities[i], s.redraw); err != nil {
				return err
			}
		}
	}
	return nil
}

// redraw sets x to one of the kept draws.
func (s *summariser) redraw(rng *rand.Rand, x []float64) error {
	copy(x, s.draw(rng.IntN(s.kept())))
	return nil
}

func (s *summariser) quantity(ctx context.Context, evaluator *model.Evaluator, statistic model.Statistic) (summary.Quantity, error) {
	q := summary.Quantity{Vector: !statistic.Of.IsScalar()}
	if block, ok := statistic.Of.Block(); ok && (statistic.Kind == model.Mean || statistic.Kind == model.Deviation) {
		b, r := s.Joint.Blocks[block], s.summary
		if q.Value, q.Error = b.Of(r.Mean), b.Of(r.MeanError); statistic.Kind == model.Deviation {
			q.Value, q.Error = b.Of(r.SD), b.Of(r.SDError)
		}
		if slices.ContainsFunc(q.Value, math.IsNaN) {
			q.Reason = heavyTails
		}
		return q, nil
	}
	values, length, err := s.evaluate(ctx, evaluator, statistic)
	if err != nil {
		return q, err
	}
	series := diagnose.NewSeries(s.Chains, length)
	for element := range slices.Chunk(values, s.Chains*length) {
		value, doubt, reason := estimate(series, element, statistic, s.summary.Sampling.TailESS)
		if q.Value, q.Error = append(q.Value, value), append(q.Error, doubt); reason != "" {
			q.Reason = reason
		}
		if err := ctx.Err(); err != nil {
			return q, err
		}
	}
	return q, nil
}

// evaluate returns the values of a quantity's formula, one element after another,
// at so many draws of each chain. A long vector is evaluated at fewer than are kept.
func (s *summariser) evaluate(ctx context.Context, evaluator *model.Evaluator, statistic model.Statistic) (values []float64, length int, _ error) {
	elements := statistic.Of.Len()
	length = min(s.Length, ceilDiv(max(mostValues/elements, leastKept), s.Chains))
	count := s.Chains * length
	if err := machine.Need(8*elements*count, "the draws of "+statistic.Name); err != nil {
		return nil, 0, err
	}
	values = make([]float64, elements*count)
	const batch = 256
	for first := 0; first < count; first += batch {
		var points [][]float64
		for i := first; i < min(first+batch, count); i++ {
			points = append(points, s.draw(i/length*s.Length+i%length*s.Length/length))
		}
		evaluator.Prefetch(statistic.Of, points)
		for i, x := range points {
			for element, value := range evaluator.Value(statistic.Of, x) {
				if values[element*count+first+i] = value; math.IsNaN(value) {
					return nil, 0, cmp.Or(evaluator.Err(), s.undefined(statistic, x))
				}
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
	}
	return values, length, nil
}

func (s *summariser) undefined(statistic model.Statistic, x []float64) error {
	var values []string
	for _, block := range statistic.Of.Blocks() {
		if b := s.Joint.Blocks[block]; b.Size == 0 {
			values = append(values, fmt.Sprintf("%s = %g", b.Name, x[b.Offset]))
		}
	}
	at := "some draws of the posterior"
	if values != nil {
		at = some(values) + ", a draw of the posterior"
	}
	return statistic.Place.Errorf("the quantity %s is undefined at %s", statistic.Text, at).Fix("guard it with where(), or narrow the ranges")
}

const heavyTails = "the draws have tails so heavy that it may not exist"

// estimate returns a statistic of one element's values, or the reason why there is none.
func estimate(series *diagnose.Series, values []float64, statistic model.Statistic, ess float64) (value, doubt float64, reason string) {
	none := math.NaN()
	if series.Load(values); statistic.Kind == model.Quantile {
		_, doubt = series.Quantile(statistic.Level)
		return series.Draw(statistic.Level), doubt, ""
	}
	if math.IsInf(series.Draw(0), 0) || math.IsInf(series.Draw(1), 0) {
		return none, none, "it is infinite at some draws"
	}
	needed := 2
	switch statistic.Kind {
	case model.Variance:
		value, doubt = series.Variance()
	case model.Deviation:
		value, doubt = series.SD()
	default:
		needed = 1
		value, doubt = series.Mean()
	}
	switch bounded := !math.IsInf(statistic.Of.Range().Width(), 0); {
	case !bounded && momentsOf(series) < needed:
		return none, none, heavyTails
	case statistic.Event && series.Constant():
		return value, 1 / max(min(ess, float64(len(values))), 1), "the event was the same in every draw, so a smaller chance of the other outcome would not show"
	}
	return value, doubt, ""
}
