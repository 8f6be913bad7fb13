package quadrature

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/interval/elementary"
)

const (
	// mostDimensions is the number of unknowns that one integral may span, apart
	// from integers with few values.
	mostDimensions = 3
	// fewTerms is the length of a sum that is added up term by term.
	fewTerms = points
	// Endless ranges are followed out to farthest, and a singular end at 0 in to
	// its inverse. What lies beyond is taken to follow a power law.
	farthest = 1e50
)

// The outputs of the integrand's tape.
const (
	densityOutput = iota
	weightOutput
)

// box holds a side for each variable of the graph.
type box = []interval.Interval

// integral is ∫ weight·exp(logDensity) over some variables, one inside another.
type integral struct {
	*meter
	graph  *formula.Graph
	levels []*level // outermost first

	integrand *program
	blamed    [2]formula.Node // whom to name if an output is undefined
	bends     *program
	watched   []formula.Bend // the outputs of bends

	// at holds the point that the outer levels have reached. box holds the same
	// for intervals, and the whole sides of the variables further in.
	at  []float64
	box []interval.Interval
	// crest is that of the last inner integral.
	crest []interval.Interval

	// summit is the logarithm of the integrand at the highest point of the largest
	// innermost line so far, and largest that of the line.
	summit, largest float64

	columns, outputs [][]float64
	scratch          []interval.Interval
	doubts           []doubt
	lastNaN          *formula.UndefinedError
}

// level is one variable of an integral.
type level struct {
	depth, variable int
	side            interval.Interval // its range, cut off if endless
	inside          interval.Interval // the same, short of ends where the integrand may be infinite
	openLo, openHi  bool              // whether that end was cut off
	// integer is set if it is summed over: a range of one point is a sum of one term.
	integer bool
	finest  float64 // the least distance that is told from zero

	// switches depend on this variable and none further in. deeper is set if
	// some that lie further in depend on it too.
	switches []*crossing
	deeper   bool
	// followed are the switches whose corners the levels outside look for: all but slight
	// ones that are many. innerSwitches are those of the levels further in, unless they are too many.
	followed, innerSwitches []*crossing
	// curved is set if it is deeper, and one of those is not affine.
	curved bool
	// concave is set if its integrand has a single peak, with tails that fall ever faster.
	concave bool
	// moving is set if its edges may differ from one line to the next.
	moving bool

	layout layout
	panels []*panel // the line in hand, and beyond its length some to reuse
}

// integrate returns the integral of weight times the factors' densities. The
// weight is part of the quantity q.
func (s *solver) integrate(factors []*factor, weight, q formula.Node, tolerance float64) (estimate, error) {
	g := s.Graph
	var variables formula.VariableSet
	logDensity, support := g.Const(0), g.Const(1)
	for _, f := range factors {
		variables |= f.variables
		logDensity = g.Add(logDensity, f.terms[0])
		for _, event := range f.support {
			support = g.And(support, event)
		}
	}
	if exponent, ok := g.Argument(formula.Exp, weight); ok && g.Total(exponent) { // spare it from overflow
		logDensity, weight = g.Add(logDensity, exponent), g.Const(1)
	}
	logDensity = g.Where(support, logDensity, g.Const(nothing))

	s.stop = nil
	in := &integral{meter: &s.meter, graph: g, summit: nothing, largest: nothing, blamed: [2]formula.Node{s.LogDensity, q}}
	in.integrand = in.compile(logDensity, weight)
	if err := in.arrange(variables, s.outermost); err != nil {
		return zero, err
	}
	in.findSwitches(logDensity, weight)
	in.findBends(logDensity, weight)
	in.findConcave(logDensity, weight)

	in.crest = slices.Clone(in.box)

	s.outer = in.levels[0]
	total := in.along(s.outer, tolerance, nothing)
	if total.size > nothing { // a large logarithm has few digits left for its fraction
		total = total.plus(estimate{size: nothing, error: total.size + elementary.Log(0x1p-53*math.Abs(total.size)), flaw: noisy})
	}
	switch {
	case in.stop != nil:
		return zero, in.stop
	case in.lastNaN != nil && (total.size == nothing || total.flaw == undefined && !total.within(Accuracy/2)):
		return zero, in.lastNaN
	case total.size == nothing && !s.trusting && slices.ContainsFunc(in.levels, func(l *level) bool { return l.curved }):
		// A region with curved edges can be too small to find: zero needs a proof.
		in.box[in.levels[0].variable] = in.levels[0].side
		if len(in.coverIntegrand(in.levels[0])) > 0 {
			return zero, cmp.Or[error](in.stop, refusal("an event holds nowhere or on a region too small to find"))
		}
	}
	return total, nil
}

// arrange makes the levels. Integers go outermost: a sum over them would make a
// staircase of every edge for the levels outside it. Next come positive
// variables, which are often scales: with those fixed the rest tend to be bells.
func (in *integral) arrange(variables, outermost formula.VariableSet) error {
	g := in.graph
	for i := range g.Domain() {
		side := g.Range(g.Var(i))
		in.at = append(in.at, max(side.Lo, min(0, side.Hi)))
		in.box = append(in.box, interval.Point(in.at[i]))
		in.columns = append(in.columns, make([]float64, points))
	}
	in.outputs = [][]float64{make([]float64, points), make([]float64, points)}

	rank := func(i int) int {
		switch v := g.Domain()[i]; {
		case outermost&(1<<i) != 0:
			return -1
		case v.Integer || v.Range.IsPoint():
			return 0
		case v.Range.Lo >= 0:
			return 1
		}
		return 2
	}
	order := members(variables)
	slices.SortStableFunc(order, func(i, j int) int { return rank(i) - rank(j) })
	// A number may be a length or its inverse, unless its square would underflow.
	numbers := in.integrand.tape.Magnitudes()
	dimensions, shortest := 0, max(1e-130, min(numbers.Lo, 1/numbers.Hi))
	for depth, i := range order {
		l := newLevel(depth, i, g.Range(g.Var(i)), g.Domain()[i].Integer, shortest)
		if !l.integer || l.side.Width() >= fewTerms {
			dimensions++
		}
		in.levels, in.box[i] = append(in.levels, l), l.inside
	}
	if dimensions > mostDimensions {
		return refusal(fmt.Sprintf("it needs an integral over %d unknowns at once, and quadrature serves up to %d", dimensions, mostDimensions))
	}
	return nil
}

// newLevel returns a level that can tell a length as short as shortest from 0.
func newLevel(depth, variable int, side interval.Interval, integer bool, shortest float64) *level {
	l := &level{depth: depth, variable: variable, side: side, integer: integer || side.IsPoint()}
	const room, largest = 1e20, math.MaxFloat64 / 4
	l.openLo, l.openHi = side.Lo < -largest, side.Hi > largest
	// Inner levels reach further, so that a ridge does not leave their range first.
	far := farthest * math.Pow10(5*min(depth, mostDimensions))
	if l.openLo {
		l.side.Lo = max(-largest, min(-far, side.Hi*room))
	}
	if l.openHi {
		l.side.Hi = min(largest, max(far, side.Lo*room))
	}
	l.finest = max(0x1p-1000, min(1/farthest, l.side.Width()/room, shortest/room))
	if l.inside = l.side; !l.integer {
		l.inside.Lo = min(l.side.Mid(), end{x: l.side.Lo, kind: boundary}.inside(1, l.finest))
		l.inside.Hi = max(l.side.Mid(), end{x: l.side.Hi, kind: boundary}.inside(-1, l.finest))
	}
	return l
}

// inner returns the level inside l, or nil.
func (in *integral) inner(l *level) *level {
	if l.depth+1 < len(in.levels) {
		return in.levels[l.depth+1]
	}
	return nil
}

// fix sets l's variable, for the levels inside it.
func (in *integral) fix(l *level, x float64) {
	in.at[l.variable], in.box[l.variable] = x, interval.Point(x)
}

// evaluate fills in the integrand of the innermost level at xs.
func (in *integral) evaluate(l *level, xs []float64, samples []estimate) {
	const overhead = 40
	for _, outer := range in.levels[:l.depth] {
		for i := range xs {
			in.columns[outer.variable][i] = in.at[outer.variable]
		}
	}
	copy(in.columns[l.variable], xs)
	logDensity, weight := in.outputs[densityOutput][:len(xs)], in.outputs[weightOutput][:len(xs)]
	in.outputs[densityOutput], in.outputs[weightOutput] = logDensity, weight
	in.integrand.values.Batch(in.columns, in.outputs)
	in.charge(len(xs), in.integrand.cost+overhead)
	for i := range xs {
		if samples[i] = sample(logDensity[i], weight[i]); samples[i].flaw != sound {
			samples[i] = in.retry(l, xs, i)
		} else if in.highest == nil || logDensity[i] > in.height {
			in.highest, in.height = append(in.highest[:0], in.at...), logDensity[i]
			in.highest[l.variable] = xs[i]
		}
	}
}

// sample returns weight·exp(logDensity). An infinite one is given the greatest
// finite weight, all of which is error.
func sample(logDensity, weight float64) estimate {
	switch {
	case logDensity == nothing:
		return zero
	case math.IsNaN(logDensity) || math.IsNaN(weight):
		return estimate{size: nothing, error: nothing, flaw: undefined}
	case weight == 0:
		return zero
	case math.IsInf(logDensity, 1) || math.IsInf(weight, 0):
		size := min(logDensity, farthest) + elementary.Log(math.MaxFloat64)
		return estimate{size, math.Copysign(1, weight), size, infinite}
	}
	return estimate{size: logDensity + elementary.Log(math.Abs(weight)), share: math.Copysign(1, weight), error: nothing}
}

// retry looks again at xs[i], where the integrand is not finite. A single point
// has no mass, so it moves aside a little. A NaN that remains is the caller's
// error if it is more than an accident of overflow.
func (in *integral) retry(l *level, xs []float64, i int) estimate {
	x := xs[i]
	if !l.integer && len(xs) > 1 {
		x += (xs[max(i-1, 1-i)] - x) * 0x1p-20
	}
	in.at[l.variable] = x
	outputs := in.integrand.values.At(in.at)
	in.charge(1, 4*in.integrand.cost)
	again := sample(outputs[densityOutput], outputs[weightOutput])
	if again.flaw != undefined {
		return again
	}
	culprit := weightOutput
	if math.IsNaN(outputs[densityOutput]) {
		culprit = densityOutput
	}
	at := slices.Clone(in.at)
	for _, each := range in.levels {
		if in.graph.Domain()[each.variable].Integer { // long sums are sampled between their terms
			at[each.variable] = math.Round(at[each.variable])
		}
	}
	in.lastNaN = &formula.UndefinedError{Node: in.blamed[culprit], Variables: in.graph.Domain(), At: at}
	in.charge(1, plainCost*in.integrand.cost)
	if in.stop == nil && in.integrand.plain.Undefined(at, culprit) {
		in.stop = in.lastNaN
	}
	return again
}

// The cost of an enclosure and of a Taylor model, as multiples of a value's.
const (
	plainCost = 12
	modelCost = 60
)

// program is a tape with its evaluators, which charge the meter.
type program struct {
	meter    *meter
	tape     *formula.Tape
	cost     int
	values   *formula.Evaluator
	plain    *formula.Encloser
	modeller *formula.Modeller
}

func (in *integral) compile(outputs ...formula.Node) *program {
	in.spend(int64(8 * in.graph.Len()))
	t := in.graph.Tape(outputs...)
	return &program{meter: in.meter, tape: t, cost: t.Effort(), values: t.Evaluator(), plain: t.Encloser()}
}

// enclose bounds the outputs over a box, which has no assumptions to break.
func (p *program) enclose(sides []interval.Interval) *formula.Encloser {
	p.meter.charge(1, plainCost*p.cost)
	p.plain.Enclose(formula.Box{Sides: sides})
	return p.plain
}

// model is enclose with Taylor models: dearer, and tighter on small boxes.
func (p *program) model(sides []interval.Interval) *formula.Modeller {
	if p.modeller == nil {
		p.modeller = p.tape.Modeller()
	}
	p.meter.charge(1, modelCost*p.cost*(2+len(sides))/3)
	p.modeller.Model(formula.Box{Sides: sides})
	return p.modeller
}
