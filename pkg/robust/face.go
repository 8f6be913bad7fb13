package robust

import (
	"math"
	"slices"
)

// When the limits are on the edge of the feasible set, as with E[x] = 0.5 and
// E[x^2] = 0.25, priors that meet them to rounding may stray from the face on which
// the true ones live: by the square root of the rounding, or far with a tiny
// weight. A jump in the quantity or a sharp likelihood turns either into a wrong
// bound, so each solution is put back on the face before it counts.

// offFace returns how far a point is off the face, in units of the rounding error.
// It is very negative if the point shows that there is no such face.
func (s *Search) offFace(out []float64) float64 {
	var price float64
	doubt := 4*s.Face.Offset + 1e-300
	for r, y := range s.Face.Duals {
		h := out[outRows+r]
		price += y * h
		doubt += math.Abs(y) * (1e-12*math.Abs(h) + 64*epsilon*s.rows[r].limit)
	}
	return price / doubt
}

// thinReach is the share of a variable's unit within which a face counts as thin.
const thinReach = 1e-4

// thinness returns, for each variable, a small distance if the face does not
// extend that far from x along it, and otherwise 0.
func (s *Search) thinness(x []float64) []float64 {
	reach, probe := make([]float64, len(x)), slices.Clone(x)
	for i := range x {
		if s.integer[i] {
			continue
		}
		reach[i] = thinReach * s.unit[i]
		for _, by := range [2]float64{-reach[i], reach[i]} {
			if probe[i] = x[i] + by; !s.sides[i].Contains(probe[i]) {
				continue
			}
			if out := s.evaluate(probe); out != nil && s.offFace(out) <= 1 {
				reach[i] = 0
			}
		}
		probe[i] = x[i]
	}
	return reach
}

// ontoFace returns the prior on the face that p stands for, or p itself if it
// finds none.
func (s *Search) ontoFace(p prior) prior {
	var kept prior
	var mobility [][]float64
	for _, m := range p {
		off := s.offFace(m.out)
		if off*m.weight < -1e3 {
			s.Face = nil
			return p
		}
		if off > 1 && off*m.weight < 1e3 && m.weight < 1e-6 {
			continue
		}
		reach := s.thinness(m.at)
		twin := slices.IndexFunc(kept, func(k mass) bool {
			for i, x := range m.at {
				if math.Abs(x-k.at[i]) > reach[i] {
					return false
				}
			}
			return true
		})
		if twin < 0 {
			kept, mobility = append(kept, m), append(mobility, reach)
		} else if total := kept[twin].weight + m.weight; m.weight > kept[twin].weight {
			kept[twin] = mass{total, m.at, m.out}
		} else {
			kept[twin].weight = total
		}
	}
	fitted := s.refit(kept, mobility, p, false)
	if fitted == nil {
		return p
	}
	if snapped := s.snap(fitted, mobility); snapped != nil {
		return snapped
	}
	return fitted
}

// snap moves the coordinates that the face pins down onto any edge of the formulas
// that is within their accuracy, and refits.
func (s *Search) snap(p prior, mobility [][]float64) prior {
	atoms := make([]Atom, len(p))
	for k, m := range p {
		atoms[k] = Atom{m.weight, slices.Clone(m.at)}
		for i, x := range m.at {
			for _, edge := range s.edges[i] {
				if math.Abs(x-edge) < mobility[k][i]/64 {
					atoms[k].At[i], mobility[k][i] = edge, 0
				}
			}
		}
	}
	if snapped := s.restore(atoms); snapped != nil {
		return s.refit(snapped, mobility, p, false)
	}
	return nil
}
