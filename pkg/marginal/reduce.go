package marginal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/marginal/internal/spectral"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/robust"
)

// A Reduction holds all that the questions need of a study's factorisations. It depends on the
// likelihood, the field's prior, the ranges, the quantities and the candidates, and not on the
// constraints. Once it is complete it is read-only.
type Reduction struct{ state reduction }

type reduction struct {
	// Grid is nil if the field plays no part.
	Grid *spectral.Grid
	// Outcomes holds those of a candidate, if this is the reduction after it.
	Outcomes [][]float64
}

// Outcomes returns those of the candidate that the reduction comes after. The caller must not change them.
func (r *Reduction) Outcomes() [][]float64 { return r.state.Outcomes }

// MarshalBinary encodes the reduction.
func (r *Reduction) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(r.state)
	return data.Bytes(), err
}

// UnmarshalBinary undoes MarshalBinary.
func (r *Reduction) UnmarshalBinary(data []byte) error {
	r.state = reduction{}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(&r.state)
}

// A Reducer makes a reduction a few factorisations at a time. The reduction is its checkpoint.
type Reducer struct {
	Reduction
	system *system
	// draw, if set, gives the outcomes of a candidate.
	draw func(context.Context) ([][]float64, error)
	// Factorisations counts those made since the reducer began.
	Factorisations int64
}

// NewReducer begins the reduction of a study that has a field.
func (s *Study) NewReducer() *Reducer { return &Reducer{system: s.system} }

// Reduce returns the whole reduction of a study, which is nil if it has no field.
func (s *Study) Reduce(ctx context.Context) (*Reduction, error) {
	if s.system == nil {
		return nil, nil
	}
	return s.NewReducer().Run(ctx)
}

// Run takes every step that is left.
func (r *Reducer) Run(ctx context.Context) (*Reduction, error) {
	for {
		if done, err := r.Step(ctx); done || err != nil {
			return &r.Reduction, err
		}
	}
}

// Step does a little work, and reports whether the reduction is complete.
func (r *Reducer) Step(ctx context.Context) (done bool, err error) {
	const batch = 4
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if r.draw != nil && r.state.Outcomes == nil {
		r.state.Outcomes, err = r.draw(ctx)
		return false, err
	}
	y := r.system
	if y == nil {
		return true, nil
	}
	if r.state.Grid == nil {
		if r.state.Grid, err = y.shortcut(ctx, r.state.Outcomes); err != nil {
			return false, err
		}
		if r.state.Grid != nil {
			r.Factorisations++
			return true, nil
		}
		r.state.Grid = spectral.NewGrid(len(y.axes))
	}
	grid := r.state.Grid
	missing := grid.Missing()
	if len(missing) == 0 {
		return y.refine(grid)
	}
	missing = missing[:min(batch, len(missing))]
	if err := machine.Need(y.bytes(len(missing)), fmt.Sprintf("the factorisation of %d data against the %d elements of %s", y.noise.size(), y.prior.size(), y.fieldName())); err != nil {
		return false, err
	}
	failures := make([]error, len(missing))
	machine.Parallel(len(missing), func(k int) {
		if failures[k] = ctx.Err(); failures[k] == nil {
			grid.Spectra[missing[k]], failures[k] = y.factor(grid.Place(missing[k]), r.state.Outcomes)
		}
	})
	r.Factorisations += int64(len(missing))
	return false, cmp.Or(failures...)
}

// Progress estimates the share of the work that is done.
func (r *Reducer) Progress() float64 {
	const usual = 16
	if r.state.Grid == nil {
		return 0
	}
	done := float64(len(r.state.Grid.Spectra) - len(r.state.Grid.Missing()))
	return done / (done + usual)
}

func (d side) size() (size int) {
	for _, law := range d.laws {
		size += law.Len
	}
	return size
}

// bytes estimates the memory of some factorisations at once.
func (y *system) bytes(count int) float64 {
	const copies = 10
	m, n, rows := float64(y.noise.size()), float64(y.prior.size()), 0.0
	for _, f := range y.functionals {
		r, _ := f.Dims()
		rows += float64(r)
	}
	return 8 * float64(count) * (copies*m*n + copies*min(n*n, spectral.MostProven*spectral.MostProven) + 3*rows*(n+min(m, n)))
}

// ratios encloses the ratio of the noise's variance to the prior's.
func (y *system) ratios() interval.Interval {
	g := y.graph.Clone()
	return g.Range(g.Div(y.variance(g, variablesOf(g), y.noise), y.variance(g, variablesOf(g), y.prior)))
}

func (y *system) tolerance() float64 { return cmp.Or(y.Rest.Bounds.Tolerance, robust.DefaultTolerance) }

// refine reports whether the grid is fine enough, or else refines its worst axis.
func (y *system) refine(grid *spectral.Grid) (done bool, _ error) {
	const mostPoints, mostSpectra = 257, 5000
	if len(y.axes) == 0 {
		return true, nil
	}
	// Above these ratios the data tell nothing, and below them the factorisations have few digits.
	scale, ratios := grid.Scale(), y.ratios()
	low := min(max(ratios.Lo, 1e-12*scale), ratios.Hi)
	high := max(min(ratios.Hi, 10*scale), low)
	probes := []float64{high}
	for ratio := low; ratio < high; ratio *= 10 {
		probes = append(probes, ratio)
	}
	errs := grid.Errors(probes, y.noise.size())
	worst := floats.MaxIdx(errs)
	if errs[worst] <= max(y.tolerance()/4, 1e-11) {
		return true, nil
	}
	if a := y.axes[worst]; grid.Points[worst] == mostPoints || 2*len(grid.Spectra) > mostSpectra {
		return false, a.Place.Errorf("the posterior changes too sharply with %s: after %d factorisations its interpolation is still off by about %.1g", a.Name, len(grid.Spectra), errs[worst]).
			Fix("narrow its range, or raise bounds.tolerance")
	}
	grid.Refine(worst)
	return false, nil
}

// centre is where a shift is measured from, so that the terms of a misfit do not cancel.
func (a axis) centre() float64 {
	if middle := a.Low/2 + a.High/2; math.Abs(middle) < math.Inf(1) {
		return middle
	}
	return max(a.Low, min(a.High, 0))
}

// shortcut returns the system's whole grid, or nil if that takes a full decomposition.
func (y *system) shortcut(ctx context.Context, outcomes [][]float64) (*spectral.Grid, error) {
	if len(y.axes) > 0 || y.noise.size() == 0 {
		return nil, nil
	}
	p, err := y.problem(y.point(nil), outcomes)
	if err != nil || !p.Prove {
		return nil, err
	}
	return spectral.Shortcut(ctx, p, y.ratios(), y.tolerance())
}

// factor decomposes the system at one place on its axes.
func (y *system) factor(place []float64, outcomes [][]float64) (none spectral.Spectrum, _ error) {
	x := y.point(place)
	p, err := y.problem(x, outcomes)
	if err != nil {
		return none, err
	}
	model := operator.View(p.Model)
	for _, entries := range []*mat.Dense{model, p.Data, p.Means} {
		if !(floats.Norm(entries.RawMatrix().Data, 1) < 1e100) {
			return none, y.Rest.Place.Errorf("%sthe model of %s, or its prior mean, is undefined or overflows", y.describe(x), y.fieldName()).Fix("narrow the ranges, or rescale it")
		}
	}
	p.Model = operator.Dense{Matrix: model}
	return spectral.Factor(p)
}

// problem returns the system at a point. The residuals are those of each shift, and then that of the
// data or, where the last line has outcomes, that of each.
func (y *system) problem(x []float64, outcomes [][]float64) (p spectral.Problem, err error) {
	v, shifts := y.joint.Evaluator(), y.scalarsOf(y.shifts)
	// A study without data has one datum that tells nothing.
	m, n, count := max(y.noise.size(), 1), y.prior.size(), len(shifts)+max(len(outcomes), 1)
	p = spectral.Problem{Data: mat.NewDense(count, m, nil), Means: mat.NewDense(count, n, nil), Mix: mat.NewDense(count, count, nil)}
	if p.Noise, p.Prior, err = y.covariances(v, x); err != nil {
		return p, err
	}
	var lines operator.Stack
	if len(p.Noise) == 0 {
		unit, _ := field.NewDiagonal(1, 1)
		p.Noise, lines = []spectral.Block{{Covariance: unit}}, operator.Stack{operator.NewDense(1, n, nil)}
	}
	ratios := y.ratios()
	p.Prove = len(y.axes) == 0 && ratios.Lo > 1e-50 && ratios.Hi < 1e50
	for i := range count {
		for k, shift := range shifts {
			if i >= len(shifts) {
				p.Mix.Set(i, k, shift.centre())
			}
		}
		p.Mix.Set(i, i, 1)
	}
	first := 0
	for _, law := range y.prior.laws {
		y.fillMeans(p.Means, first, law, v, x)
		first += law.Len
	}
	first = 0
	for i, law := range y.noise.laws {
		lines = append(lines, stretched(v.Operator(law.mean, y.field, x), law.Len))
		y.fillMeans(p.Data, first, law, v, x)
		for r := range count {
			row, observed := p.Data.RawRowView(r)[first:][:law.Len], law.observed
			if floats.Scale(-1, row); r < len(shifts) {
				continue
			}
			if outcomes != nil && i == len(y.noise.laws)-1 {
				observed = outcomes[r-len(shifts)]
			}
			floats.Add(row, observed)
		}
		first += law.Len
	}
	for _, f := range y.functionals {
		p.Functionals = append(p.Functionals, f.Linear)
	}
	if p.Model = lines; len(lines) == 1 {
		p.Model = lines[0]
	}
	return p, nil
}

// fillMeans writes a law's mean, less any part of the field, to the columns from first on: its
// slope in each shift, and then its value without them.
func (y *system) fillMeans(dst *mat.Dense, first int, law gaussian, v *model.Evaluator, x []float64) {
	rows, _ := dst.Dims()
	shifts := y.scalarsOf(y.shifts)
	for r := range rows {
		values := v.Value(law.mean, x)
		if r < len(shifts) {
			direction := make([]float64, len(x))
			direction[shifts[r].index] = 1
			values = v.Push(law.mean, x, direction)
		}
		for i := range law.Len {
			dst.Set(r, first+i, values[min(i, len(values)-1)])
		}
	}
}

// stretched repeats an operator of one row.
func stretched(a operator.Linear, rows int) operator.Linear {
	if own, _ := a.Dims(); own == rows {
		return a
	}
	return operator.Multiply(operator.Select{Index: make([]int, rows), Cols: 1}, a)
}
