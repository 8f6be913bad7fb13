package density

import "math"

// track returns the posterior mean of the tracked formula under a mixture, or NaN.
func (s *search) track(m *mixture) float64 {
	f := s.formulas.fresh()
	logDensity, centres := f.Add(f.logPrior, f.logLikelihood), []float64{0}
	whole, err := s.integrate(f, logDensity, f.tracked, centres)
	if err != nil {
		return math.NaN()
	}
	sum := posterior{LogEvidence: nothing}
	for k, w := range m.Weights {
		switch c := &s.Columns[k]; {
		case w == 0:
		case k == 0 || s.low == s.high:
			sum = sum.plus(w*s.baseMultiple(), whole.posterior())
		default:
			raised, err := s.part(f, s.raised(f, c.Prices), whole, logDensity, f.tracked, centres)
			if err != nil {
				return math.NaN()
			}
			sum = sum.plus(w*s.low, whole.posterior()).plus(w*(s.high-s.low), raised.posterior())
		}
	}
	return sum.Mean
}
