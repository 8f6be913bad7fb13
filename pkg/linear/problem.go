package linear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/field"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/operator"
	"github.com/bip/bip/pkg/solver/gaussian"
)

// Problem returns the field's problem at the hyperparameters in x, which may be nil if there are none.
func (m *Model) Problem(v *model.Evaluator, x []float64) (gaussian.Problem, error) {
	return m.at(v, x).problem()
}

// Likelihood returns a problem that lacks its prior, for blocks in which the likelihood alone is
// linear and Gaussian.
func Likelihood(j *model.Joint, v *model.Evaluator, blocks []int, x []float64) (gaussian.Problem, error) {
	m := newModel(j, blocks)
	if err := m.likelihoodObstacle(); err != nil {
		return gaussian.Problem{}, err
	}
	return m.at(v, x).likelihood()
}

// point is a model at some hyperparameters.
type point struct {
	*Model
	v *model.Evaluator
	x []float64
	// unit takes the hyperparameter that scales each law as 1.
	unit bool
}

func (m *Model) at(v *model.Evaluator, x []float64) point {
	if x == nil {
		x = make([]float64, m.Joint.Dim)
	}
	return point{Model: m, v: v, x: x}
}

func (p point) likelihood() (problem gaussian.Problem, _ error) {
	var stack operator.Stack
	for _, i := range p.Lines {
		line := &p.Joint.Lines[i]
		mean, _ := parts(&line.Law)
		a, offset := p.affine(mean, len(line.Observed))
		noise, err := p.covariance(&line.Law, len(line.Observed))
		if err != nil {
			return problem, model.Placed(line.Entry.Place, fmt.Errorf("in the likelihood of %s, %w", line.Name, err))
		}
		stack, problem.Noise = append(stack, a), append(problem.Noise, noise)
		if floats.SubTo(offset, line.Observed, offset); problem.Data == nil {
			problem.Data = offset
		} else {
			problem.Data = append(problem.Data, offset...)
		}
	}
	if len(stack) == 1 {
		problem.Operator = stack[0]
	} else if len(stack) > 1 {
		problem.Operator = stack
	}
	return problem, nil
}

func (p point) problem() (gaussian.Problem, error) {
	problem, err := p.likelihood()
	if err != nil {
		return problem, err
	}
	var coupling operator.Stack
	for _, i := range p.Blocks {
		b := &p.Joint.Blocks[i]
		block := gaussian.Block{Size: b.Len}
		mean, _ := parts(&b.Prior.Law)
		if mean != nil {
			if block.Covariance, err = p.covariance(&b.Prior.Law, b.Len); err != nil {
				return problem, model.Placed(b.Prior.Entry.Place, fmt.Errorf("in the prior of %s, %w", b.Name, err))
			}
		}
		links, offset := p.affine(mean, b.Len)
		coupling, problem.Prior, problem.Mean = append(coupling, links), append(problem.Prior, block), append(problem.Mean, offset...)
	}
	if slices.ContainsFunc(p.priorMeans(), func(mean *model.Expr) bool { return mean.DependsOn(p.Blocks...) }) {
		problem.Coupling = coupling
	}
	return problem, nil
}

// affine returns an expression, spread over n elements, as an operator on the field and an offset. Nil counts as 0.
func (p point) affine(e *model.Expr, n int) (a operator.Linear, offset []float64) {
	switch {
	case e == nil:
		return &operator.Sparse{Cols: p.Size, Start: make([]int, n+1)}, make([]float64, n)
	case !e.DependsOn(p.Blocks...):
		a, _ = p.affine(nil, n)
		offset = p.v.Value(e, p.x)
	default:
		if a, offset = p.v.Affine(e, p.Blocks, p.x); len(offset) == n {
			return a, offset
		}
		a = operator.Multiply(operator.Select{Index: make([]int, n), Cols: 1}, a)
	}
	return a, slices.Repeat(offset, n/len(offset))
}

func (p point) covariance(law *model.Law, n int) (field.Covariance, error) {
	_, spread := parts(law)
	first := p.v.Value(spread[0], p.x)
	if scale, weights := scaleOf(law); p.unit && scale.Of != nil {
		first = weights
	}
	switch law.Family {
	case "normal":
		return field.NewDiagonal(n, first...)
	case "mvnormal":
		if !(first[0] > 0 && first[0] <= math.MaxFloat64) {
			return nil, fmt.Errorf("the covariance is multiplied by %g; that must be positive and finite", first[0])
		}
		return law.Covariance.Scaled(math.Sqrt(first[0])), nil
	}
	params := []float64{first[0]}
	for _, e := range spread[1:] {
		params = append(params, p.v.Value(e, p.x)[0])
	}
	return law.Field.(field.Gaussian).Covariance(params)
}

// priorMeans and lineMeans return the means of the laws that involve the field.
func (m *Model) priorMeans() []*model.Expr { return means(m.priors()) }
func (m *Model) lineMeans() []*model.Expr  { return means(m.lines()) }

func means(laws []*model.Law) (all []*model.Expr) {
	for _, law := range laws {
		mean, _ := parts(law)
		all = append(all, mean)
	}
	return all
}

// priors returns those of the field that are not flat.
func (m *Model) priors() (laws []*model.Law) {
	for _, b := range m.Blocks {
		if law := &m.Joint.Blocks[b].Prior.Law; law.Family != model.Flat {
			laws = append(laws, law)
		}
	}
	return laws
}

func (m *Model) lines() (laws []*model.Law) {
	for _, i := range m.Lines {
		laws = append(laws, &m.Joint.Lines[i].Law)
	}
	return laws
}

// Explain turns an error of package gaussian on the model's problem into the study's terms. It leaves
// alone those that are the machine's or the context's, and nil.
func (m *Model) Explain(err error) error {
	if improper, ok := errors.AsType[*gaussian.ImproperError](err); ok {
		i := improper.Element
		for _, b := range m.Blocks {
			block := &m.Joint.Blocks[b]
			if i < block.Len {
				return block.Place.Errorf("the posterior is improper: %s has no prior, and the data do not determine it", block.ElementName(i)).Fix("give %s a prior", block.Name)
			}
			i -= block.Len
		}
	}
	if len(m.Lines) > 0 {
		return model.Placed(m.Joint.Lines[m.Lines[0]].Entry.Place, err)
	}
	return model.Placed(m.Joint.Blocks[m.Blocks[0]].Place, err)
}
