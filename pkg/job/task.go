// Package job defines the units of distributed work, and knows no mathematics.
//
// An [Engine] turns a study into a [Plan]. The plan asks for [Task] values,
// point by point, until it can give each point an [Answer]. A worker hands a
// task to its [Kernel] and steps the resulting [Run], saving checkpoints on the
// way. Every task is a pure function of its content, so its hash finds work that
// any earlier study has done.
package job

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"
)

// Hash is a SHA-256 digest. It names blobs and tasks by their content.
type Hash [sha256.Size]byte

// String returns the hash in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText returns the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("%q is not a hash", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// MarshalBinary returns the hash's bytes.
func (h Hash) MarshalBinary() ([]byte, error) { return h[:], nil }

// UnmarshalBinary reads what MarshalBinary wrote.
func (h *Hash) UnmarshalBinary(data []byte) error {
	if len(data) != len(h) {
		return fmt.Errorf("%d bytes are not a hash", len(data))
	}
	copy(h[:], data)
	return nil
}

// Blob is a value of any size that many tasks share. It reaches each worker once.
type Blob struct {
	Hash Hash
	// Data is nil if the blob is [Stored].
	Data []byte
}

// NewBlob hashes data, which must not change afterwards.
func NewBlob(data []byte) *Blob {
	if data == nil {
		data = []byte{}
	}
	return &Blob{Hash: sha256.Sum256(data), Data: data}
}

// Hashes returns the hash of each blob.
func Hashes(blobs []*Blob) (hashes []Hash) {
	for _, blob := range blobs {
		hashes = append(hashes, blob.Hash)
	}
	return hashes
}

// BlobReader returns the data of the blob with a hash.
type BlobReader func(Hash) ([]byte, error)

// Stored stands for a blob that a [BulkyRun] has left in the store.
func Stored(hash Hash) *Blob { return &Blob{Hash: hash} }

// MaxInput is the greatest length of a task's Input. More belongs in its Problem or Bulk.
const MaxInput = 64 << 10

// Task is one piece of work.
type Task struct {
	// Kind names the kernel in [Engine.Kernels].
	Kind string
	// Problem is what the task shares with others, such as a model and its data.
	Problem *Blob
	// Input is what sets it apart from them, such as the values of a sweep point.
	Input []byte
	// Bulk holds further inputs of any size, such as a matrix or an earlier task's draws.
	Bulk []*Blob
	// Start is an optional warm start. It may speed the task up, but may move
	// its result only within the tolerance, so it is no part of the task's ID.
	Start []byte
}

// ID names the task's result. Tasks share results only within one scope, which
// stands for the algorithm version and for a request to recompute.
func (t Task) ID(scope Hash) Hash {
	var buffer [256]byte
	content := append(buffer[:0], scope[:]...)
	content = append(content, t.Problem.Hash[:]...)
	for _, blob := range t.Bulk { // no kind is empty, so the zero tells the two apart
		content = append(append(content, 0), blob.Hash[:]...)
	}
	content = binary.AppendUvarint(content, uint64(len(t.Kind)))
	content = append(content, t.Kind...)
	return sha256.Sum256(append(content, t.Input...))
}

// Result is a finished task.
type Result struct {
	Task Hash
	// Owner is the serial number of the revision that it was computed for.
	Owner       uint64
	Evaluations int64
	Elapsed     time.Duration
	Body        []byte
	// Bulk names the blobs of a [BulkyRun].
	Bulk []Hash
}

// Checkpoint is an unfinished task, between two steps.
type Checkpoint struct {
	Task  Hash
	Owner uint64
	// Steps orders a task's checkpoints: only a later one replaces another.
	Steps    int64
	Elapsed  time.Duration
	Progress float64
	// State is from [Run.Checkpoint], and Best from [Run.Result].
	State, Best []byte
}
