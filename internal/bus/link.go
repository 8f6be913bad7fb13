package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/job"
)

// Link is a worker's or a client's way to a coordinator. Whenever it has to connect
// it looks the endpoint up again, and so follows a new address or new credentials.
type Link struct {
	find    func() (Endpoint, error)
	options []nats.Option
	nudged  chan struct{}

	mu       sync.Mutex
	conn     *nats.Conn
	endpoint Endpoint
}

// NewLink returns a link that connects when it is first used.
func NewLink(find func() (Endpoint, error)) *Link {
	// A request that the server denies would otherwise look like a timeout.
	closeIfDenied := nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			conn.Close()
		}
	})
	l := &Link{find: find, nudged: make(chan struct{}, 1)}
	l.options = []nats.Option{nats.NoReconnect(), closeIfDenied, nats.ClosedHandler(func(*nats.Conn) { l.nudge() })}
	return l
}

func (l *Link) nudge() {
	select {
	case l.nudged <- struct{}{}:
	default:
	}
}

// FileLink returns a link to the coordinator that a connect file names. While the
// file is missing or half copied, the coordinator counts as unreachable.
func FileLink(path string) *Link {
	return NewLink(func() (Endpoint, error) {
		endpoint, err := ReadEndpoint(path)
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		return endpoint, err
	})
}

// Nudged signals that the coordinator has new orders for its workers, or has gone.
func (l *Link) Nudged() <-chan struct{} { return l.nudged }

// Close disconnects. The next call would connect again.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		l.conn.Close()
	}
}

func (l *Link) connect() (*nats.Conn, Endpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil && !l.conn.IsClosed() {
		return l.conn, l.endpoint, nil
	}
	endpoint, err := l.find()
	if err != nil {
		return nil, endpoint, err
	}
	conn, err := endpoint.dial(l.options...)
	if err != nil {
		return nil, endpoint, err
	}
	_, err = conn.Subscribe(endpoint.Prefix.nudges(), func(*nats.Msg) { l.nudge() })
	if err != nil {
		conn.Close()
		return nil, endpoint, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	l.conn, l.endpoint = conn, endpoint
	return conn, endpoint, nil
}

// rotationLag is the longest that a connect file and its coordinator disagree while
// credentials are rotated.
const rotationLag = 500 * time.Millisecond

// Call implements [Caller].
func (l *Link) Call(ctx context.Context, verb string, request, reply any) error {
	return Channel(l.Exchange).Call(ctx, verb, request, reply)
}

// Exchange is a [Channel].
func (l *Link) Exchange(ctx context.Context, verb string, request Pieces) ([]byte, error) {
	if request.size() > MaxRequest {
		return nil, job.Invalidf("the request has %d bytes, and the limit is %d", request.size(), MaxRequest)
	}
	reply, err := l.exchange(ctx, verb, request)
	if errors.Is(err, ErrRefused) && Sleep(ctx, rotationLag) {
		return l.exchange(ctx, verb, request)
	}
	return reply, err
}

func (l *Link) exchange(ctx context.Context, verb string, request Pieces) (reply []byte, err error) {
	conn, endpoint, err := l.connect()
	if err != nil {
		return nil, err
	}
	f := frame{call: rand.Text(), verb: verb, size: request.size()}
	for {
		f.part = request.part(f.position, partSize(conn))
		message, err := send(ctx, conn, f.message(endpoint.Prefix.calls(endpoint.Role), endpoint.Secret))
		if err != nil {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			l.leaveIfMoved(conn, endpoint)
			return nil, err
		}
		f.position += len(f.part)
		switch v := verdict(message.Header.Get(verdictHeader)); v {
		case goOn:
		case answered:
			size, _ := strconv.Atoi(message.Header.Get(sizeHeader))
			if reply == nil {
				reply = machine.Make[byte](max(size, 0))[:0]
			}
			if reply = append(reply, message.Data...); len(reply) >= size {
				return reply, nil
			}
			f.position += len(message.Data)
		case failed, invalid:
			return nil, &job.Error{Cause: string(message.Data), Invalid: v == invalid}
		case refused:
			l.leaveIfMoved(conn, endpoint)
			return nil, fmt.Errorf("%w: %s", ErrRefused, message.Data)
		default:
			return nil, fmt.Errorf("%w: it restarted in the middle of a request", ErrUnreachable)
		}
	}
}

// leaveIfMoved drops a connection if the endpoint has changed since it was made. An
// external server keeps a connection up whatever becomes of the coordinator.
func (l *Link) leaveIfMoved(conn *nats.Conn, was Endpoint) {
	if now, err := l.find(); err == nil && (now.Secret != was.Secret || now.Prefix != was.Prefix) {
		conn.Close()
	}
}

func send(ctx context.Context, conn *nats.Conn, message *nats.Msg) (*nats.Msg, error) {
	const slowestLink = 100 << 10 // bytes a second
	ctx, cancel := context.WithTimeout(ctx, 3*patience+time.Duration(len(message.Data)/slowestLink)*time.Second)
	defer cancel()
	reply, err := conn.RequestMsgWithContext(ctx, message)
	switch denial := conn.LastError(); {
	case err == nil:
		return reply, nil
	case errors.Is(denial, nats.ErrPermissionViolation):
		return nil, fmt.Errorf("%w: %w; give this NATS user the subjects in docs/cluster.md", ErrRefused, denial)
	case errors.Is(err, nats.ErrNoResponders):
		return nil, fmt.Errorf("%w: NATS is up, but no coordinator answers there", ErrUnreachable)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("%w: it did not answer in time", ErrUnreachable)
	default:
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
}

// Sleep waits for a time, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Backoff gives the pauses between attempts to reach a coordinator. The first are
// short, since a store passes from one `bipctl run` to the next in milliseconds.
type Backoff struct{ last time.Duration }

// Next returns the pause after one more failure.
func (b *Backoff) Next() time.Duration {
	const first, longest = 2 * time.Millisecond, 250 * time.Millisecond
	b.last = min(max(first, b.last*3/2), longest)
	return b.last
}
