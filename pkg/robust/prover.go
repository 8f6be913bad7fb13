package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/robust/internal/endless"
)

// proof is an unfinished branch and bound on the claim that an objective is at
// most 0 on the whole support.
type proof struct {
	Claim objective
	// A point where Judge exceeds Threshold ends the attempt, and becomes a column.
	// Judge is no less than Claim, so a margin is left for the enclosures.
	Judge           objective
	Base, Threshold float64
	// Open holds the boxes on which the claim is still to be shown.
	Open []formula.Box
	// Visited counts boxes, and Abandoned those that could be neither proven nor cut.
	Visited, Abandoned int
	// Barred is set if the claim is false at a point that has too few digits to be used.
	Barred bool
	// NearFirst leaves endless boxes for last, so that a proof which fails far out has searched the rest.
	NearFirst bool
	// Surveying is set once a survey has taken over. Scores holds what it has found
	// at each of its points, and Starts the points that it has still to climb from.
	Surveying bool
	Scores    [views][]float64
	Starts    []start
}

type verdict int

const (
	unfinished verdict = iota
	proven
	refuted // by the point in prover.point
	undecided
)

// prover advances proofs.
type prover struct {
	*climber
	ceiling *ceiling
	point   []float64
	scores  []float64
	// guide climbs a derived problem's guide, if it has data.
	guide *climber
}

func newProver(c *climber) *prover {
	n := c.space.Dim()
	return &prover{climber: c, ceiling: newCeiling(c.system), point: make([]float64, n), scores: make([]float64, n)}
}

// begin returns the proof of a claim, judged as the quest says.
func (p *prover) begin(claim objective, judge quest) *proof {
	claim.Duals = slices.Clone(claim.Duals)
	judge.objective.Duals = claim.Duals
	return &proof{Claim: claim, Judge: judge.objective, Base: judge.base, Threshold: judge.threshold, Open: []formula.Box{{Sides: slices.Clone(p.sides)}}}
}

// advance works on a proof until the evaluations reach until.
func (p *prover) advance(f *proof, until int64) verdict {
	// A survey by breadth finds gross violations early; depth then keeps Open short.
	const mostAbandoned = 32
	survey := 16 << min(p.free(), 4)
	p.boxes.Focus(func(i int) bool {
		return i < outRows || i-outRows < len(f.Claim.Duals) && f.Claim.Duals[i-outRows] != 0
	})
	for len(f.Open) > 0 && p.undefined == nil {
		if f.Abandoned > mostAbandoned {
			return undecided
		}
		if p.evaluations >= until {
			return unfinished
		}
		var box formula.Box
		if f.Visited++; f.Visited <= survey {
			box, f.Open = f.Open[0], f.Open[1:]
		} else {
			last := len(f.Open) - 1
			for k := last; f.NearFirst && p.endless && k >= 0 && isEndless(f.Open[last]); k-- {
				f.Open[k], f.Open[last] = f.Open[last], f.Open[k]
			}
			box, f.Open = f.Open[last], f.Open[:last]
		}
		if p.examine(f, box) {
			return refuted
		}
	}
	if f.Abandoned > 0 || p.undefined != nil {
		return undecided
	}
	return proven
}

func isEndless(box formula.Box) bool {
	return slices.ContainsFunc(box.Sides, func(side interval.Interval) bool { return math.IsInf(side.Mag(), 1) })
}

// examine proves the claim on a box, or puts its parts in f.Open. It reports
// whether it met a point that refutes the attempt instead.
func (p *prover) examine(f *proof, box formula.Box) bool {
	p.evaluations++
	if !p.boxes.Model(box) || !(p.boxes.Range(outSupport).Hi > 0) {
		return false
	}
	bound := p.ceiling.bound(&f.Claim, box)
	if bound <= 0 {
		return false
	}
	if forks := p.boxes.Fork(); forks != nil {
		for _, a := range forks {
			f.Open = append(f.Open, box.Assuming(a))
		}
		return false
	}
	copy(p.scores, p.ceiling.excuse.Blame)
	for i, side := range box.Sides {
		mid, radius := side.MidRad()
		if p.point[i] = mid + radius*p.ceiling.peak[i]; !(radius < math.Inf(1)) {
			p.point[i] = formula.Middle(side)
		}
	}
	value := math.Inf(-1)
	if out := p.enter(p.point, box.Sides, box.Assumed); out != nil {
		var noise float64
		if value, noise = f.Judge.value(out); value > f.Threshold+noise {
			if p.accurate(p.point, out) {
				return true
			}
			f.Barred = f.Barred || p.encloseAt(p.point) && p.ceiling.plainRange(&f.Claim).Lo > 0
		}
	}
	p.split(f, box, value)
	return false
}

// split cuts a box across the variable most to blame for its bound, given the
// objective at its peak. The part of that bound which no remainder explains is put down to the variables that the
// polynomials vary with, and to the longest sides.
func (p *prover) split(f *proof, box formula.Box, value float64) {
	var blamed, longest float64
	for i, side := range box.Sides {
		blamed += p.scores[i]
		longest = max(longest, p.length(i, side))
		if math.IsInf(p.sides[i].Mag(), 1) && side.Mig() > endless.Reach(p.unit[i], endless.LastStage) {
			f.Abandoned++
			return
		}
	}
	byLength := 0.01
	if math.IsInf(value, -1) {
		byLength = 1
	}
	weight := p.ceiling.unexplained(value) + 1e-6*blamed + 1e-300
	for i, side := range box.Sides {
		p.scores[i] += weight * (p.ceiling.shape.Blame[i] + byLength*p.length(i, side)/longest)
	}
	for range box.Sides {
		best := 0
		for i, score := range p.scores {
			if score > p.scores[best] {
				best = i
			}
		}
		low, high, ok := p.tape.Bisect(box, best)
		if p.scores[best] = -1; !ok {
			continue
		}
		if p.point[best] <= low.Sides[best].Hi { // the likelier place for a violation goes first
			low, high = high, low
		}
		if f.Open = append(f.Open, low, high); longest < 1e-6 && f.Visited%8 == 0 && p.hopeless(f, box) {
			f.Open = f.Open[:len(f.Open)-2]
			break
		}
		return
	}
	f.Abandoned++
}

// hopeless reports whether the claim cannot be shown even at the last point tried
// in the box, as where cancellation leaves a formula no digits.
func (p *prover) hopeless(f *proof, box formula.Box) bool {
	point := formula.PointBox(p.point)
	point.Assumed = box.Assumed
	p.evaluations++
	return p.admits(p.point, box.Sides) && p.boxes.Model(point) && p.boxes.Range(outSupport).Lo == 1 && p.ceiling.bound(&f.Claim, point) > 0
}

// length returns a side's width as a share of its variable's scale.
func (p *prover) length(i int, side interval.Interval) float64 {
	if side.IsPoint() {
		return 0
	}
	scale := p.unit[i]
	if math.IsInf(p.sides[i].Width(), 1) {
		scale += side.Mig()
	}
	return min(side.Width()/scale, 4)
}
