package dashboard

import (
	"net/http"
	"net/url"

	"github.com/bip/bip/internal/host"
)

// maxBody is far above the longest form, which names one constraint.
const maxBody = 64 << 10

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
}

// guard turns away other machines, since plain HTTP would show a session to the network;
// other host names, which DNS rebinding can lead here; and changes that another origin asks for.
func guard(next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), maxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if !isLoopback(r.RemoteAddr) || !isLoopback(r.Host) {
			http.Error(w, "The dashboard answers only at localhost or 127.0.0.1. From another machine, "+
				"forward its port: ssh -L PORT:127.0.0.1:PORT HOST", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isLoopback(hostPort string) bool { return host.IsLoopback((&url.URL{Host: hostPort}).Hostname()) }
