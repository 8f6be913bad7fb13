package main

import (
	"fmt"
	"math"
	"math/rand/v2"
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
	field         class = "field"
	// combined has a spread or plausible, within one of the classes that have integrals or shapes.
	combined class = "combined"
)

var classes = []class{
	moments, probabilities, conditionals, fixedSpread, freeSpread, support, symmetric, unimodal,
	contamination, densityRatio, densityBounds, plausible, independent, kept, field, combined,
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
	frame
}

// limit keeps a function's prior mean, or its variance, from low to high.
type limit struct {
	function
	low, high float64
}

// trial is a random study, known both as text and as Go functions.
type trial struct {
	*rand.Rand
	class   class
	axes    []axis
	endless bool
	// frame is that of the continuous unknowns, and of some formulas.
	frame frame

	logLikelihood function
	densities     []function

	constraints                      []string
	moments, spreads                 []limit
	support                          function
	symmetric, unimodal, independent bool
	// keeps is set if z keeps its prior.
	keeps bool
	// A spread's mean is fixedMean, unless it is free.
	hasSpread, freeMean bool
	fixedMean           float64
	// eps is the weight of the prior's free part: 1 without contamination.
	eps float64
	// least and most limit the density's multiple of the base prior's. Both are 0 in other classes.
	least, most float64
	ratio       bool
	alpha       float64

	kind     kind
	quantity function
	level    float64

	// member is the prior from which the limits were taken.
	member prior
}

// discrete reports whether the extreme priors are made of atoms.
func (t *trial) discrete() bool { return !t.unimodal && t.eps == 1 && t.most == 0 && !t.keeps }

// hasBase reports whether the class is built on the study's prior.
func (t *trial) hasBase() bool { return t.eps < 1 || t.most > 0 }

func (t *trial) constrain(format string, args ...any) {
	t.constraints = append(t.constraints, fmt.Sprintf(format, args...))
}

// newTrial takes the classes in turn, and draws all else from the seed.
func newTrial(seed uint64) *trial {
	t := &trial{Rand: rand.New(rand.NewPCG(seed, 1)), class: classes[seed%uint64(len(classes))], eps: 1}
	t.drawClass(t.class)
	t.drawAxes()
	t.stateShapes()
	if t.support = event("", func(point) bool { return true }); t.class == support || t.IntN(6) == 0 {
		t.support = t.randomSupport()
		t.constrain("%s", t.support.text)
	}
	for i := range t.axes {
		if t.hasBase() || t.keeps {
			t.densities = append(t.densities, t.randomDensity(i))
		}
	}
	t.drawQuantity()
	for t.logLikelihood = t.randomLikelihood(); t.logLikelihood.text == "" && (t.alpha > 0 || t.kind == evidence); {
		t.logLikelihood = t.randomLikelihood()
	}
	if t.class == field {
		t.drawField()
	}
	t.drawMember()
	t.drawLimits()
	return t
}

func (t *trial) drawClass(c class) {
	switch c {
	case combined:
		t.drawClass(pick(t.Rand, symmetric, unimodal, contamination, densityRatio, densityBounds, kept))
		t.drawClass(pick(t.Rand, fixedSpread, freeSpread, plausible))
	case field:
		t.drawClass(pick(t.Rand, moments, moments, fixedSpread, symmetric, unimodal, contamination, densityRatio, plausible))
	case fixedSpread, freeSpread:
		t.hasSpread, t.freeMean = true, c == freeSpread
	case kept:
		t.keeps = true
		t.drawClass(pick(t.Rand, moments, moments, moments, moments, symmetric, contamination))
		t.unimodal = false // which would be a second integral
	case symmetric:
		t.symmetric = true
	case unimodal:
		t.unimodal, t.symmetric = true, t.IntN(3) == 0
	case contamination:
		t.eps, t.unimodal, t.symmetric = pick(t.Rand, 0.01, 0.1, 0.5), t.IntN(4) == 0, t.IntN(4) == 0
		t.constrain("contamination(%v)", t.eps)
	case densityRatio:
		t.ratio, t.least, t.most = true, 1, pick(t.Rand, 1.2, 2, 10)
		t.constrain("density_ratio(%v)", t.most)
	case densityBounds:
		t.least, t.most = pick(t.Rand, 0, 0.2, 0.8), pick(t.Rand, 1.5, 4)
		t.constrain("density_bounds(%v, %v)", t.least, t.most)
	case plausible:
		t.alpha = pick(t.Rand, 0.01, 0.3, 0.9)
		t.constrain("plausible(%v)", t.alpha)
	case independent:
		t.independent = true
		t.constrain("independent(x, z)")
	}
}

func (t *trial) stateShapes() {
	if t.symmetric {
		t.constrain("symmetric(x, %v)", t.axes[0].out(centre))
	}
	if t.unimodal {
		t.constrain("unimodal(x, %v)", t.axes[0].out(centre))
	}
}

// drawAxes seldom draws two unknowns where they would be slow. One trial in four is badly scaled.
func (t *trial) drawAxes() {
	count, odds := 1, 12
	if t.discrete() {
		odds = 3
	}
	if t.independent || t.keeps || t.class != field && t.class != combined && !(t.unimodal && t.eps < 1) && t.IntN(odds) == 0 {
		count = 2
	}
	if t.IntN(4) == 0 {
		t.frame = pick(t.Rand, badFrames...)
	}
	t.endless = t.discrete() && count == 1 && !t.freeMean && t.class != field && t.IntN(6) == 0
	for range count {
		a := axis{low: float64(-1 - t.IntN(3)), high: float64(2 + t.IntN(3)), integer: t.discrete() && !t.endless && t.IntN(8) == 0}
		if !a.integer {
			a.frame = t.frame
		}
		t.axes = append(t.axes, a)
	}
}

// drawQuantity mostly keeps to means where the class is itself a nested or a slow search.
func (t *trial) drawQuantity() {
	t.kind, t.quantity = mean, t.randomFunction()
	odds := 3
	switch {
	case t.independent || !t.discrete() && (len(t.axes) == 2 || t.freeMean):
		odds = 16
	case !t.discrete() || len(t.axes) == 2 || t.freeMean:
		odds = 6
	}
	if t.IntN(odds) > 0 {
		return
	}
	t.kind, t.level = pick(t.Rand, variance, deviation, quantile, quantile, evidence), pick(t.Rand, 0.05, 0.5, 0.9)
	if t.quantity = t.unknown(0); t.discrete() {
		t.quantity = t.randomNumber()
	}
}

func (t *trial) drawMember() {
	if t.independent {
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
