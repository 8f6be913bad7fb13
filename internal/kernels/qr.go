package kernels

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// panelSteps is how many steps of a reduction defer their update to one matrix product.
const panelSteps = 32

// QR factors an m x n matrix as Q [R; 0], where R is min(m, n) x n and zero below its diagonal.
func QR(a mat.Matrix) (q *Orthogonal, r *mat.Dense) { return factorQR(columnsOf(a)) }

// factorQR turns the columns of a matrix, which are f's rows, into reflectors.
func factorQR(f grid) (*Orthogonal, *mat.Dense) {
	tau := make([]float64, min(f.rows, f.cols))
	r := mat.NewDense(len(tau), f.rows, nil)
	// eliminate makes reflectors of the rows from top to before middle, and applies them to the
	// rows up to before bottom. Halving leaves nearly all the work to matrix products.
	var eliminate func(top, middle, bottom int)
	eliminate = func(top, middle, bottom int) {
		if middle-top == 1 {
			var beta float64
			beta, tau[top] = newReflector(f.row(top)[top:])
			r.Set(top, top, beta)
		} else {
			half := (top + middle + 1) / 2
			eliminate(top, half, middle)
			for i := half; i < middle; i++ {
				clear(f.row(i)[top:half]) // R has them now, and the reflectors start later
			}
			eliminate(half, middle, middle)
		}
		if middle < bottom {
			reflectors{top, f.slice(top, middle, top, f.cols), tau[top:middle]}.apply(blas.Trans, f.slice(middle, bottom, 0, f.cols))
			f.slice(middle, bottom, top, middle).transposeTo(asGrid(r).from(top, middle))
		}
	}
	for top := 0; top < len(tau); top += blockReflectors {
		eliminate(top, min(top+blockReflectors, len(tau)), f.rows)
	}
	return (&Orthogonal{order: f.cols}).extend(0, f, tau), r
}

// shorten is factorQR if the columns are so long that a slower reduction had better work on R's.
func shorten(f grid) (*Orthogonal, grid) {
	if f.cols >= 2*f.rows && f.rows >= panelSteps {
		q, r := factorQR(f)
		return q, columnsOf(r)
	}
	return &Orthogonal{order: f.cols}, f
}

// PivotedQR is QR of the matrix whose column j is column pivots[j] of a. The pivots are chosen so
// that the diagonal of R does not grow in magnitude.
func PivotedQR(a mat.Matrix) (q *Orthogonal, r *mat.Dense, pivots []int) {
	q, f := shorten(columnsOf(a))
	n, k := f.rows, min(f.rows, f.cols)
	p := pivoter{
		f: f, weights: newGrid(min(panelSteps, k), n), diagonal: make([]float64, k), tau: make([]float64, k),
		pivots: make([]int, n), norms: make([]float64, n), measured: make([]float64, n),
	}
	for j := range n {
		p.pivots[j] = j
	}
	for top := 0; top < k; {
		top = p.panel(top)
	}
	r = f.slice(0, n, 0, k).asColumns()
	for i, d := range p.diagonal {
		clear(r.RawRowView(i)[:i])
		r.Set(i, i, d)
	}
	return q.extend(0, f, p.tau), r, p.pivots
}

// pivoter is the state of PivotedQR. Within a panel, row j of f still owes the sum of the panel's
// reflectors, each times its entry in column j of weights.
type pivoter struct {
	f, weights    grid
	diagonal, tau []float64
	pivots        []int
	// norms are those of what is left of each row: found by subtraction since they were measured.
	norms, measured []float64
}

// panel makes some reflectors from row top on, and returns the next row.
func (p *pivoter) panel(top int) int {
	f, n, m := p.f, p.f.rows, p.f.cols
	for j := top; j < n; j++ {
		if p.measured[j] == 0 {
			p.norms[j] = blas64.Nrm2(vector(f.row(j)[top:]))
			p.measured[j] = p.norms[j]
		}
	}
	var overlaps [panelSteps]float64
	entries := make([]float64, n)
	i, stale := top, false
	for ; i < min(top+panelSteps, len(p.tau)) && !stale; i++ {
		done := i - top
		p.swap(i, i+floats.MaxIdx(p.norms[i:]))
		v, earlier := f.row(i)[i:], f.slice(top, i, i, m)
		earlier.addRows(v, -1, p.weights.column(i))
		p.diagonal[i], p.tau[i] = newReflector(v)
		w := p.weights.row(done)[i+1:]
		f.from(i+1, i).dots(w, p.tau[i], v)
		earlier.dots(overlaps[:done], 1, v)
		p.weights.slice(0, done, i+1, n).addRows(w, -p.tau[i], vector(overlaps[:done]))
		// Entry i of each later row is final once it is up to date, and leaves the row's norm.
		clear(entries[i+1:])
		p.weights.slice(0, done+1, i+1, n).addRows(entries[i+1:], -1, f.from(top, 0).column(i))
		for j := i + 1; j < n; j++ {
			entry := &f.data[j*f.stride+i]
			*entry += entries[j]
			stale = p.subtract(j, *entry) || stale
		}
	}
	blas64.Gemm(blas.Trans, blas.NoTrans, -1, p.weights.slice(0, i-top, i, n).general(), f.slice(top, i, i, m).general(), 1, f.from(i, i).general())
	return i
}

func (p *pivoter) swap(i, j int) {
	blas64.Swap(vector(p.f.row(i)), vector(p.f.row(j)))
	blas64.Swap(p.weights.column(i), p.weights.column(j))
	p.pivots[i], p.pivots[j] = p.pivots[j], p.pivots[i]
	p.norms[j], p.measured[j] = p.norms[i], p.measured[i]
}

// subtract takes an entry out of row j's norm, and reports whether cancellation has left the norm
// less than half its digits, so that it must be measured again.
func (p *pivoter) subtract(j int, entry float64) (stale bool) {
	if p.norms[j] == 0 {
		return false
	}
	share := entry / p.norms[j]
	p.norms[j] *= math.Sqrt(max(0, (1-share)*(1+share)))
	if stale = p.norms[j] <= 0x1p-13*p.measured[j]; stale {
		p.measured[j] = 0
	}
	return stale
}
