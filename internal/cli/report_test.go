package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bip/bip/internal/must"
)

// A stored fit keeps only some of its residuals. The least-squares constant through 0, 1, ..., n-1 is (n-1)/2.
func TestAnExportHasEveryResidual(t *testing.T) {
	inFolder(t)
	const rows = 25_001
	var data strings.Builder
	for i := range rows {
		fmt.Fprintln(&data, i)
	}
	must.Do(os.WriteFile("y.csv", []byte(data.String()), 0o600))
	must.Do(os.WriteFile("study.yaml", []byte("unknowns: {c: {}}\ndata: {y: {file: y.csv, header: false}}\nlikelihood: y ~ normal(c)"), 0o600))
	bipctl(t, 0, "run", "study.yaml")
	bipctl(t, 0, "export", "study")
	table := must.Get(csv.NewReader(strings.NewReader(string(must.Get(os.ReadFile("study-export/fit_residuals.csv"))))).ReadAll())[1:]
	if len(table) != rows {
		t.Fatalf("there are %d residuals", len(table))
	}
	for i, row := range table {
		if got, want := must.Get(strconv.ParseFloat(row[3], 64)), float64(i-rows/2); !(math.Abs(got-want) < 1e-6) {
			t.Fatalf("residual %d is %v, want %v", i, got, want)
		}
	}
}

// BenchmarkSweepFiles writes all the files of a sweep of 10,000 points.
func BenchmarkSweepFiles(b *testing.B) {
	b.Chdir(b.TempDir())
	must.Do(os.WriteFile("study.yaml", []byte(markov+"sweep: {m: {from: 0.01, to: 0.99, count: 10000}}"), 0o600))
	do := func(args ...string) {
		if Main(args, io.Discard, os.Stderr) != 0 {
			b.FailNow()
		}
	}
	do("run", "study.yaml")
	for _, command := range []string{"report", "export"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				do(command, "study")
			}
		})
	}
}
