package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

// mass is an atom with the system's outputs at its position.
type mass struct {
	weight  float64
	at, out []float64
}

// prior is a discrete prior, whose weights sum to 1 to rounding.
type prior []mass

// rounding says how closely a moment must be met: within relative times the mean
// magnitude of the row, plus ulps of its limit.
type rounding struct{ relative, ulps float64 }

var (
	strictly   = rounding{16 * epsilon, 2}
	acceptably = rounding{1e-11, 16}
)

// moment returns the mean of a row, and the mean of its magnitude.
func (p prior) moment(r int) (mean, size float64) {
	for _, m := range p {
		term := m.weight * m.out[outRows+r]
		mean += term
		size += math.Abs(term)
	}
	return mean, size
}

func (p prior) total() (sum float64) {
	for _, m := range p {
		sum += m.weight
	}
	return sum
}

// meets reports whether p is admissible to the given rounding.
func (p prior) meets(rows []row, within rounding) bool {
	for r, row := range rows {
		mean, size := p.moment(r)
		if row.equal {
			mean = math.Abs(mean)
		}
		if !(mean <= within.relative*size+within.ulps*epsilon*row.limit) {
			return false
		}
	}
	return math.Abs(p.total()-1) <= acceptably.relative
}

// summary is what a prior makes of the quantity and the data.
type summary struct {
	// Mean and MeanSize are the posterior means of the quantity and its magnitude.
	Mean, MeanSize float64
	LogEvidence    float64
}

// summarise returns p's summary. Its LogEvidence is -Inf if the data have no chance.
func (s *system) summarise(p prior) summary {
	// Sums are taken about the atom with the most posterior weight.
	top, topLog := 0, math.Inf(-1)
	for i, m := range p {
		if log := elementary.Log(m.weight) + m.out[outLogLikelihood]; log > topLog {
			top, topLog = i, log
		}
	}
	if math.IsInf(topLog, -1) {
		return summary{LogEvidence: topLog}
	}
	centre := p[top].out[outQuantity]
	var total, shift, size, pole float64
	for _, m := range p {
		q, logRatio := m.out[outQuantity], m.out[outLogLikelihood]-p[top].out[outLogLikelihood]
		share := m.weight / p[top].weight * elementary.Exp(logRatio)
		if math.IsInf(q, 0) {
			pole += q
		}
		total, shift, size = total+share, shift+share*(q-centre), size+share*math.Abs(q)
	}
	result := summary{centre + shift/total + 0, size / total, topLog + elementary.Log(total/p.total())}
	if pole != 0 {
		result.Mean = pole
	}
	if !s.hasData {
		result.LogEvidence = p[top].out[outLogLikelihood]
	}
	return result
}

// witness is an admissible prior under which the data have a chance.
type witness struct {
	Atoms   []Atom
	Summary summary
}

func (w *witness) found() bool { return len(w.Atoms) > 0 }

// keep copies p into w, reusing w's memory.
func (w *witness) keep(p prior, s summary) {
	w.Atoms, w.Summary = slices.Grow(w.Atoms[:0], len(p))[:len(p)], s
	total := p.total()
	for i, m := range p {
		w.Atoms[i] = Atom{m.weight / total, append(w.Atoms[i].At[:0], m.at...)}
	}
}

// restore evaluates atoms afresh. It returns nil if a prior may not use one of them.
func (s *system) restore(atoms []Atom) prior {
	p := make(prior, len(atoms))
	for i, a := range atoms {
		out := s.evaluate(a.At)
		if out == nil || !s.accurate(a.At, out) {
			return nil
		}
		p[i] = mass{a.Weight, slices.Clone(a.At), slices.Clone(out)}
	}
	return p
}
