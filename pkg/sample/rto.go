package sample

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/internal/machine"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/solver/mcmc"
)

// optimised returns the coordinates that RTO solves for: those of the unknowns in
// the means of the data, but in no spread.
func optimised(j *model.Joint, c *chart) (coordinates []int) {
	for _, u := range c.unknowns {
		in := func(arg int) bool {
			return slices.ContainsFunc(j.Lines, func(l model.Line) bool { return l.Args[arg].DependsOn(u.index) })
		}
		if in(0) && !in(1) {
			coordinates = append(coordinates, u.coordinates()...)
		}
	}
	return without(coordinates, c.rough)
}

func checkRTO(j *model.Joint, c *chart) error {
	rows := 0
	for _, line := range j.Lines {
		if rows += len(line.Observed); line.Family != "normal" || line.UnknownSD || line.Censored != nil {
			return line.Entry.Place.Errorf("rto needs data of the form normal(mean, sd)").Fix("use nuts")
		}
	}
	switch n := len(optimised(j, c)); {
	case n == 0:
		return errors.New("rto needs a continuous unknown in the mean of the data; use nuts")
	case n > mostDense || c.reals-n > mostDense:
		return fmt.Errorf("rto factors the Jacobian of a nonlinear model for each draw, which stops at %d unknowns, and there are %d; use nuts or pcn", mostDense, c.reals)
	}
	return machine.Need(4*8*(rows+c.reals)*j.Dim, "the Jacobian that rto needs")
}

// rto takes turns with pCN, which reaches the points that it cannot, and with
// Metropolis for the other unknowns.
func (p *planner) rto(reals []int) {
	coordinates := optimised(p.joint, p.chart)
	f := newMisfit(p.space, coordinates)
	f.part.Kernel = mcmc.NewRTO(f, f.rows+len(coordinates), len(coordinates), rtoDescent)
	p.stages = append(p.stages, stage{f.part, 1})
	p.add(coordinates, 1, mcmc.NewPCN(len(coordinates), p.steps))
	p.walk(without(reals, coordinates), 8)
}

// misfit is the residuals of the data in standard deviations, and then the
// coordinates, which are about those of the prior.
type misfit struct {
	*Space
	part *mcmc.Part
	rows int
	// weights are 1, or next to nothing for a prior that is flat.
	weights []float64
	grad    []float64
	// slopes holds the derivatives of the residuals in x, and chain those of x in the coordinates.
	slopes, chain *mat.Dense
}

func newMisfit(s *Space, coordinates []int) *misfit {
	f := &misfit{Space: s, part: mcmc.NewPart(s.Dim(), coordinates), weights: make([]float64, len(coordinates)), grad: make([]float64, s.Dim())}
	for _, u := range s.unknowns {
		for i := range u.count {
			if u.of(f.grad)[i] = 1; !u.Prior.Proper {
				u.of(f.grad)[i] = 1e-12
			}
		}
	}
	f.part.Gather(f.weights, f.grad)
	for _, line := range s.joint.Lines {
		f.rows += len(line.Observed)
	}
	f.slopes, f.chain = mat.NewDense(f.rows, s.joint.Dim, nil), mat.NewDense(s.joint.Dim, len(coordinates), nil)
	return f
}

func (f *misfit) Residuals(r, z []float64) bool {
	if f.forward(f.part.Whole(z)); !f.inside || !f.supported() || f.Err() != nil {
		return false
	}
	f.evaluations++
	rest := r
	for _, line := range f.joint.Lines {
		mean, sd := f.eval.Value(line.Args[0], f.x), f.eval.Value(line.Args[1], f.x)
		if own := rest[:len(line.Observed)]; len(mean) == len(own) && len(sd) == 1 {
			floats.Scale(1/sd[0], floats.SubTo(own, mean, line.Observed))
		} else {
			for i, observed := range line.Observed {
				own[i] = (at(mean, i) - observed) / at(sd, i)
			}
		}
		rest = rest[len(line.Observed):]
	}
	floats.MulTo(rest, f.weights, z)
	return !math.IsNaN(floats.Sum(r))
}

func (f *misfit) Jacobian(jacobian *mat.Dense, z []float64) {
	f.forward(f.part.Whole(z))
	f.evaluations++
	row, dim := 0, f.joint.Dim
	for _, line := range f.joint.Lines {
		mean, sd := line.Args[0], f.eval.Value(line.Args[1], f.x)
		f.eval.Jacobian(mean, f.x, f.slopes.Slice(row, row+mean.Len(), 0, dim).(*mat.Dense))
		if own := f.slopes.RawMatrix().Data[row*dim:][:len(line.Observed)*dim]; mean.Len() == len(line.Observed) && len(sd) == 1 {
			floats.Scale(1/sd[0], own)
		} else {
			for i := len(line.Observed) - 1; i >= 0; i-- { // A scalar mean has only the first row.
				floats.ScaleTo(own[i*dim:][:dim], 1/at(sd, i), own[min(i, mean.Len()-1)*dim:][:dim])
			}
		}
		row += len(line.Observed)
	}
	// Pull back whichever are fewer: the residuals, or the unknowns.
	if f.rows <= dim {
		for i := range f.rows {
			copy(f.adjoint, f.slopes.RawRowView(i))
			f.backward(f.grad, false)
			f.part.Gather(jacobian.RawRowView(i), f.grad)
		}
	} else {
		for i := range dim {
			clear(f.adjoint)
			f.adjoint[i] = 1
			f.backward(f.grad, false)
			f.part.Gather(f.chain.RawRowView(i), f.grad)
		}
		jacobian.Slice(0, f.rows, 0, len(z)).(*mat.Dense).Mul(f.slopes, f.chain)
	}
	for i, weight := range f.weights {
		jacobian.Set(row+i, i, weight)
	}
}
