// Package gaussian solves y = A x + noise, where the noise and the prior of x are Gaussian.
//
// Choose picks a Form by the problem's size and structure, and Solve gives the Posterior: its mean,
// evidence, variances and draws. Reduce serves every scale of the prior and of the noise with one
// factorisation.
//
// As in package field, a batch is several vectors end to end.
package gaussian

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels/simd"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// Problem is a linear Gaussian model with its data. Nothing here changes its parts.
type Problem struct {
	// Operator is A. It is nil if there are no data.
	Operator operator.Linear
	Data     []float64
	// Noise has the covariances of independent, consecutive runs of the data.
	Noise []field.Covariance
	// The prior is x = Mean + Coupling x + ξ, where the consecutive blocks of ξ are independent and
	// have mean zero. Mean and Coupling may be nil. Coupling makes a hierarchy, and has no cycle.
	Prior    []Block
	Mean     []float64
	Coupling operator.Linear

	kept *keptInformation
}

// Block is a run of the unknowns. Its prior is flat if it has no Covariance.
type Block struct {
	Size       int
	Covariance field.Covariance
}

// size returns the number of unknowns, and of those with a flat prior.
func (p Problem) size() (all, flat int) {
	for _, b := range p.Prior {
		if all += b.Size; b.Covariance == nil {
			flat += b.Size
		}
	}
	return all, flat
}

func (p Problem) check() error {
	n, _ := p.size()
	rows, cols, noise := 0, n, 0
	if p.Operator != nil {
		rows, cols = p.Operator.Dims()
	}
	for _, c := range p.Noise {
		noise += c.Size()
	}
	switch {
	case n == 0:
		return errors.New("there are no unknowns")
	case rows != len(p.Data) || rows != noise || cols != n:
		return fmt.Errorf("the operator is %d x %d, but there are %d data, %d noise terms and %d unknowns", rows, cols, len(p.Data), noise, n)
	case p.Mean != nil && len(p.Mean) != n:
		return fmt.Errorf("the prior mean has %d elements for %d unknowns", len(p.Mean), n)
	case slices.ContainsFunc(p.Prior, func(b Block) bool { return b.Covariance != nil && b.Covariance.Size() != b.Size }):
		return errors.New("a block and its covariance differ in size")
	}
	return nil
}

// system is a problem in terms of ξ, with white noise: residual = B ξ + noise, where B = diag(weight) a.
type system struct {
	Problem
	m, n, flat       int
	a                operator.Linear
	weight, residual []float64
	// x = centre + spread ξ.
	centre []float64
	spread operator.Linear
	// whiten is the inverse of the noise's root.
	whiten, whitenAdjoint blockMap
	logDetNoise           float64
}

func newSystem(p Problem) (*system, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	s := &system{Problem: p, m: len(p.Data)}
	s.n, s.flat = p.size()
	var err error
	if s.spread, err = p.unroll(); err != nil {
		return nil, err
	}
	if s.m == 0 {
		// One observation of nothing changes nothing, and spares every form a special case.
		s.m, s.a, s.weight = 1, &operator.Sparse{Cols: s.n, Start: []int{0, 0}}, []float64{1}
		return s, s.observe(nil, p.Mean)
	}
	s.a = operator.Multiply(p.Operator, s.spread)
	if _, simple := s.spread.(*operator.Sparse); simple && operator.Entries(p.Operator) <= fewEntries*float64(s.m) {
		s.a = operator.ToSparse(s.a)
	}
	for _, c := range p.Noise {
		f, err := c.Factor()
		if err != nil {
			return nil, err
		}
		s.whiten, s.whitenAdjoint = append(s.whiten, square(c.Size(), f.Whiten)), append(s.whitenAdjoint, square(c.Size(), f.WhitenAdjoint))
		s.logDetNoise += f.LogDet()
	}
	if s.weight = slices.Repeat([]float64{1}, s.m); p.independentNoise() {
		s.whiten.apply(s.weight, s.weight) // which is element by element
	} else {
		if err := need(2*s.m, s.n, "the model, whitened by the noise's covariance,"); err != nil {
			return nil, err
		}
		columns := s.whiten.of(operator.ToDense(operator.Transpose{Of: s.a}).RawMatrix().Data)
		s.a = operator.Dense{Matrix: mat.DenseCopyOf(rowsOf(columns, s.m).T())}
	}
	return s, s.observe(p.Data, p.Mean)
}

func (p Problem) independentNoise() bool {
	return !slices.ContainsFunc(p.Noise, func(c field.Covariance) bool {
		_, independent := c.(*field.Diagonal)
		return !independent
	})
}

// A hierarchy with up to fewEntries in a row, on average, is multiplied out as a sparse matrix.
const fewEntries = 16

// unroll returns (I - Coupling)⁻¹, as the sum of the powers of Coupling that are not zero.
func (p Problem) unroll() (operator.Linear, error) {
	n, _ := p.size()
	var spread operator.Linear = operator.Identity(n)
	if p.Coupling == nil {
		return spread, nil
	}
	x := probe(n)
	for range p.Prior {
		if x = times(p.Coupling, x); floats.Norm(x, 1) == 0 {
			return spread, nil
		}
		spread = operator.Sum{operator.Identity(n), operator.Multiply(p.Coupling, spread)}
		if operator.Entries(p.Coupling) <= fewEntries*float64(n) {
			spread = operator.ToSparse(spread)
		}
	}
	return nil, errors.New("the coupling of the prior has a cycle")
}

// observe sets the data and the prior's Mean.
func (s *system) observe(data, mean []float64) error {
	s.Data, s.Mean = data, mean
	s.centre, s.residual = make([]float64, s.n), make([]float64, s.m)
	if mean != nil {
		s.spread.Apply(s.centre, mean)
	}
	if !numeric.AllFinite(s.centre) {
		return errors.New("the prior mean is not finite")
	}
	if len(data) == 0 {
		return nil
	}
	misfit := data
	// Reading a stored matrix once more is a large part of some solves.
	if _, stored := s.Operator.(operator.Dense); !stored || floats.Norm(s.centre, 1) > 0 {
		misfit = times(s.Operator, s.centre)
		floats.SubTo(misfit, data, misfit)
	}
	s.whiten.apply(s.residual, misfit)
	return finiteMisfit(misfit)
}

func finiteMisfit(misfit []float64) error {
	if numeric.AllFinite(misfit) {
		return nil
	}
	return fmt.Errorf("observation %d, or the model for it, is not a finite number", slices.IndexFunc(misfit, func(v float64) bool { return !numeric.Finite(v) }))
}

// forward writes B ξ for a batch.
func (s *system) forward(dst, xi []float64) {
	if len(xi) == s.n {
		s.a.Apply(dst, xi)
	} else {
		operator.ApplyRows(rowsOf(dst, s.m), s.a, rowsOf(xi, s.n))
	}
	multiplyEach(dst, s.weight)
}

// backward writes Bᵀ y for a batch, and destroys y.
func (s *system) backward(dst, y []float64) {
	if multiplyEach(y, s.weight); len(y) == s.m {
		s.a.Adjoint(dst, y)
	} else {
		operator.AdjointRows(rowsOf(dst, s.n), s.a, rowsOf(y, s.m))
	}
}

// back returns Bᵀy for a batch.
func (s *system) back(y []float64) []float64 {
	xi, room := make([]float64, len(y)/s.m*s.n), simd.NewScratch(len(y))
	defer room.Release()
	copy(room.Data, y)
	s.backward(xi, room.Data)
	return xi
}

// push returns B ξ for a batch.
func (s *system) push(xi []float64) []float64 {
	y := make([]float64, len(xi)/s.n*s.m)
	s.forward(y, xi)
	return y
}

// dense returns B as a batch of its rows.
func (s *system) dense() []float64 {
	b := operator.ToDense(s.a)
	for i, w := range s.weight {
		floats.Scale(w, b.RawRowView(i))
	}
	return b.RawMatrix().Data
}

// covariance returns the prior covariance of ξ, with zeros for flat blocks.
func (s *system) covariance() (c blockMap) {
	for _, b := range s.Prior {
		if b.Covariance == nil {
			c = append(c, square(b.Size, zero))
		} else {
			c = append(c, square(b.Size, b.Covariance.Times))
		}
	}
	return c
}

// root returns a root of the prior covariance of ξ and its transpose, with zeros for flat blocks.
func (s *system) root() (colour, adjoint blockMap, err error) {
	for _, b := range s.Prior {
		if b.Covariance == nil {
			colour, adjoint = append(colour, square(b.Size, zero)), append(adjoint, square(b.Size, zero))
			continue
		}
		root, err := b.Covariance.Root()
		if err != nil {
			return nil, nil, err
		}
		colour = append(colour, part{b.Size, root.Sources(), root.Colour})
		adjoint = append(adjoint, part{root.Sources(), b.Size, root.ColourAdjoint})
	}
	return colour, adjoint, nil
}

// need refuses a matrix that does not fit in memory.
func need(rows, cols int, what string) error {
	return machine.Need(8*float64(rows)*float64(cols), what)
}

// probe returns a fixed vector of white noise.
func probe(n int) []float64 { return whiteNoise(n, rand.New(rand.NewPCG(1, 2))) }

func whiteNoise(n int, rng *rand.Rand) []float64 {
	z := make([]float64, n)
	field.WhiteNoise(z, rng)
	return z
}
