package main

import (
	"fmt"
	"math"
	"strings"
)

// String returns the study file.
func (t *trial) String() string {
	var b strings.Builder
	b.WriteString("unknowns:\n")
	for i, a := range t.axes {
		if t.endless {
			a.low, a.high = math.Inf(-1), math.Inf(1)
		}
		fmt.Fprintf(&b, "  %s: {range: %s, integer: %v}\n", names[i], strings.ToLower(fmt.Sprintf("[%v, %v]", a.out(a.low), a.out(a.high))), a.integer)
	}
	priors := len(t.densities)
	if t.class == field {
		fmt.Fprintf(&b, "  u: {size: %d}\n", fieldSize)
		priors++
	}
	b.WriteString(t.logLikelihood.text)
	section := func(title string, count int, entry func(int) (name, text string)) {
		for i := range count {
			name, text := entry(i)
			fmt.Fprintf(&b, "%s  %s: %q\n", title, name, text)
			title = ""
		}
	}
	section("prior:\n", priors, func(i int) (string, string) {
		if i == len(t.densities) {
			return "u", "gmrf(exp(" + t.coordinate(0) + "/2))"
		}
		return names[i], t.densities[i].text
	})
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
	if t.keeps {
		over = names[:1]
	}
	fmt.Fprintf(&b, "quantities: {q: %q}\nanalyses: {bounds: {over: [%s]}}\n", quantity, strings.Join(over, ", "))
	return b.String()
}
