package analysis

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// A Section is what one analysis found at a point.
type Section struct {
	Analysis string
	// Text is as [Point.Write] gives it.
	Text    string
	Figures []figure.Figure
	// Omissions says what is not drawn, and why.
	Omissions []string
}

// Sections describes and illustrates each of a point's findings.
func (r Revision) Sections(p *Point) ([]Section, error) {
	var sections []Section
	sc := r.scene(p)
	for _, found := range p.findings {
		var text strings.Builder
		sc.section = Section{Analysis: found.name}
		if err := found.write(&text, r.Study, p.Partial); err != nil {
			return nil, err
		}
		found.figures(sc)
		sc.section.Text = text.String()
		sections = append(sections, sc.section)
	}
	return sections, sc.err
}

// Warnings returns a sentence for each reason to distrust the numbers of a point's findings.
func (p *Point) Warnings() (warnings []string) {
	for _, found := range p.findings {
		warnings = append(warnings, found.warnings(p.study)...)
	}
	return warnings
}

// A scene is a point that is being shown, with the section in hand.
type scene struct {
	Revision
	point    *Point
	instance func() (*instance, error)
	section  Section
	err      error
}

func (r Revision) scene(p *Point) *scene {
	return &scene{Revision: r, point: p, instance: sync.OnceValues(func() (*instance, error) {
		parsed, err := model.Parse(r.Study)
		if err != nil {
			return nil, err
		}
		return newInstance(parsed, p.At()), nil
	})}
}

// add takes a figure unless it has no plots. Its name gains that of the analysis.
func (sc *scene) add(f figure.Figure) {
	if f.Name = sc.section.Analysis + "-" + f.Name; len(f.Plots) > 0 {
		sc.section.Figures = append(sc.section.Figures, f)
	}
}

func (sc *scene) omit(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(sc.section.Omissions, text) {
		sc.section.Omissions = append(sc.section.Omissions, text)
	}
}

// mostDrawn is how many quantities, unknowns or candidates have plots.
const mostDrawn = 12

// firstFew returns the items that have plots, and says so if they are not all.
func firstFew[T any](sc *scene, items []T, what string) []T {
	if len(items) > mostDrawn {
		sc.omit("Only the first %d of the %d %s are drawn; bipctl export has them all.", mostDrawn, len(items), what)
	}
	return items[:min(len(items), mostDrawn)]
}

// joint returns the array form of the point, or nil: a figure can do without it.
func (sc *scene) joint() *model.Joint {
	in, err := sc.instance()
	if err != nil {
		return nil
	}
	j, _ := in.joint()
	return j
}

func percent(level float64) string { return render.Number(100*level, render.UsualDigits) + "%" }

func one(x float64) []float64 { return []float64{x} }

func listOfEach[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// profile returns the layers of values with their intervals, which may be nil: a curve in a band or, if they are few, dots on whiskers.
func profile(x, centre, low, high []float64, label, interval string, colour figure.Colour) []figure.Layer {
	layers := []figure.Layer{
		{Mark: figure.Band, Label: interval, Colour: colour, X: x, Y: low, End: high},
		{Mark: figure.Line, Label: label, Colour: colour, X: x, Y: centre},
	}
	if len(x) <= listedElements {
		layers[0].Mark, layers[1].Mark = figure.Whiskers, figure.Dots
	}
	return slices.DeleteFunc(layers, func(layer figure.Layer) bool { return layer.Y == nil })
}

// elementPlot returns the plot of layers along a vector.
func elementPlot(name string, layers ...figure.Layer) figure.Plot {
	return figure.Plot{X: figure.Axis{Label: "element", Whole: true}, Y: figure.Axis{Label: name}, Layers: layers}
}

// shareOf returns an unknown's share of the values of all, which may be nil.
func shareOf(values []float64, first int, u study.Unknown) []float64 {
	if values == nil {
		return nil
	}
	return values[first:][:max(u.Size, 1)]
}

// placed is an unknown with the index of its first scalar.
type placed struct {
	study.Unknown
	first int
}

func vectorsOf(s *study.Study) (vectors []placed) {
	for first, u := range placedUnknowns(s) {
		if u.Size > 0 {
			vectors = append(vectors, placed{u, first})
		}
	}
	return vectors
}

// quantityFigure draws a quantity that is a vector, unless it is just the mean of an unknown.
func (sc *scene) quantityFigure(quantity int, values []float64, what string) {
	if _, plain := meanOfUnknown(sc.Study, quantity); plain {
		return
	}
	entry := sc.Study.Quantities[quantity]
	plot := elementPlot(entry.Name, profile(figure.Indices(len(values)), values, nil, nil, "", "", figure.Blue)...)
	if columns := sc.quantityColumns(quantity); columns > 0 {
		plot = figure.Image("", entry.Name, values, columns)
	}
	sc.add(figure.Figure{Name: "quantity-" + entry.Name, Title: entry.Name + " = " + entry.Text, Caption: "Each element's value " + what + ".", Plots: []figure.Plot{plot}})
}

// quantityColumns returns the width of a quantity that is an image.
func (sc *scene) quantityColumns(quantity int) int {
	if j := sc.joint(); j != nil && j.Quantities[quantity].Of != nil {
		return j.Quantities[quantity].Of.Columns()
	}
	return 0
}

// meanOfUnknown returns the vector u of a quantity that is written E[u].
func meanOfUnknown(s *study.Study, quantity int) (placed, bool) {
	for _, u := range vectorsOf(s) {
		if strings.Join(strings.Fields(s.Quantities[quantity].Text), "") == "E["+u.Name+"]" {
			return u, true
		}
	}
	return placed{}, false
}
