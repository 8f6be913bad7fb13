package spectral

import (
	"context"
	"slices"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/interval"
)

// Shortcut returns a proven grid of a problem's sums at some ratios: a table, or the spectrum of a compressed
// problem. It returns nil if [Factor] serves better: if that is less work, if a precision is not sparse, or if
// its bounds would be narrower and these are not well within the tolerance.
func Shortcut(ctx context.Context, p Problem, ratios interval.Interval, tolerance float64) (*Grid, error) {
	if slices.ContainsFunc(p.Noise, Block.correlated) || slices.ContainsFunc(p.Prior, Block.dense) {
		return nil, nil
	}
	const usualCompression = 1500 // the work for each entry, at a rank of 150
	rows, cols := p.Model.Dims()
	m, n, table := float64(rows), float64(cols), newTable(ratios)
	work := p.tableWork(len(table.Roots))
	tabulated := func() (*Grid, error) {
		if !(work < 12*m*n*min(m, n)+p.loadCount()*n*min(m, n)) {
			return nil, nil
		}
		if ok, err := table.fill(ctx, p, tolerance); !ok {
			return nil, err
		}
		return &Grid{Table: table}, nil
	}
	compressed := func() (*Grid, error) { return p.compressed(ratios.Lo, tolerance) }
	ways := []func() (*Grid, error){tabulated, compressed}
	if work > usualCompression*m*n {
		slices.Reverse(ways)
	}
	for _, way := range ways {
		if grid, err := way(); grid != nil || err != nil {
			return grid, err
		}
	}
	return nil, nil
}

// compressed returns nil if the problem is small, or does not compress. What it leaves out moves the log
// evidence by about a twentieth of the tolerance, or of a millionth if that is less.
func (p Problem) compressed(least, tolerance float64) (*Grid, error) {
	m, n := p.Model.Dims()
	side := 0
	for _, b := range p.Prior {
		if markov, ok := b.Covariance.(*field.Markov); ok && markov.Grid().Columns > 0 {
			rows, cols := markov.Grid().Dims()
			side = max(side, rows, cols)
		}
	}
	const copies = 7
	fits := machine.Need(8*(copies*float64(m)+5*p.loadCount())*float64(n), "a compression") == nil
	if min(m, n) <= 2*sketchSize || side > MostProven || !fits {
		return nil, nil
	}
	w, err := whiten(p, true)
	if err != nil {
		return nil, err
	}
	b, tail, ok := w.compress(min(tolerance, 1e-6)/20/float64(m), least)
	if !ok {
		return nil, nil
	}
	s, err := w.decompose(b, p.Functionals)
	if err != nil {
		return nil, err
	}
	s.Tail = tail
	return &Grid{Spectra: []Spectrum{s}}, nil
}
