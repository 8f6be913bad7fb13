package sample

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/solver/mcmc"
)

// A stage is one kernel's turn in a step of a chain. The first is the method's own.
type stage struct {
	kernel  mcmc.Kernel
	repeats int
}

func (s stage) inner() mcmc.Kernel {
	if part, ok := s.kernel.(*mcmc.Part); ok {
		return part.Kernel
	}
	return s.kernel
}

// The lengths of warm-ups, in steps of a chain.
const (
	nutsWarmup  = 600
	nutsRound   = 64
	gibbsWarmup = 300
	// sketchedWarmup is short, since each sweep all but forgets the last.
	sketchedWarmup = 100
	rtoWarmup      = 300
	// rtoDescent is how many of those are steps toward the mode.
	rtoDescent = 60
	// learningRounds come before the warm-up proper, where links have something to learn.
	learningRounds = 4
)

// mostRough is the most coordinates without a useful gradient that are better moved by Metropolis.
const mostRough = 12

// fewDirections is what the metric of a sparse image gets. Its kinks keep the steps
// short whatever the metric, and its gradient costs less than a few dozen directions.
const fewDirections = 4

// thinning is how many cheap proposals make one step of a random walk.
func (c *Chain) thinning(dim int) int {
	if len(c.joint.Externals) > 0 {
		return 1
	}
	return min(dim, 16)
}

func (c *Chain) planRounds() []int {
	length, round := nutsWarmup, nutsRound
	learns := slices.ContainsFunc(c.chart.unknowns, func(u *unknown) bool {
		return u.spiked() || len(u.Prior.Parents) > 0 && u.count > 0 && c.joint.ExactGradients()
	})
	switch dim := max(1, c.chart.reals); {
	case c.field != nil:
		length, learns = gibbsWarmup, false
		if c.Sampler.field.cheap() {
			length = max(length, mcmc.MetropolisWarmup(dim)/c.sweeps())
		} else if c.chart.sketched != nil {
			length = sketchedWarmup
		}
	case c.method == PCN:
		length, learns = mcmc.PCNWarmup(dim)/c.thinning(dim), false
	case c.method == RTO:
		return []int{rtoWarmup / 2, rtoWarmup}
	case c.method == Metropolis || c.method == Gibbs && !c.joint.ExactGradients():
		length = mcmc.MetropolisWarmup(dim) / c.thinning(dim)
		round = max(round, length/4)
	}
	rounds := learningRounds
	if c.options.Brief {
		length, rounds = length/3, 2
	}
	if !learns {
		rounds = 0
	}
	return append(slices.Repeat([]int{round}, rounds), length)
}

// sweeps is how many proposals the hyperparameters get for each draw of the field.
func (c *Chain) sweeps() int {
	switch {
	case c.chart.sketched != nil:
		return 2 * c.chart.reals
	case c.chart.integrated == nil: // Each is cheap beside the draw.
		return 5 * c.chart.reals
	case c.Sampler.field.cheap():
		return max(1, 3*c.chart.reals)
	}
	return c.chart.reals
}

// planStages returns fresh kernels for the round that the chain is in.
func (c *Chain) planStages() []stage {
	p := planner{Chain: c, steps: c.rounds[min(c.state.Round, len(c.rounds)-1)]}
	reals := mcmc.Range(0, c.chart.reals)
	switch {
	case c.field != nil:
		p.walk(reals, c.sweeps())
	case c.method == NUTS:
		p.nuts(reals)
	case c.method == Metropolis:
		p.walk(reals, c.thinning(len(reals)))
	case c.method == PCN:
		gaussians, repeats := c.chart.gaussians(), c.thinning(len(reals))
		p.add(gaussians, repeats, mcmc.NewPCN(len(gaussians), repeats*p.steps))
		p.walk(without(reals, gaussians), repeats)
	case c.method == RTO:
		p.rto(reals)
	case c.method == Gibbs:
		for _, u := range c.chart.unknowns {
			if c.joint.ExactGradients() || u.count > mostDense {
				p.nuts(u.coordinates())
			} else {
				p.walk(u.coordinates(), c.thinning(len(reals)))
			}
		}
	}
	if len(c.chart.integers) > 0 {
		p.lattice()
	}
	return p.stages
}

// A planner collects the stages of a round of so many steps.
type planner struct {
	*Chain
	steps  int
	stages []stage
}

func (p *planner) add(coordinates []int, repeats int, kernel mcmc.Kernel) {
	if dim := p.space.Dim(); len(coordinates) < dim || !slices.IsSorted(coordinates) {
		part := mcmc.NewPart(dim, coordinates)
		part.Kernel, kernel = kernel, part
	}
	p.stages = append(p.stages, stage{kernel, repeats})
}

func (p *planner) walk(coordinates []int, repeats int) {
	if len(coordinates) > 0 {
		p.add(coordinates, repeats, mcmc.NewMetropolis(len(coordinates), repeats*p.steps))
	}
}

// nuts moves the coordinates that have a gradient by NUTS, and the others by Metropolis.
func (p *planner) nuts(coordinates []int) {
	smooth := without(coordinates, p.chart.rough)
	if len(coordinates)-len(smooth) > mostRough {
		smooth = coordinates
	}
	if len(smooth) > 0 {
		kernel := mcmc.NewNUTS(len(smooth), p.steps, cmp.Or(p.options.Acceptance, 0.8))
		if slices.ContainsFunc(p.chart.unknowns, (*unknown).sparseImage) {
			kernel.MostDirections = fewDirections
		}
		p.add(smooth, 1, kernel)
	}
	rough := without(coordinates, smooth)
	p.walk(rough, max(len(rough), mcmc.MetropolisWarmup(len(rough))/nutsWarmup))
}

func (p *planner) lattice() {
	ranges := slices.Clone(p.chart.integers)
	for _, u := range p.chart.unknowns {
		if u.spiked() && p.state.Round == 0 && p.keepsOffAtoms() {
			clear(ranges[u.firstWhole-p.chart.reals:][:u.Len])
		}
	}
	p.stages = append(p.stages, stage{mcmc.NewLattice(p.space.Dim(), p.steps, ranges), 1})
}

// without returns the coordinates that are not among some others.
func without(coordinates, others []int) []int {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(coordinates), func(i int) bool {
		_, found := slices.BinarySearch(others, i)
		return found
	})
}
