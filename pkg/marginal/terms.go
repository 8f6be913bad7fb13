package marginal

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/formula"
	"github.com/bip/bip/pkg/interval"
	"github.com/bip/bip/pkg/marginal/internal/spectral"
)

var twoPi = interval.Interval{Lo: 2 * math.Pi, Hi: interval.Up(2 * math.Pi)}

// terms builds the evidence and the field's conditional moments in one graph.
type terms struct {
	*formula.Graph
	system   *system
	grid     *spectral.Grid
	sums     *spectral.Sums
	unknowns []formula.Node
	// noise and prior are the factors of the covariances.
	noise, prior formula.Node
	// residuals and weights give the residual of the data, as a combination of those of the reduction.
	residuals []spectral.Row
	weights   []formula.Node
	proven    bool
}

// terms returns those of a reduction, for one of its outcomes if it has any.
func (y *system) terms(g *formula.Graph, unknowns []formula.Node, r *Reduction, outcome int) *terms {
	t := &terms{Graph: g, system: y, grid: r.state.Grid, unknowns: unknowns, noise: y.variance(g, unknowns, y.noise), prior: y.variance(g, unknowns, y.prior)}
	ratio, limits := g.Div(t.noise, t.prior), t.grid.Ratios()
	held := ratio
	if _, fixed := g.Constant(ratio); !fixed {
		held = clamp(g, ratio, limits.Lo, limits.Hi)
		if !(g.Range(ratio).Lo >= limits.Lo) && t.grid.Table == nil {
			t.holdVariances(limits.Lo)
		}
	}
	t.proven = held == ratio && t.grid.Proves(g.Range(ratio).Lo)
	var place []formula.Node
	for _, a := range y.axes {
		place = append(place, a.place(g, unknowns[a.scalar]))
	}
	t.sums = spectral.NewSums(g, t.grid, place, held, t.proven)
	for i, shift := range y.scalarsOf(y.shifts) {
		t.residuals, t.weights = append(t.residuals, spectral.Residual(i)), append(t.weights, g.Sub(unknowns[shift.scalar], g.Const(shift.centre())))
	}
	t.residuals, t.weights = append(t.residuals, spectral.Residual(len(t.residuals)+outcome)), append(t.weights, g.Const(1))
	return t
}

// holdVariances keeps the ratio of the variances from falling below least. The posterior then rests on
// the noise alone if the prior is vast, and on the prior alone if the noise is nothing beside the data.
// So the noise is raised only while it stays negligible, and the prior is lowered for the rest.
func (t *terms) holdVariances(least float64) {
	const negligible = 1e-18
	first := &t.grid.Spectra[0]
	data := spectral.Residual(first.Residuals.Len() - 1)
	floor := negligible * first.At(spectral.Product(data, data), t.grid.Ratios().Hi)
	t.noise = t.Max(t.noise, t.Min(t.Mul(t.Const(least), t.prior), t.Const(floor)))
	t.prior = t.Min(t.prior, t.Div(t.noise, t.Const(least)))
}

// logEvidence returns the log of the density of the data that involve the field.
func (t *terms) logEvidence() formula.Node {
	count := float64(t.system.noise.size())
	if count == 0 {
		return t.Const(0)
	}
	var misfit []formula.Node
	for i, a := range t.residuals {
		for j, b := range t.residuals[:i+1] {
			weight := t.Mul(t.weights[i], t.weights[j])
			if j < i {
				weight = t.Mul(t.Const(2), weight)
			}
			misfit = append(misfit, t.Mul(weight, t.sums.Node(spectral.Product(a, b))))
		}
	}
	logs := t.Add(t.Apply(formula.Log, t.noise), t.Apply(formula.Log, t.Enclosed(2*math.Pi, twoPi)))
	return t.Mul(t.Const(-0.5), t.Sum([]formula.Node{t.Mul(t.Const(count), logs), t.sums.Node(spectral.LogDet()), t.Div(t.Sum(misfit), t.noise)}))
}

func (f *form) rows(element int) []spectral.Row {
	rows := make([]spectral.Row, len(f.shares))
	for i, s := range f.shares {
		rows[i] = spectral.Row{Set: s.set, Index: f.row(s.parts[0], element)}
	}
	return rows
}

// moments returns those of one element of a form.
func (t *terms) moments(f *form, element int) moments {
	m, rows := moments{means: f.offsets(t.Graph, t.unknowns, element)}, f.rows(element)
	for i, row := range rows {
		for _, other := range rows[:i+1] {
			covariance := t.Const(0)
			if f.numeric > 0 || f.closed.needsCovariance() {
				covariance = t.covariance(row, other)
			}
			m.covariance = append(m.covariance, covariance)
		}
		if t.grid.IsZero(row) {
			continue
		}
		var sum []formula.Node
		for k, residual := range t.residuals {
			sum = append(sum, t.Mul(t.weights[k], t.sums.Node(spectral.Mean(row, residual))))
		}
		f.shares[i].addTo(t.Graph, m.means, t.Sum(sum))
	}
	return m
}

func (t *terms) covariance(a, b spectral.Row) formula.Node {
	if t.grid.IsZero(a) || t.grid.IsZero(b) {
		return t.Const(0)
	}
	return t.Mul(t.prior, t.sums.Node(spectral.Product(a, b)))
}

// A forecast is the distribution of one new number, given the hyperparameters.
type forecast struct {
	mean, variance formula.Node
	// The number is noise plus the slopes times the rows.
	rows   []spectral.Row
	slopes []formula.Node
}

// forecast takes the form of an observation's mean.
func (t *terms) forecast(f *form) forecast {
	nodes := f.closed.at(t.Graph, t.moments(f, 0), slices.Concat(f.closed.results, f.closed.slopes)...)
	sd := t.Copy(f.noise.Graph, f.noise.offsets(t.Graph, t.unknowns, 0), f.noise.Node)[0]
	return forecast{nodes[0], t.Add(nonNegative(t.Graph, nodes[1]), t.Mul(sd, sd)), f.rows(0), nodes[2:]}
}

func (t *terms) logDensity(p forecast, outcome float64) formula.Node {
	miss := t.Sub(t.Const(outcome), p.mean)
	return t.Mul(t.Const(-0.5), t.Add(t.Apply(formula.Log, t.Mul(t.Enclosed(2*math.Pi, twoPi), p.variance)), t.Div(t.Mul(miss, miss), p.variance)))
}

// after returns an element's moments once a number has been observed.
func (t *terms) after(f *form, element int, p forecast, outcome float64) moments {
	m := t.moments(f, element)
	var shared []formula.Node
	for i, row := range f.rows(element) {
		sum := []formula.Node{t.Const(0)}
		for k, other := range p.rows {
			sum = append(sum, t.Mul(p.slopes[k], t.covariance(row, other)))
		}
		shared = append(shared, t.Sum(sum))
		gain := t.Div(shared[i], p.variance)
		f.shares[i].addTo(t.Graph, m.means, t.Mul(gain, t.Sub(t.Const(outcome), p.mean)))
		for j, other := range shared {
			m.covariance[triangle(i, j)] = t.Sub(m.covariance[triangle(i, j)], t.Mul(gain, other))
		}
		m.covariance[triangle(i, i)] = nonNegative(t.Graph, m.covariance[triangle(i, i)])
	}
	return m
}
