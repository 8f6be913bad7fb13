package analysis

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/insight"
	"github.com/bip/bip/pkg/robust"
	"github.com/bip/bip/pkg/study"
)

// A band holds the range and the reference value of each element of a quantity.
type band struct {
	// Columns is the width of an image.
	Columns    int             `cbor:"1,keyasint,omitempty"`
	Ranges     []quantityRange `cbor:"2,keyasint"`
	References []reference     `cbor:"3,keyasint"`
}

// average returns the range of the mean lower end and the mean upper end.
func (b *band) average(s *study.Study) insight.Range {
	ranges := make([]insight.Range, len(b.Ranges))
	for i := range ranges {
		ranges[i] = b.Ranges[i].now(s)
	}
	return insight.Average(ranges, padded(nil, len(ranges), 1.0))
}

func (r *quantityRange) width() float64 { return sides[1].value(r) - sides[0].value(r) }

func (b *band) widest() (element int) {
	for i := range b.Ranges {
		if cmp.Less(b.Ranges[element].width(), b.Ranges[i].width()) {
			element = i
		}
	}
	return element
}

// each returns a value for each element: a list or, for an image, a list of rows.
func (b *band) each(value func(element int) any) render.Items {
	if b.Columns == 0 {
		return render.Items{Len: len(b.Ranges), At: value}
	}
	return render.Items{Len: len(b.Ranges) / b.Columns, At: func(row int) any {
		return render.Items{Len: b.Columns, At: func(column int) any { return value(row*b.Columns + column) }}
	}}
}

// object is that of a scalar quantity, with a value for each element in the place of each value that may differ.
func (b *band) object(s *study.Study, over []any) render.Object {
	objects := make([]render.Object, len(b.Ranges))
	for i := range objects {
		objects[i] = b.Ranges[i].object(s, over, b.References[i])
	}
	object, average := slices.Clone(objects[0]), b.average(s)
	for k, member := range object {
		switch member.Key {
		case "status":
			object[k].Value = rangeStatus(average)
		case "reference", "reference_error", "reference_reason":
			object[k].Value = b.each(func(i int) any { return objects[i][k].Value })
		case sides[0].name, sides[1].name:
			side := slices.Clone(member.Value.(render.Object))
			for j := range side {
				side[j].Value = b.each(func(i int) any { return objects[i][k].Value.(render.Object)[j].Value })
			}
			object[k].Value = side
		}
	}
	return append(object, render.Member{Key: "mean_width", Value: average.Width()}, render.Member{Key: "greatest_width", Value: b.Ranges[b.widest()].width()})
}

func (b *band) index(element int) string {
	return study.Unknown{Size: len(b.Ranges), Columns: b.Columns}.ElementName(element)
}

// count returns how many ends have a property.
func (b *band) count(has func(side, *quantityRange) bool) (count int) {
	for i := range b.Ranges {
		for _, side := range sides {
			if has(side, &b.Ranges[i]) {
				count++
			}
		}
	}
	return count
}

// write describes the band, and lists a few elements: all, or the widest among others evenly spaced.
func (b *band) write(out io.Writer, s *study.Study) error {
	const most = 12
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "  %-10s %s\n", label, fmt.Sprintf(format, args...))
	}
	widest, size := b.widest(), len(b.Ranges)
	line("band", "%s, %s wide on average and %s at most, at %s", render.Count(size, "element"),
		valueText(b.average(s).Width(), roughDigits), valueText(b.Ranges[widest].width(), roughDigits), b.index(widest))
	for _, status := range slices.Backward(robust.Statuses) {
		if count := b.count(func(d side, r *quantityRange) bool { return d.of(r).Status == status }); count > 0 {
			line("status", "%d of %d ends %s", count, 2*size, describeStatus(status))
		}
	}
	if count := b.count(side.fitsPoorly); count > 0 {
		line("caution", "At %s the extreme prior explains the data over 1000 times worse than the best admissible prior does.", render.Count(count, "end"))
	}
	shown := []int{widest}
	for k := range min(size, most) {
		shown = append(shown, k*(size-1)/max(min(size, most)-1, 1))
	}
	slices.Sort(shown)
	fmt.Fprintln(out)
	table := render.NewTable(out, "    ", "element", "lower", "reference", "upper")
	for _, i := range slices.Compact(shown) {
		r := &b.Ranges[i]
		if err := table.Add(b.index(i), valueText(sides[0].value(r), render.UsualDigits), cell(b.References[i].Value, render.Number, render.UsualDigits), valueText(sides[1].value(r), render.UsualDigits)); err != nil {
			return err
		}
	}
	err := table.Close()
	if size > most {
		fmt.Fprintln(out, "    --json has every element, with its extreme priors.")
	}
	return err
}

// bandFields returns the fields of a quantity that is a vector.
func bandFields(s *study.Study, quantity int) []Field {
	name := s.Quantities[quantity].Name
	field := func(key string, kind FieldType, value func(*band) any) Field {
		return Field{Path: boundsName + "." + name + "." + key, Heading: name + "." + key, Type: kind, Value: func(p *Point) any {
			if found := boundsAt(p); found != nil && found.Bands[quantity] != nil {
				return value(found.Bands[quantity])
			}
			return nil
		}}
	}
	fields := []Field{
		field("mean_width", Numeric, func(b *band) any { return cell(b.average(s).Width(), render.Number, roughDigits) }),
		field("greatest_width", Numeric, func(b *band) any { return cell(b.Ranges[b.widest()].width(), render.Number, roughDigits) }),
		field("status", Text, func(b *band) any { return rangeStatus(b.average(s)) }),
	}
	fields[0].Doubt = func(p *Point) float64 { return boundsAt(p).Bands[quantity].average(s).Doubt() }
	fields[1].Doubt = func(p *Point) float64 {
		b := boundsAt(p).Bands[quantity]
		return b.Ranges[b.widest()].now(s).Doubt()
	}
	return fields
}
