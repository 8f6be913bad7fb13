package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/study"
)

func (f *fitFinding) warnings(s *study.Study) []string {
	if remark := f.remark(s); remark != "" {
		return append([]string{"These are not estimates to rely on: " + remark + "."}, f.Result.Notes...)
	}
	return nil
}

// intervals returns the ends of each element's interval, or nil.
func (f *fitFinding) intervals() (low, high []float64) {
	for i := range f.Result.StdError {
		from, to := f.Result.Interval(i)
		low, high = append(low, from), append(high, to)
	}
	return low, high
}

func (f *fitFinding) figures(sc *scene) {
	r := f.Result
	low, high := f.intervals()
	for _, u := range firstFew(sc, vectorsOf(sc.Study), "vectors") {
		of := func(values []float64) []float64 { return shareOf(values, u.first, u.Unknown) }
		drawn := figure.Figure{Name: u.Name, Title: "The estimate of " + u.Name, Caption: "Each element as " + methodNames[r.Method] + " gives it."}
		if u.Columns == 0 {
			drawn.Plots = []figure.Plot{elementPlot(u.Name, profile(figure.Indices(u.Size), of(r.Estimate), of(low), of(high), "estimate", percent(r.Level)+" interval of each element", figure.Blue)...)}
		} else if drawn.Plots = []figure.Plot{figure.Image("estimate", u.Name, of(r.Estimate), u.Columns)}; r.StdError != nil {
			drawn.Plots = append(drawn.Plots, figure.Image("standard error", "standard error of "+u.Name, of(r.StdError), u.Columns))
		}
		sc.add(drawn)
	}
	for i, line := range firstFew(sc, r.Lines, "lines of the likelihood") {
		if line.Fitted != nil {
			sc.add(f.lineFigure(sc, i))
		}
	}
	for i, q := range firstFew(sc, r.Quantities, "quantities") {
		if q.Vector {
			sc.quantityFigure(i, q.Value, "at the estimate")
		}
	}
	if r.Curve != nil {
		sc.add(curveFigure(r))
	}
	if p := r.Picard; p != nil && len(p.Values) > listedElements {
		x := floats.ScaleTo(make([]float64, len(p.Values)), float64(p.Stride), figure.Indices(len(p.Values)))
		floats.AddConst(1, x)
		sc.add(figure.Figure{
			Name: "picard", Title: "Picard plot", Caption: "Where the coefficients stop falling with the singular values they are noise, which their ratio would put into the estimate.",
			Plots: []figure.Plot{{X: figure.Axis{Label: "index", Whole: true}, Y: figure.Axis{Label: "size", Log: true}, Layers: []figure.Layer{
				{Mark: figure.Rings, Label: "coefficient / singular value", Colour: figure.Grey, X: x, Y: floats.DivTo(make([]float64, len(x)), p.Coefficients, p.Values)},
				{Mark: figure.Dots, Label: "coefficient of the data", Colour: figure.Vermilion, X: x, Y: p.Coefficients},
				{Label: "singular value", X: x, Y: p.Values},
			}}},
		})
	}
}

// abscissa returns the one other column of data that a line of the likelihood uses, if there is just one.
func abscissa(s *study.Study, index int, line fit.Line) (column study.Datum, ok bool) {
	used := namesUsed(&study.Study{Defines: s.Defines, Likelihood: s.Likelihood[index:][:1]})
	columns := slices.DeleteFunc(slices.Clone(s.Data), func(d study.Datum) bool {
		return !used.has(d.Name) || study.LooseName(d.Name) == study.LooseName(line.Name) || d.Scalar || d.Columns > 0 ||
			(len(d.Values)+line.Stride-1)/line.Stride != len(line.Fitted)
	})
	if len(columns) != 1 {
		return study.Datum{}, false
	}
	return columns[0], true
}

// wholeLine returns a line with the rows that the stored result leaves out.
func (f *fitFinding) wholeLine(sc *scene, index int) fit.Line {
	if f.Result.Lines[index].Stride > 1 && sc.joint() != nil {
		return f.Result.WholeLine(sc.joint(), index)
	}
	return f.Result.Lines[index]
}

func (f *fitFinding) lineFigure(sc *scene, index int) figure.Figure {
	s, line := sc.Study, f.Result.Lines[index]
	drawn := figure.Figure{Name: "data-" + line.Name, Title: "The fit to " + line.Name, Caption: "A pattern in the residuals, which are the data less the fit, is something that the model misses."}
	if i := slices.IndexFunc(s.Data, func(d study.Datum) bool { return d.Name == line.Name && d.Columns > 0 }); i >= 0 {
		if line = f.wholeLine(sc, index); line.Stride == 1 {
			observed, columns := s.Data[i].Values, s.Data[i].Columns
			drawn.Plots = []figure.Plot{figure.Image("data", line.Name, observed, columns), figure.Image("fit", line.Name, line.Fitted, columns), figure.Image("residuals", "residual", line.Residuals, columns)}
			drawn.Plots[1].Raster.Min, drawn.Plots[1].Raster.Max = figure.Extent(observed)
			drawn.Plots[2].Raster.Signed = true
			return drawn
		}
	}
	count := len(line.Fitted)
	observed := floats.AddTo(make([]float64, count), line.Fitted, line.Residuals)
	axis, x := figure.Axis{Label: "row", Whole: true}, floats.ScaleTo(make([]float64, count), float64(line.Stride), figure.Indices(count))
	if column, ok := abscissa(s, index, line); ok {
		x = listOfEach(x, func(row float64) float64 { return column.Values[int(row)] })
		axis = figure.Axis{Label: column.Name, Log: figure.Spread(x)}
	}
	if line.Stride > 1 {
		drawn.Caption += " One row in " + valueText(float64(line.Stride), 7) + " is shown."
	}
	sorted, order := slices.Clone(x), make([]int, count)
	floats.ArgsortStable(sorted, order)
	curve := figure.Layer{Label: "fit", Colour: figure.Vermilion, X: sorted, Y: listOfEach(order, func(i int) float64 { return line.Fitted[i] })}
	if axis.Whole && count <= listedElements {
		curve.Mark = figure.Rings
	}
	drawn.Plots = []figure.Plot{
		{X: axis, Y: figure.Axis{Label: line.Name}, Layers: []figure.Layer{{Mark: figure.Dots, Label: "data", X: x, Y: observed}, curve}},
		{X: axis, Y: figure.Axis{Label: "residual"}, Layers: []figure.Layer{{Mark: figure.Level, Colour: figure.Black, Y: one(0)}, {Mark: figure.Dots, X: x, Y: line.Residuals}}},
	}
	return drawn
}

func curveFigure(r *fit.Result) figure.Figure {
	c, parameter := r.Curve, r.Method.Parameter()
	// chosen interpolates, in logs, to the amount that was used.
	chosen := func(values []float64) []float64 {
		for i := range len(values) - 1 {
			if t := math.Log(r.Amount/c.Amount[i]) / math.Log(c.Amount[i+1]/c.Amount[i]); t >= 0 && t <= 1 {
				return one(math.Pow(values[i], 1-t) * math.Pow(values[i+1], t))
			}
		}
		return one(math.NaN())
	}
	curve := func(x, y []float64) []figure.Layer {
		return []figure.Layer{{X: x, Y: y}, {Mark: figure.Diamonds, Label: parameter + " = " + valueText(r.Amount, roughDigits), Colour: figure.Vermilion, X: chosen(x), Y: chosen(y)}}
	}
	f := figure.Figure{
		Name: "l-curve", Title: "The choice of " + parameter, Caption: "A good amount of regularisation lies near the corner of the L-curve.",
		Plots: []figure.Plot{{Title: "L-curve", X: figure.Axis{Label: "norm of the residuals", Log: true}, Y: figure.Axis{Label: "norm of the penalty", Log: true}, Layers: curve(c.Residual, c.Penalty)}},
	}
	if slices.ContainsFunc(c.GCV, figure.Finite) {
		f.Caption = "A good amount of regularisation lies near the corner of the L-curve, and near the least cross-validation score."
		f.Plots = append(f.Plots, figure.Plot{Title: "generalised cross-validation", X: figure.Axis{Label: parameter, Log: true}, Y: figure.Axis{Label: "score", Log: true}, Layers: curve(c.Amount, c.GCV)})
	}
	return f
}
