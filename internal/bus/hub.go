package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

const (
	// patience is how long a frame waits for a handler before the caller is told to ask again.
	patience = time.Second
	// abandoned is how long a call is kept for a caller that has gone quiet.
	abandoned     = time.Minute
	reconnectWait = 250 * time.Millisecond
)

// Hub is the coordinator's end of the bus. It reconnects for ever.
type Hub struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	prefix   Prefix
	replicas int

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	secrets Secrets
	calls   map[string]*call
}

// call is a request on its way in, being served, or with its reply on the way out.
type call struct {
	request []byte
	begun   bool
	expiry  *time.Timer
	done    chan struct{} // closed when reply and err are set
	reply   Pieces
	err     error
}

// Hub connects the coordinator to its own server.
func (e *Embedded) Hub() (*Hub, error) {
	conn, err := Endpoint{Prefix: e.prefix, Role: coordinator, Secret: e.own}.dial(
		nats.InProcessServer(e.server), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait), logErrors(e.log))
	if err != nil {
		return nil, err
	}
	return newHub(conn, e.prefix, 1)
}

// coordinator is the role that the hub's own replies come to.
const coordinator Role = "coordinator"

// ExternalHub makes one attempt to connect the coordinator to a server that someone
// else runs. replicas 0 means three in a cluster, and otherwise one.
func ExternalHub(urls []string, login External, prefix Prefix, replicas int, log *slog.Logger) (*Hub, error) {
	conn, err := Endpoint{URLs: urls, Prefix: prefix, Role: coordinator, External: &login}.dial(
		nats.MaxReconnects(-1), nats.ReconnectWait(reconnectWait), nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost NATS; reconnecting", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Info("reconnected to NATS", "url", conn.ConnectedUrlRedacted()) }),
		logErrors(log),
	)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Request(prefix.calls(Admin), nil, patience); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another coordinator uses the prefix %q on this NATS server; choose another with --prefix", prefix)
	}
	if replicas == 0 {
		if replicas = 1; conn.ConnectedClusterName() != "" {
			replicas = 3
		}
	}
	return newHub(conn, prefix, replicas)
}

func logErrors(log *slog.Logger) nats.Option {
	return nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS", "error", err) })
}

func newHub(conn *nats.Conn, prefix Prefix, replicas int) (*Hub, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	h := &Hub{conn: conn, js: js, prefix: prefix, replicas: replicas, calls: map[string]*call{}}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	return h, nil
}

// URLs returns the servers that the hub knows, with those that a cluster announced.
func (h *Hub) URLs() []string { return h.conn.Servers() }

// Connected reports whether workers can be heard.
func (h *Hub) Connected() bool { return h.conn.IsConnected() }

// Nudge asks every worker for a heartbeat now. One that misses it is a beat late.
func (h *Hub) Nudge() { _ = h.conn.Publish(h.prefix.nudges(), nil) }

// Admit replaces the secrets that calls must be signed with.
func (h *Hub) Admit(secrets Secrets) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.secrets = secrets
}

// Serve starts to answer the calls that are signed with the secrets.
func (h *Hub) Serve(handlers Handlers, secrets Secrets) error {
	h.Admit(secrets)
	for role := range secrets {
		_, err := h.conn.Subscribe(h.prefix.calls(role), func(message *nats.Msg) {
			h.mu.Lock()
			defer h.mu.Unlock()
			// The hub may publish anywhere, so it replies only to inboxes.
			if h.ctx.Err() == nil && strings.HasPrefix(message.Reply, h.prefix.inbox("")) {
				secret := h.secrets[role]
				h.working.Go(func() { h.answer(handlers, role, secret, message) })
			}
		})
		if err != nil {
			return err
		}
	}
	return h.conn.Flush()
}

// Close disconnects, and waits for the handlers.
func (h *Hub) Close() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.conn.Close()
	h.working.Wait()
}

// answer replies to one frame. If the reply is lost, the caller tries again.
func (h *Hub) answer(handlers Handlers, role Role, secret string, message *nats.Msg) {
	v, size, data := h.judge(handlers, role, secret, message)
	_ = message.RespondMsg(&nats.Msg{Data: data, Header: nats.Header{
		verdictHeader: {string(v)},
		sizeHeader:    {strconv.Itoa(size)},
	}})
}

func (h *Hub) judge(handlers Handlers, role Role, secret string, message *nats.Msg) (v verdict, size int, data []byte) {
	f, err := readFrame(message, secret)
	if err != nil {
		return refused, 0, []byte(err.Error())
	}
	if role != Admin && handlers[f.verb].role != role {
		return invalid, 0, []byte("this connect file is for workers only, and cannot submit, read or change studies; use the coordinator's connect.json")
	}
	id := string(role) + f.call
	c := h.receive(handlers, id, f)
	if c == nil {
		return unknown, 0, nil
	}
	if f.position+len(f.part) < f.size {
		return goOn, 0, nil
	}
	select {
	case <-c.done:
	case <-time.After(patience):
		return goOn, 0, nil
	}

	sent, size := max(f.position-f.size, 0), c.reply.size()
	if size-sent <= partSize(h.conn) {
		c.expiry.Stop()
		h.forget(id)
	}
	switch {
	case c.err == nil:
		return answered, size, c.reply.part(sent, partSize(h.conn))
	case errors.Is(c.err, context.Canceled):
		return unknown, 0, nil
	case job.AsError(c.err).Invalid:
		return invalid, 0, []byte(c.err.Error())
	default:
		return failed, 0, []byte(c.err.Error())
	}
}

// receive adds a frame's part to its call, and starts the handler once the request
// is whole. It returns nil if the frame does not follow on from the one before.
func (h *Hub) receive(handlers Handlers, id string, f frame) *call {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.calls[id]
	if c == nil {
		if f.position != 0 || f.size > MaxRequest {
			return nil
		}
		c = &call{request: machine.Make[byte](max(f.size, 0))[:0], done: make(chan struct{}), expiry: time.AfterFunc(abandoned, func() { h.forget(id) })}
		h.calls[id] = c
	}
	c.expiry.Reset(abandoned)
	if c.begun && len(f.part) == 0 {
		return c
	}
	if c.begun || f.position != len(c.request) || f.position+len(f.part) > f.size {
		return nil
	}
	if c.request = append(c.request, f.part...); len(c.request) == f.size {
		request := c.request
		c.request, c.begun = nil, true
		h.working.Go(func() {
			defer close(c.done)
			c.reply, c.err = handlers.answer(h.ctx, f.verb, request)
		})
	}
	return c
}

func (h *Hub) forget(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.calls, id)
}
