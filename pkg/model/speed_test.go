package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/jobtest/cputime"
	"github.com/bip/bip/pkg/model"
)

// large parses a study whose data t and y have so many rows. Those of y are 0 or 1.
func large(t testing.TB, text string, rows int) *model.Parsed {
	t.Helper()
	s, rng := load(t, text+"\ndata: {t: [1, 2], y: [0, 1]}"), rand.New(rand.NewPCG(1, 2))
	s.Data[0].Values, s.Data[1].Values = normals(rng, rows), make([]float64, rows)
	for i := range rows {
		s.Data[1].Values[i] = math.Round(rng.Float64())
	}
	p, err := model.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const (
	peaks = `unknowns: {a: {}, b: {}, c: {}, d: {}, e: {}, f: {}, g: {}, h: {}}
likelihood: y ~ normal(a*exp(-b*t) + c*exp(-(t - d)^2/e^2) + f*exp(-(t - g)^2/h^2), 0.1)`
	photograph = `unknowns: {u: {size: [512, 512]}, delta: {range: [0, inf]}}
models: {G: {convolution: [[0, 1, 0], [1, 4, 1], [0, 1, 0]]}}
likelihood: y ~ normal(G(u), 0.1)
prior: {u: gmrf(delta), delta: "gamma(1, 1)"}`
)

func TestAnImageIsCompiledWithoutANodeForEachPixel(t *testing.T) {
	p := large(t, photograph, 512*512)
	if n := testing.AllocsPerRun(1, func() {
		if _, err := p.Joint(nil); err != nil {
			t.Fatal(err)
		}
	}); n > 5000 {
		t.Errorf("%v allocations", n)
	}
	_, err := p.Compile(0)
	wantFault(t, err, 1, "u has 262144 elements")
}

func BenchmarkLarge(b *testing.B) {
	for _, c := range []struct {
		name, text string
		rows       int
	}{
		{"peaks", peaks, 1e6},
		{"logistic", "unknowns: {a: {}, b: {}}\nlikelihood: y ~ bernoulli(logistic(a + b*t))", 1e6},
		{"poisson", "unknowns: {a: {}, b: {}}\nlikelihood: y ~ poisson(a*exp(b*t))", 1e6},
		{"student", "unknowns: {a: {}, b: {}, s: {range: [0, inf]}}\nlikelihood: y ~ student(4, a + b*t, s)", 1e6},
		{"line", "unknowns: {a: {}, b: {}, s: {range: [0, inf]}}\nlikelihood: y ~ normal(a + b*t, s)", 1e6},
		{"image", photograph, 512 * 512},
	} {
		p := large(b, c.text, c.rows)
		j, _ := p.Joint(nil)
		v, x, grad := j.Evaluator(), slices.Repeat([]float64{0.6}, j.Dim), make([]float64, j.Dim)
		run := func(what string, f func()) {
			b.Run(c.name+"/"+what, func(b *testing.B) {
				f()
				for range cputime.Loop(b) {
					f()
				}
			})
		}
		run("compile", func() { _, _ = p.Joint(nil) })
		run("gradient", func() { v.LogPosterior(x, grad) })
		if c.name == "line" {
			run("condense", func() {
				again, _ := p.Joint(nil)
				v = again.Condensed().Evaluator()
			})
			run("condensed", func() { v.LogPosterior(x, grad) })
		}
		if c.name == "peaks" {
			tall, wide := mat.NewDense(c.rows, j.Dim, nil), mat.NewDense(j.Dim, c.rows, nil)
			run("jacobian", func() { v.Jacobian(j.Lines[0].Args[0], x, tall) })
			run("transposed", func() { v.JacobianT(j.Lines[0].Args[0], x, wide) })
		}
	}
}

func BenchmarkWithData(b *testing.B) {
	j := joint(b, decay)
	x, grad := []float64{30, 0.5}, make([]float64, 2)
	for range cputime.Loop(b) {
		again, _ := j.WithData([][]float64{j.Lines[0].Observed})
		again.Evaluator().LogPosterior(x, grad)
	}
}
