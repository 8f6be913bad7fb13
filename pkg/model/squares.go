package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
)

// squaresAbout returns the sum of (y - centre)² over a column.
func (d *density) squaresAbout(y vector, centre formula.Node) formula.Node {
	if len(y) == 1 {
		return d.square(d.g.Sub(enclosed(d.g, y[0]), centre))
	}
	return d.residualSquares(y, linearForm{{centre, ones}})
}

// residualSquares returns the sum of (y - mean)² as a constant plus one square
// for each term of the mean, about the least-squares point.
//
// Gram-Schmidt takes multiples of the mean's earlier columns from its later ones
// and from y. Those multiples are plain numbers and the columns are enclosures,
// so with z for the new columns and r for what is left of y,
//
//	y - mean = r - Σ z[k]*offset[k]
//
// holds exactly, where offset[k] is linear in the mean's nodes. The square of
// that has cross terms of the size of rounding errors.
func (d *density) residualSquares(y vector, mean linearForm) formula.Node {
	g, rows := d.g, len(y)
	if d.arrays != nil {
		return d.roundedSquares(y, mean)
	}
	dot := func(x, y vector) interval.Interval {
		return pairwise(0, rows, func(i int) interval.Interval { return x.at(i).Mul(y.at(i)) })
	}
	norm := func(x vector) interval.Interval {
		return pairwise(0, rows, func(i int) interval.Interval { return x.at(i).Sqr() })
	}
	// y joins as the last column, with the node -1.
	var z []vector
	var nodes []formula.Node
	// An intercept goes first: it centres the other columns almost exactly.
	for _, t := range slices.SortedStableFunc(slices.Values(mean), func(a, b linearTerm) int { return len(a.coefs) - len(b.coefs) }) {
		if t.node == g.Const(1) {
			y = y.with(t.coefs, interval.Interval.Sub)
		} else {
			z, nodes = append(z, t.coefs), append(nodes, t.node)
		}
	}
	z, nodes = append(z, y), append(nodes, g.Const(-1))

	offsets, norms := make([]formula.Node, len(z)), make([]interval.Interval, len(z))
	sizes := make([]float64, len(z))
	for k := range z {
		sizes[k] = norm(z[k]).Hi
	}
	for k := range z {
		offsets[k], norms[k] = nodes[k], norm(z[k])
		if !(norms[k].Lo > 1e-26*sizes[k]) {
			continue // a combination of earlier columns: only rounding is left
		}
		for j := k + 1; j < len(z); j++ {
			// A second pass removes what rounding left of z[k], if that is worth an operation.
			for pass := range 2 {
				multiple := dot(z[j], z[k]).Mid() / norms[k].Mid()
				if pass == 1 && math.Abs(multiple) <= 1e-15*math.Sqrt(norm(z[j]).Lo/norms[k].Hi) {
					break
				}
				z[j] = z[j].with(z[k], func(x, y interval.Interval) interval.Interval { return x.Sub(y.Scale(multiple)) })
				offsets[k] = g.Add(offsets[k], d.scale(multiple, nodes[j]))
			}
		}
	}

	// A cross term 2*c*u*v is at most share*(norm[k]*u² + norm[j]*v²) in size, so
	// widening the squares' coefficients by that share covers it at every point.
	const mostShare = 1e-12
	var terms []formula.Node
	shares := make([]interval.Interval, len(z))
	for k := range z {
		for j := k + 1; j < len(z); j++ {
			cross := dot(z[j], z[k])
			switch share := cross.Div(norms[k].Sqrt().Mul(norms[j].Sqrt())).Mag(); {
			case cross.Mag() == 0:
			case share <= mostShare:
				widening := interval.Interval{Lo: -share, Hi: share}
				shares[k], shares[j] = shares[k].Add(widening), shares[j].Add(widening)
			default:
				terms = append(terms, g.Mul(enclosed(g, cross.Scale(2)), g.Mul(offsets[k], offsets[j])))
			}
		}
	}
	for k := range z {
		terms = append(terms, g.Mul(enclosed(g, norms[k].Mul(shares[k].Shift(1))), d.square(offsets[k])))
	}
	squares := g.Sum(terms)
	if g.Range(squares).Lo < 0 {
		return g.Max(squares, g.Const(0))
	}
	return squares
}

// roundedSquares is [density.residualSquares] for the array form, which needs no enclosure: with
// the columns and y factored as QR, it is the squared length of R times the nodes and -1.
func (d *density) roundedSquares(y vector, mean linearForm) formula.Node {
	mean = append(slices.Clip(mean), linearTerm{d.g.Const(-1), y})
	columns := mat.NewDense(len(mean), len(y), nil)
	for k, t := range mean {
		for i, column := 0, columns.RawRowView(k); i < len(column); i++ {
			column[i] = t.coefs.at(i).Mid()
		}
	}
	_, r := kernels.QR(columns.T())
	squares := make([]formula.Node, r.RawMatrix().Rows)
	for i := range squares {
		row := d.g.Const(0)
		for k := i; k < len(mean); k++ {
			row = d.g.Add(row, d.scale(r.At(i, k), mean[k].node))
		}
		squares[i] = d.square(row)
	}
	return d.g.Sum(squares)
}
