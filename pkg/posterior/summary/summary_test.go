package summary_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/posterior/summary"
)

func ExampleGaussian() {
	s := summary.Gaussian([]float64{1}, []float64{2}, 0.95)
	fmt.Printf("%.3f, MAD %.3f\n", s.HPD.At(0), s.MAD[0])
	// Output: [[-2.920 4.920]], MAD 1.349
}

// A decoder's default limit on the length of an array is less than an image's size.
func TestLargeSummaryIsStoredWhole(t *testing.T) {
	want := summary.Gaussian(make([]float64, 512*512), make([]float64, 512*512), 0.9)
	want.Mean[7] = math.Pi
	want.HPD.Add([][2]float64{{1, 2}, {3, 4}})
	data, err := cbor.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	got := new(summary.Summary)
	if err := cbor.Unmarshal(data, got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("the summary changed on its way through CBOR (%v)", err)
	}
	if set := got.HPD.At(512 * 512); len(set) != 2 {
		t.Errorf("a set of two intervals reads as %v", set)
	}
}
