package analysis

import (
	"slices"

	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// nameSet matches names as loosely as formulas match the headings of a table.
type nameSet map[string]bool

func (n nameSet) has(name string) bool { return n[study.LooseName(name)] }

// namesUsed returns the names that the likelihood, priors, constraints, quantities
// and candidates of s mention, directly or through its defines.
func namesUsed(s *study.Study) nameSet {
	defines := map[string][]study.Entry{}
	for _, define := range s.Defines {
		defines[study.LooseName(define.Name)] = append(defines[study.LooseName(define.Name)], define)
	}
	unread := slices.Concat(s.Likelihood, s.Prior, s.Quantities, s.NextExperiment.Candidates)
	for _, constraint := range s.Constraints {
		unread = append(unread, constraint.Entry)
	}
	used := nameSet{}
	for ; len(unread) > 0; unread = unread[1:] {
		for _, name := range syntax.Words(unread[0].Text) {
			if key := study.LooseName(name); !used[key] {
				used[key] = true
				unread = append(unread, defines[key]...)
			}
		}
	}
	return used
}
