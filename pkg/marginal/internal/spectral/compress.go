package spectral

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/kernels"
)

// sketchSize is the number of random vectors that the model is applied to at once.
const sketchSize = 48

// compress returns B in a basis of at most about half the data's dimension, and moves the residuals to that basis.
// It holds them, and all of B but a tail E. That leaves EᵀE out of the posterior precision and changes nothing else, so
// the error is of the second order. It aims at a relative error of share, at ratios from least up.
//
// It also bounds the tail's squared norm. If it finds no such basis, the problem is spoilt.
func (w *whitened) compress(share, least float64) (_ ball, tail float64, ok bool) {
	m, n := w.original.Dims()
	aim := share * least
	basis, tails := w.sketch(aim)
	if basis == nil {
		return ball{}, 0, false
	}
	model := w.model()
	size := norm(model.Dense)
	// The tail's square is a difference of squares. The leading directions are taken out first, so that those are small.
	rank, b := len(tails), model.RawMatrix()
	lost := rounding(m+n) * math.Sqrt(float64(rank))
	leading := rank
	for leading > 1 && 16*lost*tails[leading-1] < aim {
		leading--
	}
	coordinates, first := mat.NewDense(rank, n, nil), basis.Slice(0, m, 0, leading).(*mat.Dense).RawMatrix()
	top, terms := mat.NewDense(leading, n, nil), size
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, first, b, 0, top.RawMatrix())
	blas64.Gemm(blas.NoTrans, blas.NoTrans, -1, first, top.RawMatrix(), 1, b)
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, basis.RawMatrix(), b, 0, coordinates.RawMatrix())
	skew, rest, kept := w.skewOfColumns(basis), norm(model.Dense), norm(coordinates)
	for i := range leading {
		floats.Add(coordinates.RawRowView(i), top.RawRowView(i))
		terms += length(top.RawRowView(i))
	}
	distance := generous * (rounding(leading)*terms + skew*(norm(top)+rest) + lost*rest)
	tail = generous * ((rest-kept)*(rest+kept) + (4*lost+2*skew)*rest*rest)

	both := w.project(w.residuals, basis)
	count, width := both.Dims()
	left := norm(both.Slice(0, count, rank, width).(*mat.Dense))
	w.residuals = ball{mat.DenseCopyOf(both.Slice(0, count, 0, rank)), generous * (both.radius + left + 3*skew*w.residuals.size())}
	return rounded(coordinates, model.radius+distance), tail, size+w.residuals.size() < 1e100 && skew < mostSkew && tail < 4*aim && distance < max(share*math.Sqrt(least), roundoff*float64(min(m, n))*size)
}

// sketch returns an orthonormal basis of the residuals and of the model's images of random vectors: as many as leave a tail whose
// square seems to be under aim. It estimates that square before each column. The basis is nil if it would be too large.
func (w *whitened) sketch(aim float64) (basis *mat.Dense, tails []float64) {
	const witnesses = 4
	m, n := w.original.Dims()
	type stage struct {
		first int
		q     *kernels.Orthogonal
	}
	var stages []stage
	extend := func(rows *mat.Dense) {
		count, _ := rows.Dims()
		for _, s := range stages {
			s.q.ApplyToRows(blas.Trans, rows.Slice(0, count, s.first, m).(*mat.Dense))
		}
		q, r := kernels.QR(rows.Slice(0, count, len(tails), m).T())
		stages = append(stages, stage{len(tails), q})
		for i := range count {
			tails = append(tails, r.At(i, i)*r.At(i, i))
		}
	}
	residuals, most := w.residuals.RawMatrix().Rows, min(m, n)/2
	if residuals+sketchSize > most {
		return nil, nil
	}
	extend(w.residuals.Dense)
	random, probes, images := rand.NewPCG(1, 1), mat.NewDense(sketchSize, n, nil), mat.NewDense(m, sketchSize, nil)
	for i := range tails {
		tails[i] = math.Inf(1)
	}
	for quiet, rank := 0, residuals; quiet < witnesses; {
		if rank == len(tails) {
			if rank >= most || rank > max(most/4, residuals) && stalls(tails[rank-sketchSize:], most-rank, aim) {
				return nil, nil
			}
			for i := range probes.RawMatrix().Data {
				probes.RawMatrix().Data[i] = float64(int64(random.Uint64())) * (0x1p-63 * 1.732) // of variance 1
			}
			blas64.Gemm(blas.NoTrans, blas.Trans, 1, w.original.RawMatrix(), w.prior.spread(exact(probes)).RawMatrix(), 0, images.RawMatrix())
			extend(w.noise.whiten(exact(images).transposed()).Dense)
		}
		if quiet++; !(tails[rank] < aim) {
			quiet = 0
		}
		if rank++; quiet == witnesses {
			tails = tails[:rank]
		}
	}
	rows := mat.NewDense(len(tails), m, nil)
	for i := range tails {
		rows.Set(i, i, 1)
	}
	for _, s := range slices.Backward(stages) {
		s.q.ApplyToRows(blas.NoTrans, rows.Slice(s.first, len(tails), s.first, m).(*mat.Dense))
	}
	return exact(rows).transposed().Dense, tails
}

// stalls reports whether tails that kept falling at their rate would still be above aim after so many more.
func stalls(tails []float64, more int, aim float64) bool {
	half := len(tails) / 2
	earlier, later := floats.Sum(tails[:half]), floats.Sum(tails[half:])
	return !(tails[len(tails)-1]*math.Pow(later/earlier, float64(more)/float64(half)) < aim)
}
