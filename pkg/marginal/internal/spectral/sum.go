package spectral

import (
	"math"

	"github.com/bip/bip/pkg/interval/elementary"
)

// A Sum names one function of the ratio.
type Sum struct {
	kind sumKind
	a, b Row
}

type sumKind uint8

const (
	logDetSum sumKind = iota
	productSum
	meanSum
)

// A Row is one functional of a set, or a residual.
type Row struct{ Set, Index int }

// Residual returns the row of a residual.
func Residual(index int) Row { return Row{-1, index} }

// LogDet is the log-determinant of the data's covariance, over s.
func LogDet() Sum { return Sum{kind: logDetSum} }

// Product is s times the misfit between two residuals, or the posterior covariance of two
// functionals over t.
func Product(a, b Row) Sum {
	if a.Set > b.Set || a.Set == b.Set && a.Index > b.Index {
		a, b = b, a
	}
	return Sum{productSum, a, b}
}

// Mean is the posterior mean of a functional, given a residual and its prior mean.
func Mean(functional, residual Row) Sum { return Sum{meanSum, functional, residual} }

func (s *Spectrum) vectors(r Row) Vectors {
	if r.Set < 0 {
		return s.Residuals
	}
	return s.Functionals[r.Set]
}

func (s *Spectrum) row(r Row) []float64 { return s.vectors(r).row(r.Index) }

// At returns a sum at one ratio.
func (s *Spectrum) At(sum Sum, ratio float64) float64 {
	var value [1]float64
	s.expand(value[:], sum, ratio)
	return value[0]
}

// expand writes the Taylor coefficients of a sum in t, where the ratio is centre (1 + t). It
// returns a size that bounds each of them, however many, and the terms that they add up.
//
// With λ a squared singular value and a = centre/(λ + centre), the three kinds have the terms
//
//	log(1 + λ/ρ) = log(1 + λ/centre) + Σ (−t)ᵏ (1 − aᵏ)/k
//	ρ/(λ + ρ)    = a − (1 − a) Σ (−a t)ᵏ
//	1/(λ + ρ)    = (1 + Σ (−a t)ᵏ)/(λ + centre)
func (s *Spectrum) expand(coefs []float64, sum Sum, centre float64) (size float64) {
	var x, y []float64
	if sum.kind != logDetSum {
		x, y = s.row(sum.a), s.row(sum.b)
	}
	clear(coefs)
	higher := coefs[1:]
	for j, sigma := range s.Values {
		recip := 1 / (sigma*sigma + centre)
		a, rest := centre*recip, sigma*sigma*recip
		var first, next float64
		switch sum.kind {
		case logDetSum:
			first, next = elementary.Log1p(sigma*sigma/centre), rest
		case productSum:
			first = x[j] * y[j] * a
			next = -first * rest
		case meanSum:
			first = x[j] * y[j] * sigma * recip
			next = first * a
		}
		coefs[0] += first
		size += math.Abs(first)
		for k := range higher {
			higher[k] += next
			next *= a
		}
	}
	running, sign := 0.0, -1.0
	for k, c := range higher {
		if running += c; sum.kind == logDetSum {
			c = running / float64(k+1)
		}
		higher[k], sign = sign*c, -sign
	}
	var constant float64
	switch sum.kind {
	case logDetSum:
		constant = s.LogNoise.Mid()
	case meanSum:
		constant = s.Means[sum.a.Set].row(sum.a.Index)[sum.b.Index]
	case productSum:
		for j := len(s.Values); j < len(x); j++ {
			constant += x[j] * y[j]
			size += math.Abs(x[j] * y[j])
		}
	}
	coefs[0] += constant
	return size + math.Abs(constant)
}

// slack is the share of a sum's size by which its value, slope and half its curvature in t can be
// wrong within a piece, from rounding and from the terms left out.
func (s *Spectrum) slack(sum Sum) float64 {
	count := len(s.Values)
	if sum.kind == productSum {
		count = s.vectors(sum.a).Width
	}
	return roundoff*float64(count) + polynomialSlack
}

// doubt bounds how far the true problem's sum is from this one's, at ratios from low to high.
func (s *Spectrum) doubt(sum Sum, low, high float64) float64 {
	kappa := s.Distance/math.Sqrt(low) + s.Skew + s.Tail/low
	if sum.kind == logDetSum { // no term's slope in its singular value exceeds 1/√ρ
		return generous * (kappa*math.Sqrt(float64(len(s.Values))) + s.LogNoise.Width())
	}
	// The length of S⁻¹ times a row is the root of the row's product with itself, which rises with ρ.
	a, b := math.Sqrt(s.At(Product(sum.a, sum.a), high)), math.Sqrt(s.At(Product(sum.b, sum.b), high))
	da, db := s.vectors(sum.a).doubt(sum.a.Index), s.vectors(sum.b).doubt(sum.b.Index)
	bound := kappa*(1+kappa)*(a+da)*(b+db) + da*b + db*a + da*db
	if sum.kind == meanSum {
		bound = bound/math.Sqrt(low) + s.Means[sum.a.Set].Radius
	}
	return generous * bound
}
