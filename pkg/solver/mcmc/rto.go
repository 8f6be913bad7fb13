package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/numeric"
)

// Residuals is a function F for which exp(-|F|²/2) is the target, or near it.
type Residuals interface {
	// Residuals sets r to F(z), and reports whether F is defined there.
	Residuals(r, z []float64) bool
	// Jacobian sets the derivatives of F at z, a row for each residual.
	Jacobian(jacobian *mat.Dense, z []float64)
}

const (
	mostNewtonSteps, mostSecantSteps = 40, 24
	// rootTolerance is in standard deviations of the proposal's noise.
	rootTolerance = 1e-7
)

// RTO is randomise-then-optimise. With Q the orthonormal factor of the Jacobian at
// the mode, it proposes the root of QᵀF(z) = noise, and accepts it by the
// Metropolis rule with that proposal's density.
//
// Where QᵀF is not one-to-one some points are never proposed. The kernel stays put
// at those, which keeps the target invariant, so it must take turns with another.
type RTO struct {
	Steps, Warmup int
	// Q and R are the factors of the Jacobian at Mode. Q has a row for each residual.
	Mode, Q, R []float64
	// LogProposal is the proposal's density at At, where the target's was LogDensity.
	At                      []float64
	LogDensity, LogProposal float64

	f                                   Residuals
	jacobian, square                    *mat.Dense
	pivots                              []int
	r, noise, image, root, trial, delta []float64
	secants                             [mostSecantSteps][]float64
}

// NewRTO returns a kernel for a function with at least dim residuals. Its warm-up
// is Gauss-Newton's search for the mode, which each step takes further.
func NewRTO(f Residuals, residuals, dim, warmup int) *RTO {
	vector := func() []float64 { return make([]float64, dim) }
	return &RTO{
		Warmup: warmup, Mode: vector(), Q: make([]float64, residuals*dim), R: make([]float64, dim*dim), At: vector(), LogDensity: math.NaN(),
		f: f, jacobian: mat.NewDense(residuals, dim, nil), square: mat.NewDense(dim, dim, nil), pivots: make([]int, dim),
		r: make([]float64, residuals), noise: vector(), image: vector(), root: vector(), trial: vector(), delta: vector(),
	}
}

// Step makes one transition.
func (k *RTO) Step(t Target, z []float64, logDensity float64, rng *rand.Rand) Transition {
	stay := Transition{LogDensity: logDensity}
	if k.Steps < k.Warmup {
		return k.descend(t, z, logDensity)
	}
	if logDensity != k.LogDensity || !slices.Equal(z, k.At) {
		copy(k.At, z)
		k.LogDensity, k.LogProposal = logDensity, k.densityAt(z)
	}
	if math.IsInf(k.LogProposal, -1) {
		return stay
	}
	Normals(k.noise, rng)
	logProposal := k.solve()
	if math.IsInf(logProposal, -1) {
		return stay
	}
	step := settle(t, z, k.root, logDensity, k.LogProposal-logProposal, rng)
	if slices.Equal(z, k.root) {
		copy(k.At, z)
		k.LogDensity, k.LogProposal = step.LogDensity, logProposal
	}
	return step
}

// descend moves Mode by a damped Gauss-Newton step, and the chain too if that is higher.
func (k *RTO) descend(t Target, z []float64, logDensity float64) Transition {
	if k.Steps++; k.Steps == 1 {
		copy(k.Mode, z)
	}
	if !k.f.Residuals(k.r, k.Mode) {
		copy(k.Mode, z)
		return Transition{LogDensity: logDensity}
	}
	misfit := floats.Norm(k.r, 2)
	k.f.Jacobian(k.jacobian, k.Mode)
	q, upper := kernels.QR(k.jacobian)
	mat.NewDense(len(z), len(z), k.R).Copy(upper)
	mat.NewDense(len(k.r), len(z), k.Q).Copy(q.Columns(len(z)))
	if k.project(k.Mode) && floats.Norm(k.image, 2) > rootTolerance && !math.IsInf(k.factor(k.Mode), 0) {
		k.newton(k.Mode, func() bool { return k.f.Residuals(k.r, k.trial) && floats.Norm(k.r, 2) < misfit })
	}
	if higher := t.LogDensity(k.Mode, nil); higher > logDensity {
		copy(z, k.Mode)
		logDensity = higher
	}
	return Transition{LogDensity: logDensity}
}

// densityAt returns the log-density of proposing z.
func (k *RTO) densityAt(z []float64) float64 {
	clear(k.noise)
	if !k.project(z) {
		return math.Inf(-1)
	}
	copy(k.noise, k.image)
	logProposal := k.solve()
	// The root is z if the Jacobian maps their difference to nearly nothing.
	k.times(blas.NoTrans, k.jacobian.RawMatrix(), floats.SubTo(k.delta, k.root, z), k.r)
	if !(floats.Norm(k.r, 2) < 1e4*rootTolerance) {
		return math.Inf(-1)
	}
	return logProposal
}

// solve finds root from Mode, and returns the log-density of proposing it. It takes a step of Newton's
// wherever Broyden's, which need no Jacobian, stall.
func (k *RTO) solve() float64 {
	copy(k.root, k.Mode)
	if !k.project(k.root) {
		return math.Inf(-1)
	}
	copy(k.square.RawMatrix().Data, k.R)
	for i := range k.pivots {
		k.pivots[i] = i
	}
	for range mostNewtonSteps {
		k.broyden()
		logVolume, gap := k.factor(k.root), floats.Norm(k.image, 2)
		if gap < rootTolerance {
			return logVolume - kernels.Dot(k.noise, k.noise)/2
		}
		if math.IsInf(logVolume, 0) || !k.newton(k.root, func() bool { return k.project(k.trial) && floats.Norm(k.image, 2) < gap }) {
			break
		}
	}
	return math.Inf(-1)
}

// broyden moves root for as long as each step shrinks image well. The steps so far correct the factors in square.
func (k *RTO) broyden() {
	const progress = 0.7
	gap := floats.Norm(k.image, 2)
	for n := 0; n < mostSecantSteps && gap >= rootTolerance; n++ {
		copy(k.delta, k.image)
		k.secants[n] = append(k.secants[n][:0], k.image...)
		step := k.secants[n]
		k.divide(step)
		for j, earlier := range k.secants[:n] {
			if share := kernels.Dot(earlier, step) / kernels.Dot(earlier, earlier); j+1 < n {
				kernels.Axpy(share, k.secants[j+1], step)
			} else {
				floats.Scale(1/(1-share), step)
			}
		}
		if !numeric.AllFinite(step) || !k.project(floats.SubTo(k.trial, k.root, step)) || !(floats.Norm(k.image, 2) < progress*gap) {
			copy(k.image, k.delta)
			return
		}
		copy(k.root, k.trial)
		gap = floats.Norm(k.image, 2)
	}
}

// divide solves a system with the factors in square.
func (k *RTO) divide(x []float64) {
	lapack64.Getrs(blas.NoTrans, k.square.RawMatrix(), blas64.General{Rows: len(x), Cols: 1, Stride: 1, Data: x}, k.pivots)
}

// newton moves z by the longest of the step that zeroes image, its half, and so on, whose trial is better.
func (k *RTO) newton(z []float64, better func() bool) bool {
	copy(k.delta, k.image)
	k.divide(k.delta)
	for length := 1.0; length > 1e-4; length /= 2 {
		if floats.AddScaledTo(k.trial, z, -length, k.delta); better() {
			copy(z, k.trial)
			return true
		}
	}
	return false
}

// project sets image to QᵀF(z) - noise.
func (k *RTO) project(z []float64) bool {
	if !k.f.Residuals(k.r, z) {
		return false
	}
	k.times(blas.Trans, k.q(), k.r, k.image)
	floats.Sub(k.image, k.noise)
	return true
}

// factor leaves the LU factors of QᵀF'(z) in square, and returns the log of its absolute determinant.
func (k *RTO) factor(z []float64) (logVolume float64) {
	k.f.Jacobian(k.jacobian, z)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, k.q(), k.jacobian.RawMatrix(), 0, k.square.RawMatrix())
	lapack64.Getrf(k.square.RawMatrix(), k.pivots)
	for i := range z {
		logVolume += math.Log(math.Abs(k.square.At(i, i)))
	}
	return logVolume
}

func (k *RTO) q() blas64.General {
	return blas64.General{Rows: len(k.r), Cols: len(k.Mode), Stride: len(k.Mode), Data: k.Q}
}

func (*RTO) times(transpose blas.Transpose, a blas64.General, x, dst []float64) {
	blas64.Gemv(transpose, 1, a, blas64.Vector{N: len(x), Inc: 1, Data: x}, 0, blas64.Vector{N: len(dst), Inc: 1, Data: dst})
}
