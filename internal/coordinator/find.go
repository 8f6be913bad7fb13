package coordinator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// named returns the studies of a name, the one submitted last first.
func (c *Coordinator) named(name string) (studies []*study) {
	for _, s := range c.studies {
		if s.newest().Name == name {
			studies = append(studies, s)
		}
	}
	slices.SortFunc(studies, func(a, b *study) int { return b.newest().Submitted.Compare(a.newest().Submitted) })
	return studies
}

// purpose says whether a name that several studies share may mean the latest of them.
type purpose bool

const (
	toRead   purpose = true
	toChange purpose = false
)

func (c *Coordinator) findStudy(ref string, p purpose) (*study, error) {
	if s := c.studies[ref]; s != nil {
		return s, nil
	}
	matches := c.named(ref)
	if len(matches) > 0 && p == toRead {
		return matches[0], nil
	}
	if len(matches) == 0 && ref != "" {
		matches = slices.DeleteFunc(c.sortedStudies(), func(s *study) bool { return !strings.HasPrefix(s.newest().ID, ref) })
	}
	switch len(matches) {
	case 0:
		return nil, job.Invalidf("no study has the name or id %q; `bipctl list` shows them all", ref)
	case 1:
		return matches[0], nil
	}
	var choices []string
	for _, s := range matches[:min(len(matches), 8)] {
		choices = append(choices, fmt.Sprintf("%s (%s)", s.newest().ID, s.newest().saved.State))
	}
	return nil, job.Invalidf("%q could mean any of %d studies; give an id, such as %s", ref, len(matches), strings.Join(choices, ", "))
}

func (c *Coordinator) findRevision(ref bus.Ref) (*revision, error) {
	s, err := c.findStudy(ref.Study, toRead)
	switch {
	case err != nil:
		return nil, err
	case ref.Revision == 0:
		return s.newest(), nil
	case ref.Revision < 0 || ref.Revision > len(s.revisions):
		return nil, job.Invalidf("study %s has no revision %d; its newest is %d", s.newest().ID, ref.Revision, len(s.revisions))
	}
	return s.revisions[ref.Revision-1], nil
}
