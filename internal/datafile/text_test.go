package datafile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Each text fills several windows. Its rows are uneven, so the windows end anywhere in them.
func TestALargeFileIsReadAsIfItWereInMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	rows := func(forms ...string) string {
		var text strings.Builder
		for text.Len() < 5*windowBytes/2 {
			fmt.Fprintf(&text, forms[random.IntN(len(forms))], random.NormFloat64(), strings.Repeat("n", random.IntN(400)))
		}
		return text.String()
	}
	for name, text := range map[string]string{
		"marked, without a header": "\ufeff" + rows("%g,%s\n"),
		"CRLF":                     "y,note\r\n" + strings.Repeat("1,\r\n", windowBytes/2) + "2,a",
		"CR":                       "y,note\r" + rows("%g,%s\r", "# %g %s\r"),
		"lines in quotes":          "y,note\n" + rows("%g,\"a\nb\n%s\nc\"\n", "%g,\"%s\"\n"),
		"a quote that is open":     "y,note\n" + rows("%g,%s\n") + "1,\"open\n" + rows("%g,%s\n"),
		"a long line":              "y,note\n" + rows("%g,%s\n") + "1," + strings.Repeat("n", 3*windowBytes) + "\n2,a\n",
		"rows that grow shorter":   "y,note\n" + rows("%g,%s\n") + strings.Repeat("1,\n", 50_000),
		"a late fault":             "y,note\n" + rows("%g,%s\n") + "NA,a\n1,b\n",
		"UTF-16":                   "\xff\xfe" + strings.Repeat("1\x00\n\x00", windowBytes/3),
	} {
		table, err := OpenTable(write(t, "d.csv", text), TableOptions{}, wantXY)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		inMemory := &Table{layout: table.layout, textFile: textFile{head: Decode(text), size: len(Decode(text))}}
		if got, want := outcome(table, false), outcome(inMemory, false); got != want {
			t.Errorf("%s: got %.80s\nwant %.80s", name, got, want)
		}
		if !bytes.Equal(table.digest, digestOf([]byte(text))) {
			t.Errorf("%s: the digest is not that of the file", name)
		}
	}
}
