package analysis

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// rangeResult is the result of a task that bounds one quantity.
type rangeResult struct {
	Range    quantityRange `cbor:"1,keyasint"`
	Conflict *Conflict     `cbor:"2,keyasint,omitempty"`
}

// quantityRange is the stored form of a [robust.Range].
type quantityRange struct {
	Lower           end     `cbor:"1,keyasint"`
	Upper           end     `cbor:"2,keyasint"`
	BestLogEvidence float64 `cbor:"3,keyasint"`
	// Points holds the coordinates of the search's points, one after another, for a warm start.
	Points packed `cbor:"4,keyasint,omitempty"`
	// LogThreshold is the least log evidence of a plausible prior, if that is a constraint.
	LogThreshold *float64 `cbor:"5,keyasint,omitempty"`
}

// end is the stored form of a [robust.Bound].
type end struct {
	Value       float64       `cbor:"1,keyasint"`
	Outer       float64       `cbor:"2,keyasint"`
	Status      robust.Status `cbor:"3,keyasint"`
	LogEvidence float64       `cbor:"4,keyasint"`
	// Atoms holds the weight and then the coordinates of each atom of the witness.
	Atoms packed `cbor:"5,keyasint,omitempty"`
	// Description stands in place of the atoms of a witness that is not discrete.
	Description *description `cbor:"6,keyasint,omitempty"`
}

// description is the stored form of a [robust.Description].
type description struct {
	Text    string             `cbor:"1,keyasint"`
	Base    float64            `cbor:"2,keyasint"`
	Atoms   packed             `cbor:"3,keyasint,omitempty"`
	Raised  [][2]float64       `cbor:"4,keyasint,omitempty"`
	Numbers map[string]float64 `cbor:"5,keyasint,omitempty"`
}

func (e *end) hasWitness() bool { return len(e.Atoms) > 0 || e.Description != nil }

func (e *end) bound() robust.Bound {
	return robust.Bound{Value: e.Value, Outer: e.Outer, Status: e.Status, LogEvidence: e.LogEvidence}
}

func emptyRange() quantityRange {
	none := end{Value: math.NaN(), Outer: math.NaN(), Status: robust.Searching, LogEvidence: math.NaN()}
	return quantityRange{Lower: none, Upper: none, BestLogEvidence: math.NaN()}
}

// storedEnd takes a function that gives the unknowns at a point of the search.
func storedEnd(scalars func([]float64) []float64, bound robust.Bound) end {
	pack := func(atoms []robust.Atom) (p packed) {
		for _, atom := range atoms {
			p = p.add(atom.Weight).add(scalars(atom.At)...)
		}
		return p
	}
	e := end{Value: bound.Value, Outer: bound.Outer, Status: bound.Status, LogEvidence: bound.LogEvidence, Atoms: pack(bound.Witness)}
	if d := bound.Description; d != nil {
		e.Description = &description{d.Text, d.Base, pack(d.Atoms), d.Raised, d.Numbers}
	}
	return e
}

// joinParts returns the result of a range from those of its parts. An unfinished
// part's is nil, or its best so far.
func joinParts(encoded [][]byte, tolerance float64) (rangeResult, error) {
	parts := make([]rangeResult, len(encoded))
	for i := range parts {
		if parts[i].Range = emptyRange(); encoded[i] != nil {
			if err := cbor.Unmarshal(encoded[i], &parts[i]); err != nil {
				return rangeResult{}, err
			}
		}
	}
	// A conflict stands if it is proven, or if no part has found a prior.
	whole := parts[0]
	if len(parts) == 1 || whole.Conflict != nil && (whole.Conflict.Proven || !slices.ContainsFunc(parts, func(p rangeResult) bool { return p.Conflict == nil })) {
		return whole, nil
	}
	parts, whole.Conflict = slices.DeleteFunc(parts, func(p rangeResult) bool { return p.Conflict != nil }), nil
	for _, side := range sides {
		found := make([]robust.Bound, len(parts))
		for i := range parts {
			found[i] = side.of(&parts[i].Range).bound()
		}
		joined, best := bounds.Combine(found, side.direction, cmp.Or(tolerance, robust.DefaultTolerance))
		e := side.of(&whole.Range)
		*e = *side.of(&parts[best].Range)
		if e.Outer, e.Status = joined.Outer, joined.Status; !(whole.Range.BestLogEvidence >= e.LogEvidence) {
			whole.Range.BestLogEvidence = e.LogEvidence
		}
	}
	return whole, nil
}

// verdict judges from the results of a point's ranges whether it is infeasible.
type verdict struct {
	found    *Conflict
	feasible bool
}

func (v *verdict) weigh(result rangeResult) quantityRange {
	v.feasible = v.feasible || result.Range.Lower.hasWitness() || result.Range.Upper.hasWitness()
	if result.Conflict != nil && (v.found == nil || result.Conflict.Proven && !v.found.Proven) {
		v.found = result.Conflict
	}
	return result.Range
}

// conflict returns any that stands. One range's witness refutes another's failure to find any prior.
func (v *verdict) conflict() *Conflict {
	if v.found != nil && (v.found.Proven || !v.feasible) {
		return v.found
	}
	return nil
}

// rangeRun implements [job.Run] with a search.
type rangeRun struct {
	model  *model.Model
	search blackbox.Solver
	// noEvidence records that the search ended with [robust.ErrNoEvidence].
	noEvidence bool
}

// rangeSolver returns the solver of one of the parts of a range.
func rangeSolver(part, parts int) solver {
	return func(m *model.Model, surveys *blackbox.Surveys, start, checkpoint []byte) (job.Run, error) {
		question, options, err := bounds.FromModel(m, 0)
		if err != nil {
			return nil, err
		}
		options.Part, options.Parts = part, parts
		if len(start) > 0 {
			options.Start = slices.Collect(slices.Chunk(packed(start).values(), len(m.Study.Scalars())))
		}
		search, err := surveys.NewSolver(m, question, options)
		if err == nil && len(checkpoint) > 0 {
			err = search.UnmarshalBinary(checkpoint)
		}
		return &rangeRun{model: m, search: search}, err
	}
}

func conflictResult(conflict *Conflict) rangeResult {
	result := rangeResult{Range: emptyRange(), Conflict: conflict}
	result.Range.Lower.Status, result.Range.Upper.Status = robust.Stopped, robust.Stopped
	return result
}

func (r *rangeRun) Step(context.Context) (bool, error) {
	done, err := r.search.Step()
	if _, undefined := errors.AsType[*formula.UndefinedError](err); err == nil || undefined || r.model.Err() != nil {
		return done, err
	}
	if r.noEvidence = errors.Is(err, robust.ErrNoEvidence); r.noEvidence {
		return true, nil
	}
	if _, placed := errors.AsType[*study.Error](err); placed {
		return true, err
	}
	// A search is a function of the study alone, so whatever else ends it is the study's fault.
	return true, r.model.Study.Place.Errorf("%v", err)
}

func (r *rangeRun) Result() ([]byte, error) {
	if r.noEvidence {
		return encode(conflictResult(&Conflict{})), nil
	}
	return encode(storedRange(r.search, r.model.ScalarsAt)), nil
}

func storedRange(search blackbox.Solver, scalars func([]float64) []float64) rangeResult {
	found := search.Answer()
	if found.Conflict != nil {
		return conflictResult(&Conflict{Names: found.Conflict.Names, Proven: found.Conflict.Proven})
	}
	stored := quantityRange{Lower: storedEnd(scalars, found.Lower), Upper: storedEnd(scalars, found.Upper), BestLogEvidence: found.BestLogEvidence}
	if !math.IsNaN(found.LogThreshold) {
		stored.LogThreshold = &found.LogThreshold
	}
	for _, point := range search.Points() {
		stored.Points = stored.Points.add(scalars(point)...)
	}
	return rangeResult{Range: stored}
}

func (r *rangeRun) Checkpoint() ([]byte, error) { return r.search.MarshalBinary() }
func (r *rangeRun) Progress() float64           { return r.search.Progress() }
func (r *rangeRun) Evaluations() int64          { return r.search.Result().Evaluations }
