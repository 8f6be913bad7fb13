package analysis

import (
	"context"
	"sync"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/study"
)

// A Reviser is a [Source] that takes new revisions.
type Reviser interface {
	Source
	Adjust(ctx context.Context, ref string, from int, submission job.Submission) (job.Status, error)
}

// Prepare checks a study and returns it ready to hand in, with the words as its note.
func Prepare(s *study.Study, words ...string) (job.Submission, error) {
	return blobs{}.prepare(s, words)
}

func (b blobs) prepare(s *study.Study, words []string) (job.Submission, error) {
	var hashing sync.WaitGroup
	if s.Values() >= bulkList {
		hashing.Go(func() { b.hash(s) }) // That leaves the hash of each list in b.
	}
	err := CheckPromptly(s)
	if hashing.Wait(); err != nil {
		return job.Submission{}, err
	}
	machine.Shed()
	submission := b.submission(s)
	submission.Note = job.Note(words...)
	return submission, nil
}

// Submission returns a study as a coordinator takes it. The two share memory.
func Submission(s *study.Study) job.Submission { return blobs{}.submission(s) }

func (b blobs) submission(s *study.Study) job.Submission {
	submission := job.Submission{Name: s.Name, Key: b.hash(s), Requires: s.Requires, Models: ExternalModels(s)}
	if submission.Spec, submission.Bulk = b.encodeSpec(s); submission.Spec[0] == longSpec {
		submission.Outline, _ = b.encodeSpec(outline(*s))
	}
	return submission
}

// Adjust queues a revision after from, which must be the newest of the study that ref names.
// The changes apply to from or, if file is not empty, to the study in that file. If the
// outcome is the study as it stands, it makes no revision and returns from.
func Adjust(ctx context.Context, to Reviser, ref string, from job.Status, file string, changes study.Changes) (job.Status, error) {
	old, err := Load(ctx, to, from)
	if err != nil {
		return from, err
	}
	var changed *study.Study
	words := changes.Flags()
	if file != "" {
		changed, err = study.Load(file, changes)
		words = append([]string{"--file", file}, words...)
	} else if changed, err = old.Study.Apply(changes); err == nil && changed.Name != from.Name {
		err = job.Invalidf("--set name: a study keeps its name in every revision; use `bipctl submit STUDY --set name=...` for a study of another name")
	}
	if err != nil {
		return from, err
	}
	changed.Name = from.Name
	submission, err := old.lists.prepare(changed, words)
	if err != nil || submission.Key == old.lists.hash(old.Study) {
		return from, err
	}
	return to.Adjust(ctx, ref, from.Revision, submission)
}
