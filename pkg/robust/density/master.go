package density

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust/internal/simplex"
)

// mixture is a weighted mean of columns.
type mixture struct {
	Weights   []float64
	Posterior posterior
	Mass      float64
}

func (m *mixture) found() bool { return m.Weights != nil && m.Posterior.LogEvidence > nothing }

// worth returns the integral of the pricing function's first term.
func (p prices) worth(of posterior) float64 {
	const mostLog = 400
	if of.LogEvidence == nothing {
		return 0
	}
	return (p.Sign*of.Mean - p.Level) * math.Exp(min(of.LogEvidence-p.Shift, mostLog))
}

// profit returns a column's worth less the price of its rows. That of the extreme
// column is at least the worth of any admissible prior.
func (p prices) profit(c *column) float64 {
	profit := p.worth(c.Posterior)
	for i, y := range p.Duals {
		profit -= y * c.Rows[i]
	}
	return profit
}

// unit returns the size of row i under the base prior.
func (s *search) unit(i int) float64 {
	size := 1.0
	if r := s.rows[i]; r.moment != totalMass {
		m := s.Prior.Means[r.moment]
		size = m.Size + math.Abs(s.Centres[r.moment]-r.limit)
	}
	if size > 0 {
		return size
	}
	return 1
}

// slack returns by how much a column may miss row i.
func (s *search) slack(c *column, i int) float64 {
	return c.Errors[i] + s.Leeway*s.unit(i)*c.Mass
}

// firstBasis holds the base prior, with a slack or an excess for each row.
func (s *search) firstBasis() []int {
	basis := []int{2 * len(s.rows)}
	for i := range s.rows {
		if c := &s.Columns[0]; c.Rows[i] > s.slack(c, i) {
			basis = append(basis, 2*i+1)
		} else {
			basis = append(basis, 2*i)
		}
	}
	return basis
}

// mix finds the mixture of the greatest worth that meets each row to within its
// integrals' error, and sets p's duals. Until one is known to be admissible, it
// minimises the rows' excess instead. It returns the optimum, or NaN if rounding
// defeats it.
func (s *search) mix(p *prices) (mixture, float64) {
	count := len(s.rows)
	lp := simplex.New(1 + count)
	for i := range count {
		lp.Append()[1+i] = 1
		lp.Append()[1+i] = -1
		if lp.Barred[2*i+1] = s.Admissible != nil; s.Admissible == nil {
			lp.Cost[2*i+1] = -1
		}
	}
	for k := range s.Columns {
		c, entries, largest := &s.Columns[k], lp.Append(), 1.0
		entries[0] = 1
		for i := range count {
			entries[1+i] = (c.Rows[i] - s.slack(c, i)) / s.unit(i)
			largest = max(largest, math.Abs(entries[1+i]))
		}
		for i := range entries {
			entries[i] /= largest
		}
		lp.Cost[2*count+k] = p.worth(c.Posterior) / largest
	}
	if copy(lp.Basis, s.Basis); !lp.Solve() {
		if copy(lp.Basis, s.Admissible) == 0 {
			copy(lp.Basis, s.firstBasis())
		}
		if !lp.Solve() {
			return mixture{}, math.NaN()
		}
	}
	s.Basis = slices.Clone(lp.Basis)

	m, optimum := mixture{Weights: make([]float64, len(s.Columns)), Posterior: posterior{LogEvidence: nothing}}, 0.0
	for i, j := range lp.Basis {
		optimum += lp.Values[i] * lp.Cost[j]
		if k := j - 2*count; k >= 0 {
			m.Weights[k] = lp.Values[i] * lp.Column(j)[0]
			m.Posterior = m.Posterior.plus(m.Weights[k], s.Columns[k].Posterior)
			m.Mass += m.Weights[k] * s.Columns[k].Mass
		}
	}
	p.Duals = make([]float64, count)
	for i := range count {
		p.Duals[i] = max(0, lp.Duals[1+i]) / s.unit(i)
	}
	return m, optimum
}

// doubt returns how far the errors of the integrals may have moved a mixture's mean.
func (s *search) doubt(m *mixture, p prices) float64 {
	var rows float64
	for k, w := range m.Weights {
		for i, y := range p.Duals {
			rows += 2 * w * y * s.slack(&s.Columns[k], i)
		}
	}
	return m.Posterior.Error + rows*math.Exp(p.Shift-m.Posterior.LogEvidence)
}
