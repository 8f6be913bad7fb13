package study_test

import (
	"encoding/hex"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/study"
)

func TestEncodingKeepsEverything(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "d.csv", "t,note\n"+strings.Repeat("0.1,a\n\n", 1000))
	long := "[" + strings.Repeat("0.3, ", 500) + "1]"
	for _, c := range []struct {
		s      *study.Study
		inBlob int
	}{
		{parse(t, whole), 0},
		{parse(t, whole, "data=d.csv", "sweep.k="+long), 1000 + 501},
	} {
		s, err := c.s.Apply(study.Changes{Off: []string{"mean"}})
		if err != nil {
			t.Fatal(err)
		}
		head, blob := s.Encode()
		if len(blob) != 8*c.inBlob {
			t.Errorf("the blob has %d bytes, want %d numbers", len(blob), c.inBlob)
		}
		if got, err := study.Decode(head, blob); err != nil || !reflect.DeepEqual(got, s) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, s)
		}
		if blob == nil {
			continue
		}
		blob[9] ^= 1
		if _, err := study.Decode(head, blob); err == nil {
			t.Error("damaged data were accepted")
		}
	}
}

// Stores hold this format, so it must stay readable. The bytes are spelt out
// from RFC 8949 and the numbers in the struct tags.
func TestFormatOneIsStable(t *testing.T) {
	const stored = "01" + "a101" + "a6" + // version; {1: study}; six fields
		"01" + "6173" + // name "s"
		"03" + "81" + "a4" + "016178" + "02" + "a2016166" + "0202" + "03f90000" + "04f97c00" + // x at f:2 in [0, inf]
		"04" + "81" + "a3" + "016179" + "0381f93e00" + "04f5" + // y is the scalar 1.5
		"08" + "81" + "a3" + "016163" + "0263783e31" + "04f5" + // c is "x>1", switched off
		"0a" + "a1" + "03f93400" + // tolerance 0.25
		"0c" + "07" // seed
	want := &study.Study{
		Name:        "s",
		Unknowns:    []study.Unknown{{Name: "x", Place: study.Place{File: "f", Line: 2}, High: math.Inf(1)}},
		Data:        []study.Datum{{Name: "y", Values: []float64{1.5}, Scalar: true}},
		Constraints: []study.Constraint{{Entry: study.Entry{Name: "c", Text: "x>1"}, Off: true}},
		Bounds:      study.Bounds{Tolerance: 0.25},
		Seed:        7,
	}
	if head, _ := want.Encode(); hex.EncodeToString(head) != stored {
		t.Errorf("encoded as %x\nwant       %s", head, stored)
	}
	decode := func(text string) (*study.Study, error) {
		head, _ := hex.DecodeString(text)
		return study.Decode(head, nil)
	}
	if got, err := decode(stored); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("decoded as %+v, %v", got, err)
	}
	for _, newer := range []string{"02" + stored[2:], strings.TrimSuffix(stored, "0c07") + "1707"} {
		if _, err := decode(newer); err == nil || !strings.Contains(err.Error(), "newer") {
			t.Errorf("a newer format gave %v", err)
		}
	}
}

func TestHashFollowsTheDataAndNotTheirPath(t *testing.T) {
	t.Chdir(t.TempDir())
	load := func(name, file string) *study.Study {
		write(t, name, file)
		return parse(t, "unknowns: {x: {}}\ndata: "+name)
	}
	content := func(s *study.Study) string {
		head, _ := s.Content().Encode()
		return string(head)
	}
	rows := strings.Repeat("1\n", 300)
	first, moved := load("a.csv", "y\n"+rows+"2\n"), load("b.csv", "y\n"+rows+"2\n")
	respelt, edited := load("a.csv", "y\n"+rows+"2.0\n"), load("a.csv", "y\n"+rows+"3\n")
	if first.Hash() != moved.Hash() {
		t.Error("a file's name changes the hash")
	}
	if first.Hash() == respelt.Hash() || content(first) != content(respelt) {
		t.Error("other bytes with the same numbers must change the hash, and keep the content")
	}
	if first.Hash() == edited.Hash() || content(first) == content(edited) {
		t.Error("another number must change the hash and the content")
	}
}
