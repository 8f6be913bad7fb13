//go:build ignore

// Generate writes the synthetic data of the examples. Run it in this folder, with
// go run generate.go.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/operator"
)

var rng = rand.New(rand.NewPCG(1, 2))

func main() {
	signal := grid(operator.Vector(100), func(t, _ float64) float64 {
		return math.Exp(-math.Pow((t-0.3)/0.07, 2)/2) + 0.8*within(t, 0.72, 0.1)
	})
	kernel := bell(operator.Vector(25), 3)
	write("signal.csv", signal, 1)
	write("kernel.csv", kernel, 1)
	write("blurred.csv", observe(must(operator.NewConvolution(kernel, operator.Vector(25), operator.Vector(100), operator.Zero)), signal, 0.02), 1)

	side, spread := operator.Shape{Rows: 48, Cols: 48}, operator.Shape{Rows: 9, Cols: 9}
	psf := bell(spread, 1.5)
	write("psf.csv", psf, spread.Cols)
	write("photo.csv", observe(must(operator.NewConvolution(psf, spread, side, operator.Zero)), grid(side, phantom), 0.02), side.Cols)

	side = operator.Shape{Rows: 32, Cols: 32}
	write("sinogram.csv", observe(must(operator.NewRadon(side, []float64{0, 20, 40, 60, 80, 100}, 32)), grid(side, phantom), 0.2), 32)

	writePairs()
}

func within(x, centre, radius float64) float64 {
	if math.Abs(x-centre) < radius {
		return 1
	}
	return 0
}

// phantom is a disc with a dense inclusion and a void.
func phantom(x, y float64) float64 {
	disc := func(cx, cy, radius float64) float64 { return within(math.Hypot(x-cx, y-cy), 0, radius) }
	return 0.5*disc(0.5, 0.5, 0.42) + 0.5*disc(0.36, 0.38, 0.13) - 0.5*within(x, 0.62, 0.12)*within(y, 0.66, 0.06)
}

// grid samples f at the centres of a shape's cells in the unit square.
func grid(shape operator.Shape, f func(x, y float64) float64) []float64 {
	values := make([]float64, shape.Len())
	for i := range values {
		values[i] = f((float64(i%shape.Cols)+0.5)/float64(shape.Cols), (float64(i/shape.Cols)+0.5)/float64(shape.Rows))
	}
	return values
}

// bell returns a Gaussian kernel of unit sum, whose sd is in cells.
func bell(shape operator.Shape, sd float64) []float64 {
	kernel := grid(shape, func(x, y float64) float64 {
		return math.Exp(-math.Pow(math.Hypot((x-0.5)*float64(shape.Cols), (y-0.5)*float64(shape.Rows))/sd, 2) / 2)
	})
	floats.Scale(1/floats.Sum(kernel), kernel)
	return kernel
}

func observe(model operator.Linear, truth []float64, sd float64) []float64 {
	rows, _ := model.Dims()
	y := make([]float64, rows)
	model.Apply(y, truth)
	for i := range y {
		y[i] += sd * rng.NormFloat64()
	}
	return y
}

// writePairs writes the pair distribution function of a body-centred cubic crystal,
// summed over the lattice atom by atom.
func writePairs() {
	const a, width, scale, reach = 2.866, 0.09, 0.8, 8
	text := "# Synthetic: bcc, a = 2.866, peak width 0.09, scale 0.8, noise 0.15\nr (Å),G (1/Å²)\n"
	for step := 100; step <= 300; step++ {
		r, pairs := float64(step)/50, 0.0
		for cell := range (2*reach + 1) * (2*reach + 1) * (2*reach + 1) {
			i, j, k := cell%(2*reach+1)-reach, cell/(2*reach+1)%(2*reach+1)-reach, cell/(2*reach+1)/(2*reach+1)-reach
			if d := a / 2 * math.Sqrt(float64(i*i+j*j+k*k)); d > 0 && (i-j)%2 == 0 && (i-k)%2 == 0 {
				pairs += math.Exp(-math.Pow((r-d)/width, 2)/2) / (width * math.Sqrt(2*math.Pi))
			}
		}
		text += fmt.Sprintf("%.2f,%.4f\n", r, scale*(pairs/r-8*math.Pi*r/(a*a*a))+0.15*rng.NormFloat64())
	}
	save("pairs.csv", text)
}

func write(name string, values []float64, columns int) {
	var text strings.Builder
	for row := range slices.Chunk(values, columns) {
		text.WriteString(strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.4g", row), "[]"), " ", ",") + "\n")
	}
	save(name, text.String())
}

func save(name, text string) { must(0, os.WriteFile(name, []byte(text), 0o644)) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
