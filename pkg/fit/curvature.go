package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// curvatureSystem returns a system whose normal matrix is h along a face, without the
// curvature that is within rounding of 0, and whether h has none that is negative.
func curvatureSystem(h *mat.SymDense, face *mat.Dense, accuracy float64) (_ *leastsq.System, convex bool, err error) {
	if face != nil {
		var product mat.Dense
		product.Product(face.T(), h, face)
		h = mat.NewSymDense(face.RawMatrix().Cols, product.RawMatrix().Data)
	}
	scale, flat := minimise.Equilibrate(h), max(1e-10, accuracy)
	values, vectors, err := kernels.Eigen(h)
	if err != nil {
		return nil, false, err
	}
	var root mat.Dense
	root.Apply(func(i, j int, v float64) float64 {
		if values[i] <= flat || math.Abs(v) < 1e-14 {
			return 0
		}
		return math.Sqrt(values[i]) * v * scale[j]
	}, vectors.T())
	return leastsq.Reduce(&root, nil), values[0] > -1e3*flat, nil
}

// curvatureSpread returns the spread that the curvature h of a negative log-density gives,
// or nil if it is not that of a maximum.
func (f *fitter) curvatureSpread(h *mat.SymDense, found minimise.Result) *spread {
	scale := make([]float64, len(found.X))
	for i, held := range f.held(found.X) {
		for j := 0; held && j < len(scale); j++ {
			h.SetSym(i, j, 0)
		}
		if scale[i] = math.Sqrt(math.Abs(h.At(i, i))); scale[i] == 0 && !held && f.matters(found, i) {
			return nil
		}
	}
	face := f.face(found, scale)
	if face != nil && face.IsEmpty() {
		return &spread{}
	}
	system, convex, err := curvatureSystem(h, face, f.problem.Accuracy)
	if err != nil || !convex {
		return nil
	}
	s, err := spreadOn(system, nil, nil)
	if err != nil {
		return nil
	}
	if s.face = face; face != nil && s.root != nil {
		s.root = new(mat.Dense)
		s.root.Mul(face, s.solution.Root)
	}
	return s
}

// matters reports whether the objective rises to both sides of an element, as at a kink.
func (f *fitter) matters(found minimise.Result, i int) bool {
	x := slices.Clone(found.X)
	for _, side := range []float64{-1e-2, 1e-2} {
		x[i] = min(max(found.X[i]+side*max(math.Abs(found.X[i]), 1), f.problem.Low[i]), f.problem.High[i])
		if f.problem.Value(x) <= found.Value {
			return false
		}
	}
	return true
}
