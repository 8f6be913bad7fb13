package gaussian

import (
	"context"
	"errors"
	"testing"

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
