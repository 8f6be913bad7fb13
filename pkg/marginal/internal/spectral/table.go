package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/interval"
)

// A Table holds every sum at a few ratios, and interpolates between them.
//
// Write s for the root of the ratio, sᵢ for those in the table, and B for Π (s − sᵢ)/(s + sᵢ). The
// interpolant is a rational function of the ratio, with the denominator (1 − B²) Π (s + sᵢ)²/s. It
// is exact for a constant, and misses 1/(λ + s²) by a share of at most
//
//	|B|/(1 − B²) min(2s/√λ, 4s Σ sᵢ/λ).
//
// Every sum is a mixture of such terms, so its error is bounded whatever the singular values are.
type Table struct {
	// Ratios holds those that the table serves. It is a whole number of pieces.
	Ratios interval.Interval
	Roots  []float64
	// Values has a row for each root: the log-determinant, and then the lower triangle of the sums between
	// all the residuals and functionals. Errors bounds theirs.
	Values, Errors [][]float64
	// First holds the place among those of each set of functionals, and Zero is set at each that has no weight.
	First []int
	Zero  []bool
	// Rank is at least the number of singular values.
	Rank int
}

// newTable returns one that has no values yet, and enough roots that interpolation loses nothing beside rounding.
func newTable(ratios interval.Interval) *Table {
	const margin, loss = 1e-9, 1e-15
	t := &Table{Ratios: interval.Interval{Lo: startOf(pieceOf(ratios.Lo * (1 - margin))), Hi: interval.Down(startOf(pieceOf(ratios.Hi*(1+margin)) + 1))}}
	low, high := math.Sqrt(t.Ratios.Lo), math.Sqrt(t.Ratios.Hi)
	// Zolotarev's points make the greatest |B| least. They are values of Jacobi's dn, a sum of hyperbolic secants.
	period := math.Pi * agm(1, math.Sqrt(1-t.Ratios.Lo/t.Ratios.Hi)) / agm(1, low/high)
	dn := func(x float64) (sum float64) {
		for k := -16.0; k <= 16; k++ {
			sum += 1 / math.Cosh((x-k)*period)
		}
		return sum
	}
	count := math.Ceil(math.Log(2*math.Sqrt(high/low)/loss) * period / (math.Pi * math.Pi))
	for i := count - 0.5; i > 0; i-- {
		t.Roots = append(t.Roots, high*dn(i/(2*count))/dn(0))
	}
	return t
}

// agm returns the arithmetic-geometric mean.
func agm(a, b float64) float64 {
	for range 16 {
		a, b = (a+b)/2, math.Sqrt(a*b)
	}
	return a
}

func (t *Table) place(r Row) int {
	if r.Set < 0 {
		return r.Index
	}
	return t.First[r.Set] + r.Index
}

// between returns the column of the sum between two places.
func between(i, j int) int { return 1 + max(i, j)*(max(i, j)+1)/2 + min(i, j) }

func (t *Table) column(sum Sum) int {
	if sum.kind == logDetSum {
		return 0
	}
	return between(t.place(sum.a), t.place(sum.b))
}

// reach returns the unit in which errors of interpolation are bounded, at ratios from low to high.
func (t *Table) reach(sum Sum, low, high float64) float64 {
	if sum.kind == logDetSum {
		return float64(t.Rank)
	}
	reach := 1.0
	for _, row := range []Row{sum.a, sum.b} {
		// A row's product with itself rises with the ratio, but no faster.
		column, least := t.column(Product(row, row)), math.Inf(1)
		for i, s := range t.Roots {
			least = min(least, (t.Values[i][column]+t.Errors[i][column])*max(1, high/(s*s)))
		}
		reach *= math.Sqrt(least)
	}
	if sum.kind == meanSum {
		return reach / math.Sqrt(low)
	}
	return reach
}

// others returns B without the factor of one root.
func (t *Table) others(s float64, skipped int) float64 {
	product := 1.0
	for i, root := range t.Roots {
		if i != skipped {
			product *= (s - root) / (s + root)
		}
	}
	return product
}

// interpolant returns a function that gives a sum at the square of s, and a bound on its error. The ratio
// must lie between low and high.
func (t *Table) interpolant(sum Sum, low, high float64) func(s float64) (value, doubt float64) {
	column, reach, total := t.column(sum), t.reach(sum, low, high), floats.Sum(t.Roots)
	scales := make([]float64, len(t.Roots))
	for i, root := range t.Roots {
		scales[i] = 4 * root / t.others(root, i)
	}
	// The weights add up to 1, so it is only the differences from a nearby value that they round.
	near, _ := slices.BinarySearch(t.Roots[:len(t.Roots)-1], math.Sqrt(low))
	base, rounding := t.Values[near][column], roundoff*float64(5*len(t.Roots)+8)
	return func(s float64) (value, doubt float64) {
		whole := t.others(s, -1)
		if !(math.Abs(whole) < 1e-9) { // the weights below leave out its square
			return base, math.Inf(1)
		}
		for i, root := range t.Roots {
			rest := whole * (s + root) / (s - root)
			if s == root {
				rest = t.others(s, i)
			}
			weight, change := scales[i]*s/((s+root)*(s+root))*rest, t.Values[i][column]-base
			value, doubt = value+weight*change, doubt+math.Abs(weight)*(t.Errors[i][column]+rounding*math.Abs(change))
		}
		value += base
		return value, generous * (doubt + roundoff*math.Abs(value) + reach*math.Abs(whole)*(2*math.Pi+4*total/s))
	}
}

// A piece's polynomial goes through so many Chebyshev points. Between them it misses at most
// fitLoss of a sum's reach, and magnifies the errors at them by at most lebesgue.
const (
	fitPoints = 16
	fitLoss   = 1e-15
	lebesgue  = 2.8
)

// fit is [Spectrum.expand] for a piece. It also bounds how far the polynomial is from the true sum there.
func (t *Table) fit(coefs []float64, sum Sum, index int) (size, doubt float64) {
	low, high, centre := startOf(index), startOf(index+1), centreOf(index)
	at := t.interpolant(sum, low, high)
	var places, values, doubts [fitPoints]float64
	for i := range places {
		s := math.Sqrt(centre + (high-centre)*math.Cos(math.Pi*(float64(i)+0.5)/fitPoints))
		places[i] = (s*s - centre) / centre
		values[i], doubts[i] = at(s)
	}
	// Divided differences, and then Newton's form multiplied out.
	coefs = coefs[:copy(coefs, values[:])]
	for k := 1; k < fitPoints; k++ {
		for i := fitPoints - 1; i >= k; i-- {
			coefs[i] = (coefs[i] - coefs[i-1]) / (places[i] - places[i-k])
		}
	}
	for k := fitPoints - 2; k >= 0; k-- {
		for i := k; i < fitPoints-1; i++ {
			coefs[i] -= places[k] * coefs[i+1]
		}
	}
	for _, c := range slices.Backward(coefs) {
		size = size*2*widest + math.Abs(c)
	}
	for i, place := range places {
		miss := 0.0
		for _, c := range slices.Backward(coefs) {
			miss = miss*place + c
		}
		doubt = max(doubt, doubts[i]+math.Abs(miss-values[i]))
	}
	return size, generous * (lebesgue*(doubt+(fitPoints+8)*roundoff*size) + fitLoss*t.reach(sum, low, high))
}
