package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/bip/bip/internal/dashboard"
	"github.com/bip/bip/internal/host"
)

func listenHTTP(address string) (net.Listener, error) {
	name, port, err := host.SplitAddress("--http", address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(name, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}

// serveHTTP starts the monitor and the dashboard of a host that does not serve yet.
func serveHTTP(h *host.Host, listener net.Listener) (stop func()) {
	routes, board := monitor(h.Coordinator), dashboard.New(h, listener.Addr().(*net.TCPAddr).AddrPort())
	routes.Handle("/", board)
	server := &http.Server{
		Handler: routes, ErrorLog: slog.NewLogLogger(h.Log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * h.Beat, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	h.Log.Info("serving /healthz, /metrics and the dashboard; `bipctl dashboard` signs in", "http", listener.Addr().String())
	return func() {
		_ = server.Close() // there is nothing to save
		board.Close()
	}
}
