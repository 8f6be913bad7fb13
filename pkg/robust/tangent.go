package robust

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/numeric"
)

// pinByTangency pins a class on the edge whose face rounding has hidden from the
// master. A face's price is 0, and level, at each atom of an admissible prior, and that
// fixes its duals if the atoms are few. It reports whether the search starts again.
func (s *Search) pinByTangency(p prior) bool {
	const slack = 1e-13
	if s.PinTried || len(s.rows) < 2 || len(p) == 0 {
		return false
	}
	centres := s.clusters(p)
	duals := s.tangentDuals(p, centres)
	if duals == nil {
		return false
	}
	face, doubt := s.Face, s.Slack
	s.Face, s.Slack = &objective{Duals: duals}, slack
	var total float64
	for a := range s.master.atoms {
		total += math.Copysign(1, s.offFace(s.master.outputs(a)))
	}
	for r := range duals {
		duals[r] *= math.Copysign(1, total)
	}
	if s.supports(centres) && s.tryPins() {
		return true
	}
	s.Face, s.Slack = face, doubt
	return false
}

// clusters returns the centres of mass of the atoms that only rounding keeps apart.
func (s *Search) clusters(p prior) (centres []Atom) {
	for _, m := range p {
		k := slices.IndexFunc(centres, func(c Atom) bool {
			for i, x := range c.At {
				if math.Abs(x-m.at[i]) > clusterRadius*s.unit[i] {
					return false
				}
			}
			return true
		})
		if k < 0 {
			centres = append(centres, Atom{m.weight, slices.Clone(m.at)})
			continue
		}
		c := &centres[k]
		c.Weight += m.weight
		for i, x := range m.at {
			c.At[i] += (x - c.At[i]) * m.weight / c.Weight
		}
	}
	return slices.DeleteFunc(centres, func(c Atom) bool { return c.Weight < 1e-6 })
}

// tangentDuals returns the duals, up to their sign, whose price comes nearest to
// touching 0 at the centres, or nil if that does not decide them.
func (s *Search) tangentDuals(p prior, centres []Atom) []float64 {
	scales := make([]float64, len(s.rows))
	for r, row := range s.rows {
		_, size := p.moment(r)
		scales[r] = 1 / (size + row.limit + 1e-100)
	}
	var equations []float64
	for _, c := range centres {
		out := s.points.Expand(c.At, s.unit)
		for r, scale := range scales {
			equations = append(equations, scale*out[outRows+r])
		}
		for i, x := range c.At {
			if reach := clusterRadius * s.unit[i]; !s.integer[i] && s.sides[i].Contains(x-reach) && s.sides[i].Contains(x+reach) {
				for r, scale := range scales {
					equations = append(equations, 1e-6*scale*s.points.Gradient(outRows + r)[i]) // a centre is less exact than a price
				}
			}
		}
	}
	count := len(equations) / len(scales)
	var svd mat.SVD
	if count < len(scales)-1 || !numeric.AllFinite(equations) || !svd.Factorize(mat.NewDense(count, len(scales), equations), mat.SVDFullV) {
		return nil
	}
	var v mat.Dense
	svd.VTo(&v)
	for r := range scales {
		scales[r] *= v.At(r, len(scales)-1)
	}
	return scales
}

// supports reports whether the face holds the centres, and no climb gets beyond it.
func (s *Search) supports(centres []Atom) bool {
	for r, row := range s.rows {
		if !row.equal && s.Face.Duals[r] < 0 {
			return false
		}
	}
	for _, c := range centres {
		if out := s.evaluate(c.At); out == nil || !(math.Abs(s.offFace(out)) <= 1) {
			return false
		}
	}
	for a := range s.master.atoms {
		x := slices.Clone(s.master.position(a))
		s.climber.climb(s.Face, x, 0, 0)
		if out := s.evaluate(x); out != nil && s.offFace(out) < -64 {
			return false
		}
	}
	return true
}
