package blackbox

import (
	"maps"
	"slices"
	"sync"

	"github.com/bip/bip/pkg/formula"
)

// Surveys lets searches that call the same simulators, such as the points of a sweep, survey each
// call once. Their answers are those that they would have alone. The zero value is ready, and it is
// safe for concurrent use.
type Surveys struct {
	mu sync.Mutex
	// latest holds the last survey of each site, by its place in an emulator.
	latest map[int]*survey
}

// A survey is a site's table before any round, with all that decides it.
type survey struct {
	table
	trends  map[pieceKey]*trend
	model   string
	outputs int
	// formulas are the site's, in a graph that has nothing else.
	graph    *formula.Graph
	formulas []formula.Node
}

// recall gives an emulator's sites the surveys that are known of them.
func (all *Surveys) recall(e *emulator) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for i, s := range e.sites {
		known := all.latest[i]
		if known == nil || known.model != s.call.Model.Name || known.outputs != len(s.call.Outputs) || !slices.Equal(known.graph.Domain(), e.graph.Domain()) {
			continue
		}
		// Equal formulas are one node, unless they make calls themselves.
		if slices.Equal(e.copyFormulas(s, known.graph.Clone()), known.formulas) {
			s.table, s.trends = known.table, maps.Clone(known.trends)
		}
	}
}

// keep records the surveys of an emulator that has had no round.
func (all *Surveys) keep(e *emulator) {
	latest := map[int]*survey{}
	for i, s := range e.sites {
		if !slices.ContainsFunc(s.formulas, e.graph.HasCall) {
			g := formula.NewGraph(e.graph.Domain())
			latest[i] = &survey{s.table, maps.Clone(s.trends), s.call.Model.Name, len(s.call.Outputs), g, e.copyFormulas(s, g)}
		}
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.latest = latest
}

// copyFormulas builds a site's formulas in a graph with the same variables.
func (e *emulator) copyFormulas(s *site, g *formula.Graph) []formula.Node {
	variables := make([]formula.Node, len(g.Domain()))
	for i := range variables {
		variables[i] = g.Var(i)
	}
	return g.Copy(e.graph, variables, s.formulas...)
}
