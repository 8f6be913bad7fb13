package main

import (
	"fmt"

	"github.com/bip/bip/pkg/robust"
)

// tally counts studies, and the bounds of those that are feasible.
type tally struct {
	studies, infeasible, cut, faulty    int
	bounds, certified, converged, close int
}

func (t *tally) add(o outcome) {
	t.studies, t.close = t.studies+1, t.close+o.close
	if o.cut {
		t.cut++
	}
	if o.faults != nil {
		t.faulty++
	}
	if o.Conflict != nil {
		t.infeasible++
		return
	}
	for _, b := range []robust.Bound{o.Lower, o.Upper} {
		switch t.bounds++; b.Status {
		case robust.Certified:
			t.certified++
		case robust.Converged:
			t.converged++
		}
	}
}

const heading = "| class | studies | infeasible | cut short | certified | converged | grid within 1% | faults |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n"

func (t *tally) line(name string) string {
	share := func(count int) float64 { return 100 * float64(count) / float64(max(t.bounds, 1)) }
	return fmt.Sprintf("| %s | %d | %d | %d | %.1f%% | %.1f%% | %.1f%% | %d |\n", name, t.studies, t.infeasible, t.cut, share(t.certified), share(t.converged), share(t.close), t.faulty)
}
