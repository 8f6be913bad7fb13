package operator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bip/bip/internal/must"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/jobtest/cputime"
)

// The names of these benchmarks are read by scripts/bench.

func benchProduct(b *testing.B, name string, a Linear) {
	rows, cols := a.Dims()
	x, y := noise(rand.New(rand.NewPCG(1, 1)), cols), make([]float64, rows)
	a.Apply(y, x)
	b.Run(name, func(b *testing.B) {
		for range cputime.Loop(b) {
			a.Apply(y, x)
		}
	})
}

func BenchmarkConvolution(b *testing.B) {
	for _, c := range []struct {
		input, kernel Shape
		kind          string
	}{
		{Vector(128), Vector(69), "random"}, {Vector(10_000), Vector(31), "random"}, {Vector(1_000_000), Vector(1001), "random"},
		{Shape{24, 24}, Shape{7, 7}, "random"}, {Shape{128, 128}, Shape{35, 35}, "gaussian"}, {Shape{200, 300}, Shape{15, 15}, "random"},
		{Shape{512, 512}, Shape{35, 35}, "gaussian"}, {Shape{512, 512}, Shape{35, 35}, "random"},
	} {
		k := stencil{c.kernel, noise(rand.New(rand.NewPCG(2, 2)), c.kernel.Len())}
		for at := range k.weights {
			if down, across := k.offset(at); c.kind == "gaussian" {
				k.weights[at] = math.Exp(-float64(down*down+across*across) / 50)
			}
		}
		benchProduct(b, fmt.Sprintf("%d-%d-%d-%d-%s", c.input.Rows, c.input.Cols, c.kernel.Rows, c.kernel.Cols, c.kind), must.Get(NewConvolution(k.weights, c.kernel, c.input, Zero)))
	}
}

func BenchmarkSparse(b *testing.B) {
	for _, c := range []struct{ n, perRow, vectors int }{{1000, 5, 1}, {10_000, 50, 1}, {100_000, 20, 1}, {4000, 100, 128}} {
		random := rand.New(rand.NewPCG(3, 3))
		a := byRows(c.n, c.n, func(_ int, add func(int, float64)) {
			for range c.perRow {
				add(random.IntN(c.n), 1)
			}
		})
		name := fmt.Sprintf("%d-%d-%d", c.n, c.perRow, c.vectors)
		if c.vectors == 1 {
			benchProduct(b, name, a)
			continue
		}
		x, y := mat.NewDense(c.vectors, c.n, noise(random, c.n*c.vectors)), mat.NewDense(c.vectors, c.n, nil)
		b.Run(name, func(b *testing.B) {
			for range cputime.Loop(b) {
				ApplyRows(y, a, x)
			}
		})
	}
}

func BenchmarkRadon(b *testing.B) {
	for _, c := range []struct{ side, angles int }{{64, 30}, {256, 90}} {
		benchProduct(b, fmt.Sprintf("%d-%d", c.side, c.angles), must.Get(NewRadon(Shape{c.side, c.side}, floats.Span(make([]float64, c.angles), 0, 178), 0)))
	}
}
