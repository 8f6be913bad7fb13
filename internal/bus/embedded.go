package bus

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Secrets holds the secret of each role.
type Secrets map[Role]string

// NewSecrets returns a fresh secret for each role.
func NewSecrets() (secrets Secrets, err error) {
	secrets = Secrets{}
	for _, role := range []Role{Admin, Worker} {
		if secrets[role], err = NewSecret(); err != nil {
			return nil, err
		}
	}
	return secrets, nil
}

// certificateName is the name in every embedded server's certificate. Clients trust
// the one certificate, so the address that they reach it by does not matter.
const certificateName = "bip-coordinator"

// NewCertificate returns a self-signed certificate that does not expire, and its key.
func NewCertificate() (certificate, key string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		DNSNames:    []string{certificateName},
		NotBefore:   time.Unix(0, 0),
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return "", "", err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})), err
}

// EmbeddedOptions says how to run a NATS server inside the coordinator.
type EmbeddedOptions struct {
	Host string
	// Port 0 picks a free one.
	Port int
	// Folder is JetStream's. It may be wiped at any time.
	Folder  string
	Prefix  Prefix
	Secrets Secrets
	// Certificate and Key, in PEM, switch TLS on.
	Certificate, Key string
	Log              *slog.Logger
}

// Embedded is a NATS server inside this process.
type Embedded struct {
	server  *server.Server
	options *server.Options
	prefix  Prefix
	log     *slog.Logger
	// own is the secret that the coordinator logs in with. It is never written down.
	own string
}

// StartEmbedded returns when the server listens.
func StartEmbedded(o EmbeddedOptions) (*Embedded, error) {
	own, err := NewSecret()
	if err != nil {
		return nil, err
	}
	e := &Embedded{prefix: o.Prefix, log: o.Log, own: own, options: &server.Options{
		Host: o.Host, Port: o.Port, NoSigs: true,
		JetStream: true, StoreDir: o.Folder, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 1,
		AuthTimeout: 20, TLSTimeout: 20, // seconds; a thousand workers may arrive at once
	}}
	if o.Port == 0 {
		e.options.Port = server.RANDOM_PORT
	}
	if o.Certificate != "" {
		pair, err := tls.X509KeyPair([]byte(o.Certificate), []byte(o.Key))
		if err != nil {
			return nil, err
		}
		e.options.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13}
	}
	options, err := e.optionsFor(o.Secrets)
	if err != nil {
		return nil, err
	}
	if e.server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	log := &serverLog{log: o.Log}
	e.server.SetLogger(log, false, false)
	e.server.Start()
	if fatal := log.fatal.Load(); fatal != nil {
		e.Close()
		return nil, fmt.Errorf("cannot start NATS: %s", *fatal)
	}
	return e, nil
}

// Port returns the port that the server listens on.
func (e *Embedded) Port() int { return e.server.Addr().(*net.TCPAddr).Port }

// Link returns a link to this server that needs no socket.
func (e *Embedded) Link(find func() (Endpoint, error)) *Link {
	link := NewLink(find)
	link.options = append(link.options, nats.InProcessServer(e.server))
	return link
}

// Admit lets in the holders of some sets of secrets, and disconnects everyone else.
func (e *Embedded) Admit(sets ...Secrets) error {
	options, err := e.optionsFor(sets...)
	if err != nil {
		return err
	}
	return e.server.ReloadOptions(options)
}

// Close stops the server.
func (e *Embedded) Close() {
	// Shutdown would otherwise sleep for 50 ms if any pull had been waiting. The
	// error is only ever a cluster's.
	_ = e.server.ShutdownJetStream()
	e.server.Shutdown()
}

func (e *Embedded) optionsFor(sets ...Secrets) (*server.Options, error) {
	options := e.options.Clone()
	users := map[string]*server.Permissions{e.own: nil}
	for _, secrets := range sets {
		for role, secret := range secrets {
			users[secret] = e.prefix.permissions(role)
		}
	}
	for secret, permissions := range users {
		pair, err := nkeys.FromSeed([]byte(secret))
		if err != nil {
			return nil, err
		}
		public, err := pair.PublicKey()
		if err != nil {
			return nil, err
		}
		options.Nkeys = append(options.Nkeys, &server.NkeyUser{Nkey: public, Permissions: permissions})
	}
	return options, nil
}

// permissions lets a role call the coordinator, hear its own replies and take offers.
func (p Prefix) permissions(role Role) *server.Permissions {
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: []string{
			p.calls(role),
			"$JS.API.CONSUMER.INFO." + p.stream() + ".*",
			"$JS.API.CONSUMER.MSG.NEXT." + p.stream() + ".*",
			"$JS.ACK.>",
		}},
		Subscribe: &server.SubjectPermission{Allow: []string{p.inbox(role) + ".>", p.nudges()}},
	}
}

// serverLog passes on the server's errors, and keeps the one that stopped it.
type serverLog struct {
	log   *slog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (l *serverLog) Errorf(format string, args ...any) {
	l.log.Warn("NATS server", "error", fmt.Sprintf(format, args...))
}

func (l *serverLog) Warnf(format string, args ...any) {
	l.log.Debug("NATS server", "warning", fmt.Sprintf(format, args...))
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
