package study

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Sweep solves a study at every combination of its axes' values. Points are
// numbered from 0 in the order written, with the last axis varying fastest.
type Sweep []Axis

// An Axis gives a data name several values: those of List or, without a list,
// Count evenly spaced values from From to To.
type Axis struct {
	Name  string    `cbor:"1,keyasint"`
	Place Place     `cbor:"2,keyasint,omitzero"`
	List  []float64 `cbor:"3,keyasint,omitempty"`
	From  float64   `cbor:"4,keyasint,omitempty"`
	To    float64   `cbor:"5,keyasint,omitempty"`
	Count int       `cbor:"6,keyasint,omitempty"`
}

// Len returns the number of values on the axis.
func (a Axis) Len() int { return max(len(a.List), a.Count) }

// Value returns the i'th value on the axis.
func (a Axis) Value(i int) float64 {
	switch {
	case len(a.List) > 0:
		return a.List[i]
	case i == 0:
		return a.From
	case i == a.Count-1:
		return a.To
	}
	// The conversions keep the products from being fused, so that every CPU
	// finds the same value.
	steps := float64(a.Count - 1)
	value := (float64(a.From*(steps-float64(i))) + float64(a.To*float64(i))) / steps
	// Steps of 0.1 should pass through 0.3, as a list would, and not through
	// 0.30000000000000004.
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64)
	if moved, step := short-value, (a.To-a.From)/steps; moved*moved < 1e-12*step*step {
		return short
	}
	return value
}

// Count returns the number of points. An empty sweep has one.
func (s Sweep) Count() int {
	count := 1
	for _, axis := range s {
		count *= axis.Len()
	}
	return count
}

// At returns the value of each axis at a point.
func (s Sweep) At(point int) []float64 {
	values := make([]float64, len(s))
	for i, axis := range slices.Backward(s) {
		values[i] = axis.Value(point % axis.Len())
		point /= axis.Len()
	}
	return values
}

// Describe returns a point as text, such as "k = 2, n = 10".
func (s Sweep) Describe(point int) string {
	parts := make([]string, len(s))
	for i, value := range s.At(point) {
		parts[i] = s[i].Name + " = " + strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strings.Join(parts, ", ")
}

func (b *builder) setAxis(v value) (err *Error) {
	axis := Axis{Name: v.key, Place: v.place}
	if v.isMap() {
		err = axis.setSteps(v)
	} else {
		axis.List, err = v.numbers("row")
	}
	b.Sweep = put(b.Sweep, axis)
	return err
}

func (a *Axis) setSteps(v value) *Error {
	example := v.key + ": {from: 0, to: 1, count: 11}"
	fields, err := v.fields(example)
	if err != nil {
		return err
	}
	for _, field := range fields {
		if err := a.set(field); err != nil {
			return err
		}
	}
	if len(fields) != 3 {
		return v.place.Errorf("the sweep of %s needs from, to and count", a.Name).Fix("write it like %s", example)
	}
	return nil
}

func (a *Axis) set(v value) (err *Error) {
	switch v.key {
	case "from":
		a.From, err = v.finite()
	case "to":
		a.To, err = v.finite()
	case "count":
		var count int64
		count, err = v.whole(2, MaxSweepPoints)
		a.Count = int(count)
	default:
		err = v.unknownKey("from", "to", "count")
	}
	return err
}

func (b *builder) checkSweep() *Error {
	points := 1.0
	for _, axis := range b.Sweep {
		if i := find(b.Data, axis.Name); i >= 0 && !b.Data[i].Scalar {
			return axis.Place.Errorf("%s is a column, and a sweep gives it one number at a time", axis.Name).Fix("sweep a name that holds one number")
		}
		if math.IsInf((math.Abs(axis.From)+math.Abs(axis.To))*float64(axis.Count), 0) {
			return axis.Place.Errorf("the ends of the sweep of %s are too large to step between", axis.Name).Fix("list its values")
		}
		if points *= float64(axis.Len()); points > MaxSweepPoints {
			return axis.Place.Errorf("the sweep has more than %d points", MaxSweepPoints).Fix("use fewer values, or split it into several studies")
		}
	}
	return nil
}
