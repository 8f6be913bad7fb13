package robust

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// When the limits are on the edge of the feasible set, as with E[x] = 0.5 and
// E[x^2] = 0.25, all admissible priors live on one face of it. Priors that meet the
// limits only to rounding may stray from that face: by the square root of the
// rounding, or far with a tiny weight. A jump in the quantity or a sharp likelihood
// turns either into a wrong bound.
//
// So stray weight is removed from each solution, and a variable that the face holds
// at a few values is pinned to them. Those values are found numerically, so nothing
// that is shown of the pinned problem counts as a proof.

// clusterRadius is the share of a variable's unit by which rounding may split an atom.
const clusterRadius = 1e-4

// offFace returns how far a point is off the face, in units of the rounding error.
// It is very negative if the point shows that there is no such face.
func (s *Search) offFace(out []float64) float64 {
	var price float64
	doubt := 4*s.Slack + 1e-300
	for r, y := range s.Face.Duals {
		h := out[outRows+r]
		price += y * h
		doubt += math.Abs(y) * (1e-12*math.Abs(h) + 64*epsilon*s.rows[r].limit)
	}
	return price / doubt
}

// withoutStrays returns p without its weight off the face, or p itself if the
// moments need that weight.
func (s *Search) withoutStrays(p prior) prior {
	var kept prior
	for _, m := range p {
		switch off := s.offFace(m.out); {
		case off*m.weight < -1e3:
			s.Face = nil
			return p
		case off <= 1 || off*m.weight > 1e3 || m.weight > 1e-6:
			kept = append(kept, m)
		}
	}
	if len(kept) == len(p) {
		return p
	}
	if kept = s.refit(kept, nil, p); kept == nil {
		return p
	}
	return kept
}

// tryPins starts the search again with pins, if the face has any that have not
// been tried.
func (s *Search) tryPins() bool {
	if s.PinTried || len(s.solution) == 0 {
		return false
	}
	if s.Face == nil {
		s.Face, s.Slack = &objective{Duals: slices.Clone(s.Goal.Duals)}, lostInRounding
	}
	pins := s.findPins(s.solution)
	if !slices.ContainsFunc(pins, func(values []float64) bool { return values != nil }) {
		return false
	}
	s.repin(pins)
	return true
}

// findPins returns, for each variable, the few values at which the face holds it,
// or none. The prior p is admissible, or very nearly.
func (s *Search) findPins(p prior) [][]float64 {
	const starts, enough = 48, 4
	random := rand.New(rand.NewPCG(s.options.Seed, math.MaxUint64))
	onFace := func(x []float64) bool {
		out := s.evaluate(x)
		return out != nil && math.Abs(s.offFace(out)) <= 64
	}
	var found [][]float64
	for range starts {
		x := make([]float64, len(s.sides))
		for i := range x {
			side := s.core(i)
			x[i] = side.Lo + random.Float64()*side.Width()
		}
		s.climber.place(x, s.sides, nil)
		if !onFace(x) { // else a climb would follow the duals' rounding, and gather the points of a wide face
			s.climber.climb(s.Face, x, 0, 0)
		}
		if onFace(x) {
			found = append(found, x)
		}
	}
	// Climbs end on the rim of a wide face, whose inside lies between there and the atoms.
	for k, rim := range found {
		x := slices.Clone(rim)
		for i := range x {
			x[i] += (p[k%len(p)].at[i] - x[i]) / math.Phi
		}
		if s.climber.place(x, s.sides, nil); onFace(x) {
			found = append(found, x)
		}
	}
	pins := make([][]float64, len(s.sides))
	for i := range pins {
		if !s.integer[i] && !s.sides[i].IsPoint() && len(found) >= enough {
			pins[i] = s.pinsOf(i, p, found)
		}
	}
	return pins
}

// pinsOf returns the values around which variable i clusters, both in the prior
// and at the points found on the face, or nil if it is scattered.
func (s *Search) pinsOf(i int, p prior, found [][]float64) []float64 {
	radius := clusterRadius * s.unit[i]
	var values []float64
	nearest := func(x float64) (index int, within bool) {
		for k, v := range values {
			if math.Abs(x-v) < math.Abs(x-values[index]) {
				index = k
			}
		}
		return index, len(values) > 0 && math.Abs(x-values[index]) <= radius
	}
	for _, m := range p {
		if _, within := nearest(m.at[i]); !within && s.offFace(m.out) <= 64 {
			values = append(values, m.at[i])
		}
	}
	if len(values) == 0 {
		return nil
	}
	// A cluster's centre of mass has the cluster's moments to second order, so it is
	// accurate to rounding although its atoms are not.
	weights, shifts := make([]float64, len(values)), make([]float64, len(values))
	for _, m := range p {
		k, _ := nearest(m.at[i])
		weights[k] += m.weight
		shifts[k] += m.weight * (m.at[i] - values[k])
	}
	for k := range values {
		values[k] += shifts[k] / weights[k]
	}
	s.snapToEdges(i, values, p, nearest)
	for k := range values {
		values[k], _ = s.plainValue(i, values[k], 1e-13*s.unit[i]+4*epsilon*math.Abs(values[k]))
	}
	for _, x := range found {
		if _, within := nearest(x[i]); !within {
			value, ok := s.plainValue(i, x[i], 1e-7*s.unit[i])
			if !ok || len(values) > 2*len(s.rows) {
				return nil
			}
			values = append(values, value)
		}
	}
	return values
}

// snapToEdges moves the values of variable i onto edges that are within their
// accuracy, if the prior can be refitted with its clusters there. Where there are
// several clusters, the moments fix each only to the square root of the rounding,
// and the side of an edge that it falls on is chance.
func (s *Search) snapToEdges(i int, values []float64, p prior, cluster func(float64) (int, bool)) {
	atoms, mobility, of := []Atom{}, [][]float64{}, []int{}
	for _, m := range p {
		k, _ := cluster(m.at[i])
		x, free := slices.Clone(m.at), make([]float64, len(m.at))
		x[i], free[i] = values[k], 1e-4*s.unit[i]
		for _, edge := range s.edges[i] {
			if math.Abs(x[i]-edge) < 1e-7*s.unit[i] {
				x[i], free[i] = edge, 0
			}
		}
		if twin := slices.IndexFunc(atoms, func(a Atom) bool { return slices.Equal(a.At, x) }); twin >= 0 {
			atoms[twin].Weight += m.weight
		} else {
			atoms, mobility, of = append(atoms, Atom{m.weight, x}), append(mobility, free), append(of, k)
		}
	}
	if snapped := s.restore(atoms); snapped != nil {
		for k, m := range s.refit(snapped, mobility, p) {
			values[of[k]] = m.at[i]
		}
	}
}

// plainValue returns an end of variable i's side, an edge or a short decimal that
// is within reach of x. If there is none, it returns x and false.
func (s *Search) plainValue(i int, x, reach float64) (float64, bool) {
	perUnit := math.Pow10(-int(math.Ceil(math.Log10(reach))) - 3)
	for _, plain := range slices.Concat(s.edges[i], []float64{s.sides[i].Lo, s.sides[i].Hi, math.Round(x*perUnit)/perUnit + 0}) {
		if math.Abs(x-plain) <= reach {
			return s.sides[i].Clamp(plain), true
		}
	}
	return x, false
}

// pinned returns the event that each variable with pins is at one of them.
func pinned(g *formula.Graph, pins [][]float64) formula.Node {
	all := g.Const(1)
	for i, values := range pins {
		if len(values) == 0 {
			continue
		}
		one := g.Const(0)
		for _, v := range values {
			one = g.Or(one, g.Compare(formula.Equal, g.Var(i), g.Const(v)))
		}
		all = g.And(all, one)
	}
	return all
}
