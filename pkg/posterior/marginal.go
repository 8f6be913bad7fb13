package posterior

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/solver/quadrature"
)

// marginal is the distribution of one scalar: some point masses, and a share that follows an integral.
type marginal struct {
	// masses holds the probability of each of the rising atoms.
	atoms, masses []float64
	share         float64
	// spread and nodes are nil if the share is 0.
	spread *quadrature.Marginal
	nodes  []quadrature.Node
}

func (m *marginal) whole() bool { return m.spread != nil && m.spread.Whole }

// below returns the probability of a value of at most x.
func (m *marginal) below(x float64) (p float64) {
	for i, atom := range m.atoms {
		if atom <= x {
			p += m.masses[i]
		}
	}
	if m.spread != nil {
		p += m.share * m.spread.Below(x)
	}
	return p
}

// between returns the probability of a closed interval.
func (m *marginal) between(low, high float64) float64 {
	return m.below(high) - m.below(math.Nextafter(low, math.Inf(-1)))
}

// moments returns the mean and the variance that the nodes give.
func (m *marginal) moments() (mean, variance float64) {
	for _, node := range m.nodes {
		mean += node.Weight * node.At
	}
	for _, node := range m.nodes {
		variance += node.Weight * (node.At - mean) * (node.At - mean)
	}
	return mean, variance
}

// quantile returns the least value at or below which the probability reaches a level.
func (m *marginal) quantile(level float64) float64 {
	const tie = 1e-12
	knots := slices.Clone(m.atoms)
	for _, node := range m.nodes {
		knots = append(knots, node.At)
	}
	slices.Sort(knots)
	excess := func(x float64) float64 { return m.below(x) - (level - tie) }
	i := min(sort.Search(len(knots), func(i int) bool { return excess(knots[i]) >= 0 }), len(knots)-1)
	x := numeric.Crossing(knots[max(i-1, 0)], knots[i], excess)
	if m.whole() {
		return math.Floor(x)
	}
	return x
}

func (m *marginal) mad(median float64) float64 {
	reach := max(m.quantile(0.76)-median, median-m.quantile(0.24))
	mad := numeric.Crossing(0, reach, func(r float64) float64 { return m.between(median-r, median+r) - 0.5 })
	if m.whole() {
		return math.Round(mad)
	}
	return mad
}

// hpd returns the smallest set with a probability: the point masses, largest
// first, and then all that is denser than a threshold.
func (m *marginal) hpd(level float64) (set [][2]float64) {
	for masses := slices.Clone(m.masses); level > 0 && len(set) < len(masses); {
		i := slices.Index(masses, slices.Max(masses))
		set, level, masses[i] = append(set, [2]float64{m.atoms[i], m.atoms[i]}), level-masses[i], -1
	}
	if level > 0 && m.spread != nil {
		dense := m.densest(level / m.share)
		set = append(slices.DeleteFunc(set, func(atom [2]float64) bool {
			return slices.ContainsFunc(dense, func(ends [2]float64) bool { return ends[0] <= atom[0] && atom[0] <= ends[1] })
		}), dense...)
	}
	slices.SortFunc(set, func(a, b [2]float64) int { return cmp.Compare(a[0], b[0]) })
	return set
}

// densest is hpd for the part that follows the integral.
func (m *marginal) densest(level float64) [][2]float64 {
	// A slight tilt towards the median settles which part of a plateau to take.
	height := func(x float64) float64 {
		if m.whole() {
			x = math.Round(x)
		}
		return math.Log(m.spread.Density(x)) - 1e-6*math.Abs(m.spread.Below(x)-0.5)
	}
	heights, top := make([]float64, len(m.nodes)), math.Inf(-1)
	for i, node := range m.nodes {
		heights[i] = height(node.At)
		top = max(top, heights[i])
	}
	const usual, deepest = 8, 256
	var best [][2]float64
	// shortfall is negative for a set that holds the level, even exactly.
	shortfall := func(threshold float64) float64 {
		var mass float64
		set := slices.DeleteFunc(m.above(heights, threshold, height), func(ends [2]float64) bool {
			within := m.spread.Below(ends[1]) - m.spread.Below(math.Nextafter(ends[0], math.Inf(-1)))
			mass += within
			return within < 1e-9*level // a pole that holds nothing
		})
		if mass >= level || threshold == top-deepest {
			best = set
		}
		return math.Nextafter(level-mass, -1)
	}
	lowest := top - usual
	if shortfall(lowest) >= 0 {
		lowest = top - deepest
	}
	numeric.Crossing(lowest, top, shortfall)
	return best
}

// above returns where a function, whose values at the nodes are given, reaches a threshold.
func (m *marginal) above(heights []float64, threshold float64, height func(float64) float64) (set [][2]float64) {
	last := len(m.nodes) - 1
	edge := func(outside, inside int) float64 {
		return numeric.Crossing(m.nodes[outside].At, m.nodes[inside].At, func(x float64) float64 { return height(x) - threshold })
	}
	for i, h := range heights {
		if h < threshold {
			continue
		}
		if i == 0 || heights[i-1] < threshold {
			set = append(set, [2]float64{edge(max(i-1, 0), i)})
		}
		if ends := &set[len(set)-1]; i == last || heights[i+1] < threshold {
			ends[1] = edge(min(i+1, last), i)
			if m.whole() {
				ends[0], ends[1] = math.Round(ends[0]), math.Round(ends[1])
			}
		}
	}
	return set
}

// plot returns the distribution for a figure, without the tails that no figure would show.
func (m *marginal) plot() summary.Marginal {
	const unseen = 1e-6
	out := summary.Marginal{Atoms: m.atoms, Mass: m.masses}
	for _, node := range m.nodes {
		x := node.At
		switch {
		case m.spread.Below(x) < unseen || m.spread.Below(math.Nextafter(x, math.Inf(-1))) > 1-unseen:
		case !m.whole():
			out.At, out.Density = append(out.At, x), append(out.Density, m.share*node.Density)
		case len(out.Atoms) == 0 || math.Round(x) > out.Atoms[len(out.Atoms)-1]:
			out.Atoms, out.Mass = append(out.Atoms, math.Round(x)), append(out.Mass, m.spread.Density(math.Round(x)))
		}
	}
	return out
}
