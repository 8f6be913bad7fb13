package posterior

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/model"
)

// A diver finds starts in modes too narrow for a random point to hit. Such a mode has
// mass only if it is high, which an interval bound on the density shows from afar.
type diver struct {
	tape     *formula.Tape
	encloser *formula.Encloser
	values   *formula.Evaluator
	// cuts limits those of [diver.prospect].
	cuts int
}

// newDiver returns nil unless the density is a short formula of a few unknowns.
// A thorough one takes any formula that quadrature would, and prospects for longer.
func newDiver(j *model.Joint, thorough bool) *diver {
	const mostDim = 12
	mostSize, mostEffort, mostCuts, work := 500, 2000, 2000, 100_000
	if thorough {
		mostSize, mostEffort, mostCuts, work = math.MaxInt, math.MaxInt, 20_000, 2_000_000
	}
	if j.Dim > mostDim || sizeOf(j) > mostSize || len(j.Externals) > 0 {
		return nil
	}
	m, err := unrolled(j)
	if err != nil {
		return nil
	}
	support, err := supportOf(j, m)
	if err != nil {
		return nil
	}
	g := m.Graph
	tape := g.Tape(g.Where(g.All(support), g.Add(m.LogPrior, m.LogLikelihood), g.Const(math.Inf(-1))))
	if tape.Effort() > mostEffort {
		return nil
	}
	return &diver{tape, tape.Encloser(), tape.Evaluator(), min(mostCuts, work/tape.Effort())}
}

func (d *diver) height(x []float64) float64 { return d.values.At(x)[0] }

// ceiling bounds the log-density in a box.
func (d *diver) ceiling(box formula.Box) float64 {
	if !d.encloser.Enclose(box) || d.encloser.Range(0).IsEmpty() {
		return math.Inf(-1)
	}
	return d.encloser.Range(0).Hi
}

// dive replaces x by the end of a walk that halves the ranges again and again, into the half with
// the higher ceiling. It first cuts a few of them at x, so that not every dive ends in the highest mode.
func (d *diver) dive(x []float64, rng *rand.Rand) {
	const mostCuts, halvings = 3, 14
	box := d.tape.Whole()
	for range rng.IntN(mostCuts + 1) {
		if i := rng.IntN(len(x)); rng.IntN(2) == 0 {
			box.Sides[i].Lo = x[i]
		} else {
			box.Sides[i].Hi = x[i]
		}
	}
	for _, i := range slices.Repeat(rng.Perm(len(x)), halvings) {
		low, high, ok := d.tape.Bisect(box, i)
		if !ok {
			continue
		}
		below, above := d.ceiling(low), d.ceiling(high)
		if box = low; above > below || above == below && x[i] > high.Sides[i].Lo {
			box = high
		}
	}
	for i := range x {
		x[i] = formula.Middle(box.Sides[i])
	}
}
