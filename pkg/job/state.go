package job

import "slices"

// State says where a revision of a study, or one of its points, stands.
type State string

// The states. Queued and Running differ only in whether work has begun.
const (
	Queued     State = "queued"
	Running    State = "running"
	Paused     State = "paused"
	Done       State = "done"
	Infeasible State = "infeasible" // every point is
	Failed     State = "failed"     // some point did
	Cancelled  State = "cancelled"  // by the user, or by a later revision
)

var transitions = map[State][]State{
	Queued:    {Running, Paused, Cancelled, Done, Infeasible, Failed},
	Running:   {Paused, Cancelled, Done, Infeasible, Failed},
	Paused:    {Queued, Cancelled},
	Failed:    {Queued},
	Cancelled: {Queued},
}

// CanBecome reports whether a revision may go from s to next.
func (s State) CanBecome(next State) bool { return slices.Contains(transitions[s], next) }

// Active reports whether the revision wants workers.
func (s State) Active() bool { return s == Queued || s == Running }

// Answered reports whether the state is final: nothing is left to compute or retry.
func (s State) Answered() bool { return s == Done || s == Infeasible }
