package main

import (
	"errors"

	"gonum.org/v1/gonum/mat"
)

// cells is the number along each side of the unit square.
const cells = 16

// sensors holds the row and the column of each cell whose temperature is read.
var sensors = [][2]int{{7, 2}, {7, 5}, {7, 9}, {7, 12}, {3, 8}}

// temperatures solves -div(k grad T) = 100 by finite volumes, with T = 0 on the edges. The
// conductivity k is insert where 1/4 < x < 1/2 and 1/4 < y < 3/4, and plate elsewhere.
func temperatures(plate, insert float64) ([]float64, error) {
	// resistance is that of half a cell, and 0 beyond the edges.
	resistance := func(row, column int) float64 {
		switch {
		case min(row, column) < 0 || max(row, column) >= cells:
			return 0
		case column/(cells/4) == 1 && cells/4 <= row && row < 3*cells/4:
			return 0.5 / insert
		}
		return 0.5 / plate
	}
	system, heat := mat.NewSymBandDense(cells*cells, cells, nil), mat.NewVecDense(cells*cells, nil)
	for i := range cells * cells {
		row, column := i/cells, i%cells
		for _, next := range [][2]int{{row - 1, column}, {row + 1, column}, {row, column - 1}, {row, column + 1}} {
			beyond := resistance(next[0], next[1])
			conductance := 1 / (resistance(row, column) + beyond)
			if system.SetSymBand(i, i, system.At(i, i)+conductance); beyond != 0 {
				system.SetSymBand(i, next[0]*cells+next[1], -conductance)
			}
		}
		heat.SetVec(i, 100.0/(cells*cells))
	}
	var factor mat.BandCholesky
	if !(plate > 0 && insert > 0) || !factor.Factorize(system) {
		return nil, errors.New("conductivities must be positive")
	}
	var field mat.VecDense
	if err := factor.SolveVecTo(&field, heat); err != nil {
		return nil, err
	}
	read := make([]float64, len(sensors))
	for i, sensor := range sensors {
		read[i] = field.AtVec(sensor[0]*cells + sensor[1])
	}
	return read, nil
}
