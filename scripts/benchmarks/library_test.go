// Package benchmarks_test is the library side of scripts/bench.
package benchmarks_test

import (
	"context"
	"flag"
	"math"
	"testing"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/blackbox"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/risk"
	"github.com/bip/bip/pkg/stability"
	"github.com/bip/bip/pkg/study"
)

var path = flag.String("study", "../../examples/o-rings.yaml", "the study that BenchmarkStudy solves")

// BenchmarkStudy compiles a loaded study and solves each point of its sweep, with the public package
// for the analysis that it lists. Bounds are those of its first quantity.
func BenchmarkStudy(b *testing.B) {
	s := must.Get(study.Load(*path, study.Changes{}))
	for range cputime.Loop(b) {
		parsed := must.Get(model.Parse(s))
		var surveys blackbox.Surveys
		for point := range s.Sweep.Count() {
			solve(b.Context(), parsed, s.Sweep.At(point), &surveys)
		}
	}
}

func solve(ctx context.Context, p *model.Parsed, at []float64, surveys *blackbox.Surveys) {
	switch s := p.Study; {
	case s.Fit.Listed:
		options := must.Get(fit.OptionsOf(s, at))
		options.Brief = true
		must.Get(fit.Solve(ctx, must.Get(p.Joint(at)), options))
	case s.Posterior.Listed:
		must.Get(posterior.Solve(ctx, must.Get(p.Joint(at)), posterior.OptionsOf(s)))
	case s.Stability.Listed:
		solveStability(ctx, must.Get(p.Joint(at)), at)
	case s.Risk.Listed:
		solveRisk(ctx, must.Get(p.Joint(at)))
	case s.Binding.Listed || s.NextExperiment.Listed:
		solveInsight(must.Get(p.CompileAt(at)))
	case marginal.Fields(p) != nil:
		solveBand(ctx, must.Get(marginal.New(p, at, marginal.Fields(p))))
	default:
		solveBounds(must.Get(p.CompileAt(at)), surveys)
	}
}

// beam is the external model of the black-box case.
type beam struct{}

func (beam) Evaluate(args [][]float64) ([]float64, error) {
	load, span := args[0][0], args[1][0]
	return []float64{math.Sin(2*load) * math.Exp(span/2) / (1 + load*span)}, nil
}

func solveBounds(m *model.Model, surveys *blackbox.Surveys) {
	m.Use(map[string]model.Simulator{"beam": beam{}})
	question, options, err := bounds.FromModel(m, 0)
	must.Do(err)
	must.Get(surveys.Solve(m, question, options))
}

func solveBand(ctx context.Context, s *marginal.Study) {
	band := must.Get(s.Band(0, must.Get(s.Reduce(ctx)), marginal.Variation{}))
	size, _ := s.Shape(0)
	for element := range max(size, 1) {
		must.Get(bounds.Solve(band.Question(element), band.Options))
	}
}

func solveInsight(m *model.Model) {
	now, solver, err := insight.Direct(m, 0)
	must.Do(err)
	if m.Study.Binding.Listed {
		insight.Binding(now, must.Get(insight.Limits(m)), solver)
	}
	for candidate := range m.Candidates {
		insight.Experiment(now, candidate, solver)
	}
}

func solveStability(ctx context.Context, j *model.Joint, at []float64) {
	draw := func(j *model.Joint) *summary.Detail {
		options := posterior.Options{Draws: j.Study.Stability.Draws, Seed: j.Study.Seed, Sampled: true}
		return must.Get(must.Get(posterior.Solve(ctx, j, options)).Detail())
	}
	var draws *summary.Detail
	if must.Get(stability.ExactLipschitz(ctx, j)) == nil {
		draws = draw(j)
		must.Get(stability.Lipschitz(ctx, j, draws))
	}
	for _, variant := range j.Study.Stability.Against {
		varied, fault := j.Study.Varied(variant)
		if fault != nil {
			panic(fault)
		}
		other := must.Get(must.Get(model.Parse(varied)).Joint(at))
		if must.Get(stability.ExactHellinger(ctx, j, other)) == nil {
			must.Get(stability.Hellinger(ctx, j, other, draws, draw(other)))
		}
	}
}

func solveRisk(ctx context.Context, j *model.Joint) {
	options := must.Get(risk.OptionsOf(j))
	if must.Get(risk.Exact(ctx, j, options)) != nil {
		return
	}
	simulation := must.Get(risk.NewSimulation(j, options))
	for replicate := range j.Study.Risk.Replicates {
		must.Get(simulation.Replicate(ctx, replicate))
	}
}
