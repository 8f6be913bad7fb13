package gaussian

import (
	"context"
	"errors"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// interrupting ends a context at its first adjoint, and counts them.
type interrupting struct {
	operator.Linear
	cancel   func()
	adjoints int
}

func (a *interrupting) Adjoint(dst, y []float64) {
	a.adjoints++
	a.cancel()
	a.Linear.Adjoint(dst, y)
}

func TestProbesStopWithTheirContext(t *testing.T) {
	const m, n = 40, 20
	ctx, cancel := context.WithCancel(t.Context())
	a := &interrupting{Linear: operator.NewDense(m, n, random(m*n, 1)), cancel: cancel}
	p := Problem{Operator: a, Data: random(m, 2), Noise: []field.Covariance{white(m, 1)}, Prior: []Block{block(field.GMRF(field.Grid{Size: n}), 1)}}
	if _, err := Solve(ctx, p, Iterative); !errors.Is(err, context.Canceled) || a.adjoints > 2 {
		t.Errorf("it ended with %v after %d adjoints", err, a.adjoints)
	}
}

// The Kronecker structure of a blur is diagonalised exactly under a white prior, and nearly under a Markov one.
func TestTailoredWavesFitASharpBlur(t *testing.T) {
	const rows, cols = 14, 19
	var kernel []float64
	for _, down := range []float64{0.1, 0.2, 0.4, 0.2, 0.1} {
		for _, across := range []float64{0.1, 0.3, 0.35, 0.2, 0.05} {
			kernel = append(kernel, down*across)
		}
	}
	for most, prior := range map[int]Block{2: {rows * cols, white(rows*cols, 0.5)}, 12: gmrf(rows, cols, 20)} {
		p := problem(convolution(kernel, 5, rows, cols), 1e-3, prior)
		post := must.Get(Solve(t.Context(), p, Iterative))
		near(t, "mean", post.Mean, must.Get(Solve(t.Context(), p, Orthogonal)).Mean, 1e-7)
		solver, products := *post.side.(*precisionSide).inverse.(*conjugate), 0
		product := solver.product(1)
		solver.product = func(int) func(dst, x []float64) {
			return func(dst, x []float64) { products++; product(dst, x) }
		}
		if must.Do(solver.solve(t.Context(), random(rows*cols, 1), forDraws)); products > most {
			t.Errorf("a solve took %d products, not %d", products, most)
		}
	}
}

// Its own waves would take an eigendecomposition as large as the long side.
func TestAThinImageKeepsTheSines(t *testing.T) {
	const rows, cols = 3, 700
	p := problem(convolution([]float64{1, 2, 1, 2, 4, 2, 3, 6, 3}, 3, rows, cols), 1e-3, gmrf(rows, cols, 20))
	side := must.Get(Solve(t.Context(), p, Banded)).side.(*precisionSide)
	if _, tailored := must.Get(side.blurPreconditioner(side.asBlur())).basis.(outer); tailored {
		t.Error("its waves are tailored")
	}
}
