package analysis

import (
	"context"
	"sync"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// starter begins one kind of task. head is from [template.taskWith]. At most one of
// start and checkpoint is set.
type starter func(w *workspace, head, start, checkpoint []byte) (job.Run, error)

// solver begins a task on a study's scalar form. The run's result is CBOR.
type solver func(m *model.Model, surveys *blackbox.Surveys, start, checkpoint []byte) (job.Run, error)

func (begin solver) start(w *workspace, _, start, checkpoint []byte) (job.Run, error) {
	m, err := w.model()
	if err != nil {
		return nil, err
	}
	return begin(m, w.surveys, start, checkpoint)
}

func kernel(begin starter) job.Kernel {
	return func(data []byte) (job.Problem, error) {
		p := &problem{begin: begin}
		return p, decode(data, &p.spec)
	}
}

// problem starts the tasks of a [template]. It reads the study once for all of them.
type problem struct {
	spec    problemSpec
	begin   starter
	memos   recentMemos
	surveys recentSurveys

	once   sync.Once
	parsed *model.Parsed
	fault  error
}

// parse takes the study's long lists, which lead the bulk of every task.
func (p *problem) parse(bulk [][]byte) (*model.Parsed, error) {
	p.once.Do(func() {
		lists := make([][]float64, len(p.spec.Lists))
		for i := range lists {
			lists[i] = numeric.Floats(bulk[i])
		}
		var s *study.Study
		if s, p.fault = study.Attach(p.spec.Head, lists); p.fault == nil {
			p.parsed, p.fault = model.Parse(s)
		}
	})
	return p.parsed, p.fault
}

func (p *problem) Begin(input, start []byte, supplies job.Supplies) (job.Run, error) {
	return p.run(input, start, nil, supplies)
}

func (p *problem) Resume(input, checkpoint []byte, supplies job.Supplies) (job.Run, error) {
	return p.run(input, nil, checkpoint, supplies)
}

// open returns the workspace of a task, and the head of its input.
func (p *problem) open(input []byte, supplies job.Supplies) (w *workspace, head []byte, _ error) {
	head, values, err := cutSized(input)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := p.parse(supplies.Bulk)
	at := packed(values).values()
	w = &workspace{instance: newInstance(parsed, at), bulk: supplies.Bulk[len(p.spec.Lists):], memos: p.memos.at(at), models: supplies.Models}
	w.surveys = p.surveys.of(w.models)
	if len(w.models) > 0 {
		w.supply(w.models)
	}
	return w, head, err
}

// openBeside reads a second task, whose problem and lists lead w's bulk.
func (w *workspace) openBeside(input []byte) error {
	p := &problem{}
	if err := decode(w.bulk[0], &p.spec); err != nil {
		return err
	}
	other, _, err := p.open(input, job.Supplies{Bulk: w.bulk[1:], Models: w.models})
	if err == nil {
		w.beside, w.bulk = other.instance, other.bulk
	}
	return err
}

func (p *problem) run(input, start, checkpoint []byte, supplies job.Supplies) (run job.Run, _ error) {
	w, head, err := p.open(input, supplies)
	if err == nil {
		run, err = p.begin(w, head, start, checkpoint)
	}
	if result := faultResult(err); result != nil {
		return settled(result), nil
	}
	if err != nil {
		return nil, err
	}
	return &guarded{run, w}, nil
}

// guarded is a [job.BulkyRun] that settles on a fault of the study as its result.
type guarded struct {
	job.Run
	w *workspace
}

func (g *guarded) Bulk() []*job.Blob { return g.w.kept }

func (g *guarded) Step(ctx context.Context) (bool, error) {
	done, err := g.Run.Step(ctx)
	if result := faultResult(err); result != nil {
		g.Run = settled(result)
		return true, nil
	}
	return done, err
}

// settled is a run whose result is known from the start.
type settled []byte

func (settled) Step(context.Context) (bool, error) { return true, nil }
func (settled) Checkpoint() ([]byte, error)        { return nil, nil }
func (s settled) Result() ([]byte, error)          { return s, nil }
func (settled) Progress() float64                  { return 1 }
func (settled) Evaluations() int64                 { return 0 }
