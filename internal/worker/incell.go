package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/pkg/external"
	"github.com/bip/bip/pkg/job"
)

// toCell is a message from a worker.
type toCell struct {
	// Name, which is the worker's, and Models are its first word.
	Name   string
	Models []external.Offer
	// Offer and Grant come with a bundle's first slice.
	Offer *bus.Offer
	Grant bus.Grant
	Slice time.Duration
	Stop  bool
	Reply *relayed
}

// fromCell is a message from a cell, with one field set.
type fromCell struct {
	// Engine is its first word.
	Engine  string
	Request *relayed
	Outcome *bus.Outcome
}

// relayed is a cell's request of the coordinator, which its worker passes on, or the reply.
type relayed struct {
	ID    int
	Verb  string
	Data  []byte
	Error string
}

// relay is a cell's way to its worker.
type relay struct {
	mu      sync.Mutex
	encoder *gob.Encoder
	last    int
	// waiting holds a channel of *relayed for each request's ID.
	waiting sync.Map
}

func (r *relay) send(message fromCell) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(message) // if the worker has gone, reading from it says so
}

// exchange is a [bus.Channel].
func (r *relay) exchange(ctx context.Context, verb string, request bus.Pieces) ([]byte, error) {
	r.mu.Lock()
	r.last++
	id := r.last
	r.mu.Unlock()
	replies := make(chan *relayed, 1)
	r.waiting.Store(id, replies)
	defer r.waiting.Delete(id)
	r.send(fromCell{Request: &relayed{ID: id, Verb: verb, Data: slices.Concat(request...)}})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case reply := <-replies:
		if reply.Error != "" {
			return nil, errors.New(reply.Error)
		}
		return reply.Data, nil
	}
}

// RunCell makes this process a cell of the worker that started it. It returns as soon
// as that has gone, even in the middle of a step.
func RunCell(engine job.Engine, log *slog.Logger) error {
	// A signal to the whole job is for the worker, which still wants a checkpoint.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM)
	decoder, r := gob.NewDecoder(os.Stdin), &relay{encoder: gob.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr // so that a stray print cannot garble a message
	r.send(fromCell{Engine: engine.Version})
	var w *worker
	var b *bundle
	var work func(slice time.Duration)
	stop := func() {}
	for {
		var message toCell
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if w == nil {
			options := Options{Engine: engine, Log: log, Name: message.Name, Slots: 1, Models: message.Models}
			w = newWorker(context.Background(), context.Background(), options, bus.Channel(r.exchange))
		}
		if message.Offer != nil {
			if b != nil {
				b.endAttempt()
			}
			w.problems.forgetUnused()
			ctx, cancel := context.WithCancel(context.Background())
			b = &bundle{worker: w, offer: *message.Offer, granted: message.Grant.Tasks, sitting: message.Grant.Sitting}
			stop, work = cancel, func(slice time.Duration) {
				outcome := b.work(ctx, slice)
				b.puts.Wait()
				r.send(fromCell{Outcome: &outcome})
			}
		}
		switch {
		case message.Slice > 0:
			go work(message.Slice)
		case message.Stop:
			stop()
		case message.Reply != nil:
			if replies, wanted := r.waiting.Load(message.Reply.ID); wanted {
				replies.(chan *relayed) <- message.Reply
			}
		}
	}
}
