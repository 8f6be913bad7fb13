package quadrature_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

var (
	draws = flag.Int("draws", 10, "random problems of each family")
	seed  = flag.Uint64("seed", 1, "of the random problems")
)

// dice draws parameters.
type dice struct{ *rand.Rand }

func (d dice) between(lo, hi float64) float64 { return lo + (hi-lo)*d.Float64() }

// size is spread evenly over the powers of ten from lo to hi.
func (d dice) size(lo, hi float64) float64 { return math.Pow(10, d.between(lo, hi)) }

// line returns an unknown's range that reaches at least so far each way: finite,
// half-open or whole.
func (d dice) line(centre, reach float64) string {
	lo, hi := centre-reach*d.size(0, 3), centre+reach*d.size(0, 3)
	return fmt.Sprintf([]string{"{range: [%[1]v, %[2]v]}", "{range: [%[1]v, inf]}", "{range: [-inf, %[2]v]}", "{range: [-inf, inf]}%.0[1]s"}[d.IntN(4)],
		fmt.Sprint(lo), fmt.Sprint(hi))
}

// families make random problems whose means have closed forms.
var families = map[string]func(d dice) (trial, float64){
	"normal tail": func(d dice) (trial, float64) {
		sd := d.size(-12, 12)
		mean := sd * d.size(-2, 9) * d.between(-1, 1)
		edge := mean + sd*d.between(-3, 12)
		return trial{"x: " + d.line(mean, 40*sd), fmt.Sprintf("x: 'normal(%v, %v)'", mean, sd), "", fmt.Sprintf("P[x > %v]", edge)}, above((edge - mean) / sd)
	},
	"spike in a mixture": func(d dice) (trial, float64) {
		weight, centre, sd := d.size(-6, 3), d.between(-6, 6), d.size(-8, 0)
		density := fmt.Sprintf("log: log(exp(-x^2/2) + %v*exp(-((x - %v)/%v)^2/2))", weight/sd, centre, sd)
		return trial{"x: " + d.line(0, 20), "", density, "E[x + 7]"}, 7 + centre*weight/(1+weight)
	},
	"heavy spikes": func(d dice) (trial, float64) {
		a, b, s, r := d.between(-9, 9), d.between(-9, 9), d.size(-8, 0), d.size(-8, 0)
		density := fmt.Sprintf("log: log(%v/(1 + ((x - %v)/%v)^2) + %v/(1 + ((x - %v)/%v)^2))", 1/s, a, s, 1/r, b, r)
		return trial{"x: {}", "", density, "P[x > 0]"}, (math.Atan2(s, -a) + math.Atan2(r, -b)) / (2 * math.Pi)
	},
	"sharp modes": func(d dice) (trial, float64) {
		// The modes are at a and b, with the same slope at each.
		a, gap := d.between(-5, 5), d.size(-3, 1)
		likelihood := fmt.Sprintf("data: {y: 0}\nlikelihood: y ~ normal((x - %v)*(x - %v), %v)", a, a+gap, gap*gap*d.size(-5, -1))
		return trial{"x: " + d.line(a, 50), "", likelihood, fmt.Sprintf("E[1 + (x - %v)/%v]", a, gap)}, 1.5
	},
	"beta": func(d dice) (trial, float64) {
		a, b := d.size(-1.5, 4), d.size(-1.5, 6)
		return trial{"x: {range: [0, 1]}", fmt.Sprintf("x: 'beta(%v, %v)'", a, b), "", "E[x*(1 - x)]"}, a * b / (a + b) / (a + b + 1)
	},
	"gamma": func(d dice) (trial, float64) {
		shape, rate := d.size(-2, 5), d.size(-12, 12)
		return trial{positive, fmt.Sprintf("x: 'gamma(%v, %v)'", shape, rate), "", "E[x^2]"}, shape * (shape + 1) / rate / rate
	},
	"student": func(d dice) (trial, float64) {
		df, scale := 2+d.size(-1, 2), d.size(-6, 6)
		centre := scale * d.size(-2, 6)
		return trial{"x: {}", fmt.Sprintf("x: 'student(%v, %v, %v)'", df, centre, scale), "", fmt.Sprintf("E[(x - %v)^2]", centre)}, scale * scale * df / (df - 2)
	},
	"poisson": func(d dice) (trial, float64) {
		rate := d.size(-3, 6)
		return trial{counts, fmt.Sprintf("n: 'poisson(%v)'", rate), "", "E[n*(n - 1)]"}, rate * rate
	},
	"geometric": func(d dice) (trial, float64) {
		rate := d.size(-9, 0)
		k := math.Floor(d.between(0, 20) / rate)
		return trial{counts, "", fmt.Sprintf("log: -%v*n", rate), fmt.Sprintf("P[n >= %v]", k)}, math.Exp(-rate * k)
	},
	"correlated half-plane": func(d dice) (trial, float64) {
		mean, sd, slope, noise := d.between(-20, 20), d.size(-3, 2), d.between(-3, 3), d.size(-4, 1)
		a, b, sigmas := d.between(-1, 1), d.between(-1, 1), d.between(-2, 8)
		edge := (a+b*slope)*mean + sigmas*math.Hypot((a+b*slope)*sd, b*noise)
		prior := fmt.Sprintf("x: 'normal(%v, %v)', z: 'normal(%v*x, %v)'", mean, sd, slope, noise)
		return trial{"x: " + d.line(mean, 40*sd) + ", z: {}", prior, "", fmt.Sprintf("P[%v*x + %v*z > %v]", a, b, edge)}, above(sigmas)
	},
	"product of correlated normals": func(d dice) (trial, float64) {
		mean, sd, slope, noise := d.between(-4, 4), d.size(-1, 1), d.between(-3, 3), d.size(-3, 0.5)
		a, b := float64(d.IntN(5)-2), float64(d.IntN(5)-2) // zeros where panels end
		prior := fmt.Sprintf("x: 'normal(%v, %v)', z: 'normal(%v*x, %v)'", mean, sd, slope, noise)
		return trial{"x: {}, z: {}", prior, "", fmt.Sprintf("E[(z - %v)*(z - %v)]", a, b)}, slope*slope*sd*sd + noise*noise + (slope*mean-a)*(slope*mean-b)
	},
	"ellipse": func(d dice) (trial, float64) {
		x, z, turn, long := d.between(0.3, 0.7), d.between(0.3, 0.7), d.between(0, math.Pi), d.size(-4, -0.6)
		short, c, s := long*d.size(-2, 0), math.Cos(turn), math.Sin(turn)
		event := fmt.Sprintf("P[((%[1]v*(x - %[3]v) + %[2]v*(z - %[4]v))/%[5]v)^2 + ((%[1]v*(z - %[4]v) - %[2]v*(x - %[3]v))/%[6]v)^2 < 1]", c, s, x, z, long, short)
		return trial{unitSquare, "", "", event}, math.Pi * long * short
	},
	"modes of an outer variable": func(d dice) (trial, float64) {
		a, gap := d.between(-5, 5), d.size(-2, 1)
		likelihood := fmt.Sprintf("data: {y: 0}\nlikelihood: y ~ normal((x - %v)*(x - %v), %v)", a, a+gap, gap*gap*d.size(-5, -1))
		return trial{"x: " + d.line(a, 50) + ", z: {}", "z: 'normal(x, 1)'", likelihood, fmt.Sprintf("E[1 + (z - %v)/%v]", a, gap)}, 1.5
	},
	"modes on a ridge": func(d dice) (trial, float64) {
		a, gap := d.between(-5, 5), d.size(-1, 1)
		likelihood := fmt.Sprintf("data: {y: 0}\nlikelihood: y ~ normal((z - %v)*(z - %v), %v)", a, a+gap, gap*gap*d.size(-4, -1))
		return trial{"x: " + d.line(a, 50) + ", z: {}", fmt.Sprintf("z: 'normal(x, %v)'", d.size(-4, 0)), likelihood, fmt.Sprintf("E[1 + (x - %v)/%v]", a, gap)}, 1.5
	},
	"swapped modes": func(d dice) (trial, float64) {
		// The sum and the product fix x and z only up to their order.
		a, gap := d.between(-5, 5), d.size(-1, 1)
		likelihood := fmt.Sprintf("data: {s: %v, p: %v}\nlikelihood:\n- s ~ normal(x + z, %v)\n- p ~ normal(x*z, %v)", 2*a+gap, a*(a+gap), gap*d.size(-5, -2), gap*gap*d.size(-5, -2))
		return trial{"x: " + d.line(a, 50) + ", z: " + d.line(a, 50), "", likelihood, "P[x > z]"}, 0.5
	},
	"blob in a mixture": func(d dice) (trial, float64) {
		weight, x, z, sx, sz := d.size(-5, 2), d.between(-4, 4), d.between(-4, 4), d.size(-5, 0), d.size(-5, 0)
		density := fmt.Sprintf("log: log(exp(-(x^2 + z^2)/2) + %v*exp(-((x - %v)/%v)^2/2 - ((z - %v)/%v)^2/2))", weight/sx/sz, x, sx, z, sz)
		return trial{"x: " + d.line(0, 20) + ", z: " + d.line(0, 20), "", density, "E[20 + x*z]"}, 20 + x*z*weight/(1+weight)
	},
	"spike under a sharp likelihood": func(d dice) (trial, float64) {
		weight, centre, sd, y, noise := d.size(-4, 0), d.between(-3, 3), d.size(-8, -1), d.between(-3, 3), d.size(-1, 0.5)
		rest := fmt.Sprintf("data: {y: %v}\nlikelihood: y ~ normal(x, %v)\nlog: log(exp(-x^2/2) + %v*exp(-((x - %v)/%v)^2/2))", y, noise, weight/sd, centre, sd)
		broad, narrow := bell(y, math.Hypot(1, noise)), weight*bell(y-centre, math.Hypot(sd, noise))
		means := broad*y/(1+noise*noise) + narrow*(centre*noise*noise+y*sd*sd)/(noise*noise+sd*sd)
		return trial{"x: " + d.line(0, 20), "", rest, "E[x + 7]"}, 7 + means/(broad+narrow)
	},
	"window": func(d dice) (trial, float64) {
		rate, from, width := d.size(-3, 3), d.between(0, 30), d.size(-6, 1)
		lo, hi := from/rate, (from+width)/rate
		return trial{positive, fmt.Sprintf("x: 'exponential(%v)'", rate), "", fmt.Sprintf("P[%v < x <= %v]", lo, hi)}, -math.Exp(-rate*lo) * math.Expm1(rate*(lo-hi))
	},
	"triangle": func(d dice) (trial, float64) {
		x, z, size, a, b := d.between(0.3, 0.6), d.between(0.3, 0.6), d.size(-5, -1), d.between(-1, 0), d.between(0.1, 1)
		event := fmt.Sprintf("P[x - %[1]v > %[3]v*(z - %[2]v) and x - %[1]v < %[4]v*(z - %[2]v) and z < %[2]v + %[5]v]", x, z, a, b, size)
		return trial{unitSquare, "", "", event}, (b - a) * size * size / 2
	},
	"count and rate": func(d dice) (trial, float64) {
		shape, rate := d.size(-0.5, 1.5), d.size(-1, 1)
		return trial{positive + ", " + counts, fmt.Sprintf("x: 'gamma(%v, %v)', n: 'poisson(x)'", shape, rate), "", "E[n*x]"}, shape * (shape + 1) / rate / rate
	},
	"sum of gammas": func(d dice) (trial, float64) {
		a, b, rate := d.size(-0.7, 2), d.size(-0.7, 2), d.size(-4, 4)
		prior := fmt.Sprintf("x: 'gamma(%v, %v)', z: 'gamma(%v, %v)'", a, rate, b, rate)
		return trial{positive + ", z: {range: [0, inf]}", prior, "", "E[x/(x + z)]"}, a / (a + b)
	},
}

func TestRandomProblems(t *testing.T) {
	for name, family := range families {
		t.Run(name, func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(*seed, uint64(len(name))))}
			for range *draws {
				c, want := family(d)
				if got := c.mean(t); !accurate(got, want) {
					t.Errorf("%+v: got %+v, want %v", c, got, want)
				}
			}
		})
	}
}
