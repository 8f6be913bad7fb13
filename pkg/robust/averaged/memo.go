package averaged

import "fmt"

// Memo keeps what is known of a likelihood, for a series of problems whose graphs are clones of
// one. It never changes a result. The zero value is ready for use.
type Memo struct{ likelihoods map[string]*knownLikelihood }

type knownLikelihood struct {
	// defined is set once it has been found to be defined on the support.
	defined bool
	// evidences are its integrals over the kept variables.
	evidences outcomes
}

func (m *Memo) of(p Problem) *knownLikelihood {
	key := fmt.Sprint(p.LogLikelihood, p.KeptLogPrior, p.Kept, p.Class.Support, p.Class.Shapes)
	if m.likelihoods == nil {
		m.likelihoods = map[string]*knownLikelihood{}
	}
	if m.likelihoods[key] == nil {
		m.likelihoods[key] = &knownLikelihood{evidences: outcomes{}}
	}
	return m.likelihoods[key]
}
