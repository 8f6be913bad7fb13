package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// A spread is the covariance of an estimate, where the noise has the variance that its
// weights assume.
type spread struct {
	// root times its transpose is the covariance. Where that is too large, there are only variances.
	root      *mat.Dense
	variances []float64
	// of, if set, gives the variance of a weighted sum without the root.
	of func(weights []float64) float64
	// solution, if set, tells what is determined, in the coordinates of face.
	solution *leastsq.Solution
	face     *mat.Dense
	// rank is the effective number of unknowns.
	rank float64
}

// variance returns that of weights·x, or NaN if the data do not determine it.
func (s *spread) variance(weights []float64) float64 {
	if s.of != nil {
		return s.of(weights)
	}
	if s.root == nil || s.solution != nil && !s.solution.Determines(along(s.face, weights)) {
		return math.NaN()
	}
	parts := along(s.root, weights)
	return kernels.Dot(parts, parts)
}

// along returns basisᵀx. A nil basis is the identity.
func along(basis *mat.Dense, x []float64) []float64 {
	if basis == nil {
		return x
	}
	y := make([]float64, basis.RawMatrix().Cols)
	for i, v := range x {
		if v != 0 {
			kernels.Axpy(v, basis.RawRowView(i), y)
		}
	}
	return y
}

// free returns the unknowns that are not held.
func (f *fitter) free(x []float64) []int {
	free := make([]int, 0, len(x))
	for i, held := range f.held(x) {
		if !held {
			free = append(free, i)
		}
	}
	return free
}

// held returns which unknowns cannot move a little either way: integers, and those on a bound.
func (f *fitter) held(x []float64) []bool {
	held := make([]bool, len(x))
	for i, v := range x {
		held[i] = v == f.problem.Low[i] || v == f.problem.High[i]
	}
	for _, i := range f.integers() {
		held[i] = true
	}
	return held
}

// face returns a basis of the directions that keep the held unknowns and the binding
// constraints as they are. It is nil if that is all directions, and empty if none. scale
// holds how strongly the objective depends on each unknown.
func (f *fitter) face(found minimise.Result, scale []float64) *mat.Dense {
	free := f.free(found.X)
	unit := func(i int) float64 {
		if scale[i] > 0 {
			return 1 / scale[i]
		}
		return 1
	}
	var normals []float64
	for k, multipliers := range found.Multipliers {
		term := f.problem.Terms[k]
		if term.Kind == minimise.Absolute || term.Kind == minimise.AtMostZero && floats.Norm(multipliers, 1) == 0 {
			continue
		}
		slopes := jacobian(term, found.X)
		for row, multiplier := range multipliers {
			normal := make([]float64, len(free))
			for j, i := range free {
				normal[j] = slopes.At(i, row) * unit(i)
			}
			if length := floats.Norm(normal, 2); length > 0 && (multiplier != 0 || term.Kind == minimise.Zero) {
				floats.Scale(1/length, normal)
				normals = append(normals, normal...)
			}
		}
	}
	if normals == nil && len(free) == len(found.X) {
		return nil
	}
	if len(free) == 0 {
		return new(mat.Dense)
	}
	basis, bound := operator.ToDense(operator.Identity(len(free))), 0
	if normals != nil {
		q, r, _ := kernels.PivotedQR(mat.NewDense(len(normals)/len(free), len(free), normals).T())
		for bound < r.RawMatrix().Rows && math.Abs(r.At(bound, bound)) > 1e-10 {
			bound++
		}
		if q.Apply(basis); bound == len(free) {
			return new(mat.Dense)
		}
	}
	face := mat.NewDense(len(found.X), len(free)-bound, nil)
	for j, i := range free {
		if row := basis.RawRowView(j)[bound:]; floats.Norm(row, 2) > 1e-10 {
			floats.ScaleTo(face.RawRowView(i), unit(i), row)
		}
	}
	return face
}

// spreadAt inverts a system about an estimate.
func (f *fitter) spreadAt(system *leastsq.System, found outcome) (*spread, error) {
	free := f.free(found.X)
	if found.Multipliers != nil || len(free) == 0 || len(free) == f.dim {
		return spreadOn(system, f.face(found.Result, system.Norms()), found.solution)
	}
	// Bounds alone only pick unknowns, which takes no products.
	s, err := spreadOn(system.Picking(free), nil, nil)
	if err != nil || s.root == nil {
		return s, err
	}
	s.face, s.root = mat.NewDense(f.dim, len(free), nil), mat.NewDense(f.dim, s.solution.Rank, nil)
	for k, i := range free {
		s.face.Set(i, k, 1)
		s.root.SetRow(i, s.solution.Root.RawRowView(k))
	}
	return s, nil
}

// spreadOn inverts a system along a face. It takes the solution, if that is known already.
func spreadOn(system *leastsq.System, face *mat.Dense, solution *leastsq.Solution) (s *spread, err error) {
	if face != nil {
		if face.IsEmpty() {
			return &spread{}, nil
		}
		system, solution = system.Along(face), nil
	}
	if solution == nil {
		if solution, err = system.Solve(); err != nil {
			return nil, err
		}
	}
	s = &spread{root: solution.Root, solution: solution, face: face, rank: float64(solution.Rank)}
	if face != nil && s.root != nil {
		s.root = new(mat.Dense)
		s.root.Mul(face, solution.Root)
	}
	return s, nil
}

// sandwich turns the inverse of a penalised system into the spread that the noise alone causes.
func (s *spread) sandwich(data *leastsq.System) {
	if s.root == nil {
		return
	}
	var seen, root mat.Dense
	seen.Mul(data.R, s.root)
	root.Mul(s.root, seen.T())
	s.root, s.rank = &root, math.Pow(mat.Norm(&seen, 2), 2)
}

// panel is how many vectors an operator is given at a time.
const panel = 128

// sandwichLarge is sandwich for the inverse of a large system of some rank, by products with the model. It keeps only variances.
func (f *fitter) sandwichLarge(in *leastsq.Inverted, rank int, residuals *squares, penalty *affineMap) *spread {
	s := &spread{rank: float64(rank) - traceThrough(penalty.a, in)}
	if f.rough {
		return s
	}
	place := operator.Transpose{Of: operator.Select{Index: in.Free, Cols: f.dim}}
	data := f.linearised(residuals, in.X).a
	if len(in.Free) < f.dim {
		data = operator.Multiply(data, place)
	}
	m, n := data.Dims()
	s.variances = make([]float64, f.dim)
	images := mat.NewDense(panel, m, nil)
	for first := 0; first < n; first += panel {
		count := min(panel, n-first)
		operator.ApplyRows(images.Slice(0, count, 0, m).(*mat.Dense), data, in.Inverse.Slice(first, first+count, 0, n).(*mat.Dense))
		for k, i := range in.Free[first:][:count] {
			s.variances[i] = kernels.Dot(images.RawRowView(k), images.RawRowView(k))
		}
	}
	s.of = func(weights []float64) float64 {
		picked, image := make([]float64, n), make([]float64, m)
		place.Adjoint(picked, weights)
		data.Apply(image, along(in.Inverse, picked))
		return kernels.Dot(image, image)
	}
	return s
}

// traceThrough returns the trace of L·Z·Lᵀ, where Z is the inverse, and 0 in the unknowns that are held.
func traceThrough(l operator.Linear, in *leastsq.Inverted) (trace float64) {
	rows, n := l.Dims()
	if operator.Entries(l) > 20*float64(rows) {
		gram := operator.Gram(l, nil)
		for p, i := range in.Free {
			for q, z := range in.Inverse.RawRowView(p) {
				trace += z * gram.At(i, in.Free[q])
			}
		}
		return trace
	}
	sparse, place := operator.ToSparse(l), slices.Repeat([]int{-1}, n)
	for p, i := range in.Free {
		place[i] = p
	}
	for row := range rows {
		index, values := sparse.Row(row)
		for p, i := range index {
			for q, j := range index {
				if place[i] >= 0 && place[j] >= 0 {
					trace += values[p] * values[q] * in.Inverse.At(place[i], place[j])
				}
			}
		}
	}
	return trace
}

func ordinals(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// elementVariances returns the variance of each of n unknowns, NaN where it has none.
func (s *spread) elementVariances(n int) []float64 {
	if s.variances != nil {
		return slices.Clone(s.variances)
	}
	variances, unit := make([]float64, n), make([]float64, n)
	for i := range variances {
		if s.root != nil && (s.solution == nil || s.solution.Rank == len(s.solution.X)) {
			variances[i] = kernels.Dot(s.root.RawRowView(i), s.root.RawRowView(i))
			continue
		}
		unit[i] = 1
		variances[i], unit[i] = s.variance(unit), 0
	}
	return variances
}
