package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/regularise"
	"github.com/bip/bip/pkg/solver/resume"
)

// span returns the operator that picks what has so many elements: all the unknowns, or
// else the only vector. It is nil if neither has.
func (f *fitter) span(elements int) operator.Linear {
	if elements == f.dim {
		return operator.Identity(elements)
	}
	vectors := slices.DeleteFunc(slices.Clone(f.blocks), func(b model.Block) bool { return b.Size == 0 })
	if len(vectors) != 1 || vectors[0].Len != elements {
		return nil
	}
	return f.pick(vectors[0])
}

func (f *fitter) pick(b model.Block) operator.Linear {
	if b.Len == f.dim {
		return operator.Identity(b.Len)
	}
	index := make([]int, b.Len)
	for i := range index {
		index[i] = b.Offset + i
	}
	return operator.Select{Index: index, Cols: f.dim}
}

// roughness returns the matrix of Tikhonov's penalty.
func (f *fitter) roughness() (operator.Linear, error) {
	if len(f.Toward) > 1 && f.span(len(f.Toward)) == nil {
		return nil, f.errorf("toward has %d values, but the unknowns have %d", len(f.Toward), f.dim).Fix("give one for each, or one for all")
	}
	if f.Matrix != nil {
		rows, cols := f.Matrix.Dims()
		if f.span(cols) == nil {
			return nil, f.errorf("the penalty's matrix is %d x %d, but the unknowns have %d values", rows, cols, f.dim).Fix("give it a column for each")
		}
		return operator.Multiply(f.Matrix, f.span(cols)), nil
	}
	if f.Order == 0 {
		return operator.Identity(f.dim), nil
	}
	var stack operator.Stack
	for _, b := range f.blocks {
		shape := operator.Vector(b.Len)
		if b.Columns > 0 {
			shape = operator.Shape{Rows: b.Len / b.Columns, Cols: b.Columns}
		}
		if max(shape.Rows, shape.Cols) > f.Order {
			stack = append(stack, operator.Multiply(operator.Differences{Shape: shape, Order: f.Order}, f.pick(b)))
		}
	}
	switch len(stack) {
	case 0:
		return nil, f.errorf("differences of order %d need an unknown with more than %d elements", f.Order, f.Order).Fix("give one a size, or use order 0 or a matrix")
	case 1:
		return stack[0], nil
	}
	return stack, nil
}

// toward returns the point that the penalty pulls to.
func (f *fitter) toward() []float64 {
	if len(f.Toward) == 1 {
		return slices.Repeat(f.Toward, f.dim)
	}
	x := make([]float64, f.dim)
	if f.Toward != nil {
		f.span(len(f.Toward)).Adjoint(x, f.Toward)
	}
	return x
}

// penalty returns the residuals √alpha·L(x − toward).
func (f *fitter) penalty(l operator.Linear, alpha float64) *affineMap {
	rows, _ := l.Dims()
	p := &affineMap{a: operator.Scaled{Factor: math.Sqrt(alpha), Of: l}, b: make([]float64, rows)}
	p.a.Apply(p.b, f.toward())
	return p
}

func (f *fitter) tikhonov() error {
	l, err := f.roughness()
	if err != nil {
		return err
	}
	if f.data.affine(f.all) && !f.hasEquality() && (f.Amount > 0 || f.Rule != "") {
		if solved, err := f.filterTikhonov(l); solved || err != nil {
			return err
		}
	}
	f.result.Amount = f.Amount
	var start []float64
	if f.Rule != "" {
		if start, err = f.followPath(l); err != nil {
			return err
		}
	}
	var penalty *affineMap
	if f.result.Amount > 0 {
		penalty = f.penalty(l, f.result.Amount)
	}
	f.Progress.allot(1)
	found, err := f.leastSquares(f.data, penalty, start)
	if err != nil {
		return err
	}
	return f.reportSquares(f.data, penalty, found)
}

// filterTikhonov solves a linear problem through its spectrum, where that is affordable and
// the solution needs no help to meet the ranges and constraints.
func (f *fitter) filterTikhonov(l operator.Linear) (solved bool, err error) {
	toward := f.toward()
	problem := f.linearised(f.data, f.firstStart())
	problem.b = mapped(problem.Value(toward), func(r float64) float64 { return -r })
	m, n := problem.a.Dims()
	_, plain := l.(operator.Identity)
	var spectrum *regularise.Spectrum
	// For one alpha, a factorisation of the stacked problem is cheaper, but gives no curve.
	switch worthwhile := f.Rule != "" || n <= 300 || plain && m <= 300; {
	case plain:
		spectrum, err = f.decompose(problem, worthwhile)
	case worthwhile && factorable(operator.Stack{problem.a, l, operator.Identity(n)}):
		system, err := reduce(problem, leastsq.Reduce)
		if err == nil && !f.Brief {
			err = f.diagnose(toward, system, nil)
		}
		if err == nil {
			spectrum, err = regularise.DecomposeWith(system, m, l)
		}
		if err != nil {
			return false, f.explain(err)
		}
	}
	if spectrum == nil {
		return false, err
	}
	choice := regularise.Choice{Point: regularise.Point{Amount: f.Amount}}
	if f.Rule == "" {
		choice.Curve = spectrum.AlphaCurve()
	} else if choice, err = spectrum.ChooseAlpha(f.Rule); err != nil {
		return false, f.explain(err)
	}
	filter := regularise.Tikhonov(choice.Amount)
	x := spectrum.Solve(filter)
	if floats.Add(x, toward); !f.admits(x) {
		f.Amount = choice.Amount // where the path begins
		return false, nil
	}
	f.reportFilter(spectrum, filter, choice, x)
	return true, nil
}

// visit is a solution on the path of alpha.
type visit struct {
	Point regularise.Point
	X     []float64
}

// followPath chooses alpha by solving at several, and returns a solution near the choice.
func (f *fitter) followPath(l operator.Linear) ([]float64, error) {
	typical := 10 * f.Amount
	if typical == 0 {
		typical = math.Pow(operator.Norm(f.linearised(f.data, f.firstStart()).a)/operator.Norm(l), 2)
	}
	if !(typical > 0) || math.IsInf(typical, 0) {
		typical = 1
	}
	last := new(visit)
	path := regularise.Path{Rows: f.rows(), Typical: typical, At: func(alpha float64) (regularise.Point, error) {
		next, err := resume.Once(f.Trail, func() (visit, error) { return f.visit(l, alpha, last.X) })
		if next.X != nil && err == nil {
			last.X, last = nil, next // only the latest is worth saving
		}
		return next.Point, err
	}}
	choice, err := path.Choose(f.Rule)
	if err != nil {
		return nil, f.explainChoice(choice, err)
	}
	f.describeChoice(choice)
	return last.X, nil
}

func (f *fitter) visit(l operator.Linear, alpha float64, start []float64) (visit, error) {
	penalty := f.penalty(l, alpha)
	f.rough = true
	defer func() { f.rough = false }()
	f.Progress.allot(1. / 8)
	found, err := f.leastSquares(f.data, penalty, start)
	if err != nil || found.Status != Converged {
		return visit{regularise.Point{Amount: alpha, Residual: math.NaN()}, start}, err
	}
	residuals, roughness := f.data.residuals().Value(found.X), penalty.Value(found.X)
	p := regularise.Point{Amount: alpha, Residual: kernels.Dot(residuals, residuals), Penalty: kernels.Dot(roughness, roughness) / alpha, Freedom: math.NaN()}
	if f.Rule == regularise.GCV {
		p.Freedom, err = f.freedom(penalty, found)
	}
	return visit{p, found.X}, err
}

// freedom returns the rows less the trace of the map from the data to the fitted values, with
// the model linearised and the unknowns on their bounds held. A large problem is probed.
func (f *fitter) freedom(penalty *affineMap, found outcome) (float64, error) {
	s, _, err := f.squaresSpread(f.data, penalty, found)
	if err != nil {
		return 0, err
	}
	if s != nil {
		return float64(f.rows()) - s.rank, nil
	}
	a := f.linearised(f.data, found.X).a
	var whole operator.Linear = operator.Stack{a, penalty.a}
	if held := f.held(found.X); slices.Contains(held, true) {
		free := make(operator.Diagonal, len(held))
		for i := range free {
			if !held[i] {
				free[i] = 1
			}
		}
		whole = operator.Multiply(whole, free)
	}
	var trace float64
	probes, fitted := regularise.Probes(f.rows(), false, f.joint.Study.Seed), make([]float64, f.rows())
	for _, z := range probes {
		solved, err := f.iterative(whole, 1e-4).Solve(whole, slices.Concat(z, make([]float64, penalty.Len())), nil)
		if err != nil || !solved.Converged {
			return math.NaN(), err
		}
		a.Apply(fitted, solved.X)
		trace += kernels.Dot(z, fitted) / float64(len(probes))
	}
	return float64(f.rows()) - trace, nil
}
