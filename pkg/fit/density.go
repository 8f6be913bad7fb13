package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/minimise"
)

// density is the [minimise.Function] of the smooth part of a negative log-density. The
// kinks of Laplace laws and the edges of uniform ones are terms of the problem, and
// leave only the logarithms of their widths here.
type density struct {
	*fitter
	// regular is the sum of the smooth log-densities, or nil.
	regular *model.Expr
	widths  []*contrast
	// laplace holds the standardised residuals of the Laplace lines.
	laplace []*contrast
	// irregular says why the curvature at the estimate gives no errors, if it does not.
	irregular string

	// hessian is the last one of regular, which a search's last step shares with the errors.
	hessian                  *mat.SymDense
	hessianAt, part, weights []float64
}

// newDensity makes the likelihood, or for MAP the posterior, the objective of the problem.
func (f *fitter) newDensity() *density {
	d := &density{fitter: f}
	var regular []*model.Expr
	for _, line := range f.joint.Lines {
		switch {
		case line.Observed == nil || line.Censored != nil || !d.addKinks(line.Law, &operand{values: line.Observed}):
			regular = append(regular, line.LogDensity)
		case line.Family == "laplace":
			d.laplace = append(d.laplace, f.problem.Terms[len(f.problem.Terms)-1].Map.(*contrast))
		default:
			d.irregular = "under uniform noise the likelihood has edges, and its maximum need not be unique"
		}
	}
	for k, block := range f.blocks {
		prior := block.Prior
		if f.Method != MAP || prior.Family == model.Flat || prior.Family == "uniform" && len(prior.Parents) == 0 {
			continue
		}
		// A range that cuts a moving prior changes its constant, which only the model knows.
		if prior.Cut && len(prior.Parents) > 0 || !d.addKinks(prior.Law, f.unknown(k)) {
			regular = append(regular, prior.LogDensity)
		} else {
			d.irregular = "the " + prior.Family + " prior is not smooth, so the mode says little of the spread; the posterior analysis gives that"
		}
	}
	// The joint's own sums are compiled only once for all its fits.
	switch whole := len(f.problem.Terms) == 0 && f.problem.Wall == nil; {
	case whole && f.Method == MAP:
		d.regular = f.joint.LogPosterior
	case whole:
		d.regular = f.joint.LogLikelihood
	case regular != nil:
		d.regular = f.joint.Sum(regular...)
	}
	f.problem.Squares, f.problem.Smooth = nil, d
	return d
}

// addKinks adds the terms of a law that is not smooth, and reports whether it is one.
func (d *density) addKinks(law model.Law, outcome *operand) bool {
	rows := outcome.Len()
	add := func(kind minimise.Kind, c *contrast) {
		d.problem.Terms = append(d.problem.Terms, minimise.Term{Map: c, Kind: kind, Affine: c.affine(d.all)})
	}
	if law.Family == "uniform" {
		low, high := d.operand(law.Args[0], rows), d.operand(law.Args[1], rows)
		add(minimise.AtMostZero, &contrast{plus: low, minus: outcome})
		add(minimise.AtMostZero, &contrast{plus: outcome, minus: high})
		d.widths = append(d.widths, &contrast{plus: high, minus: low})
		return true
	}
	sparse, isSparse := law.Field.(field.Sparse)
	if !isSparse && law.Family != "laplace" {
		return false
	}
	middle, _ := centre(law)
	last := len(law.Args) - 1
	c := &contrast{plus: d.operand(middle, rows), minus: outcome, scale: d.operand(law.Args[last], rows)}
	if isSparse {
		params, _ := constants(law.Args[:last]...)
		c.through, _ = sparse.Sparsifier(append(params, 1)) // the model has checked them
	}
	if add(minimise.Absolute, c); c.scale.formula != nil {
		d.widths = append(d.widths, &contrast{plus: c.scale, minus: &operand{values: make([]float64, rows)}})
	}
	return true
}

func (d *density) Value(x, grad []float64) (value float64) {
	if clear(grad); d.regular != nil {
		value = -d.logOf(d.regular, x, grad)
		floats.Scale(-1, grad)
	}
	for _, width := range d.widths {
		d.weights, d.part = append(d.weights[:0], width.Value(x)...), resized(d.part, len(x))
		if !(floats.Min(d.weights) > 0) {
			return math.Inf(1)
		}
		for i, w := range d.weights {
			value, d.weights[i] = value+math.Log(w), 1/w
		}
		if grad != nil {
			width.Pull(x, d.weights, d.part)
			floats.Add(grad, d.part)
		}
	}
	return value
}

func (d *density) regularHessian(x []float64, dst *mat.SymDense) {
	if d.hessian == nil {
		d.hessian = mat.NewSymDense(len(x), nil)
	}
	if d.regular != nil && !slices.Equal(x, d.hessianAt) {
		d.hessianOf(d.regular, x, d.hessian)
		d.hessianAt = append(d.hessianAt[:0], x...)
	}
	dst.ScaleSym(-1, d.hessian)
}

func (d *density) Hessian(x []float64, dst *mat.SymDense) {
	d.regularHessian(x, dst)
	for _, width := range d.widths {
		widths := slices.Clone(width.Value(x))
		addOuter(dst, -1, width, x, widths)
		d.problem.AddCurvature(dst, minimise.Term{Map: width, Affine: width.affine(d.all)}, x, mapped(widths, func(w float64) float64 { return 1 / w }))
	}
}

// addOuter adds sign times the outer product of each row's gradient over its scale.
func addOuter(dst *mat.SymDense, sign float64, m minimise.Map, x, scales []float64) {
	slopes := jacobian(m, x)
	for j := range x {
		floats.Div(slopes.RawRowView(j), scales)
	}
	dst.SymRankK(dst, sign, slopes)
}

// snapped returns x with the unknowns that a Laplace prior holds at its centre exactly there.
func (d *density) snapped(x []float64) []float64 {
	snapped := slices.Clone(x)
	for _, b := range d.blocks {
		if d.Method != MAP || b.Prior.Family != "laplace" {
			continue
		}
		scales := slices.Clone(d.operand(b.Prior.Args[1], b.Len).Value(x))
		for i, middle := range d.operand(b.Prior.Args[0], b.Len).Value(x) {
			if own := b.Of(snapped); math.Abs(own[i]-middle) < 1e-10*scales[i] {
				own[i] = middle
			}
		}
	}
	if !d.admits(snapped) {
		return x
	}
	return snapped
}

// information returns the curvature that gives the errors: the observed one, but for a
// Laplace line the expected one, since its own is all in the kinks.
func (d *density) information(found minimise.Result) *mat.SymDense {
	x, h := found.X, mat.NewSymDense(len(found.X), nil)
	d.regularHessian(x, h)
	for _, line := range d.laplace {
		scales := slices.Clone(line.scale.Value(x))
		addOuter(h, 1, line.plus, x, scales)
		addOuter(h, 1, line.scale, x, scales)
	}
	for k, multipliers := range found.Multipliers {
		if term := d.problem.Terms[k]; term.Kind != minimise.Absolute {
			d.problem.AddCurvature(h, term, x, multipliers)
		}
	}
	return h
}

// peaked reports whether the form of the study shows that the density has only one maximum, as
// that of a logistic or a Poisson regression does.
func (f *fitter) peaked() bool {
	return len(f.joint.Supports) == 0 && (f.unknownSDs == 0 || len(f.joint.Lines) == 1 && f.Method != MAP) &&
		!slices.ContainsFunc(f.joint.Lines, func(l model.Line) bool { return !l.LogConcave(f.all) }) &&
		(f.Method != MAP || !slices.ContainsFunc(f.blocks, func(b model.Block) bool { return !b.Prior.LogConcave(f.all) }))
}
