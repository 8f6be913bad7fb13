package analysis

import (
	"context"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Conflict is a smallest set of constraints that no prior meets together.
type Conflict struct {
	// Names is sorted.
	Names  []string `cbor:"1,keyasint"`
	Proven bool     `cbor:"2,keyasint,omitempty"`
}

// Error says which constraints clash and whether that is proven.
func (c *Conflict) Error() string {
	var subject string
	switch len(c.Names) {
	case 0:
		subject = "meets the constraints and gives the data a chance"
	case 1:
		subject = "meets the constraint " + render.List(c.Names)
	default:
		subject = "meets the constraints " + render.List(c.Names) + " together"
	}
	if c.Proven {
		return "no prior " + subject + " (proven)"
	}
	return "the search found no prior that " + subject + " (not proven)"
}

// askProof returns the [*Conflict] of some support constraints that a search could not meet, once a
// proof has been tried. Until then it returns nil.
func askProof(l *ledger, t *template, names []string) error {
	reply := proofOperation.ask(l, t, names)
	proven, err := reply.value()
	if err != nil || !reply.done {
		return err
	}
	return &Conflict{Names: names, Proven: proven}
}

// proofOperation asks the solver of bounds whether any prior meets the named constraints. A study that
// this cannot take, such as one with a long vector, has no proof.
var proofOperation = newStep("conflict.prove", func(ctx context.Context, w *workspace, names []string) (proven bool, _ error) {
	const mostSteps = 200
	s := w.Study
	bare := &study.Study{
		Unknowns: s.Unknowns, Data: s.Data, Defines: s.Defines, Models: s.Models, Sweep: s.Sweep, Seed: s.Seed,
		Constraints: slices.DeleteFunc(slices.Clone(s.Constraints), func(c study.Constraint) bool { return !slices.Contains(names, c.Name) }),
		Quantities:  []study.Entry{{Name: "evidence", Text: "evidence"}},
	}
	search, err := searchOf(bare, w.at)
	for step, done := 0, false; err == nil && ctx.Err() == nil && !done && step < mostSteps; step++ {
		done, err = search.Step()
	}
	if err == nil {
		found := search.Answer().Conflict
		proven = found != nil && found.Proven
	}
	return proven, ctx.Err()
})

func searchOf(s *study.Study, at []float64) (*bounds.Search, error) {
	parsed, err := model.Parse(s)
	if err != nil {
		return nil, err
	}
	m, err := parsed.CompileAt(at)
	if err != nil {
		return nil, err
	}
	question, options, err := bounds.FromModel(m, 0)
	if err != nil {
		return nil, err
	}
	return bounds.NewSearch(question, options)
}
