package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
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

// answersIn yields a pack's answers from a point on, apart from those that have lost a blob.
func (s *Store) answersIn(key answerKey, f fields, from int) iter.Seq[job.Answer] {
	return func(yield func(job.Answer) bool) {
		for point := key.first; point <= key.last; point++ {
			state, v := answerStates[f.take(1)[0]], f.value()
			if point < from {
				continue
			}
			if body, found := s.body(v); found && !yield(job.Answer{Point: point, State: state, Body: body, Bulk: v.bulk}) {
				return
			}
		}
	}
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
			for answer := range s.answersIn(key, bytes.Clone(pack), from) {
				answers, size = append(answers, answer), size-len(answer.Body)-2
			}
			if from = key.last + 1; size <= 0 && len(answers) > 0 {
				break
			}
		}
		return nil
	})
	return answers, err
}

func (w *writer) putAnswers(serial uint64, answers []job.Answer) error {
	slices.SortFunc(answers, func(a, b job.Answer) int { return cmp.Compare(a.Point, b.Point) })
	var pack []byte
	for len(answers) > 0 {
		first := answers[0]
		key := answerKey{serial: serial, first: first.Point, last: first.Point - 1, provisional: !first.State.Answered()}
		pack = pack[:0]
		for size := 0; len(answers) > 0 && max(len(pack), size) < packSize; answers = answers[1:] {
			next := answers[0]
			if next.Point != key.last+1 || next.State.Answered() == key.provisional {
				break
			}
			v, err := w.newValue(next.Body, next.Bulk)
			if err != nil {
				return err
			}
			key.last++
			pack, size = appendValue(append(pack, byte(slices.Index(answerStates, next.State))), v), size+len(next.Body)
		}
		if err := answerBucket.put(w.tx, key.encode(), pack); err != nil {
			return err
		}
	}
	return nil
}

func anyAnswer(answerKey) bool { return true }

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
