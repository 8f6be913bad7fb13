package analysis

import (
	"cmp"
	"errors"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

const posteriorName = "posterior"

var posteriorAnalysis = analysis{
	name:       posteriorName,
	asked:      func(s *study.Study) bool { return s.Posterior.Listed },
	check:      checkPosterior,
	summary:    posteriorSummary,
	follow:     followPosterior,
	newFinding: func() finding { return new(posteriorFinding) },
	fields:     posteriorFields,
}

func checkPosterior(in *instance) error {
	j, err := in.joint()
	if err != nil {
		return err
	}
	return posterior.Check(j, posterior.OptionsOf(in.Study))
}

func posteriorSummary(s *study.Study) string {
	if method := cmp.Or(s.Posterior.Method, posterior.Auto); method != posterior.Auto {
		return "The posterior, by the method " + method + "."
	}
	return "The posterior, by a method that suits the study."
}

// posteriorFinding implements [finding].
type posteriorFinding struct {
	Report *posterior.Report `cbor:"1,keyasint"`
	// Subject stands for the joint density and the seed, on which the draws depend.
	Subject job.Hash `cbor:"2,keyasint"`
}

// posteriorAt returns a point's posterior, or nil.
func posteriorAt(p *Point) *posteriorFinding {
	if p == nil {
		return nil
	}
	found, _ := p.find(posteriorName).(*posteriorFinding)
	return found
}

// Posterior returns the summary of a point's posterior, or nil if it has none.
func (p *Point) Posterior() *summary.Summary {
	if found := posteriorAt(p); found != nil {
		return found.Report.Summary
	}
	return nil
}

// PosteriorDetail returns the draws or densities behind [Point.Posterior], given
// what reads the bulk of the point's answer. It is empty for a best result so far.
func (p *Point) PosteriorDetail(read func(job.Hash) ([]byte, error)) (*summary.Detail, error) {
	found := posteriorAt(p)
	if found == nil || p.Partial {
		return &summary.Detail{}, nil
	}
	return found.Report.Record.Detail(func(ref posterior.Ref) ([]byte, error) { return read(job.Hash(ref)) })
}

func followPosterior(s *study.Study, shared blobs) sequel {
	needed := jointStudy(s)
	bare := shared.operations(needed)
	needed.Quantities = s.Quantities
	whole := shared.operations(needed)
	return func(l *ledger) (finding, error) {
		found := &posteriorFinding{Subject: bare.task(l.at).ID(job.Hash{})}
		var earlier *posterior.Report
		if old := posteriorAt(l.earlier()); old != nil && old.Subject == found.Subject {
			earlier = old.Report
		}
		var err error
		if found.Report, err = posterior.Direct(&posteriorCrew{ledger: l, bare: bare, whole: whole}, posterior.OptionsOf(s), earlier); err != nil {
			return nil, proveConflict(l, bare, err)
		}
		if found.Report.Summary == nil {
			return nil, nil
		}
		if len(l.awaited) == 0 {
			for _, ref := range found.Report.Record.Refs() {
				l.attached[job.Hash(ref)] = true
			}
		}
		return found, nil
	}
}

// proveConflict returns an error of [posterior.Direct] as it is, or as [askProof] does if constraints clash.
func proveConflict(l *ledger, t *template, err error) error {
	if clash, ok := errors.AsType[*posterior.ConflictError](err); ok {
		return askProof(l, t, clash.Names)
	}
	return err
}

var posteriorOperation = newOperation(posteriorName, func(w *workspace, t posterior.Task) (stepper[posterior.Outcome], error) {
	j, err := w.joint()
	if err != nil {
		return nil, err
	}
	return posterior.Begin(&posterior.Workspace{
		Joint:  j,
		Inputs: w.bulk,
		Keep:   func(data []byte) posterior.Ref { return posterior.Ref(w.keep(data)) },
		Share:  func(key any, compute func() (any, error)) (any, error) { return remember(w, key, compute) },
	}, t)
})

// posteriorCrew implements [posterior.Crew] with a ledger. Tasks on the bare
// template have no quantities, so they serve a study that asks for others.
type posteriorCrew struct {
	*ledger
	bare, whole *template
	// waiting reports that some task that was asked for is not yet done.
	waiting bool
}

func (c *posteriorCrew) Ask(tasks ...posterior.Task) (outcomes []posterior.Outcome, done bool, _ error) {
	done = true
	for _, task := range tasks {
		t := c.bare
		if task.UsesQuantities() {
			t = c.whole
		}
		inputs := make([]job.Hash, len(task.Inputs))
		for i, ref := range task.Inputs {
			inputs[i] = job.Hash(ref)
		}
		reply := posteriorOperation.ask(c.ledger, t, task, inputs...)
		outcome, err := reply.value()
		if err != nil {
			return nil, false, err
		}
		outcomes, done = append(outcomes, outcome), done && reply.done
	}
	c.waiting = c.waiting || !done
	return outcomes, done, nil
}
