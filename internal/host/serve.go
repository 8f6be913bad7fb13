package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

// Service says how a lasting coordinator is reached. What is left empty is as it was
// the last time, and at first that is a free port on loopback.
type Service struct {
	// Listen is HOST:PORT. Port 0 is the last one if that is free, or else any.
	Listen string
	// Advertise is the HOST or HOST:PORT to give out, if not the one listened on.
	Advertise string
	// TLS asks for TLS even on loopback.
	TLS    bool
	Prefix bus.Prefix
	// External, if set, stands in for the embedded server.
	External *External
}

// Check refuses what is wrong whatever the store holds.
func (s Service) Check() error {
	if s.Prefix != "" && s.Prefix.Check() != nil {
		return job.Invalidf("%v", s.Prefix.Check())
	}
	if s.Listen != "" {
		if _, _, err := SplitAddress("--listen", s.Listen); err != nil {
			return err
		}
	}
	_, _, err := splitAdvertised(s.Advertise)
	return err
}

// External is a NATS server or cluster that someone else runs.
type External struct {
	URLs []string
	// Login is for the coordinator and its admins, and WorkerLogin for workers.
	Login, WorkerLogin bus.External
	Replicas           int
}

// Serve works on every stored study, and writes the connect files once it is ready.
// It waits for an external server until ctx ends. The service must pass its Check.
func (h *Host) Serve(ctx context.Context, service Service) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	id, err := h.readIdentity()
	if errors.Is(err, fs.ErrNotExist) {
		id, err = newIdentity()
	}
	if err != nil {
		return err
	}
	id.Prefix = cmp.Or(service.Prefix, id.Prefix)

	admin := bus.Endpoint{Prefix: id.Prefix, Role: bus.Admin, Secret: id.Secrets[bus.Admin]}
	var nearby []string
	if service.External != nil {
		admin.External = &service.External.Login
		admin.URLs, err = h.join(ctx, service.External, id.Prefix)
	} else if admin.URLs, nearby, err = h.listen(service, &id); id.TLS {
		admin.Certificate = id.Certificate
	}
	if err != nil {
		return err
	}
	worker, owner := admin, admin
	worker.Role, worker.Secret = bus.Worker, id.Secrets[bus.Worker]
	if service.External != nil {
		worker.External = &service.External.WorkerLogin
	}
	owner.URLs = slices.Compact(slices.Concat(nearby, admin.URLs))

	if err := h.writeIdentity(id); err != nil {
		return err
	}
	h.lasting = true
	h.secret.Store(admin.Secret)
	if err := h.start(id.Secrets, true, owner); err != nil {
		return err
	}
	if err := durable.WriteFile(h.path(WorkerFile), worker.Text()); err != nil {
		return err
	}
	if err := durable.WriteFile(h.path(ConnectFile), admin.Text()); err != nil {
		return err
	}
	h.Log.Info("ready", "address", strings.Join(admin.URLs, ","), "connect", h.path(ConnectFile), "workers", h.path(WorkerFile))
	return nil
}

// join connects to an external server, and returns the addresses to give out.
func (h *Host) join(ctx context.Context, e *External, prefix bus.Prefix) (urls []string, err error) {
	for {
		h.hub, err = bus.ExternalHub(e.URLs, e.Login, prefix, e.Replicas, h.Log)
		if err == nil {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.URLs, h.hub.URLs())))), nil
		}
		if !errors.Is(err, bus.ErrUnreachable) {
			return nil, err
		}
		h.Log.Warn("waiting for NATS", "error", err)
		if !bus.Sleep(ctx, time.Second) {
			return nil, ctx.Err()
		}
	}
}

// listen starts the embedded server and notes how in id. It returns the address to
// give out, and the one for this machine.
func (h *Host) listen(service Service, id *identity) (given, nearby []string, err error) {
	lastPort, port := id.Port, 0
	if service.Listen != "" {
		if id.Host, port, err = SplitAddress("--listen", service.Listen); err != nil {
			return nil, nil, err
		}
		id.Advertise, id.TLS = "", false
	}
	id.Host, id.Advertise = cmp.Or(id.Host, loopback), cmp.Or(service.Advertise, id.Advertise)
	nearbyHost, givenHost, givenPort := id.Host, id.Host, 0
	if ip, err := netip.ParseAddr(id.Host); err == nil && ip.IsUnspecified() {
		nearbyHost = loopback
		if givenHost, err = os.Hostname(); err != nil && id.Advertise == "" {
			return nil, nil, fmt.Errorf("cannot tell this machine's name: %w; give one with --advertise", err)
		}
	}
	if id.Advertise != "" {
		if givenHost, givenPort, err = splitAdvertised(id.Advertise); err != nil {
			return nil, nil, err
		}
	}
	id.TLS = id.TLS || service.TLS || !IsLoopback(id.Host) || !IsLoopback(givenHost)

	options := bus.EmbeddedOptions{Host: id.Host, Port: cmp.Or(port, lastPort), Prefix: id.Prefix, Secrets: id.Secrets, Log: h.Log}
	if id.TLS {
		options.Certificate, options.Key = id.Certificate, id.Key
	}
	if err = h.embed(options); err != nil && h.embedded == nil && options.Port != port {
		h.Log.Warn("the last port is taken, so copies of the connect files need renewing", "port", lastPort)
		options.Port = 0
		err = h.embed(options)
	}
	if err != nil {
		return nil, nil, err
	}
	id.Port = h.embedded.Port()
	return []string{address(givenHost, cmp.Or(givenPort, id.Port), id.TLS)}, []string{address(nearbyHost, id.Port, id.TLS)}, nil
}

// SplitAddress reads a flag's HOST:PORT. An empty host is loopback, not every interface.
func SplitAddress(flag, hostPort string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(hostPort)
	number, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil {
		return "", 0, job.Invalidf("%s %q is not HOST:PORT; write it like 127.0.0.1:4222", flag, hostPort)
	}
	return cmp.Or(host, loopback), int(number), nil
}

// splitAdvertised reads HOST or HOST:PORT. The port is 0 if there is none.
func splitAdvertised(address string) (host string, port int, err error) {
	host = strings.Trim(address, "[]")
	if _, err := netip.ParseAddr(host); err == nil || !strings.Contains(host, ":") {
		return host, 0, nil
	}
	return SplitAddress("--advertise", address)
}

// IsLoopback reports whether a host, as written, can only mean this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
