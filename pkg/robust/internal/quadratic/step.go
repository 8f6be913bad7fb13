package quadratic

import (
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/taylor"
)

// Stepper proposes the steps of a Newton ascent.
type Stepper struct {
	space      taylor.Space
	program    program
	lagrangian taylor.Quadratic
	// Prices are the walls' multipliers from the last step. They shape the next
	// one, so empty them when the walls change.
	Prices []float64
}

// NewStepper returns a stepper in the space.
func NewStepper(space taylor.Space) *Stepper {
	return &Stepper{space: space, program: newProgram(space.Dim()), lagrangian: make(taylor.Quadratic, space.Size())}
}

// Step returns a step t within [lo, hi] that should raise the objective and keep
// each wall non-negative, and the gain to expect. The next call overwrites t.
func (s *Stepper) Step(objective taylor.Quadratic, walls []taylor.Quadratic, lo, hi []float64) (t []float64, gain float64) {
	p, n := &s.program, s.space.Dim()
	copy(s.lagrangian, objective)
	for j, price := range s.Prices {
		s.lagrangian.AddScaled(price, walls[j])
	}
	p.load(s.space, s.lagrangian)
	// Curvature across a bound or a wall that holds the point back has no bearing
	// on the step, and must not distort the curvature along it.
	for i, slope := range p.gradient {
		if lo[i] == 0 && slope < 0 || hi[i] == 0 && slope > 0 || lo[i] == hi[i] {
			for j := range n {
				if j != i {
					p.curvature[i*n+j], p.curvature[j*n+i] = 0, 0
				}
			}
		}
	}
	for j, wall := range walls {
		normal := s.space.Linear(wall)
		if j < len(s.Prices) && s.Prices[j] > 0 && n > 1 {
			p.stiffen(normal)
		}
		p.addWall(normal, wall[0])
	}
	copy(p.gradient, s.space.Linear(objective))
	copy(p.lo, lo)
	copy(p.hi, hi)
	p.factorise(true)
	if !p.solve() {
		return nil, 0
	}
	s.Prices = append(s.Prices[:0], p.prices...)
	for i, x := range p.t {
		gain += x * (p.gradient[i] - (numeric.Dot(p.curvature[i*n:], p.t)+p.added[i]*x)/2)
	}
	return p.t, gain
}

// stiffen adds curvature along the normal.
func (p *program) stiffen(normal []float64) {
	var size float64
	for _, c := range p.curvature {
		size = max(size, math.Abs(c))
	}
	by := 4 * size / (numeric.Dot(normal, normal) + taylor.Tiny)
	for i, a := range normal {
		for j, b := range normal {
			p.curvature[i*p.n+j] += by * a * b
		}
	}
}
