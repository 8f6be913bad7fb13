//go:build unix

package daemon_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bip/bip/internal/must"
)

func TestABareHTTPPortServesTheDashboardOnLoopback(t *testing.T) {
	t.Parallel()
	d := newDeployment(t, quickBeat, "--http", ":0", "--log-format", "json", "--log-level", "debug")
	c := d.coordinator()
	link := must.Get(url.Parse(must.Get(d.Dashboard(d.ctx))))
	if code, _ := get(c, "/api/"); code != http.StatusUnauthorized || link.Hostname() != "127.0.0.1" {
		t.Errorf("the studies at %s gave %d to a stranger", link.Host, code)
	}
	form := must.Get(url.ParseQuery(link.Fragment))
	response := must.Get(http.PostForm("http://"+link.Host+"/api/session", form))
	defer response.Body.Close()
	session := string(must.Get(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK || strings.Contains(c.said(), session) || strings.Contains(c.said(), form.Get("ticket")) {
		t.Errorf("signing in gave %d, and the log has:\n%s", response.StatusCode, c.said())
	}

	for request, want := range map[string]string{
		"GET / HTTP/1.1\r\n": "",
		"POST /api/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n":               "401",
		"GET / HTTP/1.1\r\nHost: localhost\r\nFiller: " + strings.Repeat("x", 70<<10) + "\r\n\r\n": "431",
	} {
		conn := must.Get(net.Dial("tcp", link.Host))
		must.Do(conn.SetDeadline(time.Now().Add(time.Minute)))
		must.Get(io.WriteString(conn, request))
		if reply, err := io.ReadAll(conn); os.IsTimeout(err) || !strings.Contains(string(reply), want) {
			t.Errorf("%.40q was not cut off: %q, %v", request, reply, err)
		}
		conn.Close()
	}
}
