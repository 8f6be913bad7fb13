package export

import (
	"fmt"
	"io"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bip/bip/internal/folder"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/formula/syntax"
	"github.com/bip/bip/pkg/study"
)

// Study is a stored study, with its adjustments, written back as a study file.
type Study struct {
	YAML string
	// Files holds the arrays that are too long to stand in the text, which names them.
	Files []File
	// Flags holds what a study file cannot say: the constraints that are switched off.
	Flags []string
}

// A File is one that a study names.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// mostInline is the length of the longest array that stands in the text.
const mostInline = 1000

// StudyOf writes a study back. Of a table it keeps only the columns that the study uses, under the names that it uses.
func StudyOf(s *study.Study) Study {
	w := &studyWriter{Study: s, names: folder.Names{}}
	var changes study.Changes
	constraints := make([]study.Entry, len(s.Constraints))
	for i, c := range s.Constraints {
		if constraints[i] = c.Entry; c.Off {
			changes.Off = append(changes.Off, c.Name)
		}
	}
	if changes.Off != nil {
		fmt.Fprintf(&w.text, "# Run it with --off for %s.\n", render.List(changes.Off))
	}
	w.write(0, entry{"name", quoted(s.Name)},
		entry{"unknowns", each(s.Unknowns, w.unknown)},
		entry{"define", formulas(s.Defines)},
		entry{"likelihood", each(s.Likelihood, likelihoodLine)},
		entry{"prior", formulas(s.Prior)},
		entry{"constraints", formulas(constraints)},
		entry{"quantities", formulas(s.Quantities)},
		entry{"analyses", w.analyses()},
		entry{"sweep", each(s.Sweep, axis)},
		entry{"seed", strconv.FormatUint(s.Seed, 10)},
		entry{"requires", w.option(s.Requires)},
		// Long lists of numbers come last, where they hide nothing.
		entry{"models", each(s.Models, w.model)},
		entry{"data", w.data("", s.Data)})
	return Study{YAML: w.text.String(), Files: w.files, Flags: changes.Flags()}
}

// An entry is a key, or an item of a list if that is empty. Its value is the rest of its line, or the entries below it, or nil to leave it out.
type entry struct {
	key   string
	value any
}

type studyWriter struct {
	*study.Study
	text  strings.Builder
	files []File
	names folder.Names
}

func (w *studyWriter) write(depth int, entries ...entry) {
	for _, e := range entries {
		lead := strings.Repeat("  ", depth) + "-"
		if e.key != "" {
			lead = lead[:2*depth] + quoted(e.key) + ":"
		}
		if line, ok := e.value.(string); ok {
			fmt.Fprintln(&w.text, lead, line)
		} else if below, _ := e.value.([]entry); len(below) > 0 {
			fmt.Fprintln(&w.text, lead)
			w.write(depth+1, below...)
		}
	}
}

func each[T any](items []T, write func(T) entry) (entries []entry) {
	for _, item := range items {
		entries = append(entries, write(item))
	}
	return entries
}

// plain matches text that YAML reads as it stands on a line of its own, unless that is a word of YAML's.
var plain = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[\pL_]|-?[\d.]+ )(?:[\pL\pN_ ()\[\],.+*/^<>=~|!-]|:[\d\]])*$`)
})

func quoted(text string) string {
	if plain().MatchString(text) && !strings.HasSuffix(text, " ") && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are YAML's too.
}

func formulas(entries []study.Entry) []entry {
	return each(entries, func(e study.Entry) entry { return entry{e.Name, quoted(e.Text)} })
}

func likelihoodLine(e study.Entry) entry {
	if e.Name != "" {
		return entry{value: e.Name + ": " + quoted(e.Text)}
	}
	return entry{value: quoted(e.Text)}
}

func number(x float64) string {
	if math.IsInf(x, 0) {
		return render.Number(x, render.AllDigits)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func list[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func numbers(values []float64) string { return list(values, number) }

// array returns some numbers or the name of their file, and then where they came from.
func (w *studyWriter) array(d study.Datum) (text string) {
	rows, columns := d.Shape()
	file := File{Write: func(out io.Writer) error {
		return writeNumPy(out, []int{rows, columns}[:1+min(d.Columns, 1)], d.Values)
	}}
	switch {
	case d.Scalar:
		text = number(d.Values[0])
	case d.Sparse != nil:
		file = File{"data." + w.names.New(d.Name) + ".mtx", func(out io.Writer) error { return writeMarket(out, d) }}
	case len(d.Values) > mostInline && (d.Columns == 0 || min(rows, columns) > 1): // a file's single row or column is read as a list
		file.Name = "data." + w.names.New(d.Name) + ".npy"
	case d.Columns > 0:
		text = list(slices.Collect(slices.Chunk(d.Values, columns)), numbers)
	default:
		text = numbers(d.Values)
	}
	if file.Name != "" {
		text, w.files = quoted(file.Name), append(w.files, file)
	}
	if digest := d.FileDigest(); digest != nil {
		text += fmt.Sprintf("  # from %s, SHA-256 %x", strconv.Quote(d.Source.File), digest)
	}
	return text
}

func (w *studyWriter) unknown(u study.Unknown) entry {
	var parts []string
	if !math.IsInf(u.Low, -1) || !math.IsInf(u.High, 1) {
		parts = append(parts, "range: "+numbers([]float64{u.Low, u.High}))
	}
	if u.Integer {
		parts = append(parts, "integer: true")
	}
	if u.Columns > 0 {
		parts = append(parts, fmt.Sprintf("size: [%d, %d]", u.Size/u.Columns, u.Columns))
	} else if u.Size > 0 {
		parts = append(parts, fmt.Sprint("size: ", u.Size))
	}
	if u.Start != nil {
		parts = append(parts, "start: "+number(*u.Start))
	} else if u.Starts != nil {
		parts = append(parts, "start: "+w.array(study.Datum{Name: u.Name + "-start", Values: u.Starts}))
	}
	return entry{u.Name, "{" + strings.Join(parts, ", ") + "}"}
}

func (w *studyWriter) data(prefix string, data []study.Datum) (entries []entry) {
	for _, d := range data {
		for _, name := range w.spellings(d) {
			d.Name = name
			entries = append(entries, entry{prefix + name, w.array(d)})
		}
	}
	return entries
}

// spellings returns the names by which the study knows some data. Only the heading of a column can be spelled in several ways.
func (w *studyWriter) spellings(d study.Datum) (names []string) {
	if d.Fault != nil {
		return nil
	}
	if !d.Heading {
		return []string{d.Name}
	}
	texts := slices.Concat(w.Defines, w.Likelihood, w.Prior, w.Quantities, w.NextExperiment.Candidates)
	for _, c := range w.Constraints {
		texts = append(texts, c.Entry)
	}
	for _, variant := range w.Stability.Against {
		texts = append(texts, study.Entry{Text: strings.Join(variant.Set, " ")})
	}
	for _, e := range append(texts, study.Entry{Text: strings.Join(w.NamedData(), " ")}) {
		for _, word := range syntax.Words(e.Text) {
			if word = syntax.Fold(word); word == syntax.Fold(d.Name) || study.LooseName(word) == study.LooseName(d.Name) && !w.declares(word) {
				names = append(names, word)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// declares reports whether a name means something just as it is spelled.
func (w *studyWriter) declares(name string) bool {
	_, constant := syntax.Constants[name]
	is := func(other string) bool { return syntax.Fold(other) == name }
	return constant || slices.ContainsFunc(w.Unknowns, func(u study.Unknown) bool { return is(u.Name) }) ||
		slices.ContainsFunc(w.Data, func(d study.Datum) bool { return is(d.Name) }) ||
		slices.ContainsFunc(w.Defines, func(e study.Entry) bool { return is(e.Name) }) ||
		slices.ContainsFunc(w.Models, func(m study.Model) bool { return is(m.Name) }) ||
		slices.ContainsFunc(w.Sweep, func(a study.Axis) bool { return is(a.Name) })
}

func (w *studyWriter) model(m study.Model) entry {
	m.Numbers.Datum.Name = m.Name
	parts := []entry{{string(m.Kind), w.option(m.Numbers)}}
	switch m.Kind {
	case study.Radon:
		parts[0].value = []entry{{"angles", parts[0].value}, {"detectors", w.option(m.Detectors)}}
	case study.External:
		parts = []entry{{"external", quoted(m.External)}, {"version", w.option(m.Version)}, {"outputs", w.option(m.Outputs)}, {"timeout", w.option(m.Timeout)}}
	}
	if m.Periodic {
		parts = append(parts, entry{"boundary", "periodic"})
	}
	return entry{m.Name, parts}
}

func axis(a study.Axis) entry {
	if len(a.List) > 0 {
		return entry{a.Name, numbers(a.List)}
	}
	return entry{a.Name, fmt.Sprintf("{from: %s, to: %s, count: %d}", number(a.From), number(a.To), a.Count)}
}

// analyses relies on each option's key being the name of its field, so it needs no change for a new one.
func (w *studyWriter) analyses() (entries []entry) {
	if w.Bounds.Tolerance == study.DefaultTolerance {
		s := *w.Study
		w.Study, s.Bounds.Tolerance = &s, 0
	}
	for _, a := range []entry{
		{"fit", w.Fit}, {"posterior", w.Posterior}, {"bounds", w.Bounds}, {"binding", w.Binding},
		{"next_experiment", w.NextExperiment}, {"stability", w.Stability}, {"risk", w.Risk},
	} {
		all := reflect.ValueOf(a.value)
		if !all.FieldByName("Listed").Bool() {
			continue
		}
		var options []entry
		for field, value := range all.Fields() {
			if field.Name != "Listed" && field.Name != "Place" && !value.IsZero() {
				options = append(options, entry{strings.ToLower(field.Name), w.option(value.Interface())})
			}
		}
		if a.value = options; options == nil {
			a.value = "{}"
		}
		entries = append(entries, a)
	}
	return entries
}

// option returns the value of an entry, which is nil for a zero one.
func (w *studyWriter) option(value any) any {
	if reflect.ValueOf(value).IsZero() {
		return nil
	}
	switch v := value.(type) {
	case string:
		return quoted(v)
	case float64:
		return number(v)
	case []string:
		return list(v, strconv.Quote)
	case []int:
		return list(v, strconv.Itoa)
	case []study.Entry:
		return formulas(v)
	case []study.Variant:
		return each(v, w.variant)
	case []study.Setting:
		return each(v, func(s study.Setting) entry { return entry{s.Datum.Name, w.option(s)} })
	case study.Setting:
		if name := v.Data + v.Rule; name != "" {
			return quoted(name)
		}
		if v.Datum.Values == nil && v.Datum.Sparse == nil {
			return nil
		}
		return w.array(v.Datum)
	}
	return fmt.Sprint(value)
}

func (w *studyWriter) variant(v study.Variant) entry {
	var changes []entry
	for _, change := range v.Set {
		path, value, _ := strings.Cut(change, "=")
		if value != "null" && strings.IndexAny(value, `[{"'`) != 0 { // as --set tells text from YAML
			value = quoted(value)
		} else {
			value = strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", 10))
		}
		changes = append(changes, entry{path, value})
	}
	for _, model := range each(v.Models, w.model) {
		changes = append(changes, entry{"models." + model.key, model.value})
	}
	return entry{v.Name, append(changes, w.data("data.", v.Data)...)}
}
