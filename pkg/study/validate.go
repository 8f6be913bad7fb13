package study

import (
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/pkg/formula/syntax"
)

func badName(name string, place Place) *Error {
	example := syntax.JoinWords(name)
	if example == "" {
		example = "x1"
	}
	return place.Errorf("a formula cannot refer to the name %q", name).
		Fix("start with a letter and use letters, digits and _, as in %s", example)
}

// checkNames makes sure that each name that formulas can use means one thing.
func (b *builder) checkNames() *Error {
	type meaning struct {
		kind  string
		place Place
	}
	taken := map[string]meaning{}
	claim := func(kind string, item named) *Error {
		name, place := item.label()
		if !syntax.IsName(name) {
			return badName(name, place)
		}
		if first, ok := taken[syntax.Fold(name)]; ok {
			return place.Errorf("%s is %s here and %s at %s", name, kind, first.kind, first.place).Fix("rename one of them")
		}
		taken[syntax.Fold(name)] = meaning{kind, place}
		return nil
	}
	for _, u := range b.Unknowns {
		if err := claim("an unknown", u); err != nil {
			return err
		}
	}
	for _, d := range b.Defines {
		if err := claim("a definition", d); err != nil {
			return err
		}
	}
	for _, m := range b.Models {
		if err := claim("a model", m); err != nil {
			return err
		}
	}
	// A column of text gives way to a name that the study declares.
	b.Data = slices.DeleteFunc(b.Data, func(d Datum) bool {
		_, declared := taken[syntax.Fold(d.Name)]
		return d.Fault != nil && declared
	})
	for _, d := range b.Data {
		kind := "data"
		if d.Heading {
			kind = strings.TrimSuffix("a column of "+d.Source.File, " of ")
		}
		if err := claim(kind, d); err != nil {
			return err
		}
	}
	for _, axis := range b.Sweep {
		if find(b.Data, axis.Name) >= 0 {
			continue
		}
		if err := claim("swept as data", axis); err != nil {
			return err
		}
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
