package marginal

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/marginal/internal/spectral"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// A system is the Gaussian laws of the data and of the field, and the part that each
// hyperparameter plays in them.
//
// Those that scale all the noise, scale all the prior, or move a mean in a straight line leave the
// factorisation as it is. Any other is an axis, along which results are interpolated.
type system struct {
	*Study
	noise, prior side
	// graph has a variable for each scalar of the rest.
	graph *formula.Graph
	// shifts lists the blocks that move a mean, and axes the scalars of the others.
	shifts []int
	axes   []axis
}

// A side is the lines of the likelihood, or the priors. Their covariances are all
// proportional to scale^power.
type side struct {
	laws  []gaussian
	scale formula.Node
	power float64
}

// A gaussian is one normal law. Its spread is an sd, a variance or a precision, as power says.
type gaussian struct {
	*model.Law
	entry        study.Entry
	observed     []float64
	mean, spread *model.Expr
	power        float64
	// unit is the spread where the side's scale is 1, if the side has one.
	unit []float64
}

type axis struct {
	// index is the scalar's in x, and scalar that among the rest.
	index, scalar int
	study.Unknown
}

// newGaussian takes a law that package linear has recognised.
func newGaussian(law *model.Law, entry study.Entry) gaussian {
	g := gaussian{Law: law, entry: entry, mean: law.Mean, spread: law.Args[0], power: 2}
	switch law.Family {
	case "normal":
		g.mean, g.spread = law.Args[0], law.Args[1]
	case "mvnormal":
		g.spread, g.power = law.Args[1], 1
	case "gmrf":
		g.power = -1
	}
	return g
}

// recognise sets the study's linear model, or says why it has none.
func (s *Study) recognise() (err error) {
	s.linear, err = linear.Conditional(s.joint, s.field)
	if obstacle, ok := errors.AsType[*study.Error](err); ok {
		return s.refuse(obstacle.Place, obstacle.Cause)
	}
	return err
}

func (s *Study) refuse(place study.Place, cause string) error {
	return place.Errorf("bounds cannot integrate out %s: %s", s.fieldName(), cause).
		Fix("they need a linear model, normal noise whose sd is a number or an unknown, and a Gaussian prior with no range; posterior can sample any study")
}

// newSystem returns the study's system, with one more line if a candidate is given.
func (s *Study) newSystem(candidate *model.Statistic) (*system, error) {
	y := &system{Study: s}
	var variables []formula.Variable
	for _, u := range s.Rest.Scalars() {
		variables = append(variables, formula.Variable{Name: u.Name, Range: interval.Interval{Lo: u.Low, Hi: u.High}})
	}
	y.graph = formula.NewGraph(variables)
	for _, index := range s.field {
		b := &s.joint.Blocks[index]
		if slices.ContainsFunc(b.Prior.Parents, func(parent int) bool { return slices.Contains(s.field, parent) }) {
			return nil, b.Prior.Entry.Place.Errorf("bounds cannot integrate out %s, because its prior depends on another vector", b.Name).
				Fix("give it a prior of its own, and add the other vector to it in the likelihood")
		}
		y.prior.laws = append(y.prior.laws, newGaussian(&b.Prior.Law, b.Prior.Entry))
	}
	observe := func(law *model.Law, entry study.Entry, observed []float64) {
		g := newGaussian(law, entry)
		g.observed = observed
		y.noise.laws = append(y.noise.laws, g)
	}
	for _, i := range s.linear.Lines {
		line := &s.joint.Lines[i]
		observe(&line.Law, line.Entry, line.Observed)
	}
	if candidate != nil {
		observe(candidate.Observation, candidate.Entry, make([]float64, candidate.Observation.Len))
	}
	return y, y.assignParts()
}

// assignParts finds the scales, the shifts and the axes.
func (y *system) assignParts() error {
	shapes := slices.Concat(y.findScale(&y.noise), y.findScale(&y.prior))
	laws := slices.Concat(y.noise.laws, y.prior.laws)
	for _, g := range laws {
		if shapes = append(shapes, g.mean.Slopes(y.field)...); g.Family == "matern" {
			shapes = slices.Concat(shapes, g.Args[1].Blocks(), g.Args[2].Blocks())
		}
	}
	for _, b := range y.hyper {
		moves := func(g gaussian) bool { return g.mean.DependsOn(b) }
		bends := func(g gaussian) bool { return !g.mean.Affine(append(slices.Clip(y.shifts), b)) }
		switch {
		case slices.Contains(shapes, b) || !slices.ContainsFunc(laws, moves):
		case slices.ContainsFunc(laws, bends):
			shapes = append(shapes, b)
		default:
			y.shifts = append(y.shifts, b)
		}
	}
	for _, a := range y.scalarsOf(shapes) {
		if y.axes = append(y.axes, a); math.IsInf(a.High-a.Low, 0) {
			return a.Place.Errorf("each value of %s needs a factorisation of its own, and its range has no end", a.Name).Fix("give it a finite range")
		}
		if len(y.axes) > spectral.MostAxes {
			return a.Place.Errorf("%s is one of more than %d hyperparameters that each change the factorisation", a.Name, spectral.MostAxes).
				Fix("fix some of them, or let one sd scale all the noise and one parameter all the prior")
		}
	}
	for _, end := range []float64{-1, 1} { // a length of 0, say
		if _, _, err := y.covariances(y.joint.Evaluator(), y.point(slices.Repeat([]float64{end}, len(y.axes)))); err != nil {
			return err
		}
	}
	return nil
}

// scalarsOf returns the scalars of some hyperparameters, in the study's order.
func (s *Study) scalarsOf(blocks []int) (scalars []axis) {
	first := 0
	for _, index := range s.hyper {
		b := &s.joint.Blocks[index]
		if slices.Contains(blocks, index) {
			for i, u := range b.Scalars() {
				scalars = append(scalars, axis{b.Offset + i, first + i, u})
			}
		}
		first += b.Len
	}
	return scalars
}

// findScale gives a side the scale that its laws share or, if they share none, returns the blocks
// that their spreads depend on.
func (y *system) findScale(d *side) (shapes []int) {
	g, shared := y.graph, true
	d.scale, d.power = g.Const(1), 1
	units := make([][]float64, len(d.laws))
	var scale formula.Node
	for i, law := range d.laws {
		var own formula.Node
		own, units[i] = y.scaleOf(law.spread)
		shared = shared && units[i] != nil && (i == 0 || own == scale && law.power == d.laws[0].power)
		scale, shapes = own, append(shapes, law.spread.Blocks()...)
	}
	if !shared || shapes == nil {
		return shapes
	}
	d.scale, d.power = scale, d.laws[0].power
	for i := range d.laws {
		d.laws[i].unit = units[i]
	}
	return nil
}

// scaleOf writes a spread as a node times positive numbers, which are nil if it has no such form.
func (y *system) scaleOf(spread *model.Expr) (formula.Node, []float64) {
	_, weights, factored := spread.Factor()
	o, ok := y.outline(spread)
	if !factored || !ok {
		return 0, nil
	}
	g, factor := y.graph, 1.0
	first := g.Copy(o.Graph, o.offsets(g, variablesOf(g), 0), o.Node)[0]
	if constant, terms := g.Linear(first); constant.Bounds.Mag() == 0 && len(terms) == 1 {
		first, factor = terms[0].Node, terms[0].Coef
	}
	unit := []float64{factor}
	if weights != nil {
		unit = floats.ScaleTo(make([]float64, len(weights)), factor/weights[0], weights)
	}
	if !(floats.Min(unit) > 0) || floats.HasNaN(unit) {
		return 0, nil
	}
	return first, unit
}

func variablesOf(g *formula.Graph) []formula.Node {
	nodes := make([]formula.Node, len(g.Domain()))
	for i := range nodes {
		nodes[i] = g.Var(i)
	}
	return nodes
}

// point returns an x with the axes at a place in their cube, and all else at 0.
func (y *system) point(place []float64) []float64 {
	x := make([]float64, y.joint.Dim)
	for i, a := range y.axes {
		share := (1 + place[i]) / 2
		if x[a.index] = a.Low*(1-share) + a.High*share; a.Low > 0 {
			x[a.index] = a.Low * math.Pow(a.High/a.Low, share)
		}
	}
	return x
}

// place is the inverse of [system.point] along one axis.
func (a axis) place(g *formula.Graph, value formula.Node) formula.Node {
	low, high := a.Low, a.High
	if low > 0 {
		value, low, high = g.Apply(formula.Log, value), math.Log(low), math.Log(high)
	}
	if low == high {
		return g.Const(0)
	}
	return g.Div(g.Sub(value, g.Const(low/2+high/2)), g.Const(high/2-low/2))
}

// covariances returns the blocks of the noise and of the prior, each where its scale is 1.
func (y *system) covariances(v *model.Evaluator, x []float64) (noise, prior []spectral.Block, _ error) {
	var blocks []spectral.Block
	for _, law := range slices.Concat(y.noise.laws, y.prior.laws) {
		block, err := law.covariance(v, x)
		if err != nil {
			return nil, nil, law.entry.Place.Errorf("%s%v", y.describe(x), err).Fix("keep the ranges of its parameters above 0")
		}
		blocks = append(blocks, block)
	}
	return blocks[:len(y.noise.laws)], blocks[len(y.noise.laws):], nil
}

// describe says where on the axes a fault is.
func (y *system) describe(x []float64) (text string) {
	for _, a := range y.axes {
		text += fmt.Sprintf("at %s = %.6g, ", a.Name, x[a.index])
	}
	return text
}

func (law gaussian) covariance(v *model.Evaluator, x []float64) (b spectral.Block, err error) {
	spread := law.unit
	if spread == nil {
		spread = slices.Clone(v.Value(law.spread, x))
	}
	switch law.Family {
	case "normal":
		b.Covariance, err = field.NewDiagonal(law.Len, spread...)
	case "mvnormal":
		if !(spread[0] > 0) {
			return b, fmt.Errorf("the covariance of mvnormal is scaled by %g", spread[0])
		}
		b.Covariance = law.Covariance.Scaled(math.Sqrt(spread[0]))
		b.Entries = func() *mat.Dense {
			var entries mat.Dense
			entries.Scale(spread[0], law.Matrix)
			return &entries
		}
	default:
		params := []float64{spread[0]}
		for _, arg := range law.Args[1:] {
			params = append(params, v.Value(arg, x)[0])
		}
		b.Covariance, err = law.Field.(field.Gaussian).Covariance(params)
	}
	return b, err
}

// uses returns nodes that are undefined where a scale is negative.
func (y *system) uses(m *model.Model) (uses []model.Use) {
	for _, d := range []side{y.noise, y.prior} {
		if len(d.laws) > 0 {
			uses = append(uses, model.Use{Entry: d.laws[0].entry, Node: y.variance(m.Graph, m.Unknowns(), d)})
		}
	}
	return uses
}

// variance returns the factor of a side's covariance, kept from 0 and from infinity.
func (y *system) variance(g *formula.Graph, unknowns []formula.Node, d side) formula.Node {
	const extreme = 1e60
	scale := g.Copy(y.graph, unknowns[:len(y.graph.Domain())], d.scale)[0]
	valid := g.Compare(formula.GreaterOrEqual, scale, g.Const(0))
	return g.Pow(g.Where(valid, clamp(g, scale, 1/extreme, extreme), g.Const(math.NaN())), g.Const(d.power))
}

// clamp leaves a node as it is on any side where its range is within the limit.
func clamp(g *formula.Graph, n formula.Node, low, high float64) formula.Node {
	r := g.Range(n)
	if !(r.Lo >= low) {
		n = g.Max(n, g.Const(low))
	}
	if !(r.Hi <= high) {
		n = g.Min(n, g.Const(high))
	}
	return n
}
