package analysis

import (
	"fmt"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

const experimentName = "next_experiment"

// experimentAnalysis ranks candidate experiments by the widest range that each may leave.
var experimentAnalysis = analysis{
	name:  experimentName,
	asked: func(s *study.Study) bool { return s.NextExperiment.Listed },
	check: func(in *instance) error {
		if divided, err := in.divided(); divided != nil || err != nil {
			return err // a divided study is checked with its bounds
		}
		return onModel(func(m *model.Model) error { return insight.Check(m, m.Study.NextQuantity()) })(in)
	},
	summary: func(s *study.Study) string {
		return fmt.Sprintf("Then how far each of %s would narrow %s, with further tasks for its outcomes.",
			render.Count(len(s.NextExperiment.Candidates), "candidate"), render.Safe(s.Quantities[s.NextQuantity()].Name))
	},
	follow:     followExperiment,
	newFinding: func() finding { return new(experimentFinding) },
	fields:     experimentFields,
}

func followExperiment(s *study.Study, shared blobs) sequel {
	var templates []*template
	needed := rangeStudy(s, s.NextQuantity())
	needed.Prior, needed.Bounds.Over = s.Prior, overNames(s) // the prior predicts observations
	for _, candidate := range s.NextExperiment.Candidates {
		needed.NextExperiment = study.NextExperiment{Listed: true, Candidates: []study.Entry{{Name: "candidate", Text: candidate.Text}}}
		templates = append(templates, shared.newTemplate(changeKind, "", needed))
	}
	return func(l *ledger) (finding, error) {
		if l.bounds == nil {
			return nil, nil
		}
		quantity := s.NextQuantity()
		found := &experimentFinding{Now: l.bounds.now(s, quantity), Band: l.bounds.Bands[quantity] != nil, Prospects: make([]insight.Prospect, len(templates))}
		if l.elements != nil {
			return found, l.elements.weigh(l, found)
		}
		for i, t := range templates {
			found.Prospects[i] = insight.Experiment(found.Now, 0, changeSolver(l, t, &l.bounds.Ranges[quantity], len(s.Scalars())))
		}
		return found, nil
	}
}

// weigh finds the prospects of a study with a field or a band. Vectors that may be the best get more
// draws, unless each would cost a band.
func (p *elementPlan) weigh(l *ledger, found *experimentFinding) (err error) {
	quantity := p.study.NextQuantity()
	size, _ := p.divided.Shape(quantity)
	for i := range found.Prospects {
		if !p.divided.IsVector(i) {
			found.Prospects[i] = insight.Experiment(found.Now, i, p.solver(l, quantity))
		} else if found.Prospects[i], err = p.draw(l, i, insight.Draws(size)); err != nil {
			return err
		}
	}
	if size > 1 {
		return nil
	}
	for _, i := range insight.Close(found.Prospects) {
		if found.Prospects[i], err = p.draw(l, i, insight.CloseDraws); err != nil {
			return err
		}
	}
	return nil
}

// draw returns the prospect of a candidate that observes a vector.
func (p *elementPlan) draw(l *ledger, candidate, draws int) (insight.Prospect, error) {
	bulk, _, _ := p.reduction(l)
	reply := reduceOperation.ask(l, p.asking, reduceRequest{Fields: p.divided.Fields, Candidate: candidate, Draws: draws}, bulk...)
	after, err := reply.value()
	if !reply.done || err != nil {
		return insight.Prospect{Possible: insight.Pending(), Pending: true}, err
	}
	return insight.Drawn(candidate, draws, p.solver(l, p.study.NextQuantity(), after)), nil
}
