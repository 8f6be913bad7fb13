// Package client is how bipctl reaches a coordinator: through a connect file, through
// the live owner of a store, or, if there is none, by owning the store itself.
package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// ErrNoStore says that there is no store to read.
var ErrNoStore = store.ErrMissing

const (
	// patience is how long a request waits for a coordinator to come back.
	patience = 10 * time.Second
	// lockPause is the time between attempts to take a store.
	lockPause = 5 * time.Millisecond
	// shareAfter is how long a client keeps a store to itself. One that takes longer,
	// such as when its output goes to a pager, serves the others.
	shareAfter = time.Second
)

// Options says which coordinator to reach.
type Options struct {
	// Store is a store's folder. Connect is a connect file, and wins if it is set.
	Store, Connect string
	Engine         job.Engine
	// Create makes the store if there is none.
	Create bool
	// Log hears of damage and other trouble that the client could get past. It may be nil.
	Log *slog.Logger
}

// Client makes requests of a coordinator, one at a time.
//
// A ref is a study's id, a unique start of it, or its name. A name that several
// studies share means the one submitted last, but will not do to change a study.
// Revision 0 is the newest. An error for which job.AsError(err).Invalid holds is
// the request's fault.
type Client struct {
	options Options
	// Either host is set, or link is.
	host *host.Host
	link *bus.Link
	// lasting says that the linked owner is one that is likely to be restarted, and
	// reached that it has answered, so that a restart is worth waiting for.
	lasting, reached bool
	// serve has the host answer other processes, and share calls it after a while.
	serve func() error
	share *time.Timer
	// working says that the host has a worker.
	working bool
}

// Open returns a client. It starts no NATS server.
func Open(ctx context.Context, options Options) (*Client, error) {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	c := &Client{options: options}
	if options.Connect != "" {
		if _, err := bus.ReadEndpoint(options.Connect); err != nil {
			return nil, job.Invalidf("%v", err)
		}
		c.link = c.newLink()
		return c, nil
	}
	for deadline := time.Now().Add(patience); ; {
		err := c.findOwner()
		if errors.Is(err, ErrNoStore) {
			return nil, invalid{err}
		} else if err == nil {
			return c, nil
		}
		// An owner that does not serve is another bipctl, and soon does or is done.
		if !errors.Is(err, store.ErrLocked) || time.Now().After(deadline) {
			return nil, err
		}
		if !bus.Sleep(ctx, lockPause) {
			return nil, ctx.Err()
		}
	}
}

// Within returns a client for the process that holds h. It takes any number of requests
// at once, and must not be closed or asked to work.
func Within(h *host.Host) *Client { return &Client{host: h} }

// invalid marks an error as the request's fault, and keeps its chain.
type invalid struct{ error }

func (e invalid) Unwrap() []error { return []error{e.error, &job.Error{Invalid: true}} }

// findOwner takes the store, or links to the owner that serves it.
func (c *Client) findOwner() error {
	o := c.options
	h, err := host.Open(host.Options{Dir: o.Store, Create: o.Create, Engine: o.Engine, Log: o.Log})
	if err == nil {
		if c.link != nil {
			c.link.Close()
		}
		c.host, c.link, c.serve = h, nil, sync.OnceValue(h.ServeRun)
		c.share = time.AfterFunc(shareAfter, func() { _ = c.serve() }) // failing that, others wait
		return nil
	}
	if !errors.Is(err, store.ErrLocked) {
		return err
	}
	owner, unknown := c.readOwner()
	if unknown != nil {
		return err
	}
	if c.lasting = !owner.Transient; c.link == nil {
		c.link = c.newLink()
	}
	return nil
}

func (c *Client) newLink() *bus.Link {
	switch {
	case c.options.Connect != "":
		return bus.FileLink(c.options.Connect)
	case c.host != nil:
		return c.host.Link(c.readOwner)
	default:
		return bus.NewLink(c.readOwner)
	}
}

func (c *Client) readOwner() (bus.Endpoint, error) {
	owner, err := bus.ReadEndpoint(filepath.Join(c.options.Store, host.OwnerFile))
	if err != nil {
		err = fmt.Errorf("%w: the store's owner has stopped serving", bus.ErrUnreachable)
	}
	return owner, err
}

// Close disconnects, or gives the store up.
func (c *Client) Close() error {
	if c.host != nil {
		if !c.share.Stop() {
			_ = c.serve() // waits for the timer's call
		}
		return c.host.Close()
	}
	c.link.Close()
	return nil
}

// Live reports whether a coordinator is handing out work. If not, a study that is
// submitted or resumed is only queued.
func (c *Client) Live() bool { return c.link != nil || c.working }

// retrying is the client as a [bus.Caller] that rides out a change of owner.
type retrying struct{ *Client }

func (c retrying) Call(ctx context.Context, verb string, request, reply any) error {
	var since time.Time
	for backoff := (bus.Backoff{}); c.host == nil; {
		err := c.link.Call(ctx, verb, request, reply)
		if !errors.Is(err, bus.ErrUnreachable) {
			c.reached = true
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		late := time.Since(since) > patience
		if c.options.Connect == "" && (late || !c.lasting || !c.reached) {
			if err := c.findOwner(); err != nil && !errors.Is(err, store.ErrLocked) {
				return err
			} else if c.host != nil {
				break
			}
		}
		if late {
			return fmt.Errorf("%w; check that it is running, and that this machine can reach that address", err)
		}
		if !bus.Sleep(ctx, backoff.Next()) {
			return ctx.Err()
		}
	}
	return c.host.Local.Call(ctx, verb, request, reply)
}
