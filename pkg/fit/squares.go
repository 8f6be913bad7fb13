package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/minimise"
)

// squares is a list of weighted residuals. Each is a formula less fixed values, through a
// fixed operator.
type squares struct {
	parts []*contrast
	// sd is the least noise of a row. Times sd, the residuals of rows with equal noise are unweighted.
	sd float64
	// isAffine is kept once it has been asked for.
	isAffine *bool
}

func (s *squares) residuals() minimise.Map {
	maps := make([]minimise.Map, len(s.parts))
	for i, part := range s.parts {
		maps[i] = part
	}
	return stacked(maps...)
}

func (s *squares) affine(all []int) bool {
	if s.isAffine == nil {
		s.isAffine = new(!slices.ContainsFunc(s.parts, func(c *contrast) bool { return !c.affine(all) }))
	}
	return *s.isAffine
}

// linearised returns the residuals to first order about x.
func (f *fitter) linearised(s *squares, x []float64) *affineMap {
	var stack operator.Stack
	var b []float64
	for _, part := range s.parts {
		var a operator.Linear
		var offset []float64
		switch e := part.plus.formula; {
		case e == nil:
			a, offset = &operator.Sparse{Cols: len(x), Start: make([]int, part.plus.Len()+1)}, part.plus.values
		case e.Affine(f.all):
			a, offset = f.affineOf(e, x)
		default:
			a, offset = f.operatorOf(e, x), make([]float64, e.Len())
			a.Apply(offset, x)
			floats.SubTo(offset, f.valueOf(e, x), offset)
		}
		if rows := part.plus.Len(); len(offset) < rows {
			a, offset = operator.Multiply(operator.Select{Index: make([]int, rows), Cols: 1}, a), slices.Repeat(offset, rows)
		}
		side := floats.SubTo(make([]float64, len(offset)), part.minus.values, offset)
		if part.scale != nil {
			floats.Div(side, part.scale.values)
			a = divided(a, part.scale.values)
		}
		if part.through != nil {
			whitened := make([]float64, part.Len())
			part.through.Apply(whitened, side)
			a, side = operator.Multiply(part.through, a), whitened
		}
		if len(s.parts) == 1 {
			return &affineMap{a: a, b: side}
		}
		stack, b = append(stack, a), append(b, side...)
	}
	return &affineMap{a: stack, b: b}
}

// divided returns a with each row divided by its sd.
func divided(a operator.Linear, sd []float64) operator.Linear {
	if floats.Min(sd) == floats.Max(sd) {
		return operator.Scaled{Factor: 1 / sd[0], Of: a}
	}
	weights := make(operator.Diagonal, len(sd))
	for i, s := range sd {
		weights[i] = 1 / s
	}
	return operator.Multiply(weights, a)
}

// whitener is the inverse of a covariance's square root.
type whitener struct{ field.Factor }

func (w whitener) Dims() (rows, cols int)   { return w.Sources(), w.Sources() }
func (w whitener) Apply(dst, x []float64)   { w.Whiten(dst, x) }
func (w whitener) Adjoint(dst, y []float64) { w.WhitenAdjoint(dst, y) }

// centre returns the argument of a law that its outcomes scatter about, and the one that
// says how widely. Either may be nil.
func centre(law model.Law) (centre, scale *model.Expr) {
	var args [3]*model.Expr
	copy(args[:], law.Args)
	switch law.Family {
	case "normal", "laplace", "cauchy", "lognormal":
		return args[0], args[1]
	case "student":
		return args[1], args[2]
	case "poisson":
		return args[0], nil
	}
	return law.Mean, nil
}

// constants returns the first value of each formula, if all are constant.
func constants(formulas ...*model.Expr) (values []float64, ok bool) {
	for _, e := range formulas {
		all, constant := e.Constant()
		if !constant {
			return nil, false
		}
		values = append(values, all[0])
	}
	return values, true
}

// covariance returns that of an mvnormal or a Gaussian field whose parameters are constant, or nil.
func covariance(law model.Law) (field.Covariance, error) {
	if law.Covariance != nil {
		if factor, constant := constants(law.Args[1]); constant {
			return law.Covariance.Scaled(math.Sqrt(factor[0])), nil
		}
	}
	if family, ok := law.Field.(field.Gaussian); ok {
		if params, constant := constants(law.Args...); constant {
			return family.Covariance(params)
		}
	}
	return nil, nil
}

// weigh makes a part's residuals white if the law is Gaussian with a fixed spread, and
// reports whether it is. Under other laws it divides them by a fixed scale, if there is one.
func (f *fitter) weigh(s *squares, part *contrast, law model.Law) (gaussian bool, err error) {
	if _, scale := centre(law); scale != nil {
		if sd := f.operand(scale, part.plus.Len()); sd.formula == nil && floats.Min(sd.values) > 0 {
			part.scale, s.sd = sd, min(s.sd, floats.Min(sd.values))
		}
		return part.scale != nil && law.Family == "normal", nil
	}
	c, err := covariance(law)
	if c == nil || err != nil {
		return false, err
	}
	factor, err := c.Factor()
	part.through, s.sd = whitener{factor}, min(s.sd, math.Sqrt(floats.Min(c.Variances())))
	return true, err
}

// readLines finds the residuals of the likelihood. Where it is not Gaussian, least squares
// on them only gives a start.
func (f *fitter) readLines() error {
	f.data, f.gaussian = &squares{sd: math.Inf(1)}, true
	for _, line := range f.joint.Lines {
		middle, _ := centre(line.Law)
		if middle == nil {
			f.gaussian = false
			continue
		}
		part := &contrast{plus: f.operand(middle, len(line.Observed)), minus: &operand{values: line.Observed}}
		gaussian, err := f.weigh(f.data, part, line.Law)
		switch {
		case err != nil:
			return model.Placed(line.Entry.Place, err)
		case f.leavesSD(line):
			f.unknownSDs, f.data.sd = f.unknownSDs+1, min(f.data.sd, 1)
		case line.Family == "lognormal":
			part.minus = &operand{values: mapped(line.Observed, math.Log)}
		case line.Family == "poisson":
			part.scale = &operand{values: mapped(line.Observed, func(count float64) float64 { return math.Sqrt(count + 1) })}
		}
		f.gaussian = f.gaussian && (gaussian || f.leavesSD(line)) && line.Censored == nil
		f.data.parts = append(f.data.parts, part)
	}
	return nil
}

func mapped(x []float64, by func(float64) float64) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = by(v)
	}
	return y
}

// withPriors adds the residuals of the Gaussian priors to those of the data, and reports
// whether the other priors are all flat.
func (f *fitter) withPriors() (_ *squares, whole bool, err error) {
	s, whole := &squares{parts: slices.Clone(f.data.parts)}, true
	for k, block := range f.blocks {
		law := block.Prior.Law
		if _, fixed := constants(law.Args...); law.Family == model.Flat || law.Family == "uniform" && fixed {
			continue
		}
		middle, _ := centre(law)
		if middle == nil || len(block.Prior.Parents) > 0 {
			whole = false
			continue
		}
		part := &contrast{plus: f.unknown(k), minus: f.operand(middle, block.Len)}
		gaussian, err := f.weigh(s, part, law)
		if err != nil {
			return nil, false, model.Placed(block.Prior.Entry.Place, err)
		}
		if whole = whole && gaussian; gaussian {
			s.parts = append(s.parts, part)
		}
	}
	return s, whole, nil
}

// unknown returns block k of the view.
func (f *fitter) unknown(k int) *operand {
	return f.operand(f.joint.Unknown(f.all[k]), f.blocks[k].Len)
}

// checkDefined refuses a linear model with a row that is not finite, since no start mends that.
func (f *fitter) checkDefined() error {
	for _, line := range f.joint.Lines {
		middle, _ := centre(line.Law)
		if middle == nil || middle.IsModelled() || !middle.Affine(f.all) {
			continue
		}
		values := f.valueOf(middle, f.firstStart())
		if row := slices.IndexFunc(values, func(v float64) bool { return !numeric.Finite(v) }); row >= 0 {
			return line.Entry.Place.Errorf("the model of %s is not finite in row %d, counted from 0", line.Name, row).
				Fix("look there for a logarithm of 0, a division by 0 or an overflow")
		}
	}
	return nil
}
