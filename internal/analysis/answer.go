package analysis

import (
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// answerFormat is the first byte of a stored answer. Every later version must read it, so
// the numbers in this package's cbor tags are never changed or reused.
const answerFormat = 1

// conflictSection names the only section of an infeasible point's answer.
const conflictSection = "conflict"

// appendSection adds a named value to an answer, which may be nil. An answer is
// its format and then, for each section, a length, a name and a CBOR value.
func appendSection(answer []byte, name string, value any) []byte {
	if answer == nil {
		answer = []byte{answerFormat}
	}
	return appendEncoded(slices.Concat(answer, []byte{byte(len(name))}, []byte(name)), value)
}

func readAnswer(s *study.Study, answer job.Answer) (*Point, error) {
	point := &Point{Index: answer.Point, State: answer.State, Partial: answer.State == job.Running, study: s}
	switch {
	case answer.State == job.Failed:
		point.Failure = string(answer.Body)
	case point.Partial && len(answer.Body) == 0:
	default:
		if err := point.readSections(answer.Body); err != nil {
			return nil, err
		}
	}
	return point, nil
}

func (p *Point) readSections(body []byte) error {
	rest, err := afterFormat(body, answerFormat, "answer")
	for err == nil && len(rest) > 0 {
		end := min(1+int(rest[0]), len(rest))
		name := rest[1:end]
		var value any
		if string(name) == conflictSection {
			value = &p.Conflict
		} else if i := slices.IndexFunc(registry, func(a *analysis) bool { return a.name == string(name) }); i >= 0 {
			found := registry[i].newFinding()
			p.findings, value = append(p.findings, namedFinding{registry[i].name, found}), found
		} else {
			return fmt.Errorf("a stored answer holds the analysis %q, which this version lacks; use a newer bip", name)
		}
		if rest, err = decoder.UnmarshalFirst(rest[end:], value); err != nil {
			return fmt.Errorf("a stored answer cannot be read: %w", err)
		}
	}
	return err
}
