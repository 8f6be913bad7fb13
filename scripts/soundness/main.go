// Soundness solves seeded random studies and checks each against brute force on a grid.
//
//	go run ./scripts/soundness [-n 10000] [-first 0] [-work 10000000] [-all]
//
// It prints each fault with its seed and its study, and then the statuses by class.
// It exits with 1 if there is a fault. An interrupt ends it after the studies in hand.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/bip/bip/pkg/robust"
)

func main() {
	var o options
	flag.Uint64Var(&o.count, "n", 10_000, "how many studies to check")
	flag.Uint64Var(&o.first, "first", 0, "the seed of the first study")
	flag.Int64Var(&o.work, "work", usualWork, "the evaluations after which a study is cut short, and its best so far is checked")
	flag.BoolVar(&o.all, "all", false, "print every study with its range, and not only those with faults")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	all := run(ctx, os.Stdout, o)
	if stop(); all.faulty > 0 {
		os.Exit(1)
	}
}

const usualWork = 10_000_000

type options struct {
	first, count uint64
	work         int64
	all          bool
}

// outcome is what became of one study.
type outcome struct {
	seed  uint64
	trial *trial
	robust.Range
	verdict
	cut bool
}

func try(seed uint64, work int64) outcome {
	o := outcome{seed: seed, trial: newTrial(seed)}
	answer, cut, err := solve(o.trial.String(), work)
	if o.Range, o.cut = answer.Range, cut; err != nil {
		o.fault("%v", err)
	} else {
		o.verdict = o.trial.check(answer)
	}
	return o
}

func (o outcome) print(out io.Writer) {
	fmt.Fprintf(out, "# seed %d, %s: ", o.seed, o.trial.class)
	if o.Conflict != nil {
		fmt.Fprintf(out, "infeasible %+v", *o.Conflict)
	} else {
		fmt.Fprintf(out, "%v %s, %v %s", o.Lower.Value, o.Lower.Status, o.Upper.Value, o.Upper.Status)
	}
	fmt.Fprintf(out, ", in %d evaluations\n", o.Evaluations)
	for _, fault := range o.faults {
		fmt.Fprintf(out, "# fault: %s\n", fault)
	}
	fmt.Fprintln(out, o.trial)
}

// run checks the studies with consecutive seeds on every core, and reports on them in order.
func run(ctx context.Context, out io.Writer, o options) (all tally) {
	pending, cores := make(chan chan outcome, 1024), make(chan struct{}, runtime.GOMAXPROCS(0))
	go func() {
		defer close(pending)
		for seed := o.first; seed < o.first+o.count && ctx.Err() == nil; seed++ {
			result := make(chan outcome, 1)
			pending <- result
			cores <- struct{}{}
			go func() {
				result <- try(seed, o.work)
				<-cores
			}()
		}
	}()
	byClass := make([]tally, len(classes))
	var badlyScaled tally
	for result := range pending {
		found := <-result
		if o.all || found.faults != nil {
			found.print(out)
		}
		all.add(found)
		if byClass[slices.Index(classes, found.trial.class)].add(found); found.trial.frame != (frame{}) {
			badlyScaled.add(found)
		}
	}
	fmt.Fprint(out, heading)
	for i, c := range classes {
		fmt.Fprint(out, byClass[i].line(string(c)))
	}
	fmt.Fprint(out, all.line("all"), badlyScaled.line("of which badly scaled"))
	return all
}
