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
	rest outcome
	// candidates have their outcomes up to the number evaluated.
	candidates []candidate
	evaluated  int
	// firsts holds each one's first coordinate.
	firsts []float64
	// storage holds the candidates' numbers. The rest are scratch.
	storage                      arena
	places, starts, tried, basis []int
	own                          []image
	lone                         []marginal

	lp         *simplex.Program
	rowScale   []float64
	firstBasis []int
	// repairing says that the aim is to meet the constraints.
	repairing bool
	// value and logEvidence are the solution's.
	value, logEvidence float64
	// If aimed, aim is what the solution is the best for.
	aim   aim
	aimed bool
}

// An aim gives a unit of a candidate the worth (sign·(mean - value) - ahead) times its evidence over exp(shift).
type aim struct{ sign, value, ahead, shift float64 }

func (a *aim) worth(c *candidate) float64 {
	return (a.sign*(c.Mean-a.value) - a.ahead) * likelihood(c, a.shift)
}

// newProgram returns factor f's program over some blocks and rows, at its first basis. It takes the place of the last.
func (s *search) newProgram(f int, blocks, rows []int) *program {
	n := len(rows) + 2
	p := s.programs[n]
	if p == nil {
		p = &program{search: s, lp: simplex.New(n), rowScale: make([]float64, n)}
		s.programs[n] = p
	}
	p.storage.reset()
	p.factor, p.blocks, p.rows, p.repairing, p.aimed = f, blocks, rows, false, false
	p.rest = p.newOutcome()
	now, present := s.Run.Prior, candidate{outcome: p.newOutcome()}
	alone := p.alone(now.Marginals[f][0].At)
	for k, b := range s.blocks {
		if b.span&s.factors[f].neighbours == 0 && b.span != 0 { // it has none of the rows
			p.rest.add(now.Blocks[k], nil)
		} else if !slices.Contains(blocks, k) {
			p.rest.add(now.Blocks[k], p.placesOf(b.rows))
		} else if present.add(now.Blocks[k], p.placesOf(b.rows)); b.tail == nil {
			s.lay(b, alone)
		}
	}
	p.rest.Fault, p.rest.LogEvidence = 0, 0
	present.add(&p.rest, p.placesOf(rows))
	p.value, p.logEvidence = present.Mean, present.LogEvidence
	p.candidates, p.firsts, p.evaluated = append(p.candidates[:0], present), append(p.firsts[:0], math.NaN()), 1
	s.propose(p)
	p.evaluateOffers()

	p.lp.Truncate(0)
	for i := 1; i < n; i++ {
		miss, met, equal := present.Fault, present.Fault == 0, false
		if p.rowScale[i], p.lp.Target[i] = 1, 0; i <= len(rows) {
			row := &s.rows[rows[i-1]]
			miss, met, equal = present.Rows[i-1], row.met(&present.outcome, i-1, 1), row.equal
			p.rowScale[i] = 1 / p.usualSize(i-1, row.limit)
			p.lp.Limits[i] = row.limit * p.rowScale[i]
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
	p.firstBasis = append(p.firstBasis[:0], p.lp.Basis...)
	p.load()
	return p
}

// alone returns the present marginals with a single atom for the program's factor. The next call overwrites them.
func (p *program) alone(at []float64) []marginal {
	p.lone = append(p.lone[:0], p.Run.Prior.Marginals...)
	p.lone[p.factor] = marginal{{Weight: 1, At: at}}
	return p.lone
}

func (p *program) column(candidate int) int { return 2*len(p.rows) + 2 + candidate }

func (p *program) newOutcome() outcome { return newOutcome(p.storage.take(2 * len(p.rows))) }

// placesOf returns the places of some rows among the program's. The next call overwrites them.
func (p *program) placesOf(rows []int) []int {
	p.places = p.places[:0]
	for _, r := range rows {
		p.places = append(p.places, slices.Index(p.rows, r))
	}
	return p.places
}

// usualSize returns a magnitude of the program's kth row that distant candidates do not sway.
func (p *program) usualSize(k int, limit float64) float64 {
	sizes := p.storage.take(len(p.candidates))[:0]
	for i := range p.candidates {
		if size := math.Abs(p.candidates[i].Rows[k]); size > 1e-9*limit {
			sizes = append(sizes, size)
		}
	}
	if slices.Sort(sizes); len(sizes) == 0 {
		return max(limit, 1e-100)
	}
	return max(sizes[len(sizes)/4], p.candidates[0].Sizes[k], 1e-280)
}

// offer makes a candidate of the usable point nearest to x, and returns its number.
func (p *program) offer(x, step []float64) int {
	at := p.storage.take(len(x))
	for j, i := range p.factors[p.factor].variables {
		if at[j] = p.place(i, x[j]); math.IsNaN(at[j]) {
			return 0
		}
	}
	for k, first := range p.firsts {
		if first == at[0] && slices.Equal(p.candidates[k].at, at) {
			return k
		}
	}
	p.candidates, p.firsts = append(p.candidates, candidate{at: at, step: step, outcome: p.newOutcome()}), append(p.firsts, at[0])
	return len(p.candidates) - 1
}

// evaluateOffers gives the new candidates their outcomes, many at a time.
func (p *program) evaluateOffers() {
	const mostPoints = 1024
	fresh := p.candidates[p.evaluated:]
	if p.evaluated = len(p.candidates); len(fresh) == 0 {
		return
	}
	places := p.placesOf(p.rows)
	for i := range fresh {
		fresh[i].add(&p.rest, places)
	}
	for _, k := range p.blocks {
		b := p.system.blocks[k]
		o, places := newOutcome(p.storage.take(2*len(b.rows))), p.placesOf(b.rows)
		if b.tail != nil {
			for i := range fresh {
				p.expect(b, p.alone(fresh[i].at), &o)
				fresh[i].add(&o, places)
			}
			continue
		}
		position := slices.Index(b.factors, p.factor)
		for some := range slices.Chunk(fresh, max(1, mostPoints/len(b.grid.weight))) {
			b.grid.repeat(len(some))
			for i := range some {
				b.fill(i, position, p.imagesOf(some[i].at))
			}
			p.evaluate(b, len(some))
			for i := range some {
				p.average(b, i, &o)
				some[i].add(&o, places)
			}
		}
	}
}

// imagesOf returns the images of a single atom. The next call overwrites them.
func (p *program) imagesOf(at []float64) []image {
	if len(p.own) != 1 || p.factors[p.factor].symmetric {
		p.own = p.images(p.own, p.factor, marginal{{Weight: 1, At: at}})
	}
	p.own[0].At = at
	return p.own
}

// load gives the new candidates their columns, and reports whether the solution may no longer be the best.
func (p *program) load() (stale bool) {
	p.evaluateOffers()
	stale = !p.aimed
	for k := p.lp.Len() - p.column(0); k < len(p.candidates); k++ {
		c, column := &p.candidates[k], p.lp.Append()
		column[0], column[len(column)-1] = 1, c.Fault
		size := 1.0
		for i, mean := range c.Rows {
			column[1+i] = mean * p.rowScale[1+i]
			size = max(size, math.Abs(column[1+i]))
		}
		c.scale = 1 / size
		for i := range column {
			column[i] *= c.scale
		}
		if c.Fault > 0 && p.candidates[0].Fault == 0 || c.scale == 0 {
			clear(column)
			p.bar(k)
		} else if p.aimed {
			p.lp.Cost[p.column(k)] = p.aim.worth(c) * c.scale
			stale = stale || !(p.gain(k) <= 0)
		}
	}
	return stale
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
	p.aimed = false
	switch shift := p.logEvidence; {
	case p.repairing:
		return p.maximise(func(*candidate) float64 { return 0 })
	case sign == 0 || math.IsInf(shift, -1):
		return p.maximise(func(c *candidate) float64 { return likelihood(c, shift) })
	}
	// Under a sharp likelihood the value creeps, so the level runs ahead of it.
	ahead := 0.0
	for round := range mostLevels {
		value, shift := p.value, p.logEvidence
		p.aim, p.basis = aim{sign, value, ahead, shift}, append(p.basis[:0], p.lp.Basis...)
		ok := p.maximise(p.aim.worth)
		gain := sign * (p.value - value)
		switch {
		case !p.hasData:
			p.aimed = true
			return ok
		case ok && gain > 4*epsilon*math.Abs(value) && !math.IsInf(p.logEvidence, -1):
			if round > 1 {
				ahead = 2 * gain
			}
			continue
		case ok && ahead == 0 && gain >= -4*epsilon*math.Abs(value) && !math.IsInf(p.logEvidence, -1):
			p.aimed = true
			return true
		}
		copy(p.lp.Basis, p.basis)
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

// solution returns the chosen marginal, which shares the candidates' memory.
func (p *program) solution() marginal {
	now, m := p.Run.Prior.Marginals[p.factor], make(marginal, 0, 4)
	p.weights(func(k int, w float64) {
		if k > 0 {
			m = m.with(robust.Atom{Weight: w, At: p.candidates[k].at})
			return
		}
		for _, a := range now {
			m = m.with(robust.Atom{Weight: w * a.Weight, At: a.At})
		}
	})
	if m = m.normalised(); len(m) == 0 {
		return now
	}
	return m
}
