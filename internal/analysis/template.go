package analysis

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// template makes one task for each point of a sweep.
//
// A task is found again by its content, so it holds only what its result depends
// on. Its problem is a study cut down to that, in which every number under data
// has become an axis of the sweep, and its input is the value of each such axis.
// A point of a sweep is thus the same task as a study written for that point.
//
// Where the columns of data are long, they alone are the problem, so that the
// tasks of all quantities share one copy, and the rest of the study leads the input.
type template struct {
	kind string
	// purpose says what the task finds.
	purpose string
	problem *job.Blob
	// lead is a length, and then that many bytes of study.
	lead   []byte
	inputs []input
}

// longColumns is how many numbers the columns must hold to be kept apart. From
// there on, parsing the formulas for each task costs little beside compiling them.
const longColumns = 4096

// columnBlobs holds the problems that are only columns, by the columns' names.
// It serves the templates of one study.
type columnBlobs map[string]*job.Blob

// input is a number that a task uses: that of an axis of the user's sweep or,
// where axis is negative, a fixed value.
type input struct {
	name  string
	axis  int
	value float64
}

// newTemplate takes the study with only the constraints, priors, quantities and
// options that the task needs, and drops the data and defines that those do not use.
func (shared columnBlobs) newTemplate(kind, purpose string, needed study.Study) *template {
	s := needed.Content()
	for i := range s.Unknowns {
		s.Unknowns[i].Start = nil
	}
	used := namesUsed(s)
	s.Defines = slices.DeleteFunc(s.Defines, func(e study.Entry) bool { return !used.has(e.Name) })
	slices.SortFunc(s.Defines, func(a, b study.Entry) int { return cmp.Compare(a.Name, b.Name) })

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
	slices.SortFunc(columns, func(a, b study.Datum) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(t.inputs, func(a, b input) int { return cmp.Compare(a.name, b.name) })
	s.Data, s.Sweep = columns, nil
	for _, in := range t.inputs {
		s.Sweep = append(s.Sweep, study.Axis{Name: in.name, List: []float64{0}})
	}
	t.problem, t.lead = shared.split(s)
	return t
}

func (shared columnBlobs) split(s *study.Study) (problem *job.Blob, lead []byte) {
	names, values := "", 0
	for _, column := range s.Data {
		names, values = names+strconv.Quote(column.Name), values+len(column.Values)
	}
	if values >= longColumns {
		rest := *s
		rest.Data = nil
		if lead = appendSized(nil, encodeSpec(&rest)); len(lead)+8*len(s.Sweep) <= job.MaxInput {
			if shared[names] == nil {
				shared[names] = job.NewBlob(encodeSpec(&study.Study{Data: s.Data}))
			}
			return shared[names], lead
		}
	}
	return job.NewBlob(encodeSpec(s)), appendSized(nil, nil)
}

// task returns the task where the axes of the user's sweep have the given values.
func (t *template) task(at []float64) job.Task {
	values := append(make(packed, 0, len(t.lead)+8*len(t.inputs)), t.lead...)
	for _, in := range t.inputs {
		if in.axis >= 0 {
			in.value = at[in.axis]
		}
		values = values.add(in.value)
	}
	return job.Task{Kind: t.kind, Problem: t.problem, Input: values}
}

// nameSet matches names as loosely as formulas match the headings of a table.
type nameSet map[string]bool

func (n nameSet) has(name string) bool { return n[study.LooseName(name)] }

// namesUsed returns the names that the likelihood, priors, constraints, quantities
// and candidates of s mention, directly or through its defines.
func namesUsed(s *study.Study) nameSet {
	defines := map[string][]study.Entry{}
	for _, define := range s.Defines {
		defines[study.LooseName(define.Name)] = append(defines[study.LooseName(define.Name)], define)
	}
	unread := slices.Concat(s.Likelihood, s.Prior, s.Quantities, s.NextExperiment.Candidates)
	for _, constraint := range s.Constraints {
		unread = append(unread, constraint.Entry)
	}
	used := nameSet{}
	for ; len(unread) > 0; unread = unread[1:] {
		for _, name := range syntax.Words(unread[0].Text) {
			if key := study.LooseName(name); !used[key] {
				used[key] = true
				unread = append(unread, defines[key]...)
			}
		}
	}
	return used
}
