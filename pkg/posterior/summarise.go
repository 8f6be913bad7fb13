package posterior

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/diagnose"
)

// summariser makes a summary of draws.
type summariser struct {
	*job
	Layout
	atlas   *atlas
	chains  []summary.Chain
	tallies []tally
	all     *tally
	summary *summary.Summary
	// scalars holds what is found of each scalar besides its numbers in the summary.
	scalars []scalarReport
}

type scalarReport struct {
	diagnose.Convergence
	set [][2]float64
	// fixed is set for a scalar that rightly has one value in all draws.
	fixed bool
	// moments counts those of the first two that the tails allow.
	moments int
}

func (j *job) summarise(ctx context.Context) (_ Outcome, err error) {
	s := &summariser{job: j, Layout: j.Task.Layout}
	if s.atlas, err = j.atlas(); err != nil {
		return Outcome{}, err
	}
	if s.atlas.Rough && !j.Task.Jump { // The chains have shown what lies between its hills.
		if s.Chains == 1 && len(s.atlas.Hills) > 1 {
			s.atlas.Warnings = append(s.atlas.Warnings, "the search found several modes, which one chain cannot compare; leave chains out")
		}
		s.atlas = &atlas{Warnings: s.atlas.Warnings}
	}
	if s.chains, s.tallies, err = s.gather(len(j.Inputs)-1, func(i int) ([]byte, error) { return j.Inputs[i+1], nil }); err != nil {
		return Outcome{}, err
	}
	s.all = pool(s.tallies)
	s.summary = s.all.sketch(j.Task.Method, s.Chains)
	s.summary.Level, s.summary.Sampling.Kept = j.Task.Level, s.kept()
	if j.Task.Method == string(sample.SMC) && s.Stride == 1 {
		s.summary.Sampling.Draws = s.kept() // the rest of the particles are not used
	}
	if err := s.describe(ctx); err != nil {
		return Outcome{}, err
	}
	s.diagnose()
	if shortfall := judge(s.summary.Sampling, j.Joint.Dim, j.Task.Goal); j.Task.Goal > 0 && shortfall > 0 {
		return Outcome{Summary: s.summary, Shortfall: shortfall}, nil
	}
	s.warn()
	if s.noteTails(); j.Task.Brief {
		return Outcome{Summary: s.summary}, nil
	}
	for _, step := range []func(context.Context) error{s.findModes, s.findEvidence, s.findQuantities} {
		if err := step(ctx); err != nil {
			return Outcome{}, err
		}
	}
	return Outcome{Summary: s.summary}, nil
}

// kept counts the draws at hand.
func (s *summariser) kept() int { return s.Chains * s.Length }

// draw returns the i'th of them, counted chain by chain.
func (s *summariser) draw(i int) []float64 {
	return s.chains[i/s.Length].Values[i%s.Length*s.Joint.Dim:][:s.Joint.Dim]
}

// height returns its log-density.
func (s *summariser) height(i int) float64 { return s.chains[i/s.Length].LogDensity[i%s.Length] }

// column fills dst with the draws of a scalar.
func (s *summariser) column(dst []float64, scalar int) {
	for c, chain := range s.chains {
		for i := range s.Length {
			dst[c*s.Length+i] = chain.Values[i*s.Joint.Dim+scalar]
		}
	}
}

func (s *summariser) blockOf(scalar int) *model.Block {
	return &s.Joint.Blocks[slices.IndexFunc(s.Joint.Blocks, func(b model.Block) bool { return scalar < b.Offset+b.Len })]
}

// describe finds the numbers of every scalar.
func (s *summariser) describe(ctx context.Context) error {
	const mostParts = 8
	r, dim := s.summary, s.Joint.Dim
	for _, list := range []*summary.Numbers{&r.Median, &r.MAD, &r.Low, &r.High, &r.MeanError, &r.SDError, &r.QuantileError} {
		*list = make([]float64, dim)
	}
	s.scalars = make([]scalarReport, dim)
	parts := min(ceilDiv(dim, 16), mostParts)
	machine.Parallel(parts, func(part int) {
		series, values := diagnose.NewSeries(s.Chains, s.Length), make([]float64, s.kept())
		for i := part * dim / parts; i < (part+1)*dim/parts && ctx.Err() == nil; i++ {
			s.column(values, i)
			series.Load(values)
			s.describeScalar(i, series)
		}
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, scalar := range s.scalars {
		r.HPD.Add(scalar.set)
	}
	return nil
}

func (s *summariser) describeScalar(i int, series *diagnose.Series) {
	r, report, block := s.summary, &s.scalars[i], s.blockOf(i)
	report.Convergence, report.moments = series.Convergence(), 2
	if block.Integer || block.Prior.Atoms != nil || block.Low == block.High { // a chain may rightly stay at one value
		report.Stuck, report.fixed = 0, series.Constant()
	} else if equalityOf(s.Joint) != nil { // it may pin a scalar, to rounding
		report.fixed = series.Draw(1)-series.Draw(0) <= 1e-13*max(math.Abs(series.Draw(0)), 1e-2)
	}
	mean, meanError := series.Mean()
	sd, sdError := series.SD()
	if r.MeanError[i], r.SDError[i] = meanError, sdError; s.Stride == 1 { // else the tally has seen more draws
		r.Mean[i], r.SD[i] = mean, sd
	}
	for _, q := range [3]struct {
		into  summary.Numbers
		level float64
	}{{r.Median, 0.5}, {r.Low, (1 - r.Level) / 2}, {r.High, (1 + r.Level) / 2}} {
		value, doubt := series.Quantile(q.level)
		if block.Integer {
			value = series.Draw(q.level)
		}
		q.into[i], r.QuantileError[i] = value, max(r.QuantileError[i], doubt)
	}
	r.MAD[i], report.set = series.MAD(), series.HPD(r.Level, report.BulkESS, block.Integer)
	if mayLackMoments(s.Joint, block) {
		report.moments = momentsOf(series)
	}
}

// some lists the first few names.
func some(names []string) string {
	const listed = 3
	if len(names) > listed+1 {
		names = append(names[:listed:listed], fmt.Sprintf("%d more", len(names)-listed))
	}
	return render.List(names)
}
