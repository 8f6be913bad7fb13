package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/export"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/internal/version"
)

// repeat is what is needed to repeat a run.
type repeat struct {
	Study export.Study
	// Export writes the study's files, and Run solves it.
	Export, Run string
	Facts       [][2]string
	// Sources holds each data file's name and digest.
	Sources [][2]string
}

func repeatOf(revision analysis.Revision) repeat {
	s, status := revision.Study, revision.Status
	r := repeat{Study: export.StudyOf(s), Export: fmt.Sprintf("bipctl export %s --revision %d", status.ID, status.Revision)}
	words := []string{"bipctl", "run", "study.yaml"}
	for _, word := range r.Study.Flags {
		words = append(words, shellWord(word))
	}
	for _, tag := range s.Requires {
		words = append(words, "--tag", shellWord(tag))
	}
	for _, m := range analysis.ExternalModels(s) {
		words = append(words, "--model", shellWord(strings.TrimSuffix(m.Name+"@"+m.Version, "@")+"=COMMAND"))
	}
	r.Run = strings.Join(words, " ")
	r.Facts = [][2]string{
		{"seed", fmt.Sprint(s.Seed)},
		{"submitted to", "bip with algorithm " + cmp.Or(status.Algorithm, "unknown") + "; the store does not record which release did the work"},
		{"reported by", fmt.Sprintf("bip %s, with algorithm %s", version.String(), analysis.Engine().Version)},
		{"submitted at", status.Created.UTC().Format("2006-01-02 15:04 UTC")},
		{"work", fmt.Sprintf("%s, of which %d reused; %s; %.3g s", render.Count(status.Work.Tasks, "task"), status.Work.Reused, render.Count(status.Work.Evaluations, "evaluation"), status.Work.Seconds)},
	}
	if status.Note != "" {
		r.Facts = append(r.Facts, [2]string{"this revision", status.Note})
	}
	for _, source := range s.Sources() {
		r.Sources = append(r.Sources, [2]string{source.File, fmt.Sprintf("%x", source.Digest)})
	}
	return r
}

// shellWord quotes text that a POSIX shell would not take as one plain word.
func shellWord(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("-_.@=", r)
	}) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
