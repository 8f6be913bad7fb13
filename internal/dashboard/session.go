package dashboard

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bip/bip/pkg/job"
)

// A pass is a kind of token.
type pass struct {
	name string
	life time.Duration
}

var (
	// A ticket comes in a link, and buys one session.
	ticket = pass{"ticket", 5 * time.Minute}
	// A session is kept in the page's local storage and sent as a bearer token. A cookie
	// would also go to every other port of the host, where any user may listen.
	session = pass{"session", 24 * time.Hour}
)

// sessions makes and checks tokens. They are signed with the admin's secret, so a session
// outlasts a restart and ends with a rotation.
type sessions struct {
	// secret is empty until the coordinator is ready.
	secret func() string

	mu sync.Mutex
	// unspent holds the tickets that were given out.
	unspent map[string]bool
}

func newSessions(secret func() string) *sessions {
	return &sessions{secret: secret, unspent: map[string]bool{}}
}

// issue returns EXPIRY-NONCE.SIGNATURE.
func (p pass) issue(secret string) string {
	return p.sign(secret, fmt.Sprintf("%d-%s", time.Now().Add(p.life).Unix(), rand.Text()))
}

func (p pass) sign(secret, claim string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "bip dashboard %s %s", p.name, claim)
	return fmt.Sprintf("%s.%x", claim, mac.Sum(nil)[:16])
}

func (p pass) valid(secret, token string) bool {
	claim, _, _ := strings.Cut(token, ".")
	digits, _, _ := strings.Cut(claim, "-")
	expiry, err := strconv.ParseInt(digits, 10, 64)
	return secret != "" && hmac.Equal([]byte(token), []byte(p.sign(secret, claim))) && err == nil && time.Now().Unix() < expiry
}

// link puts a new ticket in a URL's fragment, which a browser sends to no one.
func (s *sessions) link(address netip.AddrPort) (string, error) {
	ip := address.Addr().Unmap()
	if ip.IsUnspecified() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if !ip.IsLoopback() {
		return "", job.Invalidf("the dashboard answers only on loopback, and --http is %s; start the coordinator with --http 0.0.0.0:%d to serve both", address, address.Port())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	secret := s.secret()
	maps.DeleteFunc(s.unspent, func(token string, _ bool) bool { return !ticket.valid(secret, token) })
	token := ticket.issue(secret)
	s.unspent[token] = true
	return fmt.Sprintf("http://%s/#ticket=%s", netip.AddrPortFrom(ip, address.Port()), token), nil
}

// begin takes a ticket, and replies with a session.
func (s *sessions) begin(w http.ResponseWriter, r *http.Request) {
	secret, token := s.secret(), r.PostFormValue("ticket")
	if !ticket.valid(secret, token) || !s.spend(token) {
		refuse(w, "That is not a sign-in link, or it is used or over five minutes old. Ask for a new one.")
		return
	}
	_, _ = io.WriteString(w, session.issue(secret)) // the browser may have gone
}

func (s *sessions) spend(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.unspent, token)
	return s.unspent[token]
}

// require lets through the requests that bear a session.
func (s *sessions) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch secret := s.secret(); {
		case secret == "": // which must not sign a waiting page out
			http.Error(w, "The coordinator is starting.", http.StatusServiceUnavailable)
		case !session.valid(secret, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			refuse(w, "Your session has ended: it was a day old, or the credentials were rotated.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, why string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, why, http.StatusUnauthorized)
}
