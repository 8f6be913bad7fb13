package main

import (
	"fmt"
	"math"
)

func (t *trial) drawLimits() {
	count := t.IntN(3)
	if !t.discrete() {
		count = t.IntN(2) + t.IntN(4)/3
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
	case independent:
		t.limitMean(t.unknown(0))
		t.limitMean(t.unknown(1))
		count = t.IntN(2)
	}
	if t.hasSpread {
		t.limitSpread(t.unknown(t.IntN(len(t.axes))))
		count = t.IntN(2)
	}
	if t.endless {
		t.limitMean(number(t.coordinate(0)+"^2", func(p point) float64 { return p[0] * p[0] }))
	}
	for range count {
		t.limitMean(t.randomFunction())
	}
}

// typed rounds a limit as a person would.
func typed(x float64) float64 { return math.Round(x*1000)/1000 + 0 }

// relate constrains a statistic to be near a value. One limit in twelve is moved far, so
// that some studies are infeasible.
func (t *trial) relate(statistic string, unit frame, value, least, most float64) (low, high float64) {
	if t.IntN(12) == 0 {
		value = max(least, min(most, value+t.NormFloat64()))
	}
	slack := 0.1 * t.Float64() * math.Abs(value)
	stated := func(x float64) float64 { return unit.back(unit.out(typed(x))) }
	low, value, high = stated(max(least, value-slack)), stated(value), stated(min(most, value+slack))
	switch t.IntN(5) {
	case 0:
		t.constrain("%s <= %v", statistic, unit.out(high))
		return math.Inf(-1), high
	case 1:
		t.constrain("%s >= %v", statistic, unit.out(low))
		return low, math.Inf(1)
	case 2:
		t.constrain("%v <= %s <= %v", unit.out(low), statistic, unit.out(high))
		return low, high
	}
	t.constrain("%s = %v", statistic, unit.out(value))
	return value, value
}

func (t *trial) limitMean(f function) {
	least, most := math.Inf(-1), math.Inf(1)
	if f.isEvent {
		least, most = 0, 1
	}
	low, high := t.relate(f.statistic(), f.frame, t.member.mean(f.at), least, most)
	t.moments = append(t.moments, limit{f, low, high})
}

func (t *trial) limitConditional(f, given function) {
	value := t.member.mean(func(p point) float64 { return f.at(p) * given.at(p) }) / t.member.mean(given.at)
	low, high := t.relate(fmt.Sprintf("E[%s given %s]", f.text, given.text), f.frame, value, math.Inf(-1), math.Inf(1))
	for i, end := range []float64{low, high} {
		if sign := float64(1 - 2*i); !math.IsInf(end, 0) {
			t.moments = append(t.moments, limit{number("", func(p point) float64 { return sign * (f.at(p) - end) * given.at(p) }), 0, math.Inf(1)})
		}
	}
}

func (t *trial) limitSpread(f function) {
	if m := f.frame.out(typed(t.member.mean(f.at))); !t.freeMean {
		t.constrain("%s = %v", f.statistic(), m)
		t.fixedMean = f.frame.back(m)
		t.moments = append(t.moments, limit{f, t.fixedMean, t.fixedMean})
	}
	name, power := "Var", 2
	if t.IntN(2) == 0 {
		name, power = "SD", 1
	}
	toVariance := 2 / float64(power)
	low, high := t.relate(name+"["+f.text+"]", f.frame.differences(power), math.Pow(t.member.variance(f.at), 1/toVariance), 0, math.Inf(1))
	t.spreads = append(t.spreads, limit{f, math.Pow(max(low, 0), toVariance), math.Pow(high, toVariance)})
}
