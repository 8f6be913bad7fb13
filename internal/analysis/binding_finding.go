package analysis

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// roughDigits is how many digits are shown of prices, widths and ratios, which are
// good to [insight.Accuracy].
const roughDigits = 4

const bandNote = "  It is a band, so each end, and each width, is the mean over its elements.\n"

type bindingFinding struct {
	Quantities []quantityBinding `cbor:"1,keyasint"`
}

type quantityBinding struct {
	Now insight.Range `cbor:"1,keyasint"`
	// Effects holds one for each constraint that is on.
	Effects []insight.Effect `cbor:"2,keyasint"`
	// Band reports that the ranges are the averages of a band.
	Band bool `cbor:"3,keyasint,omitempty"`
}

func (q *quantityBinding) middleShift(constraint int) float64 {
	return q.Effects[constraint].Without.Middle() - q.Now.Middle()
}

// ranking returns the constraints from the one whose loss would widen the range most.
func (q *quantityBinding) ranking() []int {
	order := make([]int, len(q.Effects))
	for i := range order {
		order[i] = i
	}
	holds := func(e insight.Effect) (count int) {
		for _, hold := range e.Ends {
			if hold.Binding {
				count++
			}
		}
		return count
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := q.Effects[i], q.Effects[j]
		return cmp.Or(cmp.Compare(min(holds(b), 1), min(holds(a), 1)), cmp.Compare(b.Without.Width(), a.Without.Width()), holds(b)-holds(a))
	})
	return order
}

func constraintNames(on []study.Constraint, indices []int) []string {
	names := make([]string, len(indices))
	for i, index := range indices {
		names[i] = on[index].Name
	}
	return names
}

// orNil returns a value, or nil if it does not exist.
func orNil(exists bool, value any) any {
	if !exists {
		return nil
	}
	return value
}

func (f *bindingFinding) object(s *study.Study) render.Object {
	var object render.Object
	on := switchedOn(s)
	for i, q := range f.Quantities {
		byConstraint, ranking := render.Object{}, q.ranking()
		for j, effect := range q.Effects {
			members := render.Object{
				{Key: "rank", Value: 1 + slices.Index(ranking, j)},
				{Key: "middle_shift", Value: q.middleShift(j)},
				{Key: "reason", Value: orNil(effect.Without.Reason != "", effect.Without.Reason)},
			}
			for k, side := range sides {
				hold, others := effect.Ends[k], []any{}
				for _, price := range hold.Prices[min(1, len(hold.Prices)):] {
					others = append(others, render.Object{{Key: "limit", Value: price.Limit}, {Key: "price", Value: price.Slope}, {Key: "price_error", Value: price.Error}})
				}
				members = append(members, render.Member{Key: side.name, Value: render.Object{
					{Key: "binding", Value: orNil(hold.Known, hold.Binding)},
					{Key: "with", Value: constraintNames(on, hold.With)},
					{Key: "price", Value: hold.Price().Slope},
					{Key: "price_error", Value: hold.Price().Error},
					{Key: "limit", Value: hold.Price().Limit},
					{Key: "other_limits", Value: others},
					{Key: "without", Value: effect.Without.Ends[k].Value},
					{Key: "without_status", Value: string(effect.Without.Ends[k].Status)},
				}})
			}
			byConstraint = append(byConstraint, render.Member{Key: on[j].Name, Value: members})
		}
		object = append(object, render.Member{Key: s.Quantities[i].Name, Value: byConstraint})
	}
	return object
}

func bindingFields(s *study.Study) []Field {
	var fields []Field
	for i, quantity := range s.Quantities {
		at := func(p *Point) *quantityBinding {
			if found, ok := p.find(bindingName).(*bindingFinding); ok {
				return &found.Quantities[i]
			}
			return nil
		}
		for j, constraint := range switchedOn(s) {
			add := func(path string, kind FieldType, value func(*quantityBinding, insight.Effect) any) *Field {
				fields = append(fields, Field{Path: strings.Join([]string{bindingName, quantity.Name, constraint.Name, path}, "."), Type: kind, Value: func(p *Point) any {
					if q := at(p); q != nil {
						return value(q, q.Effects[j])
					}
					return nil
				}})
				return &fields[len(fields)-1]
			}
			add("rank", Whole, func(q *quantityBinding, _ insight.Effect) any { return 1 + slices.Index(q.ranking(), j) })
			add("middle_shift", Numeric, func(q *quantityBinding, _ insight.Effect) any {
				return cell(q.middleShift(j), render.Number, roughDigits)
			})
			for k, side := range sides {
				add(side.name+".binding", Logical, func(_ *quantityBinding, e insight.Effect) any {
					return orNil(e.Ends[k].Known, e.Ends[k].Binding)
				}).Doubt = func(*Point) float64 { return 0 }
				add(side.name+".price", Numeric, func(_ *quantityBinding, e insight.Effect) any {
					return cell(e.Ends[k].Price().Slope, render.Number, roughDigits)
				}).Doubt = func(p *Point) float64 {
					price := at(p).Effects[j].Ends[k].Price()
					return max(price.Error, insight.Accuracy*math.Abs(price.Slope))
				}
				add(side.name+".without", Numeric, func(_ *quantityBinding, e insight.Effect) any {
					return cell(e.Without.Ends[k].Value, render.Number, render.UsualDigits)
				})
			}
		}
	}
	return fields
}

func (f *bindingFinding) remark(s *study.Study) string {
	var remarks []string
	on := switchedOn(s)
	for i, q := range f.Quantities {
		for k, side := range sides {
			if holders := slices.DeleteFunc(q.ranking(), func(j int) bool { return !q.Effects[j].Ends[k].Binding }); len(holders) > 0 {
				remarks = append(remarks, fmt.Sprintf("%s.%s is held by %s", s.Quantities[i].Name, side.name, render.List(constraintNames(on, holders))))
			}
		}
	}
	return strings.Join(remarks, "; ")
}

func (f *bindingFinding) write(out io.Writer, s *study.Study, _ bool) error {
	var text strings.Builder
	on := switchedOn(s)
	for i, q := range f.Quantities {
		fmt.Fprintf(&text, "\nWhat decides the range of %s, the weightiest constraint first:\n", render.Safe(s.Quantities[i].Name))
		if q.Band {
			text.WriteString(bandNote)
		}
		if len(on) == 0 {
			text.WriteString("  No constraint is on.\n")
		}
		for k, end := range q.Now.Ends {
			if end.Status == robust.Stopped {
				fmt.Fprintf(&text, "  The budget ran out at the %s end, so what holds it is not known.\n", sides[k].name)
			}
		}
		for rank, j := range q.ranking() {
			fmt.Fprintf(&text, "  %d. %s %s.\n", rank+1, render.Safe(on[j].Name), q.verdict(j, on))
			for _, line := range q.details(j) {
				fmt.Fprintf(&text, "     %s.\n", line)
			}
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// verdict says which ends a constraint holds.
func (q *quantityBinding) verdict(constraint int, on []study.Constraint) string {
	effect := q.Effects[constraint]
	lower, upper := effect.Ends[0], effect.Ends[1]
	jointly := func(hold insight.Hold) string {
		if len(hold.With) == 0 {
			return ""
		}
		return " jointly with " + render.List(constraintNames(on, hold.With)) + ", which would do without it"
	}
	switch {
	case lower.Binding && upper.Binding && slices.Equal(lower.With, upper.With):
		return "holds both ends" + jointly(upper)
	case lower.Binding && upper.Binding:
		return "holds the lower end" + jointly(lower) + ", and the upper end" + jointly(upper)
	case lower.Binding:
		return "holds the lower end" + jointly(lower)
	case upper.Binding:
		return "holds the upper end" + jointly(upper)
	case lower.Known && upper.Known:
		return "holds neither end"
	case effect.Without.Has(robust.Searching):
		return "is not weighed yet"
	case lower.Known:
		return "does not hold the lower end"
	case upper.Known:
		return "does not hold the upper end"
	}
	return "could not be weighed"
}

// details says what becomes of the range without a constraint, and with its limits moved.
func (q *quantityBinding) details(constraint int) (lines []string) {
	effect := q.Effects[constraint]
	without := effect.Without
	switch {
	case without.Reason != "":
		lines = append(lines, "Without it there is no range: "+render.Safe(without.Reason))
	case without.Empty:
		lines = append(lines, "Without it no prior was found")
	case without.Has(robust.Searching):
	case without.Has(robust.Stopped):
		lines = append(lines, "Without it the range is "+rangeText(without, render.UsualDigits)+" or wider: the budget ran out")
	case without.Ends[0].Value != q.Now.Ends[0].Value || without.Ends[1].Value != q.Now.Ends[1].Value:
		line := "Without it the range is " + rangeText(without, render.UsualDigits)
		if ratio := without.Width() / q.Now.Width(); ratio > 0 && ratio < math.Inf(1) {
			line += fmt.Sprintf(", %s times as wide", render.Number(ratio, max(roughDigits, min(render.UsualDigits, 2-int(math.Log10(math.Abs(ratio-1)+1e-9))))))
		}
		if shift := q.middleShift(constraint); math.Abs(shift) > without.Doubt()+q.Now.Doubt() && !math.IsInf(shift, 0) {
			line += ", and its middle moves by " + signed(shift)
		}
		lines = append(lines, line)
	}
	for k, hold := range effect.Ends {
		for _, price := range hold.Prices {
			if price.Slope == 0 {
				continue
			}
			about := ""
			if price.Error > insight.Accuracy*math.Abs(price.Slope) {
				about = " ± " + render.Number(price.Error, 2)
			}
			lines = append(lines, fmt.Sprintf("The %s end moves by %s%s for each unit that its limit rises from %s",
				sides[k].name, signed(price.Slope), about, render.Number(price.Limit, render.UsualDigits)))
		}
	}
	return lines
}

func signed(x float64) string {
	if x > 0 {
		return "+" + render.Number(x, roughDigits)
	}
	return render.Number(x, roughDigits)
}

// rangeText shows a range with at least the given digits, and more if it is narrow.
func rangeText(r insight.Range, digits int) string {
	low, high := r.Ends[0].Value, r.Ends[1].Value
	if r.Width() > r.Doubt() {
		digits += render.Digits(low, high) - render.UsualDigits
	}
	return fmt.Sprintf("[%s, %s]", valueText(low, digits), valueText(high, digits))
}
