package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/bip/bip/pkg/job"
)

// answerKey names a pack of answers to consecutive points of one revision. The
// last point comes first, so that seeking a point finds the pack that holds it.
type answerKey struct {
	serial      uint64
	last, first int
	// provisional packs hold failures and best answers so far, and others neither.
	provisional bool
}

const answerKeySize = 8 + 4 + 4 + 1

func (k answerKey) encode() []byte {
	key := binary.BigEndian.AppendUint32(number(k.serial), uint32(k.last))
	key = binary.BigEndian.AppendUint32(key, uint32(k.first))
	if k.provisional {
		return append(key, 1)
	}
	return append(key, 0)
}

func decodeAnswerKey(key []byte) answerKey {
	return answerKey{
		serial:      binary.BigEndian.Uint64(key),
		last:        int(binary.BigEndian.Uint32(key[8:])),
		first:       int(binary.BigEndian.Uint32(key[12:])),
		provisional: key[16] == 1,
	}
}

// answerStates gives each state of an answer its stored byte.
var answerStates = []job.State{0: job.Done, 1: job.Infeasible, 2: job.Failed, 3: job.Running}

func appendAnswers(answers []job.Answer, key answerKey, f fields) []job.Answer {
	for point := key.first; point <= key.last; point++ {
		answers = append(answers, job.Answer{Point: point, State: answerStates[f.take(1)[0]], Body: f.bytes()})
	}
	return answers
}

// Answers returns a revision's stored answers in order, from a point on, and stops
// soon after they fill size bytes. It returns none only when there are no more.
// Those that are damaged are left out.
func (s *Store) Answers(serial uint64, from, size int) (answers []job.Answer, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		start := answerKey{serial: serial, last: from}.encode()
		for encoded, pack := range s.records(tx, answerBucket, start, s.passOver) {
			key := decodeAnswerKey(encoded)
			if key.serial != serial {
				break
			}
			if key.last < from {
				continue
			}
			known := len(answers)
			answers = appendAnswers(answers, key, bytes.Clone(pack))
			answers = slices.Delete(answers, known, known+max(from-key.first, 0))
			from = key.last + 1
			if size -= len(pack); size <= 0 {
				break
			}
		}
		return nil
	})
	return answers, err
}

func putAnswers(tx *bolt.Tx, serial uint64, answers []job.Answer) error {
	slices.SortFunc(answers, func(a, b job.Answer) int { return cmp.Compare(a.Point, b.Point) })
	var pack []byte
	for len(answers) > 0 {
		first := answers[0]
		key := answerKey{serial: serial, first: first.Point, last: first.Point - 1, provisional: !first.State.Answered()}
		for pack = pack[:0]; len(answers) > 0 && len(pack) < packSize; answers = answers[1:] {
			next := answers[0]
			if next.Point != key.last+1 || next.State.Answered() == key.provisional {
				break
			}
			key.last++
			pack = appendBytes(append(pack, byte(slices.Index(answerStates, next.State))), next.Body)
		}
		if err := answerBucket.put(tx, key.encode(), pack); err != nil {
			return err
		}
	}
	return nil
}

// deleteAnswers removes those of a revision's packs that doomed picks.
func (s *Store) deleteAnswers(tx *bolt.Tx, serial uint64, doomed func(answerKey) bool) error {
	var keys [][]byte
	for key := range s.entries(tx, answerBucket, number(serial), s.passOver) {
		if !bytes.HasPrefix(key, number(serial)) {
			break
		}
		if len(key) == answerKeySize && doomed(decodeAnswerKey(key)) {
			keys = append(keys, bytes.Clone(key))
		}
	}
	for _, key := range keys {
		if err := answerBucket.delete(tx, key); err != nil {
			return err
		}
	}
	return nil
}
