package mcmc

import "math/rand/v2"

// A Part is a kernel that moves some coordinates and holds the others.
type Part struct {
	Kernel Kernel

	coordinates    []int
	target         Target
	z, whole, grad []float64
}

// NewPart returns a part of dim coordinates. Its Kernel, for as many as are listed, is yet to be set.
func NewPart(dim int, coordinates []int) *Part {
	return &Part{coordinates: coordinates, z: make([]float64, len(coordinates)), whole: make([]float64, dim), grad: make([]float64, dim)}
}

// Step makes one transition of Kernel.
func (p *Part) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	p.target = t
	copy(p.whole, z)
	p.Gather(p.z, z)
	step := p.Kernel.Step(p, p.z, logDensity, rng)
	copy(z, p.Whole(p.z))
	return step
}

// Whole returns all coordinates, given the part's. It is valid until the next call.
func (p *Part) Whole(z []float64) []float64 {
	for i, c := range p.coordinates {
		p.whole[c] = z[i]
	}
	return p.whole
}

// Gather sets z to the part's coordinates of whole.
func (p *Part) Gather(z, whole []float64) {
	for i, c := range p.coordinates {
		z[i] = whole[c]
	}
}

// LogDensity is the target as Kernel sees it during a step.
func (p *Part) LogDensity(z, grad []float64) float64 {
	if grad == nil {
		return p.target.LogDensity(p.Whole(z), nil)
	}
	logDensity := p.target.LogDensity(p.Whole(z), p.grad)
	p.Gather(grad, p.grad)
	return logDensity
}

// Wall implements [Walled], if the target does.
func (p *Part) Wall(z, normal []float64) bool {
	walls, ok := p.target.(Walled)
	if ok = ok && walls.Wall(p.Whole(z), p.grad); ok {
		p.Gather(normal, p.grad)
	}
	return ok
}

// Range returns the numbers from low up to high, which is left out.
func Range(low, high int) []int {
	numbers := make([]int, high-low)
	for i := range numbers {
		numbers[i] = low + i
	}
	return numbers
}
