package bip

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/study"
)

// A Result is one revision of a study, with what it has found or its best so far.
type Result struct {
	Status job.Status
	Study  *study.Study
	// JSON is what bipctl result --json prints.
	JSON json.RawMessage

	// opened holds the members of each object or list that [Get] has looked into, by its path.
	opened sync.Map
}

// Result returns a revision of a study. The first is 1, and 0 is the newest.
func (c *Client) Result(ctx context.Context, ref string, revision int) (*Result, error) {
	r, err := c.revision(ctx, ref, revision)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = r.WriteJSON(&text)
	return &Result{Status: r.Status, Study: r.Study, JSON: text.Bytes()}, err
}

func (c *Client) revision(ctx context.Context, ref string, revision int) (analysis.Revision, error) {
	status, err := c.inner.Status(ctx, ref, revision)
	if err != nil {
		return analysis.Revision{}, err
	}
	return analysis.Load(ctx, c.inner, status)
}

// Draws returns the draws that were kept of a revision's posterior or, where that was found by
// quadrature, its marginal densities. point counts the points of a sweep from 0, and is 0 without one.
func (c *Client) Draws(ctx context.Context, ref string, revision, point int) (*summary.Detail, error) {
	r, err := c.revision(ctx, ref, revision)
	if err != nil {
		return nil, err
	}
	found, err := r.Point(point)
	if err != nil {
		return nil, err
	}
	return found.PosteriorDetail(r.Bulk)
}

// Get returns the part of a result at a path of keys and indices, such as
// "bounds.mean.upper.value" or "sweep.2.fit.estimate.u". A part that is missing or null is an error.
func Get[T any](r *Result, path string) (value T, _ error) {
	part, walked := r.JSON, 0
	for key := range strings.SplitSeq(path, ".") {
		if part = r.members(path[:walked], part)[key]; part == nil || string(part) == "null" {
			return value, fmt.Errorf("the result has nothing at %s of %s", key, path)
		}
		walked += len(key) + 1
	}
	err := json.Unmarshal(part, &value)
	return value, err
}

// members splits the part at a path only once, so that reading each point of a sweep does not read them all.
func (r *Result) members(path string, part json.RawMessage) (members map[string]json.RawMessage) {
	if known, ok := r.opened.Load(path); ok {
		return known.(map[string]json.RawMessage)
	}
	if list := []json.RawMessage(nil); bytes.HasPrefix(part, []byte("[")) && json.Unmarshal(part, &list) == nil {
		members = make(map[string]json.RawMessage, len(list))
		for i, item := range list {
			members[strconv.Itoa(i)] = item
		}
	} else {
		_ = json.Unmarshal(part, &members) // A number or a text has none.
	}
	r.opened.Store(path, members)
	return members
}
