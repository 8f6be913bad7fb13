package fit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// A proposer makes starts for searches. It guesses some unknowns at a time, solves for the linear
// ones, and keeps each guess that fits better.
type proposer struct {
	*fitter
	guesser
	// separation is nil where there are no residuals, or their slopes are costly.
	separation *separation
}

// newProposer takes residuals whose squares stand for the objective, or nil.
func (f *fitter) newProposer(residuals minimise.Map) *proposer {
	p := &proposer{fitter: f}
	if p.predictors, p.observed = axesOf(f.joint); residuals != nil && len(f.joint.Externals) == 0 && f.scouts() {
		p.separation = separate(residuals, f.problem.Low, f.problem.High, p.guesser)
	}
	return p
}

// A proposal says what kind of start to make.
type proposal struct {
	// number seeds it.
	number int
	// from, if set, is a point of which only one part is moved, such as one peak of several.
	from []float64
	// everywhere allows moving the unknowns that have a start.
	everywhere bool
	// guided allows the linear unknowns to be solved for by least squares.
	guided bool
	// guesses is how many are tried for each unknown that moves.
	guesses int
}

// part returns one of some elements, with those that shape the same term or else with a few others.
func (p *proposer) part(elements []int) []int {
	first := elements[p.rng.IntN(len(elements))]
	return slices.DeleteFunc(slices.Clone(elements), func(i int) bool {
		if p.separation != nil {
			return i != first && !p.separation.linked[first][i]
		}
		return i != first && p.rng.IntN(len(elements)) >= 2
	})
}

// begin makes the guesses that follow depend on the proposal alone, and returns the elements that they may move.
func (p *proposer) begin(asked proposal) (movable []int) {
	p.rng, p.residuals, p.fineness = rand.New(rand.NewPCG(p.joint.Study.Seed, uint64(asked.number))), nil, 2<<min(asked.number/2, 6)
	for _, a := range p.predictors {
		a.frequencies = nil
	}
	for _, b := range p.blocks {
		for i := b.Offset; i < b.Offset+b.Len; i++ {
			solved := asked.guided && p.separation != nil && slices.Contains(p.separation.linear, i)
			if !solved && (asked.everywhere || !hasStart(b)) && p.problem.Low[i] < p.problem.High[i] {
				movable = append(movable, i)
			}
		}
	}
	return movable
}

// propose returns a start, and how many points it tried.
func (p *proposer) propose(asked proposal) (best []float64, tried int, err error) {
	moving := p.begin(asked)
	if best = slices.Clone(asked.from); best == nil {
		best = p.scattered(moving)
	} else if moving != nil {
		moving = p.dislodge(best, moving)
	}
	for _, b := range p.blocks { // A search settles a field sooner than guesses do.
		moving = slices.DeleteFunc(moving, func(i int) bool { return isLong(b) && b.Offset <= i && i < b.Offset+b.Len })
	}
	least, residuals := p.score(best, asked.guided)
	if p.residuals = slices.Clone(residuals); residuals == nil {
		p.residuals = p.unexplained(best)
	}
	x := make([]float64, len(best))
	for tried = 1; tried <= asked.guesses*len(moving); tried++ {
		if p.rows() > 10*pilotRows {
			if err := p.Trail.Yield(); err != nil {
				return nil, 0, err
			}
		}
		copy(x, best)
		switch i := moving[p.rng.IntN(len(moving))]; {
		case math.IsInf(least, 1):
			p.redraw(x, moving)
		case tried%3 == 0:
			p.redraw(x, p.part(moving))
		case tried%3 == 1:
			p.redraw(x, []int{i})
		default:
			x[i] = p.within(p.problem.Low[i], p.problem.High[i], func() float64 { return p.near(x[i]) })
		}
		if value, residuals := p.score(x, asked.guided); value < least {
			if best, x, least = x, best, value; residuals != nil {
				p.residuals = append(p.residuals[:0], residuals...)
			}
		}
	}
	return best, tried, nil
}

// unexplained returns the first line's data less their mean at x, or nil.
func (p *proposer) unexplained(x []float64) []float64 {
	if len(p.joint.Lines) == 0 || len(p.joint.Externals) > 0 {
		return nil
	}
	line := p.joint.Lines[0]
	if fitted := p.fitted(line, x); fitted != nil && numeric.AllFinite(fitted) {
		return floats.SubTo(make([]float64, len(fitted)), line.Observed, fitted)
	}
	return nil
}

// dislodge moves one or two parts of x and returns their elements. One part may go beside another, to share its work.
func (p *proposer) dislodge(x []float64, elements []int) (moved []int) {
	one, other := p.part(elements), p.part(elements)
	switch kind := p.rng.IntN(4); {
	case kind == 0 && len(one) == len(other) && one[0] != other[0]:
		for k, i := range one {
			x[i] = p.within(p.problem.Low[i], p.problem.High[i], func() float64 { return p.near(x[other[k]]) })
		}
		return append(one, other...)
	case kind == 1:
		one = append(one, other...)
	}
	p.redraw(x, one)
	return one
}

// redraw guesses some elements of x afresh.
func (p *proposer) redraw(x []float64, elements []int) {
	p.look()
	for _, i := range elements {
		x[i] = p.within(p.problem.Low[i], p.problem.High[i], func() float64 { return p.fresh(x) })
	}
}

// scattered returns a random point. It stays near the starts that the study gives, and often draws from a prior.
func (p *proposer) scattered(moving []int) []float64 {
	x := p.firstStart()
	for k, b := range p.blocks {
		if !hasStart(b) && b.Prior.Proper && b.Prior.Family != model.Flat && p.rng.IntN(2) == 0 && p.drawBlock(p.rng, k, x) {
			continue
		}
		first, _ := slices.BinarySearch(moving, b.Offset)
		end, _ := slices.BinarySearch(moving, b.Offset+b.Len)
		for _, i := range moving[first:end] {
			switch {
			case hasStart(b) && x[i] != 0 && p.rng.IntN(4) > 0:
				x[i] *= math.Exp(2 * p.rng.NormFloat64())
			default:
				p.redraw(x, []int{i})
			}
		}
	}
	leastsq.Clamp(x, p.problem.Low, p.problem.High)
	return x
}

// score returns the objective at x, which is +Inf where it is undefined, and the residuals if it solved for any unknowns.
func (p *proposer) score(x []float64, guided bool) (value float64, residuals []float64) {
	if guided = guided && p.separation != nil; guided {
		residuals = p.separation.solve(x)
	}
	if guided && p.problem.Smooth == nil && p.problem.Wall == nil {
		value = kernels.Dot(residuals, residuals) / 2
	} else {
		value = p.problem.Value(x)
	}
	if !numeric.Finite(value) {
		return math.Inf(1), nil
	}
	return value, residuals
}
