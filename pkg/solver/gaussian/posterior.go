package gaussian

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

const (
	log2Pi  = 1.8378770664093454835606594728112
	epsilon = 0x1p-53
	// Below the condition benign, forming the posterior precision loses no digit that matters.
	// Past doubtful, a Cholesky factor gives way to QR, and past delicate if that is cheap.
	// Past hopeless, rounding leaves hardly a digit.
	benign   = 100
	delicate = 1e4
	doubtful = 1e9
	hopeless = 1e13
)

// ErrIllConditioned is the error of a posterior that rounding would swamp.
var ErrIllConditioned = errors.New("the problem is too ill-conditioned to solve in double precision: the noise is too small beside the spread that the prior allows; raise the noise level or tighten the prior")

// ImproperError says that an unknown with a flat prior is not fixed by the data, or too weakly to compute.
type ImproperError struct{ Element int }

func (e *ImproperError) Error() string {
	return fmt.Sprintf("the posterior is improper: unknown %d has a flat prior, and the data do not determine it; give it a prior", e.Element)
}

// A side solves a system for ξ, in the space of the unknowns or in that of the data. Σ is its posterior covariance.
type side interface {
	// mode returns the mean, and -2 log evidence apart from the noise's constants, or NaN.
	mode(ctx context.Context) (xi []float64, deviance float64, err error)
	// perturb writes draws with mean zero, by randomise-then-optimise.
	perturb(ctx context.Context, dst []float64, rng *rand.Rand) error
	// weights returns B Σ f for a batch: how the posterior mean of each functional moves with the whitened data.
	weights(ctx context.Context, f []float64) ([]float64, error)
	// split returns two batches whose inner products are those of the batch f under Σ.
	split(ctx context.Context, f []float64) (left, right []float64, err error)
	// variances returns the diagonal of Σ. It needs a factor.
	variances(ctx context.Context) ([]float64, error)
}

// Posterior is a solved problem. It is safe for concurrent use.
type Posterior struct {
	// Form is the one that was used.
	Form Form
	Mean []float64
	// LogEvidence is NaN in the Iterative form. A flat prior counts as a density of 1, so that it is
	// then only a term of the evidence for other parameters.
	LogEvidence float64
	// Rounding estimates the relative error that rounding leaves in the variances.
	Rounding float64
	// Work estimates that of one draw or one functional, in multiply-adds, from the problem's size alone.
	Work   float64
	system *system
	side   side
}

// Solve finds the posterior in a form that applies to the problem. If a Cholesky factor proves too
// ill-conditioned it turns to the Orthogonal form, where that is affordable.
func Solve(ctx context.Context, p Problem, form Form) (*Posterior, error) {
	s, err := newSystem(p)
	if err != nil {
		return nil, err
	}
	post, err := s.solve(ctx, form)
	if err != nil && len(p.Data) > 0 && ctx.Err() == nil { // The cause may be a matrix that has not been checked.
		err = cmp.Or(finiteMisfit(times(p.Operator, s.centre)), err)
	}
	return post, err
}

func (s *system) solve(ctx context.Context, form Form) (*Posterior, error) {
	costs := s.costs()
	if _, applies := costs[form]; !applies {
		return nil, fmt.Errorf("the %v form does not apply to this problem", form)
	}
	side, condition, err := s.prepare(ctx, form)
	if qr := costs[Orthogonal]; (err == nil || errors.As(err, new(*ImproperError))) && form != Orthogonal &&
		(condition > delicate && qr.factor < 1e7 || condition > doubtful && qr.factor < ordinaryWork) {
		form = Orthogonal
		side, condition, err = s.prepare(ctx, form)
	}
	switch {
	case err != nil:
		return nil, err
	case condition > hopeless && s.flat > 0 && form != Orthogonal:
		return nil, errors.New("the posterior is improper, or nearly: the data do not determine all the unknowns with a flat prior; give them a prior")
	case condition > hopeless:
		return nil, ErrIllConditioned
	}
	xi, deviance, err := side.mode(ctx)
	if err != nil {
		return nil, err
	}
	post := &Posterior{Form: form, Mean: xi, Rounding: epsilon * condition, Work: costs[form].draw + 300*float64(s.n), system: s, side: side}
	if s.place(xi, s.centre); !numeric.AllFinite(post.Mean) {
		return nil, ErrIllConditioned
	}
	post.LogEvidence = -(deviance + s.logDetNoise + float64(len(s.Data))*log2Pi) / 2
	return post, nil
}

func (s *system) prepare(ctx context.Context, form Form) (_ side, condition float64, err error) {
	var f factor
	switch form {
	case Iterative:
		side, err := iterative(ctx, s)
		return side, 1, err
	case Gain:
		g := newGainSide(s)
		f, condition, err = g.factorDense(ctx)
		if g.inverse = (factored{f}); err != nil || condition > hopeless {
			return g, condition, err
		}
		flat, err := g.fitFlat(ctx)
		return g, max(condition, flat), err
	}
	p, err := newPrecisionSide(s)
	if err != nil {
		return nil, 0, err
	}
	switch form {
	case Precision:
		f, condition, err = p.factorDense()
	case Orthogonal:
		f, condition, err = p.factorOrthogonal()
	case Banded:
		f, condition, err = p.factorBand()
	default:
		f, condition = s.asBlur().modes(), 1
	}
	p.inverse, p.condition = factored{f}, condition
	return p, condition, err
}

// place turns each ξ of a batch into x, about a centre.
func (s *system) place(batch, centre []float64) {
	if s.Coupling != nil {
		copy(batch, times(s.spread, batch))
	}
	for x := range slices.Chunk(batch, s.n) {
		kernels.Axpy(1, centre, x)
	}
}

// Variances returns the variance of each unknown. In the Iterative form that takes a solve for each.
func (p *Posterior) Variances(ctx context.Context) ([]float64, error) {
	if p.system.Coupling != nil || p.Form == Iterative {
		return variancesOf(ctx, p.side, p.system.m, p.system.spread)
	}
	return p.side.variances(ctx)
}

// VariancesOf returns the variance of each element of F x.
func (p *Posterior) VariancesOf(ctx context.Context, f operator.Linear) ([]float64, error) {
	return variancesOf(ctx, p.side, p.system.m, operator.Multiply(f, p.system.spread))
}

func variancesOf(ctx context.Context, s side, observations int, f operator.Linear) ([]float64, error) {
	rows, cols := f.Dims()
	v := make([]float64, rows)
	return v, sumPanels(ctx, nil, rows, cols+observations, func(first, count int) ([]float64, error) {
		left, right, err := s.split(ctx, someRows(f, first, count))
		for k, product := range dots(left, right, len(left)/count) {
			v[first+k] = max(product, 0)
		}
		return nil, err
	})
}

// Covariance returns that of F x.
func (p *Posterior) Covariance(ctx context.Context, f operator.Linear) (*mat.SymDense, error) {
	rows, cols := f.Dims()
	if err := need(rows, rows+5*cols+3*p.system.m, fmt.Sprintf("a %d x %d posterior covariance", rows, rows)); err != nil {
		return nil, err
	}
	left, right, err := p.side.split(ctx, someRows(operator.Multiply(f, p.system.spread), 0, rows))
	if err != nil {
		return nil, err
	}
	var product mat.Dense
	product.Mul(rowsOf(left, len(left)/rows), rowsOf(right, len(left)/rows).T())
	return mat.NewSymDense(rows, product.RawMatrix().Data), nil
}

// Draw fills a batch with independent draws, through the factor of the posterior precision. In the
// Gain and Iterative forms, which have none, it is Perturb.
func (p *Posterior) Draw(ctx context.Context, batch []float64, rng *rand.Rand) error {
	if p.Form == Gain || p.Form == Iterative {
		return p.Perturb(ctx, batch, rng)
	}
	side := p.side.(*precisionSide)
	field.WhiteNoise(batch, rng)
	if side.inverse.(factored).divide(batch); side.whitened {
		copy(batch, side.lift.of(batch))
	}
	p.system.place(batch, p.Mean)
	return ctx.Err()
}

// Perturb fills a batch with independent draws by randomise-then-optimise: each is the posterior
// mean under data and a prior mean that are perturbed by their own noise.
func (p *Posterior) Perturb(ctx context.Context, batch []float64, rng *rand.Rand) error {
	s := p.system
	for part := range slices.Chunk(batch, s.n*panelSize(4*(s.m+s.n))) {
		if err := errors.Join(ctx.Err(), p.side.perturb(ctx, part, rng)); err != nil {
			return err
		}
	}
	s.place(batch, p.Mean)
	return nil
}
