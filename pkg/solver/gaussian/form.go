package gaussian

import (
	"fmt"
	"math"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/operator"
)

// Form is a way to solve a problem.
type Form uint8

// The forms. All but Iterative are exact.
const (
	Precision  Form = iota // Cholesky of the n x n posterior precision
	Orthogonal             // QR of the model stacked on the prior, which does not square the condition
	Gain                   // Cholesky of the m x m covariance of the data
	Banded                 // Cholesky of a banded posterior precision
	Spectral               // the sine transform, where it diagonalises both the prior and the model
	Iterative              // preconditioned conjugate gradients, with no matrix formed
)

func (f Form) String() string {
	return [...]string{"precision", "orthogonal", "gain", "banded", "spectral", "iterative"}[f]
}

// Purpose is what a form is chosen for.
type Purpose uint8

// The purposes.
const (
	Auto     Purpose = iota // exact variances if they are affordable, and else Iterative
	Exact                   // exact variances
	Cholesky                // Posterior.Draw
	RTO                     // Posterior.Draw, with a factor only where that beats iterating
	Few                     // as RTO, for only a few dozen draws
	Once                    // the evidence if it is affordable, and one draw
)

// Work counts multiply-adds at the speed of a large matrix product, of which a core does some
// 25 billion a second, and memory counts numbers. These limits are the same on every machine.
const (
	ordinaryWork   = 1e12
	utmostWork     = 5e13
	ordinaryMemory = 6e7
	// An operation that streams through memory, or follows indices, is so many times slower.
	streaming = 12
	// typicalDraws is the number of draws over which a factorisation has to pay for itself.
	typicalDraws, fewDraws = 500, 20
)

// cost is the work of factoring, of the variances after that and of one draw, and the memory held.
type cost struct{ factor, variances, draw, memory float64 }

// Choose returns the cheapest form for a purpose. It looks only at sizes and structure.
func Choose(p Problem, purpose Purpose) (Form, error) {
	if err := p.check(); err != nil {
		return 0, err
	}
	costs := p.costs()
	iterating := typicalDraws * costs[Iterative].draw
	// For exact variances a factor may take 2 GB where iterating is slow. Any may be about as large as the model.
	memory, generous := ordinaryMemory, 2*ordinaryMemory
	if p.Operator != nil && p.asBlur() == nil {
		memory = max(2*ordinaryMemory, 3*operator.Cost(p.Operator))
		generous = max(memory, 1<<28)
	}
	best, least := Iterative, math.Inf(1)
	for _, form := range []Form{Spectral, Precision, Banded, Gain} {
		c, applies := costs[form]
		work, limit := c.factor+c.variances, float64(utmostWork)
		switch purpose {
		case Auto:
			applies, limit = applies && c.memory <= generous, max(ordinaryWork, iterating)
		case Cholesky:
			work = c.factor + typicalDraws*c.draw
		case RTO:
			applies, work, limit = applies && c.memory <= memory, c.factor+typicalDraws*c.draw, max(iterating, 1e9)
		case Few:
			applies, work, limit = applies && c.memory <= memory, c.factor+fewDraws*c.draw, max(fewDraws*costs[Iterative].draw, 1e8)
		case Once:
			applies, work, limit = applies && c.memory <= memory, c.factor, max(10*costs[Iterative].draw, 2e9)
		}
		if applies && work < min(least, limit) {
			best, least = form, work
		}
	}
	if best == Iterative && (purpose == Exact || purpose == Cholesky) {
		n, _ := p.size()
		return 0, fmt.Errorf("with %d unknowns and %d observations, the problem is too large to factor; use method rto, which forms no matrix", n, len(p.Data))
	}
	return best, nil
}

// costs has an entry for each form that applies.
func (p Problem) costs() map[Form]cost {
	size, flat := p.size()
	m, n := float64(max(len(p.Data), 1)), float64(size)
	transform := streaming * n * math.Log2(n+1)
	// The entries of the model, and the work of one product with it and with the prior covariance.
	// Some of the latter is spared on a row of the model.
	var entries, product, covariance, spared, whitening float64
	if p.Operator != nil {
		entries, product = operator.Entries(p.Operator), operator.Cost(p.Operator)
	}
	if !p.independentNoise() {
		entries, product = m*n, m*n
	}
	product = min(product*streaming/2, max(m*n, product)) + streaming*(m+n)
	for _, b := range p.Prior {
		k := float64(b.Size)
		switch c := b.Covariance.(type) {
		case nil, *field.Diagonal:
		case *field.Markov:
			covariance += 2 * transform * k / n * min(1, 0.1+float64(c.Grid().Columns))
		case *field.Stationary:
			covariance += 4 * transform * k / n
			if entries <= field.FewCells*m {
				spared += 4 * transform * k / n
			}
			whitening += k * k * (k/6 + (m+n)/2)
		default:
			covariance += k * k
			whitening += k * k * (m + n) / 2
		}
	}
	gram := min(m*n*n/2, 20*entries*entries/m)
	if whitening > 0 {
		gram = m * n * n / 2
	}
	iterations := 200.0
	blur := p.asBlur()
	if blur != nil {
		iterations = 25
	} else if math.Abs(m-n) <= fewFlat && product < 10*transform {
		iterations = 60 // much like a blur
	}
	costs := map[Form]cost{
		Precision:  {gram + whitening + n*n*n/6, n * n * n / 6, n*n/2 + whitening/(m+n), n * n},
		Orthogonal: {whitening + n*n*(m+2*n/3), n * n * n / 6, n * n / 2, 3 * (m + n) * n},
		Iterative:  {draw: iterations * (2*product + max(covariance, transform) + 10*streaming*n)},
	}
	if flat <= fewFlat {
		pass := m*(product/2+covariance+streaming*n) + m*m*m/6
		costs[Gain] = cost{pass - m*spared, pass, m*m/2 + product + covariance, m * m}
	}
	if blur != nil && blur.exact {
		costs[Spectral] = cost{4 * transform, 2 * transform, transform, 8 * n}
	}
	if p.sparsePrior() && p.Operator != nil && p.Coupling == nil && p.independentNoise() {
		// Narrow bands run at the speed of their bookkeeping.
		width := float64(bandwidth(p.Operator, p.Prior))
		padded := width + 64
		costs[Banded] = cost{streaming*entries*(entries/m+16)/2 + n*padded*padded/2, 1.5 * n * padded * padded, 2 * n * padded, n*width + 2*entries}
	}
	return costs
}
