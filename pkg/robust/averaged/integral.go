package averaged

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/formula/taylor"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// Integrals aim for the first relative error, and are unusable beyond the second.
const (
	aim      = 1e-10
	accuracy = 1e-7
)

// mostWork limits the operations that go into enclosing one integral, to some tenths
// of a second.
const mostWork = 8_000_000

// integrate returns the log of a density's mass, the means under it and the count of
// evaluations, or else why they cannot be had accurately.
func integrate(p quadrature.Problem) (logMass float64, means []quadrature.Average, evaluations int64, err error) {
	// A formula that varies little beside its values keeps its digits about a centre.
	centres, g := make([]float64, len(p.Quantities)), p.Graph
	p.Quantities = slices.Clone(p.Quantities)
	for k, q := range p.Quantities {
		if own := g.Range(q); own.Mig() > 100*own.Width() && !own.IsPoint() {
			centres[k] = own.Mid()
			p.Quantities[k] = g.Sub(q, g.Const(centres[k]))
		}
	}
	mass, means, err := quadrature.Integrate(context.Background(), p, aim, quadrature.Options{})
	for k := range means {
		means[k].Value, means[k].Size = means[k].Value+centres[k], means[k].Size+math.Abs(centres[k])
	}
	allowed := accuracy
	if mass.Log > nothing { // a huge log density has few digits left
		allowed += 1e-14 * math.Abs(mass.Log)
	}
	switch {
	case err != nil:
	case mass.Reason != "":
		err = errors.New(mass.Reason)
	case !(mass.Error <= allowed) || slices.ContainsFunc(means, func(a quadrature.Average) bool { return !(a.Error <= allowed*a.Size+1e-290) }):
		err = errors.New("the integral is infinite, or cannot be found to 7 digits")
	}
	return mass.Log, means, mass.Evaluations, err
}

// An integral integrates over some variables at each point of the others. Its first
// output is the log of a density's mass, and the rest are means under that density.
// They are estimates, and their derivatives are differences.
type integral struct {
	quadrature.Problem
	// inner lists the variables that are integrated over, and outer the others that matter.
	inner, outer []int
	// ray, if set, is an outer variable that is averaged from its mode to its value.
	ray *ray
	// prior, if set, is the log density whose mass must not be 0, as it is where a
	// scale is 0.
	prior []formula.Node
	gaps  *gaps

	known outcomes
	cost  int
	// stretches, if set, interpolate along the one outer variable. They must agree with the integral
	// at the landmarks.
	stretches *stretch
	landmarks [][]float64
}

var errNoPrior = errors.New("the prior has no mass here")

// outcomes holds those that have been computed, by the bytes of their points.
type outcomes map[string]outcome

// outcome holds the outputs at a point and their sizes, or why there are none.
type outcome struct {
	values, sizes []float64
	err           error
}

func newIntegral(p quadrature.Problem, inner []int, r *ray, gaps *gaps) *integral {
	in := &integral{Problem: p, inner: inner, gaps: gaps, known: outcomes{}}
	nodes := in.nodes()
	used, dimension := dependence(p.Graph, nodes...), len(inner)
	for i := range p.Graph.Domain() {
		if used.Has(i) && !slices.Contains(inner, i) {
			in.outer = append(in.outer, i)
		}
	}
	if r != nil && used.Has(r.variable) {
		in.ray = r
		dimension++
	}
	in.cost = p.Graph.Tape(nodes...).Cost() << (6 * min(dimension, 3))
	return in
}

func (in *integral) nodes() []formula.Node {
	return slices.Concat([]formula.Node{in.LogDensity}, in.Quantities, in.Support)
}

func dependence(g *formula.Graph, nodes ...formula.Node) (set formula.VariableSet) {
	for _, n := range nodes {
		set |= g.Variables(n)
	}
	return set
}

// output returns the node of output k, which is computed only where the event holds.
func (in *integral) output(k int, event formula.Node) formula.Node {
	g := in.Graph
	var args []formula.Node
	for _, i := range in.outer {
		args = append(args, g.Var(i))
	}
	args = append(args, event)
	// The edges that do not move with the inner variables guide the search.
	for _, s := range g.Switches(in.nodes()...) {
		if !slices.ContainsFunc(in.inner, g.Variables(s.Pivot).Has) && len(args) < len(in.outer)+16 {
			args = append(args, g.Compare(formula.GreaterOrEqual, s.Pivot, g.Const(s.Threshold)), g.Compare(formula.Greater, s.Pivot, g.Const(s.Threshold)))
		}
	}
	return g.Call(integralOutput{in, k}, args...)
}

// interpolate lets series stand in for the integral, if it has one outer variable and no ray.
func (in *integral) interpolate(landmarks [][]float64) {
	if len(in.outer) != 1 || in.ray != nil {
		return
	}
	if v := in.Graph.Domain()[in.outer[0]]; !v.Integer && !v.Range.IsPoint() {
		in.stretches, in.landmarks = &stretch{over: v.Range}, landmarks
	}
}

// at returns the outcome at a point of the outer variables.
func (in *integral) at(x []float64) outcome {
	if in.stretches != nil {
		if o, ok := in.interpolated(x[0]); ok {
			return o
		}
	}
	return in.exactly(x)
}

func (in *integral) exactly(x []float64) outcome {
	key, _ := binary.Append(nil, binary.LittleEndian, x)
	o, ok := in.known[string(key)]
	if !ok {
		o = in.compute(x)
		in.known[string(key)] = o
	}
	return o
}

func (in *integral) compute(x []float64) outcome {
	domain := in.Graph.Domain()
	var variables []formula.Variable
	for _, i := range in.inner {
		variables = append(variables, domain[i])
	}
	var stretch span
	if in.ray != nil {
		stretch = interval.Point(in.ray.mode).Hull(interval.Point(x[slices.Index(in.outer, in.ray.variable)]))
	}
	spread := stretch.Width() > 1e-11*stretch.Mag()
	if spread {
		variables = append(variables, formula.Variable{Name: domain[in.ray.variable].Name, Range: stretch})
	} else if len(variables) == 0 {
		variables = append(variables, formula.Variable{Integer: true})
	}
	g, to := formula.NewGraph(variables), make([]formula.Node, len(domain))
	for j, i := range in.outer {
		to[i] = g.Const(x[j])
	}
	for j, i := range in.inner {
		to[i] = g.Var(j)
	}
	if spread {
		to[in.ray.variable] = g.Var(len(in.inner))
	}
	nodes, count := g.Copy(in.Graph, to, in.nodes()...), 1+len(in.Quantities)
	logMass, means, _, err := integrate(quadrature.Problem{Graph: g, LogDensity: nodes[0], Quantities: nodes[1:count], Support: nodes[count:]})
	if err != nil {
		return outcome{err: err}
	}
	if logMass == nothing && in.prior != nil {
		prior := quadrature.Problem{Graph: g, LogDensity: g.Copy(in.Graph, to, in.prior...)[0], Support: nodes[count:]}
		if mass, _, _, err := integrate(prior); err != nil || mass == nothing {
			return outcome{err: errNoPrior}
		}
	}
	if spread {
		logMass -= math.Log(stretch.Hi - stretch.Lo)
	}
	o := outcome{values: []float64{logMass}, sizes: []float64{1 + math.Abs(logMass)}}
	for k, a := range means {
		if math.Abs(a.Value) <= 1e-14*a.Size { // cancellation has left only noise
			a.Value = 0
		}
		o.values, o.sizes = append(o.values, in.Graph.Range(in.Quantities[k]).Clamp(a.Value)), append(o.sizes, a.Size)
	}
	return o
}

// beside returns the outcome at x with coordinate j moved, and reports whether it is finite.
func (in *integral) beside(x []float64, j int, by float64) (outcome, bool) {
	moved := slices.Clone(x)
	moved[j] += by
	i := in.outer[j]
	if !in.Graph.Domain()[i].Range.Contains(moved[j]) || in.ray != nil && i == in.ray.variable && !((x[j]-in.ray.mode)*(moved[j]-in.ray.mode) > 0) {
		return outcome{}, false
	}
	o := in.at(moved)
	return o, o.err == nil && o.values[0] > nothing
}

// stencil returns two steps along coordinate j over which all the outputs are close
// to straight, and the outcomes there. The steps are 0 if there are none.
func (in *integral) stencil(x []float64, j int, scale float64) (steps [2]float64, there [2]outcome) {
	here := in.at(x)
	for h := 1e-4 * scale; h > 1e-15*scale && h > 1e-13*math.Abs(x[j]); h /= 16 {
	shapes:
		for _, shape := range [3][2]float64{{1, -1}, {1, 2}, {-1, -2}} {
			for side := range shape {
				var ok bool
				steps[side] = (x[j] + shape[side]*h) - x[j]
				if there[side], ok = in.beside(x, j, steps[side]); !ok {
					continue shapes
				}
			}
			for k, v := range here.values {
				bend := (there[0].values[k]-v)/shape[0] - (there[1].values[k]-v)/shape[1]
				if !(math.Abs(bend) <= 1e-5*here.sizes[k]) {
					continue shapes
				}
			}
			return steps, there
		}
	}
	return [2]float64{}, there
}

// integralOutput is one output of an integral. Its arguments are the outer variables,
// and then an event outside of which it is not needed.
type integralOutput struct {
	*integral
	k int
}

func (o integralOutput) Singular() bool { return o.k == 0 }

func (o integralOutput) Cost() int { return o.cost }

func (o integralOutput) Value(args []float64) float64 {
	x := args[:len(o.outer)]
	if args[len(x)] != 1 {
		return math.NaN()
	}
	result := o.at(x)
	if result.err == nil {
		return result.values[o.k]
	}
	if errors.Is(result.err, errNoPrior) {
		return math.NaN()
	}
	far := false
	for j, i := range o.outer {
		far = far || onFringe(o.Graph.Domain()[i], x[j])
	}
	o.gaps.note(far, result.err.Error())
	return math.NaN()
}

func (o integralOutput) Expand(s taylor.Space, jet taylor.Quadratic, args []taylor.Quadratic) {
	clear(jet)
	x := make([]float64, len(o.outer))
	for j := range x {
		x[j] = args[j][0]
	}
	if args[len(x)][0] != 1 {
		return
	}
	here := o.at(x)
	if here.err != nil || here.values[0] == nothing {
		return
	}
	value := here.values[o.k]
	steps, rises := make([]float64, len(x)), make([]float64, len(x))
	moves, term := make([]taylor.Quadratic, len(x)), make(taylor.Quadratic, len(jet))
	for j := range x {
		var scale float64
		for _, slope := range s.Linear(args[j]) {
			scale += math.Abs(slope)
		}
		if o.Graph.Domain()[o.outer[j]].Integer {
			continue
		}
		h, there := o.stencil(x, j, scale)
		if h[0] == 0 {
			continue
		}
		steps[j], rises[j], moves[j] = h[0], there[0].values[o.k]-value, slices.Clone(args[j])
		moves[j][0] = 0
		curve := (rises[j]/h[0] - (there[1].values[o.k]-value)/h[1]) / (h[0] - h[1])
		s.Compose(term, moves[j], [3]float64{0, rises[j]/h[0] - curve*h[0], curve})
		jet.AddScaled(1, term)
		for i, step := range steps[:j] {
			if step == 0 {
				continue
			}
			moved := slices.Clone(x)
			moved[i] += step
			if corner, ok := o.beside(moved, j, steps[j]); ok {
				s.Product(term, moves[i], moves[j])
				jet.AddScaled((corner.values[o.k]-value-rises[i]-rises[j])/step/steps[j], term)
			}
		}
	}
}

func (o integralOutput) Enclose([]span) span {
	if o.k == 0 {
		return interval.Entire()
	}
	return o.Graph.Range(o.Quantities[o.k-1])
}

func (integralOutput) Model(taylor.Space, *taylor.Model, []*taylor.Model, []span) span {
	return interval.Entire()
}
