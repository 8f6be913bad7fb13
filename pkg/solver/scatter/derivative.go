package scatter

import "slices"

// lowerings returns, for each variable and term, the term whose degree in that variable is one less.
func (p *Polynomial) lowerings() [][]lowering {
	index := make(map[term]int, len(p.terms))
	for i, t := range p.terms {
		index[t] = i
	}
	all := slices.Collect(slices.Chunk(make([]lowering, p.dim*len(p.terms)), len(p.terms)))
	for variable, row := range all {
		for i, t := range p.terms {
			switch inherited := row[t.parent]; {
			case t.variable == variable && t.degree == 1:
				row[i] = lowering{t.parent, 1}
			case t.variable == variable:
				row[i] = lowering{index[term{t.parent, variable, t.degree - 1, t.total - 1}], t.degree}
			case inherited.from > 0:
				row[i] = lowering{index[term{inherited.term, t.variable, t.degree, t.total - 1}], inherited.from}
			}
		}
	}
	return all
}

// A lowering is a term, and the degree that it was lowered from. There is none from 0.
type lowering struct{ term, from int }

// derivative returns the coefficients of a multiple of a polynomial's derivative in one variable. It
// has the same terms, but for the last few, since Tₙ′ = 2n·Tₙ₋₁ + n/(n-2)·Tₙ₋₂′ for n > 2.
func derivative(coefs []float64, by float64, lower []lowering) []float64 {
	rest, slopes, length := slices.Clone(coefs), make([]float64, len(coefs)), 0
	for i := len(rest) - 1; i > 0; i-- {
		l := lower[i]
		n := float64(l.from)
		if l.from > 0 {
			slopes[l.term] += by * min(n, 2) * n * rest[i]
			length = max(length, l.term+1)
		}
		if l.from > 2 {
			rest[lower[l.term].term] += n / (n - 2) * rest[i]
		}
	}
	return slices.Clone(slopes[:length])
}

// derivatives returns the polynomials that give one output's Taylor coefficients of the first and second order.
func (f *Fit) derivatives(output int) [][]float64 {
	if f.jets == nil {
		f.jets, f.lower = make([][][]float64, len(f.coefs)), f.lowerings()
	}
	if f.jets[output] != nil {
		return f.jets[output]
	}
	var jets [][]float64
	for _, lower := range f.lower {
		jets = append(jets, derivative(f.coefs[output][:len(f.terms)], 1, lower))
	}
	for i, slope := range jets[:f.dim] {
		jets = append(jets, derivative(slope, 0.5, f.lower[i]))
		for _, lower := range f.lower[i+1:] {
			jets = append(jets, derivative(slope, 1, lower))
		}
	}
	f.jets[output] = jets
	return jets
}
