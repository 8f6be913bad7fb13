package paint

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/bip/bip/internal/figure"
	"github.com/bip/bip/internal/must"
)

func TestTicksTellTheTruth(t *testing.T) {
	for _, log := range []bool{false, true} {
		for _, values := range [][]float64{{0.1, 1}, {1, 1 + 3e-10}, {2e-30, 7e-30}, {1e-12, 1e9}, {0.3, 4.1}, {123456789, 123456795}, {5, 5}, {1e-290, 1e290}, {0.031, 0.092}} {
			for _, across := range []bool{false, true} {
				a := &plot.New().X
				setAxis(a, figure.Axis{Log: log}, [][]float64{values}, 190, across)
				ticks := slices.DeleteFunc(a.Tick.Marker.Ticks(0, 0), plot.Tick.IsMinor)
				if len(ticks) < 2 || crowded(a, ticks, 190, across) {
					t.Errorf("%v, log %v: the ticks are %v", values, log, ticks)
				}
				for _, tick := range ticks {
					said := must.Get(strconv.ParseFloat(strings.ReplaceAll(tick.Label, "−", "-"), 64))
					if !(math.Abs(a.Norm(said)-a.Norm(tick.Value)) < 1e-3) {
						t.Errorf("%v, log %v: %v is labelled %s", values, log, tick.Value, tick.Label)
					}
				}
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const label = `</text><script>"θ"&'`
	odd := label + "\x00\x1b\xff\uffff"
	svg := SVG(figure.Figure{Plots: []figure.Plot{{
		Title: odd, X: figure.Axis{Label: label}, Y: figure.Axis{Names: []string{odd}},
		Layers: []figure.Layer{{Mark: figure.Dots, Label: odd, X: []float64{1}, Y: []float64{0}}},
	}}})
	var shown int
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		must.Do(err)
		if element, ok := token.(xml.StartElement); ok && element.Name.Local == "script" {
			t.Error("a label became an element")
		}
		if text, ok := token.(xml.CharData); ok && strings.HasPrefix(string(text), label) {
			shown++
		}
	}
	if shown != 4 {
		t.Errorf("%d of 4 labels are shown", shown)
	}
}

func TestAnyNumbersCanBeDrawn(t *testing.T) {
	inf := math.Inf(1)
	var f figure.Figure
	for _, values := range [][]float64{{}, {0}, {math.NaN()}, {-inf, inf}, {-1, 0, math.NaN(), 2, inf}, {-math.MaxFloat64, 1, math.MaxFloat64}, {5e-324, 1e-323}} {
		for _, log := range []bool{false, true} {
			p := figure.Plot{X: figure.Axis{Log: log}, Y: figure.Axis{Log: log}}
			for mark := range figure.Rule + 1 {
				p.Layers = append(p.Layers, figure.Layer{Mark: mark, X: values, Y: values, End: values})
			}
			f.Plots = append(f.Plots, p)
		}
		if len(values) > 0 {
			f.Plots = append(f.Plots, figure.Image("", "", values, 1))
		}
	}
	for line := range strings.Lines(string(SVG(f))) {
		if strings.HasPrefix(line, "<path") && (strings.Contains(line, "NaN") || strings.Contains(line, "Inf")) {
			t.Fatalf("the SVG has %s", line)
		}
	}
	var out bytes.Buffer
	must.Do(PNG(&out, f))
	if got := must.Get(png.DecodeConfig(&out)).Width; got != 7*dpi {
		t.Errorf("the PNG is %d wide", got)
	}
}

func TestThinningKeepsASpike(t *testing.T) {
	line := make([]vg.Point, 100_000)
	for i := range line {
		line[i].X = vg.Length(i) / 1000
	}
	line[54_321].Y = 7
	if kept := thinned(line); len(kept) > 1000 || !slices.Contains(kept, line[54_321]) {
		t.Errorf("kept %d points; the spike: %v", len(kept), slices.Contains(kept, line[54_321]))
	}
}

func TestAnImageRunsDownAndAMapUp(t *testing.T) {
	for _, isImage := range []bool{true, false} {
		r := &figure.Raster{Values: []float64{1, 0, 0, 0}, Columns: 2, Image: isImage}
		if topLeftIsGreatest := colourCells(r).At(0, 0) == colours(r)[shades-1]; topLeftIsGreatest != isImage {
			t.Errorf("with Image %v, the first cell is at the wrong corner", isImage)
		}
	}
}
