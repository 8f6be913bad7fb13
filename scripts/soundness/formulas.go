package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// point holds the unknowns x and z.
type point [2]float64

var names = [2]string{"x", "z"}

// function is a formula as a study gives it and as Go computes it.
type function struct {
	text    string
	at      func(point) float64
	isEvent bool
	// frame takes the values of at to those of the text.
	frame frame
}

func (f function) framed(p point) float64 { return f.frame.out(f.at(p)) }

func event(text string, holds func(point) bool) function {
	return function{text: text, isEvent: true, at: func(p point) float64 {
		if holds(p) {
			return 1
		}
		return 0
	}}
}

func number(text string, at func(point) float64) function { return function{text: text, at: at} }

func (t *trial) unknown(i int) function {
	return function{text: names[i], at: func(p point) float64 { return p[i] }, frame: t.axes[i].frame}
}

// coordinate writes unknown i as the brute force has it.
func (t *trial) coordinate(i int) string { return t.axes[i].writeBack(names[i]) }

// statistic writes the function's mean.
func (f function) statistic() string {
	if f.isEvent {
		return "P[" + f.text + "]"
	}
	return "E[" + f.text + "]"
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// quarter draws a place for an edge or a kink. Quadrature has a break at each.
func quarter(r *rand.Rand) float64 { return float64(r.IntN(13)-4) / 4 }

// terms draws which unknowns a formula's A and B are, and its constant C. X, K and J
// are A, C and C - 1 in the study's own numbers.
func (t *trial) terms() (a, b int, c float64, fill func(string) string) {
	a, b, c = t.IntN(len(t.axes)), t.IntN(len(t.axes)), quarter(t.Rand)
	return a, b, c, strings.NewReplacer(
		"A", t.coordinate(a), "B", t.coordinate(b), "C", fmt.Sprintf("(%v)", c),
		"X", names[a], "K", fmt.Sprint(t.axes[a].out(c)), "J", fmt.Sprint(t.axes[a].out(c-1)),
	).Replace
}

func (t *trial) randomNumber() function {
	a, b, c, fill := t.terms()
	list := []function{
		number(fill("A^2"), func(p point) float64 { return p[a] * p[a] }),
		number(fill("abs(A - C)"), func(p point) float64 { return math.Abs(p[a] - c) }),
		number(fill("max(A, C)"), func(p point) float64 { return max(p[a], c) }),
		number(fill("logistic(A - 2*B)"), func(p point) float64 { return 1 / (1 + math.Exp(2*p[b]-p[a])) }),
	}
	if !t.endless {
		list = append(list,
			number(fill("A*B"), func(p point) float64 { return p[a] * p[b] }),
			number(fill("A^3"), func(p point) float64 { return p[a] * p[a] * p[a] }),
			number(fill("exp(A/2)"), func(p point) float64 { return math.Exp(p[a] / 2) }),
			number(fill("sin(2*A + B)"), func(p point) float64 { return math.Sin(2*p[a] + p[b]) }),
			number(fill("sqrt(A + 4)"), func(p point) float64 { return math.Sqrt(p[a] + 4) }),
			number(fill("where(A > C, B^2, 1)"), func(p point) float64 {
				if p[a] > c {
					return p[b] * p[b]
				}
				return 1
			}))
	}
	f := pick(t.Rand, list...)
	if t.IntN(2) == 0 {
		f.text, f.frame = t.frame.writeOut(f.text), t.frame
	}
	return pick(t.Rand, f, f, t.unknown(a))
}

func (t *trial) randomEvent() function {
	a, b, c, fill := t.terms()
	list := []function{
		event(fill("X <= K"), func(p point) bool { return p[a] <= c }),
		event(fill("X > K"), func(p point) bool { return p[a] > c }),
		event(fill("A >= C"), func(p point) bool { return p[a] >= c }),
		event(fill("J < X <= K"), func(p point) bool { return c-1 < p[a] && p[a] <= c }),
	}
	if t.discrete() { // quadrature has no breaks on these edges
		list = append(list,
			event(fill("A + B >= C"), func(p point) bool { return p[a]+p[b] >= c }),
			event(fill("A*B < C + 1.125"), func(p point) bool { return p[a]*p[b] < c+1.125 }))
	}
	return pick(t.Rand, list...)
}

func (t *trial) randomFunction() function {
	if t.IntN(3) == 0 {
		return t.randomEvent()
	}
	return t.randomNumber()
}

func (t *trial) randomSupport() function {
	fill := strings.NewReplacer("A", t.coordinate(0), "B", t.coordinate(len(t.axes)-1)).Replace
	list := []function{
		event(fmt.Sprint("x >= ", t.axes[0].out(-0.75)), func(p point) bool { return p[0] >= -0.75 }),
		event(fill("abs(A - 1.5) >= 0.25"), func(p point) bool { return math.Abs(p[0]-1.5) >= 0.25 }),
	}
	if t.discrete() && len(t.axes) == 2 {
		list = append(list,
			event(fill("A + B <= 2.5"), func(p point) bool { return p[0]+p[1] <= 2.5 }),
			event(fill("A^2 + B^2 <= 6"), func(p point) bool { return p[0]*p[0]+p[1]*p[1] <= 6 }))
	}
	return pick(t.Rand, list...)
}

func logNormal(x, mean, sd float64) float64 {
	return -(x-mean)*(x-mean)/(2*sd*sd) - math.Log(sd*math.Sqrt(2*math.Pi))
}

// randomLikelihood returns a study's lines for its data, with their log-likelihood.
func (t *trial) randomLikelihood() function {
	a, b, y, fill := t.terms()
	sd, count := pick(t.Rand, 0.4, 1, 2), float64(t.IntN(5))
	if t.discrete() && t.IntN(4) == 0 {
		sd = 0.1
	}
	observed := func(y any, law string, at func(point) float64) function {
		return number(fmt.Sprintf("data: {y: %v}\nlikelihood: y ~ %s\n", y, fill(law)), at)
	}
	list := []function{
		number("", func(point) float64 { return 0 }),
		observed(y, fmt.Sprintf("normal(A, %v)", sd), func(p point) float64 { return logNormal(y, p[a], sd) }),
		observed(fmt.Sprintf("[%v, 0.3]", y), "normal(A + B/2, 1)", func(p point) float64 { return logNormal(y, p[a]+p[b]/2, 1) + logNormal(0.3, p[a]+p[b]/2, 1) }),
		observed(y, "laplace(A, 1)", func(p point) float64 { return -math.Abs(y-p[a]) - math.Ln2 }),
		observed(y, "cauchy(A, 0.5)", func(p point) float64 { return -math.Log(math.Pi / 2 * (1 + 4*(y-p[a])*(y-p[a]))) }),
	}
	if len(t.axes) == 1 && t.IntN(3) == 0 { // enough rows for polynomials to stand in for their sum
		rows, scale := make([]float64, 50), pick(t.Rand, 3.0, 8)
		for i := range rows {
			rows[i] = typed(y + scale*t.NormFloat64())
		}
		list = append(list, observed(strings.ReplaceAll(fmt.Sprint(rows), " ", ", "), fmt.Sprintf("cauchy(A, %v)", scale), func(p point) float64 {
			sum := -float64(len(rows)) * math.Log(math.Pi*scale)
			for _, y := range rows {
				sum -= math.Log(1 + (y-p[a])*(y-p[a])/(scale*scale))
			}
			return sum
		}))
	}
	if !t.endless {
		list = append(list,
			observed(count, "poisson(exp(A/2))", func(p point) float64 { return count*p[a]/2 - math.Exp(p[a]/2) - math.Log(math.Gamma(count+1)) }),
			observed(1, "bernoulli(logistic(A + B))", func(p point) float64 { return -math.Log1p(math.Exp(-p[a] - p[b])) }))
	}
	return pick(t.Rand, list...)
}

// randomDensity returns a prior for one unknown, with its density up to a constant.
func (t *trial) randomDensity(i int) function {
	a := t.axes[i]
	law := func(name string, centre any) string {
		return fmt.Sprintf("%s(%v, %v)", name, centre, a.differences(1).out(1))
	}
	list := []function{
		number(law("normal", a.out(0)), func(p point) float64 { return math.Exp(-p[i] * p[i] / 2) }),
		number(law("laplace", a.out(0.5)), func(p point) float64 { return math.Exp(-math.Abs(p[i] - 0.5)) }),
		number(law("cauchy", a.out(0)), func(p point) float64 { return 1 / (1 + p[i]*p[i]) }),
	}
	if t.keeps && i == 1 {
		list = append(list, number(law("normal", a.writeOut(t.coordinate(0)+"/2")), func(p point) float64 { return math.Exp(logNormal(p[1], p[0]/2, 1)) }))
	}
	return pick(t.Rand, list...)
}
