package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/bip/bip/pkg/job"
)

const (
	// pageSize is about how many bytes of outputs a page holds.
	pageSize = 64 << 10
	// samples is how many calls a recheck makes.
	samples = 4
)

// key is what a call is found by.
type key [job.KeySize]byte

func keyOf(call job.Call) key {
	text := make([]byte, 0, 512)
	for _, list := range [...][]float64{call.Input, call.Weights, call.Direction} {
		text = binary.AppendUvarint(text, uint64(len(list)))
		for _, x := range list {
			text = binary.LittleEndian.AppendUint64(text, math.Float64bits(x))
		}
	}
	digest := sha256.Sum256(text)
	return key(digest[:])
}

// entry is a saved call. A page's body is a list of them, as CBOR. Only samples keep
// more than their Output, since inputs may be long.
type entry struct {
	Output    []float64 `cbor:"1,keyasint"`
	Input     []float64 `cbor:"2,keyasint,omitempty"`
	Weights   []float64 `cbor:"3,keyasint,omitempty"`
	Direction []float64 `cbor:"4,keyasint,omitempty"`
}

func (e entry) call() job.Call {
	return job.Call{Input: e.Input, Weights: e.Weights, Direction: e.Direction}
}

func (e entry) size() int {
	const overhead = 128
	return overhead + 8*(len(e.Output)+len(e.Input)+len(e.Weights)+len(e.Direction))
}

// draft is a page that is not yet saved.
type draft struct {
	book    *book
	keys    []byte
	entries []entry
	size    int
}

// add appends a call. Samples are at places 0, 3, 15, 63 and so on, so a page of any length has a few.
func (d *draft) add(k key, call job.Call, output []float64) {
	e := entry{Output: output}
	if n := uint(len(d.entries) + 1); n&(n-1) == 0 && n&0x55555555 != 0 {
		e.Input, e.Weights, e.Direction = slices.Clone(call.Input), slices.Clone(call.Weights), slices.Clone(call.Direction)
	}
	d.keys, d.entries, d.size = append(d.keys, k[:]...), append(d.entries, e), d.size+e.size()
}

var decoder, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode() // the options are valid

// encode returns one of this package's values as CBOR, which cannot fail.
func encode(value any) []byte {
	data, _ := cbor.Marshal(value)
	return data
}
