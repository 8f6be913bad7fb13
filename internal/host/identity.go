package host

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/durable"
	"github.com/bip/bip/pkg/job"
)

// identity is what keeps connect files good across restarts.
type identity struct {
	Prefix      bus.Prefix  `json:"prefix"`
	Secrets     bus.Secrets `json:"secrets"`
	Certificate string      `json:"certificate"`
	Key         string      `json:"key"`
	// The rest is how the embedded server last listened.
	Host      string `json:"host,omitempty"`
	Port      int    `json:"port,omitempty"`
	Advertise string `json:"advertise,omitempty"`
	TLS       bool   `json:"tls,omitempty"`
}

func newIdentity() (id identity, err error) {
	id.Prefix = bus.Prefix("bip-" + strings.ToLower(rand.Text()[:10]))
	if id.Secrets, err = bus.NewSecrets(); err == nil {
		id.Certificate, id.Key, err = bus.NewCertificate()
	}
	return id, err
}

func (h *Host) readIdentity() (id identity, err error) {
	text, err := os.ReadFile(h.path(identityFile))
	if err != nil {
		return id, err
	}
	if json.Unmarshal(text, &id) != nil || !id.sound() {
		return id, fmt.Errorf("%s is damaged; delete it to get new credentials, and copy the connect files again", h.path(identityFile))
	}
	return id, nil
}

func (id identity) sound() bool {
	_, admin := nkeys.FromSeed([]byte(id.Secrets[bus.Admin]))
	_, worker := nkeys.FromSeed([]byte(id.Secrets[bus.Worker]))
	_, certificate := tls.X509KeyPair([]byte(id.Certificate), []byte(id.Key))
	return errors.Join(admin, worker, certificate, id.Prefix.Check()) == nil
}

func (h *Host) writeIdentity(id identity) error {
	text, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(h.path(identityFile), text)
}

// AdminSecret returns the secret of the present [ConnectFile]. It is empty until h serves.
func (h *Host) AdminSecret() string {
	secret, _ := h.secret.Load().(string)
	return secret
}

// evictionDelay lets the reply to a rotation reach its client, who is then among the evicted.
const evictionDelay = 100 * time.Millisecond

// rotate replaces both secrets, in the identity and in the store's connect files.
func (h *Host) rotate() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	id, err := h.readIdentity()
	if errors.Is(err, fs.ErrNotExist) {
		return job.Invalidf("no coordinator has run on this store, so it has no credentials to rotate")
	} else if err != nil {
		return err
	}
	old := id.Secrets
	if id.Secrets, err = bus.NewSecrets(); err != nil {
		return err
	}
	if h.lasting && h.embedded != nil { // whoever is turned away must be able to come back at once
		err = h.embedded.Admit(old, id.Secrets)
	}
	if err == nil {
		err = h.writeIdentity(id)
	}
	if err != nil {
		return err
	}

	files := []string{WorkerFile, ConnectFile}
	if h.lasting {
		files = append(files, OwnerFile)
	}
	for _, name := range files {
		// One that is missing or spoiled is written at the coordinator's next start.
		if endpoint, unreadable := bus.ReadEndpoint(h.path(name)); unreadable == nil {
			endpoint.Secret = id.Secrets[endpoint.Role]
			err = errors.Join(err, durable.WriteFile(h.path(name), endpoint.Text()))
		}
	}
	if h.lasting {
		h.admit(id.Secrets)
	}
	h.Log.Info("rotated the credentials")
	return err
}

func (h *Host) admit(secrets bus.Secrets) {
	h.secret.Store(secrets[bus.Admin])
	h.hub.Admit(secrets)
	if h.embedded == nil {
		return
	}
	time.AfterFunc(evictionDelay, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.embedded == nil || h.AdminSecret() != secrets[bus.Admin] { // closed, or rotated again
			return
		}
		if err := h.embedded.Admit(secrets); err != nil {
			h.Log.Error("NATS still admits the old credentials; restart the coordinator", "error", err)
		}
	})
}
