package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// class names the constraint that sets a trial apart. Most trials have moments too.
type class string

const (
	moments       class = "moments"
	probabilities class = "probabilities"
	conditionals  class = "conditional means"
	fixedSpread   class = "spread, fixed mean"
	freeSpread    class = "spread, free mean"
	support       class = "support"
	symmetric     class = "symmetric"
	unimodal      class = "unimodal"
	contamination class = "contamination"
	densityRatio  class = "density_ratio"
	densityBounds class = "density_bounds"
	plausible     class = "plausible"
	independent   class = "independent"
	kept          class = "kept unknown"
)

var classes = []class{
	moments, probabilities, conditionals, fixedSpread, freeSpread, support, symmetric, unimodal,
	contamination, densityRatio, densityBounds, plausible, independent, kept,
}

// kind is a kind of quantity, as a study writes it.
type kind string

const (
	mean      kind = "E"
	variance  kind = "Var"
	deviation kind = "SD"
	quantile  kind = "quantile"
	evidence  kind = "evidence"
)

// centre is that of every shape, which is always on x.
const centre = 0.5

// axis is an unknown's range or, if that is endless, the part that the grid covers.
type axis struct {
	low, high float64
	integer   bool
}

// limit keeps a function's prior mean, or its variance, from low to high.
type limit struct {
	f         func(point) float64
	low, high float64
}

// trial is a random study, known both as text and as Go functions.
type trial struct {
	*rand.Rand
	class   class
	axes    []axis
	endless bool

	logLikelihood function
	densities     []function

	constraints         []string
	moments, spreads    []limit
	support             function
	symmetric, unimodal bool
	// eps is the weight of the prior's free part: 1 without contamination.
	eps float64
	// least and most limit the density's multiple of the base prior's. Both are 0 in other classes.
	least, most float64
	alpha       float64

	kind     kind
	quantity function
	level    float64

	// member is the prior from which the limits were taken.
	member prior
}

// discrete reports whether the extreme priors are made of atoms.
func (t *trial) discrete() bool { return !t.unimodal && t.eps == 1 && t.most == 0 && t.class != kept }

func (t *trial) constrain(format string, args ...any) {
	t.constraints = append(t.constraints, fmt.Sprintf(format, args...))
}

// newTrial takes the classes in turn, and draws all else from the seed.
func newTrial(seed uint64) *trial {
	t := &trial{Rand: rand.New(rand.NewPCG(seed, 1)), class: classes[seed%uint64(len(classes))], eps: 1}
	t.drawClass()
	t.drawAxes()
	if t.support = event("", func(point) bool { return true }); t.class == support || t.IntN(6) == 0 {
		t.support = t.randomSupport()
		t.constrain("%s", t.support.text)
	}
	for i := range t.axes {
		if t.eps < 1 || t.most > 0 || t.class == kept {
			t.densities = append(t.densities, t.randomDensity(i))
		}
	}
	t.drawQuantity()
	for t.logLikelihood = t.randomLikelihood(); t.logLikelihood.text == "" && (t.alpha > 0 || t.kind == evidence); {
		t.logLikelihood = t.randomLikelihood()
	}
	t.drawMember()
	t.drawLimits()
	return t
}

func (t *trial) drawClass() {
	switch t.class {
	case symmetric:
		t.symmetric = true
	case unimodal:
		t.unimodal, t.symmetric = true, t.IntN(3) == 0
	case contamination:
		t.eps, t.unimodal, t.symmetric = pick(t.Rand, 0.01, 0.1, 0.5), t.IntN(4) == 0, t.IntN(4) == 0
		t.constrain("contamination(%v)", t.eps)
	case densityRatio:
		t.least, t.most = 1, pick(t.Rand, 1.2, 2, 10)
		t.constrain("density_ratio(%v)", t.most)
	case densityBounds:
		t.least, t.most = pick(t.Rand, 0, 0.2, 0.8), pick(t.Rand, 1.5, 4)
		t.constrain("density_bounds(%v, %v)", t.least, t.most)
	case plausible:
		t.alpha = pick(t.Rand, 0.01, 0.3, 0.9)
		t.constrain("plausible(%v)", t.alpha)
	case independent:
		t.constrain("independent(x, z)")
	}
	if t.symmetric {
		t.constrain("symmetric(x, %v)", centre)
	}
	if t.unimodal {
		t.constrain("unimodal(x, %v)", centre)
	}
}

// drawAxes keeps to one unknown where two would take seconds.
func (t *trial) drawAxes() {
	count := 1
	if t.class == independent || t.class == kept || t.discrete() && t.IntN(3) == 0 || t.class == unimodal && t.IntN(10) == 0 {
		count = 2
	}
	t.endless = t.discrete() && count == 1 && t.class != freeSpread && t.IntN(6) == 0
	for range count {
		t.axes = append(t.axes, axis{float64(-1 - t.IntN(3)), float64(2 + t.IntN(3)), t.discrete() && !t.endless && t.IntN(8) == 0})
	}
}

// drawQuantity keeps to means where the class is itself a nested or a slow search.
func (t *trial) drawQuantity() {
	t.kind, t.quantity = mean, t.randomFunction()
	odds := 3
	if !t.discrete() || slices.Contains([]class{freeSpread, plausible, independent}, t.class) || len(t.axes) == 2 {
		odds = 16
	}
	if t.IntN(odds) > 0 {
		return
	}
	t.kind, t.level = pick(t.Rand, variance, deviation, quantile, quantile, evidence), pick(t.Rand, 0.05, 0.5, 0.9)
	if t.quantity = unknown(0); t.discrete() {
		t.quantity = t.randomNumber()
	}
}

func (t *trial) drawMember() {
	if t.class == independent {
		t.member = t.atoms([]mass{{weight: 1, at: point{0, 0}}})
		for i := range t.axes {
			t.member = t.randomMixture(t.marginalParts(i, t.member, nil))
		}
		return
	}
	t.member = t.randomMixture(t.parts(nil))
}

// randomMixture gives a few parts a weight or, if their weights are limited, tilts all of them.
func (t *trial) randomMixture(parts []part) prior {
	weights := make([]float64, len(parts))
	for i, p := range parts {
		if weights[i] = p.least; t.most > 0 {
			weights[i] = p.most * (1 + 0.05*math.Sin(p.prior[0].at[0]))
		}
	}
	for range 12 {
		if i := t.IntN(len(parts)); math.IsInf(parts[i].most, 1) {
			weights[i] += t.eps / 12
		}
	}
	return mix(parts, weights)
}

func (t *trial) drawLimits() {
	count := t.IntN(3)
	if !t.discrete() {
		count = t.IntN(2) + t.IntN(4)/3
	}
	if !t.discrete() && (t.kind == variance || t.kind == deviation) { // with moments, this takes tens of seconds
		count = 0
	}
	switch t.class {
	case moments:
		t.limitMean(t.randomNumber())
	case probabilities:
		t.limitMean(t.randomEvent())
		t.limitMean(t.randomEvent())
	case conditionals:
		f, given := t.randomNumber(), t.randomEvent()
		for t.member.mean(given.at) == 0 {
			given = t.randomEvent()
		}
		t.limitConditional(f, given)
	case fixedSpread, freeSpread:
		t.limitSpread(unknown(t.IntN(len(t.axes))))
		count = t.IntN(2)
	case independent:
		t.limitMean(unknown(0))
		t.limitMean(unknown(1))
		count = t.IntN(2)
	}
	if t.endless {
		t.limitMean(number("x^2", func(p point) float64 { return p[0] * p[0] }))
	}
	for range count {
		t.limitMean(t.randomFunction())
	}
}

// typed rounds a limit as a person would.
func typed(x float64) float64 { return math.Round(x*1000)/1000 + 0 }

// relate constrains a statistic to be near a value. One limit in twelve is moved far, so
// that some studies are infeasible.
func (t *trial) relate(statistic string, value, least, most float64) (low, high float64) {
	if t.IntN(12) == 0 {
		value = max(least, min(most, value+t.NormFloat64()))
	}
	slack := 0.1 * t.Float64() * math.Abs(value)
	low, high = typed(max(least, value-slack)), typed(min(most, value+slack))
	switch t.IntN(5) {
	case 0:
		t.constrain("%s <= %v", statistic, high)
		return math.Inf(-1), high
	case 1:
		t.constrain("%s >= %v", statistic, low)
		return low, math.Inf(1)
	case 2:
		t.constrain("%v <= %s <= %v", low, statistic, high)
		return low, high
	}
	t.constrain("%s = %v", statistic, typed(value))
	return typed(value), typed(value)
}

func (t *trial) limitMean(f function) {
	least, most := math.Inf(-1), math.Inf(1)
	if f.isEvent {
		least, most = 0, 1
	}
	low, high := t.relate(f.statistic(), t.member.mean(f.at), least, most)
	t.moments = append(t.moments, limit{f.at, low, high})
}

func (t *trial) limitConditional(f, given function) {
	value := t.member.mean(func(p point) float64 { return f.at(p) * given.at(p) }) / t.member.mean(given.at)
	low, high := t.relate(fmt.Sprintf("E[%s given %s]", f.text, given.text), value, math.Inf(-1), math.Inf(1))
	for i, end := range []float64{low, high} {
		if sign := float64(1 - 2*i); !math.IsInf(end, 0) {
			t.moments = append(t.moments, limit{func(p point) float64 { return sign * (f.at(p) - end) * given.at(p) }, 0, math.Inf(1)})
		}
	}
}

func (t *trial) limitSpread(f function) {
	if m := typed(t.member.mean(f.at)); t.class == fixedSpread {
		t.constrain("%s = %v", f.statistic(), m)
		t.moments = append(t.moments, limit{f.at, m, m})
	}
	power := pick(t.Rand, 1.0, 2)
	low, high := t.relate(map[float64]string{1: "Var[", 2: "SD["}[power]+f.text+"]", math.Pow(t.member.variance(f.at), 1/power), 0, math.Inf(1))
	t.spreads = append(t.spreads, limit{f.at, math.Pow(max(low, 0), power), math.Pow(high, power)})
}

// String returns the study file.
func (t *trial) String() string {
	var b strings.Builder
	b.WriteString("unknowns:\n")
	for i, a := range t.axes {
		if t.endless {
			a.low, a.high = math.Inf(-1), math.Inf(1)
		}
		fmt.Fprintf(&b, "  %s: {range: %s, integer: %v}\n", names[i], strings.ToLower(fmt.Sprintf("[%v, %v]", a.low, a.high)), a.integer)
	}
	b.WriteString(t.logLikelihood.text)
	section := func(title string, count int, entry func(int) (name, text string)) {
		for i := range count {
			name, text := entry(i)
			fmt.Fprintf(&b, "%s  %s: %q\n", title, name, text)
			title = ""
		}
	}
	section("prior:\n", len(t.densities), func(i int) (string, string) { return names[i], t.densities[i].text })
	section("constraints:\n", len(t.constraints), func(i int) (string, string) { return fmt.Sprint("c", i), t.constraints[i] })
	quantity := fmt.Sprintf("%s[%s]", t.kind, t.quantity.text)
	switch t.kind {
	case mean:
		quantity = t.quantity.statistic()
	case quantile:
		quantity = fmt.Sprintf("quantile(%s, %v)", t.quantity.text, t.level)
	case evidence:
		quantity = string(evidence)
	}
	over := names[:len(t.axes)]
	if t.class == kept {
		over = names[:1]
	}
	fmt.Fprintf(&b, "quantities: {q: %q}\nanalyses: {bounds: {over: [%s]}}\n", quantity, strings.Join(over, ", "))
	return b.String()
}
