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

type experimentFinding struct {
	Now insight.Range `cbor:"1,keyasint"`
	// Prospects holds one for each candidate.
	Prospects []insight.Prospect `cbor:"2,keyasint"`
	// Band reports that the ranges are the averages of a band.
	Band bool `cbor:"3,keyasint,omitempty"`
}

// best returns the name of the candidate that ranks first. It is nil until all are
// scanned, and if none leaves a finite width.
func (f *experimentFinding) best(s *study.Study) any {
	first := insight.Ranking(f.Prospects)[0]
	pending := slices.ContainsFunc(f.Prospects, func(p insight.Prospect) bool { return p.Pending })
	return orNil(!pending && f.Prospects[first].Widest().Range.Width() < math.Inf(1), s.NextExperiment.Candidates[first].Name)
}

func rangeStatus(r insight.Range) string {
	return string(robust.Weaker(r.Ends[0].Status, r.Ends[1].Status))
}

func (f *experimentFinding) object(s *study.Study) render.Object {
	var candidates render.Object
	ranking := insight.Ranking(f.Prospects)
	for i, p := range f.Prospects {
		outcomes := make([]any, len(p.Outcomes))
		for j, o := range p.Outcomes {
			outcomes[j] = render.Object{
				{Key: "outcome", Value: o.Value},
				{Key: "lower", Value: o.Range.Ends[0].Value},
				{Key: "upper", Value: o.Range.Ends[1].Value},
				{Key: "width", Value: o.Range.Width()},
				{Key: "status", Value: rangeStatus(o.Range)},
			}
		}
		candidates = append(candidates, render.Member{Key: s.NextExperiment.Candidates[i].Name, Value: render.Object{
			{Key: "rank", Value: 1 + slices.Index(ranking, i)},
			{Key: "width", Value: p.Widest().Range.Width()},
			{Key: "widest_at", Value: p.Widest().Value},
			{Key: "least_outcome", Value: p.Possible.Ends[0].Value},
			{Key: "greatest_outcome", Value: p.Possible.Ends[1].Value},
			{Key: "draws", Value: orNil(p.Draws > 0, p.Draws)},
			{Key: "caveat", Value: orNil(p.Caveat != "", p.Caveat)},
			{Key: "outcomes", Value: outcomes},
		}})
	}
	return render.Object{
		{Key: "quantity", Value: s.Quantities[s.NextQuantity()].Name},
		{Key: "best", Value: f.best(s)},
		{Key: "width_now", Value: f.Now.Width()},
		{Key: "candidates", Value: candidates},
	}
}

func experimentFields(s *study.Study) []Field {
	var fields []Field
	at := func(p *Point) *experimentFinding {
		found, _ := p.find(experimentName).(*experimentFinding)
		return found
	}
	add := func(path, heading string, kind FieldType, value func(*experimentFinding) any) *Field {
		fields = append(fields, Field{Path: experimentName + "." + path, Heading: heading, Type: kind, Value: func(p *Point) any {
			if found := at(p); found != nil {
				return value(found)
			}
			return nil
		}})
		return &fields[len(fields)-1]
	}
	add("best", "best", Text, func(f *experimentFinding) any { return f.best(s) })
	add("width_now", "", Numeric, func(f *experimentFinding) any { return cell(f.Now.Width(), render.Number, roughDigits) })
	for i, candidate := range s.NextExperiment.Candidates {
		path := "candidates." + candidate.Name
		add(path+".width", candidate.Name+".width", Numeric, func(f *experimentFinding) any {
			return cell(f.Prospects[i].Widest().Range.Width(), render.Number, roughDigits)
		}).Doubt = func(p *Point) float64 {
			if widest := at(p).Prospects[i].Widest().Range; widest.Width() < math.Inf(1) {
				return insight.Accuracy*widest.Width() + widest.Doubt()
			}
			return 0
		}
		add(path+".widest_at", "", Numeric, func(f *experimentFinding) any {
			return cell(f.Prospects[i].Widest().Value, render.Number, roughDigits)
		})
	}
	return fields
}

func (f *experimentFinding) remark(s *study.Study) string {
	var names []string
	for i, p := range f.Prospects {
		if p.Caveat != "" {
			names = append(names, s.NextExperiment.Candidates[i].Name)
		}
	}
	if names == nil {
		return ""
	}
	return "the width is in doubt for " + render.List(names)
}

func (f *experimentFinding) write(out io.Writer, s *study.Study, _ bool) error {
	var text strings.Builder
	fmt.Fprintf(&text, "\nWhat would narrow %s most, whatever its outcome? The range is %s wide now.\n",
		render.Safe(s.Quantities[s.NextQuantity()].Name), valueText(f.Now.Width(), roughDigits))
	if f.Band {
		text.WriteString(bandNote)
	}
	for rank, i := range insight.Ranking(f.Prospects) {
		p, candidate := f.Prospects[i], s.NextExperiment.Candidates[i]
		fmt.Fprintf(&text, "\n  %d. %s, %s, %s.\n", rank+1, render.Safe(candidate.Name), render.Formula(candidate.Text), f.verdict(p))
		if p.Caveat != "" {
			fmt.Fprintf(&text, "     Caution: %s.\n", render.Safe(p.Caveat))
		}
		if err := writeOutcomes(&text, p); err != nil {
			return err
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (f *experimentFinding) verdict(p insight.Prospect) string {
	width := p.Widest().Range.Width()
	text := render.Number(width, roughDigits)
	if share := 100 * width / f.Now.Width(); share > 0 && share < math.Inf(1) {
		text += fmt.Sprintf(" (%s%% of that)", render.Number(share, 3))
	}
	switch {
	case math.IsNaN(width) && p.Pending:
		return "is not weighed yet"
	case math.IsNaN(width):
		return "could not be weighed"
	case math.IsInf(width, 1):
		return "may leave the range unbounded"
	case p.Pending:
		return "is still being scanned, and may leave a width of " + text + " or more"
	case p.Caveat != "":
		return "may leave a width of " + text + " or more"
	case p.Draws > 0:
		return fmt.Sprintf("leaves a width of at most %s with a chance of 95%%, judged by %d draws of its outcome", text, p.Draws)
	}
	return "leaves a width of at most " + text
}

// writeOutcomes shows the widest outcome, and a few that are spread over the rest.
func writeOutcomes(out io.Writer, p insight.Prospect) error {
	const steps = 4
	if len(p.Outcomes) == 0 {
		return nil
	}
	first, last, widest := p.Outcomes[0].Value, p.Outcomes[len(p.Outcomes)-1].Value, p.Widest()
	shown := map[float64]bool{widest.Value: true}
	for step := range steps + 1 {
		nearest := p.Outcomes[step*(len(p.Outcomes)-1)/steps]
		if target := first + (last-first)*float64(step)/steps; p.Possible.Width() < math.Inf(1) {
			nearest = slices.MinFunc(p.Outcomes, func(a, b insight.Outcome) int {
				return cmp.Compare(math.Abs(a.Value-target), math.Abs(b.Value-target))
			})
		}
		shown[nearest.Value] = true
	}
	digits := roughDigits + render.Digits(first, last) - render.UsualDigits
	heading := "outcome"
	if p.Draws > 0 {
		heading = "draw"
	}
	table := render.NewTable(out, "     ", heading, "range", "width")
	for _, o := range p.Outcomes {
		if !shown[o.Value] {
			continue
		}
		width := "0"
		if o.Range.Width() > o.Range.Doubt() {
			width = render.Number(o.Range.Width(), roughDigits)
		}
		if o.Range.Has(robust.Stopped) {
			width += " or more"
		}
		if p.Possible.Whole {
			digits = render.AllDigits
		}
		if err := table.Add(render.Number(o.Value, digits), rangeText(o.Range, roughDigits), width); err != nil {
			return err
		}
	}
	return table.Close()
}
