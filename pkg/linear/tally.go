package linear

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
)

// Tally sums up a run of draws, in a space that does not grow with their number. It is stored, so the
// numbers in its tags are never changed or reused.
type Tally struct {
	// The run starts at draw number First.
	First int `cbor:"1,keyasint"`
	Draws int `cbor:"2,keyasint"`
	// Squares holds the sums of the squared distances from the exact mean.
	Squares summary.Numbers `cbor:"3,keyasint,omitempty"`
	// Quantities parallels those of the study.
	Quantities []sums `cbor:"4,keyasint,omitempty"`
}

// sums is the tally of a quantity that has no closed form.
type sums struct {
	// Powers holds, for each element, the first four powers of its distance from its pivot.
	Powers summary.Numbers `cbor:"1,keyasint,omitempty"`
	// Values holds the first draws of a quantity whose quantile is wanted.
	Values summary.Numbers `cbor:"2,keyasint,omitempty"`
}

// quantileValues limits sums.Values over all runs.
const quantileValues = 1 << 22

// pivots returns a formula's value at the posterior mean, about which its powers lose no digits.
func (p *Posterior) pivots(v *model.Evaluator, e *model.Expr) []float64 {
	pivots := slices.Clone(v.Value(e, p.Mean))
	for i, pivot := range pivots {
		if !numeric.Finite(pivot) {
			pivots[i] = 0
		}
	}
	return pivots
}

// Count adds a batch of draws to a tally.
func (p *Posterior) Count(t *Tally, v *model.Evaluator, batch []float64) {
	n := len(p.Mean)
	if t.Draws == 0 {
		t.Quantities = make([]sums, len(p.quantities))
		if p.variances == nil {
			t.Squares = make([]float64, n)
		}
	}
	if len(t.Squares) > 0 {
		d := make([]float64, n)
		for x := range slices.Chunk(batch, n) {
			copy(d, x)
			kernels.Axpy(-1, p.Mean, d)
			kernels.Axpy(1, kernels.Mul(d, d, d), t.Squares)
		}
	}
	for k, s := range p.model.Joint.Quantities {
		if p.quantities[k].Value != nil {
			continue
		}
		q, pivots, number := &t.Quantities[k], p.pivots(v, s.Of), t.First+t.Draws
		if q.Powers == nil {
			q.Powers = make([]float64, 4*len(pivots))
		}
		keep := s.Kind == model.Quantile && !s.Of.Affine(p.model.Blocks)
		for x := range slices.Chunk(batch, n) {
			values := v.Value(s.Of, x)
			for i, value := range values {
				d, powers := value-pivots[i], q.Powers[4*i:][:4]
				powers[0], powers[1], powers[2], powers[3] = powers[0]+d, powers[1]+d*d, powers[2]+d*d*d, powers[3]+d*d*d*d
			}
			if number++; keep && number <= max(quantileValues/len(values), 100) {
				q.Values = append(q.Values, values...)
			}
		}
	}
	t.Draws += len(batch) / n
}

// Merge adds the next run to a tally, which may be empty.
func (t *Tally) Merge(next *Tally) {
	if t.Draws == 0 {
		*t = *next
		return
	}
	t.Draws += next.Draws
	floats.Add(t.Squares, next.Squares)
	for k, q := range next.Quantities {
		floats.Add(t.Quantities[k].Powers, q.Powers)
		t.Quantities[k].Values = append(t.Quantities[k].Values, q.Values...)
	}
}

// addDraws completes a summary with what rests on draws.
func (p *Posterior) addDraws(s *summary.Summary, t *Tally) {
	draws := float64(t.Draws)
	// The draws are independent by construction, so they need no diagnosis.
	s.Sampling = &summary.Sampling{Chains: 1, Draws: t.Draws, RHat: 1, BulkESS: draws, TailESS: draws, Acceptance: math.NaN()}
	if p.variances == nil {
		share := 1 / math.Sqrt(2*draws)
		s.SDError = floats.ScaleTo(make([]float64, len(s.SD)), share, s.SD)
		s.QuantileError = floats.ScaleTo(make([]float64, len(s.SD)), distuv.UnitNormal.Quantile((1+s.Level)/2), s.SDError)
		s.Notes = append(s.Notes, fmt.Sprintf("the mean was solved for; the standard deviations come from %d independent draws, and have a standard error of %.2g%%", t.Draws, 100*share))
	}
	v := p.model.Joint.Evaluator()
	for k, statistic := range p.model.Joint.Quantities {
		q, tally := &s.Quantities[k], t.Quantities[k]
		if q.Value != nil {
			continue
		}
		pivots, erratic := p.pivots(v, statistic.Of), false
		for i, pivot := range pivots {
			powers := tally.Powers[4*i:][:4]
			value, standardError := estimate(statistic, pivot, powers, draws)
			if tally.Values != nil {
				value, standardError = sampleQuantile(tally.Values[i:], len(pivots), statistic.Level)
			}
			if math.IsNaN(powers[0]) || !numeric.Finite(value) {
				value, standardError, q.Reason = math.NaN(), math.NaN(), "its formula is undefined or infinite at some of the draws"
			}
			erratic = erratic || tally.Values == nil && !statistic.Event && draws >= 100 && powers[3] > powers[1]*powers[1]/2
			q.Value, q.Error = append(q.Value, value), append(q.Error, standardError)
		}
		if erratic {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s rests on one or two extreme draws, so its error is unreliable and it may not exist", statistic.Name))
		}
	}
}

// estimate returns a statistic and its standard error from sums of powers. A quantile is that of a Gaussian about the pivot.
func estimate(s model.Statistic, pivot float64, powers []float64, draws float64) (value, standardError float64) {
	m1, m2, m3, m4 := powers[0]/draws, powers[1]/draws, powers[2]/draws, powers[3]/draws
	second, fourth := max(m2-m1*m1, 0), m4-4*m1*m3+6*m1*m1*m2-3*m1*m1*m1*m1
	variance, varianceError := second*draws/(draws-1), math.Sqrt(max(fourth-second*second, 0)/draws)
	switch s.Kind {
	case model.Variance:
		return variance, varianceError
	case model.Deviation:
		return math.Sqrt(variance), varianceError / max(2*math.Sqrt(variance), math.SmallestNonzeroFloat64)
	case model.Quantile:
		reach := distuv.UnitNormal.Quantile(s.Level) * math.Sqrt(m2)
		return pivot + reach, math.Abs(reach) / math.Sqrt(2*draws)
	}
	if s.Event { // which is not impossible for never having been drawn
		second = max(second, 1/draws)
	}
	return pivot + m1, math.Sqrt(second / draws)
}

// sampleQuantile takes every stride-th value. Its standard error comes from the order statistics on either side.
func sampleQuantile(values []float64, stride int, level float64) (value, standardError float64) {
	var sorted []float64
	for i := 0; i < len(values); i += stride {
		sorted = append(sorted, values[i])
	}
	slices.Sort(sorted)
	at := func(p float64) float64 { return stat.Quantile(min(max(p, 0), 1), stat.Empirical, sorted, nil) }
	step := 2 * math.Sqrt(level*(1-level)/float64(len(sorted)))
	return at(level), (at(level+step) - at(level-step)) / 4
}
