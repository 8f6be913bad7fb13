package coordinator

import (
	"context"
	"errors"
	"slices"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/job"
)

const (
	// blobPart is how much of a blob is in memory for each worker that fetches it.
	blobPart = 8 << 20
	// wholeBlob is the size up to which a blob that is in memory anyway goes in one part, which
	// spares the worker a copy. Before a larger one, the worker must learn whether it has room.
	wholeBlob = 64 << 20
	// maxReplays is how often a revision goes back over its results to make a lost blob again.
	maxReplays = 8
)

// fetch reads a blob that a held bundle needs, from its plan or else from the store.
func (c *Coordinator) fetch(_ context.Context, request bus.FetchRequest) (part bus.Part, err error) {
	c.mu.Lock()
	b := c.bundles[request.Bundle]
	c.mu.Unlock()
	blob := b.find(request.Blob)
	if blob == nil {
		return part, errors.New("the bundle is no longer held")
	}
	data := blob.Data
	if data == nil && (request.Whole || request.Doubted) {
		data, err = c.Store.Blob(blob.Hash)
	}
	switch {
	case err != nil:
	case data == nil:
		part.Data, part.Size, err = c.Store.BlobPart(blob.Hash, request.Offset, blobPart)
	case request.Whole || request.Offset == 0 && len(data) <= wholeBlob:
		part = bus.Part{Data: data, Size: len(data)}
	default:
		rest := data[min(max(request.Offset, 0), len(data)):]
		part = bus.Part{Data: rest[:min(len(rest), blobPart)], Size: len(data)}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts.BytesSent += int64(len(part.Data))
	if r := b.revision; err != nil && r.run == b.run {
		// Once its plan is replayed, the result that has lost this blob counts as missing.
		c.Log.Warn("a stored result is unreadable, and is computed again", "id", r.ID, "error", err)
		if r.replays++; r.replays > maxReplays {
			c.fail(r, err)
		}
		c.stop(r)
		c.toSchedule.raise()
	}
	return part, err
}

// find returns one of the blobs of a bundle, which may be nil. It needs no lock.
func (b *bundle) find(hash job.Hash) *job.Blob {
	if b == nil {
		return nil
	}
	for _, t := range b.tasks {
		if t.Problem.Hash == hash {
			return t.Problem
		}
		if i := slices.IndexFunc(t.Bulk, func(blob *job.Blob) bool { return blob.Hash == hash }); i >= 0 {
			return t.Bulk[i]
		}
	}
	return nil
}

func (c *Coordinator) put(_ context.Context, request bus.PutRequest) (bus.Nothing, error) {
	return bus.Nothing{}, c.Store.PutBlob(&request.Blob)
}

func (c *Coordinator) input(_ context.Context, hash job.Hash) ([]byte, error) {
	return c.Store.Spec(hash)
}

func (c *Coordinator) bulk(_ context.Context, hash job.Hash) ([]byte, error) {
	return c.Store.Blob(hash)
}

// saveBlobs saves those of an answer's blobs that its plan has made.
func (c *Coordinator) saveBlobs(blobs []*job.Blob) {
	for _, blob := range blobs {
		if blob.Data != nil {
			b := c.change()
			b.Blobs, b.size = append(b.Blobs, blob), b.size+len(blob.Data)
		}
	}
}
