package leastsq

import (
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
)

// exchanging looks for the bounds that hold, on the normal equations. Each round holds every unknown that
// has passed a bound and frees every one that is pulled off its own. That mostly ends in a few rounds.
type exchanging struct {
	normal    blas64.Symmetric
	low, high []float64
	// findPull sets pull to Aᵀ(b − Ax).
	findPull func(pull, x []float64)

	x, pull, change []float64
	free            []int
	// part is the factor of the last round's free unknowns.
	part banded
}

// settle reports whether it has brought x from a guess to the solution.
func (e *exchanging) settle(guess []float64) bool {
	const mostRounds = 12
	n := len(guess)
	e.x, e.pull, e.change, e.free = slices.Clone(guess), make([]float64, n), make([]float64, n), make([]int, 0, n)
	for round := range mostRounds {
		if changed := e.choose(); !changed && round > 0 {
			return true
		}
		k := len(e.free)
		e.part.N, e.part.Data = k, slices.Grow(e.part.Data[:0], k*k)[:k*k]
		for p, i := range e.free {
			from, to := e.normal.Data[i*n:][:n], e.part.Data[p*k:][p:k]
			for q, j := range e.free[p:] {
				to[q] = from[j]
			}
		}
		if !e.part.factor() {
			return false
		}
		e.findPull(e.pull, e.x)
		e.step()
	}
	return false
}

// choose lists the unknowns to free, and reports whether it has held or freed any.
func (e *exchanging) choose() (changed bool) {
	e.free = e.free[:0]
	for i, v := range e.x {
		switch low, high := e.low[i], e.high[i]; {
		case v < low || v > high:
			e.x[i], changed = min(max(v, low), high), true
		case low < v && v < high:
			e.free = append(e.free, i)
		case e.pull[i] > 0 && v < high || e.pull[i] < 0 && v > low:
			e.free, changed = append(e.free, i), true
		}
	}
	return changed
}

// step takes the free unknowns to their optimum.
func (e *exchanging) step() {
	if len(e.free) == 0 {
		return
	}
	change := e.change[:len(e.free)]
	for p, i := range e.free {
		change[p] = e.pull[i]
	}
	solveFactored(e.part.triangle(0, len(change)), change)
	for p, i := range e.free {
		e.x[i] += change[p]
	}
	e.findPull(e.pull, e.x)
}
