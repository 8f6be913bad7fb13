package model

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// An outputUse is what formulas say of the length of an external model's result.
type outputUse struct {
	// beside is the length of a column that it goes with, and indexed the least that
	// its indices need.
	beside, indexed int
	// whole is set if it is used other than through an index.
	whole bool
}

// length returns the number of outputs that formulas read, and whether the model may give more.
func (use outputUse) length(m study.Model) (outputs int, atLeast bool) {
	return cmp.Or(m.Outputs, use.beside, use.indexed, 1), m.Outputs == 0 && use.indexed > 0 && !use.whole
}

// inferOutputs finds how the study's formulas use the results of external models.
func (c *compiler) inferOutputs() {
	c.outputs = make([]outputUse, len(c.Study.Models))
	if !slices.ContainsFunc(c.Study.Models, func(m study.Model) bool { return m.Kind == study.External && m.Outputs == 0 }) {
		return
	}
	in := inference{c, map[definitionUse]bool{}}
	for _, line := range c.Parsed.likelihood {
		if c.formula = line.Formula; line.observed == nil {
			in.visitRows(line.Expr)
		} else {
			in.visit(line.Expr, outputUse{beside: c.observed(line).rows, whole: true})
		}
	}
	for _, c.formula = range slices.Concat(c.priors, c.quantities, c.candidates, c.Constraints) {
		in.visitRows(c.formula.Expr)
	}
	clear(c.defined)
	if c.arrays != nil {
		clear(c.arrays.calls)
	}
}

// An inference carries what is asked of a formula's length down to the calls in it.
type inference struct {
	*compiler
	seen map[definitionUse]bool
}

type definitionUse struct {
	index int
	outputUse
}

// visitRows visits a formula that is as long as the first column of data in it.
func (in inference) visitRows(e syntax.Expr) {
	use, seen := outputUse{whole: true}, map[symbol]bool{}
	var find func(syntax.Expr) bool
	find = func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Name:
			if s := in.symbols[e.Name]; s.kind == dataSymbol && !in.Study.Data[s.index].Scalar {
				use.beside = cmp.Or(use.beside, len(in.Study.Data[s.index].Values))
			} else if s.kind == defineSymbol && !seen[s] {
				seen[s] = true
				syntax.Walk(in.defines[s.index].Expr, find)
			}
		case *syntax.Call:
			return !in.mixesRows(e)
		case *syntax.Index, *syntax.Slice, *syntax.Section, *syntax.List:
			return false
		}
		return true
	}
	syntax.Walk(e, find)
	in.visit(e, use)
}

// mixesRows reports whether the length of a call may differ from that of its arguments.
func (in inference) mixesRows(e *syntax.Call) bool {
	_, isModel := in.models[e.Name]
	return isModel || slices.Contains([]string{"sum", "mean", "len", "dot", "diff"}, e.Name) || len(e.Args) == 1 && (e.Name == "min" || e.Name == "max")
}

func (in inference) visit(e syntax.Expr, use outputUse) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Name:
			if s := in.symbols[e.Name]; s.kind == defineSymbol && !in.seen[definitionUse{s.index, use}] {
				outer := in.formula
				in.seen[definitionUse{s.index, use}], in.formula = true, in.defines[s.index]
				in.visit(in.formula.Expr, use)
				in.formula = outer
			}
		case *syntax.Call:
			if i, isModel := in.models[e.Name]; isModel {
				all := &in.outputs[i]
				*all = outputUse{cmp.Or(all.beside, use.beside), max(all.indexed, use.indexed), all.whole || use.whole}
			}
			if !in.mixesRows(e) {
				return true
			}
			in.visitRows(&syntax.Call{Args: e.Args})
		case *syntax.Index:
			if name, named := e.X.(*syntax.Name); named && statistics[name.Name].isStatistic() && in.symbols[name.Name].kind != defineSymbol {
				in.visitRows(e.At)
			} else {
				in.visit(e.X, in.reaching(e.At, 1))
			}
		case *syntax.Slice:
			in.visit(e.X, in.reaching(e.To, 0))
		case *syntax.List:
			for _, item := range e.Items {
				in.visit(item, outputUse{whole: true})
			}
		default:
			return true
		}
		return false
	})
}

// reaching returns the use of a column up to the greatest of some indices, and so many more.
func (in inference) reaching(at syntax.Expr, more int) outputUse {
	if at == nil || in.Reach(Formula{Expr: at}) != nil {
		return outputUse{whole: true}
	}
	if v := in.plain(at); v.known() && slices.Max(v.numbers) < study.MaxSize {
		return outputUse{indexed: int(slices.Max(v.numbers)) + more}
	}
	return outputUse{}
}
