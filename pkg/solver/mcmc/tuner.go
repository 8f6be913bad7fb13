package mcmc

import (
	"math"
	"slices"
)

// windowEnds are the fractions of the warm-up at which the metric is fitted again.
// The step size then settles until probation, when each divergence shortens it.
var windowEnds = [...]float64{0.02, 0.04, 0.07, 0.11, 0.17, 0.26, 0.40, 0.72}

const (
	probation = 0.86
	// earlyDepth limits trajectories while the metric is still a guess.
	earlyDepth = 7
	// leastWindow is the fewest draws to which a metric is fitted.
	leastWindow = 6
)

// A Tuner is the state of the warm-up of [NUTS].
type Tuner struct {
	Steps, Warmup int
	// Goal is the mean acceptance that is wanted.
	Goal   float64
	Window Window
	// The step size follows Nesterov's dual averaging, from Count 0 after each fit.
	Count                   int
	Centre, Shortfall, Mean float64
}

// tune makes one transition of the warm-up.
func (k *NUTS) tune() Transition {
	t := &k.Tuner
	if t.Count == 0 {
		k.findStepSize()
		t.Centre, t.Shortfall, t.Mean = math.Log(2*k.StepSize), 0, 0
	}
	at := func(fraction float64) int { return int(fraction * float64(t.Warmup)) }
	limit := MaxDepth
	if t.Steps < at(0.26) {
		limit = earlyDepth
	}
	step := k.transition(limit)
	t.Steps++
	if t.Steps > at(probation) {
		if step.Divergent {
			k.StepSize *= 0.8
		}
		return step
	}
	k.StepSize = t.average(step.Acceptance)
	if t.Steps == at(probation) {
		k.StepSize = math.Exp(t.Mean)
	}
	if t.Steps <= at(windowEnds[len(windowEnds)-1]) {
		if k.walled {
			t.Window.Walled++
		}
		t.Window.Add(k.At, k.Grad)
		if t.Window.Count >= leastWindow && slices.ContainsFunc(windowEnds[:], func(f float64) bool { return at(f) == t.Steps }) {
			k.Metric = t.Window.Fit(k.Metric).strongest(k.MostDirections)
			t.Window, t.Count = Window{}, 0
		}
	}
	return step
}

// average returns the next step size to try.
func (t *Tuner) average(acceptance float64) float64 {
	t.Count++
	n := float64(t.Count)
	t.Shortfall += (t.Goal - acceptance - t.Shortfall) / (n + 10)
	logStep := t.Centre - math.Sqrt(n)*t.Shortfall/0.1
	t.Mean += (logStep - t.Mean) * math.Pow(n, -0.75)
	return math.Exp(logStep)
}

// findStepSize doubles or halves the step size until one step's acceptance crosses a half.
func (k *NUTS) findStepSize() {
	factor := 0.5
	for try := range 200 {
		good := k.transition(1).Acceptance > 0.5
		if try == 0 && good {
			factor = 2
		}
		if good != (factor > 1) || good && k.StepSize > 1e6 {
			return
		}
		k.StepSize *= factor
	}
}
