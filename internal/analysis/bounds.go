package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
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

// boundsAnalysis finds the range of each quantity over the priors that meet the
// constraints, with a task for each, and their reference values with one more.
var boundsAnalysis = analysis{
	name:       boundsName,
	asked:      func(s *study.Study) bool { return s.Bounds.Listed || s.Binding.Listed || s.NextExperiment.Listed },
	check:      checkDivided,
	summary:    boundsSummary,
	plan:       planScalars,
	follow:     followBounds,
	solvers:    boundsSolvers(),
	newFinding: func() finding { return new(boundsFinding) },
	fields:     boundsFields,
}

// rangeParts is how many tasks share the starts of a search that has many.
const rangeParts = 4

func partKind(part int) string { return fmt.Sprintf("%s-%d", rangeKind, part) }

func boundsSolvers() map[string]solver {
	solvers := map[string]solver{rangeKind: rangeSolver(0, 1), referenceKind: beginReference}
	for part := range rangeParts {
		solvers[partKind(part)] = rangeSolver(part, rangeParts)
	}
	return solvers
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
	over := overNames(s)
	text += " over every prior on " + render.List(over)
	if len(on) > 0 {
		text += " that meets " + render.List(on)
	}
	if len(off) > 0 {
		text += fmt.Sprintf(", with %s switched off", render.List(off))
	}
	if kept := keptNames(s, over); len(kept) > 0 {
		text += fmt.Sprintf(". The study's own prior is kept for %s", render.List(kept))
	}
	if ExternalModels(s) != nil {
		text += ". An external model is known only where it was called, so a feature narrower than those calls' spacing can be missed"
	}
	return text + "."
}

// keptNames returns the scalars that keep their prior, and a vector that wholly does by its own name.
func keptNames(s *study.Study, over []string) (kept []string) {
	for _, u := range s.Unknowns {
		var names []string
		for i := range max(u.Size, 1) {
			if name := u.ElementName(i); !slices.Contains(over, name) {
				names = append(names, name)
			}
		}
		if len(names) == max(u.Size, 1) {
			names = []string{u.Name}
		}
		kept = append(kept, names...)
	}
	return kept
}

func unknownNames(s *study.Study) []string {
	var names []string
	for _, unknown := range s.Scalars() {
		names = append(names, unknown.Name)
	}
	return names
}

func checkDivided(in *instance) error {
	switch divided, err := in.divided(); {
	case err != nil:
		return err
	case divided != nil:
		return divided.Check()
	}
	return onModel(checkBounds)(in)
}

// checkBounds also refuses constraints that no solver takes together.
func checkBounds(m *model.Model) error {
	if err := constraints.Check(m); err != nil {
		return err
	}
	_, _, err := bounds.FromModel(m, 0)
	return cmp.Or(err, blackbox.Check(m))
}

// overNames returns the scalars whose prior varies.
func overNames(s *study.Study) []string {
	if len(s.Prior) > 0 {
		if parsed, err := model.Parse(s); err == nil {
			return constraints.Over(parsed)
		}
	}
	return unknownNames(s)
}

type boundsPlanner struct {
	study *study.Study
	// names holds the constraints that are on. A task knows them by their index.
	names []string
	// tasks has the parts of each quantity's range and then, if there is a prior, the reference.
	tasks []*template
	// firsts holds where each quantity's parts begin, and where the last ones end.
	firsts []int
}

// planScalars returns nil for a study that an [elementPlan] must lead.
func planScalars(s *study.Study, shared blobs) planner {
	if divideStudy(s) != nil {
		return nil
	}
	return planBounds(s, shared)
}

func planBounds(s *study.Study, shared blobs) planner {
	p := &boundsPlanner{study: s, firsts: []int{0}}
	for _, constraint := range s.Constraints {
		if !constraint.Off {
			p.names = append(p.names, constraint.Name)
		}
	}
	var needed study.Study
	var quantities []study.Entry
	for i, quantity := range s.Quantities {
		quantities, needed = append(quantities, numbered(i, quantity.Text)), rangeStudy(s, i)
		purpose := fmt.Sprintf("the range of %s = %s", quantity.Name, quantity.Text)
		if !inParts(needed) {
			p.tasks = append(p.tasks, shared.newTemplate(rangeKind, purpose, needed))
		} else {
			for part := range rangeParts {
				p.tasks = append(p.tasks, shared.newTemplate(partKind(part), fmt.Sprintf("%s, from share %d of %d of the starts", purpose, part+1, rangeParts), needed))
			}
		}
		p.firsts = append(p.firsts, len(p.tasks))
	}
	if len(s.Prior) > 0 {
		needed.Prior, needed.Constraints, needed.Quantities = s.Prior, onSupport(needed), quantities
		needed.Bounds, needed.Seed = study.Bounds{}, 0
		p.tasks = append(p.tasks, shared.newTemplate(referenceKind, "the reference values, under the study's prior", needed))
	}
	return p
}

// rangeStudy returns s with only what the range of one quantity depends on.
func rangeStudy(s *study.Study, quantity int) study.Study {
	needed := withoutQuestions(s)
	needed.Constraints, needed.Quantities = nil, []study.Entry{numbered(0, s.Quantities[quantity].Text)}
	for i := range needed.Unknowns {
		needed.Unknowns[i].Start, needed.Unknowns[i].Starts = nil, nil
	}
	for _, constraint := range s.Constraints {
		if !constraint.Off {
			needed.Constraints = append(needed.Constraints, study.Constraint{Entry: numbered(len(needed.Constraints), constraint.Text)})
		}
	}
	needed.Bounds = study.Bounds{Tolerance: s.Bounds.Tolerance, Budget: s.Bounds.Budget, Over: overNames(s)}
	if len(needed.Bounds.Over) == len(s.Scalars()) {
		if class, ok := classOf(needed); len(s.Prior) == 0 || ok && class.Neighbourhoods == nil {
			needed.Prior, needed.Bounds.Over = nil, nil
		}
	}
	return needed
}

// withoutData compiles the constraints and quantities of s, which is quick however
// long its likelihood is.
func withoutData(s study.Study) (*model.Model, error) {
	s.Likelihood = nil
	return model.Compile(&s)
}

func classOf(s study.Study) (constraints.Class, bool) {
	m, err := withoutData(s)
	if err != nil {
		return constraints.Class{}, false
	}
	list, err := constraints.Read(m)
	return constraints.Of(list), err == nil
}

// inParts reports whether the search for a range study's quantity has starts to share out.
// One that calls an external model has not, since each share would refine its own emulator.
func inParts(s study.Study) bool {
	m, err := withoutData(s)
	if err != nil || ExternalModels(&s) != nil {
		return false
	}
	question, _, err := bounds.FromModel(m, 0)
	return err == nil && bounds.HasParts(question)
}

// onSupport returns the constraints of s that restrict the support, and any
// that cannot be read.
func onSupport(s study.Study) []study.Constraint {
	s.Prior, s.Quantities, s.Bounds.Over = nil, nil, nil
	m, err := withoutData(s)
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
	var verdict verdict
	for i := range found.Ranges {
		result, err := joinParts(results[p.firsts[i]:p.firsts[i+1]], p.study.Bounds.Tolerance)
		if err != nil {
			return nil, nil, err
		}
		found.Ranges[i] = verdict.weigh(result)
	}
	if conflict := verdict.conflict(); conflict != nil {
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
	names, earlierNames := unknownNames(p.study), unknownNames(found.(*boundsFinding).searched(earlier))
	columns := make([]int, len(names))
	for i, name := range names {
		if columns[i] = slices.Index(earlierNames, name); columns[i] < 0 {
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
		tasks[p.firsts[i]].Start = start
	}
}
