package main

import (
	"fmt"
	"math"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/robust"
)

// verdict is what the check of one study found.
type verdict struct {
	faults []string
	// close counts the bounds that the grid came within 1% of the range's width of.
	close int
}

func (v *verdict) fault(format string, args ...any) {
	v.faults = append(v.faults, fmt.Sprintf(format, args...))
}

// accuracy is the relative error allowed to a witness's moments and value.
func (t *trial) accuracy() float64 {
	switch {
	case t.most > 0 && len(t.axes) == 2:
		return 1e-4 // that of the brute force's integrals
	case t.most > 0:
		return 1e-6
	case t.discrete():
		return 1e-9
	}
	return 1e-7
}

// check compares an answer, which may be the best so far, with the brute force.
func (t *trial) check(a bounds.Answer) (v verdict) {
	a.Lower, a.Upper = t.unframed(a.Lower), t.unframed(a.Upper)
	b := brute{trial: t, guides: []prior{t.member}, logThreshold: math.NaN()}
	if a.Conflict != nil || !math.IsNaN(a.LogThreshold) {
		best := math.Inf(-1)
		b.search([]goal{{sign: 1}}, func(p prior) {
			_, logEvidence := p.posterior()
			best = max(best, logEvidence)
		})
		if a.Conflict != nil {
			if best > math.Inf(-1) {
				v.fault("false infeasible: %+v", *a.Conflict)
			}
			return v
		}
		if b.logThreshold = a.LogThreshold; !(a.LogThreshold > best+math.Log(t.alpha)-robust.DefaultTolerance) {
			v.fault("the log threshold is %v, but a prior has a log evidence of %v", a.LogThreshold, best)
		}
	}
	width := a.Upper.Value - a.Lower.Value
	if !(width > 0) {
		width = 0
	}
	for i, bound := range []robust.Bound{a.Lower, a.Upper} {
		side := sideCheck{b, &v, bound, []string{"lower", "upper"}[i], float64(2*i - 1), width}
		switch {
		case bound.Status == robust.Unbounded && t.endless:
		case math.IsNaN(bound.Value) && bound.Status == robust.Searching:
		case math.IsNaN(bound.Value):
			v.fault("the %s bound is %s, with no value", side.name, bound.Status)
		default:
			side.run()
		}
	}
	return v
}

// sideCheck checks one end of a range.
type sideCheck struct {
	brute
	*verdict
	bound       robust.Bound
	name        string
	sign, width float64
}

// claim is a number that no admissible prior may pass.
type claim struct {
	name string
	at   float64
}

func (s sideCheck) run() {
	b, floor := s.bound, 1e-9
	switch s.kind {
	case evidence:
		floor = 1e-300
	case deviation:
		floor = 1e-7
	}
	if s.kind != evidence {
		floor += s.grain()
	}
	slack := (s.accuracy()+s.grain())*math.Abs(b.Value) + floor
	if s.sign*b.Outer < s.sign*b.Value {
		s.fault("the %s outer %v is inside the value %v", s.name, b.Outer, b.Value)
	}
	size := s.checkWitness(slack) + s.narrowness()
	var claims []claim
	if !math.IsNaN(b.Outer) {
		claims = append(claims, claim{"outer", b.Outer + s.sign*(1e-8*math.Abs(b.Outer)+floor)})
	}
	// An unproven spread that is all but 0 is sought only to the tolerance of the range's width.
	negligible := map[kind]float64{variance: robust.DefaultTolerance, deviation: math.Sqrt(robust.DefaultTolerance)}[s.kind] * s.width
	if b.Status == robust.Certified || b.Status == robust.Converged && !(math.Abs(b.Value) < negligible) {
		claims = append(claims, claim{string(b.Status) + " value", b.Value + s.sign*(2*robust.DefaultTolerance*size+floor)})
	}
	near := b.Value - s.sign*(0.01*s.width+slack)
	if s.kind == quantile {
		for _, c := range claims {
			if s.quantilePasses(c.at) {
				s.fault("a prior passes the %s %s %v", s.name, c.name, c.at)
			}
		}
		if s.quantilePasses(near) {
			s.close++
		}
		return
	}
	best := math.Inf(-1)
	s.search(s.goals(s.sign), func(p prior) { best = max(best, s.sign*s.value(p)) })
	for _, c := range claims {
		if best > s.sign*c.at {
			s.fault("a prior reaches %v, past the %s %s %v", s.sign*best, s.name, c.name, c.at)
		}
	}
	if best >= s.sign*near {
		s.close++
	}
}

// narrowness adds to a value's size where an offset has made its own meaningless. The solvers
// then aim for a gap in proportion to the range's width.
func (s sideCheck) narrowness() float64 {
	if s.unit().offset == 0 {
		return 0
	}
	return 8 * (1 + s.width)
}

func (s sideCheck) quantilePasses(cut float64) (passes bool) {
	s.near = append(s.near, point{cut})
	s.search([]goal{{f: s.atMost(cut), sign: -s.sign}}, func(p prior) {
		posterior, _ := p.posterior()
		passes = passes || s.sign*(s.level-posterior.mean(s.atMost(cut))) > 1e-9
	})
	return passes
}

// coarse drops a point's last digits. The grid's sums are then exact, and rounding cannot put a
// point on the wrong side of an edge.
func coarse(p point) point {
	for i, x := range p {
		p[i] = math.Round(x*0x1p40) / 0x1p40
	}
	return p
}

// checkWitness also lets the witness guide the search. It returns the size to which the
// value's tolerance is relative.
func (s *sideCheck) checkWitness(slack float64) (size float64) {
	value := s.bound.Value
	// A quantile that is found by bisection may fall short of its witness's by the tolerance.
	low, high := value-slack, value+slack
	// The ends of a range with no width may each stand for the other.
	shortfall := robust.DefaultTolerance * (math.Abs(value) + s.narrowness())
	if s.sign < 0 || s.width < 2*shortfall {
		low -= shortfall
	}
	if s.sign > 0 || s.width < 2*shortfall {
		high += shortfall
	}
	if far := 1e300; s.bound.Status == robust.Searching && s.kind == quantile { // or by any amount, so far
		low, high = min(low, s.sign*far), max(high, s.sign*far)
	}
	p, err := s.witness(s.bound, []float64{low, high})
	if err != nil {
		s.fault("the %s witness %v", s.name, err)
		return math.Abs(value)
	}
	if breach := s.breach(p, s.logThreshold, s.accuracy(), s.grain()); breach != "" {
		s.fault("the %s witness %s", s.name, breach)
	}
	s.guides = []prior{s.member, p}
	for _, a := range atomsOf(s.bound) {
		s.near = append(s.near, coarse(pointOf(a)))
	}
	posterior, _ := p.posterior()
	if size = math.Abs(value); s.kind == mean {
		size = posterior.mean(func(x point) float64 { return math.Abs(s.quantity.at(x)) })
	}
	if doubt := max(1e-6, s.accuracy()); s.kind != quantile {
		if got := s.value(p); !(math.Abs(got-value) <= slack+s.accuracy()*size) {
			s.fault("the %s witness attains %v, not %v", s.name, got, value)
		}
	} else if below, upTo := posterior.mean(s.atMost(low)), posterior.mean(s.atMost(high)); !(below <= s.level+doubt && s.level-doubt <= upTo) {
		s.fault("the %s witness has a probability from %v to %v at its quantile %v", s.name, below, upTo, value)
	}
	return size
}
