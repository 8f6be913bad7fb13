package external

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
	"github.com/bip/bip/pkg/model"
)

// mock answers as UM-Bridge's Python server does. Its model has the inputs (a, b) and
// (c), and the outputs (ab, c²) and (a + c, 2b).
type mock struct {
	models string
	job.Derivatives
	// evaluate, if set, stands in for the model.
	evaluate http.HandlerFunc
	calls    atomic.Int64
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Name          string
		Input         [][]float64
		OutWrt, InWrt int
		Sens, Vec     []float64
	}
	w.Header().Set("Content-Type", "text/plain")
	if r.Method == http.MethodPost {
		if must.Do(json.NewDecoder(r.Body).Decode(&asked)); asked.Name != "forward" {
			http.Error(w, `{"error": {"type": "ModelNotFound", "message": "Model not found!"}}`, http.StatusBadRequest)
			return
		}
	}
	if fixed, is := map[string]string{
		"/Info":        `{"protocolVersion": 1.0, "models": [` + m.models + `]}`,
		"/ModelInfo":   fmt.Sprintf(`{"support": {"Evaluate": true, "Gradient": %t, "ApplyJacobian": %t}}`, m.Gradient, m.Directional),
		"/InputSizes":  `{"inputSizes": [2, 1]}`,
		"/OutputSizes": `{"outputSizes": [2, 2]}`,
	}[r.URL.Path]; is {
		fmt.Fprint(w, fixed)
		return
	}
	m.calls.Add(1)
	a, b, c := asked.Input[0][0], asked.Input[0][1], asked.Input[1][0]
	block := [2][2][][]float64{{{{b, a}, {0, 0}}, {{0}, {2 * c}}}, {{{1, 0}, {0, 2}}, {{1}, {0}}}}[asked.OutWrt][asked.InWrt]
	pulled, pushed := make([]float64, len(block[0])), make([]float64, len(block))
	for i, row := range block {
		for j, slope := range row {
			if asked.Sens != nil {
				pulled[j] += asked.Sens[i] * slope
			} else if asked.Vec != nil {
				pushed[i] += asked.Vec[j] * slope
			}
		}
	}
	if m.evaluate != nil {
		m.evaluate(w, r)
		return
	}
	output := map[string]any{"/Evaluate": [][]float64{{a * b, c * c}, {a + c, 2 * b}}, "/Gradient": pulled, "/ApplyJacobian": pushed}[r.URL.Path]
	fmt.Fprintf(w, `{"output": %s }`, must.Get(json.Marshal(output)))
}

func (m *mock) open(t *testing.T, ending string) *Model {
	t.Parallel()
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	opened := Open(Offer{Name: "heat", Target: server.URL + ending})
	t.Cleanup(opened.Close)
	return opened
}

// direct is a [job.Simulator] that saves nothing.
type direct struct{ *Model }

func (d direct) Derivatives() (job.Derivatives, error) {
	return d.Model.Derivatives(context.Background(), Limits{})
}

func (direct) Journal() job.Hash { return job.Hash{} }

func (d direct) Call(calls ...job.Call) (outputs [][]float64, _ error) {
	for _, call := range calls {
		output, _, err := d.Model.Call(context.Background(), call, Limits{})
		if outputs = append(outputs, output); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func TestValuesAndGradientsWhicheverDerivativeIsOffered(t *testing.T) {
	for _, offers := range []job.Derivatives{{}, {Gradient: true}, {Directional: true}, {Gradient: true, Directional: true}} {
		t.Run(fmt.Sprintf("%+v", offers), func(t *testing.T) {
			var s model.BatchSimulator = must.Get(NewSimulator(direct{(&mock{models: `"forward"`, Derivatives: offers}).open(t, "/")}, 4))
			args := [][]float64{{2}, {3, 5}} // a study need not cut them as the server does
			if output, err := s.Evaluate(args); !slices.Equal(output, []float64{6, 25, 7, 6}) {
				t.Errorf("output = %v, %v", output, err)
			}
			exact, is := s.(model.GradientSimulator)
			if is != (offers != job.Derivatives{}) {
				t.Fatalf("it has a gradient: %t", is)
			} else if !is {
				return
			}
			for weights, want := range map[[4]float64][]float64{{1, 10, 100, 1000}: {103, 2002, 200}, {0, 2, 0, 0}: {0, 0, 20}, {}: {0, 0, 0}} {
				if gradient, err := exact.Gradient(args, weights[:]); !slices.Equal(gradient, want) {
					t.Errorf("the gradient for %v is %v, %v", weights, gradient, err)
				}
			}
		})
	}
}

func TestAServersFaults(t *testing.T) {
	reply := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
	}
	for want, evaluate := range map[string]http.HandlerFunc{
		"NaN as number 2":              reply(200, `{"output": [[np.float64(1.0), nan], [inf, 4]] }`),
		"NaN as number 3":              reply(200, `{"output": [[1, 2], [null, 4]]}`),
		"Server got itself in trouble": reply(500, "500 Internal Server Error\n\nServer got itself in trouble"),
		"InvalidOutput: \"too short\"": reply(500, `{"error": {"type": "InvalidOutput", "message": "too short"}}`),
		"not a list of numbers":        reply(200, `{"output": [[None, 1], [2, 3]] }`),
		"length of its output is 1":    reply(200, `{"output": [[1]]}`),
	} {
		t.Run(want, func(t *testing.T) {
			m := &mock{models: `"forward"`, evaluate: evaluate}
			_, calls, err := m.open(t, "").Call(t.Context(), at(1, 2, 3), Limits{})
			if wantError(t, err, "failed 3 times at the input [1 2 3]", want); calls != 3 || m.calls.Load() != 3 {
				t.Errorf("%d calls were counted, and %d made", calls, m.calls.Load())
			}
		})
	}
}

func TestAServerThatHangs(t *testing.T) {
	m := (&mock{models: `"forward"`, evaluate: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}).open(t, "")
	must.Get(m.Derivatives(t.Context(), Limits{})) // so that only evaluations meet the timeout
	_, calls, err := m.Call(t.Context(), at(1, 2, 3), Limits{Timeout: 100 * time.Millisecond})
	if wantError(t, err, "failed 3 times at the input [1 2 3]", "no answer within 100ms"); calls != 3 {
		t.Errorf("%d calls", calls)
	}
}

func TestWhatCannotWorkIsRefusedWithoutACall(t *testing.T) {
	for want, c := range map[string]struct {
		models, ending string
		call           job.Call
	}{
		"ending the URL with #NAME":   {`"forward", "posterior"`, "", at(1, 2, 3)},
		`has the models ["forward"]`:  {`"forward"`, "#other", at(1, 2, 3)},
		"inputs of the sizes [2 1]":   {`"posterior", "forward"`, "#forward", at(1, 2)},
		"does not offer this derivat": {`"forward"`, "", job.Call{Input: []float64{1, 2, 3}, Weights: make([]float64, 4)}},
	} {
		t.Run(want, func(t *testing.T) {
			_, calls, err := (&mock{models: c.models}).open(t, c.ending).Call(t.Context(), c.call, Limits{})
			if wantError(t, err, want); calls != 0 {
				t.Errorf("%d calls", calls)
			}
		})
	}
}

func TestAServerThatHasGoneIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(&mock{models: `"forward"`})
	m := Open(Offer{Name: "heat", Target: strings.Replace(server.URL, "//", "//me:secret@", 1)})
	must.Get(m.Derivatives(t.Context(), Limits{}))
	server.Close()
	_, _, err := m.Call(t.Context(), at(1, 2, 3), Limits{})
	if wantError(t, err, "no server answers", server.Listener.Addr().String()); strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}
