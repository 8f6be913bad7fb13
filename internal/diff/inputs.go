// Package diff compares two revisions: what went in, and what came out.
package diff

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/study"
)

// Change is a value that differs. A and B are cells for package render, and nil
// on the side that lacks the value.
type Change struct {
	Path string
	A, B any
}

// Inputs lists the entries in which two studies differ. Names, places and comments do not count.
func Inputs(a, b *study.Study) []Change { return compare(entries(a), entries(b)) }

// compare returns the members that differ, in the order of a and then of b.
func compare(a, b render.Object) []Change {
	var changes []Change
	inB := make(map[string]any, len(b))
	for _, member := range b {
		inB[member.Key] = member.Value
	}
	for _, member := range a {
		if other := inB[member.Key]; render.Plain(other) != render.Plain(member.Value) {
			changes = append(changes, Change{member.Key, member.Value, other})
		}
		delete(inB, member.Key)
	}
	for _, member := range b {
		if inB[member.Key] != nil {
			changes = append(changes, Change{member.Key, nil, member.Value})
		}
	}
	return changes
}

// entries returns the text of each entry of s under its path.
func entries(s *study.Study) render.Object {
	var list render.Object
	add := func(path, text string) {
		if text != "" {
			list = append(list, render.Member{Key: path, Value: render.Formula(text)})
		}
	}
	for _, unknown := range s.Unknowns {
		add("unknowns."+unknown.Name, unknownText(unknown))
	}
	for _, datum := range s.Data {
		add("data."+datum.Name, datumText(datum))
		if digest := datum.FileDigest(); digest != nil {
			add("data."+datum.Name+".file", fmt.Sprintf("sha256 %.8x", digest))
		}
	}
	for _, entry := range s.Defines {
		add("define."+entry.Name, entry.Text)
	}
	for _, m := range s.Models {
		addOptions(add, "models."+m.Name, m)
	}
	for i, entry := range s.Likelihood {
		add("likelihood."+strconv.Itoa(i), entry.Text)
	}
	for _, entry := range s.Prior {
		add("prior."+entry.Name, entry.Text)
	}
	for _, constraint := range s.Constraints {
		if constraint.Off {
			constraint.Text += " (off)"
		}
		add("constraints."+constraint.Name, constraint.Text)
	}
	for _, entry := range s.Quantities {
		add("quantities."+entry.Name, entry.Text)
	}
	add("analyses.bounds.tolerance", number(s.Bounds.Tolerance))
	add("analyses.bounds.over", strings.Join(s.Bounds.Over, ", "))
	if s.Bounds.Budget != 0 {
		add("analyses.bounds.budget", strconv.FormatInt(s.Bounds.Budget, 10))
	}
	if s.Binding.Listed {
		add("analyses.binding", "listed")
	}
	add("analyses.next_experiment.quantity", s.NextExperiment.Quantity)
	for _, entry := range s.NextExperiment.Candidates {
		add("analyses.next_experiment.candidates."+entry.Name, entry.Text)
	}
	addOptions(add, "analyses.fit", s.Fit)
	addOptions(add, "analyses.posterior", s.Posterior)
	addOptions(add, "analyses.stability", s.Stability)
	addOptions(add, "analyses.risk", s.Risk)
	for _, axis := range s.Sweep {
		add("sweep."+axis.Name, axisText(axis))
	}
	add("seed", strconv.FormatUint(s.Seed, 10))
	add("requires", strings.Join(s.Requires, ", "))
	return list
}

func number(x float64) string { return render.Number(x, render.AllDigits) }

func unknownText(unknown study.Unknown) string {
	text := listText([]float64{unknown.Low, unknown.High})
	if unknown.Columns > 0 {
		text += fmt.Sprintf(", size [%d, %d]", unknown.Size/unknown.Columns, unknown.Columns)
	} else if unknown.Size > 0 {
		text += fmt.Sprintf(", size %d", unknown.Size)
	}
	if unknown.Starts != nil {
		text += ", start " + listText(unknown.Starts)
	}
	if unknown.Integer {
		text += ", integer"
	}
	if unknown.Start != nil {
		text += ", start " + number(*unknown.Start)
	}
	return text
}

func datumText(d study.Datum) string {
	switch {
	case d.Values == nil:
		return ""
	case d.Scalar:
		return number(d.Values[0])
	case d.Sparse != nil:
		return fmt.Sprintf("%s: %s at %s", d.ShapeText(), listText(d.Values), listText(d.Sparse.Cells))
	case d.Columns > 0:
		return d.ShapeText() + ": " + listText(d.Values)
	}
	return listText(d.Values)
}

// addOptions adds each field of a struct that is set, under its name in lower case.
func addOptions(add func(path, text string), path string, options any) {
	for field, value := range reflect.ValueOf(options).Fields() {
		if value.IsZero() || field.Name == "Name" {
			continue
		}
		path := path + "." + strings.ToLower(field.Name)
		switch option := value.Interface().(type) {
		case study.Place:
		case study.Setting:
			add(path, settingText(option))
		case []study.Setting:
			for _, setting := range option {
				add(path+"."+setting.Datum.Name, settingText(setting))
			}
		case []study.Variant:
			for _, variant := range option {
				addVariant(add, path+"."+variant.Name, variant)
			}
		default:
			add(path, fmt.Sprint(option))
		}
	}
}

func addVariant(add func(path, text string), path string, variant study.Variant) {
	add(path, strings.Join(variant.Set, "; "))
	for _, datum := range variant.Data {
		add(path+".data."+datum.Name, datumText(datum))
	}
	for _, m := range variant.Models {
		addOptions(add, path+".models."+m.Name, m)
	}
}

func settingText(s study.Setting) string { return cmp.Or(s.Rule, s.Data, datumText(s.Datum)) }

func axisText(axis study.Axis) string {
	if len(axis.List) > 0 {
		return listText(axis.List)
	}
	return fmt.Sprintf("%d values from %s to %s", axis.Count, number(axis.From), number(axis.To))
}

// shownValues is the longest list that is written out. A longer one is known by its hash.
const shownValues = 8

func listText(values []float64) string {
	if len(values) > shownValues {
		hash := sha256.New()
		_ = binary.Write(hash, binary.LittleEndian, values) // A hash takes any write.
		return fmt.Sprintf("%d values, sha256 %.8x", len(values), hash.Sum(nil))
	}
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = number(value)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
