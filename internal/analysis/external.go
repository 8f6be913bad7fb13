package analysis

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// maxTimeout is in seconds, and keeps a time limit within a [time.Duration].
const maxTimeout = 1e9

func jobModel(m study.Model) job.Model {
	return job.Model{Name: m.External, Version: m.Version, Timeout: time.Duration(min(m.Timeout, maxTimeout) * float64(time.Second))}
}

// ExternalModels returns those that the formulas of s call, or of one of its variants.
func ExternalModels(s *study.Study) (models []job.Model) {
	studies := []*study.Study{s}
	for _, variant := range s.Stability.Against {
		if varied, err := s.Varied(variant); err == nil { // otherwise the study is refused
			studies = append(studies, varied)
		}
	}
	for _, s := range studies {
		used := namesUsed(s)
		for _, m := range s.Models {
			if m.Kind == study.External && used.has(m.Name) {
				models = append(models, jobModel(m))
			}
		}
	}
	slices.SortFunc(models, func(a, b job.Model) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Timeout, b.Timeout))
	})
	return slices.Compact(models)
}

// bound returns a copy of j that calls a task's external models. It serves that task alone.
func bound(j *model.Joint, supplied map[job.Model]job.Simulator) (*model.Joint, error) {
	simulators, err := simulatorsOf(j.Externals, supplied)
	if err != nil {
		return nil, err
	}
	return j.Using(simulators), nil
}

func simulatorsOf(models []study.Model, supplied map[job.Model]job.Simulator) (_ map[string]model.Simulator, err error) {
	simulators := map[string]model.Simulator{}
	for _, m := range models {
		if caller := supplied[jobModel(m)]; caller != nil {
			if simulators[m.Name], err = external.NewSimulator(caller, m.Outputs); err != nil {
				return nil, err
			}
		}
	}
	return simulators, nil
}

// recentSurveys lets the tasks of a template share their surveys, for as long as their models have the same journals.
type recentSurveys struct {
	mu       sync.Mutex
	journals map[job.Model]job.Hash
	surveys  *blackbox.Surveys
}

func (r *recentSurveys) of(models map[job.Model]job.Simulator) *blackbox.Surveys {
	journals := map[job.Model]job.Hash{}
	for m, simulator := range models {
		journals[m] = simulator.Journal()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.surveys == nil || !maps.Equal(journals, r.journals) {
		r.journals, r.surveys = journals, new(blackbox.Surveys)
	}
	return r.surveys
}

// supply has the workspace's joint and model call the external models. No memo is then kept
// for other tasks, which may have to call other programs under the same names.
func (w *workspace) supply(models map[job.Model]job.Simulator) {
	unbound, scalar := w.joint, w.model
	w.memos = &memos{}
	w.joint = sync.OnceValues(func() (*model.Joint, error) {
		j, err := unbound()
		if err != nil {
			return nil, err
		}
		return bound(j, models)
	})
	w.model = sync.OnceValues(func() (*model.Model, error) {
		m, err := scalar()
		if err != nil {
			return nil, err
		}
		simulators, err := simulatorsOf(m.Study.Models, models)
		m.Use(simulators)
		return m, err
	})
}
