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
}

// newDiver returns nil unless the density is a short formula of a few unknowns.
func newDiver(j *model.Joint) *diver {
	const mostDim, mostSize, mostEffort = 12, 500, 2000
	if j.Dim > mostDim || sizeOf(j) > mostSize || len(j.Externals) > 0 {
		return nil
	}
	m, err := unrolled(j)
	if err != nil {
		return nil
	}
	tape := m.Graph.Tape(m.Graph.Add(m.LogPrior, m.LogLikelihood))
	if tape.Effort() > mostEffort {
		return nil
	}
	return &diver{tape, tape.Encloser()}
}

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
