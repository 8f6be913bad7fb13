package analysis

import (
	"io"
	"testing"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
)

const smallSweep = `
unknowns:
  x: {range: [0, 1]}
constraints:
  mean: E[x] <= k
quantities:
  q: E[x]
sweep:
  k: {from: 0.1, to: 0.9, count: 1000}
`

// BenchmarkPoint times each stage that one point of a small sweep goes through.
func BenchmarkPoint(b *testing.B) {
	s := solve(b, parse(b, smallSweep), nil)
	const index = 123
	task := s.tasks(index)[0]
	result, _ := s.run(task, nil)
	answer, err := s.answer(index)
	must(b, answer, err)
	point, asked := s.point(index), analysesOf(s.study)
	parsed, err := model.Parse(s.study)
	must(b, parsed, err)

	for _, stage := range []struct {
		name string
		run  func() error
	}{
		{"check", func() error { return checkInstance(asked, newInstance(parsed, s.study.Sweep.At(index))) }},
		{"plan", func() error { s.tasks(index)[0].ID(job.Hash{}); return nil }},
		{"compile", func() error { _, err := parsed.Compile(index); return err }},
		{"compile-and-solve", func() error { s.run(task, nil); return nil }},
		{"merge", func() error { _, err := s.Next(index, [][]byte{result}); return err }},
		{"read", func() error { _, err := readAnswer(s.study, answer); return err }},
		{"json", func() error { return render.JSON(io.Discard, point.Object()) }},
	} {
		b.Run(stage.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := stage.run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(answer.Body)), "answer-bytes")
		})
	}
}
