package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bip/bip/pkg/job"
)

const (
	// AckWait is how long a worker has to claim an offer before another gets it.
	AckWait = 3 * time.Second
	// pullWait is how long one pull waits for an offer.
	pullWait = 2 * time.Second
)

// QueueFor names the queue of the tasks that require a set of tags and some models, and
// that are one study's unless study is empty. The name is a hash, so no user's text reaches a subject.
func QueueFor(study string, tags []string, models ...job.Model) string {
	text := fmt.Appendf(nil, "%q%q", study, slices.Compact(slices.Sorted(slices.Values(tags))))
	for _, m := range models {
		text = fmt.Appendf(text, "%q%q", m.Name, m.Version)
	}
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:12])
}

// Prepare makes a queue, and the stream, if they are missing. Both live in memory.
func (h *Hub) Prepare(ctx context.Context, queue string) error {
	stream, err := h.js.Stream(ctx, h.prefix.stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = h.js.CreateStream(ctx, jetstream.StreamConfig{
			Name:      h.prefix.stream(),
			Subjects:  []string{h.prefix.offers("*")},
			Retention: jetstream.WorkQueuePolicy,
			Storage:   jetstream.MemoryStorage,
			Replicas:  h.replicas,
			MaxAge:    10 * time.Minute,
			NoAck:     true,
		})
	}
	if err != nil {
		return err
	}
	_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable:           queue,
		FilterSubject:     h.prefix.offers(queue),
		AckPolicy:         jetstream.AckExplicitPolicy,
		AckWait:           AckWait,
		MaxAckPending:     -1,
		MaxWaiting:        1 << 16, // each worker has a pull waiting
		InactiveThreshold: time.Hour,
	})
	return err
}

// DiscardQueue removes a queue's consumer, so that Prepare makes a new one.
func (h *Hub) DiscardQueue(ctx context.Context, queue string) error {
	return h.js.DeleteConsumer(ctx, h.prefix.stream(), queue)
}

// DiscardStream removes every queue, and the offers in them.
func (h *Hub) DiscardStream(ctx context.Context) error {
	return h.js.DeleteStream(ctx, h.prefix.stream())
}

// Publish puts an offer in a queue. It may be lost, which [Hub.Backlog] reveals.
func (h *Hub) Publish(queue string, offer Offer) error {
	data, err := encodeGob(offer)
	if err != nil {
		return err
	}
	return h.conn.Publish(h.prefix.offers(queue), data)
}

// OfferSize is the number of bytes that the tasks of one offer may take.
func (h *Hub) OfferSize() int { return partSize(h.conn) / 2 }

// Backlog returns the number of offers in a queue.
func (h *Hub) Backlog(ctx context.Context, queue string) (int, error) {
	consumer, err := h.js.Consumer(ctx, h.prefix.stream(), queue)
	if err != nil {
		return 0, err
	}
	return int(consumer.CachedInfo().NumPending) + consumer.CachedInfo().NumAckPending, nil
}

// Puller takes offers from one queue, one at a time.
type Puller struct {
	link     *Link
	queue    string
	conn     *nats.Conn
	consumer jetstream.Consumer
}

// Puller returns a puller for a queue.
func (l *Link) Puller(queue string) *Puller { return &Puller{link: l, queue: queue} }

// Delivery is an offer that a worker has pulled.
type Delivery struct {
	Offer
	message jetstream.Msg
}

// Settle removes the offer from its queue, once the coordinator has answered a claim.
// If that is lost, the offer comes again and the claim is declined.
func (d *Delivery) Settle() { _ = d.message.Ack() }

// Return passes the offer to another worker. If that is lost, it only takes longer.
func (d *Delivery) Return() { _ = d.message.Nak() }

// Next waits a short while for an offer, and returns nil if none came.
func (p *Puller) Next(ctx context.Context) (*Delivery, error) {
	conn, endpoint, err := p.link.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	if conn != p.conn {
		js, err := jetstream.New(conn)
		if err != nil {
			return nil, err
		}
		if p.consumer, err = js.Consumer(ctx, endpoint.Prefix.stream(), p.queue); err != nil {
			return nil, err
		}
		p.conn = conn
	}
	message, err := p.consumer.Next(jetstream.FetchContext(ctx))
	if errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	delivery := &Delivery{message: message}
	if err = decode(message.Data(), &delivery.Offer); err != nil {
		delivery.Settle() // left by a coordinator of another version
		return nil, err
	}
	return delivery, nil
}
