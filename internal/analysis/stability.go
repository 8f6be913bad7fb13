package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/stability"
	"github.com/bip/bip/pkg/study"
)

const stabilityName = "stability"

var stabilityAnalysis = analysis{
	name:  stabilityName,
	asked: func(s *study.Study) bool { return s.Stability.Listed },
	check: checkStability,
	summary: func(s *study.Study) string {
		if variants := len(s.Stability.Against); variants > 0 {
			return fmt.Sprintf("How far the posterior moves with the data, and under %s.", render.Count(variants, "variant"))
		}
		return "How far the posterior moves with the data."
	},
	follow:     followStability,
	newFinding: func() finding { return new(stabilityFinding) },
	fields:     stabilityFields,
}

func checkStability(in *instance) error {
	base, err := in.joint()
	if err == nil {
		err = posterior.Check(base, posterior.Options{})
	}
	for _, variant := range in.Study.Stability.Against {
		if err != nil {
			break
		}
		err = blame(variant, checkVariant(base, variant, in.at))
	}
	return err
}

func checkVariant(base *model.Joint, variant study.Variant, at []float64) error {
	s, fault := base.Study.Varied(variant)
	if fault != nil {
		return fault
	}
	parsed, err := model.Parse(s)
	if err != nil {
		return err
	}
	j, err := parsed.Joint(at)
	if err != nil {
		return err
	}
	if fault := stability.Comparable(base, j); fault != nil {
		return fault
	}
	return posterior.Check(j, posterior.Options{})
}

func blame(variant study.Variant, err error) error {
	if fault, ok := errors.AsType[*study.Error](err); ok {
		return variant.Blame(fault)
	}
	return err
}

// stabilityDraws is the default for each posterior, unless it calls an external model.
const stabilityDraws = 20_000

type stabilityPlanner struct {
	base     *template
	variants []*template
	options  posterior.Options
}

func followStability(s *study.Study, shared blobs) sequel {
	p := &stabilityPlanner{base: shared.operations(jointStudy(s))}
	if p.options = (posterior.Options{Draws: s.Stability.Draws, Seed: s.Seed, Sampled: true}); ExternalModels(s) == nil {
		p.options.Draws = cmp.Or(p.options.Draws, stabilityDraws)
	}
	for _, variant := range s.Stability.Against {
		varied, fault := s.Varied(variant)
		if fault != nil {
			return func(*ledger) (finding, error) { return nil, fault }
		}
		p.variants = append(p.variants, shared.operations(jointStudy(varied)))
	}
	return p.follow
}

func (p *stabilityPlanner) follow(l *ledger) (_ finding, err error) {
	found := &stabilityFinding{Hellinger: make([]*stability.Measure, len(p.variants))}
	found.Lipschitz, err = p.measure(l, found, nil)
	for i := 0; i < len(p.variants) && err == nil; i++ {
		found.Hellinger[i], err = p.measure(l, found, p.variants[i])
	}
	return found, err
}

// measure returns the distance to a variant or, without one, the Lipschitz constant.
// It is nil until it is known. Draws are made only where there is no closed form.
func (p *stabilityPlanner) measure(l *ledger, found *stabilityFinding, variant *template) (*stability.Measure, error) {
	reply := stabilityOperation.askBeside(l, p.base, variant, nil)
	if exact, err := reply.value(); exact != nil || err != nil || !reply.done {
		return exact, err
	}
	var records []posterior.Record
	var draws []job.Hash
	ready := true
	for _, t := range slices.DeleteFunc([]*template{p.base, variant}, func(t *template) bool { return t == nil }) {
		crew := &posteriorCrew{ledger: l, bare: t, whole: t}
		report, err := posterior.Direct(crew, p.options, nil)
		if err != nil {
			return nil, proveConflict(l, t, err)
		}
		if ready = ready && !crew.waiting; ready {
			found.warn(report.Summary.Warnings)
			records = append(records, report.Record)
			for _, ref := range report.Record.Refs() {
				draws = append(draws, job.Hash(ref))
			}
		}
	}
	if !ready {
		return nil, nil
	}
	return stabilityOperation.askBeside(l, p.base, variant, records, draws...).value()
}

// stabilityOperation takes the records of the draws of each study, or none to try the closed form.
var stabilityOperation = newStep(stabilityName, func(ctx context.Context, w *workspace, records []posterior.Record) (*stability.Measure, error) {
	j, err := w.joint()
	if err != nil {
		return nil, err
	}
	details, err := readDraws(w, records)
	switch {
	case err != nil:
		return nil, err
	case w.beside == nil && records == nil:
		return stability.ExactLipschitz(ctx, j)
	case w.beside == nil:
		found, err := stability.Lipschitz(ctx, j, details[0])
		return &found, err
	}
	varied, err := w.beside.joint()
	if err != nil {
		return nil, err
	}
	if records == nil {
		return stability.ExactHellinger(ctx, j, varied)
	}
	found, err := stability.Hellinger(ctx, j, varied, details[0], details[1])
	return &found, err
})

// readDraws takes the task's bulk to hold what each record refers to, in order.
func readDraws(w *workspace, records []posterior.Record) ([]*summary.Detail, error) {
	details, bulk := make([]*summary.Detail, len(records)), w.bulk
	for i, record := range records {
		refs := record.Refs()
		var err error
		if details[i], err = record.Detail(func(ref posterior.Ref) ([]byte, error) { return bulk[slices.Index(refs, ref)], nil }); err != nil {
			return nil, err
		}
		bulk = bulk[len(refs):]
	}
	return details, nil
}
