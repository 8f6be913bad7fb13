package analysis

import (
	"context"
	"sync"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// solver begins one kind of task on a compiled model. At most one of start and
// checkpoint is set. The run's result is CBOR.
type solver func(m *model.Model, start, checkpoint []byte) (job.Run, error)

// kernel implements [job.Kernel]. It reads the study once for all the tasks that share it.
func (begin solver) kernel(spec []byte) (job.Problem, error) {
	s, err := ReadSpec(spec)
	if err != nil {
		return nil, err
	}
	return &problem{study: s, parsed: sync.OnceValues(func() (*model.Parsed, error) { return model.Parse(s) }), begin: begin}, nil
}

// problem starts the tasks of a [template].
type problem struct {
	study  *study.Study
	parsed func() (*model.Parsed, error)
	begin  solver
}

func (p *problem) compile(input []byte) (*model.Model, error) {
	lead, values, err := cutSized(input)
	if err != nil {
		return nil, err
	}
	parsed, err := p.parse(lead)
	if err != nil {
		return nil, err
	}
	return parsed.CompileAt(packed(values).values())
}

func (p *problem) parse(lead []byte) (*model.Parsed, error) {
	if len(lead) == 0 {
		return p.parsed()
	}
	s, err := ReadSpec(lead)
	if err != nil {
		return nil, err
	}
	s.Data = p.study.Data
	return model.Parse(s)
}

func (p *problem) Begin(input, start []byte, _ job.Supplies) (job.Run, error) {
	return p.run(input, start, nil)
}

func (p *problem) Resume(input, checkpoint []byte, _ job.Supplies) (job.Run, error) {
	return p.run(input, nil, checkpoint)
}

func (p *problem) run(input, start, checkpoint []byte) (job.Run, error) {
	var run job.Run
	m, err := p.compile(input)
	if err == nil {
		run, err = p.begin(m, start, checkpoint)
	}
	if result := faultResult(err); result != nil {
		return settled(result), nil
	}
	if err != nil {
		return nil, err
	}
	return &guarded{run}, nil
}

// guarded is a run that settles on a fault of the study as its result.
type guarded struct{ job.Run }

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
