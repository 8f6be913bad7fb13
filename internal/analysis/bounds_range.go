package analysis

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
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
}

// end is the stored form of a [robust.Bound].
type end struct {
	Value       float64       `cbor:"1,keyasint"`
	Outer       float64       `cbor:"2,keyasint"`
	Status      robust.Status `cbor:"3,keyasint"`
	LogEvidence float64       `cbor:"4,keyasint"`
	// Atoms holds the weight and then the coordinates of each atom of the witness.
	Atoms packed `cbor:"5,keyasint,omitempty"`
}

func emptyRange() quantityRange {
	none := end{Value: math.NaN(), Outer: math.NaN(), Status: robust.Searching, LogEvidence: math.NaN()}
	return quantityRange{Lower: none, Upper: none, BestLogEvidence: math.NaN()}
}

func storedEnd(bound robust.Bound) end {
	e := end{Value: bound.Value, Outer: bound.Outer, Status: bound.Status, LogEvidence: bound.LogEvidence}
	for _, atom := range bound.Witness {
		e.Atoms = e.Atoms.add(atom.Weight).add(atom.At...)
	}
	return e
}

// rangeRun implements [job.Run] with a search.
type rangeRun struct {
	search *robust.Search
	// noEvidence records that the search ended with [robust.ErrNoEvidence].
	noEvidence bool
}

func beginRange(m *model.Model, start, checkpoint []byte) (job.Run, error) {
	list, err := constraints.Read(m)
	if err != nil {
		return nil, err
	}
	s := m.Study
	search, err := robust.NewSearch(
		robust.Problem{Graph: m.Graph, LogLikelihood: m.LogLikelihood, Quantity: m.Quantities[0].Node, Constraints: list},
		robust.Options{
			Tolerance: s.Bounds.Tolerance,
			Budget:    s.Bounds.Budget,
			Seed:      s.Seed,
			Start:     slices.Collect(slices.Chunk(packed(start).values(), len(s.Unknowns))),
		})
	if errors.Is(err, robust.ErrNoEvidence) {
		return settled(conflictResult(&Conflict{})), nil
	}
	if err == nil && len(checkpoint) > 0 {
		err = search.UnmarshalBinary(checkpoint)
	}
	return &rangeRun{search: search}, err
}

func conflictResult(conflict *Conflict) []byte {
	result := rangeResult{Range: emptyRange(), Conflict: conflict}
	result.Range.Lower.Status, result.Range.Upper.Status = robust.Stopped, robust.Stopped
	return encode(result)
}

func (r *rangeRun) Step(context.Context) (bool, error) {
	done, err := r.search.Step()
	if errors.Is(err, robust.ErrNoEvidence) {
		r.noEvidence = true
		return true, nil
	}
	return done, err
}

func (r *rangeRun) Result() ([]byte, error) {
	found := r.search.Result()
	switch {
	case r.noEvidence:
		return conflictResult(&Conflict{}), nil
	case found.Conflict != nil:
		return conflictResult(&Conflict{Names: found.Conflict.Names, Proven: found.Conflict.Proven}), nil
	}
	stored := quantityRange{Lower: storedEnd(found.Lower), Upper: storedEnd(found.Upper), BestLogEvidence: found.BestLogEvidence}
	for _, point := range r.search.Points() {
		stored.Points = stored.Points.add(point...)
	}
	return encode(rangeResult{Range: stored}), nil
}

func (r *rangeRun) Checkpoint() ([]byte, error) { return r.search.MarshalBinary() }
func (r *rangeRun) Progress() float64           { return r.search.Progress() }
func (r *rangeRun) Evaluations() int64          { return r.search.Result().Evaluations }
