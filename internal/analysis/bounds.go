package analysis

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

const (
	boundsName    = "bounds"
	rangeKind     = "range"
	referenceKind = "reference"
)

// bounds finds the range of each quantity over the priors that meet the
// constraints, with a task for each, and their reference values with one more.
var bounds = analysis{
	name: boundsName,
	// Its check refuses a study whose default analysis is another.
	asked:      func(*study.Study) bool { return true },
	check:      constraints.Check,
	summary:    boundsSummary,
	plan:       planBounds,
	solvers:    map[string]solver{rangeKind: beginRange, referenceKind: beginReference},
	newFinding: func() finding { return new(boundsFinding) },
	fields:     boundsFields,
}

func boundsSummary(s *study.Study) string {
	var on, off []string
	for _, constraint := range s.Constraints {
		if constraint.Off {
			off = append(off, constraint.Name)
		} else {
			on = append(on, constraint.Name)
		}
	}
	text := "Posterior bounds"
	if len(s.Likelihood) == 0 {
		text = "Prior bounds (there is no likelihood)"
	}
	text += " over every prior on " + render.List(unknownNames(s))
	if len(on) > 0 {
		text += " that meets " + render.List(on)
	}
	if len(off) > 0 {
		return fmt.Sprintf("%s, with %s switched off.", text, render.List(off))
	}
	return text + "."
}

func unknownNames(s *study.Study) []string {
	names := make([]string, len(s.Unknowns))
	for i, unknown := range s.Unknowns {
		names[i] = unknown.Name
	}
	return names
}

type boundsPlanner struct {
	study *study.Study
	// names holds the constraints that are on. A task knows them by their index.
	names []string
	// tasks has a range for each quantity and then, if there is a prior, the reference.
	tasks []*template
}

func planBounds(s *study.Study) planner {
	p := &boundsPlanner{study: s}
	var all []study.Constraint
	for _, constraint := range s.Constraints {
		if constraint.Off {
			continue
		}
		p.names = append(p.names, constraint.Name)
		all = append(all, study.Constraint{Entry: numbered(len(all), constraint.Text)})
	}

	needed, shared := *s, columnBlobs{}
	needed.Prior, needed.Constraints = nil, all
	needed.Bounds = study.Bounds{Tolerance: s.Bounds.Tolerance, Budget: s.Bounds.Budget}
	var quantities []study.Entry
	for i, quantity := range s.Quantities {
		quantities = append(quantities, numbered(i, quantity.Text))
		needed.Quantities = []study.Entry{numbered(0, quantity.Text)}
		p.tasks = append(p.tasks, shared.newTemplate(rangeKind, fmt.Sprintf("the range of %s = %s", quantity.Name, quantity.Text), needed))
	}
	if len(s.Prior) > 0 {
		needed.Prior, needed.Constraints, needed.Quantities = s.Prior, onSupport(needed), quantities
		needed.Bounds, needed.Seed = study.Bounds{}, 0
		p.tasks = append(p.tasks, shared.newTemplate(referenceKind, "the reference values, under the study's prior", needed))
	}
	return p
}

// onSupport returns the constraints of s that restrict the support, and any
// that cannot be read.
func onSupport(s study.Study) []study.Constraint {
	s.Likelihood, s.Prior, s.Quantities = nil, nil, nil
	m, err := model.Compile(&s)
	if err != nil {
		return s.Constraints
	}
	var support []study.Constraint
	for _, written := range m.Constraints {
		if c, err := constraints.ReadOne(m, written); err != nil || constraints.Of([]constraints.Constraint{c}).Support != nil {
			support = append(support, study.Constraint{Entry: numbered(len(support), written.Text)})
		}
	}
	return support
}

func numbered(index int, text string) study.Entry {
	return study.Entry{Name: strconv.Itoa(index), Text: text}
}

func (p *boundsPlanner) templates() []*template { return p.tasks }

func (p *boundsPlanner) merge(results [][]byte) (finding, *Conflict, error) {
	found := &boundsFinding{Ranges: make([]quantityRange, len(p.study.Quantities))}
	var conflict *Conflict
	feasible := false
	for i := range found.Ranges {
		result := rangeResult{Range: emptyRange()}
		if results[i] != nil {
			if err := cbor.Unmarshal(results[i], &result); err != nil {
				return nil, nil, err
			}
		}
		found.Ranges[i] = result.Range
		feasible = feasible || len(result.Range.Lower.Atoms)+len(result.Range.Upper.Atoms) > 0
		if result.Conflict != nil && (conflict == nil || result.Conflict.Proven && !conflict.Proven) {
			conflict = result.Conflict
		}
	}
	// One quantity's witness refutes another's failure to find any prior.
	if conflict != nil && (conflict.Proven || !feasible) {
		return nil, p.named(conflict), nil
	}
	if last := results[len(results)-1]; len(p.study.Prior) > 0 && last != nil {
		if err := cbor.Unmarshal(last, &found.References); err != nil {
			return nil, nil, err
		}
	}
	return found, nil, nil
}

// named gives the constraints of a task's conflict their names in the study.
func (p *boundsPlanner) named(conflict *Conflict) *Conflict {
	named := &Conflict{Proven: conflict.Proven}
	for i, name := range p.names {
		if slices.Contains(conflict.Names, strconv.Itoa(i)) {
			named.Names = append(named.Names, name)
		}
	}
	slices.Sort(named.Names)
	return named
}

// warm starts each range from the points of the earlier search for the quantity of that name.
func (p *boundsPlanner) warm(tasks []job.Task, earlier *study.Study, found finding) {
	columns, earlierNames := make([]int, len(p.study.Unknowns)), unknownNames(earlier)
	for i, unknown := range p.study.Unknowns {
		if columns[i] = slices.Index(earlierNames, unknown.Name); columns[i] < 0 {
			return
		}
	}
	for i, quantity := range p.study.Quantities {
		j := slices.IndexFunc(earlier.Quantities, func(e study.Entry) bool { return e.Name == quantity.Name })
		if j < 0 {
			continue
		}
		var start packed
		for point := range slices.Chunk(found.(*boundsFinding).Ranges[j].Points.values(), len(earlierNames)) {
			for _, column := range columns {
				start = start.add(point[column])
			}
		}
		tasks[i].Start = start
	}
}
