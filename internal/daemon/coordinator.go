package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bip/bip/internal/bus"
	"github.com/bip/bip/internal/host"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/store"
)

// lockPatience is how long a coordinator waits for a store that a bipctl has open.
const lockPatience = 2 * time.Second

// Coordinator runs the coordinator program with the given time between heartbeats,
// and returns its exit code.
func Coordinator(engine job.Engine, beat time.Duration, args []string) int {
	command := &cobra.Command{
		Use:   "coordinator",
		Short: "Keep studies in a store, and hand their tasks to workers",
		Long: "A coordinator keeps studies in a store, and hands their tasks to workers. Once ready it writes\n" +
			"two connect files there: connect.json for bipctl, and worker.json, which can only take work.\n" +
			"The address, credentials and certificate stay the same from one start to the next.",
		Example: "  coordinator --store .bip --http :8080\n  coordinator --store /data/bip --listen 0.0.0.0:4222 --advertise login1.example.org",
	}
	options := host.Options{Create: true, Engine: engine, Beat: beat}
	var service host.Service
	var external externalFlags
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Dir, "store", ".bip", "the store's `DIR`")
	flags.StringVar(&service.Listen, "listen", "", "listen on `HOST:PORT`, with TLS beyond loopback (default as last time, at first a free port on 127.0.0.1)")
	flags.StringVar(&service.Advertise, "advertise", "", "the `HOST[:PORT]` to put in the connect files")
	flags.BoolVar(&service.TLS, "tls", false, "use TLS on loopback too")
	httpAddress := flags.String("http", "", "serve the dashboard, /healthz and /metrics on `HOST:PORT`")
	flags.StringSliceVar(&external.urls, "nats", nil, "use the NATS server or cluster at `URL`, with JetStream, in place of the embedded one")
	flags.StringVar(&external.credentials, "nats-creds", "", "the coordinator's NATS credentials or NKey seed `FILE`")
	flags.StringVar(&external.workerCredentials, "nats-worker-creds", "", "the workers' NATS credentials or NKey seed `FILE`")
	flags.StringVar(&external.authority, "nats-ca", "", "trust the certificates in this PEM `FILE` for NATS")
	flags.IntVar(&external.replicas, "nats-replicas", 0, "copies of the work queue (default 3 in a cluster, else 1)")
	flags.StringVar((*string)(&service.Prefix), "prefix", "", "start every NATS subject with this `WORD` (default one made for the store)")
	for _, embeddedOnly := range []string{"listen", "advertise", "tls"} {
		command.MarkFlagsMutuallyExclusive("nats", embeddedOnly)
	}

	return execute(command, engine, args, func(ctx context.Context, log *slog.Logger) (err error) {
		if service.External, err = external.read(); err != nil {
			return err
		}
		if err := service.Check(); err != nil {
			return err
		}
		var monitored net.Listener
		if *httpAddress != "" {
			if monitored, err = listenHTTP(*httpAddress); err != nil {
				return err
			}
			defer monitored.Close()
		}
		options.Log = log
		return coordinate(ctx, options, service, monitored)
	})
}

func coordinate(ctx context.Context, options host.Options, service host.Service, monitored net.Listener) (err error) {
	h, err := host.Open(options)
	for start := time.Now(); errors.Is(err, store.ErrLocked) && time.Since(start) < lockPatience && bus.Sleep(ctx, 20*time.Millisecond); {
		h, err = host.Open(options)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	if monitored != nil {
		defer serveHTTP(h, monitored)()
	}
	if err := h.Serve(ctx, service); err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	options.Log.Info("stopping")
	return nil
}

type externalFlags struct {
	urls                                      []string
	credentials, workerCredentials, authority string
	replicas                                  int
}

func (f externalFlags) read() (*host.External, error) {
	switch {
	case len(f.urls) == 0 && (cmp.Or(f.credentials, f.workerCredentials, f.authority) != "" || f.replicas != 0):
		return nil, job.Invalidf("the --nats-* flags describe an external server; name it with --nats")
	case len(f.urls) == 0:
		return nil, nil
	case strings.Contains(strings.Join(f.urls, ","), "@"):
		return nil, job.Invalidf("--nats must not hold a password, which other users could see; use --nats-creds")
	case f.credentials != "" && f.workerCredentials == "":
		return nil, job.Invalidf("--nats-creds needs --nats-worker-creds, since worker.json must not get the coordinator's NATS rights by default")
	case f.replicas < 0 || f.replicas > 5:
		return nil, job.Invalidf("--nats-replicas must be from 1 to 5")
	}
	e := &host.External{URLs: f.urls, Replicas: f.replicas}
	for text, path := range map[*string]string{
		&e.Login.Credentials: f.credentials, &e.WorkerLogin.Credentials: f.workerCredentials,
		&e.Login.Authority: f.authority, &e.WorkerLogin.Authority: f.authority,
	} {
		if path == "" {
			continue
		}
		contents, err := os.ReadFile(path)
		if err != nil {
			return nil, job.Invalidf("%v", err)
		}
		*text = string(contents)
	}
	return e, nil
}
