package spectral

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/interval"
)

// The ratios are cut into pieces, two to an octave, on each of which a sum is a Taylor series.
const (
	pieceBits = 51
	// widest is the most that t can be within a piece.
	widest = 0.2
	terms  = 24
	// polynomialSlack is the share of its size by which evaluating a series, and cutting it off, can err.
	polynomialSlack = 1024 * roundoff
)

func pieceOf(ratio float64) int   { return int(math.Float64bits(ratio) >> pieceBits) }
func startOf(piece int) float64   { return math.Float64frombits(uint64(piece) << pieceBits) }
func centreOf(piece int) float64  { return startOf(piece)/2 + startOf(piece+1)/2 }
func order(code, axis int) int    { return code >> (2 * axis) & 3 }
func along(axis int) (code int)   { return 1 << (2 * axis) }
func (s *surface) ratioAxis() int { return len(s.grid.Points) }

// jet holds Taylor coefficients. Two bits of an index give the order along each axis.
type jet [1 << (2 * (MostAxes + 1))]float64

// A surface is a sum as a function of a place in a grid's cube and of the ratio. It makes its
// pieces as they are needed.
type surface struct {
	grid    *Grid
	cosines []*mat.Dense
	sum     Sum
	proven  bool
	// terms is 1 if the ratio is always 1.
	terms  int
	pieces map[int]*piece
	// thirds lists the indices of a jet's third order.
	thirds []int

	// bases holds, for each of the grid's axes and each order, that Taylor coefficient of each Chebyshev polynomial.
	bases   [][4][]float64
	partial [][]float64
}

// A piece is a polynomial: Chebyshev along the grid's axes, and then in powers of t.
type piece struct {
	centre float64
	coefs  []float64
	// hull encloses its values. thirds bounds its Taylor coefficients of the third order.
	hull   interval.Interval
	thirds []float64
	// slack bounds the error of each coefficient up to the second order, and doubt that of the spectrum.
	slack, doubt float64
}

func newSurface(grid *Grid, cosines []*mat.Dense, sum Sum, proven bool, terms int) *surface {
	s := &surface{grid: grid, cosines: cosines, sum: sum, proven: proven, terms: terms, pieces: map[int]*piece{}}
	for axis, points := range grid.Points {
		s.partial = append(s.partial, make([]float64, grid.size(axis+1)*terms))
		s.bases = append(s.bases, [4][]float64{make([]float64, points), make([]float64, points), make([]float64, points), make([]float64, points)})
	}
	for code := range along(s.ratioAxis() + 1) {
		total := 0
		for axis := range s.ratioAxis() + 1 {
			total += order(code, axis)
		}
		if total == 3 {
			s.thirds = append(s.thirds, code)
		}
	}
	return s
}

func (s *surface) piece(index int) *piece {
	if p := s.pieces[index]; p != nil {
		return p
	}
	p := &piece{centre: centreOf(index), coefs: make([]float64, s.grid.size(0)*s.terms)}
	if s.terms == 1 {
		p.centre = 1
	}
	size := s.fill(p, index)
	// Every basis function and derivative is greatest at the cube's corner and the piece's edge.
	sizes, corner := make([]float64, len(p.coefs)), [MostAxes]float64{1, 1, 1}
	for i, c := range p.coefs[1:] {
		sizes[1+i] = math.Abs(c)
	}
	var bounds jet
	s.evaluate(&bounds, sizes, corner[:], widest, 3)
	p.hull = around(p.coefs[0], generous*bounds[0]+p.slack+p.doubt)
	for _, code := range s.thirds {
		p.thirds = append(p.thirds, generous*bounds[code]+2*p.slack+1e-11*size)
	}
	s.pieces[index] = p
	return p
}

// fill sets a piece's polynomial and its errors, and returns a size that bounds the terms of its evaluation.
func (s *surface) fill(p *piece, index int) (size float64) {
	if t := s.grid.Table; t != nil {
		size, p.doubt = t.fit(p.coefs, s.sum, index)
		p.slack = generous*size*polynomialSlack + underflow
		return size
	}
	for i := range s.grid.Spectra {
		size = max(size, s.grid.Spectra[i].expand(p.coefs[i*s.terms:][:s.terms], s.sum, p.centre))
	}
	first := &s.grid.Spectra[0]
	if p.coefs, p.slack = transform(s.cosines, p.coefs), generous*size*first.slack(s.sum)+underflow; s.proven {
		p.doubt = first.doubt(s.sum, startOf(index), startOf(index+1))
	}
	return size
}

func around(centre, radius float64) interval.Interval {
	return interval.Interval{Lo: -radius, Hi: radius}.Shift(centre)
}

// evaluate writes a polynomial's Taylor coefficients, up to an order, at a place and a t.
func (s *surface) evaluate(j *jet, coefs, place []float64, t float64, most int) {
	for axis, basis := range s.bases {
		x := max(-1, min(1, place[axis]))
		for o, f := range basis[:most+1] { // the recurrence of the polynomials, differentiated
			lower, carry := basis[max(o-1, 0)], float64(min(o, 1))
			f[0] = 1 - carry
			f[1] = x*f[0] + carry*lower[0]
			for k := 2; k < len(f); k++ {
				f[k] = 2*(x*f[k-1]+carry*lower[k-1]) - f[k-2]
			}
		}
	}
	s.contract(j, coefs, t, 0, 0, most)
}

// contract sums over one axis after another, for each order that is left.
func (s *surface) contract(j *jet, coefs []float64, t float64, axis, code, left int) {
	if axis == s.ratioAxis() {
		var f0, f1, f2, f3 float64
		for _, c := range slices.Backward(coefs) {
			f0, f1, f2, f3 = f0*t+c, f1*t+f0, f2*t+f1, f3*t+f2
		}
		for o, f := range []float64{f0, f1, f2, f3}[:left+1] {
			j[code+o*along(axis)] = f
		}
		return
	}
	rest := s.partial[axis]
	for o, basis := range s.bases[axis][:left+1] {
		blas64.Implementation().Dgemv(blas.Trans, len(basis), len(rest), 1, coefs, len(rest), basis, 1, 0, rest, 1)
		s.contract(j, rest, t, axis+1, code+o*along(axis), left-o)
	}
}

// at writes the Taylor coefficients at a place and then a ratio, and returns the piece there.
func (s *surface) at(j *jet, args []float64, most int) *piece {
	ratio := args[s.ratioAxis()]
	p := s.piece(pieceOf(ratio))
	s.evaluate(j, p.coefs, args, (ratio-p.centre)/p.centre, most)
	return p
}
