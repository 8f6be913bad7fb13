// Package sample draws from the posterior of a study.
//
// A [Sampler] makes chains, or blocks of particles for [SMC]. Each is a function
// of its seed and index alone, moves by short steps, and can be saved between any
// two of them. Draws are in the study's own unknowns, and meet its ranges and
// support constraints. The samplers themselves move in a [Space], which is free of
// ranges, linear constraints and funnels.
package sample

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bip/bip/pkg/model"
)

// A Method is a way to sample.
type Method string

// The methods.
const (
	NUTS       Method = "nuts"
	Metropolis Method = "metropolis"
	PCN        Method = "pcn"
	RTO        Method = "rto"
	Gibbs      Method = "gibbs"
	SMC        Method = "smc"
)

// mostDense is the most coordinates for a method that keeps a square matrix of them.
const mostDense = 1000

// A Sampler is what the chains of one study share. It is safe for concurrent use.
type Sampler struct {
	joint  *model.Joint
	method Method
	chart  *chart
	// scatter is the chart in which starts are sought.
	scatter *chart
	// field is nil unless Gibbs steps draw one.
	field *drawnField
}

// New prepares a method for a study, or says why it does not apply.
func New(j *model.Joint, m Method) (*Sampler, error) {
	err := Check(j, m)
	if err != nil {
		return nil, err
	}
	s := &Sampler{joint: j, method: m}
	var options chartOptions
	if m == Gibbs {
		if s.field = findField(j); s.field != nil {
			if options, err = s.field.prepare(j); err != nil {
				return nil, err
			}
		}
	}
	if s.chart, err = newChart(j, options); err != nil {
		return nil, err
	}
	s.scatter = s.chart
	if m == PCN && slices.ContainsFunc(s.chart.unknowns, func(u *unknown) bool { return u.gaussian() && !u.standard }) {
		s.chart, err = newChart(j, chartOptions{keepGaussian: true})
	}
	return s, err
}

// Space returns the coordinates in which to look for modes. They leave out a field that the chains integrate out or carry along.
func (s *Sampler) Space() (*Space, error) {
	if s.field != nil && !s.chart.collapsed() {
		return NewSpace(s.joint)
	}
	return s.scatter.space(s.joint), nil
}

// Check says why a method cannot sample a study, without doing any of the work.
func Check(j *model.Joint, m Method) error {
	c, err := outline(j, chartOptions{})
	if err != nil {
		return err
	}
	switch m {
	case NUTS, Gibbs:
	case Metropolis:
		if c.reals > mostDense {
			return fmt.Errorf("metropolis learns a covariance of at most %d unknowns, and there are %d; use pcn or nuts", mostDense, c.reals)
		}
	case PCN:
		if len(c.gaussians()) == 0 {
			return errors.New("pcn needs a Gaussian prior, and no continuous unknown has one; use metropolis, or give one a prior such as normal, gmrf or matern")
		}
	case RTO:
		return checkRTO(j, c)
	case SMC:
		return checkSMC(j, c)
	default:
		return fmt.Errorf("%q is not a sampler", m)
	}
	return nil
}

// Suggest returns the method whose chains suit a study best.
func Suggest(j *model.Joint) Method {
	c, err := outline(j, chartOptions{})
	switch f := findField(j); {
	case err != nil || c.reals == 0:
		return Metropolis
	case f != nil && f.pays(j):
		return Gibbs
	case j.ExactGradients() && len(c.rough) <= min(mostRough, c.reals-1):
		return NUTS
	case len(c.gaussians()) > mostRough:
		return PCN
	case c.reals > mostDense:
		return NUTS
	}
	return Metropolis
}
