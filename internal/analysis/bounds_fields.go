package analysis

import (
	"math"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/study"
)

// boundsAt returns a point's bounds, or nil.
func boundsAt(p *Point) *boundsFinding {
	found, _ := p.find(boundsName).(*boundsFinding)
	return found
}

func boundsFields(s *study.Study) []Field {
	var fields []Field
	divided := divideStudy(s)
	for i, quantity := range s.Quantities {
		if divided != nil {
			if size, _ := divided.Shape(i); size > 0 {
				fields = append(fields, bandFields(s, i)...)
				continue
			}
		}
		add := func(path, heading string, kind FieldType, value func(*boundsFinding, *quantityRange) any) *Field {
			if heading != "" {
				heading = quantity.Name + "." + heading
			}
			fields = append(fields, Field{Path: boundsName + "." + quantity.Name + "." + path, Heading: heading, Type: kind, Value: func(p *Point) any {
				if found := boundsAt(p); found != nil {
					return value(found, &found.Ranges[i])
				}
				return nil
			}})
			return &fields[len(fields)-1]
		}
		for _, side := range sides {
			add(side.name+".value", side.name, Numeric, func(_ *boundsFinding, r *quantityRange) any {
				return cell(side.value(r), render.Number, r.digits(s))
			}).Doubt = func(p *Point) float64 { return side.of(&boundsAt(p).Ranges[i]).gap() }
			add(side.name+".outer", "", Numeric, func(_ *boundsFinding, r *quantityRange) any {
				return cell(side.of(r).Outer, side.outward, r.digits(s))
			})
			add(side.name+".status", "", Text, func(_ *boundsFinding, r *quantityRange) any { return string(side.of(r).Status) })
			add(side.name+".log_evidence", "", Numeric, func(_ *boundsFinding, r *quantityRange) any {
				return cell(side.of(r).LogEvidence, render.Number, render.UsualDigits)
			})
			add(side.name+".warning", "", Text, func(_ *boundsFinding, r *quantityRange) any { return side.warning(r) })
		}
		heading := ""
		if len(s.Prior) > 0 {
			heading = "reference"
		}
		add("reference", heading, Numeric, func(f *boundsFinding, r *quantityRange) any {
			return cell(f.reference(s, i).Value, render.Number, r.digits(s))
		}).Doubt = func(p *Point) float64 { return boundsAt(p).reference(s, i).Error }
		add("status", "status", Text, func(_ *boundsFinding, r *quantityRange) any { return r.status() })
		add("best_log_evidence", "", Numeric, func(_ *boundsFinding, r *quantityRange) any {
			return cell(r.BestLogEvidence, render.Number, render.UsualDigits)
		})
	}
	return fields
}

// cell returns a number for a table, or nil if it does not exist.
func cell(x float64, text func(float64, int) string, digits int) any {
	if math.IsNaN(x) {
		return nil
	}
	return render.Rounded{Value: x, Text: text, Digits: digits}
}
