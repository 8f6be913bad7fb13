package analysis

import (
	"slices"
	"strings"
	"sync"

	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

const bindingName = "binding"

// bindingAnalysis finds what each constraint does to each end of each range.
var bindingAnalysis = analysis{
	name:  bindingName,
	asked: func(s *study.Study) bool { return s.Binding.Listed },
	check: func(*instance) error { return nil },
	summary: func(*study.Study) string {
		return "Then which constraints hold each bound, with further tasks that leave each one out and move the limits that matter."
	},
	follow:     followBinding,
	newFinding: func() finding { return new(bindingFinding) },
	fields:     bindingFields,
}

// switchedOn returns the constraints that are on.
func switchedOn(s *study.Study) []study.Constraint {
	return slices.DeleteFunc(slices.Clone(s.Constraints), func(c study.Constraint) bool { return c.Off })
}

type bindingPlanner struct {
	study *study.Study
	on    []study.Constraint
	// changes holds a template for each quantity.
	changes []*template
	// offPlans holds the plans of the ranges that --off would give.
	offPlans map[leftOut]planner
	shared   blobs
	// parsed is the study with only its constraints.
	parsed func() (*model.Parsed, error)
}

type leftOut struct{ quantity, constraint int }

func followBinding(s *study.Study, shared blobs) sequel {
	p := &bindingPlanner{study: s, on: switchedOn(s), offPlans: map[leftOut]planner{}, shared: shared}
	for i := range s.Quantities {
		p.changes = append(p.changes, shared.newTemplate(changeKind, "", rangeStudy(s, i)))
	}
	bare := *s
	if bare.Constraints = p.on; ExternalModels(s) == nil { // the rest may say how many outputs one has
		bare.Likelihood, bare.Quantities, bare.NextExperiment = nil, nil, study.NextExperiment{}
	}
	p.parsed = sync.OnceValues(func() (*model.Parsed, error) { return model.Parse(&bare) })
	return p.follow
}

func (p *bindingPlanner) follow(l *ledger) (finding, error) {
	switch {
	case l.bounds == nil:
		return nil, nil
	case l.elements != nil:
		return p.followElements(l)
	}
	parsed, err := p.parsed()
	if err != nil {
		return nil, err
	}
	m, err := parsed.CompileAt(l.at)
	if err != nil {
		return nil, err
	}
	limits, err := insight.Limits(m)
	if err != nil {
		return nil, err
	}
	found := &bindingFinding{}
	for quantity := range l.bounds.Ranges {
		r := &l.bounds.Ranges[quantity]
		solve, now := changeSolver(l, p.changes[quantity], r, len(p.study.Scalars())), r.now(p.study)
		now.Slack = slackAt(m, r)
		effects := insight.Binding(now, limits, func(c insight.Change) insight.Range {
			// With a threshold left in the class, --off would move it.
			i := strings.IndexByte(c.Off, '1')
			if c.Kind == insight.Without && c.Only == robust.BothSides && (r.LogThreshold == nil || !plausibleWithout(m, i)) {
				return p.off(l, leftOut{quantity, i})
			}
			return solve(c)
		})
		found.Quantities = append(found.Quantities, quantityBinding{Now: now, Effects: effects})
	}
	return found, nil
}

func (p *bindingPlanner) followElements(l *ledger) (finding, error) {
	limits, err := l.elements.divided.Limits(l.at)
	if err != nil {
		return nil, err
	}
	found := &bindingFinding{}
	for quantity := range l.bounds.Ranges {
		now := l.bounds.now(p.study, quantity)
		found.Quantities = append(found.Quantities, quantityBinding{now, insight.Binding(now, limits, l.elements.solver(l, quantity)), l.bounds.Bands[quantity] != nil})
	}
	return found, nil
}

// slackAt is [insight.Slack] for a stored range, whose atoms lack any hidden variables.
func slackAt(m *model.Model, r *quantityRange) string {
	list, err := constraints.Read(m)
	scalars := len(m.Study.Scalars())
	if err != nil || len(m.Graph.Domain()) != scalars {
		return ""
	}
	var witnesses [2][]robust.Atom
	for side, e := range [2]*end{&r.Lower, &r.Upper} {
		for atom := range slices.Chunk(e.Atoms.values(), 1+scalars) {
			witnesses[side] = append(witnesses[side], robust.Atom{Weight: atom[0], At: atom[1:]})
		}
	}
	return insight.Slack(m.Graph, list, witnesses)
}

func plausibleWithout(m *model.Model, constraint int) bool {
	list, err := constraints.Read(m)
	return err != nil || constraints.Of(slices.Delete(list, constraint, constraint+1)).Plausible > 0
}

// off asks for a range by the very tasks that the study would have with one
// constraint switched off.
func (p *bindingPlanner) off(l *ledger, out leftOut) insight.Range {
	return askRange(l, out, func() request[insight.Range] {
		plan := p.offPlan(out)
		all := plan.templates()
		templates := slices.DeleteFunc(slices.Clone(all), func(t *template) bool { return t.kind == referenceKind })
		return request[insight.Range]{
			count: len(templates),
			tasks: func() (tasks []job.Task) {
				for _, t := range templates {
					tasks = append(tasks, t.task(l.at))
				}
				return tasks
			},
			read: func(results [][]byte) (insight.Range, error) {
				if i := slices.IndexFunc(results, isFault); i >= 0 {
					return faultRange(results[i])
				}
				padded := make([][]byte, len(all)) // the reference comes last
				copy(padded, results)
				found, conflict, err := plan.merge(padded)
				if conflict != nil || err != nil {
					return insight.Infeasible(), err
				}
				return found.(*boundsFinding).Ranges[0].now(p.study), nil
			},
		}
	})
}

func (p *bindingPlanner) offPlan(out leftOut) planner {
	if p.offPlans[out] == nil {
		s := *p.study
		s.Quantities, s.Constraints = s.Quantities[out.quantity:][:1], slices.Clone(s.Constraints)
		s.Binding, s.NextExperiment = study.Binding{}, study.NextExperiment{}
		s.Constraints[slices.Index(s.Constraints, p.on[out.constraint])].Off = true
		p.offPlans[out] = planBounds(&s, p.shared)
	}
	return p.offPlans[out]
}
