package quadrature_test

import "math"

// above is the standard normal's upper tail.
func above(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

// bell is the normal density.
func bell(x, sd float64) float64 { return math.Exp(-x*x/(2*sd*sd)) / (sd * math.Sqrt(2*math.Pi)) }

const (
	unitSquare = "x: {range: [0, 1]}, z: {range: [0, 1]}"
	unitCube   = unitSquare + ", w: {range: [0, 1]}"
	positive   = "x: {range: [0, inf]}"
	counts     = "n: {range: [0, inf], integer: true}"
	five       = "data: {y: [-1.2, 0.3, 0.8, 2.5, 2.6]}\n"
)

// known lists means with a closed form, and some from mpmath's quad or nsum and
// from a 600×600 Gauss-Legendre grid in NumPy, as marked.
var known = []struct {
	name string
	trial
	want float64
}{
	{"six sigma", trial{"x: {range: [-100, 100]}", "x: 'normal(0, 1)'", "", "P[abs(x) >= 6]"}, 2 * above(6)},
	{"normal mean", trial{"x: {range: [-10, 10]}", "x: 'normal(0, 1)'", "data: {y: 1.5}\nlikelihood: y ~ normal(x, 1)", "E[x]"}, 0.75},
	{"whole line", trial{"x: {}", "x: 'normal(3, 2)'", "", "E[x^2]"}, 13},
	{"thirty sigma", trial{"x: {}", "x: 'normal(0, 1)'", "", "P[x > 30]"}, above(30)},
	{"zero by symmetry", trial{"x: {}", "x: 'normal(0, 1)'", "", "E[x^3]"}, 0},
	{"zero by chance", trial{positive, "x: 'gamma(3, 1)'", "", "E[x - 3]"}, 0},
	{"nearly zero", trial{"x: {}", "x: 'normal(1e-5, 1)'", "", "E[x]"}, 1e-5},
	{"impossible event", trial{"x: {}", "x: 'uniform(0, 1)'", "", "P[x > 2]"}, 0},
	{"single point", trial{"x: {}", "x: 'normal(0, 1)'", "", "P[x == 0.5]"}, 0},
	{"plateau", trial{"x: {}", "x: 'normal(1, 1)'", "", "P[max(x, 0) == 0]"}, above(1)},
	{"shortfall", trial{"x: {}", "x: 'normal(100, 20)'", "", "E[max(x - 120, 0)]"}, 20 * (bell(1, 1) - above(1))},
	{"narrow window", trial{"x: {range: [0, 1]}", "", "", "P[abs(x - 0.3) < 1e-8]"}, 2e-8},
	{"narrow tent", trial{"x: {range: [0, 1]}", "", "", "E[max(0, 1e-6 - abs(x - 0.3))]"}, 1e-12},
	{"window between steps", trial{"x: {range: [0, 1]}", "", "", "E[1 + 1e5*(tanh((x - 0.3)*1e7) - tanh((x - 0.30001)*1e7))]"}, 3},
	{"bump in the quantity", trial{"x: {range: [0, 1]}", "", "", "E[1 + 1e6*exp(-((x - 0.31)/1e-8)^2)]"}, 1 + math.SqrtPi/100},
	{"polynomial event", trial{"x: {range: [0, 1]}", "", "", "P[x - x^2 > 0.21]"}, 0.4},
	{"touching event", trial{"x: {range: [0, 3]}", "", "", "P[x^2 - 2*x + 1 > 0]"}, 1},
	{"endless edges", trial{positive, "x: 'exponential(1)'", "", "P[sin(x) > 0]"}, 1 / (1 + math.Exp(-math.Pi))},
	{"oscillation", trial{"x: {}", "x: 'normal(0, 1)'", "", "E[cos(40*x)^2]"}, 0.5},
	{"support", trial{"x: {}", "x: 'normal(0, 1)'", "constraints: {s: x >= 2}", "E[sqrt(x)^2]"}, bell(2, 1) / above(2)},
	{"removable gap", trial{"x: {range: [-1, 1]}", "", "", "E[x^3/x]"}, 1.0 / 3},
	{"overflow without mass", trial{"x: {}", "x: 'normal(0, 3)'", "", "E[(1 + 3*exp(x))/(1 + exp(x))]"}, 2},
	{"exponential moment", trial{"x: {}", "x: 'normal(0, 5)'", "", "E[exp(x)]"}, math.Exp(12.5)},

	{"size 1e11", trial{"x: {range: [1e11, 3e11]}", "x: 'normal(2e11, 1e10)'", "", "P[x > 2.3e11]"}, above(3)},
	{"size 1e11, sd 1", trial{positive, "x: 'normal(1.5e11, 1)'", "", "P[x > 1.5e11 + 2]"}, above(2)},
	{"size 1e-30", trial{positive, "x: 'gamma(3, 1e30)'", "", "E[x]"}, 3e-30},
	{"many decades", trial{"x: {range: [1e-9, 1e9]}", "", "log: -log(x)", "P[x < 1e-3]"}, 1.0 / 3},
	{"likelihood spike", trial{"x: {range: [0, 1]}", "", "data: {y: 0.7310585}\nlikelihood: y ~ normal(x, 1e-8)", "E[(x - 0.7310585)^2]"}, 1e-16},
	{"spike on a slope", trial{"x: {range: [0, 1]}", "", "log: log(x + 1e8*exp(-((x - 0.37)/1e-8)^2))", "E[x]"}, (1.0/3 + 0.37*math.SqrtPi) / (0.5 + math.SqrtPi)},
	{"low spike", trial{"x: {}", "", "log: log(exp(-x^2) + 0.01*exp(-((x - 1.3)/1e-4)^2))", "E[1 + x]"}, 1 + 1.3e-6/(1+1e-6)},
	{"narrow hole", trial{"x: {range: [0, 1]}", "", "log: log(1 - exp(-((x - 0.3)/1e-5)^2))", "E[x]"}, (0.5 - 0.3e-5*math.SqrtPi) / (1 - 1e-5*math.SqrtPi)},
	{"heavy spike (mpmath)", trial{"x: {}", "x: 'normal(0, 1)'", "data: {y: 5}\nlikelihood: y ~ cauchy(x, 1e-8)", "E[x]"}, 4.999552044622012},
	{"two sharp modes", trial{"x: {range: [-3, 10]}", "", "data: {y: 4}\nlikelihood: y ~ normal(x^2, 1e-7)", "P[x > 0]"}, 0.5},
	{"two close modes", trial{"x: {range: [-3, 10]}", "", "data: {y: 1e-6}\nlikelihood: y ~ normal(x^2, 1e-8)", "E[1 + x*1000]"}, 1},
	{"many modes", trial{"x: {range: [0, 62.83185307179586]}", "", "data: {y: 0.5}\nlikelihood: y ~ normal(cos(x), 1e-4)", "E[x]"}, 10 * math.Pi},
	{"conflict", trial{"x: {}", "x: 'normal(0, 1)'", "data: {y: 300}\nlikelihood: y ~ normal(x, 1)", "P[x > 151]"}, above(math.Sqrt2)},
	{"no failures", trial{"x: {range: [0, 1]}", "x: 'beta(1, 1)'", "data: {y: 0}\nlikelihood: y ~ binomial(1e9, x)", "E[x]"}, 1 / (1e9 + 2)},
	{"a billion counts", trial{positive, "x: 'gamma(1, 1)'", "data: {y: 1e9}\nlikelihood: y ~ poisson(x)", "E[x]"}, (1e9 + 1) / 2},
	{"widest range", trial{"x: {range: [-1e308, 1e308]}", "x: 'normal(1, 1)'", "", "E[x]"}, 1},
	{"very wide range", trial{"x: {range: [-1e300, 1e299]}", "x: 'normal(1, 1)'", "", "E[x]"}, 1},
	{"range of one point", trial{"x: {range: [2.5, 2.5]}, z: {}", "z: 'normal(x, 1)'", "", "E[z*x]"}, 6.25},
	{"kinks (mpmath)", trial{"x: {}", "x: 'normal(0, 10)'", five + "likelihood: y ~ laplace(x, 1)", "E[x]"}, 1.022426944672785},

	{"arcsine", trial{"x: {range: [0, 1]}", "x: 'beta(0.5, 0.5)'", "", "E[x^2]"}, 0.375},
	{"steep ends", trial{"x: {}", "x: 'beta(0.05, 0.1)'", "", "E[x]"}, 1.0 / 3},
	{"gamma 0.3", trial{positive, "x: 'gamma(0.3, 1)'", "", "E[x]"}, 0.3},
	{"vague gamma", trial{positive, "x: 'gamma(0.001, 0.001)'", "", "E[x]"}, 1},
	{"logarithm", trial{positive, "x: 'exponential(1)'", "", "E[log(x)]"}, -0.5772156649015329},
	{"inner singularity", trial{"x: {range: [0, 1]}", "", "", "E[1/sqrt(abs(x - 0.36))]"}, 2.8},
	{"lognormal", trial{"x: {}", "x: 'lognormal(1, 3)'", "", "E[x]"}, math.Exp(5.5)},
	{"cauchy tail", trial{"x: {}", "x: 'cauchy(0, 1)'", "", "P[x > 1e14]"}, 1e-14 / math.Pi},
	{"barely a variance", trial{"x: {}", "x: 'student(2.1, 0, 1)'", "", "E[x^2]"}, 21},

	{"die", trial{"n: {range: [1, 6], integer: true}", "", "", "P[n == 3 or n > 5]"}, 1.0 / 3},
	{"poisson", trial{counts, "n: 'poisson(4)'", "", "E[n^2]"}, 20},
	{"poisson term", trial{counts, "n: 'poisson(4)'", "", "P[n == 30]"}, math.Exp(-4) * math.Pow(4, 30) / math.Gamma(31)},
	{"wide poisson", trial{counts, "n: 'poisson(1e5)'", "", "E[(n - 1e5)^2]"}, 1e5},
	{"parity", trial{counts, "n: 'poisson(1000)'", "", "E[cos(pi*n/2)^2]"}, 0.5},
	{"a billion terms", trial{"n: {range: [1, 1e9], integer: true}", "", "", "E[n^2]"}, (1e9 + 1) * (2e9 + 1) / 6},
	{"zeta", trial{"n: {range: [1, inf], integer: true}", "", "log: -2*log(n)", "P[n <= 2]"}, 7.5 / (math.Pi * math.Pi)},
	{"all integers", trial{"n: {integer: true}", "", "log: -abs(n)", "P[n == 0]"}, math.Tanh(0.5)},
	{"equal integers", trial{"n: {range: [1, 200], integer: true}, m: {range: [1, 300], integer: true}", "", "", "P[n == m]"}, 1.0 / 300},
	{"unknown trials (mpmath)", trial{"x: {range: [0, 1]}, n: {range: [7, inf], integer: true}", "x: 'beta(2, 3)', n: 'poisson(20)'", "data: {y: 7}\nlikelihood: y ~ binomial(n, x)", "E[n]"}, 19.38585445274645},

	{"oblique edge", trial{unitSquare, "", "", "P[x + z <= 1.2]"}, 0.68},
	{"oblique support", trial{unitSquare, "", "constraints: {s: x + z <= 1}", "E[x*z]"}, 1.0 / 12},
	{"outside the support", trial{unitSquare, "", "constraints: {s: x + z <= 1}", "P[x + z > 1]"}, 0},
	{"oblique tail", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(0, 1)'", "", "P[3*x + 4*z > 40]"}, above(8)},
	{"hyperbola", trial{unitSquare, "", "", "P[x*z < 0.1]"}, 0.1 + 0.1*math.Ln10},
	{"quadrants", trial{"x: {}, z: {}", "x: 'normal(1, 1)', z: 'normal(2, 1)'", "", "P[x*z < 0]"}, above(1)*above(-2) + above(-1)*above(2)},
	{"disc", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(0, 1)'", "", "P[x^2 + z^2 > 9]"}, math.Exp(-4.5)},
	{"small disc", trial{unitSquare, "", "", "P[(x - 0.3)^2 + (z - 0.6)^2 < 1e-10]"}, math.Pi * 1e-10},
	{"small ellipse", trial{unitSquare, "", "", "P[(x + z - 0.9)^2 + 4*(x - z + 0.3)^2 < 1e-8]"}, math.Pi * 1e-8 / 4},
	{"thin lens", trial{unitSquare, "", "", "P[(x - 0.3)^2 + (z - 0.2)^2 < 0.0625 and (x - 0.599994)^2 + (z - 0.599992)^2 < 0.0625]"}, 0.0625 * (2*math.Acos(0.99998) - math.Sin(2*math.Acos(0.99998)))},
	{"discs apart", trial{unitSquare, "", "", "P[x^2 + z^2 < 0.25 and (x - 1)^2 + (z - 1)^2 < 0.25]"}, 0},
	{"small triangle", trial{unitSquare, "", "", "P[x + z > 0.9 and z - x > 0.3 and z < 0.60001]"}, 1e-10},
	{"small blob", trial{unitSquare, "", "log: log(1 + 1e12*exp(-((x - 0.3)^2 + (z - 0.6)^2)/1e-12))", "E[z]"}, (0.5 + 0.6*math.Pi) / (1 + math.Pi)},
	{"thin ridge", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(0, 1)'", "data: {y: 1}\nlikelihood: y ~ normal(x + z, 1e-6)", "P[x > z + 1]"}, above(1 / math.Sqrt2)},
	{"ridge across spikes", trial{"x: {}, z: {}", "", "log: -((x + z - 1)/1e-5)^2 + log(exp(-x^2) + 1e5*exp(-((x - 3)/1e-5)^2)) + log(exp(-z^2) + 1e5*exp(-(z/1e-5)^2))", "P[z > -1]"}, 1 - (math.Exp(-4)+math.Exp(-0.5)/math.Sqrt2*above(3))/(math.Exp(-4)+math.Exp(-1)+math.Exp(-0.5)/math.Sqrt2)},
	{"median regression, by NumPy between its kinks", trial{"a: {}, b: {}", "a: 'normal(0, 5)', b: 'normal(0, 5)'",
		"data: {t: [0, 1, 2, 3, 4, 5, 6, 7], y: [1.1, 1.3, 2.4, 2.2, 3.3, 3.4, 4.6, 4.1]}\nlikelihood: y ~ laplace(a + b*t, 0.4)", "E[b]"}, 0.49298295821013577},
	{"ridge across a window", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(x, 1e-7)'", "", "E[where(abs(z - 0.3) < 1e-5, 1e5, 1)]"}, 1 + (1e5-1)*2e-5*bell(0.3, 1)},
	{"banana", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'normal(x^2, 0.01)'", "", "E[z^2]"}, 3.0001},
	{"two sharp modes outside", trial{"x: {range: [-3, 10]}, z: {}", "z: 'normal(x, 1)'", "data: {y: 4}\nlikelihood: y ~ normal(x^2, 1e-6)", "E[z + 1]"}, 1},
	{"funnel (mpmath)", trial{positive + ", z: {}", "x: 'exponential(1)', z: 'normal(1, x)'", "data: {y: 2}\nlikelihood: y ~ normal(z, 1)", "E[z]"}, 1.32501626657473},
	{"mean and sd", trial{"x: {}, z: {range: [0, inf]}", "", five + "likelihood: y ~ normal(x, z)", "E[z^2]"}, 10.18},
	{"flat regression", trial{"x: {}, z: {}", "", "data: {y: [1, 3, 2], t: [1000, 1001, 1002]}\nlikelihood: y ~ normal(x + z*t, 1)", "E[z^2]"}, 0.75},
	{"logistic regression (NumPy)", trial{"x: {}, z: {}", "x: 'normal(0, 5)', z: 'normal(0, 5)'", "data: {y: [0, 0, 1, 0, 1, 1], t: [-2, -1, 0, 1, 2, 3]}\nlikelihood: y ~ bernoulli(logistic(x + z*t))", "E[z]"}, 2.0129125363035056},
	{"student (NumPy)", trial{"x: {range: [-25, 25]}, z: {range: [0, 20]}", "x: 'normal(0, 10)', z: 'exponential(1)'", five + "likelihood: y ~ student(4, x, z)", "E[x]"}, 1.0414251185244463},
	{"decay (NumPy)", trial{positive + ", z: {range: [0, inf]}", "x: 'exponential(0.1)', z: 'exponential(1)'", "data: {y: [6.1, 3.6, 2.3, 1.3], t: [1, 2, 3, 4]}\nlikelihood: y ~ normal(x*exp(-z*t), 0.1)", "E[z]"}, 0.5059615948616022},
	{"kinks and a scale (mpmath)", trial{"x: {}, z: {range: [0, inf]}", "x: 'normal(0, 10)'", five + "likelihood: y ~ laplace(x, z)", "E[x]"}, 1.029544127680371},
	{"beta rows (NumPy)", trial{positive + ", z: {range: [0, inf]}", "x: 'exponential(0.1)', z: 'exponential(0.1)'", "data: {y: [0.1, 0.3, 0.2, 0.5]}\nlikelihood: y ~ beta(x, z)", "E[x/(x + z)]"}, 0.28393653258323737},
	{"singular pair", trial{positive + ", z: {range: [0, inf]}", "x: 'gamma(0.5, 1)', z: 'gamma(0.5, 1)'", "", "P[x + z > 2]"}, math.Exp(-2)},
	{"cauchy pair", trial{"x: {}, z: {}", "x: 'cauchy(0, 1)', z: 'cauchy(0, 1)'", "", "P[x + z > 2]"}, 0.25},

	{"simplex", trial{unitCube, "", "constraints: {s: x + z + w <= 1}", "E[x*z*w]"}, 1.0 / 120},
	{"ball", trial{unitCube, "", "", "P[x^2 + z^2 + w^2 < 1]"}, math.Pi / 6},
	{"small ball", trial{unitCube, "", "", "P[(x - 0.3)^2 + (z - 0.6)^2 + (w - 0.8)^2 < 1e-6]"}, 4 * math.Pi / 3 * 1e-9},
	{"correlated chain", trial{"x: {}, z: {}, w: {}", "x: 'normal(1, 1)', z: 'normal(x, 0.01)', w: 'normal(z, 0.01)'", "", "E[w*x]"}, 2},
	{"plane in three", trial{"x: {}, z: {}, w: {}", "x: 'normal(0, 1)', z: 'normal(0, 1)', w: 'normal(0, 1)'", "", "P[x + 2*z + 2*w > 15]"}, above(5)},
	// The posterior mean is the ridge estimate, whatever the prior of the scale.
	{"regression in three", trial{"x: {}, z: {}, w: {range: [0, inf]}", "x: 'normal(0, 2*w)', z: 'normal(0, 2*w)', w: 'exponential(1)'", "data: {y: [1, 3, 2, 5, 4, 6, 9, 7], t: [0, 1, 2, 3, 4, 5, 6, 7]}\nlikelihood: y ~ normal(x + z*t, w)", "E[z]"}, (8.25*171 - 28*37) / (8.25*140.25 - 28*28)},
	{"six independent", trial{unitCube + ", a: {}, b: {}, c: {}", "a: 'normal(1, 1)', b: 'normal(a, 1)', c: 'gamma(2, 1)'", "", "E[1 + x*z + w^2 + a*b - c]"}, 1 + 0.25 + 1.0/3},
}

// refused lists means that have no value, each with a phrase of the reason.
var refused = []struct {
	name string
	trial
	reason string
}{
	{"cauchy mean", trial{"x: {}", "x: 'cauchy(0, 1)'", "", "E[x]"}, "does not exist"},
	{"student variance", trial{"x: {}", "x: 'student(2, 0, 1)'", "", "E[x^2]"}, "does not exist"},
	{"a trace of cauchy", trial{"x: {}", "", "log: log(exp(-x^2) + 1e-30/(1 + x^2))", "E[1 + x]"}, "does not exist"},
	{"cauchy inside", trial{"x: {}, z: {}", "x: 'normal(0, 1)', z: 'cauchy(x, 1)'", "", "E[z]"}, "does not exist"},
	{"harmonic", trial{"n: {range: [1, inf], integer: true}", "", "log: -2*log(n)", "E[n]"}, "does not exist"},
	{"pole at an end", trial{positive, "x: 'exponential(1)'", "", "E[1/x]"}, "does not exist"},
	{"pole inside", trial{"x: {}", "x: 'normal(1, 1)'", "", "E[1/(x - 0.3)]"}, "pole"},
	{"infinite term", trial{counts, "n: 'poisson(3)'", "", "E[1/n]"}, "infinite"},
	{"overflow", trial{positive, "x: 'exponential(0.5)'", "", "E[1 + exp(x)]"}, "infinite"},
	{"faint overflow", trial{"x: {}", "x: 'normal(0, 1)'", "", "E[exp(1e-6*x^4)]"}, "infinite"},
	{"noisy density", trial{positive, "x: 'gamma(1, 1)'", "data: {y: 1e9}\nlikelihood: y ~ poisson(x)", "P[x > 5e8]"}, "rounding"},
	{"flat", trial{"x: {}", "", "", "P[x > 0]"}, "improper"},
	{"flat bystander", trial{"x: {}, z: {}", "x: 'normal(0, 1)'", "", "P[x > 0]"}, "improper"},
	{"flat ridge", trial{"x: {}, z: {}", "", "data: {y: 1}\nlikelihood: y ~ normal(x + z, 1)", "P[x > 0]"}, "improper"},
	{"improper at zero", trial{positive, "", "data: {y: 9}\nlikelihood: y ~ normal(x, 1)\nlog: -log(x)", "E[x]"}, "improper"},
	{"no mass", trial{"x: {}", "x: 'uniform(0, 1)'", "constraints: {s: x > 2}", "E[x]"}, "no mass"},
	{"below the grain", trial{"x: {range: [0, 1]}", "", "data: {y: 0.7}\nlikelihood: y ~ normal(x, 1e-20)", "P[x > 0.7]"}, "narrow"},
	{"cancellation", trial{"x: {}", "x: 'normal(1e-11, 1)'", "", "E[x]"}, "cancel"},
	{"four at once", trial{unitCube + ", a: {range: [0, 1]}", "", "", "P[x + z + w + a < 1]"}, "4 unknowns"},
}
