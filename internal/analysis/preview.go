package analysis

import (
	"strings"

	"github.com/bip/bip/pkg/study"
)

// Summary says in plain words what a study asks for, in lines that are safe to show.
func Summary(s *study.Study) string {
	var lines []string
	for _, a := range analysesOf(s) {
		lines = append(lines, a.summary(s))
	}
	return strings.Join(lines, "\n")
}

// Preview returns the names of a study's analyses, and describes the first tasks of one point.
func Preview(s *study.Study) (analyses, tasks []string) {
	for _, a := range analysesOf(s) {
		if analyses = append(analyses, a.name); a.plan == nil {
			continue
		}
		p := a.plan(s, blobs{})
		if p == nil {
			continue
		}
		for _, t := range p.templates() {
			tasks = append(tasks, t.purpose)
		}
	}
	return analyses, tasks
}
