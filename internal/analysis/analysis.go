package analysis

import (
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// analysis is one kind of question that a study can ask.
type analysis struct {
	// name is its key in a study file and in a result.
	name string
	// asked reports whether a study's list of analyses calls for it.
	asked func(*study.Study) bool
	// check refuses a point of a study that it cannot work on. It is quick.
	check func(*instance) error
	// summary says in a sentence what it will find.
	summary func(*study.Study) string
	// plan is called once for a study, however many points it has. It returns nil to leave the study to follow.
	plan func(*study.Study, blobs) planner
	// follow stands in place of plan for an analysis that takes stages, or builds on the bounds.
	follow func(*study.Study, blobs) sequel
	// solvers holds what begins each kind of its tasks, other than operations.
	solvers map[string]solver
	// newFinding returns an empty finding to decode into.
	newFinding func() finding
	fields     func(*study.Study) []Field
}

// planner leads one analysis of one study from tasks to findings.
type planner interface {
	// templates returns the tasks that each point needs.
	templates() []*template
	// merge makes a finding of the tasks' results, or finds the point infeasible.
	// A result is nil, or the best so far, if its task is unfinished.
	merge(results [][]byte) (finding, *Conflict, error)
	// warm gives tasks a start from what was found for an earlier revision.
	warm(tasks []job.Task, earlier *study.Study, found finding)
}

// registry holds every analysis, in the order of a result.
var registry []*analysis

func init() { // The analyses refer to the registry, so its declaration cannot refer to them.
	registry = []*analysis{
		&fitAnalysis, &posteriorAnalysis, &boundsAnalysis, &bindingAnalysis, &experimentAnalysis, &stabilityAnalysis, &riskAnalysis,
	}
}

// analysesOf returns the analyses that a study lists or, if it lists none, its default.
func analysesOf(s *study.Study) []*analysis {
	var implied string
	if !s.ListsAnalyses() {
		implied = defaultAnalysis(s)
	}
	return slices.DeleteFunc(slices.Clone(registry), func(a *analysis) bool { return a.name != implied && !a.asked(s) })
}

// defaultAnalysis goes by the study as written, so switching off a constraint does not change it.
func defaultAnalysis(s *study.Study) string {
	if len(s.Constraints) > 0 {
		parsed, err := model.Parse(s)
		if err != nil || slices.ContainsFunc(parsed.Constraints, func(f model.Formula) bool { return !parsed.IsSupport(f) }) {
			return boundsName
		}
	}
	if len(s.Prior) > 0 {
		return posteriorName
	}
	return fitName
}

// taskVersion rises when the same task may give another result for any reason
// other than a new [robust.Version]: a change to how studies are compiled, say,
// or to the reference value, or to the encoding of tasks.
const taskVersion = 3

// Engine returns what coordinators and workers need to run studies.
func Engine() job.Engine {
	kernels := map[string]job.Kernel{changeKind: kernel(beginChange), operationKind: kernel(beginOperation)}
	for _, a := range registry {
		for kind, begin := range a.solvers {
			kernels[kind] = kernel(begin.start)
		}
	}
	return job.Engine{Version: fmt.Sprintf("%d.%d", taskVersion, robust.Version), Plan: newPlan, Kernels: kernels}
}
