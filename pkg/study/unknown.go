package study

import (
	"math"
	"strconv"
)

// An Unknown is a scalar, a vector or an image, whose elements have the closed range
// [Low, High]. An end may be infinite. The finite ends of an integer unknown are integers.
type Unknown struct {
	Name    string   `cbor:"1,keyasint"`
	Place   Place    `cbor:"2,keyasint,omitzero"`
	Low     float64  `cbor:"3,keyasint"`
	High    float64  `cbor:"4,keyasint"`
	Integer bool     `cbor:"5,keyasint,omitempty"`
	Start   *float64 `cbor:"6,keyasint,omitempty"`
	// Size is the number of elements of a vector or an image, and 0 for a scalar.
	Size int `cbor:"7,keyasint,omitempty"`
	// Columns is the width of an image, whose elements are counted row by row.
	Columns int `cbor:"8,keyasint,omitempty"`
	// Starts stands in place of Start where each element has its own.
	Starts []float64 `cbor:"9,keyasint,omitempty"`
}

// ElementName returns the name of element i, such as u[3] or u[0][3], or that of a scalar.
func (u Unknown) ElementName(i int) string {
	switch {
	case u.Size == 0:
		return u.Name
	case u.Columns > 0:
		return u.Name + "[" + strconv.Itoa(i/u.Columns) + "][" + strconv.Itoa(i%u.Columns) + "]"
	}
	return u.Name + "[" + strconv.Itoa(i) + "]"
}

// Scalars returns u itself or, for a vector or an image, its elements.
func (u Unknown) Scalars() []Unknown {
	if u.Size == 0 {
		return []Unknown{u}
	}
	elements := make([]Unknown, u.Size)
	for i := range elements {
		elements[i] = Unknown{Name: u.ElementName(i), Place: u.Place, Low: u.Low, High: u.High, Integer: u.Integer, Start: u.Start}
		if u.Starts != nil {
			elements[i].Start = &u.Starts[i]
		}
	}
	return elements
}

// Scalars returns the unknowns in order, with each vector replaced by its elements.
func (s *Study) Scalars() []Unknown {
	scalars := make([]Unknown, 0, len(s.Unknowns))
	for _, u := range s.Unknowns {
		scalars = append(scalars, u.Scalars()...)
	}
	return scalars
}

func (b *builder) setUnknown(v value) *Error {
	u := Unknown{Name: v.key, Place: v.place, Low: math.Inf(-1), High: math.Inf(1)}
	fields, err := v.fields(v.key + ": {range: [0, 1]}")
	for _, field := range fields {
		if err := u.set(field); err != nil {
			return err
		}
	}
	b.Unknowns = put(b.Unknowns, u)
	return err
}

func (u *Unknown) set(v value) (err *Error) {
	switch v.key {
	case "range":
		return u.setRange(v)
	case "integer":
		u.Integer, err = v.boolean()
		return err
	case "start":
		return u.setStart(v)
	case "size":
		return u.setSize(v)
	}
	return v.unknownKey("range", "integer", "start", "size")
}

func (u *Unknown) setStart(v value) *Error {
	start, err := v.setting()
	if err == nil && start.Data != "" {
		err = v.mismatch("a finite number", finiteExample)
	}
	if err == nil {
		err = start.Datum.fill()
	}
	if u.Start, u.Starts = nil, start.Datum.Values; err == nil && start.Datum.Scalar {
		u.Start, u.Starts = &u.Starts[0], nil
	}
	return err
}

func (u *Unknown) setSize(v value) *Error {
	sides := v.items()
	if len(sides) > 2 || v.isList() && len(sides) == 0 {
		return v.place.Errorf("the size of %s has %d numbers", u.Name, len(sides)).Fix("give the length of a vector, or [rows, columns] for an image")
	}
	u.Size, u.Columns = 0, 0
	for i, item := range sides {
		side, err := item.whole(1, MaxSize)
		if err != nil {
			return err
		}
		if u.Size = max(u.Size, 1) * int(side); i == 1 {
			u.Columns = int(side)
		}
	}
	return nil
}

func (u *Unknown) setRange(v value) *Error {
	ends, items := [2]float64{math.Inf(-1), math.Inf(1)}, v.items()
	if v.isLeftBlank() || !v.isNull() && len(items) != 2 {
		return v.place.Errorf("the range of %s is not a list of two numbers", u.Name).Fix("write range: [low, high], with decimal points")
	}
	for i, item := range items {
		var ok bool
		if ends[i], ok = item.asNumber(); !ok {
			item.key = "an end of the range of " + u.Name
			return item.mismatch("a number", "0.5, 2*pi, inf or -inf")
		}
	}
	u.Low, u.High = ends[0], ends[1]
	switch {
	case u.Low > u.High:
		return v.place.Errorf("the range [%g, %g] of %s is backwards", u.Low, u.High, u.Name).Fix("write [%g, %g]", u.High, u.Low)
	case math.IsInf(u.Low, 1) || math.IsInf(u.High, -1):
		return v.place.Errorf("the range of %s holds no finite number", u.Name).Fix("write [-inf, inf] for the whole line")
	}
	return nil
}

func (b *builder) checkUnknowns() *Error {
	if len(b.Unknowns) == 0 {
		return b.Place.Errorf("the study has no unknowns").Fix("add them, as in %s", unknownsExample)
	}
	scalars := 0
	for i := range b.Unknowns {
		u := &b.Unknowns[i]
		if scalars += max(u.Size, 1); scalars > MaxSize {
			return u.Place.Errorf("the unknowns have more than %d elements in all", MaxSize).Fix("use a coarser grid")
		}
		if u.Integer {
			if math.Ceil(u.Low) > u.High {
				return u.Place.Errorf("the range [%g, %g] of %s holds no integer", u.Low, u.High, u.Name).Fix("widen it, or remove integer")
			}
			u.Low, u.High = math.Ceil(u.Low), math.Floor(u.High)
		}
		if err := u.checkStart(); err != nil {
			return err
		}
	}
	for _, prior := range b.Prior {
		if _, err := lookUp(b.Unknowns, prior.Name, "unknowns", prior.Place); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unknown) checkStart() *Error {
	starts := u.Starts
	switch {
	case u.Start != nil:
		starts = []float64{*u.Start}
	case starts != nil && len(starts) != u.Size:
		return u.Place.Errorf("%s has %d elements but its start has %d", u.Name, max(u.Size, 1), len(starts)).Fix("give one number, or a list with one for each element of a vector")
	}
	for _, start := range starts {
		if start < u.Low || start > u.High || u.Integer && start != math.Floor(start) {
			return u.Place.Errorf("%s cannot take its start value %g", u.Name, start).Fix("choose a value in its range [%g, %g]", u.Low, u.High)
		}
	}
	return nil
}
