package gaussian

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
)

// gainSide works with the covariance of the data, H = B C Bᵀ + I. It needs only products with
// the prior covariance C, which is zero for flat blocks, and stores nothing of size n x m.
type gainSide struct {
	*system
	c       blockMap
	inverse inverse
	// entries is a, stored if that is about as quick to apply, so that some of its rows cost less than all.
	entries operator.Linear
	colour  func() (blockMap, error)
	// The unknowns with a flat prior are found by generalised least squares under H. Each row of
	// estimators gives one white combination of them from the data, which moves ξ by that row of effects.
	estimators, effects []float64
	logDetFlat          float64
}

// fewFlat is the most unknowns with a flat prior that the gain side takes, since each costs a solve.
const fewFlat = 32

// fitFlat finds the estimators, and returns the condition of their problem.
func (g *gainSide) fitFlat(ctx context.Context) (float64, error) {
	var flat []int
	for i := 0; i < g.n && len(flat) < g.flat; i++ {
		if g.isFlat(i) {
			flat, g.effects = append(flat, i), append(g.effects, units(i, 1, g.n)...)
		}
	}
	if len(flat) == 0 {
		return 1, nil
	}
	columns := g.push(g.effects)
	g.estimators = slices.Clone(columns)
	if err := g.inverse.solve(ctx, g.estimators, forMoments); err != nil {
		return 0, err
	}
	information := times(operator.Dense{Matrix: rowsOf(columns, g.m)}, g.estimators)
	r, c := cholesky(information, len(flat))
	if c > doubtful {
		// The culprit is the first whose pivot has all but vanished.
		for k, i := range flat {
			if pivot := information[k*len(flat)+k]; !(pivot > 0 && pivot*pivot*doubtful > dots(columns, g.estimators, g.m)[k]) {
				return c, &ImproperError{i}
			}
		}
	}
	floats.Sub(g.effects, g.c.of(g.back(g.estimators)))
	blas64.Trsm(blas.Left, blas.Trans, 1, blas64.Triangular(r), rowsOf(g.estimators, g.m).RawMatrix())
	blas64.Trsm(blas.Left, blas.Trans, 1, blas64.Triangular(r), rowsOf(g.effects, g.n).RawMatrix())
	g.logDetFlat = r.logDet() - float64(len(flat))*log2Pi
	return c, nil
}

// addFlat adds to a batch the rows of to, weighted by the products of another batch with the rows of from.
func (g *gainSide) addFlat(dst, to, src, from []float64) {
	if g.flat > 0 {
		shares := times(operator.NewDense(g.flat, len(from)/g.flat, from), src)
		floats.Add(dst, times(operator.Transpose{Of: operator.NewDense(g.flat, len(to)/g.flat, to)}, shares))
	}
}

func newGainSide(s *system) *gainSide {
	return &gainSide{system: s, c: s.covariance(), colour: sync.OnceValues(func() (blockMap, error) {
		colour, _, err := s.root()
		return colour, err
	})}
}

// factorDense factors H by Cholesky, and returns its condition, which is infinite if that fails.
func (g *gainSide) factorDense(ctx context.Context) (factor, float64, error) {
	m, entries := g.m, operator.Entries(g.a)
	g.entries = g.a
	_, dense := g.a.(operator.Dense)
	store := !dense && entries <= min(2*operator.Cost(g.a), 1<<25, float64(m)*float64(g.n)/8)
	if err := need(m, m, fmt.Sprintf("the %d x %d covariance of the data", m, m)); err != nil {
		return nil, 0, err
	}
	if store {
		g.entries = operator.ToSparse(g.a)
	}
	h := make([]float64, m*m)
	err := sumPanels(ctx, nil, m, max(m, g.n), func(first, count int) ([]float64, error) {
		last := first + count
		columns := times(topRows(g.entries, last), g.c.of(someRows(g.entries, first, count)))
		for i := range last {
			for j := max(i, first); j < last; j++ {
				h[i*m+j] = g.weight[i] * g.weight[j] * columns[(j-first)*last+i]
			}
		}
		return nil, nil
	})
	if err != nil {
		return nil, 0, err
	}
	for i := range m {
		h[i*m+i]++
	}
	r, c := cholesky(h, m)
	return r, c, nil
}

// product writes H w for a batch.
func (g *gainSide) product(dst, w []float64) {
	g.forward(dst, g.c.of(g.back(w)))
	floats.Add(dst, w)
}

func (g *gainSide) mode(ctx context.Context) (xi []float64, deviance float64, err error) {
	w := slices.Clone(g.residual)
	if err := g.inverse.solve(ctx, w, forMean); err != nil {
		return nil, 0, err
	}
	deviance = math.NaN()
	if f, ok := g.inverse.(factored); ok {
		step := make([]float64, g.m)
		g.product(step, w)
		f.divideAdjoint(floats.SubTo(step, g.residual, step))
		f.divide(step)
		floats.Add(w, step)
		deviance = f.logDet() + g.logDetFlat
	}
	xi = g.c.of(g.back(w))
	g.addFlat(xi, g.effects, g.residual, g.estimators)
	explained := make([]float64, g.m)
	g.addFlat(explained, g.estimators, g.residual, g.estimators)
	return xi, deviance + kernels.Dot(floats.SubTo(w, w, explained), g.residual), nil
}

// perturb corrects draws from the prior by the data that they would have given.
func (g *gainSide) perturb(ctx context.Context, dst []float64, rng *rand.Rand) error {
	colour, err := g.colour()
	if err != nil {
		return err
	}
	_, sources := colour.dims()
	count := len(dst) / g.n
	colour.apply(dst, whiteNoise(count*sources, rng))
	w := whiteNoise(count*g.m, rng)
	floats.Sub(w, g.push(dst))
	g.addFlat(dst, g.effects, w, g.estimators)
	err = g.inverse.solve(ctx, w, forDraws)
	floats.Add(dst, g.c.of(g.back(w)))
	return err
}

func (g *gainSide) weights(ctx context.Context, f []float64) ([]float64, error) {
	w := g.push(g.c.of(f))
	err := g.inverse.solve(ctx, w, forMoments)
	g.addFlat(w, g.estimators, f, g.effects)
	return w, err
}

// split has Joseph's form, a sum of squares, which keeps a variance that is tiny beside the prior's.
func (g *gainSide) split(ctx context.Context, f []float64) (left, right []float64, err error) {
	w, err := g.weights(ctx, f)
	rest := g.back(w)
	floats.SubTo(rest, f, rest)
	beside := func(xi []float64) []float64 {
		var both mat.Dense
		both.Augment(rowsOf(w, g.m), rowsOf(xi, g.n))
		return both.RawMatrix().Data
	}
	return beside(rest), beside(g.c.of(rest)), err
}

func (g *gainSide) variances(ctx context.Context) ([]float64, error) {
	r, explained := g.inverse.(factored).factor.(triangle), make([]float64, g.n)
	err := sumPanels(ctx, explained, g.m, max(g.m, g.n), func(first, count int) ([]float64, error) {
		room := r.columns(first, count)
		defer room.Release()
		columns := room.Data
		multiplyEach(columns, g.weight[:first+count])
		return squares(g.c.of(times(operator.Transpose{Of: topRows(g.entries, first+count)}, columns)), g.n), nil
	})
	if err != nil {
		return nil, err
	}
	var v []float64
	for _, b := range g.Prior {
		if b.Covariance == nil {
			v = append(v, make([]float64, b.Size)...)
		} else {
			v = append(v, b.Covariance.Variances()...)
		}
	}
	floats.Sub(explained, squares(g.effects, g.n))
	cancelled := operator.Select{Cols: g.n}
	for i, prior := range v {
		if v[i] -= explained[i]; v[i] < 1e-7*prior {
			cancelled.Index = append(cancelled.Index, i)
		}
	}
	again, err := variancesOf(ctx, g, g.m, cancelled)
	for k, i := range cancelled.Index {
		v[i] = again[k]
	}
	return v, err
}
