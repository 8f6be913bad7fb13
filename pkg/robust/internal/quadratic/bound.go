package quadratic

import (
	"math"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/formula/taylor"
)

// Bounder proves upper bounds on quadratics over the cube -1 <= t[i] <= 1.
type Bounder struct {
	space taylor.Space
	// slack bounds all rounding in a bound, relative to the sum of the magnitudes
	// of the coefficients: every sum has under 4(dim+2)² terms no greater than those.
	slack float64

	// At is a point near which the last bound is reached, and Prices are the
	// multipliers that it gave the walls.
	At, Prices []float64
	// Leaves counts the small problems solved so far.
	Leaves int64

	program              program
	objective            taylor.Quadratic
	hessian, slope, peak []float64
	// corner holds the coordinates that are fixed at -1 or 1, and 0 for the free.
	corner     []float64
	trail      []int
	free       []int
	highest    float64
	lagrangian taylor.Quadratic
}

// NewBounder returns a bounder in the space.
func NewBounder(space taylor.Space) *Bounder {
	n := space.Dim()
	return &Bounder{
		space: space, slack: float64((n+2)*(n+2)) * 0x1p-50, program: newProgram(n),
		At: make([]float64, n), hessian: make([]float64, n*n), slope: make([]float64, n), peak: make([]float64, n),
		corner: make([]float64, n), lagrangian: make(taylor.Quadratic, space.Size()),
	}
}

func norm(p []float64) float64 {
	var sum float64
	for _, c := range p {
		sum += math.Abs(c)
	}
	return sum
}

// Bound returns a number that the objective does not exceed wherever all walls
// are non-negative. It stops sharpening the bound once that is at most enough.
func (b *Bounder) Bound(objective taylor.Quadratic, walls []taylor.Quadratic, enough float64) float64 {
	bound := b.onCube(objective, 0)
	copy(b.At, b.peak)
	b.Prices = b.Prices[:0]
	blocked, curved := false, false
	for _, wall := range walls {
		blocked = blocked || b.space.Value(wall, b.At) < 0
		curved = curved || norm(wall[1+len(b.At):]) > 0
	}
	if bound <= enough || !blocked {
		return bound
	}
	// Adding any non-negative multiples of the walls keeps the bound valid. Good
	// ones come from a few steps of sequential quadratic programming.
	clear(b.At)
	for range 3 {
		if !b.price(objective, walls) {
			if b.withWalls(nil, walls) < 0 {
				return math.Inf(-1)
			}
			b.Prices = b.Prices[:0]
			break
		}
		if bound = min(bound, b.withWalls(objective, walls)); bound <= enough || !curved {
			break
		}
	}
	return bound
}

// price finds the walls' multipliers, with the walls made flat at b.At, and moves
// b.At. It reports false if they leave no room.
func (b *Bounder) price(objective taylor.Quadratic, walls []taylor.Quadratic) bool {
	p := &b.program
	copy(b.lagrangian, objective)
	for j, price := range b.Prices { // only the wall's departure from its tangent
		b.lagrangian.AddScaled(price, walls[j])
		b.space.Gradient(b.slope, walls[j], b.At)
		taylor.Quadratic(b.space.Linear(b.lagrangian)).AddScaled(-price, b.slope)
	}
	p.load(b.space, b.lagrangian)
	for _, wall := range walls {
		b.space.Gradient(b.slope, wall, b.At)
		p.addWall(b.slope, b.space.Value(wall, b.At)-numeric.Dot(b.slope, b.At))
	}
	for i := range p.lo {
		p.lo[i], p.hi[i] = -1, 1
	}
	p.factorise(false)
	b.Leaves++
	ok := p.solve()
	if b.Prices = append(b.Prices[:0], p.prices...); ok {
		copy(b.At, p.t)
	}
	return ok
}

// withWalls bounds the objective, which may be nil, plus the priced walls.
func (b *Bounder) withWalls(objective taylor.Quadratic, walls []taylor.Quadratic) float64 {
	clear(b.lagrangian)
	copy(b.lagrangian, objective)
	size := norm(objective)
	for j, price := range b.Prices {
		if price > 0 {
			b.lagrangian.AddScaled(price, walls[j])
			size += price * norm(walls[j])
		}
	}
	return b.onCube(b.lagrangian, float64(len(walls)+1)*0x1p-52*size)
}

// onCube bounds a quadratic plus extra on the whole cube, and sets b.peak.
func (b *Bounder) onCube(objective taylor.Quadratic, extra float64) float64 {
	size := norm(objective)
	if !(size+extra < 1e300) {
		clear(b.peak)
		return math.Inf(1)
	}
	b.objective, b.highest = objective, math.Inf(-1)
	b.space.Hessian(b.hessian, objective)
	const mostBranches = 10
	b.search(mostBranches)
	return b.highest + (b.slack*size+extra)*(1+0x1p-30) + taylor.Tiny
}

// search raises b.highest to a bound on the face given by b.corner.
func (b *Bounder) search(branches int) {
	n, before := len(b.corner), len(b.trail)
	convex := b.fixMonotone()
	if convex >= 0 && branches > 0 { // the maximum is at one end or the other
		for _, end := range [2]float64{-1, 1} {
			b.corner[convex] = end
			b.search(branches - 1)
		}
		b.corner[convex] = 0
	} else {
		b.free = b.free[:0]
		for i := range n {
			if b.corner[i] == 0 {
				b.free = append(b.free, i)
			}
		}
		b.leaf()
	}
	for _, i := range b.trail[before:] {
		b.corner[i] = 0
	}
	b.trail = b.trail[:before]
}

// fixMonotone fixes each coordinate that is best at one end whatever the others
// are, and leaves the slopes at the face's centre in b.slope. It returns a free
// coordinate along which the objective is convex, or -1.
func (b *Bounder) fixMonotone() (convex int) {
	n := len(b.corner)
	for changed := true; changed; {
		changed, convex = false, -1
		for i := range n {
			if b.corner[i] != 0 {
				continue
			}
			row := b.hessian[i*n:][:n]
			slope, swing := b.objective[1+i], max(0, -row[i])
			for j, h := range row {
				if slope += h * b.corner[j]; j != i && b.corner[j] == 0 {
					swing += math.Abs(h)
				}
			}
			if b.slope[i] = slope; math.Abs(slope) >= swing {
				b.corner[i], b.trail, changed = math.Copysign(1, slope), append(b.trail, i), true
			} else if row[i] >= 0 {
				convex = i
			}
		}
	}
	return convex
}

// leaf bounds the objective over the free coordinates. Adding a multiple of
// 1 - t², which is never negative, makes it concave, and a concave function lies
// below its tangent at any point.
func (b *Bounder) leaf() {
	b.Leaves++
	n, p := len(b.corner), &b.program
	bound := b.space.Value(b.objective, b.corner)
	p.n = len(b.free)
	p.removeWalls()
	switch {
	case p.n == 1 && b.hessian[b.free[0]*(n+1)] < 0:
		i := b.free[0]
		p.t[0] = b.slope[i] / -b.hessian[i*(n+1)]
		bound += p.t[0] * b.slope[i] / 2
	case p.n > 0:
		for a, i := range b.free {
			p.gradient[a], p.lo[a], p.hi[a] = b.slope[i], -1, 1
			for c, j := range b.free {
				p.curvature[a*p.n+c] = -b.hessian[i*n+j]
			}
		}
		p.factorise(false)
		t := p.t[:p.n]
		if !p.solve() {
			clear(t)
		}
		for a, x := range t {
			added := max(0, p.added[a])
			bent := numeric.Dot(p.curvature[a*p.n:], t) + added*x
			slope := p.gradient[a] - bent
			bound += x*(p.gradient[a]-bent/2) + added*(0.5+b.slack) + math.Abs(slope) - slope*x
		}
	}
	if math.IsNaN(bound) {
		bound = math.Inf(1)
	}
	if bound > b.highest {
		b.highest = bound
		copy(b.peak, b.corner)
		for a, i := range b.free {
			b.peak[i] = p.t[a]
		}
	}
}
