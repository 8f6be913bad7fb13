//go:build unix

package daemon_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/client"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/internal/jobtest"
	"github.com/bip/bip/internal/must"
)

// natsServer is an external NATS server, which can be started again.
type natsServer struct {
	*process
	url, config, folder string
}

func (d *deployment) startNATS(s *natsServer) {
	s.process = d.start("nats", s.config)
	d.await(s.process, "Server is ready")
}

var portsTried atomic.Int64

// freeAddresses returns ports below those that the system gives to outgoing
// connections, so that they stay free while a server is down.
func freeAddresses(n int) (addresses []string) {
	for len(addresses) < n {
		port := 20000 + (int64(os.Getpid())*100+portsTried.Add(1))%12000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			addresses = append(addresses, listener.Addr().String())
			must.Do(listener.Close())
		}
	}
	return addresses
}

func (d *deployment) write(text string) string {
	file := must.Get(os.CreateTemp(d.t.TempDir(), ""))
	defer file.Close()
	must.Get(file.WriteString(text))
	return file.Name()
}

// natsServers starts n servers, as a cluster if there are several.
func (d *deployment) natsServers(n int, settings string) (servers []*natsServer) {
	addresses := freeAddresses(2 * n)
	for i := range n {
		s := &natsServer{url: "nats://" + addresses[i], folder: d.t.TempDir()}
		config := fmt.Sprintf("server_name: n%d\nlisten: %s\njetstream {store_dir: %q}\n%s\n", i, addresses[i], s.folder, settings)
		if n > 1 {
			config += fmt.Sprintf("cluster {name: test, listen: %s, routes: [\"nats://%s\"]}\n",
				addresses[n+i], strings.Join(addresses[n:], `", "nats://`))
		}
		s.config = d.write(config)
		d.startNATS(s)
		servers = append(servers, s)
	}
	return servers
}

func newUser() (public, seed string) {
	pair := must.Get(nkeys.CreateUser())
	return must.Get(pair.PublicKey()), string(must.Get(pair.Seed()))
}

// The server's settings are those in docs/cluster.md.
func TestExternalServerWithTheDocumentedPermissions(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	manual := string(must.Get(os.ReadFile("../../docs/cluster.md")))
	settings, _, _ := strings.Cut(manual[strings.Index(manual, "authorization {"):], "```")
	coordinatorKey, coordinatorSeed := newUser()
	workerKey, workerSeed := newUser()
	server := d.natsServers(1, strings.NewReplacer("UCOORDINATOR", coordinatorKey, "UWORKER", workerKey).Replace(settings))[0]
	flags := []string{"--nats", server.url, "--prefix", "lab", "--nats-worker-creds", d.write(workerSeed + "\n")}

	_, stranger := newUser()
	d.flags = append(flags, "--nats-creds", d.write(stranger))
	d.wantExit(d.launchCoordinator(), 1, "credentials")

	d.flags = append(flags, "--nats-creds", d.write(coordinatorSeed+"\n"))
	d.coordinator()
	d.worker(2)
	d.finish(small, d.submit(small, "small").ID)
	if strings.Contains(string(must.Get(os.ReadFile(filepath.Join(d.dir, host.WorkerFile)))), coordinatorSeed) {
		t.Error("worker.json holds the coordinator's NATS credentials")
	}

	rival := newDeployment(t, quickBeat, d.flags...)
	rival.wantExit(rival.launchCoordinator(), 1, "another coordinator", "--prefix")
}

func TestExternalServerWithACredentialsFileAndTLS(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	operator := must.Get(nkeys.CreateOperator())
	account := func(limits jwt.JetStreamLimits) (pair nkeys.KeyPair, public, entry string) {
		pair = must.Get(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must.Get(pair.PublicKey()))
		claims.Limits.JetStreamLimits = limits
		return pair, claims.Subject, fmt.Sprintf("%s: %q\n", claims.Subject, must.Get(claims.Encode(operator)))
	}
	_, system, systemEntry := account(jwt.JetStreamLimits{})
	lab, _, labEntry := account(jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1})
	public, seed := newUser()
	credentials := d.write(string(must.Get(jwt.FormatUserConfig(must.Get(jwt.NewUserClaims(public).Encode(lab)), []byte(seed)))))
	certificate, key := loopbackCertificate()

	server := d.natsServers(1, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {\n%s%s}\ntls {cert_file: %q, key_file: %q}",
		must.Get(jwt.NewOperatorClaims(must.Get(operator.PublicKey())).Encode(operator)), system, systemEntry, labEntry, d.write(certificate), d.write(key)))[0]
	d.flags = []string{"--nats", server.url, "--nats-creds", credentials, "--nats-worker-creds", credentials, "--nats-ca", d.write(certificate)}
	d.coordinator()
	d.worker(2)
	d.finish(small, d.submit(small, "small").ID)
}

func TestDeploymentsShareAnOpenServerAndKeepTheirRoles(t *testing.T) {
	t.Parallel()
	a := newDeployment(t, quickBeat)
	a.flags = []string{"--nats", a.natsServers(1, "")[0].url}
	b := newDeployment(t, quickBeat, a.flags...)
	a.coordinator()
	b.coordinator()
	w := a.worker(1)
	b.submit(small, "theirs")
	a.finish(small, a.submit(small, "ours").ID)
	if status := b.status("theirs"); status.Progress.Done != 0 || len(must.Get(b.Workers(b.ctx))) != 0 {
		t.Errorf("the other deployment's study is %+v", status)
	}

	// This server allows every subject, so only the signatures tell the roles apart.
	promoted := must.Get(bus.ReadEndpoint(filepath.Join(a.dir, host.WorkerFile)))
	promoted.Role = bus.Admin
	stale := a.write(string(must.Get(os.ReadFile(filepath.Join(a.dir, host.ConnectFile)))))
	refused := func(file string) {
		c := must.Get(client.Open(a.ctx, client.Options{Connect: file}))
		defer c.Close()
		if _, err := c.Delete(a.ctx, "ours"); err == nil || !strings.Contains(err.Error(), "credentials") {
			t.Errorf("deleting gave %v", err)
		}
	}
	refused(a.write(string(promoted.Text())))
	must.Do(a.Rotate(a.ctx))
	refused(stale)
	more := jobtest.Study{Points: 10, Sum: jobtest.Sum{Steps: 7}}
	a.finish(more, a.submit(more, "more").ID)
	if strings.Contains(w.said(), "left") {
		t.Error("a worker that reads the store's own file did not follow the rotation")
	}
}

// A paused consumer stands in for a queue that a cluster has brought back broken.
func TestAQueueThatDeliversNothingIsReplaced(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat)
	url := d.natsServers(1, "")[0].url
	d.flags = []string{"--nats", url, "--prefix", "lab"}
	d.coordinator()
	d.worker(1)
	d.finish(small, d.submit(small, "before").ID)

	conn := must.Get(nats.Connect(url))
	defer conn.Close()
	must.Get(must.Get(jetstream.New(conn)).PauseConsumer(d.ctx, "bip-offers-lab", bus.QueueFor("", nil), time.Now().Add(time.Hour)))
	after := jobtest.Study{Points: 10, Sum: jobtest.Sum{Steps: 7}}
	d.finish(after, d.submit(after, "after").ID)
}

func loopbackCertificate() (certificate, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	text := func(kind string, data []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
	}
	return text("CERTIFICATE", must.Get(x509.CreateCertificate(rand.Reader, template, template, public, private))),
		text("PRIVATE KEY", must.Get(x509.MarshalPKCS8PrivateKey(private)))
}
