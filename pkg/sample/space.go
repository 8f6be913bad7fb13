package sample

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
	"github.com/bip/bip/pkg/study"
)

// A Space is a study's posterior in coordinates z that are free of its ranges and
// of its linear constraints, and in which each prior is about standard normal
// whatever its parents are. It is for one goroutine.
type Space struct {
	*chart
	joint *model.Joint
	eval  *model.Evaluator
	// evidence stands for the lines and priors of unknowns that are integrated out.
	evidence *linear.Worker
	// refusal is why that could not be had at the coordinates refused, or nil.
	refusal error
	refused []float64
	// carried is set if the chart is sketched.
	carried *carried
	// links has one for each block that is not held, parents first.
	links []link
	// ctx, once it ends, makes every density zero, which ends a step quickly.
	ctx context.Context
	err error

	// x is the point of the last forward pass, which was complete if inside.
	x      []float64
	inside bool
	// The adjoint is the gradient in x, as it is pulled back through the links.
	adjoint, spare []float64
	weights        []float64
	evaluations    int64
}

// A link maps one unknown's coordinates to its part of x, given the unknowns before it.
// Its exported fields are what a warm-up has taught it.
type link interface {
	// forward fills the unknown. It returns the log of the map's Jacobian, NaN if
	// there is no room, and the log-prior if the chart leaves that to the link.
	forward(z []float64) (logJacobian, logPrior float64)
	// backward follows forward. It moves the adjoint of the unknown to grad and to the
	// earlier unknowns, and adds the gradient of forward's results if own.
	backward(grad []float64, own bool)
	// inverse sets the coordinates that the unknown's part of x determines.
	inverse(z []float64)
}

// A learner is a link that fits itself to the draws of a warm-up.
type learner interface {
	observe(z []float64, rng *rand.Rand)
	learn()
}

// NewSpace returns the space of a study, or why it cannot be sampled.
func NewSpace(j *model.Joint) (*Space, error) {
	c, err := newChart(j, chartOptions{})
	if err != nil {
		return nil, err
	}
	return c.space(j), nil
}

func (c *chart) space(j *model.Joint) *Space {
	s := &Space{chart: c, joint: j, eval: j.Evaluator(), ctx: context.Background()}
	s.x, s.adjoint, s.spare = make([]float64, j.Dim), make([]float64, j.Dim), make([]float64, j.Dim)
	if c.integrated != nil {
		s.evidence = c.integrated.Worker()
	}
	if c.sketched != nil {
		s.carried = &carried{c.sketched.Field(), s}
	}
	s.relink()
	return s
}

// relink gives the unknowns links that have learned nothing.
func (s *Space) relink() {
	s.links = nil
	for _, u := range s.unknowns {
		s.links = append(s.links, u.link(s))
	}
}

// fail keeps the first error.
func (s *Space) fail(err error) { s.err = cmp.Or(s.err, err) }

// Dim returns the number of coordinates.
func (s *Space) Dim() int { return s.reals + len(s.integers) }

// Continuous returns how many of the coordinates are real. The others, which come
// last, are whole numbers: integer unknowns, and which point mass an unknown is at.
func (s *Space) Continuous() int { return s.reals }

// Integrates reports whether some unknowns are integrated out or carried along, and so have no coordinates.
func (s *Space) Integrates() bool { return s.collapsed() }

// Wholes returns the range of each whole coordinate.
func (s *Space) Wholes() []mcmc.Integers { return s.integers }

// Err returns the failure that has made densities zero, such as a simulator's.
func (s *Space) Err() error {
	if s.err != nil {
		return s.err
	}
	if err := s.eval.Err(); err != nil {
		return err
	}
	return s.ctx.Err()
}

// ToX sets x to the study's unknowns at z.
func (s *Space) ToX(x, z []float64) {
	s.forward(z)
	copy(x, s.x)
}

// ToZ undoes ToX. It leaves alone the real coordinate of an unknown that is at a point mass.
func (s *Space) ToZ(z, x []float64) {
	copy(s.x, x)
	for _, l := range s.links {
		l.inverse(z)
	}
}

// density adds the links' terms to one of the chart's sums. Its gradient is
// incomplete in the coordinates that change the correlations of a field.
func (s *Space) density(sum *model.Expr, z, grad []float64) float64 {
	logJacobian, logPrior := s.forward(z)
	if !s.inside || !s.supported() || s.ctx.Err() != nil {
		return math.Inf(-1)
	}
	if sum == s.posterior {
		s.evaluations++
	}
	var adjoint []float64
	if grad != nil {
		adjoint = s.adjoint
	}
	logDensity := logJacobian + logPrior + s.eval.Log(sum, s.x, adjoint)
	if s.evidence != nil && sum == s.posterior && numeric.Finite(logDensity) {
		logDensity += s.integral(z)
	}
	if !numeric.Finite(logDensity) {
		return math.Inf(-1)
	}
	if grad != nil {
		s.backward(grad, true)
	}
	return logDensity
}

// integral returns the evidence at x. It is nothing where the noise is too small
// beside the prior to compute, which a vague hyperprior lets a proposal reach.
// [Chain.checkRefusal] sees to it that no mass is lost there.
func (s *Space) integral(z []float64) float64 {
	logEvidence, err := s.evidence.LogEvidence(s.ctx, s.x)
	if err == nil {
		return logEvidence
	}
	if _, fault := errors.AsType[*study.Error](err); !fault {
		s.fail(err)
	}
	s.refusal, s.refused = err, append(s.refused[:0], z...)
	return math.Inf(-1)
}

func (s *Space) forward(z []float64) (logJacobian, logPrior float64) {
	s.inside = false
	for i, l := range s.links {
		jacobian, prior := l.forward(z)
		logJacobian, logPrior = logJacobian+jacobian, logPrior+prior
		if !numeric.Finite(jacobian) || !s.unknowns[i].inRange(s.x) {
			return math.NaN(), 0
		}
	}
	if s.carried != nil {
		logJacobian += s.carried.forward(s.x)
	}
	s.inside = !math.IsNaN(logJacobian)
	return logJacobian, logPrior
}

func (s *Space) backward(grad []float64, own bool) {
	clear(grad[s.reals:])
	for _, l := range slices.Backward(s.links) {
		l.backward(grad, own)
	}
}

// pull adds the gradient of weights · e to the adjoint.
func (s *Space) pull(e *model.Expr, weights []float64) {
	if b, ok := e.Block(); ok {
		floats.Add(s.joint.Blocks[b].Of(s.adjoint), weights)
	} else if len(e.Blocks()) > 0 {
		s.eval.Pull(e, s.x, weights, s.spare)
		floats.Add(s.adjoint, s.spare)
	}
}

// informing sets grad, in one unknown's coordinates, to the gradient of everything
// but that unknown's prior: of what the data say about it.
func (s *Space) informing(u *unknown, z, grad []float64) bool {
	if s.forward(z); !s.inside || !s.supported() || !numeric.Finite(s.eval.Log(s.posterior, s.x, s.adjoint)) {
		return false
	}
	s.evaluations++
	if !u.standard {
		s.eval.Log(u.Prior.LogDensity, s.x, s.spare)
		floats.Sub(s.adjoint, s.spare)
	}
	for i, l := range slices.Backward(s.links) {
		l.backward(grad, s.unknowns[i] != u)
	}
	return numeric.Finite(floats.Sum(u.of(grad)))
}

// supported reports whether x meets the support constraints. The links see to the equalities.
func (s *Space) supported() bool {
	for _, support := range s.joint.Supports {
		if slices.ContainsFunc(support.Margins, func(m model.Margin) bool { return m.Equal }) {
			if g, _, _ := s.violated(support); g != nil {
				return false
			}
		} else if !(floats.Min(s.eval.Value(support.Event, s.x)) > 0) {
			return false
		}
	}
	return true
}

// violated returns an inequality that x breaks, with its worst element and by how much.
func (s *Space) violated(support model.Support) (g *model.Expr, element int, excess float64) {
	for _, m := range support.Margins {
		if !m.Equal {
			margins := s.eval.Value(m.G, s.x)
			if i := floats.MaxIdx(margins); !(margins[i] <= 0) {
				return m.G, i, margins[i]
			}
		}
	}
	return nil, 0, 0
}

// breach returns by how much the last point breaks an inequality, and sets the gradient of that.
// It returns 0 if it knows of none.
func (s *Space) breach(normal []float64) float64 {
	if !s.inside {
		return 0
	}
	for _, support := range s.joint.Supports {
		if g, element, excess := s.violated(support); excess > 0 {
			s.weights = append(s.weights[:0], make([]float64, g.Len())...)
			s.weights[element] = 1
			s.eval.Pull(g, s.x, s.weights, s.adjoint)
			s.backward(normal, false)
			if length := kernels.Dot(normal, normal); length > 0 && numeric.Finite(length) {
				return excess
			}
		}
	}
	return 0
}

// target is the posterior as the kernels see it.
type target struct{ *Space }

var _ mcmc.Walled = target{}

func (t target) LogDensity(z, grad []float64) float64 { return t.density(t.posterior, z, grad) }

func (t target) Wall(_, normal []float64) bool { return t.breach(normal) > 0 }
