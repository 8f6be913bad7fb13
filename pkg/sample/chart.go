package sample

import (
	"math"
	"slices"

	"github.com/bip/bip/internal/numeric"
	"github.com/bip/bip/pkg/linear"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// A chart is the plan of a [Space]. It is read-only.
type chart struct {
	chartOptions
	// unknowns are those that are not held, parents first.
	unknowns []*unknown
	reals    int
	integers []mcmc.Integers
	// rough lists the coordinates that a gradient does not serve: those that change
	// the correlations of a field, and those in which the density jumps.
	rough []int
	// searched lists the coordinates that a search for modes moves, and differenced those whose slopes it takes by differences.
	searched, differenced []int
	// prior sums the log-priors that no link supplies, and posterior adds the log-likelihood.
	prior, posterior *model.Expr
}

type chartOptions struct {
	// held lists the blocks that have no coordinates, because a Gibbs step draws them.
	held []int
	// integrated, if it is not nil, integrates those blocks out of the density.
	integrated *linear.Collapsed
	// sketched, if it is not nil, carries them along instead.
	sketched *linear.Sketched
	// keepGaussian leaves a Gaussian prior linear in its coordinates even if a range cuts it.
	keepGaussian bool
}

// collapsed reports whether the held blocks are integrated out or carried along, and so need no search.
func (o chartOptions) collapsed() bool { return o.integrated != nil || o.sketched != nil }

// A form is the kind of link that an unknown has.
type form uint8

const (
	byElements form = iota
	byModes
	byConditioning
	byIntegers
	byAtoms
)

// An unknown is a block of x with the plan of its link.
type unknown struct {
	model.Block
	index int
	form  form
	// law is the prior, less its point masses; nil if it is nothing else.
	law *model.Law
	// standard says that the prior is exactly normal in the link's terms, so the link supplies it.
	standard bool
	// Its real coordinates are count from first on, and its whole ones start at firstWhole.
	first, count, firstWhole int
	// walls has the limits of each element.
	walls []walls
	// atoms has the point masses of each element, if there are any.
	atoms [][]float64
	basis basis
}

// of returns the unknown's real coordinates.
func (u *unknown) of(z []float64) []float64 { return z[u.first:][:u.count] }

func (u *unknown) coordinates() []int { return mcmc.Range(u.first, u.first+u.count) }

func (u *unknown) inRange(x []float64) bool {
	for _, v := range u.Of(x) {
		if !(v >= u.Low && v <= u.High && numeric.Finite(v)) {
			return false
		}
	}
	return true
}

func (u *unknown) link(s *Space) link {
	switch u.form {
	case byModes:
		return newModes(s, u)
	case byConditioning:
		return newConditioned(s, u)
	case byIntegers:
		return &integers{s, u}
	case byAtoms:
		return &atoms{s, u}
	}
	return newElements(s, u)
}

func newChart(j *model.Joint, o chartOptions) (*chart, error) {
	c, err := outline(j, o)
	if err != nil {
		return nil, err
	}
	var priors []*model.Expr
	for _, u := range c.unknowns {
		if u.form == byModes {
			if u.basis, err = newBasis(u); err != nil {
				return nil, model.Placed(u.Prior.Entry.Place, err)
			}
		}
		if !u.standard {
			priors = append(priors, u.Prior.LogDensity)
		}
	}
	c.prior = j.Sum(priors...)
	for i, line := range j.Lines {
		if o.integrated == nil || !slices.Contains(o.integrated.Lines, i) {
			priors = append(priors, line.LogDensity)
		}
	}
	for _, b := range o.held {
		if o.integrated == nil {
			priors = append(priors, j.Blocks[b].Prior.LogDensity)
		}
	}
	c.posterior = j.Sum(priors...)
	c.planSlopes(j)
	return c, nil
}

// outline is the cheap part of a chart: its links' forms and their coordinates.
func outline(j *model.Joint, o chartOptions) (*chart, error) {
	c := &chart{chartOptions: o}
	for _, b := range j.Order {
		if !slices.Contains(o.held, b) {
			c.unknowns = append(c.unknowns, c.newUnknown(j, b))
		}
	}
	if err := buildWalls(j, c.unknowns); err != nil {
		return nil, err
	}
	for _, u := range c.unknowns {
		u.chooseForm()
		u.first, c.reals = c.reals, c.reals+u.count
	}
	c.findRough(j)
	for _, u := range c.unknowns {
		u.firstWhole = c.reals + len(c.integers)
		for i, w := range u.walls {
			if u.Integer {
				c.integers = append(c.integers, mcmc.Integers{Low: math.Ceil(w.low), High: math.Floor(w.high)})
			} else if u.form == byAtoms {
				c.integers = append(c.integers, mcmc.Integers{High: float64(len(u.atoms[i]) - 1)})
			} else if u.spiked() {
				c.integers = append(c.integers, mcmc.Integers{High: float64(len(u.atoms[i]))})
			}
		}
	}
	return c, nil
}

func (c *chart) findRough(j *model.Joint) {
	var blocks []int
	for _, line := range j.Lines {
		blocks = append(blocks, compared(&line.Law)...)
	}
	for _, u := range slices.Backward(c.unknowns) {
		if slices.Contains(blocks, u.index) && u.count > 0 {
			c.rough, blocks = append(c.rough, u.coordinates()...), append(blocks, u.Prior.Parents...)
		}
		if blocks = append(blocks, compared(&u.Prior.Law)...); u.form == byConditioning {
			for _, arg := range u.law.Args {
				blocks = append(blocks, arg.Blocks()...)
			}
		}
	}
}

// compared returns the blocks in which the arguments of a law may jump.
func compared(law *model.Law) (blocks []int) {
	for _, arg := range law.Args {
		blocks = append(blocks, arg.Compared()...)
	}
	for _, part := range law.Parts {
		blocks = append(blocks, compared(part)...)
	}
	return blocks
}

func (c *chart) newUnknown(j *model.Joint, b int) *unknown {
	u := &unknown{Block: j.Blocks[b], index: b}
	u.law, u.walls = slab(&j.Blocks[b].Prior.Law), make([]walls, u.Len)
	for i := range u.walls {
		low, high := support(&u.Prior.Law, i, u.Integer)
		if !c.keepGaussian || u.Integer || !u.gaussian() {
			low, high = max(low, u.Low), min(high, u.High)
		}
		if u.walls[i] = (walls{low: low, high: high}); len(u.Prior.Atoms) > 0 {
			u.atoms = append(u.atoms, atomsOf(u.Block, i))
		}
	}
	return u
}

// gaussian reports whether the prior is normal, or its logarithm's is, before any range cuts it.
func (u *unknown) gaussian() bool {
	return slices.Contains([]string{"normal", "lognormal", "mvnormal", "gmrf", "matern"}, u.Prior.Family)
}

// sparseImage reports whether the unknown is an image with an edge-preserving prior.
func (u *unknown) sparseImage() bool {
	return u.Columns > 1 && slices.Contains([]string{"lmrf", "besov"}, u.Prior.Family)
}

// spiked reports whether the prior has both a density and point masses.
func (u *unknown) spiked() bool { return u.law != nil && !u.Integer && len(u.Prior.Atoms) > 0 }

// atomsOf returns the point masses of an element that lie in its range, each once.
func atomsOf(b model.Block, element int) (atoms []float64) {
	for _, atom := range b.Prior.Atoms {
		if value := at(atom, element); value >= b.Low && value <= b.High && !slices.Contains(atoms, value) {
			atoms = append(atoms, value)
		}
	}
	return atoms
}

func (u *unknown) chooseForm() {
	switch {
	case u.Integer:
		u.form = byIntegers
		return
	case u.law == nil:
		u.form = byAtoms
		return
	}
	natural := true // the prior's own support is the only limit
	for i, w := range u.walls {
		if low, high := support(&u.Prior.Law, i, false); w.moving() || w.low != low || w.high != high {
			natural = false
		}
		if !w.fixed() {
			u.count++
		}
	}
	u.standard = natural && u.gaussian() && !u.Prior.Cut
	if _, isField := fieldScales[u.Prior.Family]; isField && natural {
		u.form = byModes
		if correlationsUnknown(u.law) {
			u.form = byConditioning
		}
	}
}
