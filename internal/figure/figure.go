// Package figure describes plots as plain data, which package paint draws.
//
// A NaN is a gap, and an infinity lies beyond the edge of its axis. Any text may be the user's.
package figure

import (
	"math"
	"slices"
)

// A Figure is some plots in a grid, under one legend.
type Figure struct {
	// Name tells it from the others in a report, and need not suit a file.
	Name string
	// Caption says how to read it.
	Title, Caption string
	// Plots runs row by row. Columns of 0 chooses them.
	Plots   []Plot
	Columns int
}

// A Plot is a pair of axes with layers, of which the first is at the back.
type Plot struct {
	Title  string
	X, Y   Axis
	Raster *Raster
	Layers []Layer
}

// An Axis covers the layers, unless Min is less than Max.
type Axis struct {
	Label    string
	Min, Max float64
	Log      bool
	// Whole keeps the ticks to whole numbers.
	Whole bool
	// Names, if set, labels the positions 0, 1, 2 and so on. On a Y axis they run down.
	Names []string
}

// Mark is the way in which a layer is drawn.
type Mark int

// The marks. All take X and Y, unless they say otherwise.
const (
	Line Mark = iota
	// Thin is a line among many.
	Thin
	Dashed
	Dots
	Rings
	Diamonds
	// Cloud is for more points than can be told apart.
	Cloud
	// Band fills from Y to End, and Whiskers draws a line from each Y to its End.
	Band
	Whiskers
	// Bars run across from X to End.
	Bars
	// Level is a dashed line across the plot at each Y, and Rule one down it at each X.
	Level
	Rule
)

// Colour is a place in a palette that the colour-blind can tell apart. After Sky it starts again.
type Colour int

// The colours.
const (
	Blue Colour = iota
	Vermilion
	Green
	Orange
	Purple
	Sky
	Black Colour = -1
	Grey  Colour = -2
)

// A Layer is one series. Its label, if it has one, stands in the legend.
type Layer struct {
	Mark      Mark
	Label     string
	Colour    Colour
	X, Y, End []float64
	// Weight, if set, gives each dot or ring an area, from 0 to 1.
	Weight []float64
}

// A Raster colours equal cells, which fill the plot.
type Raster struct {
	Label string
	// Values runs row by row, from the least Y.
	Values  []float64
	Columns int
	// Image makes the cells square, and numbers them from the top left. It sets the axes.
	Image bool
	// Signed makes 0 the middle of the colours.
	Signed bool
	// The colours cover the values, unless Min is less than Max.
	Min, Max float64
}

// Image returns the plot of an image.
func Image(title, label string, values []float64, columns int) Plot {
	return Plot{
		Title: title, X: Axis{Label: "column", Whole: true}, Y: Axis{Label: "row", Whole: true},
		Raster: &Raster{Label: label, Values: values, Columns: columns, Image: true},
	}
}

// Indices returns 0, 1, 2 and so on.
func Indices(count int) []float64 {
	indices := make([]float64, count)
	for i := range indices {
		indices[i] = float64(i)
	}
	return indices
}

// Finite reports whether x can stand on an axis, whose length must not overflow.
func Finite(x float64) bool { return math.Abs(x) < 1e300 }

// Extent returns the least and the greatest finite value. Without any, low is above high.
func Extent(lists ...[]float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, list := range lists {
		for _, x := range list {
			if Finite(x) {
				low, high = min(low, x), max(high, x)
			}
		}
	}
	return low, high
}

// Spread reports whether values are positive, and crowd at the low end of a linear axis.
func Spread(lists ...[]float64) bool {
	low, high := Extent(lists...)
	if !(low > 0 && high >= 100*low) {
		return false
	}
	values := slices.DeleteFunc(slices.Concat(lists...), func(x float64) bool { return !Finite(x) })
	slices.Sort(values)
	return values[(len(values)-1)/2] < high/5
}
