package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

// nearCache is the size of the cache of a worker in its coordinator's process, for
// which a blob that it has dropped is only a file to read.
const nearCache = 64 << 20

// cacheSize is the default of [Options.Cache].
func cacheSize() int { return int(min(machine.Limit()/4, 1<<40, float64(^uint(0)>>2))) }

// blobs returns the data of a task's blobs, fetching those that the worker lacks.
func (b *bundle) blobs(ctx context.Context, hashes []job.Hash) ([][]byte, error) {
	all := make([][]byte, len(hashes))
	for i, hash := range hashes {
		if all[i], _ = b.cache.Get(hash); all[i] != nil {
			continue
		}
		var err error
		if all[i], err = b.blob(ctx, hash); err != nil {
			return nil, err
		}
		b.problems.forget(b.cache.Trim(hashes...))
	}
	return all, nil
}

// blob fetches a blob into the cache, unless another slot has meanwhile.
func (b *bundle) blob(ctx context.Context, hash job.Hash) ([]byte, error) {
	if !take(ctx, b.fetching) {
		return nil, errInterrupted
	}
	defer func() { <-b.fetching }()
	if data, found := b.cache.Get(hash); found {
		return data, nil
	}
	data, err := b.fetch(ctx, hash)
	if _, tooLarge := errors.AsType[*machine.MemoryError](err); tooLarge {
		return nil, fmt.Errorf("on worker %s, %w", b.Name, err)
	} else if err != nil {
		return nil, errInterrupted
	}
	b.cache.Put(hash, data, len(data))
	return data, nil
}

func (b *bundle) fetch(ctx context.Context, hash job.Hash) ([]byte, error) {
	request := bus.FetchRequest{Bundle: b.offer.Bundle, Blob: hash, Whole: b.Local != nil}
	part, err := bus.Fetch.Call(ctx, b.caller, request)
	if err != nil || request.Whole {
		return part.Data, err
	}
	data := part.Data
	if len(data) < part.Size {
		if err := machine.Need(part.Size, "a task's input"); err != nil {
			return nil, err
		}
		data = append(machine.Make[byte](part.Size)[:0], data...)
	}
	for len(data) < part.Size && len(part.Data) > 0 {
		request.Offset = len(data)
		if part, err = bus.Fetch.Call(ctx, b.caller, request); err != nil {
			return nil, err
		}
		data = append(data, part.Data...)
	}
	if job.NewBlob(data).Hash != hash {
		request.Doubted = true
		_, err := bus.Fetch.Call(ctx, b.caller, request)
		return nil, errors.Join(errors.New("a blob fails its checksum"), err)
	}
	return data, nil
}

// maxPuts is how many blobs may be on their way to the store before a slot has to wait.
const maxPuts = 8

// put starts to hand in the blobs that a task has made, and keeps them for the tasks that
// follow it. used names those that it was given.
func (b *bundle) put(made []*job.Blob, used []job.Hash) {
	for _, blob := range made {
		if blob.Data == nil || !take(b.reporting, b.putting) {
			continue
		}
		b.puts.Go(func() {
			defer func() { <-b.putting }()
			// This fails only if the worker is leaving. A result that lacks a blob is not recorded.
			_, _ = bus.Put.Call(b.reporting, insistent{b.worker}, bus.PutRequest{Blob: *blob})
		})
		b.cache.Put(blob.Hash, blob.Data, len(blob.Data))
	}
	b.problems.forget(b.cache.Trim(slices.Concat(used, job.Hashes(made))...))
}
