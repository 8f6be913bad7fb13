package analysis

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

const normalMean = `
unknowns:
  theta: {range: [-10, 10]}
data: {y: 1.5, v: 1, edge: 0, width: 1, spare: [1, 2]}
define: {excess: theta - edge, idle: 2*theta}
likelihood: y ~ normal(theta, 1)
prior:
  theta: normal(0, width)
constraints:
  centred: E[theta] = 0
  spread: E[theta^2] = v
quantities:
  mean: E[theta]
  positive: P[excess > 0]
`

func parse(t testing.TB, text string, settings ...string) *study.Study {
	t.Helper()
	s, err := study.Parse([]byte(text), "study.yaml", study.Changes{Set: settings})
	return must(t, s, err)
}

func must[T any](t testing.TB, value T, err error) T {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
	return value
}

// solving drives an engine as a coordinator and a worker would.
type solving struct {
	testing.TB
	job.Plan
	study    *study.Study
	problems map[problemKey]job.Problem
}

type problemKey struct {
	kind string
	hash job.Hash
}

func solve(t testing.TB, s *study.Study, previous *job.Previous) *solving {
	submission := Submission(s)
	plan, err := Engine().Plan(submission.Spec, submission.ReadBulk, previous)
	return &solving{TB: t, Plan: must(t, plan, err), study: s, problems: map[problemKey]job.Problem{}}
}

func (s *solving) tasks(point int) []job.Task {
	step, err := s.Next(point, nil)
	return must(s, step, err).Tasks
}

func (s *solving) problem(task job.Task) job.Problem {
	key := problemKey{task.Kind, task.Problem.Hash}
	if s.problems[key] == nil {
		problem, err := Engine().Kernels[task.Kind](task.Problem.Data)
		s.problems[key] = must(s, problem, err)
	}
	return s.problems[key]
}

func supplies(task job.Task) (s job.Supplies) {
	for _, blob := range task.Bulk {
		s.Bulk = append(s.Bulk, blob.Data)
	}
	return s
}

// run solves a task, and passes the run through between after each step but the last.
func (s *solving) run(task job.Task, between func(job.Run) job.Run) (result []byte, evaluations int64) {
	run, err := s.problem(task).Begin(task.Input, task.Start, supplies(task))
	for run = must(s, run, err); ; {
		if done, err := run.Step(context.Background()); must(s, done, err) {
			result, err := run.Result()
			return must(s, result, err), run.Evaluations()
		}
		if between != nil {
			run = between(run)
		}
	}
}

func (s *solving) answer(point int) (job.Answer, error) {
	var results [][]byte
	for {
		step, err := s.Next(point, results)
		if len(step.Tasks) == 0 {
			return job.Answer{Point: point, State: job.Done, Body: step.Body}, err
		}
		for _, task := range step.Tasks {
			result, _ := s.run(task, nil)
			results = append(results, result)
		}
	}
}

func (s *solving) point(index int) *Point {
	answer, err := s.answer(index)
	point, err := readAnswer(s.study, must(s, answer, err))
	return must(s, point, err)
}

func field(p *Point, path string) any {
	fields := ResultFields(p.study)
	return render.Plain(fields[slices.IndexFunc(fields, func(f Field) bool { return f.Path == path })].Value(p))
}

func checkNear(t *testing.T, p *Point, path string, want, tolerance float64) {
	t.Helper()
	if got, _ := field(p, path).(float64); !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s = %v, want %v", path, field(p, path), want)
	}
}

func TestATaskChangesOnlyWithWhatItsResultDependsOn(t *testing.T) {
	base := solve(t, parse(t, normalMean), nil).tasks(0)
	for setting, want := range map[string]string{
		"name=other":                         "",
		"requires=[gpu]":                     "",
		"data.spare=[3]":                     "",
		"define.idle=3*theta":                "",
		"sweep.y=[1.5, 2]":                   "",
		"sweep.other=[1, 2]":                 "",
		"analyses=[bounds]":                  "",
		"data.y=2":                           "mean positive reference",
		"unknowns.theta.range=[-9, 9]":       "mean positive reference",
		"likelihood=y ~ normal(theta, 2)":    "mean positive reference",
		"constraints.near=abs(theta) < 5":    "mean positive reference",
		"data.v=2":                           "mean positive",
		"constraints.centred=E[theta] <= 0":  "mean positive",
		"seed=2":                             "mean positive",
		"analyses.bounds.tolerance=1e-4":     "mean positive",
		"analyses.bounds.budget=1000":        "mean positive",
		"data.edge=1":                        "positive reference",
		"define.excess=theta + edge":         "positive reference",
		"quantities.mean=E[theta^3]":         "mean reference",
		"data.width=2":                       "reference",
		"prior.theta=laplace(0, width)":      "reference",
		"constraints.far=P[theta > 9] <= 1":  "mean positive",
		"constraints.mix=E[theta]<1 and v>0": "mean positive reference",
	} {
		var changed []string
		for i, task := range solve(t, parse(t, normalMean, setting), nil).tasks(0) {
			if task.ID(job.Hash{}) != base[i].ID(job.Hash{}) {
				changed = append(changed, []string{"mean", "positive", "reference"}[i])
			}
		}
		if got := strings.Join(changed, " "); got != want {
			t.Errorf("%s changes [%s], want [%s]", setting, got, want)
		}
	}
}

// Under a normal prior and likelihood the posterior is N(y/2, 1/2). Cut to theta > y/2, its mean is y/2 + 1/sqrt(pi).
func TestTheReferenceObeysSupportConstraintsAlone(t *testing.T) {
	settings := []string{"constraints.centred=E[theta] <= 2", "constraints.spread=E[theta^2] <= 5"}
	checkNear(t, solve(t, parse(t, normalMean, settings...), nil).point(0), "bounds.mean.reference", 0.75, 1e-7)
	cut := solve(t, parse(t, normalMean, append(settings, "constraints.above=theta > y/2")...), nil).point(0)
	checkNear(t, cut, "bounds.mean.reference", 0.75+1/math.Sqrt(math.Pi), 1e-7)
}

// With n observations of 1 and a standard normal prior, the posterior mean is n/(n + 1).
func TestTasksShareOneCopyOfLongColumns(t *testing.T) {
	const n = 5000
	column := "data.y=[" + strings.Repeat("1, ", n-1) + "1]"
	s := solve(t, parse(t, normalMean, column), nil)
	tasks := s.tasks(0)
	for _, task := range tasks {
		if len(task.Bulk) != 1 || task.Bulk[0] != tasks[0].Bulk[0] || len(task.Problem.Data) > 1000 {
			t.Errorf("a task of kind %s has a copy of its own", task.Kind)
		}
	}
	checkNear(t, s.point(0), "bounds.mean.reference", n/(n+1.0), 1e-7)
	other := solve(t, parse(t, normalMean, strings.Replace(column, "1", "2", 1)), nil)
	if other.tasks(0)[0].ID(job.Hash{}) == tasks[0].ID(job.Hash{}) {
		t.Error("other data give the same task")
	}
}

func loadORings(t testing.TB, settings ...string) *study.Study {
	s, err := study.Load("../../examples/o-rings.yaml", study.Changes{Set: settings})
	return must(t, s, err)
}

func TestATaskResumedAfterEveryStepGivesTheSameBits(t *testing.T) {
	s := solve(t, loadORings(t), nil)
	task, resumptions := s.tasks(0)[0], 0
	want, wantEvaluations := s.run(task, nil)
	got, evaluations := s.run(task, func(run job.Run) job.Run {
		resumptions++
		checkpoint, err := run.Checkpoint()
		run, err = s.problem(task).Resume(task.Input, must(t, checkpoint, err), supplies(task))
		return must(t, run, err)
	})
	if resumptions == 0 || !bytes.Equal(got, want) || evaluations != wantEvaluations {
		t.Errorf("after %d resumptions: %d evaluations, want %d; same result: %v", resumptions, evaluations, wantEvaluations, bytes.Equal(got, want))
	}
}

func TestTheBestSoFarIsMarked(t *testing.T) {
	s := solve(t, loadORings(t, "prior={a: 'normal(-1, 0.5)', b: 'normal(-0.15, 0.07)'}"), nil)
	var best []byte
	s.run(s.tasks(0)[0], func(run job.Run) job.Run {
		if result, err := run.Result(); best == nil {
			best = must(t, result, err)
		}
		return run
	})
	for _, results := range [][][]byte{{best, nil}, {nil, nil}} {
		body, err := s.Partial(0, results)
		point, err := readAnswer(s.study, job.Answer{State: job.Running, Body: must(t, body, err)})
		var text, object strings.Builder
		if err := must(t, point, err).Write(&text); err != nil || render.JSON(&object, point.Object()) != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"BEST SO FAR", "  so far     [", "searching (unfinished)", "none: it is not computed yet", `"partial":true`} {
			if got := text.String() + object.String(); !strings.Contains(got, want) {
				t.Errorf("%q is missing from\n%s", want, got)
			}
		}
	}
}

func TestAnAdjustedTaskStartsFromTheOldSearch(t *testing.T) {
	old := solve(t, loadORings(t), nil)
	answer, err := old.answer(0)
	previous := &job.Previous{Spec: Submission(old.study).Spec, Answer: func(int) []byte { return must(t, answer, err).Body }}
	oldPoints := boundsAt(old.point(0)).Ranges[0].Points.values()

	// The unknowns change places, and the start follows them.
	adjusted := loadORings(t, "constraints.level_spread=E[(a + 1)^2] <= 0.2")
	slices.Reverse(adjusted.Unknowns)
	warm, cold := solve(t, adjusted, previous), solve(t, adjusted, nil)
	start := packed(warm.tasks(0)[0].Start).values()
	if len(start) == 0 || len(start) != len(oldPoints) || start[0] != oldPoints[1] || start[1] != oldPoints[0] {
		t.Errorf("the start is %v, and the old points are %v", start, oldPoints)
	}
	if warm.tasks(0)[0].ID(job.Hash{}) != cold.tasks(0)[0].ID(job.Hash{}) {
		t.Error("the start is part of the task's identity")
	}
	for _, path := range []string{"bounds.damage_at_31.lower.value", "bounds.damage_at_31.upper.value"} {
		checkNear(t, warm.point(0), path, field(cold.point(0), path).(float64), 1e-6)
	}
}

// The formula is undefined only within 1e-9 of 0.3141, which no sample need touch.
func TestAFaultThatATaskMeetsIsGivenItsPlace(t *testing.T) {
	const text = "unknowns:\n  x: {range: [0, 1]}\nconstraints:\n  mean: E[x] = 0.5\nquantities:\n  q: E[sqrt(abs(x - 0.3141) - 1e-9)]\n"
	_, err := solve(t, parse(t, text), nil).answer(0)
	if err == nil || !job.AsError(err).Invalid || !strings.HasPrefix(err.Error(), "study.yaml:6: ") || !strings.Contains(err.Error(), "undefined at x = 0.314") {
		t.Errorf("got %v", err)
	}
}

func TestSampleHoldsTheCornersOrElseEveryPoint(t *testing.T) {
	sweep := study.Sweep{{Count: 100}, {Count: 1}, {Count: 50}, {Count: 20}}
	points := sample(sweep, 200)
	for _, corner := range []int{0, 19, 980, 999, 99000, 99019, 99980, 99999} {
		if !slices.Contains(points, corner) {
			t.Errorf("corner %d is missing", corner)
		}
	}
	if len(points) > 200 || len(points) < 190 {
		t.Errorf("%d points", len(points))
	}
	for _, small := range []study.Sweep{nil, {{Count: 10}, {Count: 20}}} {
		if got := sample(small, 200); len(got) != small.Count() {
			t.Errorf("%d of %d points", len(got), small.Count())
		}
	}
}

func TestCounterpartsPairPointsByTheirValues(t *testing.T) {
	from := parse(t, normalMean, "sweep.y=[1, 2, 3]", "sweep.v=[1, 4]")
	for _, c := range []struct {
		settings []string
		want     []int
	}{
		{[]string{"sweep.y=[1, 2, 3]", "sweep.v=[1, 4]"}, []int{0, 1, 2, 3, 4, 5}},
		{[]string{"sweep.v=[4, 1]", "sweep.y=[3, 1]"}, []int{3, 1, -1, -1, 2, 0}},
		{[]string{"data.y=2"}, []int{-1, -1, 0, -1, -1, -1}},
	} {
		counterpart := Counterparts(from, parse(t, normalMean, c.settings...))
		for point, want := range c.want {
			if got, ok := counterpart(point); ok != (want >= 0) || ok && got != want {
				t.Errorf("%v: point %d gives %d, %v; want %d", c.settings, point, got, ok, want)
			}
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	s := parse(t, normalMean)
	_, specError := blobs{}.readSpec([]byte{longSpec + 1, 0}, nil)
	_, answerError := readAnswer(s, job.Answer{Body: []byte{answerFormat + 1}})
	_, sectionError := readAnswer(s, job.Answer{Body: appendSection(nil, "later", 1)})
	for _, err := range []error{specError, answerError, sectionError} {
		if err == nil || !strings.Contains(err.Error(), "use a newer bip") {
			t.Errorf("got %v", err)
		}
	}
}
