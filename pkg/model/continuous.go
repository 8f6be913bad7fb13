package model

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

var logRootTwoPi = math.Log(2*math.Pi) / 2

func normal(d *density, s sample, args []formula.Node) {
	if s.values == nil {
		d.addSquares(args[1], 1, d.square(d.g.Sub(s.unknown, args[0])))
		return
	}
	d.addSquares(args[1], s.size(), d.squaresAbout(points(s.values), args[0]))
}

func lognormal(d *density, s sample, args []formula.Node) {
	d.normalise(d.g.Neg(s.logs()))
	if s.values == nil {
		normal(d, sample{c: s.c, unknown: s.logs()}, args)
		return
	}
	d.addSquares(args[1], s.size(), d.squaresAbout(logsOf(s.values), args[0]))
}

// addSquares adds normal rows with one sd, given the sum of their squared residuals.
func (d *density) addSquares(sd formula.Node, rows float64, squares formula.Node) {
	d.normaliser -= rows * logRootTwoPi
	d.addScaled(sd, 2, rows, d.scale(0.5, squares))
}

func (d *density) square(x formula.Node) formula.Node { return d.g.Mul(x, x) }

func laplace(d *density, s sample, args []formula.Node) {
	d.normaliser -= s.size() * math.Ln2
	d.addScaled(args[1], 1, s.size(), s.each(func(y formula.Node) formula.Node {
		return d.g.Apply(formula.Abs, d.g.Sub(y, args[0]))
	}))
}

func cauchy(d *density, s sample, args []formula.Node) {
	student(d, s, []formula.Node{d.g.Const(1), args[0], args[1]})
}

func student(d *density, s sample, args []formula.Node) {
	g, df, centre, scale, n := d.g, args[0], args[1], args[2], s.size()
	half := d.scale(0.5, g.Add(df, g.Const(1)))
	// Γ(df/2) is written as Γ(df/2 + 1)/(df/2), which leaves no Inf - Inf at df = 0.
	d.normaliser -= n * (math.Ln2 + math.Log(math.Pi)/2)
	constant := d.sum(g.Apply(formula.Lgamma, half), g.Neg(g.Apply(formula.Lgamma, g.Add(half, g.Const(0.5)))), d.scale(0.5, d.log(df)))
	// With many degrees of freedom those terms cancel, and so do those of the second form below.
	const many = 1000
	mayBeMany := g.Range(df).Hi > many && (d.arrays != nil || !d.varies(df))
	if mayBeMany {
		series := d.sum(g.Const(math.Ln2/2), g.Div(g.Const(-0.25), df), d.scale(1.0/24, g.Pow(df, g.Const(-3))))
		constant = g.Where(g.Compare(formula.Greater, df, g.Const(many)), series, constant)
	}
	d.normalise(d.scale(n, constant))
	if g.Range(scale).Lo > 0 || mayBeMany && d.arrays != nil {
		spread := g.Mul(df, d.square(scale))
		tails := s.each(func(y formula.Node) formula.Node {
			return g.Apply(formula.Log1p, g.Div(d.square(g.Sub(y, centre)), spread))
		})
		d.normalise(d.scale(-n, d.log(scale)))
		d.add(d.positive(df, d.positive(scale, g.Neg(g.Mul(half, tails)))))
		return
	}
	// The same with the scale taken out of the tails, so that they stay finite at scale 0.
	tails := s.each(func(y formula.Node) formula.Node {
		return g.Apply(formula.Log, g.Add(d.square(scale), g.Div(d.square(g.Sub(y, centre)), df)))
	})
	term := g.Sub(g.Mul(d.scale(n, df), d.log(scale)), g.Mul(half, tails))
	if values, counts := s.distinct(); len(values) > 1 {
		// The centre is within half of the least gap of one value at most. Those
		// rows' tails are at least log(scale²), and the others' log((gap/2)²/df).
		gap := math.Inf(1)
		for i := range values[1:] {
			gap = min(gap, interval.Point(values[i+1]).Shift(-values[i]).Scale(0.5).Lo)
		}
		near := slices.Max(counts)
		far := g.Apply(formula.Log, g.Div(d.square(g.Const(gap)), df))
		slope := g.Sub(d.scale(n-near, df), g.Const(near))
		term = g.Cap(term, g.Sub(g.Mul(slope, d.log(scale)), g.Mul(d.scale(n-near, half), far)))
	}
	d.add(d.positive(df, d.positive(scale, term)))
}

func uniform(d *density, s sample, args []formula.Node) {
	g, low, high := d.g, args[0], args[1]
	d.guard(g.Compare(formula.LessOrEqual, low, high), "the low of uniform is above its high")
	least, greatest := s.ends()
	inside := g.And(g.Compare(formula.LessOrEqual, low, least), g.Compare(formula.LessOrEqual, greatest, high))
	inside = g.And(inside, g.Compare(formula.Less, low, high))
	d.add(d.only(inside, d.scale(-s.size(), d.log(g.Sub(high, low)))))
}

func beta(d *density, s sample, args []formula.Node) {
	g, a, b, one := d.g, args[0], args[1], d.g.Const(1)
	logGammas := func(shift formula.Node) formula.Node {
		lgamma := func(x formula.Node) formula.Node { return g.Apply(formula.Lgamma, g.Add(x, shift)) }
		return g.Sub(g.Sub(lgamma(g.Add(a, b)), lgamma(a)), lgamma(b))
	}
	constant := logGammas(g.Const(0))
	if g.Range(a).Lo <= 0 && g.Range(b).Lo <= 0 {
		// 1/B(a, b) is ab/(a+b) times the same ratio with each argument raised by 1.
		constant = g.Cap(constant, g.Add(logGammas(one), d.log(a)))
	}
	n, terms := g.Add(a, b), []formula.Node{d.times(g.Sub(a, one), s.logs()), d.times(g.Sub(b, one), s.logComplements())}
	d.orCentred(s, n, d.scale(s.size(), constant), terms, func(y formula.Node) formula.Node {
		return g.Add(d.logBinomial(a, b, n, y), d.sum(d.log(a), d.log(g.Div(b, n)), g.Neg(s.logs()), g.Neg(s.logComplements())))
	})
}

func gamma(d *density, s sample, args []formula.Node) {
	g, shape, rate := d.g, args[0], args[1]
	terms := []formula.Node{d.times(g.Sub(shape, g.Const(1)), s.logs()), d.decay(d.scale(s.size(), shape), s.total(), rate, d.log(rate))}
	d.orCentred(s, shape, d.scale(-s.size(), g.Apply(formula.Lgamma, shape)), terms, func(y formula.Node) formula.Node {
		return g.Add(d.logPoisson(shape, g.Mul(rate, y)), g.Sub(d.log(shape), s.logs()))
	})
}

func exponential(d *density, s sample, args []formula.Node) {
	d.add(d.decay(d.g.Const(s.size()), s.total(), args[0], d.log(args[0])))
}

// weibull adds, for each row, log(shape/y) + z - exp(z) with z = shape*log(y/scale).
func weibull(d *density, s sample, args []formula.Node) {
	g, shape, scale, n := d.g, args[0], args[1], s.size()
	hazard := d.weibullHazard(s, shape, scale)
	term := g.Sub(d.scale(n, g.Mul(shape, g.Sub(g.Div(s.logs(), g.Const(n)), d.log(scale)))), hazard)
	if g.Range(scale).Lo <= 0 {
		// z - exp(z)/2 is below 0. Where the shape reaches 0 as well, z may be
		// anything, but z - exp(z) is never above -1.
		term = d.positive(shape, g.Cap(g.Cap(term, d.scale(-0.5, hazard)), g.Const(-n)))
	}
	d.normalise(g.Neg(s.logs()))
	d.normalise(d.scale(n, d.log(shape)))
	d.add(term)
}

// weibullHazard returns the sum of (y/scale)^shape.
func (d *density) weibullHazard(s sample, shape, scale formula.Node) formula.Node {
	g := d.g
	at := func(y formula.Node) formula.Node {
		return g.Apply(formula.Exp, g.Mul(shape, g.Sub(d.log(y), d.log(scale))))
	}
	if _, fixed := g.Constant(shape); !fixed || s.values == nil {
		return s.each(at)
	}
	// Powers of y over its greatest value cannot overflow.
	greatest, power := slices.Max(s.values), g.Range(shape)
	relative := s.sum(nil, func(y interval.Interval) interval.Interval { return y.Div(interval.Point(greatest)).Pow(power) })
	return g.Mul(relative, at(g.Const(greatest)))
}
