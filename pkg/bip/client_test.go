package bip_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/bip"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// Markov's inequality is sharp, so the greatest tail is m/0.5.
const markov = `
unknowns: {x: {range: [0, 1]}}
constraints: {mean: "E[x] = m"}
quantities: {tail: "P[x >= 0.5]"}
sweep: {m: [0.1, 0.2]}`

func open(t *testing.T) *bip.Client {
	client := must(bip.Open(t.Context(), bip.Options{Store: t.TempDir()}))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func parse(settings ...string) *study.Study {
	return must(study.Parse([]byte(markov), "markov.yaml", study.Changes{Set: settings}))
}

func TestAStudyIsSteeredFromSubmissionToDeletion(t *testing.T) {
	ctx, client := t.Context(), open(t)
	id := must(client.Submit(ctx, parse())).ID
	if state := must(client.Pause(ctx, id)).State; state != job.Paused {
		t.Errorf("after a pause it is %s", state)
	}
	must(client.Cancel(ctx, id))
	if _, err := client.Wait(ctx, id); !errors.Is(err, bip.ErrUnfinished) {
		t.Errorf("waiting for a cancelled study gives %v", err)
	}
	must(client.Resume(ctx, id))
	must(client.Work(ctx, id, bip.Worker{Slots: 1}))
	result := must(client.Wait(ctx, "markov"))
	if got := must(bip.Get[float64](result, "sweep.1.bounds.tail.upper.value")); math.Abs(got-0.4) > 1e-6 {
		t.Errorf("the tail is %g, want 0.4", got)
	}
	for _, path := range []string{"sweep.2", "sweep.0.bounds.tale", "sweep.0.bounds.tail.reference", "name.first"} {
		if got, err := bip.Get[any](result, path); err == nil {
			t.Errorf("%s is %v", path, got)
		}
	}
	must(client.Delete(ctx, id))
	if left := must(client.List(ctx)); len(left) > 0 {
		t.Errorf("%d revisions are left", len(left))
	}
}

func TestAStudyThatCannotRunIsAnError(t *testing.T) {
	ctx, client := t.Context(), open(t)
	_, err := client.Run(ctx, parse("quantities.tail=P[z > 0]"), bip.Worker{})
	if _, ok := errors.AsType[*study.Error](err); !ok {
		t.Errorf("an unknown name gives %v", err)
	}
	if _, err := client.Run(ctx, parse("requires=[gpu]"), bip.Worker{}); err == nil || !strings.Contains(err.Error(), "gpu") {
		t.Errorf("a missing tag gives %v", err)
	}
}
