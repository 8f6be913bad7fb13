package analysis

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// A Bracket holds one true end of a range: that lies between Value and Outer.
type Bracket struct {
	// Value is reached by an admissible prior, or is NaN while none is known.
	// Outer is proven to be beyond every such prior, or is infinite while nothing is.
	Value, Outer render.Rounded
	Status       robust.Status
}

// Gap returns the room that is left for the true end. It is not finite while a side is open.
func (b Bracket) Gap() float64 { return math.Abs(b.Outer.Value - b.Value.Value) }

// A Bracketed is how closely the range of a quantity is known.
type Bracketed struct {
	Name, Formula string
	// Elements is the size of a quantity that is a vector, whose ends are then means over its elements.
	Elements     int
	Lower, Upper Bracket
}

// Brackets returns an item for each quantity, or nil if the point has no bounds.
func (p *Point) Brackets() []Bracketed {
	found := boundsAt(p)
	if found == nil {
		return nil
	}
	all := make([]Bracketed, len(found.Ranges))
	for i := range all {
		all[i].Name, all[i].Formula = p.study.Quantities[i].Name, p.study.Quantities[i].Text
		ranges := found.Ranges[i : i+1]
		if b := found.Bands[i]; b != nil {
			ranges, all[i].Elements = b.Ranges, len(b.Ranges)
		}
		digits := ranges[0].digits(p.study)
		all[i].Lower, all[i].Upper = sides[0].bracket(ranges, digits), sides[1].bracket(ranges, digits)
	}
	return all
}

func (s side) bracket(ranges []quantityRange, digits int) Bracket {
	b := Bracket{render.Rounded{Text: render.Number, Digits: digits}, render.Rounded{Text: s.outward, Digits: digits}, s.of(&ranges[0]).Status}
	for i := range ranges {
		e := s.of(&ranges[i])
		b.Value.Value += s.value(&ranges[i]) / float64(len(ranges))
		b.Outer.Value += e.Outer / float64(len(ranges))
		b.Status = robust.Weaker(b.Status, e.Status)
	}
	if math.IsNaN(b.Outer.Value) {
		b.Outer.Value = math.Inf(s.direction)
	}
	return b
}

// SeeksBounds reports whether a study's points may come to have brackets.
func SeeksBounds(s *study.Study) bool { return slices.Contains(analysesOf(s), &boundsAnalysis) }
