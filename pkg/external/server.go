package external

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bip/bip/pkg/job"
)

// describeTimeout limits the requests that ask a server what it offers.
const describeTimeout = time.Minute

// server is a model behind a UM-Bridge server.
type server struct {
	url    *url.URL
	name   string
	client *http.Client

	mu    sync.Mutex
	known *description
}

// description is what a server says of a model.
type description struct {
	name            string
	inputs, outputs []int
	offers          job.Derivatives
	read            time.Time
}

func newServer(offer Offer) *server {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<12 // one for each slot
	u, err := url.Parse(offer.Target)
	if err != nil { // every request then fails
		u = new(url.URL)
	}
	return &server{url: u, name: offer.Name, client: &http.Client{Transport: transport}}
}

func (s *server) closeIdle(life time.Duration) (wait func()) {
	if life == 0 {
		s.client.CloseIdleConnections()
	}
	return func() {}
}

func (s *server) derivatives(ctx context.Context, limits Limits) (job.Derivatives, error) {
	d, err := s.describe(ctx, limits.Since)
	if err != nil {
		return job.Derivatives{}, err
	}
	return d.offers, nil
}

// describe returns a description that was read since some time.
func (s *server) describe(ctx context.Context, since time.Time) (*description, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known != nil && !s.known.read.Before(since) {
		return s.known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	name, err := s.chooseModel(ctx)
	if err != nil {
		return nil, err
	}
	var said struct {
		Support                 struct{ Evaluate, Gradient, ApplyJacobian bool }
		InputSizes, OutputSizes []int
	}
	for _, verb := range []string{"ModelInfo", "InputSizes", "OutputSizes"} {
		if err := s.askJSON(ctx, verb, request{Name: name}, &said); err != nil {
			return nil, err
		}
	}
	if !said.Support.Evaluate || total(said.OutputSizes) == 0 || slices.Min(slices.Concat(said.InputSizes, said.OutputSizes)) < 0 {
		return nil, lasting{fmt.Errorf("%s does not evaluate the model %q", s.url.Redacted(), name)}
	}
	s.known = &description{
		name: name, inputs: said.InputSizes, outputs: said.OutputSizes, read: time.Now(),
		offers: job.Derivatives{Gradient: said.Support.Gradient, Directional: said.Support.ApplyJacobian},
	}
	return s.known, nil
}

// chooseModel returns the name that the URL gives, or else the offer's, or else the server's only one.
func (s *server) chooseModel(ctx context.Context) (string, error) {
	var info struct {
		// ProtocolVersion may be a number or a text.
		ProtocolVersion json.Number
		Models          []string
	}
	if err := s.askJSON(ctx, "Info", nil, &info); err != nil {
		return "", err
	}
	switch version, _ := info.ProtocolVersion.Float64(); {
	case version != 1:
		return "", lasting{fmt.Errorf("%s speaks version %q of UM-Bridge, and bip speaks 1.0", s.url.Redacted(), info.ProtocolVersion)}
	case slices.Contains(info.Models, cmp.Or(s.url.Fragment, s.name)):
		return cmp.Or(s.url.Fragment, s.name), nil
	case len(info.Models) == 1 && s.url.Fragment == "":
		return info.Models[0], nil
	}
	return "", lasting{fmt.Errorf("%s has the models %q; choose one by ending the URL with #NAME", s.url.Redacted(), info.Models)}
}

// request is the body of any request about a model.
type request struct {
	Name   string      `json:"name"`
	Input  [][]float64 `json:"input,omitempty"`
	OutWrt *int        `json:"outWrt,omitempty"`
	InWrt  *int        `json:"inWrt,omitempty"`
	Sens   []float64   `json:"sens,omitempty"`
	Vec    []float64   `json:"vec,omitempty"`
	Config struct{}    `json:"config"`
}

// post returns the body of a successful reply. A nil request is a GET.
func (s *server) post(ctx context.Context, verb string, request any) ([]byte, error) {
	method, body := http.MethodGet, []byte(nil)
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return nil, lasting{fmt.Errorf("UM-Bridge cannot carry this input: %w", err)}
		}
		method = http.MethodPost
	}
	message, err := http.NewRequestWithContext(ctx, method, s.url.JoinPath(verb).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A key makes the transport repeat a request whose idle connection the server has just closed.
	message.Header = http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": nil}
	reply, err := s.client.Do(message)
	if dial, is := errors.AsType[*net.OpError](err); is && dial.Op == "dial" {
		return nil, fmt.Errorf("%w at %s (%w); start it, or correct --model", errNoServer, s.url.Redacted(), dial.Err)
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(reply.Body, maxLine)); err != nil {
		return nil, err
	}
	return body, refusal(verb, reply, body)
}

var errNoServer = errors.New("no server answers")

// refusal returns the error that a reply amounts to, if any. An exception in Python's
// server comes as plain text.
func refusal(verb string, reply *http.Response, body []byte) error {
	var said struct {
		Error *struct{ Type, Message string }
	}
	switch {
	case bytes.Contains(body, []byte(`"error"`)) && json.Unmarshal(body, &said) == nil && said.Error != nil:
		return fmt.Errorf("its server answered /%s with the error %s: %s", verb, said.Error.Type, excerpt(said.Error.Message))
	case reply.StatusCode != http.StatusOK:
		return fmt.Errorf("its server answered /%s with status %d: %s; the server's log has the cause", verb, reply.StatusCode, excerpt(string(body)))
	}
	return nil
}

// askJSON reads a reply as JSON, whatever its content type.
func (s *server) askJSON(ctx context.Context, verb string, request, reply any) error {
	body, err := s.post(ctx, verb, request)
	if err == nil && json.Unmarshal(body, reply) != nil {
		return fmt.Errorf("%s answered /%s with %s, which is not UM-Bridge", s.url.Redacted(), verb, excerpt(string(body)))
	}
	return err
}

// readOutput returns the numbers of a reply, end to end. Python's server writes them as
// Python shows them, so a reply with nan or inf is not JSON, and C++'s writes NaN as null.
func readOutput(body []byte) ([]float64, error) {
	var reply struct{ Output json.RawMessage }
	if json.Unmarshal(body, &reply) != nil {
		_, reply.Output, _ = bytes.Cut(bytes.TrimRight(body, "} \r\n"), []byte(`"output":`))
	}
	numbers, err := readNumbers(nil, strings.ReplaceAll(string(reply.Output), "null", "nan"))
	if err != nil || len(numbers) == 0 {
		return nil, fmt.Errorf("its server answered %s, which is not a list of numbers", excerpt(string(body)))
	}
	return numbers, nil
}
