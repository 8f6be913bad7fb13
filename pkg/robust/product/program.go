package product

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/robust/internal/simplex"
)

// candidate is a point that a marginal may use, with the outcome if it used no other.
type candidate struct {
	at, step []float64
	outcome
	// scale multiplies its column, so that a distant point's tiny weight keeps its digits.
	scale float64
}

// program chooses one marginal while the others stay as they are, which is a
// linear-fractional problem.
//
// Its rows are the total weight, the rows that the marginal bears on, and the fault.
// Its columns are an excess and a shortfall for each row but the first, the present
// marginal as a whole, and then the candidates.
type program struct {
	*search
	factor       int
	blocks, rows []int
	// rest is the outcome of the other blocks.
	rest       outcome
	candidates []candidate
	scratch    []float64

	lp         *simplex.Program
	rowScale   []float64
	firstBasis []int
	// repairing says that the aim is to meet the constraints.
	repairing bool
	// value and logEvidence are the solution's.
	value, logEvidence float64
}

// newProgram returns factor f's program over some blocks and rows, at its first basis.
func (s *search) newProgram(f int, blocks, rows []int) *program {
	p := &program{search: s, factor: f, blocks: blocks, rows: rows, rest: s.newOutcome()}
	now, present := s.Run.Prior, candidate{outcome: s.newOutcome()}
	for k, b := range s.blocks {
		if slices.Contains(blocks, k) {
			present.add(&now.Blocks[k])
			if b.tail == nil {
				s.lay(b, p.alone(now.Marginals[f][0].At))
			}
		} else {
			p.rest.add(&now.Blocks[k])
		}
	}
	p.rest.Fault, p.rest.LogEvidence = 0, 0
	present.add(&p.rest)
	p.value, p.logEvidence = present.Mean, present.LogEvidence
	p.candidates = append(make([]candidate, 0, 48), present)
	s.propose(p)

	n := len(rows) + 2
	p.lp, p.rowScale = simplex.New(n), make([]float64, n)
	for i := 1; i < n; i++ {
		miss, met, equal := present.Fault, present.Fault == 0, false
		if p.rowScale[i] = 1; i <= len(rows) {
			r := rows[i-1]
			miss, met, equal = present.Rows[r], s.met(&present.outcome, r, 1), s.rows[r].equal
			p.rowScale[i] = 1 / p.usualSize(r)
			p.lp.Limits[i] = s.rows[r].limit * p.rowScale[i]
		}
		excess, shortfall := 2*i-2, 2*i-1
		p.lp.Append()[i] = -1
		p.lp.Append()[i] = 1
		p.lp.Barred[excess], p.lp.Barred[shortfall] = met, met && equal
		if p.lp.Basis[i] = shortfall; !met {
			p.repairing, p.lp.Cost[excess] = true, -1
			if equal {
				p.lp.Cost[shortfall] = -1
			}
			if miss > 0 {
				p.lp.Basis[i] = excess
			}
		} else if equal || miss > 0 { // what is left is rounding
			p.lp.Target[i] = miss * p.rowScale[i]
		}
	}
	p.lp.Basis[0] = p.column(0)
	p.firstBasis = slices.Clone(p.lp.Basis)
	p.load()
	return p
}

// alone returns the present marginals with a single atom for the program's factor.
func (p *program) alone(at []float64) []marginal {
	marginals := slices.Clone(p.Run.Prior.Marginals)
	marginals[p.factor] = marginal{{Weight: 1, At: at}}
	return marginals
}

func (p *program) column(candidate int) int { return 2*len(p.rows) + 2 + candidate }

// usualSize returns a magnitude of row r that distant candidates do not sway.
func (p *program) usualSize(r int) float64 {
	sizes := make([]float64, 0, len(p.candidates))
	for _, c := range p.candidates {
		if size := math.Abs(c.Rows[r]); size > 1e-9*p.system.rows[r].limit {
			sizes = append(sizes, size)
		}
	}
	if slices.Sort(sizes); len(sizes) == 0 {
		return max(p.system.rows[r].limit, 1e-100)
	}
	return max(sizes[len(sizes)/4], p.candidates[0].Sizes[r], 1e-280)
}

// offer makes a candidate of the usable point nearest to x, and returns its number.
func (p *program) offer(x, step []float64) int {
	at := p.scratch[:0]
	for j, i := range p.factors[p.factor].variables {
		if at = append(at, p.place(i, x[j])); math.IsNaN(at[j]) {
			return 0
		}
	}
	p.scratch = at
	for k := range p.candidates {
		if slices.Equal(p.candidates[k].at, at) {
			return k
		}
	}
	at = slices.Clone(at)
	c := candidate{at: at, step: step, outcome: p.newOutcome()}
	c.add(&p.rest)
	images := p.images(p.factor, marginal{{Weight: 1, At: at}})
	for _, k := range p.blocks {
		b, run := p.system.blocks[k], 1
		if b.tail != nil {
			p.include(b, p.alone(at), &c.outcome)
			continue
		}
		for _, f := range b.factors {
			if len(images) > 1 && f < p.factor {
				run *= len(p.images(f, p.Run.Prior.Marginals[f]))
			}
		}
		p.fill(&b.grid, p.factor, images, run)
		p.average(b, &c.outcome)
	}
	p.candidates = append(p.candidates, c)
	return len(p.candidates) - 1
}

// load gives the new candidates their columns.
func (p *program) load() {
	for k := p.lp.Len() - p.column(0); k < len(p.candidates); k++ {
		c, column := &p.candidates[k], p.lp.Append()
		column[0], column[len(column)-1] = 1, c.Fault
		size := 1.0
		for i, r := range p.rows {
			column[1+i] = c.Rows[r] * p.rowScale[1+i]
			size = max(size, math.Abs(column[1+i]))
		}
		c.scale = 1 / size
		for i := range column {
			column[i] *= c.scale
		}
		if c.Fault > 0 && p.candidates[0].Fault == 0 || c.scale == 0 {
			clear(column)
			p.bar(k)
		}
	}
}

func (p *program) bar(k int)         { p.lp.Barred[p.column(k)] = true }
func (p *program) barred(k int) bool { return p.lp.Barred[p.column(k)] }

// weights calls visit with each candidate that has weight in the solution.
func (p *program) weights(visit func(k int, weight float64)) {
	for i, j := range p.lp.Basis {
		if k := j - p.column(0); k >= 0 && p.lp.Values[i] > 0 {
			visit(k, p.lp.Values[i]*p.candidates[k].scale)
		}
	}
}

// maximise solves the program with the given worth for a unit of each candidate.
func (p *program) maximise(worth func(c *candidate) float64) bool {
	for k := range p.candidates {
		c := &p.candidates[k]
		cost := worth(c)
		if k == 0 { // its atoms are candidates too, and fewer of them may do
			cost -= 1e-3*math.Abs(cost) + 1e-9*p.candidates[0].MeanSize + 1e-200
		}
		p.lp.Cost[p.column(k)] = cost * c.scale
	}
	if !p.lp.Solve() {
		return false
	}
	top := math.Inf(-1)
	p.weights(func(k int, _ float64) { top = max(top, p.candidates[k].LogEvidence) })
	var total, sum float64
	p.weights(func(k int, w float64) {
		if c := &p.candidates[k]; c.LogEvidence != top {
			w *= elementary.Exp(c.LogEvidence - top)
		}
		total, sum = total+w, sum+w*p.candidates[k].Mean
	})
	p.value, p.logEvidence = sum/total, top+elementary.Log(total)
	return true
}

// likelihood returns a candidate's evidence as a multiple of exp(shift). Extreme
// ratios are compressed, so that they keep their order within floating point.
func likelihood(c *candidate, shift float64) float64 {
	const plain = 150
	d := c.LogEvidence - shift
	switch {
	case math.IsInf(c.LogEvidence, -1):
		return 0
	case d == 0 || math.IsInf(shift, -1):
		return 1
	case math.Abs(d) > plain:
		d = math.Copysign(min(plain+8*elementary.Log1p(math.Abs(d)-plain), 400), d)
	}
	return elementary.Exp(d)
}

// solve finds the best marginal on the candidates so far.
func (p *program) solve() bool {
	const mostLevels = 40
	sign := p.sign()
	switch shift := p.logEvidence; {
	case p.repairing:
		return p.maximise(func(*candidate) float64 { return 0 })
	case sign == 0 || math.IsInf(shift, -1):
		return p.maximise(func(c *candidate) float64 { return likelihood(c, shift) })
	}
	// Under a sharp likelihood the value creeps, so the level runs ahead of it.
	ahead, basis := 0.0, slices.Clone(p.lp.Basis)
	for round := range mostLevels {
		value, shift := p.value, p.logEvidence
		copy(basis, p.lp.Basis)
		ok := p.maximise(func(c *candidate) float64 { return (sign*(c.Mean-value) - ahead) * likelihood(c, shift) })
		gain := sign * (p.value - value)
		switch {
		case !p.hasData:
			return ok
		case ok && gain > 4*epsilon*math.Abs(value) && !math.IsInf(p.logEvidence, -1):
			if round > 1 {
				ahead = 2 * gain
			}
			continue
		case ok && ahead == 0 && gain >= -4*epsilon*math.Abs(value) && !math.IsInf(p.logEvidence, -1):
			return true
		}
		copy(p.lp.Basis, basis)
		if p.value, p.logEvidence = value, shift; ahead == 0 {
			break
		}
		ahead = 0
	}
	clear(p.lp.Cost[p.column(0):])
	return p.lp.Solve()
}

// gain returns what a unit of candidate k would add at the present prices.
func (p *program) gain(k int) float64 {
	if p.barred(k) || k == 0 {
		return math.Inf(-1)
	}
	gain, _ := p.lp.Reduced(p.column(k))
	return gain / p.candidates[k].scale
}

// solution returns the prior with the chosen marginal.
func (p *program) solution() []marginal {
	marginals := slices.Clone(p.Run.Prior.Marginals)
	var m marginal
	p.weights(func(k int, w float64) {
		if k > 0 {
			m = m.with(robust.Atom{Weight: w, At: p.candidates[k].at})
			return
		}
		for _, a := range marginals[p.factor] {
			m = m.with(robust.Atom{Weight: w * a.Weight, At: a.At})
		}
	})
	if m = m.normalised(); len(m) > 0 {
		marginals[p.factor] = m
	}
	return marginals
}
