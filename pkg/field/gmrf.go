package field

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/internal/kernels"
	"github.com/bip/bip/internal/kernels/fft"
)

// GMRF returns the family gmrf(precision): independent Gaussian steps between neighbours, with zeros
// beyond the edge. Its precision matrix is precision x tridiag(-1, 2, -1), or for an image the
// Kronecker sum of two of those.
func GMRF(g Grid) Gaussian {
	f := &gmrf{edges: edges{g}}
	if g.Columns == 0 {
		f.root = make([]float64, g.Size)
		for i := range f.root {
			f.root[i] = math.Sqrt(float64(i+2) / float64(i+1))
		}
		f.logDet = math.Log(float64(g.Size + 1))
		return f
	}
	f.root, f.sines = g.laplacianSpectrum(), fft.NewSine(g.Dims())
	f.logDet = sumLogs(f.root)
	for i, v := range f.root {
		f.root[i] = math.Sqrt(v)
	}
	f.pivots = sync.OnceValue(func() []float64 {
		across, inverses := Grid{Size: g.Columns}.laplacianSpectrum(), make([]float64, g.Size)
		for i := range inverses {
			pivot := 2 + across[i%g.Columns]
			if i >= g.Columns {
				pivot -= inverses[i-g.Columns]
			}
			inverses[i] = 1 / pivot
		}
		return inverses
	})
	return f
}

// gmrf holds a root R of the precision matrix T at precision 1. For a vector it is bidiagonal, with
// root on the diagonal and -1/root above. For an image it is root times the sine transform.
type gmrf struct {
	edges  edges
	root   []float64
	sines  *fft.Basis
	logDet float64 // of T
	// In the sines of its rows, an image's T is tridiagonal down each column. pivots gives the reciprocals of those.
	pivots func() []float64
}

func (*gmrf) Normalised() bool { return true }

func (*gmrf) Scale(precision float64) float64 { return 1 / math.Sqrt(precision) }

func (f *gmrf) Covariance(params []float64) (Covariance, error) {
	if err := checkPositive("gmrf", params, "precision"); err != nil {
		return nil, err
	}
	return &Markov{f, params[0]}, nil
}

func (f *gmrf) Draw(u, params []float64, rng *rand.Rand) error {
	return drawGaussian(f, u, params, rng)
}

func (f *gmrf) LogDensity(u, params, du, dparams []float64) (float64, error) {
	precision, n := params[0], float64(len(u))
	if !(precision > 0) {
		return math.Inf(-1), nil
	}
	steps := borrow(f.edges.count())
	defer scratch.Put(steps)
	f.edges.Apply(*steps, u)
	squares := kernels.Dot(*steps, *steps)
	if du != nil {
		f.edges.Adjoint(du, *steps)
		floats.Scale(-precision, du)
	}
	if len(dparams) > 0 {
		dparams[0] = (n/precision - squares) / 2
	}
	return (n*(math.Log(precision)-log2Pi) + f.logDet - precision*squares) / 2, nil
}

// Markov is the covariance of a GMRF. It is its own Factor.
type Markov struct {
	f         *gmrf
	precision float64
}

// Grid returns the field's shape.
func (m *Markov) Grid() Grid { return m.f.edges.Grid }

// Spectrum returns the eigenvalues of the precision matrix. Its eigenvectors are the products of sines of the DST-I.
func (m *Markov) Spectrum() []float64 {
	s := m.Grid().laplacianSpectrum()
	floats.Scale(m.precision, s)
	return s
}

// EachPrecision visits the entries of the precision matrix that are not zero and not below the diagonal.
func (m *Markov) EachPrecision(visit func(i, j int, value float64)) {
	g := m.Grid()
	_, cols := g.Dims()
	for i := range g.Size {
		visit(i, i, 2*float64(g.axes())*m.precision)
		if (i+1)%cols != 0 {
			visit(i, i+1, -m.precision)
		}
		if i+cols < g.Size {
			visit(i, i+cols, -m.precision)
		}
	}
}

// Bandwidth returns the number of diagonals of the precision matrix above the main one.
func (m *Markov) Bandwidth() int { return min(max(m.Grid().Columns, 1), m.Size()-1) }

// StepPrecision returns the factor by which the precision matrix is DᵀD, where D is [Grid.Steps].
func (m *Markov) StepPrecision() float64 { return m.precision }

// Precision writes C⁻¹ x to dst.
func (m *Markov) Precision(dst, x []float64) {
	n, steps := m.Size(), borrow(m.f.edges.count())
	defer scratch.Put(steps)
	for i := 0; i < len(x); i += n {
		m.f.edges.Apply(*steps, x[i:i+n])
		m.f.edges.Adjoint(dst[i:i+n], *steps)
	}
	floats.Scale(m.precision, dst)
}

// Size implements Covariance.
func (m *Markov) Size() int { return len(m.f.root) }

// Variances implements Covariance.
func (m *Markov) Variances() []float64 {
	if m.f.sines != nil {
		spectrum := m.Spectrum()
		for i, v := range spectrum {
			spectrum[i] = 1 / v
		}
		return m.Grid().SineVariances(spectrum)
	}
	n := m.Size()
	v := make([]float64, n)
	for i := range v {
		v[i] = float64(i+1) * float64(n-i) / float64(n+1) / m.precision
	}
	return v
}

// Times implements Covariance.
func (m *Markov) Times(dst, x []float64) {
	if m.f.sines == nil {
		m.ColourAdjoint(dst, x)
		m.Colour(dst, dst)
		return
	}
	n, cols, inverses := m.Size(), m.Grid().Columns, m.f.pivots()
	for first := 0; first < len(x); first += n {
		u := floats.ScaleTo(dst[first:][:n], 1/m.precision, x[first:][:n])
		m.f.sines.ForwardAcross(u)
		floats.Mul(u[:cols], inverses[:cols])
		for i, above, rest := 0, u[:n-cols], u[cols:][:n-cols]; i < len(above); i++ {
			rest[i] = (rest[i] + above[i]) * inverses[cols+i]
		}
		for i, below := n-cols-1, u[cols:]; i >= 0; i-- {
			u[i] += inverses[i] * below[i]
		}
		m.f.sines.ForwardAcross(u)
	}
}

// Root implements Covariance.
func (m *Markov) Root() (Root, error) { return m, nil }

// Factor implements Covariance.
func (m *Markov) Factor() (Factor, error) { return m, nil }

// Sources implements Root.
func (m *Markov) Sources() int { return m.Size() }

// Colour implements Root.
func (m *Markov) Colour(dst, z []float64) {
	r := m.f.root
	divideEach(dst, floats.ScaleTo(dst, 1/math.Sqrt(m.precision), z), r)
	if m.f.sines != nil {
		m.f.sines.Inverse(dst)
		return
	}
	for ; len(dst) > 0; dst = dst[len(r):] {
		for i := len(r) - 2; i >= 0; i-- {
			dst[i] += dst[i+1] * (float64(i+1) / float64(i+2))
		}
	}
}

// ColourAdjoint implements Root.
func (m *Markov) ColourAdjoint(dst, x []float64) {
	r := m.f.root
	if floats.ScaleTo(dst, 1/math.Sqrt(m.precision), x); m.f.sines != nil {
		m.f.sines.Forward(dst)
	} else {
		for v := dst; len(v) > 0; v = v[len(r):] {
			for i := 1; i < len(r); i++ {
				v[i] += v[i-1] * (float64(i) / float64(i+1))
			}
		}
	}
	divideEach(dst, dst, r)
}

// Whiten implements Factor.
func (m *Markov) Whiten(dst, x []float64) {
	r := m.f.root
	if floats.ScaleTo(dst, math.Sqrt(m.precision), x); m.f.sines != nil {
		m.f.sines.Forward(dst)
	} else {
		for v := dst; len(v) > 0; v = v[len(r):] {
			for i := range len(r) - 1 {
				v[i] -= v[i+1] * (float64(i+1) / float64(i+2))
			}
		}
	}
	multiplyEach(dst, dst, r)
}

// WhitenAdjoint implements Factor.
func (m *Markov) WhitenAdjoint(dst, z []float64) {
	r := m.f.root
	multiplyEach(dst, floats.ScaleTo(dst, math.Sqrt(m.precision), z), r)
	if m.f.sines != nil {
		m.f.sines.Inverse(dst)
		return
	}
	for ; len(dst) > 0; dst = dst[len(r):] {
		for i := len(r) - 1; i > 0; i-- {
			dst[i] -= dst[i-1] * (float64(i) / float64(i+1))
		}
	}
}

// LogDet implements Factor.
func (m *Markov) LogDet() float64 { return -m.f.logDet - float64(m.Size())*math.Log(m.precision) }
