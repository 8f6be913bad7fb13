// Package host puts a store, a coordinator and a bus together in one process, for
// the coordinator program and for bipctl alike.
package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/coordinator"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// The files that a host keeps in the store's folder, all private to their owner.
const (
	// ConnectFile and WorkerFile are for copying to other machines.
	ConnectFile = "connect.json"
	WorkerFile  = "worker.json"
	// OwnerFile leads bipctl to the process that holds the store's lock.
	OwnerFile       = "owner.json"
	identityFile    = "identity.json"
	jetStreamFolder = "jetstream"
)

const loopback = "127.0.0.1"

// Options says which store to own.
type Options struct {
	Dir    string
	Create bool
	Engine job.Engine
	Log    *slog.Logger
	// Beat and Lease are the coordinator's.
	Beat  time.Duration
	Lease int
}

// Host owns a store. It answers its own process at once, and others once it serves.
type Host struct {
	*coordinator.Coordinator
	// Local answers this process's requests.
	Local bus.Handlers

	// secret is apart from mu, which is held while an external server is awaited.
	secret atomic.Value

	mu       sync.Mutex
	embedded *bus.Embedded
	hub      *bus.Hub
	// lasting says that the hub admits the identity's secrets.
	lasting bool
}

// Open takes ownership of a store, or fails with [store.ErrLocked].
func Open(o Options) (*Host, error) {
	s, err := store.Open(o.Dir, store.Options{Create: o.Create, Log: o.Log})
	if err != nil {
		return nil, err
	}
	c, err := coordinator.New(coordinator.Options{Store: s, Engine: o.Engine, Log: o.Log, Beat: o.Beat, Lease: o.Lease})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	h := &Host{Coordinator: c, Local: c.Handlers()}
	bus.Rotate.Handle(h.Local, func(context.Context, bus.Nothing) (bus.Nothing, error) { return bus.Nothing{}, h.rotate() })
	bus.Dashboard.Handle(h.Local, func(context.Context, bus.Nothing) (string, error) {
		return "", job.Invalidf("no dashboard is served for this store; start `coordinator` on it with --http :8080")
	})
	if err := h.removeOwnerFile(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Close stops serving and gives the store up.
func (h *Host) Close() error {
	err := h.removeOwnerFile()
	if h.hub != nil {
		h.hub.Close()
	}
	h.Coordinator.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.embedded != nil {
		h.embedded.Close()
		h.embedded = nil
	}
	return errors.Join(err, h.Store.Close())
}

// ServeRun serves on loopback, with credentials that last as long as h, and works
// only on the studies that it is asked for.
func (h *Host) ServeRun() error {
	secrets, err := bus.NewSecrets()
	if err != nil {
		return err
	}
	owner := bus.Endpoint{Prefix: "bip", Role: bus.Admin, Secret: secrets[bus.Admin], Transient: true}
	// The server's complaints would only be of other runs that come and go.
	options := bus.EmbeddedOptions{Host: loopback, Prefix: owner.Prefix, Secrets: secrets, Log: slog.New(slog.DiscardHandler)}
	if err := h.embed(options); err != nil {
		return err
	}
	owner.URLs = []string{address(loopback, h.embedded.Port(), false)}
	return h.start(secrets, false, owner)
}

// Link returns a link to h's embedded server that needs no socket.
func (h *Host) Link(find func() (bus.Endpoint, error)) *bus.Link { return h.embedded.Link(find) }

func (h *Host) embed(o bus.EmbeddedOptions) (err error) {
	o.Folder = h.path(jetStreamFolder)
	if h.embedded, err = bus.StartEmbedded(o); err == nil {
		h.hub, err = h.embedded.Hub()
	}
	return err
}

// start schedules and answers through h.hub, and says where.
func (h *Host) start(secrets bus.Secrets, everything bool, owner bus.Endpoint) error {
	h.Schedule(h.hub, everything)
	if err := h.hub.Serve(h.Local, secrets); err != nil {
		return err
	}
	// It need not outlive this process, and a reader that finds half of it tries again.
	if err := os.WriteFile(h.path(OwnerFile), owner.Text(), 0o600); err != nil {
		return fmt.Errorf("cannot write to the store: %w", err)
	}
	return nil
}

func (h *Host) removeOwnerFile() error {
	if err := os.Remove(h.path(OwnerFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (h *Host) path(name string) string { return filepath.Join(h.Store.Dir(), name) }

func address(host string, port int, secure bool) string {
	scheme := "nats://"
	if secure {
		scheme = "tls://"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(port))
}
