package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// row asks that the weighted sum of its values be target or, if atLeast, no less.
type row struct {
	values  []float64
	target  float64
	atLeast bool
}

// program is a simplex tableau with bounded variables: the parts' weights, then a surplus
// and an artificial variable for each row. It need not be exact, since every prior that it
// proposes is checked.
type program struct {
	tableau        [][]float64
	basis          []int
	x, least, most []float64
}

// newProgram returns a program at a feasible point, or nil if it finds none.
func newProgram(parts []part, rows []row) *program {
	n, size := len(parts), len(parts)+2*len(rows)
	p := &program{least: make([]float64, size), most: make([]float64, size)}
	for j, part := range parts {
		p.least[j], p.most[j] = part.least, part.most
	}
	p.x = slices.Clone(p.least)
	gains := make([]float64, size)
	for i, r := range rows {
		line, surplus, artificial := make([]float64, size), n+2*i, n+2*i+1
		if copy(line, r.values); r.atLeast {
			line[surplus], p.most[surplus] = -1, math.Inf(1)
		}
		short := r.target - floats.Dot(line, p.x)
		floats.Scale(math.Copysign(1, short), line)
		line[artificial], p.x[artificial], p.most[artificial], gains[artificial] = 1, math.Abs(short), math.Inf(1), -1
		p.tableau, p.basis = append(p.tableau, line), append(p.basis, artificial)
	}
	if p.maximise(gains); floats.Dot(gains, p.x) < -1e-10 {
		return nil
	}
	for i := range rows {
		p.most[n+2*i+1] = 0
	}
	return p
}

// maximise moves to the point with the greatest gain. Variables beyond gains have none.
func (p *program) maximise(gains []float64) {
	gains = append(slices.Clone(gains), make([]float64, len(p.x)-len(gains))...)
	reduced := make([]float64, len(gains))
	for range 1000 {
		copy(reduced, gains)
		var size float64
		for i, line := range p.tableau {
			floats.AddScaled(reduced, -gains[p.basis[i]], line)
			size += math.Abs(gains[p.basis[i]])
		}
		enter, best := -1, 1e-11*size
		for j, d := range reduced {
			if math.Abs(d) > best && (d > 0 && p.x[j] < p.most[j] || d < 0 && p.x[j] > p.least[j]) && !slices.Contains(p.basis, j) {
				enter, best = j, math.Abs(d)
			}
		}
		if enter < 0 || !p.move(enter, math.Copysign(1, reduced[enter])) {
			return
		}
	}
}

// move takes a variable from one of its limits until it, or one in the basis, meets a limit.
func (p *program) move(enter int, sign float64) bool {
	end := func(j int, rate float64) float64 {
		if rate > 0 {
			return p.most[j]
		}
		return p.least[j]
	}
	leave, stride := -1, p.most[enter]-p.least[enter]
	for i, j := range p.basis {
		if rate := -sign * p.tableau[i][enter]; math.Abs(rate) > 1e-9 {
			if room := max(0, (end(j, rate)-p.x[j])/rate); room < stride {
				leave, stride = i, room
			}
		}
	}
	if math.IsInf(stride, 1) {
		return false
	}
	for i, j := range p.basis {
		p.x[j] -= sign * stride * p.tableau[i][enter]
	}
	if leave < 0 {
		p.x[enter] = end(enter, sign)
		return true
	}
	pivot := p.tableau[leave]
	p.x[enter] += sign * stride
	p.x[p.basis[leave]], p.basis[leave] = end(p.basis[leave], -sign*pivot[enter]), enter
	floats.Scale(1/pivot[enter], pivot)
	for i, line := range p.tableau {
		if i != leave {
			floats.AddScaled(line, -line[enter], pivot)
		}
	}
	return true
}
