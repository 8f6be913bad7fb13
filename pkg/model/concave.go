package model

import (
	"slices"

	"github.com/bip/bip/pkg/formula"
)

// LogConcave reports whether the form of the study shows the log-posterior to be concave, which
// leaves it one mode.
func (j *Joint) LogConcave() bool {
	all := j.compiler.arrays.allBlocks
	return !slices.ContainsFunc(j.Blocks, func(b Block) bool { return b.Integer || !b.Prior.LogConcave(all) }) &&
		!slices.ContainsFunc(j.Lines, func(l Line) bool { return l.UnknownSD || !l.LogConcave(all) }) &&
		!slices.ContainsFunc(j.Supports, func(s Support) bool {
			return s.Margins == nil || slices.ContainsFunc(s.Margins, func(m Margin) bool { return !m.G.Affine(all) })
		})
}

// LogConcave reports whether the line's form shows its log-density to be concave in some blocks,
// as that of a logistic or a Poisson regression is. An unknown sd counts as fixed.
func (l *Line) LogConcave(blocks []int) bool {
	linear := func(e *Expr, link formula.Func) bool {
		if e.Affine(blocks) {
			return true
		}
		o, ok := e.Split(blocks)
		return ok && len(o.Parts) == 1 && o.Node == o.Graph.Apply(link, o.Graph.Var(0))
	}
	if l.Censored != nil {
		return false
	}
	switch l.Family {
	case "bernoulli", "binomial":
		last := len(l.Args) - 1
		return areFixed(l.Args[:last], blocks) && linear(l.Args[last], formula.Logistic)
	case "poisson", "exponential":
		return linear(l.Args[0], formula.Exp)
	}
	return l.shifts(blocks)
}

// LogConcave is [Line.LogConcave] for a prior.
func (p *Prior) LogConcave(blocks []int) bool {
	if areFixed(p.exprs(), blocks) {
		return slices.Contains([]string{Flat, "normal", "laplace", "uniform", "exponential", "mvnormal", "gmrf", "matern", "lmrf", "besov"}, p.Family)
	}
	return !p.Cut && p.shifts(blocks)
}

// shifts reports whether the blocks only move a log-concave law, in proportion.
func (l *Law) shifts(blocks []int) bool {
	return (l.Family == "normal" || l.Family == "laplace") && l.Args[0].Affine(blocks) && areFixed(l.Args[1:], blocks)
}

func areFixed(args []*Expr, blocks []int) bool {
	return !slices.ContainsFunc(args, func(e *Expr) bool { return e.DependsOn(blocks...) })
}
