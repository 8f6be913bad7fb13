//go:build unix

package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/job"
)

// BenchmarkExternalCall is a whole `bipctl run` of a sampler whose model is cat, which
// does nothing. The time per call has the sampler, the pipes and saving every call in it.
func BenchmarkExternalCall(b *testing.B) {
	file := filepath.Join(b.TempDir(), "study.yaml")
	must.Do(os.WriteFile(file, []byte(`
unknowns: {x: {size: 4}}
data: {y: [1, 2, 3, 4]}
models: {f: {external: identity, version: "1"}}
likelihood: y ~ normal(f(x), 1)
prior: {x: "normal(0, 10)"}
analyses: {posterior: {method: metropolis, draws: 20000}}
`), 0o600))
	var calls int64
	for b.Loop() {
		var out bytes.Buffer
		if Main([]string{"run", file, "--store", b.TempDir(), "--slots", "1", "--model", "identity=cat", "--json"}, &out, os.Stderr) != 0 {
			b.FailNow()
		}
		var result struct{ Work job.Work }
		must.Do(json.Unmarshal(out.Bytes(), &result))
		calls += result.Work.Evaluations
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(calls), "µs/call")
	b.ReportMetric(float64(calls)/float64(b.N), "calls/op")
}
