package jobtest

import (
	"iter"
	"testing"
	"time"

	"github.com/bip/bip/pkg/job"
)

// Check fails the test unless the answers are exactly the study's.
func (s Study) Check(t testing.TB, answers iter.Seq2[job.Answer, error]) {
	t.Helper()
	point := 0
	for answer, err := range answers {
		if err != nil {
			t.Fatal(err)
		}
		if answer.Point != point || !answer.State.Answered() {
			t.Fatalf("answer %d is for point %d, and %s", point, answer.Point, answer.State)
		}
		if got := Decode(answer.Body).Total; got != s.Want(point) {
			t.Fatalf("point %d = %d, want %d", point, got, s.Want(point))
		}
		point++
	}
	if point != s.Points {
		t.Fatalf("%d answers, want %d", point, s.Points)
	}
}

// Until returns once a condition holds that no event announces, such as the state of
// another process. Its limit is only there to end a test that has hung.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 4*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
