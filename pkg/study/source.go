package study

import (
	"crypto/sha256"
	"slices"

	"github.com/bip/bip/internal/numeric"
)

// Source tells which file a column was read from. It is zero for inline data.
type Source struct {
	File string `cbor:"1,keyasint,omitempty"`
	// Digest is the SHA-256 of the file's bytes, unless Header is set. [Datum.FileDigest] gives it in both cases.
	Digest []byte `cbor:"2,keyasint,omitempty"`
	// Runs holds {row, line} for each row that starts a run of adjacent lines.
	Runs [][2]int `cbor:"3,keyasint,omitempty"`
	// Header is the start of a file whose other bytes are those of the datum's values, as in
	// most .npy files. Hashing such a file can wait until someone asks.
	Header []byte `cbor:"4,keyasint,omitempty"`
}

// RowPlace returns where one of the values, counted from 0, was written.
func (d Datum) RowPlace(row int) Place {
	row /= max(d.Columns, 1)
	for _, run := range slices.Backward(d.Source.Runs) {
		if run[0] <= row {
			return Place{File: d.Source.File, Line: run[1] + row - run[0]}
		}
	}
	return d.Place
}

// FileDigest returns the SHA-256 of the file that d was read from, or nil for inline data.
func (d Datum) FileDigest() []byte {
	if d.Source.Header == nil {
		return d.Source.Digest
	}
	digest := sha256.New()
	digest.Write(d.Source.Header)
	digest.Write(numeric.Bytes(d.Values))
	return digest.Sum(nil)
}

// Sources returns each file that the study's numbers came from, once, with its digest.
func (s *Study) Sources() []Source {
	var sources []Source
	for _, d := range s.arrays() {
		if file := d.Source.File; file != "" && !slices.ContainsFunc(sources, func(known Source) bool { return known.File == file }) {
			sources = append(sources, Source{File: file, Digest: d.FileDigest(), Runs: d.Source.Runs})
		}
	}
	return sources
}
