package bus

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

var echo = Verb[[]byte, []byte]{"echo", Worker}

// serve starts a hub that answers echo, and returns a worker's link to it.
func serve(t *testing.T, handle func(context.Context, []byte) ([]byte, error)) (*Hub, *Link) {
	t.Parallel()
	secrets := must.Get(NewSecrets())
	server := must.Get(StartEmbedded(EmbeddedOptions{
		Host: "127.0.0.1", Folder: t.TempDir(), Prefix: "test", Secrets: secrets, Log: slog.New(slog.DiscardHandler),
	}))
	t.Cleanup(server.Close)
	hub, handlers := must.Get(server.Hub()), Handlers{}
	t.Cleanup(hub.Close)
	echo.Handle(handlers, handle)
	must.Do(hub.Serve(handlers, secrets))
	link := NewLink(func() (Endpoint, error) {
		return Endpoint{URLs: []string{"127.0.0.1:" + strconv.Itoa(server.Port())}, Prefix: "test", Role: Worker, Secret: secrets[Worker]}, nil
	})
	t.Cleanup(link.Close)
	return hub, link
}

func TestCallsOfAnySize(t *testing.T) {
	hub, link := serve(t, func(_ context.Context, request []byte) ([]byte, error) { return request, nil })
	part := partSize(hub.conn)
	for _, size := range []int{0, 1, part - 1, part, part + 1, 5 * part} {
		request := make([]byte, size)
		must.Get(rand.NewChaCha8([32]byte{}).Read(request))
		if reply := must.Get(echo.Call(t.Context(), link, request)); !bytes.Equal(reply, request) {
			t.Errorf("%d bytes came back as %d others", size, len(reply))
		}
	}
	hub.mu.Lock()
	defer hub.mu.Unlock()
	if len(hub.calls) != 0 {
		t.Errorf("the hub keeps %d finished calls", len(hub.calls))
	}
}

func TestASlowHandlerRunsOnceAndItsErrorKeepsItsBlame(t *testing.T) {
	var calls atomic.Int64
	_, link := serve(t, func(context.Context, []byte) ([]byte, error) {
		calls.Add(1)
		time.Sleep(patience + patience/10)
		return nil, job.Invalidf("no")
	})
	_, err := echo.Call(t.Context(), link, nil)
	if got := job.AsError(err); *got != (job.Error{Cause: "no", Invalid: true}) || calls.Load() != 1 {
		t.Errorf("%d calls gave %+v", calls.Load(), got)
	}
}

func TestAnotherProtocolIsRefusedByNumber(t *testing.T) {
	_, link := serve(t, func(context.Context, []byte) ([]byte, error) { return nil, errors.New("served") })
	conn, endpoint, err := link.connect()
	message := frame{call: "1", verb: "echo"}.message(endpoint.Prefix.calls(Worker), endpoint.Secret)
	message.Header.Set(protocolHeader, "99")
	reply := must.Get(send(t.Context(), must.Get(conn, err), message))
	if reply.Header.Get(verdictHeader) != string(refused) || !strings.Contains(string(reply.Data), `protocol 2 and this program "99"`) {
		t.Errorf("reply = %v %s", reply.Header, reply.Data)
	}
}

func TestASignatureCoversTheWholeFrame(t *testing.T) {
	signed := frame{call: "1", verb: "echo", position: 2, size: 9000, part: make([]byte, 1000)}
	if _, err := readFrame(signed.message("", "secret"), "secret"); err != nil {
		t.Fatal(err)
	}
	for what, change := range map[string]func(*nats.Msg){
		"call":     func(m *nats.Msg) { m.Header.Set(callHeader, "2") },
		"verb":     func(m *nats.Msg) { m.Header.Set(verbHeader, "other") },
		"position": func(m *nats.Msg) { m.Header.Set(positionHeader, "3") },
		"size":     func(m *nats.Msg) { m.Header.Set(sizeHeader, "9001") },
		"length":   func(m *nats.Msg) { m.Data = m.Data[:999] },
		"part":     func(m *nats.Msg) { m.Data = append(make([]byte, 999), 1) },
		"secret":   func(m *nats.Msg) { *m = *signed.message("", "another") },
	} {
		message := signed.message("", "secret")
		change(message)
		if _, err := readFrame(message, "secret"); err == nil {
			t.Errorf("a frame with another %s is accepted", what)
		}
	}
}

func TestAnOfferStaysInItsQueueUntilSettled(t *testing.T) {
	hub, link := serve(t, nil)
	queue, other := QueueFor("", []string{"b", "a", "a"}), QueueFor("", nil)
	must.Do(errors.Join(hub.Prepare(t.Context(), queue), hub.Prepare(t.Context(), other), hub.Publish(queue, Offer{Bundle: 7})))
	puller := link.Puller(QueueFor("", []string{"a", "b"}))
	var delivery *Delivery
	pull := func() bool { delivery = must.Get(puller.Next(t.Context())); return delivery != nil }
	jobtest.Until(t, "the offer comes", pull)
	delivery.Return()
	jobtest.Until(t, "it comes again", pull)
	if delivery.Bundle != 7 || must.Get(hub.Backlog(t.Context(), queue)) != 1 || must.Get(hub.Backlog(t.Context(), other)) != 0 {
		t.Errorf("delivery = %+v, or it is in the wrong queue", delivery)
	}
	delivery.Settle()
	jobtest.Until(t, "the queue is empty", func() bool { return must.Get(hub.Backlog(t.Context(), queue)) == 0 })
}
