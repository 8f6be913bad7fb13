package posterior

import (
	"context"
	"errors"

	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/fit"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// A ConflictError names a smallest set of support constraints that no search could meet together.
type ConflictError struct{ Names []string }

func (e *ConflictError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the conflict as a [*study.Error].
func (e *ConflictError) Unwrap() error {
	return &study.Error{Cause: "the posterior does not exist: no values were found that meet " + render.List(e.Names), Remedy: "loosen a constraint or widen a range"}
}

// constrainedRun is a run of a study with support constraints. If it fails because
// they clash, it ends with their names instead.
type constrainedRun struct {
	Run
	joint    *model.Joint
	conflict []string
}

func (r *constrainedRun) Step(ctx context.Context) (bool, error) {
	done, err := r.Run.Step(ctx)
	if errors.As(err, new(*study.Error)) {
		_, failure := fit.Solve(ctx, r.joint, fit.Options{Method: fit.MAP, Brief: true})
		if clash, ok := errors.AsType[*fit.ConflictError](failure); ok {
			r.conflict = clash.Names
			return true, nil
		} else if ctx.Err() != nil {
			return false, ctx.Err()
		}
	}
	return done, err
}

func (r *constrainedRun) Result() (Outcome, bool) {
	if r.conflict != nil {
		return Outcome{Conflict: r.conflict}, true
	}
	return r.Run.Result()
}
