package posterior

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/numeric"
)

// ridgePeaks is how many peaks with a level direction are taken for points along a ridge, rather than for modes.
const ridgePeaks = 8

// levelDirection returns a direction in which a Hessian shows no curvature, or nil.
// Each coordinate is measured in its width. It overwrites the Hessian.
func levelDirection(hessian *mat.SymDense, widths []float64) []float64 {
	const slight = 1e-4
	for i := range widths {
		for k := i; k < len(widths); k++ {
			hessian.SetSym(i, k, hessian.At(i, k)*widths[i]*widths[k])
		}
	}
	var eigen mat.EigenSym
	if sum := mat.Sum(hessian); !numeric.Finite(sum) || !eigen.Factorize(hessian, true) {
		return nil
	}
	curvatures := eigen.Values(nil)
	floats.Mul(curvatures, curvatures)
	least := floats.MinIdx(curvatures)
	if curvatures[least] > slight*slight {
		return nil
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	direction := mat.Col(nil, least, &vectors)
	floats.Mul(direction, widths)
	return direction
}

// ridgeAt returns a direction in which the terrain is level at a peak, or nil.
func (t *terrain) ridgeAt(z, widths []float64) []float64 {
	hessian := mat.NewSymDense(len(z), nil)
	t.curvature(hessian, z, t.Searched(), floats.ScaleTo(make([]float64, len(z)), 1e-4, widths), 2)
	return levelDirection(hessian, widths)
}
