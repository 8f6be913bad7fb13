package regularise

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/resume"
)

// An Iteration regularises by stopping early, on its way from zero to a solution of Ax = b.
type Iteration struct {
	a operator.Linear
	// advance takes a step, and reports whether no later one can change anything.
	advance func(it *leastsq.Iterate, b []float64) (settled bool)
	// move is the step of a Linear iteration, without the new residual.
	move func(it *leastsq.Iterate, b []float64)
	// Linear reports that each iterate is a linear function of b.
	Linear bool
	// Watch, if set, is shown each iterate, with the share of the most steps that have been taken.
	Watch func(x []float64, done float64)
}

// Landweber adds step·Aᵀ(b − Ax), which converges if step is below 2/‖A‖². Each iterate is
// clamped to low and high, unless they are nil.
func Landweber(a operator.Linear, step float64, low, high []float64) Iteration {
	_, n := a.Dims()
	pull := make([]float64, n)
	return clamped(a, low, high, func(it *leastsq.Iterate, _ []float64) {
		a.Adjoint(pull, it.Residual)
		kernels.Axpy(step, pull, it.X)
	})
}

// Kaczmarz sweeps through the rows in order, and moves toward each row's hyperplane by
// the share step, which converges if it is below 2. It clamps after each sweep.
func Kaczmarz(a operator.Linear, step float64, low, high []float64) Iteration {
	m, _ := a.Dims()
	factor, entries := 1.0, a
	if scaled, ok := a.(operator.Scaled); ok {
		factor, entries = scaled.Factor, scaled.Of
	}
	row, weights := rowsOf(entries), make([]float64, m)
	for i := range weights {
		_, _, values := row(i)
		if square := kernels.Dot(values, values); square > 0 {
			weights[i] = step / square
		}
	}
	return clamped(a, low, high, func(it *leastsq.Iterate, b []float64) {
		x, from := it.X, 0
		if nonZero := func(v float64) bool { return v != 0 }; !slices.ContainsFunc(x, nonZero) {
			from = max(slices.IndexFunc(b, nonZero), 0) // The rows before it move nothing.
		}
		for i := from; i < m; i++ {
			weight, miss := weights[i], b[i]/factor
			first, index, values := row(i)
			if index == nil {
				seen := x[first:][:len(values)]
				kernels.Axpy(weight*(miss-kernels.Dot(values, seen)), values, seen)
				continue
			}
			for k, j := range index {
				miss -= values[k] * x[j]
			}
			miss *= weight
			for k, j := range index {
				x[j] += miss * values[k]
			}
		}
	})
}

// rowsOf returns what gives the values of a row, and their columns: from first on without gaps, or else by index.
func rowsOf(a operator.Linear) func(i int) (first int, index []int32, values []float64) {
	if m, n := a.Dims(); 2*operator.Entries(a) > float64(m)*float64(n) {
		dense := operator.View(a)
		return func(i int) (int, []int32, []float64) { return 0, nil, dense.RawRowView(i) }
	}
	sparse := operator.ToSparse(a)
	return func(i int) (int, []int32, []float64) {
		index, values := sparse.Row(i)
		if n := len(index); n >= 16 && int(index[n-1]-index[0]) == n-1 {
			return int(index[0]), nil, values
		}
		return 0, index, values
	}
}

func clamped(a operator.Linear, low, high []float64, move func(*leastsq.Iterate, []float64)) Iteration {
	return Iteration{a: a, move: move, Linear: low == nil, advance: func(it *leastsq.Iterate, b []float64) bool {
		if move(it, b); low != nil {
			leastsq.Clamp(it.X, low, high)
		}
		it.Update(a, b)
		return false
	}}
}

// CGLS takes steps of conjugate gradients on the normal equations.
func CGLS(a operator.Linear) Iteration {
	step := leastsq.Conjugate(a, negligible)
	return Iteration{a: a, advance: func(it *leastsq.Iterate, b []float64) bool {
		return step(it, blas64.Nrm2(blas64.Vector{N: len(b), Inc: 1, Data: b}))
	}}
}

// run is the state of an iteration on b and, for cross-validation, on perturbed copies of b.
type run struct {
	Iterates []leastsq.Iterate
	Curve    []Point
}

// Run takes so many steps, and returns the last iterate and the point of each.
func (it Iteration) Run(trail *resume.Trail, b []float64, steps int) ([]float64, []Point, error) {
	r, err := it.run(trail, b, nil, steps, func([]Point) bool { return false })
	return slices.Clone(r.Iterates[0].X), r.Curve, err
}

// run takes up to most steps, until stop. Probes measure the trace of the map from b to Ax by how the
// fitted values follow a change in b.
func (it Iteration) run(trail *resume.Trail, b []float64, probes [][]float64, most int, stop func([]Point) bool) (*run, error) {
	r := &run{Iterates: []leastsq.Iterate{leastsq.Begin(it.a, b, nil)}}
	sides := [][]float64{b}
	var weight float64
	for _, z := range probes {
		side := floats.AddTo(make([]float64, len(b)), b, z)
		sides, r.Iterates = append(sides, side), append(r.Iterates, leastsq.Begin(it.a, side, nil))
		weight += kernels.Dot(z, z) / float64(len(b))
	}
	return r, resume.Loop(trail, r, func() (bool, error) {
		main := &r.Iterates[0]
		settled := it.advance(main, b)
		var freedom float64
		for i, z := range probes {
			it.advance(&r.Iterates[i+1], sides[i+1])
			freedom += kernels.Dot(z, r.Iterates[i+1].Residual) - kernels.Dot(z, main.Residual)
		}
		r.Curve = append(r.Curve, Point{float64(len(r.Curve) + 1), kernels.Dot(main.Residual, main.Residual), kernels.Dot(main.X, main.X), freedom / weight})
		if it.Watch != nil {
			it.Watch(main.X, float64(len(r.Curve))/float64(most))
		}
		return settled || len(r.Curve) >= most || stop(r.Curve), nil
	})
}

// Choose applies a rule, with up to most steps. It stops once it is well past its choice.
func (it Iteration) Choose(trail *resume.Trail, rule Rule, b []float64, most int, seed uint64) (Choice, error) {
	var probes [][]float64
	if rule == GCV {
		probes = it.probes(b, seed)
	}
	r, err := it.run(trail, b, probes, most, func(curve []Point) bool {
		k := len(curve)
		if rule == Discrepancy {
			return curve[k-1].Residual <= float64(len(b))
		}
		if k%(1<<bits.Len(uint(k/32))) != 0 { // Looking at every step would cost the square of their number.
			return false
		}
		if half, last := curve[k/2], curve[k-1]; k > 30 && scalar.EqualWithinRel(half.Residual, last.Residual, 1e-9) && scalar.EqualWithinRel(half.Penalty, last.Penalty, 1e-9) {
			return true // The iteration has converged.
		}
		i, err := rule.pick(curve, len(b))
		// Past a true corner the residual hardly falls.
		return err == nil && k > 2*i+30 && (rule == GCV || 2*curve[k-1].Residual > curve[i].Residual)
	})
	if err != nil {
		return Choice{}, err
	}
	i, err := rule.pick(r.Curve, len(b))
	choice := rule.choice(r.Curve, i)
	choice.Exhausted = len(r.Curve) >= most && (err != nil || rule == GCV && i == most-1)
	return choice, err
}

// probes returns changes of b. They are a little smaller than the noise, since a tiny
// change would measure the rounding errors of conjugate gradients.
func (it Iteration) probes(b []float64, seed uint64) [][]float64 {
	pilot, step := leastsq.Begin(it.a, b, nil), leastsq.Conjugate(it.a, negligible)
	for range min(25, len(b)/4) {
		step(&pilot, 0)
	}
	size := max(0.3*floats.Norm(pilot.Residual, 2), 1e-8*floats.Norm(b, 2), 1e-100) / math.Sqrt(float64(len(b)))
	probes := Probes(len(b), it.Linear, seed)
	for _, z := range probes {
		floats.Scale(size, z)
	}
	return probes
}

// Probes returns vectors z for which the mean of zᵀMz/zᵀz estimates that of the diagonal
// of a matrix M with so many rows. They are random signs, and fewer the longer they are: each
// errs about as much as the noise of the data makes the score err.
// If exact is set and the rows are few, they are the unit vectors.
func Probes(rows int, exact bool, seed uint64) [][]float64 {
	probes := make([][]float64, min(max(1<<15/rows, 1), 8))
	if exact = exact && rows <= 64; exact {
		probes = make([][]float64, rows)
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range probes {
		probes[i] = make([]float64, rows)
		if exact {
			probes[i][i] = 1
			continue
		}
		for j := range probes[i] {
			probes[i][j] = float64(2*rng.IntN(2) - 1)
		}
	}
	return probes
}

// Root returns the map from b to the iterate of a Linear iteration after so many steps.
// Its product with its transpose is the covariance under noise of variance 1.
func (it Iteration) Root(steps int) *mat.Dense {
	m, n := it.a.Dims()
	first, b := mat.NewDense(m, n, nil), make([]float64, m)
	for i := range m {
		b[i] = 1
		it.move(&leastsq.Iterate{X: first.RawRowView(i), Residual: b}, b)
		b[i] = 0
	}
	// A step is x ← x + B(b − Ax), and first is Bᵀ. The powers are taken on the smaller side.
	size := min(m, n)
	step, root := mat.NewDense(size, size, nil), mat.NewDense(n, m, nil)
	if m <= n {
		operator.Times(step, it.a, mat.DenseCopyOf(first.T()))
		root.Mul(first.T(), geometric(step, steps))
	} else {
		operator.AdjointRows(step, it.a, mat.DenseCopyOf(first.T()))
		root.Mul(geometric(step, steps), first.T())
	}
	return root
}

// geometric returns the sum of (I − step)ⁱ for i below count, by doubling.
func geometric(step *mat.Dense, count int) *mat.Dense {
	identity := operator.ToDense(operator.Identity(step.RawMatrix().Rows))
	var ratio, power, sum, next mat.Dense
	ratio.Sub(identity, step)
	power.CloneFrom(&ratio)
	sum.CloneFrom(identity)
	for bit := bits.Len(uint(count)) - 2; bit >= 0; bit-- {
		next.Mul(&power, &sum)
		sum.Add(&sum, &next)
		next.Mul(&power, &power)
		if power.Copy(&next); count>>bit&1 == 1 {
			sum.Add(&sum, &power)
			power.Mul(&next, &ratio)
		}
	}
	return &sum
}
