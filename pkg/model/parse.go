package model

import (
	"errors"
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// Parsed is a study with its formulas parsed. It is read-only, so that many
// goroutines may compile points of its sweep.
type Parsed struct {
	Study *study.Study
	// Constraints parallels Study.Constraints. Package constraints reads them.
	Constraints []Formula

	defines, priors, quantities, candidates []Formula
	likelihood                              []sampling
	symbols                                 map[string]symbol
	// models holds the index of each of Study.Models.
	models map[string]int
}

// A Formula is an entry of a study, with the tree of its text.
type Formula struct {
	study.Entry
	Expr syntax.Expr
}

// Show returns the text of a part of f, for a message.
func (f Formula) Show(part syntax.Expr) string { return suggest.Excerpt(part.Where().Of(f.Text)) }

// A sampling is a line of the likelihood. Its Expr is the distribution or, if
// nothing is observed, the log-likelihood.
type sampling struct {
	Formula
	observed syntax.Expr
}

// A symbol is one of the user's names: an index into the list of its kind.
type symbol struct {
	kind  symbolKind
	index int
}

type symbolKind uint8

const (
	unknownSymbol symbolKind = iota + 1
	dataSymbol
	sweptSymbol
	defineSymbol
)

// Parse parses every formula of a study. Its error is a [*study.Error].
func Parse(s *study.Study) (_ *Parsed, err error) {
	defer catch(&err)
	p := &Parsed{Study: s, symbols: make(map[string]symbol, len(s.Unknowns)+len(s.Data)+len(s.Defines)), models: map[string]int{}}
	p.Constraints = slices.Grow(p.Constraints, len(s.Constraints))
	for i, u := range s.Unknowns {
		p.symbols[syntax.Fold(u.Name)] = symbol{unknownSymbol, i}
	}
	for i, m := range s.Models {
		p.models[syntax.Fold(m.Name)] = i
	}
	for i, d := range s.Data {
		p.symbols[syntax.Fold(d.Name)] = symbol{dataSymbol, i}
	}
	for i, axis := range s.Sweep {
		p.symbols[syntax.Fold(axis.Name)] = symbol{sweptSymbol, i}
	}
	for i, d := range s.Defines {
		p.symbols[syntax.Fold(d.Name)] = symbol{defineSymbol, i}
		p.defines = append(p.defines, parseEntry(d))
	}
	for _, line := range s.Likelihood {
		if line.Name == study.LogFormula {
			p.likelihood = append(p.likelihood, sampling{Formula: parseEntry(line)})
			continue
		}
		observed, distribution, err := syntax.ParseSampling(line.Text)
		checkSyntax(line, err)
		p.likelihood = append(p.likelihood, sampling{Formula{line, distribution}, observed})
	}
	for _, prior := range s.Prior {
		if before, after, found := strings.Cut(prior.Text, "~"); found && syntax.IsName(strings.TrimSpace(before)) {
			throw(prior.Place.Errorf("a prior is written without ~").Fix("write %s: %s", prior.Name, suggest.Excerpt(strings.TrimSpace(after))))
		}
		p.priors = append(p.priors, parseEntry(prior))
	}
	for _, c := range s.Constraints {
		p.Constraints = append(p.Constraints, parseEntry(c.Entry))
	}
	for _, q := range s.Quantities {
		p.quantities = append(p.quantities, parseEntry(q))
	}
	for _, candidate := range s.NextExperiment.Candidates {
		p.candidates = append(p.candidates, parseEntry(candidate))
	}
	p.checkPriorOrder()
	return p, nil
}

func parseEntry(entry study.Entry) Formula {
	e, err := syntax.Parse(entry.Text)
	checkSyntax(entry, err)
	return Formula{entry, e}
}

func checkSyntax(entry study.Entry, err error) {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		throw(entry.Place.Errorf("in %q, %s", suggest.Excerpt(entry.Text), fault.Cause).Fix("%s", fault.Remedy))
	}
}

// lookUp returns what a name may mean: one symbol, none, or several headings
// that differ from it only in letter case.
func (p *Parsed) lookUp(name string) []symbol {
	if s, ok := p.symbols[name]; ok {
		return []symbol{s}
	}
	if _, builtIn := syntax.Constants[name]; builtIn {
		return nil
	}
	var headings []symbol
	for i, d := range p.Study.Data {
		if d.Heading && study.LooseName(d.Name) == study.LooseName(name) {
			headings = append(headings, symbol{dataSymbol, i})
		}
	}
	return headings
}

// mentioned returns the symbols that formulas name, directly or through definitions.
func (p *Parsed) mentioned(exprs ...syntax.Expr) map[symbol]bool {
	seen := map[symbol]bool{}
	var visit func(syntax.Expr) bool
	visit = func(e syntax.Expr) bool {
		switch e := e.(type) {
		case *syntax.Index:
			// The E of E[x] is not a user's E, though that of E[0] is.
			name, named := e.X.(*syntax.Name)
			if _, row := e.At.(*syntax.Number); named && !row && statistics[name.Name].isStatistic() {
				syntax.Walk(e.At, visit)
				return false
			}
		case *syntax.Name:
			if s, ok := p.symbols[e.Name]; ok && !seen[s] {
				if seen[s] = true; s.kind == defineSymbol {
					syntax.Walk(p.defines[s.index].Expr, visit)
				}
			}
		}
		return true
	}
	for _, e := range exprs {
		syntax.Walk(e, visit)
	}
	return seen
}

// Reach returns the names of the unknowns that formulas mention, directly or
// through definitions, in the study's order.
func (p *Parsed) Reach(formulas ...Formula) []string {
	exprs := make([]syntax.Expr, len(formulas))
	for i, f := range formulas {
		exprs[i] = f.Expr
	}
	seen := p.mentioned(exprs...)
	var names []string
	for i, u := range p.Study.Unknowns {
		if seen[symbol{unknownSymbol, i}] {
			names = append(names, u.Name)
		}
	}
	return names
}

// checkPriorOrder refuses priors that depend on each other in a circle: their
// product is not the distribution that they seem to describe.
func (p *Parsed) checkPriorOrder() {
	done := map[string]bool{}
	var visit func(name string, path []string)
	visit = func(name string, path []string) {
		i := slices.IndexFunc(p.priors, func(f Formula) bool { return f.Name == name })
		if i < 0 || done[name] {
			return
		}
		if at := slices.Index(path, name); at >= 0 {
			throw(p.priors[i].Place.Errorf("the prior of %s depends on itself (%s)", name, circle(path[at:])).
				Fix("give one of these unknowns a prior that names none of them"))
		}
		for _, parent := range p.Reach(p.priors[i]) {
			visit(parent, append(path, name))
		}
		done[name] = true
	}
	for _, prior := range p.priors {
		visit(prior.Name, nil)
	}
}

func circle(names []string) string { return strings.Join(names, " -> ") + " -> " + names[0] }

// A thrown fault unwinds the recursion over a formula. It never leaves this
// package: each exported function that can meet one defers catch.
type thrown struct{ fault *study.Error }

func throw(fault *study.Error) { panic(thrown{fault}) }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case thrown:
		*err = r.fault
	default:
		panic(r)
	}
}
