package analysis

import (
	"fmt"
	"math"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// boundsFinding holds an item for each of the study's quantities in each list.
type boundsFinding struct {
	Ranges []quantityRange `cbor:"1,keyasint"`
	// References is nil without a prior, and until their task is done.
	References []reference `cbor:"2,keyasint,omitempty"`
	// Bands holds the quantities that are vectors, whose item in each list is their first element's.
	Bands map[int]*band `cbor:"3,keyasint,omitempty"`
	// Fields names the unknowns that were integrated out before the search, which no witness holds.
	Fields []string `cbor:"4,keyasint,omitempty"`
}

func (f *boundsFinding) reference(s *study.Study, quantity int) reference {
	if f.References != nil {
		return f.References[quantity]
	}
	return missingReference(s)
}

func missingReference(s *study.Study) reference {
	if len(s.Prior) == 0 {
		return noReference("the study gives no prior")
	}
	return noReference("it is not computed yet")
}

// searched returns s with only the unknowns that the witnesses hold.
func (f *boundsFinding) searched(s *study.Study) *study.Study {
	if len(f.Fields) == 0 {
		return s
	}
	rest := *s
	rest.Unknowns = slices.DeleteFunc(slices.Clone(s.Unknowns), func(u study.Unknown) bool { return slices.Contains(f.Fields, u.Name) })
	return &rest
}

// now returns a quantity's range as package insight takes it.
func (f *boundsFinding) now(s *study.Study, quantity int) insight.Range {
	if b := f.Bands[quantity]; b != nil {
		return b.average(s)
	}
	return f.Ranges[quantity].now(s)
}

// side is the lower or the upper end of any range.
type side struct {
	name      string
	direction int
	of        func(*quantityRange) *end
	outward   func(x float64, digits int) string
}

var sides = [2]side{
	{"lower", -1, func(r *quantityRange) *end { return &r.Lower }, render.Floor},
	{"upper", +1, func(r *quantityRange) *end { return &r.Upper }, render.Ceiling},
}

// value is infinite at an unbounded end, and NaN where no prior has been found.
func (s side) value(r *quantityRange) float64 {
	if s.of(r).Status == robust.Unbounded {
		return math.Inf(s.direction)
	}
	return s.of(r).Value
}

// poorFit is the log of how many times worse than the best admissible prior an
// extreme one must explain the data, for that to be pointed out.
var poorFit = math.Log(1000)

func (s side) fitsPoorly(r *quantityRange) bool {
	return s.of(r).hasWitness() && r.BestLogEvidence-s.of(r).LogEvidence >= poorFit
}

// warning returns a sentence if the end's witness explains the data poorly, or else nil.
func (s side) warning(r *quantityRange) any {
	if !s.fitsPoorly(r) {
		return nil
	}
	decades := (r.BestLogEvidence - s.of(r).LogEvidence) / math.Ln10
	ratio := "10^" + render.Number(math.Floor(decades), render.UsualDigits)
	if decades < 6 {
		unit := math.Pow10(int(decades) - 1)
		ratio = fmt.Sprintf("%.0f", unit*math.Round(math.Pow(10, decades)/unit))
	}
	return fmt.Sprintf("The prior at the %s end explains the data about %s times worse than the best admissible prior does.", s.name, ratio)
}

// status returns the weaker of the ends' statuses.
func (r *quantityRange) status() string { return string(robust.Weaker(r.Lower.Status, r.Upper.Status)) }

func (r *quantityRange) logThreshold() float64 {
	if r.LogThreshold == nil {
		return math.NaN()
	}
	return *r.LogThreshold
}

// digits returns how many significant digits the range's numbers deserve.
func (r *quantityRange) digits(s *study.Study) int {
	digits := render.Digits(r.Lower.Value, r.Upper.Value)
	if tolerance := s.Bounds.Tolerance; tolerance > 0 && tolerance < study.DefaultTolerance {
		digits = max(digits, 1+int(math.Round(-math.Log10(tolerance))))
	}
	return digits
}

// gap returns how far the true end may lie beyond a certified value, and 0 for any other.
func (e *end) gap() float64 {
	if e.Status != robust.Certified {
		return 0
	}
	return math.Abs(e.Outer - e.Value)
}

func (f *boundsFinding) object(s *study.Study) render.Object {
	var over []any
	for _, name := range overNames(s) {
		over = append(over, name)
	}
	object, searched := make(render.Object, len(f.Ranges)), f.searched(s)
	for i := range f.Ranges {
		if object[i].Key = s.Quantities[i].Name; f.Bands[i] != nil {
			object[i].Value = f.Bands[i].object(searched, over)
		} else {
			object[i].Value = f.Ranges[i].object(searched, over, f.reference(s, i))
		}
	}
	return object
}

func (r *quantityRange) object(s *study.Study, over []any, ref reference) render.Object {
	return render.Object{
		{Key: "over", Value: over},
		{Key: "status", Value: r.status()},
		{Key: "reference", Value: ref.Value},
		{Key: "reference_error", Value: ref.Error},
		{Key: "reference_reason", Value: orNil(ref.Reason != "", ref.Reason)},
		{Key: "best_log_evidence", Value: r.BestLogEvidence},
		{Key: "log_threshold", Value: r.logThreshold()},
		{Key: "lower", Value: sides[0].object(s, r)},
		{Key: "upper", Value: sides[1].object(s, r)},
	}
}

func (s side) object(st *study.Study, r *quantityRange) render.Object {
	e := s.of(r)
	return render.Object{
		{Key: "value", Value: e.Value},
		{Key: "outer", Value: e.Outer},
		{Key: "status", Value: string(e.Status)},
		{Key: "log_evidence", Value: e.LogEvidence},
		{Key: "warning", Value: s.warning(r)},
		{Key: "witness", Value: e.witness(st)},
	}
}

func (f *boundsFinding) remark(s *study.Study) string {
	var ends []string
	for i := range f.Ranges {
		ranges := f.Ranges[i : i+1]
		if b := f.Bands[i]; b != nil {
			ranges = b.Ranges
		}
		for _, side := range sides {
			if slices.ContainsFunc(ranges, func(r quantityRange) bool { return side.fitsPoorly(&r) }) {
				ends = append(ends, s.Quantities[i].Name+"."+side.name)
			}
		}
	}
	if len(ends) == 0 {
		return ""
	}
	return "the extreme prior explains the data poorly at " + render.List(ends)
}
