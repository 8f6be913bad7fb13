// Package bus connects coordinators, workers and clients through NATS.
//
// Everything but the offer of work is a call: a signed request to the coordinator
// and its reply, each of any size. Offers wait in a JetStream work queue, from which
// workers pull as slots come free. Nothing on the bus needs to survive, since the
// coordinator can repeat it all from its store.
package bus

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Protocol is the version of the calls and messages in this package.
const Protocol = 2

// Role is what a credential allows.
type Role string

// A worker may take work and report on it. An admin may also do everything else.
const (
	Worker Role = "worker"
	Admin  Role = "admin"
)

// Errors of the bus itself, as opposed to those that the coordinator answers with.
var (
	// ErrUnreachable is worth a retry.
	ErrUnreachable = errors.New("cannot reach the coordinator")
	// ErrRefused is not: the credentials or the version are wrong.
	ErrRefused = errors.New("the coordinator refuses this connection")
)

// Endpoint is the contents of a connect file: where a coordinator is, and the
// credentials to call it with.
type Endpoint struct {
	URLs   []string `json:"urls"`
	Prefix Prefix   `json:"prefix"`
	Role   Role     `json:"role"`
	// Secret is the role's NKey seed. It signs every call, and is never sent.
	Secret string `json:"secret"`
	// Certificate pins an embedded server: only this one is trusted.
	Certificate string `json:"certificate,omitempty"`
	// Transient marks a coordinator that lasts only as long as one `bipctl run`.
	Transient bool `json:"transient,omitempty"`
	// External is set if the server is not the coordinator's own.
	External *External `json:"external,omitempty"`
}

// External is how to log in to a NATS server that someone else runs.
type External struct {
	// Credentials is the text of a NATS credentials file or of an NKey seed file.
	Credentials string `json:"credentials,omitempty"`
	// Authority holds the certificates to trust in place of the system's.
	Authority string `json:"authority,omitempty"`
}

// ReadEndpoint reads a connect file.
func ReadEndpoint(path string) (Endpoint, error) {
	var e Endpoint
	text, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	if err = json.Unmarshal(text, &e); err == nil && (len(e.URLs) == 0 || e.Secret == "" || e.Role != Worker && e.Role != Admin) {
		err = errors.New("it lacks an address, a role or a secret")
	}
	if err == nil {
		err = e.Prefix.Check()
	}
	if err != nil {
		return e, fmt.Errorf("%s is not a connect file: %w; copy connect.json or worker.json from the coordinator's store", path, err)
	}
	return e, nil
}

// Text returns the endpoint as a connect file.
func (e Endpoint) Text() []byte {
	text, _ := json.MarshalIndent(e, "", "  ") // strings always marshal
	return append(text, '\n')
}

// NewSecret returns a fresh secret for a role.
func NewSecret() (string, error) {
	pair, err := nkeys.CreateUser()
	if err != nil {
		return "", err
	}
	seed, err := pair.Seed()
	return string(seed), err
}

// dial makes one attempt to connect.
func (e Endpoint) dial(more ...nats.Option) (*nats.Conn, error) {
	credentials, authority := e.Secret, e.Certificate
	if e.External != nil {
		credentials, authority = e.External.Credentials, e.External.Authority
	}
	options := []nats.Option{
		nats.Name("bip " + string(e.Role)),
		nats.CustomInboxPrefix(e.Prefix.inbox(e.Role)),
		nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(5),
	}
	if credentials != "" {
		login, err := loginWith([]byte(credentials))
		if err != nil {
			return nil, fmt.Errorf("%w: the credentials are unreadable: %w", ErrRefused, err)
		}
		options = append(options, login)
	}
	if authority != "" {
		config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !config.RootCAs.AppendCertsFromPEM([]byte(authority)) {
			return nil, fmt.Errorf("%w: the certificate to trust is unreadable", ErrRefused)
		}
		if e.External == nil {
			config.ServerName = certificateName
		}
		options = append(options, nats.Secure(config))
	}

	where := strings.Join(e.URLs, ",")
	conn, err := nats.Connect(where, append(options, more...)...)
	var stranger *tls.CertificateVerificationError
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, nats.ErrAuthorization):
		return nil, fmt.Errorf("%w: %s does not accept these credentials; %s", ErrRefused, where, copyAgain)
	case e.External == nil && (errors.As(err, &stranger) || errors.Is(err, nats.ErrSecureConnWanted)):
		return nil, fmt.Errorf("%w: %s does not have the certificate in the connect file; %s", ErrRefused, where, copyAgain)
	default:
		return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, where, err)
	}
}

const copyAgain = "if they were rotated or the store is new, copy the connect file again"

// loginWith proves that we hold a seed, without sending it.
func loginWith(credentials []byte) (nats.Option, error) {
	pair, err := nkeys.ParseDecoratedUserNKey(credentials)
	if err != nil {
		return nil, err
	}
	if token, _ := nkeys.ParseDecoratedJWT(credentials); strings.HasPrefix(token, "ey") {
		return nats.UserJWT(func() (string, error) { return token, nil }, pair.Sign), nil
	}
	public, err := pair.PublicKey()
	return nats.Nkey(public, pair.Sign), err
}

// Prefix starts every subject of one deployment, and names its stream.
type Prefix string

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Check refuses a prefix that is not one plain subject token.
func (p Prefix) Check() error {
	if !validPrefix.MatchString(string(p)) || len(p) > 64 {
		return fmt.Errorf("the prefix %q must be 1 to 64 letters, digits, hyphens or underscores", p)
	}
	return nil
}

func (p Prefix) calls(role Role) string     { return string(p) + ".call." + string(role) }
func (p Prefix) inbox(role Role) string     { return string(p) + ".inbox." + string(role) }
func (p Prefix) nudges() string             { return string(p) + ".nudge" }
func (p Prefix) offers(queue string) string { return string(p) + ".offer." + queue }
func (p Prefix) stream() string             { return "bip-offers-" + string(p) }
