package analysis

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/constraints"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/robust"
)

// questions returns what gives the question that each quantity's search answered. That is nil where
// it would take real work: an external model, or the reduction of a large field.
func (f *boundsFinding) questions(sc *scene) func(quantity int) *bounds.Question {
	in, err := sc.instance()
	if err != nil || ExternalModels(sc.Study) != nil {
		return func(int) *bounds.Question { return nil }
	}
	reduce := sync.OnceValues(func() (*marginal.Reduction, bool) {
		divided, _ := in.divided()
		return quickReduction(divided, in)
	})
	return func(quantity int) *bounds.Question {
		if divided, err := in.divided(); err != nil {
			return nil
		} else if divided == nil {
			m, err := in.model()
			if err != nil {
				return nil
			}
			if q, _, err := bounds.FromModel(m, quantity); err == nil {
				return &q
			}
		} else if reduction, ok := reduce(); ok {
			if b, err := divided.Band(quantity, reduction, marginal.Variation{}); err == nil {
				return new(b.Question(0))
			}
		}
		return nil
	}
}

// quickReduction makes a reduction again, if its factorisations take no more than about a second.
func quickReduction(divided *marginal.Study, in *instance) (_ *marginal.Reduction, ok bool) {
	const mostOperations = 4e9
	if divided.Fields == nil {
		return nil, true
	}
	var size float64
	for _, u := range in.Study.Unknowns {
		size += float64(u.Size)
	}
	cost := size * size * max(size, 100)
	for reducer := divided.NewReducer(); float64(reducer.Factorisations+1)*cost <= mostOperations; {
		if done, err := reducer.Step(context.Background()); done || err != nil {
			return &reducer.Reduction, err == nil
		}
	}
	return nil, false
}

// extremes draws the priors at the ends of one quantity's range.
type extremes struct {
	*scene
	name  string
	found *quantityRange
	// unknowns names the coordinates of the atoms.
	unknowns []string
	// question is nil unless its variables are just those.
	question *bounds.Question
}

func newExtremes(sc *scene, f *boundsFinding, quantity int, q *bounds.Question) *extremes {
	e := &extremes{scene: sc, name: sc.Study.Quantities[quantity].Name, found: &f.Ranges[quantity], unknowns: unknownNames(f.searched(sc.Study))}
	if q != nil && len(q.Kept) == 0 && len(q.Graph.Domain()) == len(e.unknowns) {
		e.question = q
	}
	return e
}

// atoms returns those of a witness, or of its description.
func (e *extremes) atoms(end *end) (atoms []robust.Atom) {
	stored := end.Atoms
	if end.Description != nil {
		stored = end.Description.Atoms
	}
	for row := range slices.Chunk(stored.values(), 1+len(e.unknowns)) {
		atoms = append(atoms, robust.Atom{Weight: row[0], At: row[1:]})
	}
	return atoms
}

// costly reports whether the formulas are too long to compute at thousands of points.
func (e *extremes) costly() bool {
	const mostSteps = 20_000
	cost := e.question.Graph.Tape(e.question.LogLikelihood).Cost()
	return cost > mostSteps || cost > mostSteps/20 && e.unimodal() != nil
}

// unimodal returns the class's shape of that kind, or nil.
func (e *extremes) unimodal() *constraints.Shape {
	shapes := constraints.Of(e.question.Constraints).Shapes
	if i := slices.IndexFunc(shapes, func(s constraints.Shape) bool { return s.Kind == constraints.Unimodal }); i >= 0 {
		return &shapes[i]
	}
	return nil
}

// slack is the error in the quantity that a picture may have.
func (e *extremes) slack(end *end) float64 {
	width := e.found.width()
	if !figure.Finite(width) {
		width = math.Abs(end.Value)
	}
	return 1e-3*width + 1e-6*math.Abs(end.Value)
}

// update returns the posterior weights of some atoms. It is nil unless they give the end's value, within so many slacks.
func (e *extremes) update(end *end, atoms []robust.Atom, slacks float64) []float64 {
	if e.question == nil || len(atoms) == 0 {
		return nil
	}
	value, logEvidence := e.question.Under(atoms)
	// A quantile's witness sits where that jumps, so it is known by its evidence.
	if !(math.Abs(value-end.Value) <= slacks*e.slack(end) || e.question.Quantity.Kind == bounds.Quantile && math.Abs(logEvidence-end.LogEvidence) < slacks*1e-3) {
		return nil
	}
	likelihood := e.question.Graph.Tape(e.question.LogLikelihood).Evaluator()
	return listOfEach(atoms, func(a robust.Atom) float64 {
		return math.Exp(math.Log(a.Weight) + likelihood.At(a.At)[0] - logEvidence)
	})
}

func coordinate(atoms []robust.Atom, i int) []float64 {
	return listOfEach(atoms, func(a robust.Atom) float64 { return a.At[i] })
}

func weightsOf(atoms []robust.Atom) []float64 {
	return listOfEach(atoms, func(a robust.Atom) float64 { return a.Weight })
}

func (e *extremes) endTitle(d side) string {
	return d.name + " end: " + e.name + " = " + valueText(d.value(e.found), roughDigits+e.found.digits(e.Study)-render.UsualDigits)
}

// axis returns that of an unknown, which is logarithmic if its range spans decades.
func (e *extremes) axis(i int) figure.Axis {
	axis := figure.Axis{Label: e.unknowns[i]}
	if e.question != nil {
		v := e.question.Graph.Domain()[i]
		axis.Whole, axis.Log = v.Integer, v.Range.Lo > 0 && v.Range.Hi >= 1000*v.Range.Lo
	}
	return axis
}

func (e *extremes) drawPriors() {
	f := figure.Figure{Name: "priors-" + e.name, Title: "The extreme priors of " + e.name, Columns: 2}
	var columns [][]figure.Plot
	for _, d := range sides {
		end := d.of(e.found)
		plots, caption := e.spreadPlot(end)
		if plots == nil {
			plots, caption = e.atomPlots(end)
		}
		if plots != nil {
			plots[0].Title, columns = e.endTitle(d), append(columns, plots)
			if f.Caption != caption && f.Caption != "" {
				caption = f.Caption + " On the right: " + caption
			}
			f.Caption = caption
		} else if end.hasWitness() {
			e.omit("An extreme prior of %s is not drawn, since it has no atoms; the text describes it.", e.name)
		}
	}
	for row := 0; len(columns) > 0 && row < min(len(columns[0]), len(columns[len(columns)-1])); row++ {
		for _, column := range columns {
			f.Plots = append(f.Plots, column[row])
		}
	}
	if f.Columns = len(columns); f.Columns == 2 {
		left, right := &f.Plots[0].X, &f.Plots[1].X
		left.Min, left.Max = min(left.Min, right.Min), max(left.Max, right.Max)
		right.Min, right.Max = left.Min, left.Max
	}
	e.add(f)
}

// atomPlots shows the weights of atoms: in the plane of two unknowns, or else along each.
func (e *extremes) atomPlots(end *end) (plots []figure.Plot, caption string) {
	const mostRows = 6
	atoms := e.atoms(end)
	var shown []int
	for i := range e.unknowns {
		if slices.ContainsFunc(atoms, func(a robust.Atom) bool { return !math.IsNaN(a.At[i]) }) {
			shown = append(shown, i)
		}
	}
	if len(shown) > mostRows {
		e.omit("The extreme priors are drawn along the first %d of their %d unknowns.", mostRows, len(shown))
		shown = shown[:mostRows]
	}
	prior, reading := weightsOf(atoms), "The priors that reach the ends are made of atoms"
	var posterior []float64
	if end.Description != nil {
		reading = "Only the atoms of a prior that the text describes are shown"
	} else if len(e.Study.Likelihood) > 0 {
		if posterior = e.update(end, atoms, 1); posterior == nil {
			e.omit("The posteriors under the extreme priors of %s are not drawn, since the likelihood at their atoms is not stored and would take real work.", e.name)
		}
	}
	if len(shown) == 2 && !math.IsNaN(atoms[0].At[shown[0]]+atoms[0].At[shown[1]]) {
		x, y := coordinate(atoms, shown[0]), coordinate(atoms, shown[1])
		plot := figure.Plot{X: e.framed(shown[0]), Y: e.framed(shown[1]), Layers: []figure.Layer{{Mark: figure.Rings, Label: "prior", X: x, Y: y, Weight: prior}}}
		if posterior != nil {
			plot.Layers = append(plot.Layers, figure.Layer{Mark: figure.Dots, Label: "posterior", Colour: figure.Vermilion, X: x, Y: y, Weight: posterior})
		}
		return []figure.Plot{plot}, reading + "; an atom's area is its probability."
	}
	for _, i := range shown {
		plot := figure.Plot{X: e.framed(i), Y: figure.Axis{Label: "probability", Min: -0.04, Max: 1.06}}
		plot.Layers = stems(coordinate(atoms, i), prior, figure.Layer{Mark: figure.Rings, Label: "prior"})
		if posterior != nil {
			plot.Layers = append(plot.Layers, stems(coordinate(atoms, i), posterior, figure.Layer{Mark: figure.Dots, Label: "posterior", Colour: figure.Vermilion})...)
		}
		plots = append(plots, plot)
	}
	return plots, reading + "; an atom's height is its probability."
}

// framed returns the axis of an unknown, with room around the atoms of both ends.
func (e *extremes) framed(i int) figure.Axis {
	axis := e.axis(i)
	axis.Min, axis.Max = around(axis.Log, 0.15, coordinate(slices.Concat(e.atoms(&e.found.Lower), e.atoms(&e.found.Upper)), i))
	return axis
}

// around returns the extent of some values, widened on each side by a share of itself.
func around(log bool, share float64, values []float64) (low, high float64) {
	if low, high = figure.Extent(values); high-low <= 1e-9*math.Abs(high) {
		return low, low
	} else if log {
		factor := math.Pow(high/low, share)
		return low / factor, high * factor
	}
	return low - share*(high-low), high + share*(high-low)
}

// stems returns a stem for each place, as high as the weights there, with a head like the given layer.
func stems(at, weights []float64, head figure.Layer) []figure.Layer {
	places := map[float64]int{}
	for k, x := range at {
		if _, known := places[x]; !known {
			places[x], head.X, head.Y = len(head.X), append(head.X, x), append(head.Y, 0)
		}
		if !math.IsNaN(x) {
			head.Y[places[x]] += weights[k]
		}
	}
	return []figure.Layer{{Mark: figure.Whiskers, Colour: head.Colour, X: head.X, Y: make([]float64, len(head.X)), End: head.Y}, head}
}
