// Package quadratic maximises quadratics in a few variables over boxes cut by
// walls: approximately, for the steps of a local search, and with a proven upper
// bound, for branch and bound.
package quadratic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/formula/taylor"
)

// program maximises gradient·t - ½ tᵀ(curvature)t, for lo <= t <= hi and
// normal·t + offset >= 0 at each wall, by Goldfarb and Idnani's dual method.
type program struct {
	n                   int
	gradient, curvature []float64
	lo, hi              []float64
	// normals holds the walls' one after another, and sizes the sum of each one's magnitudes.
	normals, offsets, sizes []float64

	// added is what factorise put on the diagonal to make the curvature definite.
	added []float64
	// t is the solution and prices the walls' multipliers or, if the walls leave no
	// room, the combination of them that shows it.
	t, prices []float64

	lower, w, normal, along, rest []float64
	// The active constraints, their multipliers, and a QR factorisation of their
	// normals in coordinates where the curvature is the identity.
	active      []int
	multipliers []float64
	q, r        []float64
}

func newProgram(dim int) program {
	storage := make([]float64, 10*dim+4*dim*dim)
	take := func(n int) []float64 {
		part := storage[:n:n]
		storage = storage[n:]
		return part
	}
	return program{
		gradient: take(dim), lo: take(dim), hi: take(dim), added: take(dim), t: take(dim), w: take(dim),
		normal: take(dim), along: take(dim), rest: take(dim), multipliers: take(dim),
		curvature: take(dim * dim), lower: take(dim * dim), q: take(dim * dim), r: take(dim * dim),
	}
}

// load sets the objective to p, and removes the walls.
func (p *program) load(space taylor.Space, objective taylor.Quadratic) {
	p.n = space.Dim()
	copy(p.gradient, space.Linear(objective))
	space.Hessian(p.curvature, objective)
	for i := range p.curvature {
		p.curvature[i] = -p.curvature[i]
	}
	p.removeWalls()
}

func (p *program) removeWalls() {
	p.normals, p.offsets, p.sizes = p.normals[:0], p.offsets[:0], p.sizes[:0]
}

func (p *program) addWall(normal []float64, offset float64) {
	p.normals, p.offsets = append(p.normals, normal...), append(p.offsets, offset)
	p.sizes = append(p.sizes, floats.Norm(normal, 1)+taylor.Tiny)
}

// factorise finds the Cholesky factor of the curvature, raising the diagonal
// where it must: as little as it can or, if mirror is set, so that a direction
// that curves up curves down as much.
func (p *program) factorise(mirror bool) {
	const flattest = 1e-8
	n := p.n
	scale, least := p.rest, math.Inf(1)
	for i := range n {
		scale[i] = 0
		for _, c := range p.curvature[i*n:][:n] {
			scale[i] = max(scale[i], math.Abs(c))
		}
		if size := scale[i] + math.Abs(p.gradient[i]); size > 0 {
			least = min(least, size)
		}
	}
	if math.IsInf(least, 1) {
		least = 1
	}
	for j := range n {
		row := p.lower[j*n:][:j]
		rest := p.curvature[j*n+j] - dot(row, row)
		pivot := max(rest, flattest*max(least, math.Abs(p.curvature[j*n+j])+math.Abs(p.gradient[j])), taylor.Tiny)
		if mirror {
			pivot = max(pivot, -rest)
		}
		for i := j + 1; i < n; i++ {
			c := p.curvature[i*n+j] - dot(p.lower[i*n:], row)
			if p.lower[i*n+j] = c; c != 0 {
				pivot = max(pivot, c/(scale[i]+taylor.Tiny)*c)
			}
		}
		p.added[j] = pivot - rest
		root := math.Sqrt(pivot)
		p.lower[j*n+j] = root
		for i := j + 1; i < n; i++ {
			p.lower[i*n+j] /= root
		}
	}
}

// whiten overwrites v with lower⁻¹v.
func (p *program) whiten(v []float64) {
	first := max(0, slices.IndexFunc(v, func(x float64) bool { return x != 0 }))
	for i := first; i < p.n; i++ {
		v[i] = (v[i] - dot(p.lower[i*p.n+first:], v[first:i])) / p.lower[i*p.n+i]
	}
}

// locate sets t from its whitened form w.
func (p *program) locate() {
	copy(p.t, p.w)
	for i := p.n - 1; i >= 0; i-- {
		p.t[i] /= p.lower[i*p.n+i]
		subtract(p.t[:i], p.t[i], p.lower[i*p.n:])
	}
}

// Constraints are numbered: the lower bounds, the upper bounds, then the walls.

// room returns by how much t meets constraint k, and the size of its normal.
func (p *program) room(k int) (room, size float64) {
	switch n := p.n; {
	case k < n:
		return p.t[k] - p.lo[k], 1
	case k < 2*n:
		return p.hi[k-n] - p.t[k-n], 1
	}
	k -= 2 * p.n
	return p.offsets[k] + dot(p.normals[k*p.n:], p.t[:p.n]), p.sizes[k]
}

// project splits constraint k's whitened normal into rest, which is orthogonal
// to the first count active ones, and its coordinates along their q. It returns
// the squared length of rest, or 0 if that is rounding error.
func (p *program) project(k, count int) float64 {
	n := p.n
	rest := p.rest[:n]
	clear(rest)
	switch {
	case k < n:
		rest[k] = 1
	case k < 2*n:
		rest[k-n] = -1
	default:
		copy(rest, p.normals[(k-2*n)*n:])
	}
	p.whiten(rest)
	whole := dot(rest, rest)
	for a := range count {
		q := p.q[a*n:][:n]
		p.along[a] = dot(q, rest)
		subtract(rest, p.along[a], q)
	}
	if length := dot(rest, rest); count < n && length > 1e-24*whole {
		return length
	}
	return 0
}

// extend makes the last projection column a of the QR factorisation.
func (p *program) extend(a int, length float64) {
	root := math.Sqrt(length)
	copy(p.r[a*p.n:], p.along[:a])
	p.r[a*p.n+a] = root
	for i, x := range p.rest[:p.n] {
		p.q[a*p.n+i] = x / root
	}
}

// solve maximises the factorised objective. It reports false if the walls leave
// no room in the box.
func (p *program) solve() bool {
	n := p.n
	copy(p.w, p.gradient[:n])
	p.whiten(p.w)
	p.locate()
	p.active = p.active[:0]
	p.prices = append(p.prices[:0], make([]float64, len(p.offsets))...)
	total := 2*n + len(p.offsets)
	for range 3 * total {
		worst, most := -1, 1e-9*p.extent()
		for k := range total {
			if room, size := p.room(k); -room > most*size && !slices.Contains(p.active, k) && !p.opposed(k) {
				worst, most = k, -room/size
			}
		}
		if worst < 0 {
			break
		}
		if !p.activate(worst) {
			return false
		}
	}
	for a, k := range p.active {
		switch {
		case k < n:
			p.t[k] = p.lo[k]
		case k < 2*n:
			p.t[k-n] = p.hi[k-n]
		default:
			p.prices[k-2*n] = p.multipliers[a]
		}
	}
	for i := range n {
		p.t[i] = max(p.lo[i], min(p.hi[i], p.t[i]))
	}
	return true
}

// extent returns the size of t, against which a violation is judged.
func (p *program) extent() float64 {
	var size float64
	for _, x := range p.t[:p.n] {
		size = max(size, math.Abs(x))
	}
	return min(size, 1)
}

// opposed reports whether k is a bound whose opposite bound is active.
func (p *program) opposed(k int) bool {
	return k < 2*p.n && slices.Contains(p.active, (k+p.n)%(2*p.n))
}

// activate moves t onto constraint k, releasing others as their multipliers vanish.
func (p *program) activate(k int) bool {
	n, multiplier := p.n, 0.0
	for {
		count := len(p.active)
		length := p.project(k, count)
		// shares writes the normal's other part in terms of the active normals.
		shares := p.normal[:count]
		release, stride := -1, math.Inf(1)
		copy(shares, p.along)
		for a := count - 1; a >= 0; a-- {
			if shares[a] /= p.r[a*n+a]; shares[a] > 0 && p.multipliers[a]/shares[a] < stride {
				release, stride = a, p.multipliers[a]/shares[a]
			}
			subtract(shares[:a], shares[a], p.r[a*n:])
		}
		room, size := p.room(k)
		if length == 0 && -room < 1e-6*size {
			return true // implied by the active ones, to rounding
		}
		if length > 0 && !(-room/length > stride) {
			release, stride = -1, max(0, -room/length)
		} else if release < 0 {
			p.explain(k, shares)
			return false
		}
		multiplier += stride
		for a := range shares {
			p.multipliers[a] = max(0, p.multipliers[a]-stride*shares[a])
		}
		if length > 0 {
			for i, x := range p.rest[:n] {
				p.w[i] += stride * x
			}
			p.locate()
		}
		if release < 0 {
			p.extend(count, length)
			p.active, p.multipliers[count] = append(p.active, k), multiplier
			return true
		}
		p.release(release)
	}
}

// release drops an active constraint, and restores the QR factorisation by plane rotations.
func (p *program) release(at int) {
	n, count := p.n, len(p.active)-1
	p.active = slices.Delete(p.active, at, at+1)
	copy(p.multipliers[at:], p.multipliers[at+1:])
	copy(p.r[at*n:count*n], p.r[(at+1)*n:])
	for a := at; a < count; a++ {
		length := math.Hypot(p.r[a*n+a], p.r[a*n+a+1])
		cos, sin := p.r[a*n+a]/length, p.r[a*n+a+1]/length
		turn := func(x, y float64) (float64, float64) { return cos*x + sin*y, cos*y - sin*x }
		for b := a; b < count; b++ {
			p.r[b*n+a], p.r[b*n+a+1] = turn(p.r[b*n+a], p.r[b*n+a+1])
		}
		first, second := p.q[a*n:][:n], p.q[(a+1)*n:][:n]
		for i := range first {
			first[i], second[i] = turn(first[i], second[i])
		}
	}
}

// explain sets the prices to a combination of walls that is negative on the box.
func (p *program) explain(k int, shares []float64) {
	if k >= 2*p.n {
		p.prices[k-2*p.n] = 1
	}
	for a, j := range p.active {
		if j >= 2*p.n {
			p.prices[j-2*p.n] = max(0, -shares[a])
		}
	}
}
