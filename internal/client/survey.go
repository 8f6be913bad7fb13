package client

import (
	"context"
	"iter"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

// maxAhead is the most revisions that one request asks about.
const maxAhead = 256

// Survey is a client for reading a list of revisions in its order. It reads ahead, so
// that many small revisions cost few requests. Name each by its ID and Revision.
type Survey struct {
	*Client
	// following leads from each revision to the rest of the list, itself first.
	following map[bus.Ref][]bus.Ref
	outlines  map[bus.Ref][]byte
	pages     map[bus.Ref]bus.AnswersPage
}

// Survey returns a survey of some revisions.
func (c *Client) Survey(list []job.Status) *Survey {
	refs, following := make([]bus.Ref, len(list)), make(map[bus.Ref][]bus.Ref, len(list))
	for i, status := range list {
		refs[i] = bus.Ref{Study: status.ID, Revision: status.Revision}
		following[refs[i]] = refs[i:min(i+maxAhead, len(refs))]
	}
	return &Survey{c, following, map[bus.Ref][]byte{}, map[bus.Ref]bus.AnswersPage{}}
}

// Outline is [Client.Outline].
func (s *Survey) Outline(ctx context.Context, id string, revision int) ([]byte, error) {
	return readAhead(ctx, s, bus.Outlines, s.outlines, bus.Ref{Study: id, Revision: revision})
}

// Answers is [Client.Answers].
func (s *Survey) Answers(ctx context.Context, id string, revision int) iter.Seq2[job.Answer, error] {
	ref := bus.Ref{Study: id, Revision: revision}
	return answersOf(func(from int) (bus.AnswersPage, error) {
		if from == 0 {
			return readAhead(ctx, s, bus.FirstPages, s.pages, ref)
		}
		return s.page(ctx, ref, from)
	})
}

// readAhead returns a revision's reply. If that is not held, it is asked for with those that follow.
func readAhead[Reply any](ctx context.Context, s *Survey, verb bus.Verb[[]bus.Ref, []Reply], held map[bus.Ref]Reply, ref bus.Ref) (Reply, error) {
	if reply, found := held[ref]; found {
		return reply, nil
	}
	clear(held)
	refs := s.following[ref]
	if refs == nil {
		refs = []bus.Ref{ref}
	}
	replies, err := verb.Call(ctx, retrying{s.Client}, refs)
	for i, reply := range replies {
		held[refs[i]] = reply
	}
	return held[ref], err
}
