package analysis

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// template makes one task for each point of a sweep.
//
// A task is found again by its content, so it holds only what its result depends
// on. Its problem is a study cut down to that, in which every number under data
// has become an axis of the sweep, and its input is the value of each such axis.
// A point of a sweep is thus the same task as a study written for that point.
//
// Each long list of numbers is a blob of its own, so a matrix reaches a worker once,
// whatever else differs between the tasks and the studies that use it.
type template struct {
	kind string
	// purpose says what the task finds.
	purpose string
	problem *job.Blob
	lists   []*job.Blob
	inputs  []input
}

// problemSpec is the problem of a template.
type problemSpec struct {
	// Head is the study without its long lists, and Lists holds the hashes of those.
	Head  []byte     `cbor:"1,keyasint"`
	Lists []job.Hash `cbor:"2,keyasint,omitempty"`
}

// withoutQuestions returns s with no quantities and no analyses.
func withoutQuestions(s *study.Study) study.Study {
	return study.Study{
		Unknowns: slices.Clone(s.Unknowns), Data: s.Data, Defines: s.Defines, Models: s.Models, Likelihood: s.Likelihood,
		Prior: s.Prior, Constraints: s.Constraints, Sweep: s.Sweep, Seed: s.Seed,
	}
}

// jointStudy returns s with only what its joint density depends on, and its seed. Add
// the quantities and options that an operation needs, and pass it to [blobs.operations].
func jointStudy(s *study.Study) study.Study {
	needed := withoutQuestions(s)
	needed.Constraints = nil
	if parsed, err := model.Parse(s); err == nil {
		for i, constraint := range s.Constraints {
			if !constraint.Off && parsed.IsSupport(parsed.Constraints[i]) {
				needed.Constraints = append(needed.Constraints, constraint)
			}
		}
	}
	return needed
}

// operations returns the template of operations on a study.
func (b blobs) operations(needed study.Study) *template {
	return b.newTemplate(operationKind, "", needed)
}

// input is a number that a task uses: that of an axis of the user's sweep or,
// where axis is negative, a fixed value.
type input struct {
	name  string
	axis  int
	value float64
}

// newTemplate takes the study with only the constraints, priors, quantities and
// options that the task needs, and drops the data, defines and models that those do not use.
func (b blobs) newTemplate(kind, purpose string, needed study.Study) *template {
	s := needed.Content()
	used := namesUsed(s)
	s.Models = slices.DeleteFunc(s.Models, func(m study.Model) bool { return !used.has(m.Name) })
	for _, name := range s.NamedData() {
		used[study.LooseName(name)] = true
	}
	s.Defines = slices.DeleteFunc(s.Defines, func(e study.Entry) bool { return !used.has(e.Name) })
	slices.SortFunc(s.Defines, func(x, y study.Entry) int { return cmp.Compare(x.Name, y.Name) })

	t := &template{kind: kind, purpose: purpose}
	for i, axis := range s.Sweep {
		if used.has(axis.Name) {
			t.inputs = append(t.inputs, input{name: axis.Name, axis: i})
		}
	}
	var columns []study.Datum
	for _, datum := range s.Data {
		switch {
		case !used.has(datum.Name) || axisIndex(s, datum.Name) >= 0:
		case datum.Scalar && !datum.Heading:
			t.inputs = append(t.inputs, input{name: datum.Name, axis: -1, value: datum.Values[0]})
		default:
			columns = append(columns, datum)
		}
	}
	slices.SortFunc(columns, func(x, y study.Datum) int { return cmp.Compare(x.Name, y.Name) })
	slices.SortFunc(t.inputs, func(x, y input) int { return cmp.Compare(x.name, y.name) })
	s.Data, s.Sweep = columns, nil
	for _, in := range t.inputs {
		s.Sweep = append(s.Sweep, study.Axis{Name: in.name, List: []float64{0}})
	}
	var spec problemSpec
	var lists [][]float64
	spec.Head, lists = s.Detach(longList)
	for i, list := range lists {
		t.lists = append(t.lists, b.of(list))
		spec.Lists = append(spec.Lists, t.lists[i].Hash)
	}
	t.problem = job.NewBlob(encode(spec))
	return t
}

// task returns the task where the axes of the user's sweep have the given values.
func (t *template) task(at []float64) job.Task { return t.taskWith(nil, at) }

// taskWith is task with a head, which tells the kernel what to do.
func (t *template) taskWith(head []byte, at []float64) job.Task {
	values := packed(appendSized(make([]byte, 0, 4+len(head)+8*len(t.inputs)), head))
	for _, in := range t.inputs {
		if in.axis >= 0 {
			in.value = at[in.axis]
		}
		values = values.add(in.value)
	}
	return job.Task{Kind: t.kind, Problem: t.problem, Bulk: slices.Clip(t.lists), Input: values}
}
