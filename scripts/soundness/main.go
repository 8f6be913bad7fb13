// Soundness solves seeded random studies and checks each against brute force on a grid.
//
//	go run ./scripts/soundness [-n 10000] [-first 0] [-work 300000]
//
// It prints each fault with its seed and its study, and then the statuses by class.
// It exits with 1 if there is a fault. An interrupt ends it after the present study.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/bip/bip/pkg/robust"
)

func main() {
	count, first := flag.Uint64("n", 10_000, "how many studies to check"), flag.Uint64("first", 0, "the seed of the first study")
	work := flag.Int64("work", usualWork, "the evaluations after which a study is cut short, and counts as not certified")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	all := run(ctx, os.Stdout, *first, *count, *work)
	if stop(); all.faulty > 0 {
		os.Exit(1)
	}
}

const usualWork = 300_000

// tally counts studies, and the bounds of those that are feasible.
type tally struct {
	studies, infeasible, cut, faulty            int
	bounds, certified, converged, close, unread int
}

func (t *tally) add(r robust.Range, v verdict) {
	t.studies, t.cut, t.close, t.unread = t.studies+1, t.cut+v.cut, t.close+v.close, t.unread+v.unread
	if v.faults != nil {
		t.faulty++
	}
	if r.Conflict != nil {
		t.infeasible++
		return
	}
	for _, b := range []robust.Bound{r.Lower, r.Upper} {
		switch t.bounds++; b.Status {
		case robust.Certified:
			t.certified++
		case robust.Converged:
			t.converged++
		}
	}
}

func (t *tally) line(name class) string {
	share := func(count int) float64 { return 100 * float64(count) / float64(max(t.bounds, 1)) }
	return fmt.Sprintf("| %s | %d | %d | %d | %.1f%% | %.1f%% | %.1f%% | %d |\n", name, t.studies, t.infeasible, t.cut, share(t.certified), share(t.converged), share(t.close), t.faulty)
}

// run checks the studies with consecutive seeds, and reports on them.
func run(ctx context.Context, out io.Writer, first, count uint64, work int64) (all tally) {
	byClass := make([]tally, len(classes))
	for seed := first; seed < first+count && ctx.Err() == nil; seed++ {
		t := newTrial(seed)
		answer, err := solve(t.String(), work)
		var v verdict
		switch {
		case errors.Is(err, errCut):
			v.cut = 1
			fmt.Fprintf(out, "# seed %d was cut short\n", seed)
		case err != nil:
			v.fault("%v", err)
		default:
			v = t.check(answer)
		}
		if v.faults != nil {
			fmt.Fprintf(out, "# seed %d: %s\n%v\n", seed, strings.Join(v.faults, "\n# "), t)
		}
		all.add(answer.Range, v)
		byClass[seed%uint64(len(classes))].add(answer.Range, v)
	}
	fmt.Fprint(out, "| class | studies | infeasible | cut short | certified | converged | grid within 1% | faults |\n| --- | --- | --- | --- | --- | --- | --- | --- |\n")
	for i, c := range classes {
		fmt.Fprint(out, byClass[i].line(c))
	}
	fmt.Fprintf(out, "%s\n%d witnesses could not be rebuilt from their descriptions.\n", all.line("all"), all.unread)
	return all
}
