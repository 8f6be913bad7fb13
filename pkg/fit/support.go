package fit

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/leastsq"
	"github.com/bip/bip/pkg/solver/minimise"
)

// readSupports adds the support constraints to the problem, and settles how they are kept.
func (f *fitter) readSupports() error {
	for _, s := range f.joint.Supports {
		switch {
		case f.Enforce == minimise.Transform:
			return s.Place.Errorf("enforce: transform can keep ranges, but not the constraint %s", s.Name).Fix("remove enforce, or write the constraint as a range")
		case f.Enforce == minimise.Reject && isEquality(s):
			return s.Place.Errorf("enforce: reject cannot keep the equality %s, which almost every step breaks", s.Name).Fix("use enforce: project")
		case f.Enforce == minimise.Project && s.Margins == nil:
			return s.Place.Errorf("enforce: project cannot keep %s, which is not a list of comparisons joined by and", s.Name).Fix("use enforce: reject")
		}
	}
	f.constrain(&f.problem, f.joint.Supports)
	// The density of a uniform line jumps to 0 at its edges, so they are best approached from inside.
	uniform := slices.IndexFunc(f.joint.Lines, func(l model.Line) bool { return l.Family == "uniform" })
	if uniform >= 0 && f.Enforce != "" && f.Enforce != minimise.Reject {
		return f.joint.Lines[uniform].Entry.Place.Errorf("enforce: %s cannot keep the data inside a uniform distribution", f.Enforce).Fix("use enforce: reject")
	}
	if f.Enforce == "" && (f.problem.Wall != nil || uniform >= 0) {
		f.Enforce = minimise.Reject
	}
	if f.Enforce = cmp.Or(f.Enforce, minimise.Project); f.ranged() || len(f.joint.Supports) > 0 {
		f.result.Enforce = f.Enforce
	}
	return nil
}

func isEquality(s model.Support) bool {
	return slices.ContainsFunc(s.Margins, func(m model.Margin) bool { return m.Equal })
}

// constrain adds support constraints to a problem.
func (f *fitter) constrain(p *minimise.Problem, supports []model.Support) {
	var strict, walls, margins []*model.Expr
	first := len(p.Terms)
	for _, s := range supports {
		if s.Margins == nil {
			walls = append(walls, s.Event)
		} else if !isEquality(s) {
			strict = append(strict, s.Event)
		}
		for _, m := range s.Margins {
			term := minimise.Term{Kind: minimise.AtMostZero}
			if m.Equal {
				term.Kind = minimise.Zero
			}
			p.Terms, margins = append(p.Terms, term), append(margins, m.G)
		}
	}
	terms := p.Terms[first:]
	if f.fences(supports) {
		p.Allowed = f.fence(terms, margins, strict)
		return
	}
	for i, g := range margins {
		terms[i].Map, terms[i].Affine = f.operand(g, g.Len()), g.Affine(f.all)
	}
	p.Allowed, p.Wall = f.allHold(strict), f.allHold(walls)
}

// allHold returns the test that the events hold in every row, or nil if there are none.
func (f *fitter) allHold(events []*model.Expr) func([]float64) bool {
	if events == nil {
		return nil
	}
	return func(x []float64) bool {
		return !slices.ContainsFunc(events, func(e *model.Expr) bool { return !allOnes(f.valueOf(e, x)) })
	}
}

func allOnes(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return v != 1 })
}

// ranged reports whether some unknown has a finite bound.
func (f *fitter) ranged() bool {
	return slices.ContainsFunc(f.blocks, func(b model.Block) bool {
		return !math.IsInf(f.problem.Low[b.Offset], 0) || !math.IsInf(f.problem.High[b.Offset], 0)
	})
}

// admits reports whether an estimate that ignored the ranges and constraints meets them.
func (f *fitter) admits(x []float64) bool {
	return leastsq.Within(x, f.problem.Low, f.problem.High) && (len(f.joint.Supports) == 0 || f.supported(x))
}

func (f *fitter) hasEquality() bool {
	return slices.ContainsFunc(f.problem.Terms, func(t minimise.Term) bool { return t.Kind == minimise.Zero })
}

// checkPriors refuses a posterior that has no mode, and narrows each range to where its prior lives.
func (f *fitter) checkPriors() error {
	if f.Method != MAP {
		return nil
	}
	for _, block := range f.blocks {
		prior := block.Prior
		low, high := math.Inf(-1), math.Inf(1)
		switch prior.Family {
		case "exponential", "gamma", "lognormal", "weibull":
			low = 0
		case "beta":
			low, high = 0, 1
		case "besov":
			if _, fixed := prior.Args[0].Constant(); !fixed {
				return prior.Entry.Place.Errorf("map cannot estimate the smoothness of besov").Fix("give it a number, or sweep it")
			}
		}
		if len(prior.Atoms) > 0 {
			return prior.Entry.Place.Errorf("the prior of %s has a point mass, so the posterior has no density to maximise", block.Name).
				Fix("use the posterior analysis, or a laplace prior")
		}
		lows, highs := slices.Repeat([]float64{low}, block.Len), slices.Repeat([]float64{high}, block.Len)
		if prior.Family == "uniform" && len(prior.Parents) == 0 {
			lows, highs = f.operand(prior.Args[0], block.Len).values, f.operand(prior.Args[1], block.Len).values
		}
		for i := range block.Len {
			k := block.Offset + i
			f.problem.Low[k], f.problem.High[k] = max(f.problem.Low[k], lows[i]), min(f.problem.High[k], highs[i])
		}
	}
	return nil
}
