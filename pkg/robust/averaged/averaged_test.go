package averaged_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/robust"
)

var inf = math.Inf(1)

func TestClosedForms(t *testing.T) {
	const normal = "y ~ normal(x, 1)"
	for name, c := range map[string]struct {
		spec
		lower, upper float64
		statuses     string
	}{
		"half of Chebyshev":      {spec{unknowns: "x -100 100", constraints: "symmetric(x, 0); E[x^2] = 1", quantity: "P[x >= 6]"}, 0, 1.0 / 72, "pp"},
		"on the whole line":      {spec{unknowns: "x -inf inf", constraints: "symmetric(x, 0.3); E[(x - 0.3)^2] = 1; E[(x - 0.3)^3] = 0; E[x] = 0.3", quantity: "P[x <= -5.7]"}, 0, 1.0 / 72, "pp"},
		"a lopsided range":       {spec{unknowns: "x 0.1 5", constraints: "symmetric(x, 0.4)", quantity: "E[sqrt(x - 0.1)]"}, math.Sqrt(0.6) / 2, math.Sqrt(0.3), "pp"},
		"a support on one side":  {spec{unknowns: "x -9 9", constraints: "symmetric(x, 1); x <= 3", quantity: "E[x^2]"}, 1, 5, "pp"},
		"decimal edges":          {spec{unknowns: "x 0 1", constraints: "symmetric(x, 0.3); P[x <= 0.1] = 0.2; P[x >= 0.5] = 0.2", quantity: "P[x < 0.1]"}, 0, 0.2, "pp"},
		"decimal ends":           {spec{unknowns: "x 0.1 0.7", constraints: "symmetric(x, 0.4)", quantity: "P[x <= 0.1]"}, 0, 0.5, "pp"},
		"integers":               {spec{unknowns: "n 0 9 integer", constraints: "symmetric(n, 2.5)", quantity: "E[n^2]"}, 6.5, 12.5, "pp"},
		"two mirrors":            {spec{unknowns: "x -5 5; z -5 5", constraints: "symmetric(x, 0); symmetric(z, 0); E[x^2 + z^2] = 1", quantity: "P[x >= 2 and z >= 3]"}, 0, 1.0 / 52, "pp"},
		"pairs with data":        {spec{unknowns: "x -2 2", constraints: "symmetric(x, 0)", quantity: "E[x]", likelihood: normal, y: 1.5}, 0, 2 * math.Tanh(3), "pp"},
		"pairs e^20000 apart":    {spec{unknowns: "x -2 2", constraints: "symmetric(x, 0); x^2 >= 0.01", quantity: "E[x]", likelihood: "y ~ normal(x, 0.01)", y: 1}, 0.1, 2, "pp"},
		"pairs with no chance":   {spec{unknowns: "p 0 1", constraints: "symmetric(p, 0.5); E[(p - 0.5)^2] <= 0.01", quantity: "P[p > 0.5]", likelihood: "y ~ binomial(2, p)", y: 1}, 0, 0.5, "pp"},
		"a likelihood that is 0": {spec{unknowns: "x 0.5 3.5", constraints: "symmetric(x, 2)", quantity: "E[x]", likelihood: "y ~ uniform(0, x)", y: 1}, 1.5, 3.5, "pp"},
		"an odd moment":          {spec{unknowns: "x -5 5", constraints: "symmetric(x, 0.3); E[sin(x - 0.3)] = 0; E[(x - 0.3)^2] = 1", quantity: "P[x >= 2.3]"}, 0, 0.125, "pp"},

		"Gauss":                   {spec{unknowns: "x -100 100", constraints: "unimodal(x, 0); E[x^2] = 1", quantity: "P[abs(x) >= 6]"}, 0, 1.0 / 81, "pp"},
		"Gauss near the mode":     {spec{unknowns: "x -inf inf", constraints: "unimodal(x, 0); E[x^2] <= 1", quantity: "P[abs(x) >= 1]"}, 0, 1 - 1/math.Sqrt(3), "pp"},
		"Gauss far out":           {spec{unknowns: "x -inf inf", constraints: "unimodal(x, 1e6); E[(x - 1e6)^2] <= 1", quantity: "P[abs(x - 1e6) >= 1e5]"}, 0, 4 / 9e10, "pp"},
		"Gauss on one side":       {spec{unknowns: "x -100 100", constraints: "unimodal(x, 0); symmetric(x, 0); E[x^2] = 1", quantity: "P[x >= 6]"}, 0, 1.0 / 162, "pp"},
		"no mass at the mode":     {spec{unknowns: "x -9 9", constraints: "unimodal(x, 0); symmetric(x, 0); P[x <= 0] = 0.5", quantity: "P[abs(x) <= 1]"}, 1.0 / 9, 1, "pp"},
		"ever wider":              {spec{unknowns: "x -inf inf", constraints: "unimodal(x, 0); symmetric(x, 0)", quantity: "E[x + 1]", likelihood: normal, y: 1.96}, 1, 2.96, "pp"},
		"Markov, halved":          {spec{unknowns: "x 0 1000", constraints: "unimodal(x, 0); E[x] = 1", quantity: "P[x > 10]"}, 0, 0.05, "pp"},
		"an edge at the mode":     {spec{unknowns: "x -1 1", constraints: "unimodal(x, 0); E[x] = 0.2", quantity: "P[x > 0]"}, 0.4, 1, "pp"},
		"a gap in the support":    {spec{unknowns: "x -9 9", constraints: "unimodal(x, 1); x < 3 or x > 3.001; x > -1", quantity: "E[x]"}, 0, 2, "pp"},
		"a limit that is support": {spec{unknowns: "x -9 9", constraints: "unimodal(x, 0); P[x > 2] = 0", quantity: "E[exp(x)]"}, -math.Expm1(-9) / 9, math.Expm1(2) / 2, "pp"},
		"a kink":                  {spec{unknowns: "x 0 1", constraints: "unimodal(x, 0); E[x] = 0.3", quantity: "E[max(x - 0.5, 0)]"}, 0.01 / 1.2, 0.075, "pp"},
		"a pole at the mode":      {spec{unknowns: "x 0 4", constraints: "unimodal(x, 0); E[x] = 1", quantity: "E[log(x)]"}, -inf, math.Ln2 - 1, "uc"},
		"a spike":                 {spec{unknowns: "x 0 10", constraints: "unimodal(x, 0); E[x] >= 5", quantity: "E[x + 1000 * exp(-1e10 * (x - pi)^2)]"}, 5 + 1e-3*math.SqrtPi, 5 + 1e-3*math.SqrtPi, "pp"},
		"no end":                  {spec{unknowns: "x 0 inf", constraints: "unimodal(x, 1)", quantity: "E[sqrt(x)]"}, 2.0 / 3, inf, "pu"},
		"a second unknown":        {spec{unknowns: "x -9 9; z 0 2", constraints: "unimodal(x, 0); E[x^2] = 1", quantity: "E[z * x]"}, -math.Sqrt(3), math.Sqrt(3), "pp"},
		"a joint support":         {spec{unknowns: "x -9 9; z -1 1", constraints: "unimodal(x, 0); x > z", quantity: "E[x + 3 * z]"}, -3.5, 4.5, "pp"},
		"an oblique event":        {spec{unknowns: "x -99 99; z 1 2", constraints: "unimodal(x, 0); E[x^2] = 1", quantity: "P[x * z >= 12]"}, 0, 1.0 / 81, "cc"},

		"contamination alone":    {spec{unknowns: "x -9 9", constraints: "contamination(0.2)", quantity: "P[x > 1]", prior: "x: normal(0, 1)"}, 0.8 * between(1, 9), 0.2 + 0.8*between(1, 9), "pp"},
		"moments of the whole":   {spec{unknowns: "x -inf inf", constraints: "contamination(0.1); E[x^2] = 1", quantity: "P[x >= 6]", prior: "x: normal(0, 1)"}, 0.9 * between(6, inf), 0.1/36 + 0.9*between(6, inf), "pp"},
		"a base that is cut":     {spec{unknowns: "x -9 9", constraints: "contamination(0.5); x >= 0", quantity: "E[x]", prior: "x: normal(0, 1)"}, density(0), density(0) + 4.5, "pp"},
		"a base on the limit":    {spec{unknowns: "x -9 9", constraints: "contamination(0.5); symmetric(x, 0.3); E[x] = 0.3", quantity: "P[x > 5]", prior: "x: uniform(-0.7, 1.3)"}, 0, 0.25, "pp"},
		"a sure event":           {spec{unknowns: "x -9 9", constraints: "contamination(0.5); unimodal(x, 0); P[abs(x) <= 2] = 1", quantity: "E[x]", prior: "x: uniform(-1, 1)"}, -0.5, 0.5, "pp"},
		"no room to move":        {spec{unknowns: "x -inf inf", constraints: "contamination(0.05); E[x^2] = 0.95", quantity: "P[x > 3]", prior: "x: normal(0, 1)"}, 0.95 * between(3, inf), 0.95 * between(3, inf), "cc"},
		"no contamination":       {spec{unknowns: "x -20 20", constraints: "contamination(0); E[x] = 0", quantity: "E[x]", prior: "x: normal(0, 1)", likelihood: normal, y: 1.5}, 0.75, 0.75, "pp"},
		"nothing but":            {spec{unknowns: "x -20 20", constraints: "contamination(1)", quantity: "E[x]", prior: "x: normal(0, 1)", likelihood: normal, y: 1.5}, -20, 20, "pp"},
		"a base with no chance":  {spec{unknowns: "x 0.5 9", constraints: "contamination(0.1)", quantity: "E[x]", prior: "x: uniform(1, 2)", likelihood: "y ~ uniform(0, x)", y: 3}, 3, 9, "cc"},
		"a base with two scales": {spec{unknowns: "x 0 1; z 0 1", constraints: "contamination(0.5)", quantity: "E[x * z]", prior: "x: beta(2, 2); z: uniform(0, x)"}, 0.075, 0.575, "cc"},

		"a normal family":         {spec{unknowns: "x -inf inf; m -1 1; s 0.5 2", over: "m, s", prior: "x: normal(m, s)", quantity: "E[x]", likelihood: normal, y: 1.5}, -0.5, 1.4, "cc"},
		"a sharp likelihood":      {spec{unknowns: "x -inf inf; m -1 1", over: "m", prior: "x: normal(m, 0.01)", quantity: "E[x]", likelihood: "y ~ normal(x, 0.01)", y: 3}, 1, 2, "cc"},
		"a beta family":           {spec{unknowns: "p 0 1; a 0.5 4; b 0.5 4", over: "a, b", prior: "p: beta(a, b)", quantity: "E[p]", likelihood: "y ~ binomial(10, p)", y: 3}, 3.5 / 14.5, 7 / 14.5, "cc"},
		"an inner extreme":        {spec{unknowns: "x -inf inf; m -9 9; s 0.1 5", over: "m, s", prior: "x: normal(m, s)", quantity: "E[exp(-(x - 1)^2 - (s - 2)^2) * sqrt(1 + 2 * s^2)]"}, 0, 1, "cc"},
		"moments of a kept one":   {spec{unknowns: "x -inf inf; m -50 50", over: "m", prior: "x: normal(m, 1)", constraints: "E[x^2] = 5", quantity: "E[x]"}, -2, 2, "cc"},
		"a kept prior, cut":       {spec{unknowns: "x -inf inf; m -1 0", over: "m", prior: "x: normal(m, 1)", constraints: "x > 0", quantity: "E[x]"}, density(1)/between(1, inf) - 1, 2 * density(0), "cc"},
		"an endless family":       {spec{unknowns: "x -inf inf; s 1 inf", over: "s", prior: "x: normal(0, s)", quantity: "E[x]", likelihood: normal, y: 2}, 1, 2, "cc"},
		"a kept count":            {spec{unknowns: "n 0 inf integer; r 1 3", over: "r", prior: "n: poisson(r)", quantity: "P[n == 2]"}, 0.5 / math.E, 2 * math.Exp(-2), "cc"},
		"a sure kept event":       {spec{unknowns: "x -inf inf; m -1 1", over: "m", prior: "x: uniform(m - 0.5, m + 0.5)", constraints: "P[x > 0] = 1", quantity: "E[x]"}, 0.5, 1, "cc"},
		"a scale from 0":          {spec{unknowns: "x -inf inf; s 0 inf", over: "s", prior: "x: normal(0, s)", quantity: "E[x]", likelihood: normal, y: 2.5}, 0, 2.5, "cc"},
		"a scale from 0, no data": {spec{unknowns: "x -inf inf; s 0 1", over: "s", prior: "x: normal(0, s)", quantity: "E[x^2 + 5]"}, 5, 6, "cc"},
		"a narrow window":         {spec{unknowns: "x 0 1000; s -inf inf", over: "x", prior: "s: uniform(-0.5, 0.5)", constraints: "E[x] = 20", quantity: "P[700 < x + s < 702]"}, 0, 20 / 700.5, "cc"},
		"data in a window":        {spec{unknowns: "x 0 1000; s -inf inf", over: "x", prior: "s: uniform(-0.5, 0.5)", constraints: "E[x] = 600", quantity: "E[x]", likelihood: "y ~ uniform(x + s - 0.5, x + s + 0.5)", y: 701}, 700, 702, "cc"},
		"a spike beside the data": {spec{unknowns: "x 0 10; z -inf inf", over: "x", prior: "z: normal(0, 1)", quantity: "E[exp(-((x - 3.777)/1e-4)^2) + max(0, x - 9.5)]", likelihood: "y ~ normal(z + x/10, 1)", y: 1}, 0, 1, "cc"},
		"a spike in the data":     {spec{unknowns: "x 0 10; z -inf inf", over: "x", prior: "z: normal(0, 1)", quantity: "E[z]", likelihood: "y ~ normal(z + 5*exp(-((x - 3.777)/1e-4)^2), 1)", y: 1}, -2, 0.5, "cc"},
		"a spike in a moment":     {spec{unknowns: "x 0 10; z -inf inf", over: "x", prior: "z: normal(x, 1)", constraints: "E[exp(-((x - 3.777)/1e-4)^2)] >= 0.5", quantity: "P[z > 5 and x < 3]"}, 0, between(2, inf) / 2, "cc"},
		"two kept":                {spec{unknowns: "x -inf inf; z -inf inf; m -1 1", over: "m", prior: "x: normal(m, 1); z: normal(0, 1)", quantity: "E[x]", likelihood: "y ~ normal(x + z, 1)", y: 3}, 1.0 / 3, 5.0 / 3, "cc"},
		"a nuisance, mirrored":    {spec{unknowns: "x -2 2; z -inf inf", over: "x", prior: "z: normal(0, 0.6)", constraints: "symmetric(x, 0)", quantity: "E[x]", likelihood: "y ~ normal(x + z, 0.8)", y: 1.5}, 0, 2 * math.Tanh(3), "cc"},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.solve(t), c.lower, c.upper, c.statuses) })
	}
}

// A change of units scales the range, and does not make it endless.
func TestTinyUnits(t *testing.T) {
	in := func(unit float64) robust.Range {
		return spec{
			unknowns: "x -inf inf", prior: fmt.Sprintf("x: normal(0, %v)", unit), likelihood: fmt.Sprintf("y ~ normal(x, %v)", unit), y: 2.125 * unit,
			constraints: fmt.Sprintf("unimodal(x, 0); contamination(0.2); E[x^2] = %v^2; P[x > %[1]v] <= 0.2", unit),
			quantity:    fmt.Sprintf("E[(x - %v)^2]", 1.1274289152*unit),
		}.solve(t)
	}
	const unit = 0x1p-30
	plain, tiny := in(1).Upper, in(unit).Upper
	if tiny.Status != robust.Certified || !(math.Abs(tiny.Value/unit/unit-plain.Value) < 1e-5*plain.Value) {
		t.Errorf("upper bound %v (%s), want %v", tiny.Value, tiny.Status, plain.Value*unit*unit)
	}
}

func TestUnitsFarFromOne(t *testing.T) {
	for name, c := range map[string]spec{
		"a broad likelihood": {constraints: "unimodal(x, 0); E[x/U] = 0; E[(x/U)^2] <= 1", quantity: "E[x/U]", likelihood: "y ~ normal(x/U, 1)", y: 1.5},
		"an event that underflows": {constraints: "unimodal(x, 0.5*U); E[x/U] = 0.55; E[(x/U - 0.5)^2] <= 0.05", quantity: "E[x/U + ((x/U)^3 > 1.2)]",
			likelihood: "y ~ normal(x/U, 0.01)", y: 0.49},
	} {
		in := func(unit string) robust.Range {
			s, scaled := c, strings.NewReplacer("U", unit).Replace
			s.unknowns, s.constraints, s.quantity, s.likelihood = "x -inf inf", scaled(c.constraints), scaled(c.quantity), scaled(c.likelihood)
			return s.solve(t)
		}
		plain := in("1")
		for _, unit := range []string{"1e-100", "1e40"} {
			if got := in(unit); !(math.Abs(got.Lower.Value-plain.Lower.Value)+math.Abs(got.Upper.Value-plain.Upper.Value) < 1e-5) {
				t.Errorf("%s: [%v, %v] in units of %s, and [%v, %v] in units of 1", name, got.Lower.Value, got.Upper.Value, unit, plain.Lower.Value, plain.Upper.Value)
			}
		}
	}
}

// Sivaganesan and Berger: the extreme contaminants are point masses or, among unimodal
// ones, uniform distributions with one end at the mode or centred on it.
func TestContaminatedNormal(t *testing.T) {
	for name, c := range map[string]struct {
		ends, shapes string
		y, sd        float64
	}{
		"any":                {"-12 12", "", 1.5, 1},
		"any, endless":       {"-inf inf", "", 1.5, 1},
		"any, sharp":         {"-12 12", "", 2, 0.001},
		"unimodal":           {"-12 12", "; unimodal(x, 0)", 1.5, 1},
		"unimodal, endless":  {"-inf inf", "; unimodal(x, 0)", 4, 1},
		"unimodal, sharp":    {"-12 12", "; unimodal(x, 0)", 3, 0.01},
		"symmetric":          {"-12 12", "; symmetric(x, 0)", 1.5, 1},
		"symmetric unimodal": {"-12 12", "; symmetric(x, 0); unimodal(x, 0)", 4, 1},
	} {
		t.Run(name, func(t *testing.T) {
			spread := math.Hypot(1, c.sd)
			evidence, mean := 0.9*density(c.y/spread)/spread, c.y/spread/spread
			point := func(z float64) (l, ql float64) { l = density((z-c.y)/c.sd) / c.sd; return l, z * l }
			uniform := func(z float64) (l, ql float64) {
				a, b := -c.y/c.sd, (z-c.y)/c.sd
				return between(a, b) / z, (c.y*between(a, b) + c.sd*(density(a)-density(b))) / z
			}
			part := point
			if strings.Contains(c.shapes, "unimodal") {
				part = uniform
			}
			lower, upper := extremes(func(z float64) float64 {
				l, ql := part(z)
				if strings.Contains(c.shapes, "symmetric") {
					other, qOther := part(-z)
					l, ql = (l+other)/2, (ql+qOther)/2
				}
				return (evidence*mean + 0.1*ql) / (evidence + 0.1*l)
			}, c.y-8.001*c.sd, c.y+8*c.sd)
			s := spec{unknowns: "x " + c.ends, constraints: "contamination(0.1)" + c.shapes, quantity: "E[x]", prior: "x: normal(0, 1)", likelihood: fmt.Sprintf("y ~ normal(x, %v)", c.sd), y: c.y}
			check(t, s.solve(t), lower, upper, "pp")
		})
	}
}

// Integrating out normal noise only widens the likelihood, and that study is certified.
func TestNuisanceAgainstItsClosedForm(t *testing.T) {
	for _, c := range []struct {
		constraints string
		sd          float64
	}{{"unimodal(x, 0); E[x^2] = 1", 1}, {"contamination(0.1)", 1e-4}} {
		direct := spec{unknowns: "x -5 5", constraints: c.constraints, quantity: "E[x]", prior: "x: normal(0, 1)", likelihood: fmt.Sprintf("y ~ normal(x, %v)", c.sd), y: 1.2345}
		kept := direct
		kept.unknowns, kept.over, kept.likelihood = "x -5 5; z -inf inf", "x", fmt.Sprintf("y ~ normal(x + z, %v)", 0.8*c.sd)
		kept.prior += fmt.Sprintf("; z: normal(0, %v)", 0.6*c.sd)
		want := direct.solve(t)
		check(t, kept.solve(t), want.Lower.Value, want.Upper.Value, "cc")
	}
}

// The base prior's mean is 0 by cancellation, and no proof can start from there.
func TestSharpLikelihoodAtTheBaseMean(t *testing.T) {
	r := spec{unknowns: "x -10 10", constraints: "contamination(0.1); E[x^2] = 1", prior: "x: normal(0, 1)", quantity: "E[x]", likelihood: "y ~ normal(x, 0.005)"}.solve(t)
	if check(t, r, -r.Upper.Value, -r.Lower.Value, "pp"); !(r.Upper.Value > 0.005) {
		t.Errorf("the upper bound is %v", r.Upper.Value)
	}
}

func TestWitnessesAreWrittenOut(t *testing.T) {
	r := spec{unknowns: "x -9 9; z 0 3", constraints: "symmetric(x, 1); symmetric(z, 1)", quantity: "E[(x - 1)^2 + (z - 1)^2]"}.solve(t)
	if got := fmt.Sprint(r.Upper.Witness, r.Lower.Witness); got != "[{0.25 [-7 0]} {0.25 [-7 2]} {0.25 [9 0]} {0.25 [9 2]}] [{1 [1 1]}]" {
		t.Errorf("pairs: %s", got)
	}
	r = spec{unknowns: "x -9 9; z 0 1", over: "x", constraints: "unimodal(x, 0); contamination(0.25)", prior: "x: normal(0, 1); z: beta(2, 2)", quantity: "E[x * z]"}.solve(t)
	if d := r.Upper.Description; r.Upper.Witness != nil || fmt.Sprint(d.Base, d.Atoms) != "0.75 [{0.25 [9 NaN]}]" || math.Abs(r.Upper.Value-9.0/16) > 1e-9 {
		t.Errorf("mixture: %+v %+v", r.Upper, d)
	}
}

func TestEmptyClasses(t *testing.T) {
	for constraints, proven := range map[string]bool{
		"symmetric(x, 0); E[x] = 1":              true,
		"symmetric(n, 1.2)":                      true,
		"unimodal(x, 0); x >= 1":                 true,
		"unimodal(x, 0); E[x] = 1; E[x^2] = 1.3": true, // the mean is within sqrt(3) sd of the mode
		"contamination(0.1); E[x] = 0.6":         true,
		"contamination(0); E[x] = 0.001":         true,
		"contamination(0.1); P[x > 4] = 0":       true,
		"unimodal(x, 0); P[x * n > 5] = 0.9":     false,
	} {
		r := spec{unknowns: "x -5 5; n 0 3 integer", constraints: constraints, prior: "x: normal(0, 1)", quantity: "E[x]"}.solve(t)
		if r.Conflict == nil || r.Conflict.Proven != proven {
			t.Errorf("%s: %+v %+v", constraints, r, r.Conflict)
		}
	}
}

func TestRefusals(t *testing.T) {
	for reason, s := range map[string]spec{
		"only one unknown can be unimodal": {unknowns: "x -1 1; z -1 1", constraints: "unimodal(x, 0); unimodal(z, 0)"},
		"needs a continuous unknown":       {unknowns: "x 0 9 integer", constraints: "unimodal(x, 3)"},
		"the same centre":                  {unknowns: "x -1 1", constraints: "unimodal(x, 0); symmetric(x, 0.5)"},
		"linear or convex":                 {unknowns: "x -9 9; z -1 1", constraints: "unimodal(x, 0); abs(x - z) >= 0.5"},
		"two different contaminations":     {unknowns: "x -1 1", prior: "x: normal(0, 1)", constraints: "unimodal(x, 0); contamination(0.1); contamination(0.2)"},
		"gives the support no probability": {unknowns: "x -9 9", prior: "x: uniform(0, 1)", constraints: "contamination(0.1); x > 2"},
		"the integrals of the prior":       {unknowns: "x -inf inf", prior: "x: cauchy(0, 1)", constraints: "contamination(0.1); E[x^2] <= 9"},
		"the mean does not exist":          {unknowns: "x -inf inf; m -1 1", over: "m", prior: "x: cauchy(m, 1)"},
		"has a pole":                       {unknowns: "x 0 9", constraints: "unimodal(x, 0); E[1/x] <= 2"},
		"integrated out together": {
			unknowns: "x -9 9; a -9 9; b -9 9; m -1 1", over: "m", prior: "x: normal(m, 1); a: normal(x, 1); b: normal(a, 1)",
		},
	} {
		s.quantity = "E[x]"
		if r, err := run(s.problem(t), robust.Options{}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v %+v", reason, err, r)
		}
	}
}
